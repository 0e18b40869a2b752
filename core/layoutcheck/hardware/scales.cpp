#include <layoutcheck/hardware/scales.h>

#include <layoutcheck/hardware/detail/families.h>
#include <layoutcheck/support/error.h>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <vector>

namespace layoutcheck {
namespace {

void checkScaleSelector(const CatalogEntry& product, const ScaleSelector& selector, bool ofB) {
  const ScaleSelectorLimits limits = scaleSelectorLimits(product, ofB);
  const auto check = [&](std::string_view what, int value, int step, int end) {
    if (value >= 0 && value < end && value % step == 0) return;
    std::vector<int> values;
    for (int each = 0; each < end; each += step) values.push_back(each);
    throw Error(fmt::format("{} has no {} selector {} for the scales of {}: it takes {}",
                            product.name, what, value, ofB ? "B" : "A", fmt::join(values, ", ")));
  };
  check("byte", selector.byte, limits.byteStep, 4);
  check("thread", selector.thread, 1, limits.threads);
}

}  // namespace

ScaleSelectorLimits scaleSelectorLimits(const CatalogEntry& product, bool ofB) {
  if (product.target.series == Series::Cdna) return {.byteStep = 1};
  // Sixteen rows or columns take either half of the wave.
  if (product.target.series == Series::Rdna)
    return {.threads = product.lanes / (ofB ? product.n : product.m)};
  const int scales = product.k / product.elementsPerScale;
  // A's 16 rows take two lanes of each four, and B's 8 columns one.
  return {.byteStep = scales & -scales, .threads = product.usesTensorMemory() ? 1 : ofB ? 4 : 2};
}

Instruction selectScales(Instruction product, ScaleSelector ofA, ScaleSelector ofB) {
  if (ofA == product.scaleSelectorA && ofB == product.scaleSelectorB) return product;
  if (!product.scaled) throw Error(product.name + " has no scales to select");
  checkScaleSelector(product, ofA, false);
  checkScaleSelector(product, ofB, true);
  product.scaleSelectorA = ofA;
  product.scaleSelectorB = ofB;
  if (product.target.vendor() == Vendor::Amd) {
    hardware::deriveAmdLayouts(product);
  } else {
    hardware::deriveNvidiaLayouts(product);
  }
  return product;
}

}  // namespace layoutcheck
