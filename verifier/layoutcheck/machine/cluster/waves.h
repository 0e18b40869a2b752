// What only AMD's waves do, and what orders their accesses.
//
// A barrier waits for waves, and not for their accesses. It passes on only those that are over:
//
//   an access to LDS             after lgkmcnt(0) or dscnt(0), or a releasing fence
//   one to global memory         on CDNA at once, since a workgroup's go through one cache in
//   order;
//                                on RDNA after a releasing fence, and for those who then acquire
//   a load whose value was used  at once: see findSettledLoads
//   a copy                       after the wait that counts it
//
// So each kind has an agent of its own, and a wave publishes for each the time that it has waited
// for. Within a wave, all but the copies are in order.
#pragma once

#include <layoutcheck/machine/cluster/access.h>

#include <cstdint>
#include <string>
#include <vector>

namespace layoutcheck::machine::LAYOUTCHECK_WIDTH {

// In wave_lanes.cpp.
void gatherFromLanes(const Step& step);
void readFirstLane(const Step& step);
void scatterToLanes(const Step& step);
void voteInWave(const Step& step);
void reduceInWave(const Step& step);
void regroupElements(const Step& step);
void keepIfAgreed(const Step& step);
void checkLaneScales(const Step& step);

// In wave_accesses.cpp.
/// It also counts the access, so ask once.
Agent agentOfAtomic(const Step& step, const Row<std::uint64_t>& addresses);
/// Any number of bytes up to 16, at any address. What is not read is 0.
void readBytes(const Step& step, Access& access, int lane, std::uint64_t address, int bytes,
               std::array<Value, 4>& words);
void writeBytes(const Step& step, Access& access, int lane, std::uint64_t address, int bytes,
                const std::array<Value, 4>& words);
/// Whether LDS is known to drop a store there, which is how Triton masks one.
bool isDroppedByLds(std::uint64_t address);
void loadForWave(const Step& step);
void storeForWave(const Step& step);
void requireWithin(const Step& step);

// In wave_buffers.cpp and wave_copies.cpp.
void locateInBuffer(const Step& step);
void copyForWave(const Step& step);
void copyTile(const Step& step);

// In wave_order.cpp.
/// The step's lanes make an access.
void noteLanes(const Step& step);
void meetInWave(const Step& step);
void fenceWave(const Step& step);
void waitForCount(const Step& step);
void signalBarrier(const Step& step);
LaneMask awaitSignals(const Step& step);
/// After a wave has signalled or left.
void endWaveBarrierIfComplete(Cluster& cluster, int block);
/// What is missing between two accesses. Throws Unknown, with `sides`, if the backend decides.
std::string missingWaveOrder(const Cluster& cluster, const Event& later, const Event& earlier,
                             const std::string& sides);

// In waves.cpp.
/// Returns the lanes that must try again.
LaneMask performForWave(const Step& step);

}  // namespace layoutcheck::machine::LAYOUTCHECK_WIDTH
