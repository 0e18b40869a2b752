// Barriers, fences and waits. machine/cluster/waves.h says what each of them orders.
#include <layoutcheck/program/llvm/lowering.h>

#include <fmt/format.h>

namespace layoutcheck::program::llvm {
namespace {

/// Until this release, LLVM waited for everything before each barrier.
constexpr int kFirstLlvmWithBareBarriers = 16;
/// From this release on, a releasing fence waits for the direct loads that the backend tracks.
constexpr int kFirstLlvmThatFencesDirectLoads = 22;
constexpr std::uint32_t kWorkgroupBarrier = 0xffff;

void emitFence(Lowering& code, Ordering ordering, Space space) {
  Instruction& fence = code.emit(Action::WaveFence);
  fence.ordering = ordering;
  fence.space = space;
}

void emitSignal(Lowering& code) {
  const Target& target = code.target();
  const std::optional<int> clang = code.metadata().clangVersion();
  if ((target.series == Series::Cdna && target.version == 1) || code.module().hasTypedPointers ||
      (clang && *clang < kFirstLlvmWithBareBarriers))
    emitFence(code, Ordering::Release, Space::Generic);
  code.emit(Action::Signal);
}

/// The fields of s_waitcnt moved with RDNA 3. All ones in a field is no wait.
void emitCounts(Lowering& code, std::uint32_t counts) {
  const Target& target = code.target();
  if (target.series == Series::Rdna) {
    if (target.version > 3) throw Unmodelled{};
    if ((counts >> 4 & 63) != 63) emitWait(code, Counter::Lds, counts >> 4 & 63);
    return;
  }
  if (const std::uint32_t memory = (counts & 15) | (counts >> 14 & 3) << 4; memory != 63)
    emitWait(code, Counter::Memory, memory);
  if ((counts >> 8 & 15) != 15) emitWait(code, Counter::Lds, counts >> 8 & 15);
}

/// Clang names the address spaces of a fence in metadata. With none named, it is for all.
Space spaceOfFence(Lowering& code) {
  const std::vector<std::string_view> words =
      code.metadata().stringsIn(code.statement().relaxation);
  const auto names = [&](std::string_view word) { return std::ranges::count(words, word) != 0; };
  if ((!names("amdgpu-synchronize-as") && !names("amdgpu-as")) || names("local") == names("global"))
    return Space::Generic;
  return names("local") ? Space::Shared : Space::Global;
}

void emitWorkgroupFence(Lowering& code, Ordering ordering, Space space) {
  if (releases(ordering) && space != Space::Global &&
      code.metadata().clangVersion() >= kFirstLlvmThatFencesDirectLoads)
    emitWait(code, Counter::Tracked, 0);
  emitFence(code, ordering, space);
}

Bits lowerFence(Lowering& code) {
  const Statement& statement = code.statement();
  if (statement.scope.starts_with("singlethread")) return {};
  code.emit(Action::WaveMeet);
  if (statement.scope.starts_with("wavefront")) return {};
  const Ordering ordering = statement.has("acquire")   ? Ordering::Acquire
                            : statement.has("release") ? Ordering::Release
                                                       : Ordering::AcquireRelease;
  emitWorkgroupFence(code, ordering, spaceOfFence(code));
  return {};
}

/// The fence in __syncthreads of ROCm 5 and earlier. It takes OpenCL's flags, order and scope,
/// which are no constants in code that was not optimised.
Bits lowerLibraryFence(Lowering& code) {
  // A bit for each of OpenCL's numbers.
  constexpr std::uint32_t kAcquiring = 0b110100, kReleasing = 0b111000;
  constexpr std::uint32_t kWorkgroupOrWider = 0b01110, kWaveOrWider = 0b11110;
  const auto isAmong = [&](int operand, std::uint32_t set) {
    return code.apply(Opcode::ShiftRight, Scalar::U32, code.literal(set, 32), code.operand(operand))
        .slice(0, 1);
  };
  const auto emitIf = [&](std::uint32_t orders, std::uint32_t scopes, const auto& emit) {
    Bits holds = code.test(kGreater, Scalar::U32, code.operand(0), code.zeros(32));
    holds = code.apply(Opcode::And, Scalar::U1, holds, isAmong(1, orders));
    code.guard(code.word(code.apply(Opcode::And, Scalar::U1, holds, isAmong(2, scopes))), false);
    emit();
    code.guard(kNoRegister, false);
  };
  emitIf(kAcquiring | kReleasing, kWaveOrWider, [&] { code.emit(Action::WaveMeet); });
  emitIf(kReleasing, kWorkgroupOrWider,
         [&] { emitWorkgroupFence(code, Ordering::Release, Space::Generic); });
  emitIf(kAcquiring, kWorkgroupOrWider,
         [&] { emitWorkgroupFence(code, Ordering::Acquire, Space::Generic); });
  return {};
}

/// An intrinsic that is one instruction has its name: "llvm.amdgcn.s.wait.dscnt".
Bits lowerScalarInstruction(Lowering& code) {
  std::string mnemonic(code.name().substr(std::size("llvm.amdgcn")));
  std::ranges::replace(mnemonic, '.', '_');
  emitScalarInstruction(code, mnemonic, code.operandCount() == 0 ? 0 : code.immediate(0));
  return {};
}

/// Only the bit that makes conversions clamp, which is a part of rounding.
Bits lowerSetMode(Lowering& code) {
  constexpr std::uint64_t kOverflowMode = 1 | 23 << 6;
  if (code.immediate(0) != kOverflowMode) throw Unmodelled{};
  return {};
}

/// Each function that runs has marks of its own.
Bits lowerMark(Lowering& code) {
  if (code.isInCall()) throw Unmodelled{"an asyncmark in a function that was not inlined"};
  if (code.operandCount() == 0)
    code.emit(Action::AsyncMark);
  else
    emitWait(code, Counter::Marks, static_cast<std::int64_t>(code.immediate(0)));
  return {};
}

template <Action kAction>
Bits lowerPlain(Lowering& code) {
  code.emit(kAction);
  return {};
}

}  // namespace

void emitWait(Lowering& code, Counter counter, std::int64_t count) {
  Instruction& wait = code.emit(Action::Wait);
  wait.mode = static_cast<std::uint8_t>(counter);
  wait.immediate = count;
}

void emitScalarInstruction(Lowering& code, std::string_view mnemonic, std::uint32_t immediate) {
  // These change no value, or wait for what only a fence can order for other waves.
  constexpr std::string_view kIdle[] = {
      "s_nop",          "s_sleep",         "s_setprio",        "s_setprio_inc_wg",
      "s_wait_loadcnt", "s_wait_storecnt", "s_wait_kmcnt",     "s_wait_expcnt",
      "s_wait_xcnt",    "s_waitcnt_vscnt", "s_wait_samplecnt", "s_wait_bvhcnt",
      "s_wakeup"};
  if (mnemonic == "s_barrier") {
    emitSignal(code);
    code.emit(Action::AwaitSignals);
  } else if (mnemonic == "s_barrier_signal" || mnemonic == "s_barrier_wait") {
    if ((immediate & 0xffff) != kWorkgroupBarrier)
      throw Unmodelled{"a barrier that is named, or is a cluster's"};
    if (mnemonic == "s_barrier_signal")
      emitSignal(code);
    else
      code.emit(Action::AwaitSignals);
  } else if (mnemonic == "s_waitcnt") {
    emitCounts(code, immediate);
  } else if (mnemonic == "s_wait_dscnt" || mnemonic == "s_wait_loadcnt_dscnt" ||
             mnemonic == "s_wait_storecnt_dscnt") {
    emitWait(code, Counter::Lds, immediate & 63);
  } else if (mnemonic == "s_wait_asynccnt") {
    emitWait(code, Counter::Async, immediate);
  } else if (mnemonic == "s_wait_tensorcnt") {
    emitWait(code, Counter::Tensor, immediate);
  } else if (mnemonic == "s_trap") {
    code.emit(Action::Trap);
  } else if (std::ranges::count(kIdle, mnemonic) == 0) {
    throw Unmodelled{fmt::format("the instruction '{:.40}'", mnemonic)};
  }
}

std::span<const Meaning> waitMeanings() {
  static constexpr Meaning kRows[] = {
      {"fence", lowerFence},
      {"__atomic_work_item_fence", lowerLibraryFence},
      {"llvm.amdgcn.s.barrier", lowerScalarInstruction},
      {"llvm.amdgcn.s.barrier.signal", lowerScalarInstruction},
      {"llvm.amdgcn.s.barrier.wait", lowerScalarInstruction},
      {"llvm.amdgcn.s.waitcnt", lowerScalarInstruction},
      {"llvm.amdgcn.s.wait.", lowerScalarInstruction},
      {"llvm.amdgcn.s.nop", lowerScalarInstruction},
      {"llvm.amdgcn.s.sleep", lowerScalarInstruction},
      {"llvm.amdgcn.s.setprio", lowerScalarInstruction},
      {"llvm.amdgcn.s.setprio.inc.wg", lowerScalarInstruction},
      {"llvm.amdgcn.s.setreg", lowerSetMode},
      {"llvm.amdgcn.asyncmark", lowerMark},
      {"llvm.amdgcn.wait.asyncmark", lowerMark},
      {"llvm.amdgcn.wave.barrier", lowerPlain<Action::WaveMeet>},
      {"llvm.amdgcn.sched.barrier", lowerPlain<Action::Nothing>},
      {"llvm.amdgcn.sched.group.barrier", lowerPlain<Action::Nothing>},
      {"llvm.amdgcn.iglp.opt", lowerPlain<Action::Nothing>},
      {"llvm.trap", lowerPlain<Action::Trap>},
      {"llvm.debugtrap", lowerPlain<Action::Trap>}};
  return kRows;
}

}  // namespace layoutcheck::program::llvm
