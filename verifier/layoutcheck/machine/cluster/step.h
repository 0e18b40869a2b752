// One instruction, as some lanes of a warp run it, and the functions that perform each kind.
#pragma once

#include <layoutcheck/machine/cluster/cluster.h>

#include <cstdint>
#include <string>
#include <string_view>

namespace layoutcheck::machine::LAYOUTCHECK_WIDTH {

using program::Action;

struct Step {
  Cluster& cluster;
  Warp& warp;
  const program::Instruction& instruction;
  std::uint32_t pc;
  LaneMask lanes;  ///< those whose guard holds; never none

  Register output(int index) const {
    return cluster.body.operands[instruction.firstOperand + index];
  }
  Register input(int index) const { return output(instruction.outputCount + index); }
  const Values& values(int index) const { return warp.registers.values(input(index)); }

  /// An input that must not depend on data. `use` names it: "an address".
  const Numbers& numbers(int index, std::string_view use) const {
    return numbersIn(input(index), use);
  }
  const Numbers& numbersIn(Register source, std::string_view use) const {
    if (const Numbers* row = warp.registers.numbers(source, lanes)) return *row;
    return resolve(source, use);
  }
  /// One that all the lanes must also agree on.
  std::uint32_t uniform(int index, std::string_view use) const;
  /// Inputs `index` and `index + 1`, plus `offset`, as generic addresses.
  Row<std::uint64_t> addresses(int index, Space space, std::int64_t offset) const;
  Row<std::uint64_t> addresses() const {
    return addresses(0, instruction.space, instruction.immediate);
  }

  Origin origin(Origin::Kind kind, int lane, std::uint64_t address = 0) const {
    return {kind, static_cast<std::uint16_t>(warp.number * kLanes + lane), pc, address};
  }
  Event event(Touch touch, Agent agent) const;

  /// Whether the lane follows something that a thread of that block has done.
  bool knowsStarted(int block, int lane) const;

  [[noreturn]] void fault(FaultKind kind, const std::string& message) const;
  [[noreturn]] void unknown(const std::string& message) const;
  /// "thread 5 of block (1, 0)"
  std::string thread(int lane) const;
  /// "at a.cu:12 (ld.shared.f32)"
  std::string where() const;

 private:
  const Numbers& resolve(Register source, std::string_view use) const;
};

// Those that return lanes may block: those lanes try again when they are woken.

// In compute.cpp.
void compute(const Step& step);

// In promises.cpp.
void checkPromise(const Step& step);

// In guards.cpp.
/// The lanes that the guard lets through. A pure instruction is done here where its guard is data.
LaneMask applyGuard(const Step& step);
/// Where a Jump's lanes go on. It applies its own guard.
std::array<Strand, 3> branch(const Step& step);

// In collectives.cpp.
LaneMask exchange(const Step& step);
/// Whether all lanes are here, for an instruction that needs them.
bool wholeWarpIsHere(const Step& step);
/// Whether the `members` that are not here are parked at instructions of the same action whose
/// first input is the same. If so, they are moved past those.
bool gatherMembers(const Step& step, LaneMask members);

// In loads_and_stores.cpp.
void load(const Step& step);
void store(const Step& step);
void updateAtomically(const Step& step);
void moveMatrices(const Step& step);
void loadByteMatrices(const Step& step);
void storeByteMatrices(const Step& step);
void requireAlignment(const Step& step);
void clearLocal(const Step& step);
void zeroShared(const Step& step);

// In copies.cpp and tensor_copies.cpp.
void copyAsync(const Step& step);
void copyBulk(const Step& step);
void copyTensor(const Step& step);
void storeAsync(const Step& step);
void cancelCluster(const Step& step);
void releaseMaps(const Step& step);
void acquireMap(const Step& step);
void commitGroup(const Step& step);
void waitForGroups(const Step& step);

// In barriers.cpp.
LaneMask arriveAtBarrier(const Step& step);
LaneMask arriveAtClusterBarrier(const Step& step);
LaneMask waitAtClusterBarrier(const Step& step);
void fence(const Step& step);
void leave(const Step& step);
void setRegisterCount(const Step& step);
/// After all threads have left: no block was gone while its shared memory was in use.
void checkVisitors(const Cluster& cluster);

// In mbarriers.cpp.
void initialiseMbarrier(const Step& step);
void updateMbarrier(const Step& step);
LaneMask pollMbarrier(const Step& step);
void fenceMbarriers(const Step& step);
void commitTensorCore(const Step& step);
/// The lanes that jump, at a branch on the outcome of a peek.
LaneMask branchOnPeek(const Step& step);

// In multiply.cpp.
void multiply(const Step& step);
/// No asynchronous multiply is still using the instruction's registers. If it only renames
/// them, returns the multiply that its outputs must then wait for.
std::uint32_t checkBusyRegisters(const Step& step);

// In tensor_columns.cpp, tensor_transfers.cpp and tensor_multiply.cpp.
void manageColumns(const Step& step);
/// After all threads have left.
void checkColumnsFreed(const Cluster& cluster);
void loadTensorMemory(const Step& step);
void storeTensorMemory(const Step& step);
/// The time of the last load of tensor memory that the instruction's inputs come from.
Time awaitTensorLoads(const Step& step);
void copyToTensorMemory(const Step& step);
void multiplyInTensorMemory(const Step& step);

}  // namespace layoutcheck::machine::LAYOUTCHECK_WIDTH
