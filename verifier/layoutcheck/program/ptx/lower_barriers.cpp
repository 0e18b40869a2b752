// Barriers of warps, blocks and clusters, mbarriers, and fences.
#include <layoutcheck/program/ptx/lowering.h>

namespace layoutcheck::program::ptx {

namespace {

void lowerClusterBarrier(Lowering& code, Modifiers& modifiers) {
  code.expectOperands(0);
  const bool arrives = modifiers.requireChoice<bool>({{"arrive", true}, {"wait", false}});
  const Ordering usual = arrives ? Ordering::Release : Ordering::Acquire;
  Instruction& barrier = code.emit(arrives ? Action::ClusterArrive : Action::ClusterWait);
  barrier.ordering = modifiers.ordering().value_or(usual);
  barrier.scope = Scope::Cluster;
  barrier.aligned = modifiers.take("aligned");
  if (barrier.ordering != usual && (!arrives || barrier.ordering != Ordering::Relaxed))
    throw Unmodelled{};
}

/// bar and barrier.
void lowerBarrier(Lowering& code, Modifiers& modifiers) {
  if (modifiers.take("cluster")) return lowerClusterBarrier(code, modifiers);
  if (modifiers.take("warp")) {
    modifiers.require("sync");
    code.expectOperands(1);
    code.emit(Action::WarpBarrier, {}, {code.read(0, Scalar::U32).low});
    return;
  }
  modifiers.take("cta");
  const std::string_view form = modifiers.takeAny({"sync", "arrive", "red"});
  if (form.empty()) throw Unmodelled{};
  const bool reduces = form == "red";
  const int least = reduces ? 3 : 1;
  code.expectOperands(form == "arrive" ? 2 : least, least + 1);
  const int first = reduces ? 1 : 0;
  const std::vector<Register> inputs = {
      code.read(first, Scalar::U32).low,
      code.operandCount() > least ? code.read(first + 1, Scalar::U32).low : code.constant(0),
      reduces ? code.read(code.operandCount() - 1, Scalar::U1).low : code.constant(0)};
  std::vector<Register> counts;
  if (reduces) counts = {code.temporary(), code.temporary()};
  Instruction& barrier = code.emit(Action::Barrier, counts, inputs);
  barrier.mode =
      static_cast<std::uint8_t>(form == "arrive" ? BarrierMode::Arrive : BarrierMode::Sync);
  barrier.aligned = modifiers.take("aligned") || modifiers.mnemonic() == "bar";
  if (!reduces) return;

  const Words votes = code.words(counts[0]);
  if (modifiers.take("popc")) {
    modifiers.require("u32");
    return code.write(0, Scalar::U32, votes);
  }
  modifiers.require("pred");
  code.write(0, Scalar::U1,
             modifiers.requireChoice<bool>({{"and", true}, {"or", false}})
                 ? code.compare(kEqual, Scalar::U32, votes, code.words(counts[1]))
                 : code.compare(kGreater, Scalar::U32, votes, code.constantWords(0)));
}

Instruction& emitOnMbarrier(Lowering& code, Modifiers& modifiers, Action action, int addressIndex,
                            const std::vector<Register>& outputs, std::vector<Register> inputs,
                            Ordering usual) {
  const Address address = code.address(code.operand(addressIndex), modifiers.space());
  inputs.insert(inputs.begin(), {address.base.low, address.base.high});
  Instruction& instruction = code.emit(action, outputs, inputs);
  instruction.space = address.space;
  instruction.immediate = address.offset;
  instruction.ordering = modifiers.ordering().value_or(usual);
  instruction.scope = modifiers.scope().value_or(Scope::Block);
  return instruction;
}

void lowerMbarrierArrival(Lowering& code, Modifiers& modifiers, MbarrierUpdate kind) {
  const bool expects = modifiers.take("expect_tx");
  code.expectOperands(expects ? 3 : 2, 3);
  const Register count =
      code.operandCount() == 3 ? code.read(2, Scalar::U32).low : code.constant(1);
  std::vector<Register> state;
  if (!code.operand(0).isSink()) state = code.registersOf(code.operand(0), 64);
  Instruction& update = emitOnMbarrier(
      code, modifiers, Action::MbarrierUpdate, 1, state,
      {expects ? code.constant(1) : count, expects ? count : code.constant(0)}, Ordering::Release);
  update.mode = static_cast<std::uint8_t>(kind);
  update.leavesPhaseOpen = modifiers.take("noComplete");
}

void lowerMbarrier(Lowering& code, Modifiers& modifiers) {
  modifiers.require("b64");
  if (modifiers.take("arrive"))
    return lowerMbarrierArrival(code, modifiers, MbarrierUpdate::Arrive);
  if (modifiers.take("arrive_drop"))
    return lowerMbarrierArrival(code, modifiers, MbarrierUpdate::ArriveAndDrop);
  if (modifiers.take("inval")) {
    code.expectOperands(1);
    emitOnMbarrier(code, modifiers, Action::MbarrierRetire, 0, {}, {}, Ordering::Weak);
  } else if (modifiers.take("init")) {
    code.expectOperands(2);
    emitOnMbarrier(code, modifiers, Action::MbarrierInit, 0, {}, {code.read(1, Scalar::U32).low},
                   Ordering::Weak);
  } else if (!modifiers.takeAny({"try_wait", "test_wait"}).empty()) {
    code.expectOperands(3, 4);
    // The low word of an arrival's state is its phase.
    const Words phase = code.read(2, modifiers.take("parity") ? Scalar::U32 : Scalar::U64);
    emitOnMbarrier(code, modifiers, Action::MbarrierPoll, 1, code.registersOf(code.operand(0), 1),
                   {phase.low}, Ordering::Acquire);
  } else {
    const auto kind = modifiers.requireChoice<MbarrierUpdate>(
        {{"expect_tx", MbarrierUpdate::Expect}, {"complete_tx", MbarrierUpdate::Complete}});
    code.expectOperands(2);
    emitOnMbarrier(code, modifiers, Action::MbarrierUpdate, 0, {},
                   {code.constant(0), code.read(1, Scalar::U32).low}, Ordering::Relaxed)
        .mode = static_cast<std::uint8_t>(kind);
  }
}

void lowerProxyFence(Lowering& code, Modifiers& modifiers) {
  if (!modifiers.take("tensormap::generic")) {
    modifiers.require("async");
    code.expectOperands(0);
    code.emit(Action::ProxyFence).space = modifiers.space();
    return;
  }
  modifiers.scope();
  if (modifiers.take("release")) {
    code.emit(Action::ReleaseMaps);
    return code.expectOperands(0);
  }
  modifiers.require("acquire");
  code.expectOperands(2);
  const Words map = code.resolve(code.address(code.operand(0), Space::Generic));
  code.emit(Action::AcquireMap, {}, {map.low, map.high});
}

/// fence and membar.
void lowerFence(Lowering& code, Modifiers& modifiers) {
  if (modifiers.take("proxy")) return lowerProxyFence(code, modifiers);
  code.expectOperands(0);
  const bool ofMbarriers = modifiers.take("mbarrier_init");
  modifiers.take("sc");
  const Ordering ordering = modifiers.ordering().value_or(Ordering::AcquireRelease);
  const std::optional<Scope> scope = modifiers.take("gl") ? Scope::Device : modifiers.scope();
  if (!scope) throw Unmodelled{};
  Instruction& fence = code.emit(ofMbarriers ? Action::MbarrierFence : Action::Fence);
  fence.ordering = ordering;
  fence.scope = *scope;
}

}  // namespace

std::span<const Mnemonic> barrierMnemonics() {
  static constexpr Mnemonic kRows[] = {{"bar", lowerBarrier},
                                       {"barrier", lowerBarrier},
                                       {"mbarrier", lowerMbarrier},
                                       {"fence", lowerFence},
                                       {"membar", lowerFence}};
  return kRows;
}

}  // namespace layoutcheck::program::ptx
