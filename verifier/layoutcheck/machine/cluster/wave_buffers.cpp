// The range check of raw buffers, by "Range Checking" in each of AMD's instruction set guides.
//
// Each word of an access is checked alone. CDNA leaves the wave's offset out of the check, and RDNA
// and gfx1250 count it.
#include <layoutcheck/machine/cluster/waves.h>

#include <fmt/format.h>

namespace layoutcheck::machine::LAYOUTCHECK_WIDTH {
namespace {

using ResourceWords = std::array<std::uint32_t, 4>;

struct Resource {
  std::uint64_t base = 0;
  std::uint64_t bytes = 0;
};

Resource decodeResource(const Step& step, const ResourceWords& words) {
  const Target& target = step.cluster.setting.launch.kernel.target;
  const std::uint64_t low = std::uint64_t{words[1]} << 32 | words[0];
  const std::uint64_t high = std::uint64_t{words[3]} << 32 | words[2];
  const auto refuse = [&](std::string_view what) {
    step.unknown(fmt::format("a buffer resource {} is not modelled", what));
  };
  if (target.series == Series::Rdna && target.version >= 5) {
    if (words[3] >> 28 != 0) refuse("that is swizzled, structured or no buffer");
    return {low << 7 >> 7, low >> 57 | (high << 26 >> 26) << 7};
  }
  const bool isCdna = target.series == Series::Cdna;
  const Resource resource{low << 16 >> 16, words[2]};
  if (resource.bytes == 0 && words[3] == 0) return resource;
  // On CDNA, bit 62 only spreads the accesses over the cache.
  if (words[1] >> (isCdna ? 31 : 30) != 0 || (words[3] >> 23 & 1) != 0 || words[3] >> 30 != 0)
    refuse("that is swizzled, is by thread or is no buffer");
  if ((isCdna ? words[3] >> 15 & 15 : words[3] >> 12 & 63) == 0) refuse("with no data format");
  if (isCdna) return resource;
  constexpr std::uint32_t kUnchecked = 2, kRaw = 3;
  const std::uint32_t check = words[3] >> 28 & 3;
  if (check < kUnchecked) refuse("whose range counts records");
  return {resource.base, check == kRaw || resource.bytes == 0 ? resource.bytes : ~std::uint64_t{0}};
}

}  // namespace

void locateInBuffer(const Step& step) {
  constexpr std::uint64_t kWrap = std::uint64_t{1} << 32;
  const bool isCdna = step.cluster.setting.launch.kernel.target.series == Series::Cdna;
  const std::uint32_t bytes = step.instruction.bytes;
  const std::uint32_t unit = std::min(bytes, 4U);
  std::array<const Numbers*, 4> rows;
  for (int i = 0; i < 4; ++i) rows[i] = &step.numbers(i, "a buffer resource");
  const Numbers& ofLanes = step.numbers(4, "an offset");
  const Numbers& ofWave = step.numbers(5, "an offset");

  Numbers low = {}, high = {}, inRange = {};
  std::optional<ResourceWords> decoded;
  Resource resource;
  for (const int lane : LanesOf{step.lanes}) {
    // Where lanes differ, the backend loops over the resources.
    const ResourceWords words = {(*rows[0])[lane], (*rows[1])[lane], (*rows[2])[lane],
                                 (*rows[3])[lane]};
    if (std::exchange(decoded, words) != words) resource = decodeResource(step, words);
    const std::uint64_t own = std::uint64_t{ofLanes[lane]} + step.instruction.immediate;
    const std::uint64_t checked = own + (isCdna ? 0 : ofWave[lane]);
    const std::uint64_t address = resource.base + own + ofWave[lane];
    low[lane] = static_cast<std::uint32_t>(address);
    high[lane] = address >> 32;
    const std::uint64_t room = resource.bytes - std::min(checked, resource.bytes);
    inRange[lane] = room >= bytes ? bytes : static_cast<std::uint32_t>(room) / unit * unit;
    const auto refuse = [&](std::string_view what) {
      step.unknown(fmt::format("the access of {} {}, where AMD's guides do not settle what happens",
                               step.thread(lane), what));
    };
    if (checked + bytes > kWrap && resource.bytes > std::max(checked, kWrap) - kWrap)
      refuse("has an offset that passes 2^32");
    if (isCdna && room < bytes && room % unit != 0)
      refuse("has a word that its buffer ends within");
    if (inRange[lane] != 0 && (address & (unit - 1)) != 0) refuse("is not aligned to its words");
  }
  step.warp.registers.setNumbers(step.output(0), low, step.lanes);
  step.warp.registers.setNumbers(step.output(1), high, step.lanes);
  step.warp.registers.setNumbers(step.output(2), inRange, step.lanes);
}

}  // namespace layoutcheck::machine::LAYOUTCHECK_WIDTH
