// The pure instructions. Rows of integers take loops that a compiler vectorises; all else goes lane
// by lane, and to the store.
#include <layoutcheck/machine/cluster/step.h>
#include <layoutcheck/machine/scalars.h>
#include <layoutcheck/program/arithmetic.h>
#include <layoutcheck/tensors/library.h>

namespace layoutcheck::machine::LAYOUTCHECK_WIDTH {

namespace {

using program::Opcode;
using program::Operation;
using tensors::WideValue;
using U32 = std::uint32_t;
using U64 = std::uint64_t;

/// The inputs of an instruction, if they are all numbers.
class NumberInputs {
 public:
  explicit NumberInputs(const Step& step) : step_(step), registers_(step.warp.registers) {
    const int count = step.instruction.inputCount;
    for (int i = 0; i < count; ++i) {
      uniform_ = uniform_ && registers_.isUniform(step.input(i), step.lanes);
      scalars_[i] = registers_.uniform(step.input(i));
    }
    for (int i = 0; i < count && !uniform_ && complete_; ++i)
      complete_ = (rows_[i] = registers_.numbers(step.input(i), step.lanes)) != nullptr;
  }

  explicit operator bool() const { return complete_; }
  bool isUniform(int index) const { return registers_.isUniform(step_.input(index), step_.lanes); }
  U32 scalar(int index) const { return scalars_[index]; }

  /// Sets the output to f(a, b, c), and returns true.
  template <class F>
  bool map(F f) const {
    if (uniform_) {
      registers_.setUniform(step_.output(0), f(scalars_[0], scalars_[1], scalars_[2]), step_.lanes);
      return true;
    }
    Numbers result;
    for (int lane = 0; lane < kLanes; ++lane)
      result[lane] = f((*rows_[0])[lane], (*rows_[1])[lane], (*rows_[2])[lane]);
    registers_.setNumbers(step_.output(0), result, step_.lanes);
    return true;
  }

  /// The same where each input is two registers.
  template <class F>
  bool mapWide(F f) const {
    const bool wideResult = step_.instruction.outputCount == 2;
    if (uniform_) {
      const auto at = [&](int i) { return U64{scalars_[2 * i + 1]} << 32 | scalars_[2 * i]; };
      const U64 result = f(at(0), at(1), at(2));
      registers_.setUniform(step_.output(0), static_cast<U32>(result), step_.lanes);
      if (wideResult) registers_.setUniform(step_.output(1), result >> 32, step_.lanes);
      return true;
    }
    Numbers low;
    Numbers high;
    for (int lane = 0; lane < kLanes; ++lane) {
      const auto at = [&](int i) {
        return U64{(*rows_[2 * i + 1])[lane]} << 32 | (*rows_[2 * i])[lane];
      };
      const U64 result = f(at(0), at(1), at(2));
      low[lane] = static_cast<U32>(result);
      high[lane] = result >> 32;
    }
    registers_.setNumbers(step_.output(0), low, step_.lanes);
    if (wideResult) registers_.setNumbers(step_.output(1), high, step_.lanes);
    return true;
  }

  bool isZeroSomewhere(int index) const {
    if (uniform_) return scalars_[index] == 0;
    return (step_.lanes & lanesWhere([&](int lane) { return (*rows_[index])[lane] == 0; })) != 0;
  }

 private:
  static constexpr Numbers kZeros = {};

  const Step& step_;
  Registers& registers_;
  bool uniform_ = true;
  bool complete_ = true;
  std::array<U32, 6> scalars_ = {};
  std::array<const Numbers*, 6> rows_ = {&kZeros, &kZeros, &kZeros, &kZeros, &kZeros, &kZeros};
};

/// Signed numbers compare as unsigned ones once their sign bits are flipped.
template <class Word>
auto comparer(const Operation& operation) {
  const Word flip = isSigned(operation.source) ? Word{1} << (bitsOf(operation.source) - 1) : 0;
  const U32 less = (operation.outcomes & program::kLess) != 0 ? 1 : 0;
  const U32 equal = (operation.outcomes & program::kEqual) != 0 ? 1 : 0;
  const U32 greater = (operation.outcomes & program::kGreater) != 0 ? 1 : 0;
  return [=](Word a, Word b, Word) {
    return a == b ? equal : (a ^ flip) < (b ^ flip) ? less : greater;
  };
}

/// False if the operation has no quick form.
bool computeNarrow(const NumberInputs& in, const Operation& operation) {
  const int width = bitsOf(operation.source);
  const U32 mask = lowBits(width);
  const U32 flip = isSigned(operation.source) ? U32{1} << (width - 1) : 0;
  switch (operation.opcode) {
    case Opcode::Add: return in.map([=](U32 a, U32 b, U32) { return (a + b) & mask; });
    case Opcode::Subtract: return in.map([=](U32 a, U32 b, U32) { return (a - b) & mask; });
    case Opcode::Negate: return in.map([=](U32 a, U32, U32) { return -a & mask; });
    case Opcode::Multiply:
    case Opcode::MultiplyAdd:
      return in.map([=](U32 a, U32 b, U32 c) { return (a * b + c) & mask; });
    case Opcode::And: return in.map([](U32 a, U32 b, U32) { return a & b; });
    case Opcode::Or: return in.map([](U32 a, U32 b, U32) { return a | b; });
    case Opcode::Xor: return in.map([](U32 a, U32 b, U32) { return a ^ b; });
    case Opcode::Not: return in.map([=](U32 a, U32, U32) { return ~a & mask; });
    case Opcode::Select: return in.map([](U32 a, U32 b, U32 c) { return b ^ ((a ^ b) & -c); });
    case Opcode::Compare: return in.map(comparer<U32>(operation));
    case Opcode::Minimum:
      return in.map([=](U32 a, U32 b, U32) { return (a ^ flip) < (b ^ flip) ? a : b; });
    case Opcode::Maximum:
      return in.map([=](U32 a, U32 b, U32) { return (a ^ flip) < (b ^ flip) ? b : a; });
    case Opcode::ShiftLeft:
      if (const U32 by = in.scalar(1); in.isUniform(1) && by < 32)
        return in.map([=](U32 a, U32, U32) { return a << by & mask; });
      return in.map([=](U32 a, U32 b, U32) { return b < 32 ? a << b & mask : 0; });
    case Opcode::ShiftRight:
      // Shifting the flipped number, and taking off the shifted flip, extends the sign.
      if (const U32 by = in.scalar(1); in.isUniform(1) && by < static_cast<U32>(width))
        return in.map([=](U32 a, U32, U32) { return (((a ^ flip) >> by) - (flip >> by)) & mask; });
      return flip == 0 && in.map([](U32 a, U32 b, U32) { return b < 32 ? a >> b : 0; });
    case Opcode::Divide:
    case Opcode::Remainder:
      // Idle lanes may hold a zero.
      return !in.isZeroSomewhere(1) && in.map([&](U32 a, U32 b, U32) {
        const std::int64_t x = std::int64_t{a ^ flip} - flip;
        const std::int64_t y = b == 0 ? 1 : std::int64_t{b ^ flip} - flip;
        return static_cast<U32>(operation.opcode == Opcode::Divide ? x / y : x % y) & mask;
      });
    default: return false;
  }
}

bool computeWide(const NumberInputs& in, const Operation& operation) {
  switch (operation.opcode) {
    case Opcode::Add: return in.mapWide([](U64 a, U64 b, U64) { return a + b; });
    case Opcode::Subtract: return in.mapWide([](U64 a, U64 b, U64) { return a - b; });
    case Opcode::Multiply:
    case Opcode::MultiplyAdd: return in.mapWide([](U64 a, U64 b, U64 c) { return a * b + c; });
    case Opcode::And: return in.mapWide([](U64 a, U64 b, U64) { return a & b; });
    case Opcode::Or: return in.mapWide([](U64 a, U64 b, U64) { return a | b; });
    case Opcode::Xor: return in.mapWide([](U64 a, U64 b, U64) { return a ^ b; });
    case Opcode::Select: return in.mapWide([](U64 a, U64 b, U64 c) { return c != 0 ? a : b; });
    case Opcode::Compare: return in.mapWide(comparer<U64>(operation));
    case Opcode::ShiftLeft:
      return in.mapWide([](U64 a, U64 b, U64) { return b < 64 ? a << b : 0; });
    case Opcode::ShiftRight:
      return !isSigned(operation.source) &&
             in.mapWide([](U64 a, U64 b, U64) { return b < 64 ? a >> b : 0; });
    case Opcode::Convert:
      return operation.source == Scalar::S32 &&
             in.mapWide([](U64 a, U64, U64) { return (a ^ 0x80000000) - 0x80000000; });
    default: return false;
  }
}

using LaneInputs = std::array<Value, 6>;

/// Where the inputs are numbers and outcomes of one peek, so is the result.
template <class F>
std::optional<Value> followPeek(Origins& origins, const LaneInputs& inputs, F f) {
  std::optional<Origin> peek;
  std::array<LaneInputs, 2> cases = {inputs, inputs};
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (tensors::isNumber(inputs[i])) continue;
    const Origin* origin = origins.pollOf(inputs[i]);
    if (origin == nullptr || peek) return std::nullopt;
    peek = *origin;
    for (int outcome = 0; outcome < 2; ++outcome) cases[outcome][i] = origin->byOutcome[outcome];
  }
  if (!peek) return std::nullopt;
  for (int outcome = 0; outcome < 2; ++outcome) {
    const WideValue result = f(cases[outcome]);
    if (!tensors::isNumber(result.low) || result.high != 0) return std::nullopt;
    peek->byOutcome[outcome] = static_cast<U32>(result.low);
  }
  return peek->byOutcome[0] == peek->byOutcome[1] ? peek->byOutcome[0] : origins.add(*peek);
}

/// Sets the outputs to f of each lane's inputs.
template <int kInputs, class F>
void mapLanes(const Step& step, F f) {
  static constexpr Values kZeros = {};
  std::array<const Value*, 6> rows;
  for (int i = 0; i < kInputs; ++i)
    rows[i] = (i < step.instruction.inputCount ? step.values(i) : kZeros).data();
  const auto inputsOf = [&](int lane) -> LaneInputs {
    if constexpr (kInputs == 3) return {rows[0][lane], rows[1][lane], rows[2][lane]};
    return {rows[0][lane], rows[1][lane], rows[2][lane],
            rows[3][lane], rows[4][lane], rows[5][lane]};
  };
  Values low;
  Values high;
  if (step.lanes != kAllLanes) low = high = kZeros;
  if (kInputs == 3 && !step.cluster.hasPeeked) {
    for (const int lane : LanesOf{step.lanes}) low[lane] = f(inputsOf(lane)).low;
  } else {
    // Neighbours share one call, so that a peek's outcome stays one value.
    std::optional<LaneInputs> last;
    WideValue result;
    for (const int lane : LanesOf{step.lanes}) {
      if (const LaneInputs inputs = inputsOf(lane); std::exchange(last, inputs) != inputs) {
        const std::optional<Value> peeked = followPeek(step.cluster.origins, inputs, f);
        result = peeked ? WideValue{*peeked} : f(inputs);
      }
      low[lane] = result.low;
      high[lane] = result.high;
    }
  }
  step.warp.registers.setValues(step.output(0), low, step.lanes);
  if (kInputs > 3 && step.instruction.outputCount == 2)
    step.warp.registers.setValues(step.output(1), high, step.lanes);
}

void computeOperation(const Step& step) {
  const Operation& operation = step.instruction.operation;
  const bool wide = step.instruction.wide;
  Registers& registers = step.warp.registers;
  const bool selects = operation.opcode == Opcode::Select;
  if (selects && !wide && registers.isUniform(step.input(2), step.lanes))
    return registers.copy(step.output(0), step.input(registers.uniform(step.input(2)) != 0 ? 0 : 1),
                          step.lanes);
  const bool ofIntegers = !isFloat(operation.type) && !isFloat(operation.source);
  if ((ofIntegers || selects) && !operation.saturate && !operation.relu)
    if (const NumberInputs in(step);
        in && (wide ? computeWide(in, operation) : computeNarrow(in, operation)))
      return;

  tensors::Store& store = step.cluster.store;
  const bool concrete = step.cluster.setting.options.concrete;
  const bool divides =
      ofIntegers && (operation.opcode == Opcode::Divide || operation.opcode == Opcode::Remainder);
  const auto apply = [&](WideValue a, WideValue b, WideValue c) -> WideValue {
    if (concrete &&
        (step.instruction.mayFuse || operation.rounding == program::Rounding::Approximate))
      return operateLoosely(store, step.cluster.setting.options, operation, a, b);
    if (!divides || b != WideValue{}) return operate(store, concrete, operation, a, b, c);
    const Value undefined =
        step.cluster.origins.add(step.origin(Origin::Kind::Division, firstLane(step.lanes)));
    return {undefined, wide ? undefined : 0};
  };
  std::array<Value, 3> last = {};
  std::optional<Value> result;
  if (wide)
    mapLanes<6>(step, [&](const LaneInputs& in) {
      return apply({in[0], in[1]}, {in[2], in[3]}, {in[4], in[5]});
    });
  else if (!concrete && !ofIntegers && !selects)
    mapLanes<3>(step, [&](const LaneInputs& in) {
      // A row's maximum, or a scale, is the same in neighbouring lanes.
      if (in[0] != last[0] || in[1] != last[1] || in[2] != last[2] || !result) {
        last = {in[0], in[1], in[2]};
        result = store.apply(operation, in[0], in[1], in[2]);
      }
      return WideValue{*result};
    });
  else
    mapLanes<3>(step, [&](const LaneInputs& in) { return apply({in[0]}, {in[1]}, {in[2]}); });
}

/// For an instruction on bits, given once for numbers and once for the rest.
template <class OnNumbers, class OnData>
void computeBits(const Step& step, OnNumbers onNumbers, OnData onData) {
  if (const NumberInputs in(step); in && in.map(onNumbers)) return;
  mapLanes<3>(step, [&](const LaneInputs& in) -> WideValue {
    if (!tensors::isNumber(in[0] | in[1] | in[2])) return {onData(in[0], in[1], in[2])};
    return {onNumbers(static_cast<U32>(in[0]), static_cast<U32>(in[1]), static_cast<U32>(in[2]))};
  });
}

/// One half of one input. An upper half without an input is 16 zeros.
struct Half {
  int input = -1;
  int which = 0;
};

/// Most operations on bits only move halves of data, whose codes can be copied as they are.
bool moveHalves(const Step& step, Half low, Half high) {
  const auto holdsData = [&](Half half) {
    return half.input < 0 ||
           step.warp.registers.head(step.input(half.input)).form == Registers::Form::Values;
  };
  if (!holdsData(low) || !holdsData(high)) return false;
  Values row;
  row.fill(high.input < 0 ? Value{tensors::kConstantCodes} << 32 : 0);
  // With no comparison, this loop is vectorised. Each sum carries if its test holds.
  Value usual = ~Value{0};
  const auto take = [&](Half half, int to) {
    const Values& from = step.values(half.input);
    for (int lane = 0; lane < kLanes; ++lane) {
      const Value code = from[lane] >> 32 * half.which & lowBits(32);
      const Value isNodeOrInput = code + (lowBits(32) - (tensors::kNodeCodes - 1));
      const Value isNoNumber = (from[lane] >> 32) + lowBits(32);
      usual &= isNodeOrInput & isNoNumber;
      row[lane] |= code << to;
    }
  };
  take(low, 0);
  if (high.input >= 0) take(high, 32);
  if ((usual >> 32 & 1) == 0) return false;
  step.warp.registers.setValues(step.output(0), row, step.lanes);
  return true;
}

bool permuteHalves(const Step& step) {
  if (!step.warp.registers.isUniform(step.input(2), step.lanes)) return false;
  const U32 selector = step.warp.registers.uniform(step.input(2));
  // Each pair of nibbles must name bytes 2i and 2i + 1.
  if ((selector & 0x9999) != 0x1010 || ((selector ^ selector >> 4) & 0x0606) != 0) return false;
  const auto halfAt = [&](int at) {
    return Half{static_cast<int>(selector >> (at + 2) & 1),
                static_cast<int>(selector >> (at + 1) & 1)};
  };
  return moveHalves(step, halfAt(0), halfAt(8));
}

U32 applyTruthTable(int table, U32 a, U32 b, U32 c) {
  U32 result = 0;
  for (int row = 0; row < 8; ++row)
    if ((table >> row & 1) != 0)
      result |= ((row & 4) != 0 ? a : ~a) & ((row & 2) != 0 ? b : ~b) & ((row & 1) != 0 ? c : ~c);
  return result;
}

U32 permuteBytes(U32 a, U32 b, U32 selector) {
  U32 result = 0;
  for (int i = 0; i < 4; ++i, selector >>= 4) {
    const U32 byte = (U64{b} << 32 | a) >> 8 * (selector & 7) & 0xff;
    result |= ((selector & 8) == 0 ? byte : byte >= 0x80 ? 0xff : 0) << 8 * i;
  }
  return result;
}

/// A selector that is data, as in a lookup table, chooses each byte by shifts.
Value permuteByData(tensors::Store& store, Value a, Value b, Value selector) {
  const auto apply = [&](Opcode opcode, Scalar type, WideValue x, WideValue y, WideValue z = {}) {
    return operate(store, false, {.opcode = opcode, .type = type, .source = type}, x, y, z).low;
  };
  Value result = 0;
  for (int i = 0; i < 4; ++i) {
    const Value shift =
        apply(Opcode::ShiftLeft, Scalar::U32, {extractBits(store, selector, 4 * i, 3)}, {3});
    const Value moved = apply(Opcode::ShiftRight, Scalar::U64, {a, b}, {shift});
    const Value sign = apply(Opcode::Negate, Scalar::U32, {extractBits(store, moved, 7, 1)}, {});
    const Value byte = apply(Opcode::Select, Scalar::U32, {sign}, {moved},
                             {extractBits(store, selector, 4 * i + 3, 1)});
    result = insertBits(store, result, byte, 8 * i, 8);
  }
  return result;
}

void callLibrary(const Step& step) {
  const std::string& name = step.cluster.body.unmodelled[step.instruction.immediate];
  const std::optional<std::uint8_t> function = tensors::findLibraryFunction(name);
  if (!function) step.unknown("the function " + name + " is not modelled");
  mapLanes<3>(step, [&](const LaneInputs& in) -> WideValue {
    if (!step.cluster.setting.options.concrete || !tensors::isNumber(in[0] | in[1]))
      return {step.cluster.store.call(*function, in[0], in[1])};
    const auto number = [&](int i) { return program::numberOf(Scalar::F32, in[i]); };
    return {program::roundTo(
        Scalar::F32, tensors::libraryFunctions()[*function].evaluate(number(0), number(1)))};
  });
}

}  // namespace

void compute(const Step& step) {
  tensors::Store& store = step.cluster.store;
  const int at = static_cast<int>(step.instruction.immediate);
  const int bits = step.instruction.bits;
  const U32 mask = lowBits(bits);
  switch (step.instruction.action) {
    case Action::Move: return step.warp.registers.copy(step.output(0), step.input(0), step.lanes);
    case Action::Compute: return computeOperation(step);
    case Action::Extract:
      if (bits == 16 && at % 16 == 0 && moveHalves(step, {0, at / 16}, {})) return;
      return computeBits(
          step, [=](U32 a, U32, U32) { return a >> at & mask; },
          [&](Value a, Value, Value) { return extractBits(store, a, at, bits); });
    case Action::SignExtend:
      return computeBits(
          step,
          [=, sign = U32{1} << (at - 1)](U32 a, U32, U32) { return ((a ^ sign) - sign) & mask; },
          [&](Value a, Value, Value) { return store.signExtend(a, at, bits); });
    case Action::Insert:
      if (bits == 16 && at == 16 && moveHalves(step, {0, 0}, {1, 0})) return;
      return computeBits(
          step, [=](U32 a, U32 b, U32) { return a ^ ((a ^ b << at) & mask << at); },
          [&](Value a, Value b, Value) { return insertBits(store, a, b, at, bits); });
    case Action::Logic:
      return computeBits(
          step, [=](U32 a, U32 b, U32 c) { return applyTruthTable(at, a, b, c); },
          [&](Value a, Value b, Value c) {
            return store.logic(static_cast<std::uint8_t>(at), a, b, c);
          });
    case Action::Permute:
      if (permuteHalves(step)) return;
      return computeBits(step, permuteBytes, [&](Value a, Value b, Value c) {
        return tensors::isNumber(c) ? store.permute(a, b, c & 0xffff)
                                    : permuteByData(store, a, b, c);
      });
    case Action::Call: return callLibrary(step);
    case Action::Promise: return checkPromise(step);
    case Action::Unknowable: {
      Values row;
      row.fill(step.cluster.origins.add(step.origin(Origin::Kind::Unknowable, 0)));
      for (int i = 0; i < step.instruction.outputCount; ++i)
        step.warp.registers.setValues(step.output(i), row, step.lanes);
      return;
    }
    default: return;
  }
}

}  // namespace layoutcheck::machine::LAYOUTCHECK_WIDTH
