// Values that pass between the lanes of a wave. Those of the step take part, and no others.
#include <layoutcheck/machine/cluster/waves.h>
#include <layoutcheck/tensors/agreement.h>

namespace layoutcheck::machine::LAYOUTCHECK_WIDTH {
namespace {

void setInAllLanes(const Step& step, int output, Value value) {
  if (tensors::isNumber(value))
    return step.warp.registers.setUniform(step.output(output), static_cast<std::uint32_t>(value),
                                          step.lanes);
  Values row;
  row.fill(value);
  step.warp.registers.setValues(step.output(output), row, step.lanes);
}

/// One tainted value for a whole instruction, made when a lane first needs it.
class Spoiler {
 public:
  Spoiler(const Step& step, Origin::Kind kind) : step_(step), kind_(kind) {}
  Value operator()(int lane, std::uint64_t detail = 0) {
    if (value_ == 0) value_ = step_.cluster.origins.add(step_.origin(kind_, lane, detail));
    return value_;
  }

 private:
  const Step& step_;
  Origin::Kind kind_;
  Value value_ = 0;
};

}  // namespace

void gatherFromLanes(const Step& step) {
  using program::Absent;
  Registers& registers = step.warp.registers;
  const auto absent = static_cast<Absent>(step.instruction.mode);
  const Numbers sources = step.numbers(1, "the lane to read");
  const Values& offered = step.values(0);
  const Values& others = step.values(2);
  Spoiler absentLane(step, Origin::Kind::AbsentLane);
  Spoiler open(step, Origin::Kind::Open);
  Values taken = {};
  for (const int lane : LanesOf{step.lanes}) {
    const auto source = static_cast<int>(sources[lane]);
    if (source >= kLanes)
      taken[lane] = source == program::kTakesZero    ? 0
                    : source == program::kTakesOther ? others[lane]
                                                     : open(lane);
    else if ((step.lanes & laneBit(source)) != 0)
      taken[lane] = offered[source];
    else if (absent != Absent::Zero)
      taken[lane] = absent == Absent::Other ? others[lane] : absentLane(lane, source);
  }
  registers.setValues(step.output(0), taken, step.lanes);
}

void readFirstLane(const Step& step) {
  Registers& registers = step.warp.registers;
  if (registers.isUniform(step.input(0), step.lanes))
    return registers.copy(step.output(0), step.input(0), step.lanes);
  setInAllLanes(step, 0, step.values(0)[firstLane(step.lanes)]);
}

/// Of several lanes that name one, the highest wins. One that none names gets 0.
void scatterToLanes(const Step& step) {
  const Numbers targets = step.numbers(1, "the lane to write");
  const Values& offered = step.values(0);
  Values taken = {};
  for (const int lane : LanesOf{step.lanes}) taken[targets[lane] % kLanes] = offered[lane];
  step.warp.registers.setValues(step.output(0), taken, step.lanes);
}

void voteInWave(const Step& step) {
  const Values& votes = step.values(0);
  std::array<Value, 2> words = {};
  for (const int lane : LanesOf{step.lanes})
    words[lane / 32] = insertBits(step.cluster.store, words[lane / 32], votes[lane], lane % 32, 1);
  for (int i = 0; i < 2; ++i) setInAllLanes(step, i, words[i]);
}

void reduceInWave(const Step& step) {
  const Values& low = step.values(0);
  const Values& high = step.values(1);
  const int first = firstLane(step.lanes);
  tensors::WideValue result{low[first], high[first]};
  for (const int lane : LanesOf{step.lanes & (step.lanes - 1)})
    result = operate(step.cluster.store, step.cluster.setting.options.concrete,
                     step.instruction.operation, result, {low[lane], high[lane]});
  setInAllLanes(step, 0, result.low);
  if (step.instruction.outputCount == 2) setInAllLanes(step, 1, result.high);
}

void regroupElements(const Step& step) {
  if (step.lanes != kAllLanes)
    step.unknown("a transposing load by a part of a wave is not modelled");
  tensors::Store& store = step.cluster.store;
  const int bits = step.instruction.bits;
  const int words = step.instruction.outputCount;
  const int slots = 32 * words / bits;
  std::array<const Value*, 4> rows = {};
  for (int i = 0; i < words; ++i) rows[i] = step.values(i).data();
  std::array<Values, 4> results = {};
  const std::uint16_t* source = step.cluster.body.laneTables[step.instruction.immediate].data();
  // The slots of a lane are a power of two.
  const int shift = std::countr_zero<unsigned>(slots);
  const auto halfAt = [&](int place) {
    return store.half(rows[(place & (slots - 1)) / 2][place >> shift], place % 2);
  };
  for (int lane = 0; lane < kLanes; ++lane, source += slots) {
    for (int i = 0; bits == 16 && i < words; ++i)
      results[i][lane] = tensors::pack(halfAt(source[2 * i]), halfAt(source[2 * i + 1]));
    // Elements of 6 bits straddle words, so they go in pieces of 2.
    for (int at = 0, piece = bits & -bits; bits != 16 && at < 32 * words; at += piece) {
      const int place = source[at / bits];
      const int from = (place & (slots - 1)) * bits + at % bits;
      Value& word = results[at / 32][lane];
      word = insertBits(store, word,
                        extractBits(store, rows[from / 32][place >> shift], from % 32, piece),
                        at % 32, piece);
    }
  }
  for (int i = 0; i < words; ++i)
    step.warp.registers.setValues(step.output(i), results[i], kAllLanes);
}

void keepIfAgreed(const Step& step) {
  Values row = step.values(0);
  const Values& copies = step.values(1);
  tensors::Store& store = step.cluster.store;
  Spoiler differing(step, Origin::Kind::Disagreement);
  Spoiler unsettled(step, Origin::Kind::Unsettled);
  // Samples take long, so the first pair of computed values speaks for the rest.
  std::optional<bool> mayAgree;
  for (const int lane : LanesOf{step.lanes}) {
    if (row[lane] == copies[lane] || store.taintOf(row[lane]) != 0) continue;
    if (const tensors::Code taint = store.taintOf(copies[lane])) {
      row[lane] = tensors::pack(taint, taint);
      continue;
    }
    if (!mayAgree)
      mayAgree = tensors::agreeOnSamples(store, *step.cluster.setting.launch.buffers, row[lane],
                                         copies[lane]);
    row[lane] = *mayAgree ? unsettled(lane) : differing(lane);
  }
  step.warp.registers.setValues(step.output(0), row, step.lanes);
}

/// Scales that all lanes share may lie in a scalar register, of which only the low byte is read.
void checkLaneScales(const Step& step) {
  tensors::Store& store = step.cluster.store;
  const int first = firstLane(step.lanes);
  const Value lowest = extractBits(store, step.values(0)[first], 0, 8);
  bool shared = true;
  bool oneByte = true;
  for (int i = 0; i < step.instruction.outputCount; ++i) {
    const Values& row = step.values(i);
    shared =
        shared && (step.lanes & lanesWhere([&](int lane) { return row[lane] != row[first]; })) == 0;
    for (int at = 0; shared && at < 32; at += 8)
      oneByte = oneByte && extractBits(store, row[first], at, 8) == lowest;
    step.warp.registers.copy(step.output(i), step.input(i), step.lanes);
  }
  if (shared && !oneByte)
    step.unknown(
        "all lanes have the same scales. If the backend puts those in a scalar register, the first "
        "stands for all of K");
}

}  // namespace layoutcheck::machine::LAYOUTCHECK_WIDTH
