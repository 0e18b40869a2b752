// Any text is refused with an Error, or is an encoding that prints and translates faithfully.
#include <layoutcheck/emit/translation.h>
#include <layoutcheck/encodings/attribute.h>

#include <cstdint>
#include <cstdlib>

using namespace layoutcheck;

namespace {

// A translation may be refused, but never because its own proof failed.
template <class Action>
void attempt(Action action) {
  try {
    action();
  } catch (const Error& error) {
    if (error.message().starts_with("internal error")) std::abort();
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  std::optional<Encoding> encoding;
  attempt([&] { encoding = parseEncoding({reinterpret_cast<const char*>(data), size}); });
  if (!encoding) return 0;
  if (parseEncoding(toString(*encoding)).rank() != encoding->rank()) std::abort();

  // Blanks in the text vary the release and the shape.
  const EncodingContext context{.release = {1 + static_cast<int>(size % TritonRelease::kNewest)}};
  Shape shape;
  for (int dim = 0; dim < encoding->rank(); ++dim) shape.push_back(1 << (size >> dim) % 8);
  attempt([&] { toString(*encoding, context.release); });
  attempt([&] {
    shape = ownShape(*encoding).value_or(shape);
    const Layout layout = toLayout(*encoding, shape, context);
    if (layout.shape() != shape || !layout.isSurjective()) std::abort();
    if (layout.outBits() > 12 || shape.size() > 3) return;
    attempt([&] { translateToCute(layout, paddingOf(*encoding)); });
    const Language language = size % 2 == 0 ? Language::Python : Language::Cuda;
    attempt([&] { translateToCode(layout, language, paddingOf(*encoding)); });
    translateToTriton(*encoding, shape, context);
  });
  return 0;
}
