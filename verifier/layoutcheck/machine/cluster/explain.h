// Puts faults into the user's terms: source lines, threads, tensor elements, and what is missing.
#pragma once

#include <layoutcheck/machine/cluster/step.h>

#include <cstdint>
#include <optional>
#include <string>

namespace layoutcheck::machine::LAYOUTCHECK_WIDTH {

/// With a capital and a full stop.
std::string sentence(const std::string& text);
/// "at a.cu:12 (ld.shared.f32)"
std::string describeSite(const program::Site& site);
/// "thread (5, 1) of block 2"
std::string describeThread(const Setting& setting, const Extent& block, int thread);
std::string describeThread(const Cluster& cluster, int warp, int lane);
/// "lanes 0 to 3, 8"
std::string describeLanes(LaneMask lanes);
/// "thread 5 of block 2 at a.cu:12 (ld.shared.f32)"
std::string describeMark(const Cluster& cluster, Mark mark);
/// "C[3, 5]", or "byte 128 of tile". Shared memory names its block unless that is `from`.
std::string describeAddress(const Cluster& cluster, std::uint64_t address, int from);
/// A noun for where a tainted value comes from.
std::string describeOrigin(const Cluster& cluster, tensors::Code taint);
std::string_view verbOf(Touch touch);
std::optional<ElementAt> elementAtAddress(const Area& area, std::uint64_t address);

/// Whether an access may be part of a protocol of flags, where no order is no fault.
bool isSynchronising(const Setting& setting, const program::Instruction& instruction);

/// `use` names what is undefined. Throws Unknown if it is so only for some data.
Fault undefinedUse(const Cluster& cluster, tensors::Code taint, std::uint32_t pc,
                   const std::string& use);
Fault misalignment(const Step& step, const Event& event, int lane, std::uint64_t address,
                   int alignment);
Fault strayAccess(const Step& step, const Event& event, int lane, std::uint64_t address, int bytes,
                  bool inSpace);
Fault forbiddenStore(const Step& step, const Event& event, int lane, std::uint64_t address);
Fault visitAfterExit(const Cluster& cluster, int block, Mark visit);

// These throw a Fault, or Unknown where the kernel may rely on something that is not modelled.
[[noreturn]] void reportCollision(const Cluster& cluster, const Accessor& accessor, Mark earlier,
                                  std::uint64_t address);
[[noreturn]] void reportStandstill(const Cluster& cluster);

}  // namespace layoutcheck::machine::LAYOUTCHECK_WIDTH
