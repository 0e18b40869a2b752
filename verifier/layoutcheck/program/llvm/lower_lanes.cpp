// What passes between the lanes of a wave. Lanes take part if they run the instruction together.
//
// The rules are those of AMD's instruction set guides. Where a guide leaves a lane's result open,
// it is undefined.
#include <layoutcheck/program/llvm/lowering.h>

#include <fmt/format.h>

#include <bit>

namespace layoutcheck::program::llvm {
namespace {

constexpr int kRow = 16;

Bits laneIndex(Lowering& code) { return {code.preset(Preset::Kind::Lane), 32}; }

/// Calls `move` for each register of a value.
Bits byWords(Lowering& code, const Bits& value, const std::function<Bits(Register, int)>& move) {
  Bits result;
  for (const Register source : code.registers(value)) result += move(source, result.size() / 32);
  return result.slice(0, value.size());
}

/// An address counts bytes. In a wave of 64, RDNA 3 stays within each half.
Register laneAtAddress(Lowering& code, const Bits& address) {
  if (code.lanes() == 64 && code.target().series == Series::Rdna && code.target().version == 3)
    return code.word(address.slice(2, 5) + laneIndex(code).slice(5, 1));
  return code.word(address.slice(2, code.lanes() == 64 ? 6 : 5));
}

int swizzleSource(int pattern, int lane) {
  const int half = lane & 32, low = lane & 31, mask = pattern & 31;
  if (pattern >= 0xe000) {
    int reversed = 0;
    for (int bit = 0; bit < 5; ++bit) reversed |= (low >> bit & 1) << (4 - bit);
    return half | reversed >> std::popcount<unsigned>(mask) | (low & mask);
  }
  if (pattern >= 0xc000) {
    const int by = (pattern >> 5 & 31) * ((pattern >> 10 & 1) != 0 ? -1 : 1);
    return half | (low & mask) | ((low + by) & ~mask & 31);
  }
  if (pattern >= 0x8000) return (lane & ~3) | (pattern >> 2 * (lane & 3) & 3);
  return half | (((low & mask) | (pattern >> 5 & 31)) ^ (pattern >> 10 & 31));
}

Bits lowerSwizzle(Lowering& code) {
  const auto pattern = static_cast<int>(code.immediate(1) & 0xffff);
  return gather(code, code.operand(0),
                code.laneTable([&](int lane) { return swizzleSource(pattern, lane); }),
                Absent::Zero);
}

/// The lane that a DPP control reads, or `outside` where a shift has none.
int dppSource(const Target& target, int control, int lane, int outside) {
  const int row = lane / kRow * kRow, inRow = lane % kRow, by = control % kRow;
  const bool isCdna = target.series == Series::Cdna;
  if (control < 0x100) return (lane & ~3) | (control >> 2 * (lane & 3) & 3);
  if (control > 0x100 && control < 0x110) return inRow + by < kRow ? lane + by : outside;
  if (control > 0x110 && control < 0x120) return inRow >= by ? lane - by : outside;
  if (control > 0x120 && control < 0x130) return row + (inRow + kRow - by) % kRow;
  if (control == 0x140) return lane ^ 15;
  if (control == 0x141) return lane ^ 7;
  if (control / kRow == 0x15 && (!isCdna || target.version >= 2)) return row + by;
  if (control / kRow == 0x16 && !isCdna) return lane ^ by;
  switch (isCdna ? control : 0) {
    case 0x130: return lane < 63 ? lane + 1 : outside;
    case 0x134: return (lane + 1) % 64;
    case 0x138: return lane > 0 ? lane - 1 : outside;
    case 0x13c: return (lane + 63) % 64;
    case 0x142: return lane >= kRow ? row - 1 : kTakesPoison;
    case 0x143: return lane >= 32 ? 31 : kTakesPoison;
    default: throw Unmodelled{fmt::format("the DPP control {:#x} on {}", control, target.name)};
  }
}

/// mov.dpp has no operand for the lanes that are not written.
Bits lowerDpp(Lowering& code) {
  const int first = code.name().ends_with("update.dpp") ? 1 : 0;
  const Bits value = code.operand(first);
  const Bits old = first == 1 ? code.operand(0) : code.undefined(value.size());
  const auto control = static_cast<int>(code.immediate(first + 1) & 0xffff);
  const std::uint64_t rows = code.immediate(first + 2), banks = code.immediate(first + 3);
  const bool zeroes = code.immediate(first + 4) != 0;
  const Register sources = code.laneTable([&](int lane) {
    if ((rows >> lane / kRow & banks >> lane / 4 % 4 & 1) == 0) return kTakesOther;
    const int source = dppSource(code.target(), control, lane, zeroes ? kTakesZero : kTakesOther);
    // Either reading of the guide then gives the old value.
    const bool keeps = !zeroes || code.valueOf(old) == 0;
    return source == kTakesPoison && keeps ? kTakesOther : source;
  });
  return gather(code, value, sources, zeroes ? Absent::Zero : Absent::Other, old);
}

Bits lowerDpp8(Lowering& code) {
  const std::uint64_t selector = code.immediate(1);
  const Register sources = code.laneTable(
      [&](int lane) { return (lane & ~7) | static_cast<int>(selector >> 3 * (lane & 7) & 7); });
  return gather(code, code.operand(0), sources, Absent::Poison);
}

/// permlane16 and permlanex16, with a selector for the wave or one for each lane.
Bits lowerRowPermutation(Lowering& code) {
  const bool ofLane = code.name().ends_with(".var");
  const int flip = code.name().find("permlanex") != std::string_view::npos ? kRow : 0;
  const Bits selector = ofLane ? code.operand(2) : code.operand(2) + code.operand(3);
  Register sources = kNoRegister;
  if (const std::optional<std::uint64_t> known = code.valueOf(selector); known && !ofLane) {
    sources = code.laneTable([&](int lane) {
      return (lane / kRow * kRow ^ flip) | static_cast<int>(*known >> 4 * (lane % kRow) & 15);
    });
  } else {
    const Bits shift(code.laneTable([](int lane) { return 4 * (lane % kRow); }), 32);
    const Bits inRow =
        ofLane ? selector
               : code.apply(Opcode::ShiftRight, Scalar::U64, firstLane(code, selector), shift);
    const Bits rows(code.laneTable([&](int lane) { return (lane ^ flip) / kRow; }), 2);
    sources = code.word(inRow.slice(0, 4) + rows);
  }
  const bool fetchesInactive = code.immediate(code.operandCount() - 2) != 0;
  const bool zeroes = code.immediate(code.operandCount() - 1) != 0;
  return gather(code, code.operand(1), sources,
                fetchesInactive ? Absent::Poison
                : zeroes        ? Absent::Zero
                                : Absent::Other,
                code.operand(0));
}

/// The upper lanes of the first operand change places with the lower lanes of the second.
template <int kDistance>
Bits lowerSwap(Lowering& code) {
  if (kDistance >= code.lanes()) throw Unmodelled{};
  Bits result;
  for (const int side : {0, 1}) {
    const Register sources = code.laneTable(
        [&](int lane) { return lane / kDistance % 2 == side ? kTakesOther : lane ^ kDistance; });
    result += gather(code, code.operand(1 - side), sources, Absent::Poison, code.operand(side));
  }
  return result;
}

Bits lowerHalfSwap(Lowering& code) {
  return gather(code, code.operand(0),
                code.laneTable([&](int lane) { return (lane ^ 32) % code.lanes(); }),
                Absent::Poison);
}

Bits wrappedLane(Lowering& code, const Bits& index) {
  return code.resized(index.slice(0, code.lanes() == 64 ? 6 : 5), 32);
}

/// An operand that the hardware takes from a scalar register is undefined unless all lanes agree.
Bits uniformOrPoison(Lowering& code, const Bits& value) {
  if (code.valueOf(value)) return value;
  const std::vector<Register> firsts = code.registers(firstLane(code, value));
  return byWords(code, value, [&](Register source, int i) {
    return code.produce(Action::Agreed, 32, {source, firsts[i]});
  });
}

Bits lowerReadLane(Lowering& code) {
  const Register sources = code.word(wrappedLane(code, uniformOrPoison(code, code.operand(1))));
  return gather(code, code.operand(0), sources, Absent::Poison);
}

Bits lowerWriteLane(Lowering& code) {
  const Bits chosen = wrappedLane(code, uniformOrPoison(code, code.operand(1)));
  const Bits isChosen = code.test(kEqual, Scalar::U32, laneIndex(code), chosen);
  return code.choose(isChosen, uniformOrPoison(code, code.operand(0)), code.operand(2));
}

Bits vote(Lowering& code, const Bits& predicate) {
  return code.produce(Action::Vote, 64, {code.word(predicate)});
}

Bits votesOf(Lowering& code, const Bits& predicate) {
  return vote(code, predicate).slice(0, code.type().bits);
}

/// The operand is one of LLVM's numbers for the predicates of icmp.
Bits lowerComparingVote(Lowering& code) {
  constexpr std::uint8_t kOutcomes[] = {kEqual, kLess | kGreater, kGreater, kGreater | kEqual,
                                        kLess,  kLess | kEqual};
  const std::uint64_t predicate = code.immediate(2) - 32;
  if (predicate >= 10) throw Unmodelled{};
  return votesOf(code, integerTest(code, kOutcomes[predicate < 6 ? predicate : predicate - 4],
                                   predicate >= 6, code.operand(0), code.operand(1)));
}

template <bool kAll>
Bits lowerLibraryVote(Lowering& code) {
  const Bits votes =
      vote(code, code.test(kAll ? kEqual : kGreater, Scalar::U32, code.operand(0), code.zeros(32)));
  return code.resized(code.test(kAll ? kEqual : kGreater, Scalar::U64, votes, code.zeros(64)),
                      static_cast<int>(code.type().bits));
}

Bits lowerOwnBit(Lowering& code) {
  const Bits mask = code.resized(uniformOrPoison(code, code.operand(0)), 64);
  return code.apply(Opcode::ShiftRight, Scalar::U64, mask, laneIndex(code)).slice(0, 1);
}

/// Counts the bits of one half of a mask that stand for lower lanes.
template <int kFirstLane>
Bits lowerLanesBelow(Lowering& code) {
  const Bits beyond(
      code.laneTable([](int lane) { return 32 - std::clamp(lane - kFirstLane, 0, 32); }), 32);
  const Bits below = code.apply(Opcode::ShiftLeft, Scalar::U32, code.operand(0), beyond);
  return code.apply(Opcode::Add, Scalar::U32, code.apply(Opcode::CountOnes, Scalar::U32, below),
                    code.operand(1));
}

template <Opcode kOpcode, bool kSigned = false>
Bits lowerWaveReduction(Lowering& code) {
  const auto size = static_cast<int>(code.type().bits);
  const Scalar type =
      code.type().is(Type::Kind::Float) ? code.type().format : integerType(size, kSigned);
  if (bitsOf(type) != size) throw Unmodelled{};
  const Words value = code.scalar(code.operand(0));
  return code.produce(Action::WaveReduce, size, {value.low, value.high}, [&](Instruction& reduce) {
    reduce.operation = {.opcode = kOpcode, .type = type, .source = type};
  });
}

}  // namespace

Bits gather(Lowering& code, const Bits& value, Register sources, Absent absent, const Bits& other) {
  const std::vector<Register> others = code.registers(code.resized(other, value.size()));
  return byWords(code, value, [&](Register source, int i) {
    return code.produce(Action::Gather, 32, {source, sources, others[i]},
                        [&](Instruction& move) { move.mode = static_cast<std::uint8_t>(absent); });
  });
}

Bits firstLane(Lowering& code, const Bits& value) {
  return byWords(code, value, [&](Register source, int) {
    return code.produce(Action::FirstLane, 32, {source});
  });
}

std::span<const Meaning> laneMeanings() {
  using enum Opcode;
  static constexpr Meaning kRows[] = {
      {"llvm.amdgcn.ds.bpermute",
       [](Lowering& code) {
         return gather(code, code.operand(1), laneAtAddress(code, code.operand(0)), Absent::Zero);
       }},
      {"llvm.amdgcn.ds.bpermute.fi.b32",
       [](Lowering& code) {
         return gather(code, code.operand(1), laneAtAddress(code, code.operand(0)), Absent::Poison);
       }},
      {"llvm.amdgcn.ds.permute",
       [](Lowering& code) {
         return code.produce(Action::Scatter, 32,
                             {code.wordAt(1), laneAtAddress(code, code.operand(0))});
       }},
      {"llvm.amdgcn.wave.shuffle",
       [](Lowering& code) {
         return gather(code, code.operand(0), code.word(wrappedLane(code, code.operand(1))),
                       Absent::Poison);
       }},
      {"llvm.amdgcn.ds.swizzle", lowerSwizzle},
      {"llvm.amdgcn.update.dpp", lowerDpp},
      {"llvm.amdgcn.mov.dpp", lowerDpp},
      {"llvm.amdgcn.mov.dpp8", lowerDpp8},
      {"llvm.amdgcn.permlane16", lowerRowPermutation},
      {"llvm.amdgcn.permlanex16", lowerRowPermutation},
      {"llvm.amdgcn.permlane16.var", lowerRowPermutation},
      {"llvm.amdgcn.permlanex16.var", lowerRowPermutation},
      {"llvm.amdgcn.permlane16.swap", lowerSwap<16>},
      {"llvm.amdgcn.permlane32.swap", lowerSwap<32>},
      {"llvm.amdgcn.permlane64", lowerHalfSwap},
      {"llvm.amdgcn.readlane", lowerReadLane},
      {"llvm.amdgcn.writelane", lowerWriteLane},
      {"llvm.amdgcn.readfirstlane",
       [](Lowering& code) { return firstLane(code, code.operand(0)); }},
      {"llvm.amdgcn.ballot", [](Lowering& code) { return votesOf(code, code.operand(0)); }},
      {"llvm.amdgcn.icmp", lowerComparingVote},
      {"llvm.amdgcn.inverse.ballot", lowerOwnBit},
      {"__ockl_wfall", lowerLibraryVote<true>},
      {"__ockl_wfany", lowerLibraryVote<false>},
      {"llvm.amdgcn.mbcnt.lo", lowerLanesBelow<0>},
      {"llvm.amdgcn.mbcnt.hi", lowerLanesBelow<32>},
      {"llvm.amdgcn.wave.reduce.add", lowerWaveReduction<Add, true>},
      {"llvm.amdgcn.wave.reduce.min", lowerWaveReduction<Minimum, true>},
      {"llvm.amdgcn.wave.reduce.max", lowerWaveReduction<Maximum, true>},
      {"llvm.amdgcn.wave.reduce.umin", lowerWaveReduction<Minimum>},
      {"llvm.amdgcn.wave.reduce.umax", lowerWaveReduction<Maximum>},
      {"llvm.amdgcn.wave.reduce.and", lowerWaveReduction<And>},
      {"llvm.amdgcn.wave.reduce.or", lowerWaveReduction<Or>},
      {"llvm.amdgcn.wave.reduce.xor", lowerWaveReduction<Xor>},
      {"llvm.amdgcn.wave.reduce.fadd", lowerWaveReduction<Add>},
      {"llvm.amdgcn.wave.reduce.fmin", lowerWaveReduction<Minimum>},
      {"llvm.amdgcn.wave.reduce.fmax", lowerWaveReduction<Maximum>},
      {"__ockl_wfred_add", lowerWaveReduction<Add, true>},
      {"__ockl_wfred_min", lowerWaveReduction<Minimum, true>},
      {"__ockl_wfred_max", lowerWaveReduction<Maximum, true>},
      {"__ockl_wfred_add_u32", lowerWaveReduction<Add>},
      {"__ockl_wfred_min_u32", lowerWaveReduction<Minimum>},
      {"__ockl_wfred_max_u32", lowerWaveReduction<Maximum>}};
  return kRows;
}

}  // namespace layoutcheck::program::llvm
