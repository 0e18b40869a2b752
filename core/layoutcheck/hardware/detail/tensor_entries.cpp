#include <layoutcheck/hardware/detail/tensor_families.h>

#include <layoutcheck/hardware/scales.h>
#include <layoutcheck/hardware/tensor_memory.h>

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace layoutcheck::hardware {
namespace {

constexpr int kBlackwellUltra = 103;
constexpr int kLongK = 96;

std::vector<ElementType> outputTypesOf(ProductKind kind) {
  if (kind == ProductKind::I8) return {ElementType::I32};
  if (kind == ProductKind::F16 || kind == ProductKind::F8F6F4)
    return {ElementType::F32, ElementType::F16};
  return {ElementType::F32};
}

std::optional<std::string> whyNoSuchM(const CatalogEntry& product) {
  const auto unless = [&](bool holds, std::string_view rule) -> std::optional<std::string> {
    if (holds) return std::nullopt;
    return fmt::format("M is {}, but {}", product.m, rule);
  };
  const int m = product.m;
  if (product.weightStationary)
    return unless(m == 32 || m == 64 || m == 128, ".ws takes 32, 64 or 128");
  if (product.ctas == 1 && product.scaled) return unless(m == 128, "with scales one CTA takes 128");
  if (product.ctas == 1) return unless(m == 64 || m == 128, "one CTA takes 64 or 128");
  if (product.scaled && product.sparse)
    return unless(m == 256, "with scales and sparsity two CTAs take 256");
  return unless(m == 128 || m == 256, "two CTAs take 128 or 256");
}

std::optional<std::string> whyNoSuchN(const CatalogEntry& product) {
  const int n = product.n;
  if (product.weightStationary) {
    if (n == 64 || n == 128 || (n == 256 && !product.sparse)) return std::nullopt;
    return fmt::format("N is {}, but {}", n,
                       product.sparse ? ".ws.sp takes 64 or 128" : ".ws takes 64, 128 or 256");
  }
  const bool coarse = product.kind == ProductKind::I8 && (product.ctas == 2 || n > 32);
  const int step = 8 * product.ctas * (coarse ? 2 : 1);
  if (n > 0 && n <= 256 && n % step == 0) return std::nullopt;
  return fmt::format("N is {}, but here it must be a multiple of {}, from {} to 256", n, step,
                     step);
}

std::optional<std::string> whyNoSuchK(const CatalogEntry& product) {
  if (product.k != kLongK) return std::nullopt;
  if (product.target.version != kBlackwellUltra) return "K is 96, which only sm_103 has";
  if (product.sparse || product.m != kTensorLanes * product.ctas)
    return "K is 96, which needs a dense A with 128 rows in each CTA";
  return std::nullopt;
}

std::optional<std::string> whyNoSuchTypes(const CatalogEntry& product) {
  const std::vector<ElementType> outputs = outputTypesOf(product.kind);
  const bool hasBfloat = product.aType == ElementType::BF16 || product.bType == ElementType::BF16;
  if (std::ranges::find(outputs, product.dType) == outputs.end() ||
      (hasBfloat && product.dType != ElementType::F32)) {
    return fmt::format("the type of D is {}, in which .kind::{} cannot sum {} x {}",
                       typeName(product.dType), kindName(product.kind), typeName(product.aType),
                       typeName(product.bType));
  }
  if (product.scaled && product.scaleType == ElementType::UE4M3 &&
      storedElementsPerScale(product) != 16)
    return "the type of the scales is ue4m3, which needs .kind::mxf4nvf4 with .block16";
  return std::nullopt;
}

/// For each opcode that the target has.
std::vector<CatalogEntry> productsOfOpcodes(const Target& target) {
  using enum ProductKind;
  std::vector<CatalogEntry> products;
  for (const ProductKind kind : {F16, TF32, F8F6F4, I8, MXF8F6F4, MXF4, MXF4NVF4})
    for (const bool weightStationary : {false, true})
      for (const bool sparse : {false, true})
        for (const int ctas : {1, 2})
          for (const int block : {32, 16}) {
            const TensorOpcode opcode{target, kind, ctas, sparse, weightStationary, block};
            if (!whyIllegal(opcode)) products.push_back(productOfOpcode(opcode));
          }
  return products;
}

void addEachType(std::vector<CatalogEntry>& products, CatalogEntry product) {
  for (const ElementType d : outputTypesOf(product.kind))
    for (const ElementType a : inputTypesOf(product.kind))
      for (const ElementType b : inputTypesOf(product.kind)) {
        product.cType = product.dType = d;
        product.aType = a;
        product.bType = b;
        product.scaleType = ElementType::E8M0;
        products.push_back(product);
        product.scaleType = ElementType::UE4M3;
        if (product.kind == ProductKind::MXF4NVF4) products.push_back(product);
      }
}

CatalogEntry entryOfShape(const Target& target, Family family, TensorShape shape,
                          ElementType type) {
  CatalogEntry entry;
  entry.target = target;
  entry.family = family;
  entry.tensorShape = shape;
  entry.m = tensorShapeRows(shape);
  entry.aType = entry.bType = entry.cType = entry.dType = type;
  return entry;
}

std::vector<CatalogEntry> accessEntries(const Target& target, Family family) {
  using enum TensorShape;
  constexpr int kMostRegisters = 128;
  std::vector<CatalogEntry> entries;
  for (const TensorShape shape :
       {Access32x32b, Access16x64b, Access16x128b, Access16x256b, Access16x32bx2})
    for (const ElementType type : {ElementType::I32, ElementType::F16})
      for (int repeats = 1; accessRegisters(shape, repeats) <= kMostRegisters; repeats *= 2) {
        CatalogEntry entry = entryOfShape(target, family, shape, type);
        entry.repeats = repeats;
        entry.n = repeats * tensorShapeBytes(shape) * 8 / bitWidth(type);
        entry.blocks = shape == Access16x32bx2 ? 2 : 1;
        entries.push_back(std::move(entry));
      }
  return entries;
}

std::vector<CatalogEntry> tensorCopyEntries(const Target& target) {
  using enum TensorShape;
  std::vector<CatalogEntry> entries;
  for (const int ctas : {1, 2})
    for (const TensorShape shape : {Copy128x256b, Copy128x128b, Copy64x128bWarps02,
                                    Copy64x128bWarps01, Copy32x128b, Copy4x256b})
      for (const int packedBits : {0, 6, 4}) {
        CatalogEntry entry = entryOfShape(target, Family::TensorCopy, shape, ElementType::I8);
        entry.n = tensorShapeBytes(shape);
        entry.blocks = entry.ctas = ctas;
        entry.threads = 1;
        entry.packedBits = packedBits;
        entries.push_back(std::move(entry));
      }
  return entries;
}

}  // namespace

std::span<const ElementType> inputTypesOf(ProductKind kind) {
  static constexpr std::array kHalves{ElementType::F16, ElementType::BF16};
  static constexpr std::array kTf32{ElementType::TF32};
  static constexpr std::array kIntegers{ElementType::I8, ElementType::U8};
  static constexpr std::array kPairs{ElementType::E2M1};
  if (kind == ProductKind::F16) return kHalves;
  if (kind == ProductKind::TF32) return kTf32;
  if (kind == ProductKind::I8) return kIntegers;
  if (isKindOfPairs(kind)) return kPairs;
  return kMixedFormats;
}

CatalogEntry productOfOpcode(const TensorOpcode& opcode) {
  constexpr int kBitsAlongK = 256;
  CatalogEntry product;
  product.target = opcode.target;
  product.family = Family::TensorMma;
  product.threads = 1;
  product.kind = opcode.kind;
  product.ctas = opcode.ctas;
  product.sparse = opcode.sparse;
  product.weightStationary = opcode.weightStationary;
  product.scaled = isScaledKind(opcode.kind);
  const int density = opcode.sparse ? 2 : 1;
  product.k = density * kBitsAlongK / bitWidth(inputTypesOf(opcode.kind).front());
  product.elementsPerScale = density * opcode.scaleBlock;
  return product;
}

std::optional<std::string> whyIllegal(const TensorOpcode& opcode) {
  if (!hasFamily(opcode.target, Family::TensorMma))
    return fmt::format("{} has no tcgen05.mma", opcode.target.name);
  if (opcode.kind == ProductKind::I8 && opcode.target.version == kBlackwellUltra)
    return fmt::format("{} has no .kind::i8", opcode.target.name);
  if (opcode.weightStationary && (opcode.ctas != 1 || isScaledKind(opcode.kind)))
    return ".ws takes one CTA, and no scales";
  if (opcode.scaleBlock != 32 && opcode.kind != ProductKind::MXF4NVF4)
    return "only .kind::mxf4nvf4 has blocks of 16";
  return std::nullopt;
}

std::optional<std::string> whyIllegal(const CatalogEntry& product) {
  for (const auto check : {whyNoSuchM, whyNoSuchN, whyNoSuchK, whyNoSuchTypes})
    if (std::optional<std::string> reason = check(product)) return reason;
  return std::nullopt;
}

std::optional<std::string> whyLeftOut(const CatalogEntry& product) {
  if (product.sparse && usesHalfOfLanes(product))
    return "only a figure of PTX's manual shows the metadata for 64 rows in a CTA";
  if (product.scaled && product.m / product.ctas != kTensorLanes)
    return "PTX's manual and CuTe place B's scales differently for 64 rows in a CTA";
  if (product.kind == ProductKind::F16 && product.aType != product.bType)
    return "no source says whether f16 may be multiplied by bf16";
  return std::nullopt;
}

std::vector<CatalogEntry> conceivableProducts(const Target& target, int n) {
  std::vector<CatalogEntry> products;
  for (CatalogEntry& product : productsOfOpcodes(target)) {
    const int usualK = product.k;
    product.n = n;
    for (product.m = 32; product.m <= 256; product.m *= 2) {
      product.k = usualK;
      addEachType(products, product);
      product.k = kLongK;
      if (isKindOfPairs(product.kind)) addEachType(products, product);
    }
  }
  return products;
}

std::vector<CatalogEntry> tensorEntries(const Target& target, Family family) {
  if (family == Family::TensorCopy) return tensorCopyEntries(target);
  if (family != Family::TensorMma) return accessEntries(target, family);
  std::vector<CatalogEntry> products = conceivableProducts(target, kListedN);
  std::erase_if(products,
                [](const CatalogEntry& each) { return whyIllegal(each) || whyLeftOut(each); });
  return products;
}

}  // namespace layoutcheck::hardware
