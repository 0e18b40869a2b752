// Which code a real GPU runs, and which GPU is meant when none is named.
//
// `arch` is a driver's name for a device's architecture, which the catalog may lack: "sm_130".
// There is one rule. An NVIDIA GPU runs what earlier ones do, but for the instructions that need a
// target such as sm_90a. An AMD GPU runs the code of its own architecture.
#pragma once

#include <layoutcheck/hardware/instruction.h>
#include <layoutcheck/hardware/target.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace layoutcheck {

/// Whether the device runs code for `target` that uses only what later architectures keep.
bool deviceRuns(std::string_view arch, const Target& target);
/// Whether it runs code for the entry's target that uses the entry.
bool deviceRuns(std::string_view arch, const CatalogEntry& entry);

/// The architecture of the catalog that a device has, or sm_90 for a later one that it lacks.
std::optional<Target> targetOfDevice(std::string_view arch);
/// The entries of `targetOfDevice` that the device has.
std::vector<CatalogEntry> entriesOfDevice(std::string_view arch);
/// Whether one of them is this instruction, with the same layouts, under whatever name.
bool deviceHas(std::string_view arch, const Instruction& wanted);

/// An architecture all of whose instructions the device has, so that whatever is planned
/// for it runs: sm_89 for a GPU after Hopper that the catalog lacks. Throws Error, with the list,
/// if there is none.
Target planningTarget(std::string_view arch);

/// The name under which a compiler offers all of an architecture's families: "sm_90a" for "sm_90".
std::string compilerArch(std::string_view arch);

/// The oldest CUDA that has the entry's opcode, where one that knows its target may not: 1301 for
/// 13.1. Otherwise 0.
int firstCudaRelease(const CatalogEntry& entry);

/// Whether an instruction reads this atom. wgmma transposes only elements of 16 bits.
bool isReadable(const CatalogEntry& atom);

/// sm_90 or gfx942.
Target usualTarget(Vendor vendor);
/// gfx942 for 64 lanes. Otherwise sm_90, or gfx1100 for AMD.
Target usualTarget(std::int64_t lanes, Vendor vendor = Vendor::Nvidia);

/// The lanes that one shuffle spans. RDNA3 shuffles each half of a 64-lane wave by itself.
int shuffleSpan(const Target& target);

}  // namespace layoutcheck
