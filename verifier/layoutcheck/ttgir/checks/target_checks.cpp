// Whether the module's target has the instruction that an accumulator's encoding names.
#include <fmt/ranges.h>
#include <layoutcheck/hardware/catalog.h>
#include <layoutcheck/ttgir/checks/factors.h>

#include <algorithm>
#include <charconv>

namespace layoutcheck::ttgir {
namespace {

constexpr int kTuring = 75;
constexpr int kAmpere = 80;
constexpr int kAda = 89;
constexpr int kHopper = 90;
constexpr int kBlackwellGeForce = 120;

void checkNvidia(const std::string& architecture, const NvidiaMmaEncoding& mma, const Type& result,
                 int operandBits) {
  demand(architecture.starts_with("sm_"), "{} has no mma", architecture);
  int capability = 0;
  std::from_chars(architecture.data() + 3, architecture.data() + architecture.size(), capability);
  if (mma.versionMajor == 3) {
    demand(capability == kHopper, "only sm_90 has wgmma, and the target is {}", architecture);
    return;
  }
  const int first = operandBits == 0                          ? kBlackwellGeForce
                    : operandBits == 8 && !result.isInteger() ? kAda
                    : operandBits > 16                        ? kAmpere
                                                              : kTuring;
  demand(capability >= first, "this mma needs sm_{} or later, and the target is {}", first,
         architecture);
}

/// The catalog must have a dense instruction of this shape for elements of this width.
void requireInCatalog(const Target& target, const PerDim& shape, const Type& result,
                      int operandBits) {
  const auto fits = [&](const CatalogEntry& entry) {
    const bool types = operandBits == 0 ? entry.scaled
                                        : bitWidth(entry.aType) == operandBits &&
                                              isFloat(entry.dType) != result.isInteger();
    // Triton makes 64x4 and 4x64 of sixteen blocks of 4x4, with any K.
    const bool tile =
        shape[0] == 4 || shape[1] == 4
            ? entry.m == 4 && entry.n == 4
            : entry.m == shape[0] && entry.blocks == 1 && (shape.size() < 3 || entry.k == shape[2]);
    return entry.multiplies() && !entry.sparse && types && tile;
  };
  demand(std::ranges::any_of(catalogEntries(target), fits), "{} has no {} instruction for {}",
         target.name, fmt::join(shape, "x"),
         operandBits == 0 ? "scaled operands" : fmt::format("{}-bit operands", operandBits));
}

void checkAmd(const Context& context, const Type& result, int operandBits) {
  const std::string& architecture = context.architecture;
  const auto* mfma = result.encoding->as<AmdMfmaEncoding>();
  const auto* wmma = result.encoding->as<AmdWmmaEncoding>();
  demand(architecture.starts_with(mfma ? "gfx9" : "gfx1"), "{} has no {}", architecture,
         mfma ? "MFMA" : "WMMA");
  if (!context.target) {
    throw Undecided{fmt::format("the instructions of {} are not in the catalog", architecture)};
  }
  if (mfma) return requireInCatalog(*context.target, mfma->instrShape, result, operandBits);
  // The generations of WMMA place their operands differently.
  const int version = context.target->version - 2;
  demand(wmma->version == version, "{} has version {} of WMMA, not {}", architecture, version,
         wmma->version);
  requireInCatalog(*context.target, wmma->instrShape, result, operandBits);
}

}  // namespace

void checkTarget(const Context& context, const Type& result, int operandBits) {
  if (context.architecture.empty()) return;
  if (const auto* mma = result.encoding->as<NvidiaMmaEncoding>()) {
    checkNvidia(context.architecture, *mma, result, operandBits);
  } else {
    checkAmd(context, result, operandBits);
  }
}

void checkScaledFormats(const Context& context, const Type& result, ElementType a, ElementType b,
                        std::int64_t group) {
  if (!context.target) return;
  const std::int64_t rows = result.encoding->visit([](const auto& parameters) -> std::int64_t {
    if constexpr (requires { parameters.instrShape; }) {
      return parameters.instrShape[parameters.kName == NvidiaMmaEncoding::kName
                                       ? parameters.instrShape.size() - 2
                                       : 0];
    }
    return 0;
  });
  const auto fits = [&](const CatalogEntry& entry) {
    return entry.scaled && !entry.sparse && entry.m == rows && entry.aType == a &&
           entry.bType == b && (group == 0 || entry.elementsPerScale == group);
  };
  demand(std::ranges::any_of(catalogEntries(*context.target), fits),
         "{} has no instruction of {} rows for {} by {}{}", context.target->name, rows, typeName(a),
         typeName(b), group == 0 ? "" : fmt::format(" with a scale for each {}", group));
}

}  // namespace layoutcheck::ttgir
