#include <layoutcheck/hardware/device_rules.h>

#include <layoutcheck/hardware/catalog.h>
#include <layoutcheck/hardware/detail/families.h>
#include <layoutcheck/support/error.h>

#include <algorithm>
#include <charconv>

namespace layoutcheck {
namespace {

/// 120 for "sm_120", and 0 for other vendors' devices.
int computeCapability(std::string_view arch) {
  constexpr std::string_view kPrefix = "sm_";
  int capability = 0;
  if (arch.starts_with(kPrefix))
    std::from_chars(arch.data() + kPrefix.size(), arch.data() + arch.size(), capability);
  return capability;
}

std::optional<Target> targetNamed(std::string_view arch) {
  try {
    return findTarget(arch);
  } catch (const Error&) {
    return std::nullopt;
  }
}

bool isNewerThanCatalog(std::string_view arch) {
  return computeCapability(arch) > hardware::kHopper && !targetNamed(arch);
}

}  // namespace

bool deviceRuns(std::string_view arch, const Target& target) {
  if (target.vendor() == Vendor::Amd) return arch.substr(0, arch.find(':')) == target.name;
  return computeCapability(arch) >= target.version;
}

bool deviceRuns(std::string_view arch, const CatalogEntry& entry) {
  return hardware::isArchitectureSpecific(entry) ? targetNamed(arch) == entry.target
                                                 : deviceRuns(arch, entry.target);
}

std::optional<Target> targetOfDevice(std::string_view arch) {
  return targetNamed(isNewerThanCatalog(arch) ? "sm_90" : arch);
}

std::vector<CatalogEntry> entriesOfDevice(std::string_view arch) {
  const std::optional<Target> target = targetOfDevice(arch);
  if (!target) return {};
  std::vector<CatalogEntry> entries = catalogEntries(*target);
  if (isNewerThanCatalog(arch)) std::erase_if(entries, hardware::isArchitectureSpecific);
  return entries;
}

bool deviceHas(std::string_view arch, const Instruction& wanted) {
  if (hardware::isArchitectureSpecific(wanted)) {
    const std::vector<Target> targets = targetsWith(wanted.name);
    return std::ranges::any_of(
        targets, [own = targetNamed(arch)](const Target& each) { return each == own; });
  }
  return std::ranges::any_of(entriesOfDevice(arch), [&](const CatalogEntry& entry) {
    if (entry.target.series != wanted.target.series || entry.lanes != wanted.lanes ||
        entry.variant != wanted.variant || entry.aType != wanted.aType ||
        entry.bType != wanted.bType) {
      return false;
    }
    // CDNA's generations spell one instruction differently, and RDNA's lay it out differently.
    if (entry.target.series == Series::Cdna)
      return entry.scaled == wanted.scaled && makeInstruction(entry).builtin == wanted.builtin;
    return entry.name == wanted.name &&
           (entry.target.series == Series::Sm || entry.target == wanted.target);
  });
}

Target planningTarget(std::string_view arch) {
  return findTarget(isNewerThanCatalog(arch) ? "sm_89" : arch);
}

std::string compilerArch(std::string_view arch) {
  const int capability = computeCapability(arch);
  const bool plain = arch == "sm_" + std::to_string(capability);
  return std::string(arch) +
         (plain && capability >= hardware::kHopper && targetNamed(arch) ? "a" : "");
}

int firstCudaRelease(const CatalogEntry& entry) {
  if (entry.target.vendor() != Vendor::Nvidia || !entry.scaled) return 0;
  if (entry.usesTensorMemory()) return 1209;  // for .block16 and .block32
  const bool fourPowersOfTwo =
      entry.scaleType == ElementType::E8M0 && entry.k == 4 * entry.elementsPerScale;
  return fourPowersOfTwo ? 1301 : 0;
}

bool isReadable(const CatalogEntry& atom) {
  return !atom.transposed || bitWidth(atom.aType) == 16 ||
         atom.target.version >= hardware::kBlackwell;
}

Target usualTarget(Vendor vendor) { return findTarget(vendor == Vendor::Amd ? "gfx942" : "sm_90"); }

Target usualTarget(std::int64_t lanes, Vendor vendor) {
  if (lanes == 64) return usualTarget(Vendor::Amd);
  return vendor == Vendor::Amd ? findTarget("gfx1100") : usualTarget(vendor);
}

int shuffleSpan(const Target& target) {
  return target.series == Series::Rdna && target.version == 4 ? 64 : target.lanes;
}

}  // namespace layoutcheck
