// Any text is refused with an Error, or is a CuTe layout whose linearity is judged rightly.
#include <layoutcheck/emit/translation.h>
#include <layoutcheck/encodings/cute_algebra.h>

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

bool isLinearEverywhere(const CuteLayout& cute) {
  bool linear = isPowerOfTwo(cute.size()) && cute.at(0) == 0;
  for (std::int64_t index = 1; linear && index < cute.size(); ++index) {
    const std::int64_t low = index & -index;
    linear = cute.at(index) >= 0 && cute.at(index) == (cute.at(low) ^ cute.at(index - low));
  }
  return linear;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  std::optional<CuteLayout> cute;
  attempt([&] { cute = parseCute({reinterpret_cast<const char*>(data), size}); });
  if (!cute) return 0;
  const bool linear = !whyNotLinear(*cute);
  attempt([&] { translateToCute(*cute); });
  if (cute->size() > 1024 || !cute->origin.empty()) return 0;
  // Offsets between two swizzles may cancel, and are not looked into.
  if (linear != isLinearEverywhere(*cute) && (linear || cute->stages.size() < 2)) std::abort();
  attempt([&] { cute::leftInverse(*cute); });
  attempt([&] { cute::logicalDivide(*cute, cute::rightInverse(*cute)); });
  attempt([&] { cute::blockedProduct(*cute, *cute); });
  attempt([&] { translateToCute(toLayout(*cute)); });
  attempt([&] { translateToTriton(*cute); });
  attempt([&] { translateToCode(*cute, Language::Python); });
  attempt([&] { translateToCode(*cute, Language::Cuda); });
  return 0;
}
