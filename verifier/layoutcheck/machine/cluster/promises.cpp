// What LLVM's flags promise: that a sum does not wrap, that a shift is short, and their like.
//
// A result that breaks one is poison, which is harmless until it is used. A first run goes on with
// the bits that the plain operation gives, as a device most likely would, so that a fault is told
// in the kernel's own terms. If that run is safe, a strict one follows the poison.
#include <layoutcheck/machine/cluster/step.h>
#include <layoutcheck/program/arithmetic.h>

#include <fmt/format.h>

namespace layoutcheck::machine::LAYOUTCHECK_WIDTH {
namespace {

using program::Opcode;

/// `Wide` holds any product of two operands, if they are signed.
template <class Wide>
bool breaksPromise(Opcode opcode, std::uint8_t promises, int bits, std::uint64_t a,
                   std::uint64_t b) {
  const std::uint64_t sign = std::uint64_t{1} << (bits - 1), most = 2 * sign - 1;
  const auto x = static_cast<std::int64_t>((a ^ sign) - sign);
  const auto y = static_cast<std::int64_t>((b ^ sign) - sign);
  const auto wraps = [&](bool asUnsigned, Wide exact) {
    return ((promises & program::kNoUnsignedWrap) != 0 && asUnsigned) ||
           ((promises & program::kNoSignedWrap) != 0 &&
            (exact >= Wide(sign) || exact < -Wide(sign)));
  };
  std::uint64_t product = 0;
  switch (opcode) {
    case Opcode::Add: return wraps(a > most - b, Wide(x) + y);
    case Opcode::Subtract: return wraps(a < b, Wide(x) - y);
    case Opcode::Multiply:
      return wraps(__builtin_mul_overflow(a, b, &product) || product > most, Wide(x) * y);
    case Opcode::ShiftLeft:
      return b >= static_cast<std::uint64_t>(bits) || wraps(a > most >> b, x * (Wide(1) << b));
    case Opcode::ShiftRight: return b >= 64 || a >> b << b != a;
    case Opcode::Or: return (a & b) != 0;
    default: return false;
  }
}

bool isBroken(const program::Instruction& instruction, std::uint64_t a, std::uint64_t b) {
  __extension__ using Int128 = __int128;
  const program::Operation& operation = instruction.operation;
  const int bits = bitsOf(operation.source);
  if (instruction.mode == program::kBelow) return a >= b;
  if (instruction.mode == program::kAssumed) return a == 0;
  if (operation.opcode == Opcode::Divide)
    return program::evaluate({Opcode::Remainder, operation.type, operation.source}, a, b) != 0;
  return bits <= 32 ? breaksPromise<std::int64_t>(operation.opcode, instruction.mode, bits, a, b)
                    : breaksPromise<Int128>(operation.opcode, instruction.mode, bits, a, b);
}

/// Of the lanes that hold numbers. On data, integers wrap.
LaneMask lanesThatBreak(const Step& step) {
  Registers& registers = step.warp.registers;
  const auto brokenBy = [&](auto word) {
    return isBroken(step.instruction, std::uint64_t{word(1)} << 32 | word(0),
                    std::uint64_t{word(3)} << 32 | word(2));
  };
  bool uniform = true;
  for (int i = 0; i < 4; ++i) uniform = uniform && registers.isUniform(step.input(i), step.lanes);
  if (uniform)
    return brokenBy([&](int i) { return registers.uniform(step.input(i)); }) ? step.lanes : 0;

  std::array<const Numbers*, 4> rows;
  for (int i = 0; i < 4; ++i) rows[i] = registers.numbers(step.input(i), step.lanes);
  LaneMask broken = 0;
  if (std::ranges::count(rows, nullptr) == 0) {
    // The usual case: operands far too small to wrap, or with no bit in common.
    std::uint32_t all = 0, high = 0, common = 0;
    for (int lane = 0; lane < kLanes; ++lane) {
      all |= (*rows[0])[lane] | (*rows[2])[lane];
      high |= (*rows[1])[lane] | (*rows[3])[lane];
      common |= (*rows[0])[lane] & (*rows[2])[lane];
    }
    const program::Operation& operation = step.instruction.operation;
    if (high == 0 && step.instruction.mode < program::kBelow && bitsOf(operation.source) >= 32 &&
        (operation.opcode == Opcode::Or ? common == 0
                                        : operation.opcode == Opcode::Add && all >> 30 == 0))
      return 0;
    for (const int lane : LanesOf{step.lanes})
      broken |= brokenBy([&](int i) { return (*rows[i])[lane]; }) ? laneBit(lane) : 0;
    return broken;
  }
  for (const int lane : LanesOf{step.lanes}) {
    const auto word = [&](int i) { return step.values(i)[lane]; };
    if (tensors::isNumber(word(0) | word(1) | word(2) | word(3)) && brokenBy(word))
      broken |= laneBit(lane);
  }
  return broken;
}

}  // namespace

void checkPromise(const Step& step) {
  Cluster& cluster = step.cluster;
  const bool strict = cluster.setting.followsPoison;
  if (cluster.brokePromise && !strict) return;
  const LaneMask broken = lanesThatBreak(step);
  if (broken == 0) return;
  cluster.brokePromise = true;
  if (!strict) return;
  if (step.instruction.mode == program::kAssumed)
    step.unknown(
        fmt::format("what the code assumes is false for {}, and LLVM then promises nothing",
                    step.thread(firstLane(broken))));
  Values poison;
  poison.fill(cluster.origins.add(step.origin(Origin::Kind::Promise, firstLane(broken))));
  for (int i = 0; i < step.instruction.outputCount; ++i)
    step.warp.registers.setValues(step.output(i), poison, broken);
}

}  // namespace layoutcheck::machine::LAYOUTCHECK_WIDTH
