#include "cli/layout_argument.h"

#include <layoutcheck/check/front_ends.h>
#include <layoutcheck/encodings/attribute.h>
#include <layoutcheck/encodings/cute_algebra.h>
#include <layoutcheck/encodings/pasted.h>
#include <layoutcheck/encodings/translate.h>
#include <layoutcheck/hardware/catalog.h>
#include <layoutcheck/hardware/device_rules.h>
#include <layoutcheck/spec/spec.h>
#include <layoutcheck/ttgir/dump.h>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <filesystem>
#include <numeric>

#include "cli/numbers.h"

namespace layoutcheck::cli {
namespace {

// An argument that is read, but whose encoding, if it is only that, still waits for a shape.
struct NamedLayout {
  AnyLayout layout;
  std::vector<Shape> shapes;  ///< That it has or is used with, the likeliest first.
  bool typed = false;         ///< Whether that shape is from a tensor's type.
  TritonReleases releases;    ///< That may mean its encoding.
};

std::string dimensionsText(const Shape& shape) { return fmt::format("{}", fmt::join(shape, "x")); }

bool isFile(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::exists(path, ignored) && !std::filesystem::is_directory(path, ignored);
}

void readFromFile(NamedLayout& named, const std::string& path, const std::string& name,
                  const LayoutOptions& options) {
  Source source = Source::read(path);
  if (isDump(&frontEndOf(source))) {
    DumpAlias alias = findDumpAlias(source, name, options.triton.release());
    named.layout = AnyLayout(alias.encoding);
    named.shapes = std::move(alias.shapes);
    named.releases = alias.releases;
    return;
  }
  named.layout = Spec(std::move(source), options.ofSpecs()).layout(name);
  named.releases = named.layout.releases();
}

AnyLayout readOperand(const std::string& instructionName, const std::string& operandName,
                      const LayoutOptions& options) {
  // --arch also names the GPU to plan for, and a fragment keeps its meaning on any other.
  const std::vector<Target> targets = targetsWith(instructionName);
  const auto isOn = [&](const Target& target) { return std::ranges::count(targets, target) != 0; };
  const bool onArch = options.arch.empty() || targets.empty() || isOn(findTarget(options.arch));
  Instruction instruction =
      findInstruction(instructionName, onArch ? options.arch : "", options.lanes, options.variant);
  if (const Target usual = usualTarget(Vendor::Amd); options.arch.empty() && isOn(usual))
    instruction.target = usual;
  AnyLayout layout(instruction, operandName);
  if (layout.operand()->storage == Storage::Descriptor)
    roundedLayout(*layout.operand());  // It says why not.
  return layout;
}

[[noreturn]] void failWithoutColon(const std::string& text) {
  if (isFile(text)) throw Error(fmt::format("name a layout in the file: {}:NAME", text));
  if (!targetsWith(text).empty()) {
    const std::string_view first = findInstruction(text).operands.front().name;
    throw Error(fmt::format("name an operand, as in {}:{}", text, first));
  }
  throw Error(fmt::format("'{}' is not {}", text, kLayoutForms));
}

// A name may hold colons of its own, such as a slice in an expression.
std::size_t endOfPath(const std::string& text) {
  for (std::size_t colon = text.find(':'); colon != std::string::npos;
       colon = text.find(':', colon + 1)) {
    const std::string path = text.substr(0, colon);
    if (path == "-" || isFile(path) || frontEndNamedBy(path)) return colon;
  }
  return std::string::npos;
}

// Of "f16", "f8E4M3FN" or "!tt.ptr<f32>". A mask takes a byte in memory.
std::optional<std::int64_t> bitsOfElementType(std::string_view name) {
  if (name.starts_with("!tt.ptr")) return 64;
  const std::size_t digit = name.find_first_not_of("bfistu");
  std::int64_t bits = 0;
  if (digit < name.size()) std::from_chars(name.data() + digit, name.data() + name.size(), bits);
  return bits > 0 ? std::optional(bits == 1 ? 8 : bits) : std::nullopt;
}

// An attribute, or what people paste with one: "#name = #ttg..." or "tensor<16x32xf16, #ttg...>".
bool readAttribute(NamedLayout& named, std::string_view text, const LayoutOptions& options) {
  constexpr std::string_view kBlanks = " \t\r\n", kTensor = "tensor<";
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(kBlanks)));
  text = text.substr(0, text.find_last_not_of(kBlanks) + 1);
  const std::size_t hash = text.find('#', 1);
  std::optional<std::int64_t> bits;
  if (text.starts_with(kTensor) && text.ends_with('>') && hash != std::string::npos) {
    const std::string_view type = text.substr(kTensor.size());
    const std::size_t end = type.rfind('x', type.find_first_not_of("0123456789x"));
    named.shapes = {parseNumbers("a tensor's shape", std::string(type.substr(0, end)))};
    named.typed = true;
    bits = bitsOfElementType(type.substr(end + 1));
    text = text.substr(hash, text.size() - hash - 1);
  } else if (!text.starts_with('#')) {
    return false;
  } else if (hash < text.find('<') && text.find('=') < hash) {
    text.remove_prefix(hash);
  }
  named.layout = AnyLayout(parseEncoding(text));
  named.releases = options.triton.release() ? options.triton.releases() : releasesOfAttribute(text);
  if (bits) named.layout.setElementBits(*bits);
  return true;
}

// What other projects print. A tiled copy or MMA ends with its operand, as in "...:A".
bool readPrinted(NamedLayout& named, const std::string& text, const LayoutOptions& options) {
  const std::optional<int> lanes =
      options.arch.empty() ? options.lanes : options.lanes.value_or(findTarget(options.arch).lanes);
  if (isGluonLayout(text)) {
    const GluonLayout read = parseGluon(text);
    readAttribute(named, read.attribute, options);
    if (!read.shape.empty()) named.shapes = {read.shape};
  } else if (isTileLangLayout(text)) {
    named.layout = parseTileLang(text, lanes.value_or(32));
  } else if (isIreeLayout(text) && text.find('<') != text.npos) {
    named.layout = parseIree(text, lanes);
  } else if (cute::Tiled::isPrintedIn(text) && text.find('(') != text.npos) {
    const bool hasOperand =
        text[text.size() - 2] == ':' && std::isupper(static_cast<unsigned char>(text.back())) != 0;
    const cute::Tiled tiled(text, hasOperand ? text.substr(text.size() - 1) : "");
    named.layout = AnyLayout(tiled.threadValues(), tiled.tile(), lanes.value_or(32));
  } else if (text.find("raw_ptr(") != text.npos || text.find("_ptr[") != text.npos) {
    named.layout = AnyLayout(parseCute(text));
  } else {
    return false;
  }
  return true;
}

void readForm(NamedLayout& named, const std::string& text, const LayoutOptions& options) {
  if (readPrinted(named, text, options) || readAttribute(named, text, options)) return;
  if (const std::size_t colon = endOfPath(text); colon != std::string::npos) {
    readFromFile(named, text.substr(0, colon), text.substr(colon + 1), options);
    return;
  }
  // PTX has "::" inside names, and no CuTe stride starts with a letter.
  const std::size_t colon = text.rfind(':');
  if (colon == std::string::npos || (colon > 0 && text[colon - 1] == ':')) failWithoutColon(text);
  if (std::isalpha(static_cast<unsigned char>(text[colon + 1])) != 0) {
    named.layout = readOperand(text.substr(0, colon), text.substr(colon + 1), options);
  } else {
    named.layout = AnyLayout(parseCute(text));
  }
}

// A column-major index means other elements in any shape but the tiler's.
void requireWholeTiler(const AnyLayout& layout) {
  const Shape tile = layout.shape();
  const std::int64_t elements =
      std::accumulate(tile.begin(), tile.end(), std::int64_t{1}, std::multiplies{});
  const std::int64_t held =
      layout.isLinear() ? std::int64_t{1} << layout.linear().rank() : cute::cosize(*layout.cute());
  if (held >= elements) return;
  throw Error(fmt::format(
      "the threads of {} hold {} of the {} elements of {}, so that is not this layout's tiler: "
      "give the tiler as --shape, and it is repeated over MEMORY",
      layout.spelling(), held, elements, toString(tile)));
}

bool awaitsShape(const AnyLayout& layout) { return layout.encoding() && !layout.isLinear(); }

NamedLayout readNamed(const std::string& text, const LayoutOptions& options) {
  NamedLayout named;
  readForm(named, text, options);
  AnyLayout& layout = named.layout;
  layout.setSpelling(
      text.find('\n') == text.npos || !layout.isCuteThreads() ? text : toString(*layout.cute()));
  if (!layout.isCuteMemory() && !awaitsShape(layout) && !layout.shape().empty())
    named.shapes = {layout.shape()};
  return named;
}

// The first shape that suits every argument that has any. Failing that, the first of all.
Shape lentShape(const std::vector<NamedLayout>& all) {
  std::vector<Shape> offered;
  for (const NamedLayout& named : all) {
    offered.insert(offered.end(), named.shapes.begin(), named.shapes.end());
  }
  for (const Shape& shape : offered) {
    const auto suits = [&](const NamedLayout& named) {
      return named.shapes.empty() || std::count(named.shapes.begin(), named.shapes.end(), shape);
    };
    if (std::all_of(all.begin(), all.end(), suits)) return shape;
  }
  return offered.empty() ? Shape{} : offered.front();
}

// What else could say the shape: an encoding's own bases, or the modes of a CuTe layout.
Shape impliedShape(const std::vector<NamedLayout>& all) {
  for (const NamedLayout& named : all) {
    if (!named.layout.encoding()) continue;
    if (auto own = ownShape(*named.layout.encoding())) return *own;
  }
  for (const NamedLayout& named : all) {
    if (named.layout.cute()) return named.layout.shape();
  }
  return {};
}

// Memory keeps the size that it states, whatever that of the layout which is repeated over it.
Shape shapeOfMemory(const NamedLayout& named, const Shape& common, const LayoutOptions& options) {
  if (named.typed) return named.shapes.front();
  if (const auto own = ownShape(*named.layout.encoding()); own && options.shape.empty())
    return *own;
  const bool usedOtherwise = options.shape.empty() && !named.shapes.empty() &&
                             std::count(named.shapes.begin(), named.shapes.end(), common) == 0;
  return usedOtherwise ? named.shapes.front() : common;
}

AnyLayout withShape(const NamedLayout& named, const Shape& common, const LayoutOptions& options) {
  const AnyLayout& layout = named.layout;
  if (!awaitsShape(layout)) {
    const bool keepsItsOwn = options.shape.empty() || layout.cute() || options.repeatsOverMemory;
    if (keepsItsOwn || layout.shape() == common) return layout;
    throw Error(fmt::format("{} has the shape {}, not {}", layout.spelling(),
                            dimensionsText(layout.shape()), dimensionsText(common)));
  }
  const Encoding& encoding = *layout.encoding();
  const bool isMemory = options.repeatsOverMemory && encoding.isShared();
  const Shape shape = isMemory ? shapeOfMemory(named, common, options) : common;
  if (shape.empty()) {
    throw Error(fmt::format("a {} encoding needs its tensor's shape, as in --shape {}",
                            encoding.name(), dimensionsText(Shape(encoding.rank(), 64))));
  }
  const std::optional<int> width = named.typed && layout.elementBits()
                                       ? std::optional(static_cast<int>(*layout.elementBits()))
                                       : options.elementBits;
  AnyLayout shaped = AnyLayout::inReleases(encoding, shape, named.releases, width);
  shaped.setSpelling(layout.spelling());
  if (const auto bits = layout.elementBits()) shaped.setElementBits(*bits);
  return shaped;
}

}  // namespace

void LayoutOptions::addTo(Options& options) {
  options.add("--shape", shape, "The tensor's shape, which a Triton encoding needs")
      .valueName("MxN");
  options.add("--arch", arch, "The GPU: sm_90, gfx942, ...");
  options.add("--lanes", lanes, "Threads in a warp, where an instruction or CuTe leaves that open");
  options.add("--variant", variant, "An instruction's variant, such as e4m3.e2m1");
  triton.declare(options, "The Triton release whose spellings and bases count (3.6, or a dump's)");
  options.add("-I", includeDirs, "A folder to search for a spec's imports").valueName("DIR");
}

EncodingContext LayoutOptions::context() const {
  return {elementBits.value_or(EncodingContext{}.elementBits),
          triton.release().value_or(TritonRelease{})};
}

SpecOptions LayoutOptions::ofSpecs() const {
  return {.includeFolders = includeDirs, .triton = triton.releases()};
}

AnyLayout LayoutArguments::asThreads(const AnyLayout& cute) const {
  if (tensor.empty()) {
    throw Error(
        fmt::format("to read {} as (thread, value), give the tile's --shape", cute.spelling()));
  }
  AnyLayout threads(*cute.cute(), tensor, lanes);
  threads.setSpelling(cute.spelling());
  return threads;
}

AnyLayout LayoutArguments::inRegisters(std::size_t index) const {
  AnyLayout layout = layouts[index].isCuteMemory() ? asThreads(layouts[index]) : layouts[index];
  if (layout.isLinear() && !layout.linear().isDistributed())
    throw Error(fmt::format("{} is not a layout in registers", layout.spelling()));
  if (layouts[index].isCuteMemory()) requireWholeTiler(layout);
  return layout;
}

AnyLayout LayoutArguments::distributed(std::size_t index) const {
  const AnyLayout& given = layouts[index];
  AnyLayout layout = given.isCuteMemory() && given.isLinear() ? asThreads(given) : given;
  if (layout.linear().isDistributed()) return layout;
  throw Error(fmt::format("{} is not a layout in registers", layout.spelling()));
}

LayoutArguments readLayoutArguments(const std::vector<std::string>& texts,
                                    const LayoutOptions& options) {
  options.context();  // A wrong --triton is an error even where no encoding needs it.
  const int archLanes = options.arch.empty() ? 32 : findTarget(options.arch).lanes;
  std::vector<NamedLayout> all;
  for (const std::string& text : texts) all.push_back(readNamed(text, options));
  const Shape tensor =
      options.shape.empty() ? lentShape(all) : parseNumbers("--shape", options.shape);
  const Shape shape = tensor.empty() ? impliedShape(all) : tensor;

  LayoutArguments arguments{.tensor = tensor, .lanes = options.lanes.value_or(archLanes)};
  for (const NamedLayout& named : all)
    arguments.layouts.push_back(withShape(named, shape, options));
  return arguments;
}

OffsetFunction tabulatedOffsets(const Tabulation& function, const Shape& shape) {
  constexpr int kMaxBits = 20;
  std::int64_t room = std::int64_t{1} << kMaxBits;
  for (const std::int64_t size : shape) room /= std::max<std::int64_t>(size, 1);
  if (room == 0)
    throw Error(fmt::format("MEMORY can be a function for up to 2^{} elements", kMaxBits));
  return [shape, values = function(shape)](const Coordinates& element) {
    std::int64_t index = 0;
    for (std::size_t dim = 0; dim < shape.size(); ++dim) index = index * shape[dim] + element[dim];
    if (values[index].size() != 1)
      throw Error(fmt::format("MEMORY must give one offset, but gives {} for {}",
                              toString(values[index]), toString(element)));
    return values[index][0];
  };
}

Tabulation readFunctionArgument(const std::string& text, const LayoutOptions& options) {
  const std::size_t colon = endOfPath(text);
  if (colon == std::string::npos || !isSpec(frontEndNamedBy(text.substr(0, colon)))) return {};
  const Spec spec(Source::read(text.substr(0, colon)), options.ofSpecs());
  const std::string name = text.substr(colon + 1);
  try {
    spec.layout(name);
    return {};
  } catch (const Error&) {
    // If it is no function either, tabulating says so.
    return [spec, name](const Shape& shape) { return spec.values(name, shape); };
  }
}

}  // namespace layoutcheck::cli
