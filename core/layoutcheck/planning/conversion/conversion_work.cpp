#include <layoutcheck/hardware/matrix_copies.h>
#include <layoutcheck/planning/conversion/conversion_work.h>

#include <algorithm>
#include <cmath>

namespace layoutcheck::conversion {

Work& Work::add(const Work& other, double times) {
  wavefronts += times * other.wavefronts;
  moves += times * other.moves;
  arithmetic += times * other.arithmetic;
  stalls += times * other.stalls;
  barriers += times * other.barriers;
  warpBarriers += times * other.warpBarriers;
  sharedBytes = std::max(sharedBytes, other.sharedBytes);
  return *this;
}

Work shuffleWork(const Machine& machine, double shuffles) {
  const auto lanesAtOnce = int(bankPhases(machine.target, SharedAccess::Load, 4).lanes.size());
  return {.wavefronts = shuffles * (1 << std::max(0, machine.laneBits - lanesAtOnce)),
          .moves = shuffles};
}

BankCount countLinearAccess(const Machine& machine, SharedAccess access, int bytes,
                            const Words& address, const Words& guard) {
  std::array<std::int64_t, 64> addresses{};
  // The rows of one matrix are a phase.
  const Word lanes =
      Word{1} << (isMatrix(access) ? matrixAccess(access).rowBits : machine.laneBits);
  for (Word lane = 0; lane < lanes; ++lane) {
    const bool idle = combine(guard, lane & lowMask(int(guard.size()))) != 0;
    addresses[lane] = idle ? -1 : combine(address, lane & lowMask(int(address.size())));
  }
  return countBanks(machine.target, access, bytes, {addresses.data(), lanes});
}

double cyclesOf(const Machine& machine, const Work& work, int words) {
  // Fitted on an H100: see docs/reference/conversions.md.
  constexpr double kBarrier = 6;
  constexpr double kWarpBarrier = 0.2;
  constexpr double kArithmetic = 0.44;
  constexpr double kMove = 0.25;
  constexpr double kSurroundingWord = 0.32;
  constexpr double kTieBreak = 0.03;
  constexpr double kCrowding = 0.03;
  constexpr double kRoomyScratch = 65536;

  const double warps = 1 << machine.warpBits;
  const double pipe = warps * (work.wavefronts + work.stalls + kWarpBarrier * work.warpBarriers) +
                      kBarrier * work.barriers;
  const double issue =
      warps * (kArithmetic * work.arithmetic + kMove * work.moves + kSurroundingWord * words);
  // Large scratch leaves room for few CTAs, which then cannot fill each other's waits.
  const double crowding = 1 + kCrowding * std::max(0.0, work.sharedBytes / kRoomyScratch - 1);
  return std::max(pipe, issue) * crowding + kTieBreak * std::min(pipe, issue);
}

}  // namespace layoutcheck::conversion
