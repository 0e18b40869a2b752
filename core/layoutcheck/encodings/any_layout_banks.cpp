// Each notation of threads and of memory, as the models of banks and of sectors take it.
#include <layoutcheck/encodings/any_layout.h>

#include <layoutcheck/algebra/axes.h>
#include <layoutcheck/encodings/translate.h>

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace layoutcheck {
namespace {

// A slice of a swizzled tensor has negative strides. Whole periods of the banks make up for those.
std::int64_t roomBeforePointer(const CuteLayout& cute) {
  constexpr std::int64_t kPeriod = 2048;
  std::int64_t least = 0;
  for (const CuteMode& mode : cute.modes)
    for (const CuteDigit& digit : mode)
      least += (digit.size - 1) * std::min<std::int64_t>(digit.stride, 0);
  return cute.pointer && cute.stages.empty() ? (kPeriod - 1 - least) / kPeriod * kPeriod : 0;
}

/// CuTe takes one index for all its modes.
MemoryMap cuteMemoryMap(const CuteLayout& cute, bool byIndex = false) {
  const CutePointer pointer = cute.pointer.value_or(CutePointer{});
  const auto offset = [cute, byIndex, room = roomBeforePointer(cute)](const Coordinates& element) {
    return room + (byIndex ? cute.at(element[0]) : cute.at(element));
  };
  return {.offset = offset,
          .shape = byIndex ? Shape{cute.size()} : cute.shape(),
          .linear = toSharedLayout(cute).has_value(),
          .base = pointer.address,
          .alignment = pointer.alignment == 0 ? MemoryMap{}.alignment : pointer.alignment,
          .hasStagesLast = true};
}

/// Calls `count` with the layout's bases, or else with its table.
template <class Count>
auto withThreads(const AnyLayout& layout, int bits, Count count) {
  layout.requireElementBits(bits);
  if (layout.table()) return count(*layout.table());
  return layout.whyNotLinear().empty() ? count(layout.linear()) : count(layout.tabulated());
}

// The DSL prints only a pointer's alignment. Where its swizzle has a longer period, any start
// counts.
BankReport conflictsInCute(const AnyLayout& layout, CuteLayout cute, const BankQuery& query) {
  const CutePointer pointer = cute.pointer.value_or(CutePointer{});
  if (pointer.global) throw Error("a gmem_ptr points to global memory, which has no banks");
  const bool byIndex = layout.shape().size() == 1;
  BankReport worst = bankConflicts(layout, cuteMemoryMap(cute, byIndex), query);
  const std::int64_t starts = pointer.alignment == 0 ? 1 : pointer.period / pointer.alignment;
  if (starts > 1024)
    throw Error("the pointer is aligned to too small a part of its swizzle's period");
  for (std::int64_t start = 1; start < starts; ++start) {
    cute.stages.back().offset += pointer.alignment * 8 / pointer.elementBits;
    BankReport report = bankConflicts(layout, cuteMemoryMap(cute, byIndex), query);
    if (std::pair(report.ways, report.wavefronts) > std::pair(worst.ways, worst.wavefronts))
      worst = std::move(report);
  }
  return worst;
}

// The CuTe DSL prints a swizzle of byte addresses as it does one of elements. The count stands if
// it is the same either way.
BankReport conflictsInEitherReading(const AnyLayout& layout, const CuteLayout& ofElements,
                                    const BankQuery& query) {
  CuteLayout ofBytes = ofElements;
  ofBytes.stages[0].swizzle.base += 3 - floorLog2(std::bit_ceil<unsigned>(query.bits));
  std::optional<BankReport> report;
  const auto outcome = [&](const CuteLayout& reading) -> std::string {
    try {
      report = conflictsInCute(layout, reading, query);
      return fmt::format("{} wavefronts", report->wavefronts);
    } catch (const Error&) {
      return "an impossible access";
    }
  };
  const std::string inBytes = outcome(ofBytes);
  const std::optional<BankReport> bytesReport = std::exchange(report, std::nullopt);
  const std::string inElements = outcome(ofElements);
  if (!report && !bytesReport) return conflictsInCute(layout, ofElements, query);  // Says why.
  if (inBytes == inElements && report->ways == bytesReport->ways) return *report;
  const auto [bits, base, shift] = ofElements.stages[0].swizzle;
  throw Error(fmt::format(
      "the CuTe DSL prints S<{0},{1},{2}> for a swizzle of bytes and for one of elements. Write "
      "'Sw<{0},{1},{2}> o smem_ptr[{3}b](unset) o ...' for bytes, as in the atoms of TMA and "
      "wgmma ({4}), or 'Sw<{0},{1},{2}> o _0 o ...' for elements ({5})",
      bits, base, shift, query.bits, inBytes, inElements));
}

SectorReport sectorsIn(const AnyLayout& layout, const MemoryMap& memory, const SectorQuery& query) {
  return withThreads(layout, query.bits,
                     [&](const auto& held) { return countSectors(held, memory, query); });
}

}  // namespace

MemoryMap memoryMapOf(const AnyLayout& memory) {
  if (memory.isCuteMemory()) return cuteMemoryMap(*memory.cute());
  if (!memory.linear().hasIn(kOffset))
    throw Error(memory.subject() + " is not a layout in shared memory");
  MemoryMap map = memoryMapOf(memory.linear());
  if (const std::span<const Padding> padding = memory.padding(); !padding.empty()) {
    map.linear = false;
    map.offset = [dense = map.offset, pads = std::vector(padding.begin(), padding.end())](
                     const Coordinates& element) { return paddedOffset(pads, dense(element)); };
  }
  const auto* aligned = memory.encoding() ? memory.encoding()->as<SharedLinearEncoding>() : nullptr;
  if (aligned) map.alignment = aligned->alignment;
  return map;
}

void checkBankQuery(const AnyLayout& layout, const BankQuery& query) {
  withThreads(layout, query.bits, [&](const auto& held) { checkBankQuery(held, query); });
}

BankReport bankConflicts(const AnyLayout& layout, const MemoryMap& memory, const BankQuery& query) {
  return withThreads(layout, query.bits,
                     [&](const auto& held) { return bankConflicts(held, memory, query); });
}

BankReport bankConflicts(const AnyLayout& layout, const AnyLayout& memory, const BankQuery& query) {
  checkBankQuery(layout, query);
  memory.requireElementBits(query.bits);
  if (!memory.isCuteMemory()) {
    if (layout.isLinear() && layout.shape().size() >= memory.shape().size())
      requireSameAxes(layout.linear(), memory.linear());
    return bankConflicts(layout, memoryMapOf(memory), query);
  }
  return memory.cute()->swizzleMayCountBytes
             ? conflictsInEitherReading(layout, *memory.cute(), query)
             : conflictsInCute(layout, *memory.cute(), query);
}

BankReport bankConflicts(const AnyLayout& layout, const OffsetFunction& memory,
                         const BankQuery& query) {
  checkBankQuery(layout, query);
  return bankConflicts(
      layout, MemoryMap{memory, query.shape.empty() ? layout.shape() : query.shape}, query);
}

SectorReport countSectors(const AnyLayout& layout, const AnyLayout& memory,
                          const SectorQuery& query) {
  memory.requireElementBits(query.bits);
  const bool byIndex = memory.isCuteMemory() && layout.shape().size() == 1;
  return sectorsIn(layout, byIndex ? cuteMemoryMap(*memory.cute(), true) : memoryMapOf(memory),
                   query);
}

SectorReport countSectors(const AnyLayout& layout, const OffsetFunction& memory,
                          const SectorQuery& query) {
  return sectorsIn(layout, {memory, query.shape.empty() ? layout.shape() : query.shape}, query);
}

}  // namespace layoutcheck
