#include <layoutcheck/engines/detail/affine.h>

#include <algorithm>
#include <tuple>

namespace layoutcheck::engines {

using logic::Node;
using logic::Op;

namespace {

Form majority(const Form& a, const Form& b, const Form& c) {
  for (const auto& [x, y, third] : {std::tie(a, b, c), std::tie(a, c, b), std::tie(b, c, a)}) {
    const Form difference = x ^ y;
    if (difference.isConstant()) return difference.constant() ? third : x;
  }
  return Form::opaque();
}

// sum += addend, modulo the width of `sum`.
template <class BitOf>
void addInto(std::span<Form> sum, BitOf addend, Form carry = Form()) {
  for (std::size_t index = 0; index < sum.size(); ++index) {
    const Form next = addend(static_cast<int>(index));
    const Form previous = std::exchange(sum[index], sum[index] ^ next ^ carry);
    carry = majority(previous, next, carry);
  }
}

Form choose(const Form& condition, const Form& yes, const Form& no) {
  if (condition.isConstant()) return condition.constant() ? yes : no;
  return no ^ (condition & (yes ^ no));
}

// A shift count or an exponent, capped where more would change no bit that we keep.
int cappedCount(const Integer& count) {
  return static_cast<int>(std::min<Integer>(count, logic::Graph::kMaxWidth + 1).toInt64());
}

}  // namespace

Form Equations::reduce(Form form) const {
  for (const Form& row : rows_) {
    if (form.has(row.pivot())) form = form ^ row;
  }
  return form;
}

bool Equations::add(const Form& form) {
  const Form rest = reduce(form);
  if (rest.isConstant()) return !rest.constant();
  rows_.push_back(rest);
  return true;
}

Form Equations::solution() const {
  Form ones;
  for (const Form& row : rows_) {
    const Form pivot = Form::unknown(row.pivot());
    if (reduce(pivot).constant()) ones = ones ^ pivot;
  }
  return ones;
}

std::optional<AffineBits> AffineBits::analyse(std::span<const Node* const> nodes) {
  constexpr int kMaxForms = 1 << 22;
  constexpr std::int64_t kMaxAdders = 1 << 24;  // Nothing here looks at the clock.
  AffineBits analysis;
  analysis.places_.resize(nodes.empty() ? 0 : nodes.back()->id + 1);
  int forms = 0;
  int unknowns = 0;
  std::int64_t adders = 0;
  for (const Node* node : nodes) {
    const int width = node->range.width();
    analysis.places_[node->id] = {forms, width, node->range.isSigned()};
    forms += width;
    unknowns += node->op == Op::Variable ? width : 0;
    adders += node->op == Op::Mul ? width * width / 2 : 0;
    if (forms > kMaxForms || adders > kMaxAdders || unknowns > Form::kMaxUnknowns)
      return std::nullopt;
  }
  analysis.forms_.resize(forms);
  for (const Node* node : nodes) {
    const Place& place = analysis.places_[node->id];
    analysis.compute(*node, std::span(analysis.forms_).subspan(place.start, place.width));
  }
  return analysis;
}

bool AffineBits::isAffine(const Node& node) const {
  const Place& place = places_[node.id];
  const auto first = forms_.begin() + place.start;
  return std::none_of(first, first + place.width, [](const Form& form) { return form.isOpaque(); });
}

// Each result fits its width, so arithmetic modulo that width is exact.
void AffineBits::compute(const Node& node, std::span<Form> bits) {
  const auto fill = [&](auto bitAt) {
    for (std::size_t index = 0; index < bits.size(); ++index)
      bits[index] = bitAt(static_cast<int>(index));
  };
  const auto a = [&](int index) { return bit(node.operand(0), index); };
  const auto b = [&](int index) { return bit(node.operand(1), index); };
  if (node.range.single()) return fill([&](int index) { return Form(node.range.low.bit(index)); });
  if (node.op == Op::Variable) {
    return fill([&](int index) {
      unknowns_.emplace_back(&node, index);
      return Form::unknown(static_cast<int>(unknowns_.size()));
    });
  }
  switch (node.op) {
    case Op::Add: fill(a); return addInto(bits, b);
    case Op::Sub:
      fill(a);
      return addInto(
          bits, [&](int index) { return ~b(index); }, Form(true));
    case Op::Mul:
      if (node.operand(0).range.single()) return multiply(node.operand(1), node.operand(0), bits);
      return multiply(node.operand(0), node.operand(1), bits);
    case Op::Div:
    case Op::Mod:
    case Op::Shl:
    case Op::Shr: return divide(node, bits);
    case Op::And: return fill([&](int index) { return a(index) & b(index); });
    case Op::Or: return fill([&](int index) { return a(index) | b(index); });
    case Op::Xor: return fill([&](int index) { return a(index) ^ b(index); });
    case Op::Not: bits[0] = ~a(0); return;
    case Op::Less:
    case Op::Equal: bits[0] = compare(node); return;
    case Op::Select:
      return fill([&](int index) { return choose(a(0), b(index), bit(node.operand(2), index)); });
    default: return fill([](int) { return Form::opaque(); });
  }
}

void AffineBits::multiply(const Node& value, const Node& factor, std::span<Form> bits) const {
  for (int shift = 0; shift < static_cast<int>(bits.size()); ++shift) {
    const Form digit = bit(factor, shift);
    if (digit.isConstant() && !digit.constant()) continue;
    addInto(bits.subspan(shift), [&](int index) { return bit(value, index) & digit; });
  }
}

// Shifts, and division by a power of two, only move bits.
void AffineBits::divide(const Node& node, std::span<Form> bits) const {
  const logic::Range& right = node.operand(1).range;
  const logic::Range& left = node.operand(0).range;
  const bool shifts = node.op == Op::Shl || node.op == Op::Shr;
  const bool moves = right.single() && (shifts || right.low.isPowerOfTwo());
  const bool unchanged = node.op == Op::Mod && left.low >= 0 && left.high < right.low;
  const int count = cappedCount(shifts ? right.low : right.low.bitLength() - 1);
  for (int index = 0; index < static_cast<int>(bits.size()); ++index) {
    if (unchanged) {
      bits[index] = bit(node.operand(0), index);
    } else if (!moves) {
      bits[index] = Form::opaque();
    } else if (node.op == Op::Shl) {
      bits[index] = index < count ? Form() : bit(node.operand(0), index - count);
    } else if (node.op == Op::Mod) {
      bits[index] = index < count ? bit(node.operand(0), index) : Form();
    } else {
      bits[index] = bit(node.operand(0), index + count);
    }
  }
}

Form AffineBits::compare(const Node& node) const {
  const Node& a = node.operand(0);
  const Node& b = node.operand(1);
  const int width = std::max(a.range.signedWidth(), b.range.signedWidth());
  Form result(node.op == Op::Equal);
  for (int index = 0; index < width; ++index) {
    const Form x = bit(a, index);
    const Form y = bit(b, index);
    if (node.op == Op::Equal) {
      result = result & ~(x ^ y);
    } else {
      // The borrow of a - b. The sign bit weighs the other way.
      result = index + 1 < width ? majority(~x, y, result) : majority(x, ~y, result);
    }
  }
  return result;
}

}  // namespace layoutcheck::engines
