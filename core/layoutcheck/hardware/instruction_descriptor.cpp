#include <layoutcheck/hardware/descriptors.h>

#include <layoutcheck/hardware/catalog.h>
#include <layoutcheck/hardware/detail/spelling.h>
#include <layoutcheck/hardware/detail/tensor_families.h>
#include <layoutcheck/hardware/scales.h>
#include <layoutcheck/support/error.h>

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>

namespace layoutcheck {
namespace {

struct DescriptorField {
  int first;
  int bits = 1;

  [[nodiscard]] constexpr std::uint32_t mask() const { return ((1U << bits) - 1) << first; }
  [[nodiscard]] int of(std::uint32_t word) const {
    return static_cast<int>((word & mask()) >> first);
  }
  [[nodiscard]] std::uint32_t with(int value) const {
    if (value < 0 || value >> bits != 0)
      throw Error(
          fmt::format("{} does not fit bit {} and up of an instruction descriptor", value, first));
    return static_cast<std::uint32_t>(value) << first;
  }
};

constexpr DescriptorField kSparseField{2};
constexpr DescriptorField kTypeOfAField{7, 3};
constexpr DescriptorField kTypeOfBField{10, 3};
constexpr DescriptorField kNegateAField{13};
constexpr DescriptorField kNegateBField{14};
constexpr DescriptorField kTransposeAField{15};
constexpr DescriptorField kTransposeBField{16};
constexpr DescriptorField kNField{17, 6};
constexpr DescriptorField kMField{24, 5};
// Without scales.
constexpr DescriptorField kSelectorField{0, 2};
constexpr DescriptorField kSaturateField{3};
constexpr DescriptorField kTypeOfDField{4, 2};
constexpr DescriptorField kShiftField{30, 2};
// With scales.
constexpr DescriptorField kScaleByteBField{4, 2};
constexpr DescriptorField kScaleTypeField{23};
constexpr DescriptorField kScaleByteAField{29, 2};
constexpr DescriptorField kLongKField{31};

constexpr std::array kOutputTypeCodes{ElementType::F16, ElementType::F32, ElementType::I32};

std::uint32_t reservedBitsOf(ProductKind kind) {
  if (!hardware::isScaledKind(kind)) return 1U << 6 | 1U << 23 | 1U << 29;
  const std::uint32_t always = 0b1011 | 1U << 6 | 0b111U << 24;
  return always | (hardware::isKindOfPairs(kind) ? 1U << 12 : kLongKField.mask());
}

int inputTypeCode(ProductKind kind, ElementType type) {
  switch (type) {
    case ElementType::BF16:
    case ElementType::E5M2:
    case ElementType::I8: return 1;
    case ElementType::TF32: return 2;
    case ElementType::E2M3: return 3;
    case ElementType::E3M2: return 4;
    case ElementType::E2M1: return hardware::isKindOfPairs(kind) ? 1 : 5;
    default: return 0;
  }
}

[[noreturn]] void rejectDescriptor(std::uint32_t bits, const std::string& reason) {
  throw Error(fmt::format("in the instruction descriptor {:#x}, {}", bits, reason));
}

ElementType inputTypeIn(std::uint32_t bits, DescriptorField field, ProductKind kind, char matrix) {
  for (const ElementType type : hardware::inputTypesOf(kind))
    if (inputTypeCode(kind, type) == field.of(bits)) return type;
  rejectDescriptor(bits, fmt::format("the type of {} is {}, which .kind::{} does not have", matrix,
                                     field.of(bits), kindName(kind)));
}

void readScaleFields(std::uint32_t bits, InstructionDescriptor& read) {
  read.product.scaleType = kScaleTypeField.of(bits) != 0 ? ElementType::E8M0 : ElementType::UE4M3;
  if (kLongKField.of(bits) != 0) read.product.k = 96;
  read.scaleByteA = kScaleByteAField.of(bits);
  read.scaleByteB = kScaleByteBField.of(bits);
}

void readPlainFields(std::uint32_t bits, InstructionDescriptor& read) {
  const int code = kTypeOfDField.of(bits);
  if (code >= std::ssize(kOutputTypeCodes))
    rejectDescriptor(bits, fmt::format("the type of D is {}, which stands for none", code));
  read.product.cType = read.product.dType = kOutputTypeCodes[code];
  if (read.product.sparse) read.sparsitySelector = kSelectorField.of(bits);
  read.saturates = kSaturateField.of(bits) != 0;
  read.mostShift = kShiftField.of(bits) == 0 ? 0 : 4 << kShiftField.of(bits);
}

std::optional<std::string> whyNoSuchModifiers(const InstructionDescriptor& read) {
  const CatalogEntry& product = read.product;
  const std::string_view kind = kindName(product.kind);
  const bool integers = product.kind == ProductKind::I8;
  if (read.saturates && !integers)
    return fmt::format("saturation is set, but .kind::{} has none", kind);
  if ((read.negateA || read.negateB) && integers) return "negation is set, but .kind::i8 has none";
  if ((read.transposeA || read.transposeB) && hardware::isKindOfPairs(product.kind))
    return fmt::format("a transpose is set, but .kind::{} has none", kind);
  if (read.transposeB && bitWidth(product.bType) == 8 && product.n % (16 * product.ctas) != 0) {
    return fmt::format("N is {}, but a transposed B of 8 bits needs a multiple of {}", product.n,
                       16 * product.ctas);
  }
  if (read.sparsitySelector != 0 && bitWidth(product.aType) <= 8) {
    return fmt::format("the sparsity selector is {}, but .kind::{} takes only 0",
                       read.sparsitySelector, kind);
  }
  if (!product.scaled) return std::nullopt;
  const int step = scaleSelectorLimits(product, /*ofB=*/false).byteStep;
  for (const auto& [matrix, byte] : {std::pair('A', read.scaleByteA), {'B', read.scaleByteB}}) {
    if (byte % step == 0) continue;
    return fmt::format("the scale factor ID of {} is {}, but with {} scales it is {}", matrix, byte,
                       product.k / product.elementsPerScale, step == 2 ? "0 or 2" : "0");
  }
  return std::nullopt;
}

/// Takes in one qualifier, and tells whether it is known.
bool takeQualifier(std::string_view word, TensorOpcode& opcode, int& scalesPerRow, bool& scaled) {
  constexpr std::string_view kKind = "kind::";
  if (word.starts_with(kKind)) {
    opcode.kind = findProductKind(word.substr(kKind.size())).value_or(ProductKind::None);
    return opcode.kind != ProductKind::None;
  }
  if (hardware::hasWord("cta_group::1 cta_group::2", word)) {
    opcode.ctas = word.back() - '0';
  } else if (hardware::hasWord("scale_vec::1x scale_vec::2x scale_vec::4x", word)) {
    scalesPerRow = word[word.size() - 2] - '0';
    opcode.scaleBlock = scalesPerRow == 4 ? 16 : 32;
  } else if (hardware::hasWord("block16 block32", word)) {
    opcode.scaleBlock = word == "block16" ? 16 : 32;
  } else if (word == "block_scale") {
    scaled = true;
  } else if (word == "sp") {
    opcode.sparse = true;
  } else if (word == "ws") {
    opcode.weightStationary = true;
  } else {
    return word.starts_with("collector::");
  }
  return true;
}

}  // namespace

TensorOpcode parseTensorOpcode(std::string_view text, const Target& target) {
  const auto reject = [&](const std::string& reason) {
    throw Error(fmt::format("cannot read the opcode '{:.120}': {}", text, reason));
  };
  const std::string lower = hardware::lowerCase(text);
  const std::vector<std::string_view> words = hardware::splitAtDots(lower);
  if (words.size() < 2 || words[0] != "tcgen05" || words[1] != "mma")
    reject("it is no tcgen05.mma");
  TensorOpcode opcode{.target = target, .kind = ProductKind::None, .ctas = 0, .scaleBlock = 0};
  int scalesPerRow = 0;
  bool scaled = false;
  for (const std::string_view word : std::span(words).subspan(2))
    if (!takeQualifier(word, opcode, scalesPerRow, scaled))
      reject(fmt::format("'.{:.40}' is no qualifier that the catalog knows", word));
  if (opcode.kind == ProductKind::None || opcode.ctas == 0) reject("it needs .cta_group and .kind");
  if (scaled != hardware::isScaledKind(opcode.kind) || (!scaled && opcode.scaleBlock != 0))
    reject("the kinds that start with mx need .block_scale, and no others have scales");
  if (opcode.scaleBlock == 0 && opcode.kind == ProductKind::MXF4NVF4)
    reject(".kind::mxf4nvf4 needs .block16 or .block32");
  if (scalesPerRow != 0 && (scalesPerRow == 1) != (opcode.kind == ProductKind::MXF8F6F4))
    reject(fmt::format(".kind::{} has no .scale_vec::{}X", kindName(opcode.kind), scalesPerRow));
  if (opcode.scaleBlock == 0) opcode.scaleBlock = 32;
  if (const std::optional<std::string> reason = hardware::whyIllegal(opcode)) reject(*reason);
  return opcode;
}

InstructionDescriptor decodeInstructionDescriptor(const TensorOpcode& opcode, std::uint32_t bits) {
  if (const std::optional<std::string> reason = hardware::whyIllegal(opcode)) throw Error(*reason);
  if (const std::uint32_t reserved = bits & reservedBitsOf(opcode.kind); reserved != 0) {
    rejectDescriptor(bits, fmt::format("bit {} is set, which .kind::{} reserves",
                                       std::countr_zero(reserved), kindName(opcode.kind)));
  }
  if ((kSparseField.of(bits) != 0) != opcode.sparse) {
    rejectDescriptor(bits, opcode.sparse ? "the sparsity bit is clear, but the opcode has .sp"
                                         : "the sparsity bit is set, but the opcode has no .sp");
  }
  InstructionDescriptor read{.product = hardware::productOfOpcode(opcode),
                             .transposeA = kTransposeAField.of(bits) != 0,
                             .transposeB = kTransposeBField.of(bits) != 0,
                             .negateA = kNegateAField.of(bits) != 0,
                             .negateB = kNegateBField.of(bits) != 0};
  CatalogEntry& product = read.product;
  product.m = 16 * kMField.of(bits);
  product.n = 8 * kNField.of(bits);
  product.aType = inputTypeIn(bits, kTypeOfAField, opcode.kind, 'A');
  product.bType = inputTypeIn(bits, kTypeOfBField, opcode.kind, 'B');
  (product.scaled ? readScaleFields : readPlainFields)(bits, read);
  if (const std::optional<std::string> reason = hardware::whyIllegal(product))
    rejectDescriptor(bits, *reason);
  if (const std::optional<std::string> reason = whyNoSuchModifiers(read))
    rejectDescriptor(bits, *reason);
  product.name = hardware::tensorName(product);
  return read;
}

std::uint32_t encodeInstructionDescriptor(const InstructionDescriptor& descriptor) {
  const CatalogEntry& product = descriptor.product;
  if (product.family != Family::TensorMma)
    throw Error(product.name + " has no instruction descriptor");
  const std::uint32_t common =
      kSparseField.with(product.sparse) |
      kTypeOfAField.with(inputTypeCode(product.kind, product.aType)) |
      kTypeOfBField.with(inputTypeCode(product.kind, product.bType)) |
      kNegateAField.with(descriptor.negateA) | kNegateBField.with(descriptor.negateB) |
      kTransposeAField.with(descriptor.transposeA) | kTransposeBField.with(descriptor.transposeB) |
      kNField.with(product.n / 8) | kMField.with(product.m / 16);
  if (product.scaled) {
    return common | kScaleTypeField.with(product.scaleType == ElementType::E8M0) |
           kScaleByteAField.with(descriptor.scaleByteA) |
           kScaleByteBField.with(descriptor.scaleByteB) | kLongKField.with(product.k == 96);
  }
  const auto output = std::ranges::find(kOutputTypeCodes, product.dType) - kOutputTypeCodes.begin();
  return common | kTypeOfDField.with(static_cast<int>(output)) |
         kSelectorField.with(descriptor.sparsitySelector) |
         kSaturateField.with(descriptor.saturates) |
         kShiftField.with(
             static_cast<int>(std::bit_width(static_cast<unsigned>(descriptor.mostShift) / 8)));
}

Instruction describedInstruction(const InstructionDescriptor& descriptor) {
  if (const std::optional<std::string> reason = whyUnsettled(descriptor))
    throw Undecided{fmt::format("{} is not in the catalog: {}", descriptor.product.name, *reason)};
  return selectScales(makeInstruction(descriptor.product), {.byte = descriptor.scaleByteA},
                      {.byte = descriptor.scaleByteB});
}

std::vector<CatalogEntry> productsOfEachN(const CatalogEntry& product) {
  std::vector<CatalogEntry> all;
  CatalogEntry each = product;
  for (each.n = 8; each.n <= 256; each.n += 8) {
    if (hardware::whyIllegal(each)) continue;
    each.name = hardware::tensorName(each);
    all.push_back(each);
  }
  return all;
}

std::optional<std::string> whyUnsettled(const InstructionDescriptor& descriptor) {
  if (descriptor.sparsitySelector > 1)
    return "only a figure of PTX's manual shows what the sparsity selectors 2 and 3 read";
  return hardware::whyLeftOut(descriptor.product);
}

}  // namespace layoutcheck
