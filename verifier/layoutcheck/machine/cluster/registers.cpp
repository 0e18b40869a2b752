#include <layoutcheck/machine/cluster/registers.h>

#include <algorithm>

namespace layoutcheck::machine::LAYOUTCHECK_WIDTH {

Registers::Registers(Register count, const Strips& strips, const std::vector<Placement>& placements)
    : heads_(count),
      numbers_(std::make_unique_for_overwrite<Numbers[]>(count)),
      values_(std::make_unique_for_overwrite<Values[]>(count)),
      strips_(strips),
      placements_(placements) {}

void Registers::reset(LaneMask lanes) {
  std::ranges::fill(heads_, Head{});
  live_ = lanes;
}

bool Registers::spellNumbers(Register source, LaneMask lanes) {
  Head& head = heads_[source];
  if (head.form == Form::Uniform) {
    numbers_[source].fill(head.number);
    return head.hasNumbers = true;
  }
  if (head.form == Form::Tile) return false;
  const Values& row = values_[source];
  for (const int lane : LanesOf{lanes})
    if (!tensors::isNumber(row[lane])) return false;
  for (int lane = 0; lane < kLanes; ++lane)
    numbers_[source][lane] = static_cast<std::uint32_t>(row[lane]);
  return true;
}

void Registers::spellValues(Register source) {
  Head& head = heads_[source];
  Values& row = values_[source];
  if (head.form == Form::Uniform) {
    row.fill(head.number);
  } else if (head.form == Form::Numbers) {
    std::ranges::copy(numbers_[source], row.begin());
  } else if (head.form == Form::Tile) {
    const Placement& placement = placements_[head.placement];
    const std::span<const std::uint32_t> rows = strips_[head.number];
    const std::span<const std::uint32_t> columns = strips_[head.columns];
    for (int lane = 0; lane < kLanes; ++lane)
      row[lane] = tensors::accumulator(rows[placement.row[lane]], columns[placement.column[lane]]);
  }
  for (const int lane : LanesOf{~head.defined})
    row[lane] = tensors::undefinedValue(Origins::kUnwrittenRegister);
  head.hasValues = true;
}

void Registers::merge(Register target, const Numbers& row, LaneMask lanes) {
  Head& head = heads_[target];
  if (head.form >= Form::Values) {
    Values widened;
    std::ranges::copy(row, widened.begin());
    return merge(target, widened, lanes);
  }
  Numbers merged = *numbers(target, head.defined);
  for (int lane = 0; lane < kLanes; ++lane)
    merged[lane] ^= (merged[lane] ^ row[lane]) & ((lanes & kLaneBits[lane]) != 0 ? ~0U : 0);
  numbers_[target] = merged;
  head = {.form = Form::Numbers, .hasNumbers = true, .defined = head.defined | lanes};
}

void Registers::merge(Register target, const Values& row, LaneMask lanes) {
  values(target);
  for (const int lane : LanesOf{lanes}) values_[target][lane] = row[lane];
  heads_[target] = {
      .form = Form::Values, .hasValues = true, .defined = heads_[target].defined | lanes};
}

void Registers::setValues(Register target, const Values& row, LaneMask lanes) {
  if (tensors::isNumber(row[firstLane(lanes)]) &&
      (lanes & lanesWhere([&](int lane) { return !tensors::isNumber(row[lane]); })) == 0) {
    Numbers narrowed;
    for (int lane = 0; lane < kLanes; ++lane)
      narrowed[lane] = static_cast<std::uint32_t>(row[lane]);
    return setNumbers(target, narrowed, lanes);
  }
  if (!replaces(target, lanes)) return merge(target, row, lanes);
  values_[target] = row;
  heads_[target] = {.form = Form::Values, .hasValues = lanes == kAllLanes, .defined = lanes};
}

void Registers::copy(Register target, Register source, LaneMask lanes) {
  if (target == source) return;
  Head from = heads_[source];
  if (from.busyAsInput) from.busyUntil = 0;
  from.busyAsInput = false;
  if (lanes == kAllLanes) {
    if (from.form == Form::Numbers) numbers_[target] = numbers_[source];
    if (from.form == Form::Values) values_[target] = values_[source];
    from.hasNumbers = from.form == Form::Numbers;
    from.hasValues = from.hasValues && from.form == Form::Values;
    heads_[target] = from;
    return;
  }
  if (isUniform(source, lanes))
    setUniform(target, from.number, lanes);
  else if (const Numbers* row = numbers(source, lanes))
    setNumbers(target, *row, lanes);
  else
    setValues(target, values(source), lanes);
  heads_[target].busyUntil = from.busyUntil;
}

}  // namespace layoutcheck::machine::LAYOUTCHECK_WIDTH
