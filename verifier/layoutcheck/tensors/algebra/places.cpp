// The place of a maximum, in one spelling for every order in which the values can meet.
#include <layoutcheck/tensors/algebra/algebra.h>

#include <algorithm>
#include <numeric>
#include <unordered_set>

namespace layoutcheck::tensors {

Term Algebra::placeOfMaximum(std::vector<Contender> contenders) {
  std::ranges::sort(contenders, {}, [](const Contender& each) {
    return std::pair(each.place, keyOf(each.value.form, each.value.scale));
  });
  std::unordered_set<std::uint64_t> seen;
  std::erase_if(contenders, [&](const Contender& each) {
    return !seen.insert(keyOf(each.value.form, each.value.scale)).second;
  });
  const std::int64_t first = contenders[0].place;
  std::int64_t step = 0;
  for (const Contender& each : contenders) step = std::gcd(step, each.place - first);
  if (step == 0) return integer(first);

  std::vector<Term> operands;
  for (const Contender& each : contenders) operands.push_back(each.value);
  for (const Contender& each : contenders) operands.push_back(integer((each.place - first) / step));
  const Term place = contenders.size() == 2 ? less(operands[0], operands[1])
                                            : function(FormKind::PlaceOfMaximum, operands);
  return add(integer(first), scaled(place, numbers.integer(step)));
}

std::optional<std::vector<Algebra::Contender>> Algebra::contendersFor(Term place, Term peak) {
  if (kindOf(place.form) == FormKind::Select) {
    const std::span<const Term> choice = forms_[place.form];
    if (!choice[1].isConstant() || !choice[2].isConstant()) return std::nullopt;
    place =
        scaled(add(choice[2], multiply(choice[0], subtract(choice[1], choice[2]))), place.scale);
  }
  const Facts facts = factsOf(place);
  if (!facts.integer || !(std::max(-facts.low, facts.high) < 0x1p40) || !isBounded(peak))
    return std::nullopt;
  const auto first = static_cast<std::int64_t>(facts.low),
             last = static_cast<std::int64_t>(facts.high);
  if (place.isConstant()) return std::vector<Contender>{{peak, first}};

  std::vector<Term> values;
  appendContenders(peak, values);
  const Term rest = subtract(place, integer(first));
  if (kindOf(rest.form) != FormKind::PlaceOfMaximum) {
    for (std::size_t i = 0; i < 2 && values.size() == 2; ++i) {
      std::vector<Contender> pair{{values[i], first}, {values[1 - i], last}};
      if (placeOfMaximum(pair) == place) return pair;
    }
    return std::nullopt;
  }
  const std::span<const Term> operands = forms_[rest.form];
  const std::size_t count = operands.size() / 2;
  std::vector<Contender> contenders;
  std::vector<Term> own;
  for (std::size_t i = 0; i < count; ++i) {
    const Number offset = numbers.multiply(rest.scale, operands[count + i].scale);
    contenders.push_back({operands[i], first + numbers.numerator(offset).toInt64()});
    appendContenders(operands[i], own);
  }
  if (numbers.sign(rest.scale) < 0 || maximum(own) != maximum(values)) return std::nullopt;
  return contenders;
}

}  // namespace layoutcheck::tensors
