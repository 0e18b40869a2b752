#include <fmt/format.h>
#include <layoutcheck/hardware/banks.h>
#include <layoutcheck/planning/conversion.h>
#include <layoutcheck/transforms/columns.h>
#include <layoutcheck/ttgir/checks/costs.h>

#include <algorithm>
#include <cmath>

namespace layoutcheck::ttgir {
namespace {

/// Pricing takes time for each register and thread, and no GPU has this many.
constexpr std::int64_t kMaxPricedSlots = 1 << 12;
constexpr std::int64_t kMaxPricedThreads = 1 << 15;

void requirePriceable(const Layout& layout) {
  if (layout.threads() > kMaxPricedThreads) {
    throw Error(fmt::format("there are over {} threads", kMaxPricedThreads));
  }
  if (layout.slots() <= kMaxPricedSlots) return;
  throw Error(fmt::format("a thread holds over {} elements", kMaxPricedSlots));
}

Price unpriced(const Error& error) {
  return {.details = {{"cost.unpriced", error.message()}}, .unpriced = error.message()};
}

/// The tensor's layout in the coordinates of the allocation, of which it may fill only a corner.
Layout withinAllocation(const Layout& tensor, const Layout& memory) {
  const Shape shape = memory.shape();
  const Shape own = tensor.shape();
  const std::int64_t extra = std::ssize(own) - std::ssize(shape);
  if (extra > 0 && std::any_of(own.begin(), own.begin() + extra, [](auto n) { return n > 1; })) {
    throw Error("the shared encoding has fewer axes than the tensor");
  }
  return transforms::mapBases(tensor, shape, [&](Coordinates& basis) {
    if (extra > 0) basis.erase(basis.begin(), basis.begin() + extra);
    if (extra < 0) basis.insert(basis.begin(), -extra, 0);
  });
}

BankReport countAccess(const Layout& tensor, const Type& memory, const BankQuery& query) {
  const std::span<const Padding> padding = paddingOf(*memory.encoding);
  if (padding.empty()) return bankConflicts(tensor, *memory.layout, query);
  const OffsetFunction unpadded = offsetsOf(*memory.layout);
  return bankConflicts(
      tensor, [&](const Coordinates& at) { return paddedOffset(padding, unpadded(at)); }, query);
}

Price cheapestAccess(const Layout& tensor, const Type& memory, BankQuery query) {
  using enum SharedAccess;
  SharedAccess chosen = query.access;
  BankReport best = countAccess(tensor, memory, query);
  const bool store = isStore(chosen);
  for (const SharedAccess access :
       {store ? StoreMatrix : LoadMatrix, store ? StoreMatrixTransposed : LoadMatrixTransposed}) {
    if (!supports(query.target, access)) continue;
    query.access = access;
    try {
      const BankReport report = countAccess(tensor, memory, query);
      if (std::pair(report.wavefronts, report.instructions) >=
          std::pair(best.wavefronts, best.instructions)) {
        continue;
      }
      best = report;
      chosen = access;
    } catch (const Error&) {
      continue;  // Most layouts do not have the shape of a matrix access.
    }
  }
  const Layout inBlock = tensor.sublayout({kRegister, kLane, kWarp}, tensor.outNames());
  return {.details = {{"cost.arch", std::string(query.target.name)},
                      {"cost.kind", std::string(toString(chosen))},
                      {"cost.shared_bytes", (std::int64_t{1} << inBlock.rank()) * query.bits / 8},
                      {"cost.bank_conflicts", std::int64_t{best.ways}},
                      {"cost.instructions", best.instructions},
                      {"cost.wavefronts", best.wavefronts}},
          .arch = std::string(query.target.name),
          .access = best};
}

}  // namespace

int transferBits(const Type& type) { return std::max(type.bits, 8); }

Price conversionPrice(const Type& source, const Type& result, const Context& context) {
  try {
    requirePriceable(*source.layout);
    requirePriceable(*result.layout);
    const Target target = context.targetFor(source.layout->inSize(kLane));
    ConversionCost cost = priceConversion(planConversion(
        *source.layout, *result.layout, {.bits = transferBits(source), .target = target}));
    cost.cycles = std::ceil(cost.cycles);
    return {.details = {{"cost.arch", std::string(target.name)},
                        {"cost.kind", std::string(toString(cost.kind))},
                        {"cost.shared_bytes", cost.sharedBytes},
                        {"cost.bank_conflicts", std::int64_t{cost.bankConflicts}},
                        {"cost.shuffles", std::int64_t{cost.shuffles}},
                        {"cost.cycles", static_cast<std::int64_t>(cost.cycles)}},
            .arch = std::string(target.name),
            .conversion = cost};
  } catch (const Error& error) {
    return unpriced(error);
  }
}

Price sharedAccessPrice(const Type& tensor, const Type& memory, bool store,
                        const Context& context) {
  try {
    requirePriceable(*tensor.layout);
    return cheapestAccess(
        withinAllocation(transforms::withoutCopies(*tensor.layout), *memory.layout), memory,
        {.target = context.targetFor(tensor.layout->inSize(kLane)),
         .bits = transferBits(tensor),
         .access = store ? SharedAccess::Store : SharedAccess::Load});
  } catch (const Error& error) {
    return unpriced(error);
  }
}

}  // namespace layoutcheck::ttgir
