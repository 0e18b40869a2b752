#include <layoutcheck/emit/translation.h>

#include <layoutcheck/emit/detail/printed_function.h>
#include <layoutcheck/emit/index_expression.h>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace layoutcheck {

namespace {

// A function, before it is printed in either language.
struct IndexFunction {
  struct Assignment {
    std::string name;
    std::string expression;
  };

  std::string name;
  std::string summary;
  std::vector<std::string> parameters = {};
  Shape sizes = {};  ///< Of the parameters.
  std::vector<Assignment> steps = {};
  std::vector<Assignment> results = {};
  Word largest = 0;  ///< Of any value on the way, in magnitude.
};

std::string pythonText(const IndexFunction& function) {
  std::string text =
      fmt::format("def {}({}):\n", function.name, fmt::join(function.parameters, ", "));
  for (const auto& [name, expression] : function.steps) {
    text += fmt::format("    {} = {}\n", name, expression);
  }
  if (function.results.size() == 1) {
    return text + fmt::format("    return {}\n", function.results[0].expression);
  }
  std::vector<std::string> names;
  for (const auto& [name, expression] : function.results) {
    text += fmt::format("    {} = {}\n", name, expression);
    names.push_back(name);
  }
  return text + fmt::format("    return {}\n", fmt::join(names, ", "));
}

std::string cudaText(const IndexFunction& function) {
  const auto largestSize = std::max_element(function.sizes.begin(), function.sizes.end());
  const bool narrow = function.largest >> 31 == 0 &&
                      (largestSize == function.sizes.end() || *largestSize >> 31 == 0);
  const char* type = narrow ? "int" : "long long";
  const bool returns = function.results.size() == 1;
  std::vector<std::string> parameters;
  for (const std::string& name : function.parameters) {
    parameters.push_back(fmt::format("{} {}", type, name));
  }
  std::string body;
  for (const auto& [name, expression] : function.steps) {
    body += fmt::format("  const {} {} = {};\n", type, name, expression);
  }
  for (const auto& [name, expression] : function.results) {
    if (!returns) parameters.push_back(fmt::format("{}& {}", type, name));
    body += fmt::format("  {} {};\n", returns ? "return" : name + " =", expression);
  }
  return fmt::format("__host__ __device__ inline {} {}({}) {{\n{}}}\n", returns ? type : "void",
                     function.name, fmt::join(parameters, ", "), body);
}

// Prints `function`, and hands the text, parsed again, to `proves`.
template <class Proof>
std::string provedText(const IndexFunction& function, Language language, Proof proves) {
  const bool python = language == Language::Python;
  const std::string text = python ? pythonText(function) : cudaText(function);
  if (!proves(emit::PrintedFunction(text, language))) {
    throw Error("internal error: this translation is not equal to its source:\n" + text);
  }
  std::vector<std::string> ranges;
  for (std::size_t i = 0; i < function.sizes.size(); ++i) {
    ranges.push_back(fmt::format("{} < {}", function.parameters[i], function.sizes[i]));
  }
  return fmt::format("{} {}{}{}.\n{}", python ? "#" : "//", function.summary,
                     ranges.empty() ? "" : ", for ", fmt::join(ranges, ", "), text);
}

bool computesLayout(const emit::PrintedFunction& printed, const Layout& layout) {
  Shape sizes;
  for (const Dim& in : layout.ins()) sizes.push_back(in.size());
  std::vector<Words> expected(layout.outs().size());
  for (const Word column : layout.columns()) {
    const Coordinates basis = layout.unpack(column);
    for (std::size_t out = 0; out < basis.size(); ++out) expected[out].push_back(basis[out]);
  }
  return printed.linearForm(sizes) == expected;
}

// `expected` takes the index in which the first parameter is fastest.
template <class Expected>
bool computesEverywhere(const emit::PrintedFunction& printed, const Shape& sizes,
                        Expected expected) {
  std::int64_t points = 1;
  for (const std::int64_t size : sizes) {
    if (size > kMaxTranslatedPoints / points) {
      throw Error(fmt::format("what is not linear is proved point by point, up to {} points",
                              kMaxTranslatedPoints));
    }
    points *= size;
  }
  Coordinates point(sizes.size(), 0);
  for (std::int64_t index = 0; index < points; ++index) {
    if (printed(point) != expected(index)) return false;
    for (std::size_t i = 0; i < sizes.size() && ++point[i] == sizes[i]; ++i) point[i] = 0;
  }
  return true;
}

// A user's names may be keywords or no identifiers at all, so only the library's own are kept.
std::string identifierFor(const Name& name, std::size_t place, std::string_view prefix) {
  std::string text = name.str();
  for (const char* own : {"thread", "slot", "offset", "block", "partition"}) {
    if (text == own && prefix == "in") return text;
  }
  return fmt::format("{}{}", prefix, place);
}

IndexFunction linearFunction(std::string name, std::string summary, const Layout& layout,
                             bool fromCoordinates) {
  if (layout.outs().empty()) throw Error("the layout has no output to compute");
  IndexFunction function{std::move(name), std::move(summary)};
  for (const Dim& in : layout.ins()) {
    function.parameters.push_back(
        identifierFor(in.name, function.sizes.size(), fromCoordinates ? "dim" : "in"));
    function.sizes.push_back(in.size());
  }
  for (const Dim& out : layout.outs()) {
    const std::size_t place = function.results.size();
    function.results.push_back({identifierFor(out.name, place, fromCoordinates ? "in" : "dim"),
                                layoutExpression(layout, function.parameters, place)});
    function.largest = std::max<Word>(function.largest, out.size() - 1);
  }
  return function;
}

IndexFunction offsetFunction(const Layout& toOffsets, Language language) {
  return linearFunction(language == Language::Python ? "offset_of" : "offsetOf",
                        "Where an element lies", toOffsets, true);
}

std::string provedLinear(const IndexFunction& function, const Layout& layout, Language language) {
  return provedText(function, language,
                    [&](const auto& printed) { return computesLayout(printed, layout); });
}

std::string threadCode(const Layout& layout, std::int64_t slots, Language language) {
  Words columns = layout.threadColumns();
  const Dims ins = {{"thread", static_cast<int>(columns.size())},
                    {"slot", layout.inBits(kRegister)}};
  columns.append(layout.columns(kRegister));
  const Layout byThread(ins, layout.outs(), columns);
  IndexFunction function =
      linearFunction("element", "The element that a thread's slot holds", byThread, false);
  function.sizes[1] = slots;
  return provedLinear(function, byThread, language);
}

std::string paddedCode(const Layout& toOffsets, std::span<const Padding> padding,
                       Language language) {
  IndexFunction function = offsetFunction(toOffsets, language);
  std::string& offset = function.results[0].expression;
  function.steps.push_back({"dense", std::exchange(offset, "dense")});
  for (const Padding& pad : padding) {
    offset += fmt::format(" + (dense >> {}) * {}", floorLog2(pad.interval), pad.elements);
    function.largest |= pad.elements;
  }
  function.largest |= paddedOffset(padding, toOffsets.outSize(kOffset) - 1);
  return provedText(function, language, [&](const auto& printed) {
    return computesEverywhere(printed, function.sizes, [&](Word index) {
      Coordinates place = toOffsets.unpack(toOffsets.applyPacked(index));
      place[0] = paddedOffset(padding, place[0]);
      return place;
    });
  });
}

// `offset` first, and then only the inputs that have bits.
Layout offsetFirst(const Layout& layout) {
  Names names = {kOffset};
  for (const Dim& in : layout.ins()) {
    if (in.bits > 0 && !(in.name == kOffset)) names.push_back(in.name);
  }
  return layout.sublayout(names, layout.outNames()).transposeIns(names);
}

std::string elementCode(const Layout& layout, Language language) {
  return provedLinear(linearFunction("element", "The element at an index", layout, false), layout,
                      language);
}

// The sum of digit * stride. The last digit of a mode needs no remainder.
std::string stridedSum(const CuteLayout& layout, Language language, IndexFunction& function) {
  const std::int64_t offset = layout.stages.empty() ? 0 : layout.stages[0].offset;
  std::string sum = offset == 0 ? "" : std::to_string(offset);
  function.largest = std::abs(offset);
  for (std::size_t mode = 0; mode < layout.modes.size(); ++mode) {
    std::int64_t below = 1;
    for (const CuteDigit& digit : layout.modes[mode]) {
      const std::int64_t step = std::exchange(below, below * digit.size);
      if (digit.size == 1 || digit.stride == 0) continue;
      sum += digit.stride < 0 ? (sum.empty() ? "-" : " - ") : (sum.empty() ? "" : " + ");
      std::string value = function.parameters[mode];
      if (step > 1) value += fmt::format(" {} {}", language == Language::Python ? "//" : "/", step);
      if (below < function.sizes[mode]) value += fmt::format(" % {}", digit.size);
      sum += parenthesized(value);
      if (std::abs(digit.stride) > 1) sum += fmt::format(" * {}", std::abs(digit.stride));
      function.largest += (digit.size - 1) * std::abs(digit.stride);
    }
  }
  return sum.empty() ? "0" : sum;
}

IndexFunction stridedFunction(const CuteLayout& layout, Language language) {
  IndexFunction function = offsetFunction(Layout({}, {{kOffset, 0}}, {}), language);
  function.sizes = layout.shape();
  for (std::size_t mode = 0; mode < layout.modes.size(); ++mode) {
    function.parameters.push_back(axisName(mode).str());
  }
  std::string& offset = function.results[0].expression;
  offset = stridedSum(layout, language, function);
  for (std::size_t i = 0; i < layout.stages.size(); ++i) {
    const auto& [added, swizzle] = layout.stages[i];
    if (i > 0 && added != 0) {
      offset = fmt::format("({}) {} {}", offset, added < 0 ? '-' : '+', std::abs(added));
      function.largest += std::abs(added);
    }
    if (swizzle.bits == 0) continue;
    const std::string name = i == 0 ? "plain" : fmt::format("plain{}", i);
    function.steps.push_back({name, offset});
    offset = fmt::format("{0} ^ (({0} & {1}) {2} {3})", name, swizzle.mask(),
                         swizzle.shift > 0 ? ">>" : "<<", std::abs(swizzle.shift));
    function.largest |= swizzle.apply(swizzle.mask());
  }
  return function;
}

std::string provedOffsets(const IndexFunction& function, const CuteLayout& layout,
                          Language language) {
  return provedText(function, language, [&](const auto& printed) {
    return computesEverywhere(printed, function.sizes,
                              [&](std::int64_t index) { return Coordinates{layout.at(index)}; });
  });
}

}  // namespace

std::string translateToCode(const Layout& layout, Language language,
                            std::span<const Padding> padding) {
  if (layout.isDistributed()) return threadCode(layout, layout.slots(), language);
  if (!layout.hasIn(kOffset)) return elementCode(layout, language);
  const Layout shared = offsetFirst(layout);
  if (padding.empty() && !shared.isSurjective()) return elementCode(shared, language);
  const Layout toOffsets = shared.pseudoinvert();
  if (!padding.empty()) return paddedCode(toOffsets, padding, language);
  return provedLinear(offsetFunction(toOffsets, language), toOffsets, language) +
         (language == Language::Python ? "\n\n" : "\n") + elementCode(shared, language);
}

std::string translateToCode(const CuteLayout& layout, Language language) {
  if (!whyNotLinear(layout)) {
    const Layout toOffsets = toLayout(layout);
    return provedLinear(offsetFunction(toOffsets, language), toOffsets, language);
  }
  return provedOffsets(stridedFunction(layout, language), layout, language);
}

std::string offsetExpression(const CuteLayout& layout) {
  IndexFunction function = stridedFunction(layout, Language::Cuda);
  std::string& offset = function.results[0].expression;
  for (; !function.steps.empty(); function.steps.pop_back()) {
    const auto& [name, value] = function.steps.back();
    for (std::size_t at = offset.size(); (at = offset.rfind(name, at)) != std::string::npos;)
      offset.replace(at, name.size(), '(' + value + ')');
  }
  provedOffsets(function, layout, Language::Cuda);
  return offset;
}

std::string translateToCode(const Operand& operand, Language language) {
  const Layout rounded = roundedLayout(operand);
  return rounded.isDistributed() ? threadCode(rounded, operand.slots, language)
                                 : translateToCode(rounded, language);
}

std::string translate(const AnyLayout& layout, std::string_view notation,
                      const EncodingContext& context) {
  if (notation == "triton") {
    if (layout.isCuteMemory()) return translateToTriton(*layout.cute(), context);
    // An encoding of another release may mean other bases in this one.
    const Encoding* encoding = layout.encoding();
    if (encoding != nullptr && toLayout(*encoding, layout.shape(), context) == layout.linear())
      return translateToTriton(*encoding, layout.shape(), context);
    return translateToTriton(layout.linear(), layout.padding(), context);
  }
  if (notation == "cute") {
    if (layout.cute()) return translateToCute(*layout.cute());
    if (layout.operand()) return translateToCute(*layout.operand());
    return translateToCute(layout.linear(), layout.padding());
  }
  if (notation != "python" && notation != "cuda")
    throw Error(fmt::format("'{}' is not triton, cute, python or cuda", notation));
  const Language language = notation == "python" ? Language::Python : Language::Cuda;
  if (layout.isCuteMemory()) return translateToCode(*layout.cute(), language);
  if (layout.operand()) return translateToCode(*layout.operand(), language);
  return translateToCode(layout.linear(), language, layout.padding());
}

}  // namespace layoutcheck
