#include <layoutcheck/encodings/pasted.h>

#include <layoutcheck/encodings/attribute.h>
#include <layoutcheck/encodings/detail/per_dim.h>
#include <layoutcheck/encodings/detail/scanner.h>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>

namespace layoutcheck {
namespace gluon {
namespace {

using Spelling = std::pair<std::string_view, std::string_view>;

constexpr Spelling kKinds[] = {{"AMDMFMALayout", "amd_mfma"},
                               {"AMDWMMALayout", "amd_wmma"},
                               {"BlockedLayout", "blocked"},
                               {"DistributedLinearLayout", "linear"},
                               {"DotOperandLayout", "dot_op"},
                               {"NVMMADistributedLayout", "nvidia_mma"},
                               {"NVMMASharedLayout", "nvmma_shared"},
                               {"PaddedSharedLayout", "padded_shared"},
                               {"SharedLinearLayout", "shared_linear"},
                               {"SliceLayout", "slice"},
                               {"SwizzledSharedLayout", "swizzled_shared"}};

// All other fields are the camelCase of Gluon's. The attribute's parser refuses any that it lacks.
constexpr Spelling kFields[] = {{"block_bases", "block"},
                                {"cga_layout", "CGALayout"},
                                {"cta_order", "CTAOrder"},
                                {"cta_split_num", "CTASplitNum"},
                                {"ctas_per_cga", "CTAsPerCGA"},
                                {"elem_type", "elementBitWidth"},
                                {"element_bitwidth", "elementBitWidth"},
                                {"lane_bases", "lane"},
                                {"offset_bases", "offset"},
                                {"operand_index", "opIdx"},
                                {"reg_bases", "register"},
                                {"swizzle_byte_width", "swizzlingByteWidth"},
                                {"warp_bases", "warp"},
                                {"warps_per_cta", "warpsPerCTA"}};

/// Of a class's name, which may follow its module's. Empty for any other word.
std::string_view kindOf(std::string_view word) {
  const auto* found = std::ranges::find(kKinds, word.substr(word.rfind('.') + 1), &Spelling::first);
  return found == std::end(kKinds) ? "" : found->second;
}

std::string fieldName(std::string_view name, std::string_view kind) {
  if (name == "transposed" && kind.starts_with("amd_"))
    return kind == "amd_mfma" ? "isTransposed" : "isTranspose";
  if (const auto* found = std::ranges::find(kFields, name, &Spelling::first);
      found != std::end(kFields))
    return std::string(found->second);
  std::string text;
  for (std::size_t i = 0; i < name.size(); ++i)
    if (name[i] != '_') text += i > 0 && name[i - 1] == '_' ? char(std::toupper(name[i])) : name[i];
  return text;
}

class Reader {
 public:
  explicit Reader(std::string_view text) : scanner_(text, "<gluon>") {}

  GluonLayout whole() {
    const std::size_t start = scanner_.position();
    GluonLayout layout{value(0).text};
    if (!layout.attribute.starts_with('#'))
      scanner_.failAt(start, "expected one of Gluon's layouts");
    scanner_.expectEnd();
    layout.shape = shape_;
    return layout;
  }

 private:
  struct Value {
    std::string text;  ///< Empty for None.
    std::vector<Value> items = {};
  };

  Value value(int depth) {
    const std::size_t start = scanner_.position();
    if (depth > 80) scanner_.failAt(start, "layouts are nested too deeply");
    if (scanner_.atDigit() || scanner_.peek() == '-') return {std::to_string(scanner_.integer())};
    if (scanner_.accept('[')) return list(']', depth);
    if (scanner_.accept('(')) return list(')', depth);
    if (scanner_.accept("constexpr[")) {
      Value inner = value(depth + 1);
      scanner_.expect(']');
      return inner;
    }
    const std::string_view word = scanner_.word();
    if (word == "None") return {};
    if (word == "True" || word == "False") return {word == "True" ? "true" : "false"};
    if (!kindOf(word).empty()) return layout(kindOf(word), depth);
    // An accumulator's type, of which only the width counts.
    if (word.ends_with("32") || word.ends_with("64"))
      return {std::string(word.substr(word.size() - 2))};
    scanner_.failAt(
        start,
        fmt::format("expected a number, a list or one of Gluon's layouts, but found '{}'", word));
  }

  Value list(char closer, int depth) {
    Value all;
    std::vector<std::string> texts;
    while (!scanner_.accept(closer)) {
      texts.push_back(all.items.emplace_back(value(depth + 1)).text);
      if (!scanner_.accept(',') && scanner_.peek() != closer)
        scanner_.failExpecting(fmt::format("',' or '{}'", closer));
    }
    all.text = fmt::format("[{}]", fmt::join(texts, ", "));
    return all;
  }

  const Value& pairIn(const Value& given, std::size_t at) const {
    if (given.items.size() != 2) scanner_.failAt(at, "expected a pair of numbers");
    return given;
  }

  Value layout(std::string_view kind, int depth) {
    std::vector<std::string> fields, tiles, padding;
    std::string trailing;
    for (scanner_.expect('('); !scanner_.accept(')');) {
      const std::size_t start = scanner_.position();
      const std::string_view name = scanner_.word();
      if (!scanner_.accept('='))
        scanner_.failAt(start, "give each argument by its name, as print() does");
      const Value given = value(depth + 1);
      if (!scanner_.accept(',') && scanner_.peek() != ')') scanner_.failExpecting("',' or ')'");
      if (name == "shape") {
        for (const Value& size : given.items)
          if (depth == 0) shape_.push_back(encodings::Scanner(size.text, "<gluon>").integer());
      } else if (name == "interval_padding_pairs") {
        for (const Value& pair : given.items)
          padding.push_back(pairIn(pair, start).items[0].text + ":+" + pair.items[1].text);
      } else if (name == "alignment") {
        trailing = ", alignment = " + given.text;
      } else if (name == "version" && kind == "nvidia_mma") {
        fields.push_back("versionMajor = " + pairIn(given, start).items[0].text +
                         ", versionMinor = " + given.items[1].text);
      } else if (!given.text.empty()) {
        const bool placesTiles =
            kind == "amd_wmma" && (name == "reg_bases" || name == "warp_bases");
        (placesTiles ? tiles : fields).push_back(fieldName(name, kind) + " = " + given.text);
      }
    }
    if (!tiles.empty()) fields.push_back(fmt::format("ctaLayout = {{{}}}", fmt::join(tiles, ", ")));
    const std::string leading =
        padding.empty() ? "" : fmt::format("[{}] ", fmt::join(padding, ", "));
    return {fmt::format("#ttg.{}<{}{{{}}}{}>", kind, leading, fmt::join(fields, ", "), trailing)};
  }

  encodings::Scanner scanner_;
  Shape shape_;
};

/// Empty where only its bases can say it.
std::string namedCall(const Encoding& encoding) {
  if (const auto* blocked = encoding.as<BlockedEncoding>(); blocked && blocked->cga.empty())
    return fmt::format(
        "gl.BlockedLayout(size_per_thread={}, threads_per_warp={}, warps_per_cta={}, order={})",
        blocked->sizePerThread, blocked->threadsPerWarp, blocked->warpsPerCta, blocked->order);
  if (const auto* mma = encoding.as<NvidiaMmaEncoding>(); mma && mma->cga.empty())
    return fmt::format(
        "gl.NVMMADistributedLayout(version=[{}, {}], warps_per_cta={}, instr_shape={})",
        mma->versionMajor, mma->versionMinor, mma->warpsPerCta, mma->instrShape);
  if (const auto* mfma = encoding.as<AmdMfmaEncoding>();
      mfma && mfma->cga.empty() && mfma->instrShape.size() == 3)
    return fmt::format(
        "gl.amd.AMDMFMALayout(version={}, instr_shape={}, transposed={}, warps_per_cta={}, "
        "element_bitwidth={}, tiles_per_warp={})",
        mfma->version, mfma->instrShape, mfma->transposed ? "True" : "False", mfma->warpsPerCta,
        mfma->elementBits, mfma->tilesPerWarp);
  const auto* slice = encoding.as<SliceEncoding>();
  const auto* operand = encoding.as<DotOperandEncoding>();
  const std::string parent = slice     ? namedCall(slice->parent)
                             : operand ? namedCall(operand->parent)
                                       : "";
  if (parent.empty()) return "";
  return slice ? fmt::format("gl.SliceLayout(dim={}, parent={})", slice->dim, parent)
               : fmt::format("gl.DotOperandLayout(operand_index={}, parent={}, k_width={})",
                             operand->opIdx, parent, operand->kWidth);
}

}  // namespace
}  // namespace gluon

bool isGluonLayout(std::string_view text) {
  encodings::Scanner scanner(text, "<gluon>");
  scanner.accept("constexpr[");
  return !gluon::kindOf(scanner.word()).empty() && scanner.peek() == '(';
}

GluonLayout parseGluon(std::string_view text) { return gluon::Reader(text).whole(); }

std::string toGluon(const Encoding& encoding, const Shape& shape, const EncodingContext& context) {
  if (!encoding.isDistributed()) throw Error("only a layout in registers is written for Gluon");
  const Layout layout = toLayout(encoding, shape, context);
  const auto hasBases = [&](const std::string& call) {
    try {
      return !call.empty() && toLayout(parseEncoding(parseGluon(call).attribute), shape,
                                       {context.elementBits}) == layout;
    } catch (const Error&) {
      return false;  // An older release's parameters may be impossible in later ones.
    }
  };
  if (std::string named = gluon::namedCall(encoding); hasBases(named)) return named;
  const auto bases = [&](Name in) { return encodings::basesOf(layout, in); };
  std::string linear = fmt::format(
      "gl.DistributedLinearLayout(reg_bases={}, lane_bases={}, warp_bases={}, block_bases={}, "
      "shape={})",
      bases(kRegister), bases(kLane), bases(kWarp), bases(kBlock), shape);
  if (!hasBases(linear)) throw Error("Gluon has no layout with these bases");
  return linear;
}

}  // namespace layoutcheck
