#include <layoutcheck/hardware/target.h>

#include <layoutcheck/hardware/detail/spelling.h>
#include <layoutcheck/support/error.h>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <string>
#include <vector>

namespace layoutcheck {
namespace {

constexpr std::array<Target, 16> kTargets{{
    {"gfx908", Series::Cdna, 1, 64, 64 * 1024},
    {"gfx90a", Series::Cdna, 2, 64, 64 * 1024},
    {"gfx942", Series::Cdna, 3, 64, 64 * 1024},
    {"gfx950", Series::Cdna, 4, 64, 160 * 1024},
    {"gfx1100", Series::Rdna, 3, 32, 64 * 1024},
    {"gfx1201", Series::Rdna, 4, 32, 64 * 1024},
    {"gfx1250", Series::Rdna, 5, 32, 320 * 1024},
    {"sm_75", Series::Sm, 75, 32, 64 * 1024},
    {"sm_80", Series::Sm, 80, 32, 163 * 1024},
    {"sm_86", Series::Sm, 86, 32, 99 * 1024},
    {"sm_89", Series::Sm, 89, 32, 99 * 1024},
    {"sm_90", Series::Sm, 90, 32, 227 * 1024},
    {"sm_100", Series::Sm, 100, 32, 227 * 1024},
    {"sm_103", Series::Sm, 103, 32, 227 * 1024},
    {"sm_110", Series::Sm, 110, 32, 227 * 1024},
    {"sm_120", Series::Sm, 120, 32, 99 * 1024},
}};

/// Other names for each of kTargets, in the same order.
constexpr std::array<std::string_view, kTargets.size()> kOtherTargetNames{
    "cdna1 mi100",
    "cdna2 mi200 mi210 mi250 mi250x",
    "cdna3 gfx940 gfx941 mi300 mi300a mi300x mi325x",
    "cdna4 mi350 mi350x mi355x",
    "rdna3 gfx1101 gfx1102 gfx1103 gfx1150 gfx1151 gfx1152 gfx1153",
    "rdna4 gfx1200",
    "cdna5 gfx1251 mi450 mi455x",
    "sm75 turing t4",
    "sm80 ampere a100",
    "sm86 sm_87 sm87 a10 a40",
    "sm89 ada l4 l40",
    "sm90 sm_90a sm90a hopper h100 h200",
    "sm100 sm_100a sm100a sm_100f sm100f blackwell b100 b200 gb200",
    "sm103 sm_103a sm103a sm_103f sm103f b300 gb300",
    "sm110 sm_110a sm110a sm_110f sm110f sm_101 sm101 sm_101a sm101a sm_101f sm101f thor",
    "sm120 sm_120a sm120a sm_120f sm120f sm_121 sm121 sm_121a sm121a sm_121f sm121f "
    "rtx5070 rtx5080 rtx5090 gb10",
};

}  // namespace

std::span<const Target> allTargets() { return kTargets; }

Target findTarget(std::string_view name) {
  // AMD's target IDs carry features after a colon, none of which changes a layout.
  const std::string wanted = hardware::lowerCase(name.substr(0, name.find(':')));
  std::vector<std::string> known;
  for (std::size_t i = 0; i < kTargets.size(); ++i) {
    if (kTargets[i].name == wanted || hardware::hasWord(kOtherTargetNames[i], wanted))
      return kTargets[i];
    known.emplace_back(kTargets[i].name);
  }
  throw Error(
      fmt::format("unknown architecture '{}': the catalog has {}", name, fmt::join(known, ", ")));
}

}  // namespace layoutcheck
