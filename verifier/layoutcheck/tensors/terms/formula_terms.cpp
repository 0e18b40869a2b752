#include <layoutcheck/support/error.h>
#include <layoutcheck/tensors/terms/formula_terms.h>
#include <layoutcheck/tensors/terms/literals.h>

#include <algorithm>
#include <cmath>

namespace layoutcheck::tensors {

namespace {

/// A key is a node's id and an index.
constexpr int kIndexBits = 42;

bool onlyMoves(const Formula& formula) {
  return formula.as<node::View>() || formula.as<node::Gather>() ||
         formula.as<node::Concatenation>();
}

}  // namespace

FormulaNodes::FormulaNodes(const std::vector<Expected>& outputs) {
  for (const Expected& output : outputs) add(output.value.formula(), false);
  if (nodes_.size() >> (64 - kIndexBits) != 0) throw Undecided{"The formula has too many parts."};
}

void FormulaNodes::add(const Formula& formula, bool repeated) {
  const auto [entry, isNew] = uses_.try_emplace(&formula);
  if (!isNew && (entry->second.repeated || !onlyMoves(formula))) {
    entry->second.repeated = true;
    return;
  }
  Use& use = entry->second;
  use.repeated = repeated || !isNew;
  const auto* view = formula.as<node::View>();
  const bool repeats =
      (onlyMoves(formula) && use.repeated) || formula.as<node::Gather>() ||
      formula.as<node::Expansion24>() ||
      (view && std::ranges::count(view->digits, 0, &node::View::Digit::stride) != 0);
  for (const Expression& operand : formula.operands) add(operand.formula(), repeats);
  if (!isNew) return;
  use.id = static_cast<std::uint32_t>(nodes_.size());
  nodes_.push_back(&formula);
}

void FormulaTerms::clear() {
  elements_.clear();
  rows_.clear();
}

std::uint64_t FormulaTerms::keyAt(const Formula& formula, std::int64_t index) const {
  if (index >> kIndexBits != 0) throw Undecided{"A part of the formula has too many elements."};
  return std::uint64_t{nodes_.useOf(formula).id} << kIndexBits | index;
}

Term FormulaTerms::at(const Formula& whole, std::int64_t place) {
  const FormulaElement origin = originOf(whole, place);
  const Formula& formula = *origin.formula;
  const std::int64_t index = origin.index;
  if (const auto* memory = formula.as<node::Memory>()) {
    return memory->producer ? memory_.after({memory->producer.get(), memory->id}, index)
                            : memory_.before(memory->id, index);
  }
  if (const auto* constant = formula.as<node::Constant>()) {
    if (formula.kind != Kind::Real) return algebra_.integer(constant->integers[index]);
    const double value = constant->reals[index];
    if (!std::isfinite(value) || static_cast<float>(value) == value) return algebra_.exactly(value);
  }
  patience_.spend();
  if (const auto* scanned = formula.as<node::Scan>()) return scan(formula, *scanned, index);
  if (!nodes_.useOf(formula).repeated) return derive(formula, index);
  return algebra_.conditions.remember(elements_, keyAt(formula, index),
                                      [&] { return derive(formula, index); });
}

std::vector<Term> FormulaTerms::rowAt(const Formula& formula, std::int64_t which,
                                      std::int64_t length) {
  if (length > 1 << 26) throw Undecided{"The formula combines too many elements into one."};
  patience_.spend(length / 8);
  std::vector<Term> entries(length);
  if (const auto even = evenInputs(formula, which, length)) {
    for (std::int64_t i = 0; i < length; ++i)
      entries[i] = {kOne, static_cast<Form>(even->first + i * even->second)};
  } else {
    for (std::int64_t i = 0; i < length; ++i) entries[i] = at(formula, which * length + i);
  }
  return entries;
}

std::optional<std::pair<Form, std::int64_t>> FormulaTerms::evenInputs(const Formula& formula,
                                                                      std::int64_t which,
                                                                      std::int64_t length) const {
  const auto* view = formula.as<node::View>();
  const auto* memory = (view ? formula.operand() : formula).as<node::Memory>();
  const std::optional<std::int64_t> stride = view ? view->strideInRowsOf(length) : 1;
  if (!memory || memory->producer || !isFree(memory->buffer()) || !stride) return std::nullopt;
  return std::pair(
      algebra_.input(memory->id, view ? view->place(which * length) : which * length).form,
      *stride);
}

Term FormulaTerms::derive(const Formula& formula, std::int64_t index) {
  if (const auto* constant = formula.as<node::Constant>())
    return {algebra_.numbers.meantBy(constant->reals[index])};
  if (const auto* each = formula.as<node::Elementwise>())
    return elementwise(formula, each->function, index);
  if (const auto* reduced = formula.as<node::Reduction>())
    return reduction(formula, *reduced, index);
  if (const auto* product = formula.as<node::Contraction>()) {
    const auto row = [&](int side, std::int64_t which) {
      return algebra_.conditions.remember(rows_, keyAt(formula, 2 * which + side), [&] {
        const auto even = evenInputs(formula.operand(side), which, product->length);
        if (even && even->second > 0)
          return algebra_.evenRow(even->first, even->second, product->length);
        std::vector<Term> entries = rowAt(formula.operand(side), which, product->length);
        return algebra_.row(entries);
      });
    };
    const Row left = row(0, product->leftRow(index));
    return algebra_.dot(left, row(1, product->rightRow(index)));
  }
  if (const auto* cast = formula.as<node::Cast>()) {
    if (program::isFloat(cast->type)) {
      const Term bits = algebra_.lowBits(at(formula.operand(), index), program::bitsOf(cast->type));
      if (cast->type != Scalar::UE4M3) return algebra_.floatOf(bits, cast->type);
      const Term scale = algebra_.floatOf(bits, Scalar::E4M3);
      algebra_.require({Condition::Unsigned, scale});
      return scale;
    }
    return algebra_.wrap(unary(Function::Trunc, at(formula.operand(), index)),
                         program::bitsOf(cast->type), program::isSigned(cast->type));
  }
  const auto& sparse = std::get<node::Expansion24>(formula.node);
  const Term first = at(formula.operand(0), sparse.firstValue(index));
  const Term second = at(formula.operand(0), sparse.firstValue(index) + 1);
  const Term metadata =
      algebra_.field(at(formula.operand(1), sparse.word(index)), sparse.shift(index), 4);
  return algebra_.sparse(first, second, metadata, static_cast<int>(index % 4));
}

Term FormulaTerms::elementwise(const Formula& formula, Function function, std::int64_t index) {
  const Term x = at(formula.operand(0), index);
  if (formula.operands.size() == 1) return unary(function, x);
  if (function != Function::Where) return binary(function, x, at(formula.operand(1), index));
  return algebra_.choose(x, [&](bool first) { return at(formula.operand(first ? 1 : 2), index); });
}

Term FormulaTerms::unary(Function function, Term x) {
  switch (function) {
    case Function::Negative: return algebra_.negate(x);
    case Function::Absolute: return algebra_.absolute(x);
    case Function::Floor: return algebra_.floor(x);
    case Function::Ceil: return algebra_.ceil(x);
    case Function::Trunc: return algebra_.truncate(x);
    case Function::Rint: return algebra_.function(FormKind::Rint, x);
    default: return realFunction(algebra_, function, x, nullptr);
  }
}

Term FormulaTerms::raise(Term base, Term exponent) {
  Numbers& numbers = algebra_.numbers;
  if (exponent.isConstant() && std::abs(numbers.toDouble(exponent.scale)) <= 1024) {
    const double times = numbers.toDouble(exponent.scale);
    if (numbers.isInteger(exponent.scale)) return algebra_.power(base, static_cast<int>(times));
    if (numbers.denominator(exponent.scale) == 2)
      return algebra_.power(unary(Function::Sqrt, base), static_cast<int>(2 * times));
  } else if (!base.isConstant() || numbers.sign(base.scale) <= 0) {
    return algebra_.opaque(FormKind::Opaque, "power", 0, std::array{base, exponent});
  }
  // The logarithm is only a way to spell it: 0 has a positive power.
  const bool takesZero = exponent.isConstant() && numbers.sign(exponent.scale) > 0;
  return algebra_.choose(takesZero ? algebra_.isZero(base) : Term{}, [&](bool zero) {
    return zero ? Term{}
                : unary(Function::Exp2, algebra_.multiply(unary(Function::Log2, base), exponent));
  });
}

Term FormulaTerms::binary(Function function, Term a, Term b) {
  Numbers& numbers = algebra_.numbers;
  switch (function) {
    case Function::Add: return algebra_.add(a, b);
    case Function::Subtract: return algebra_.subtract(a, b);
    case Function::Multiply: return algebra_.multiply(a, b);
    case Function::Divide: return algebra_.divide(a, b);
    case Function::Maximum: return algebra_.maximum(a, b);
    case Function::Minimum: return algebra_.minimum(a, b);
    case Function::Power: return raise(a, b);
    case Function::FloorDivide: return algebra_.floor(algebra_.divide(a, b));
    case Function::Remainder:
      if (b.isConstant() && algebra_.isInteger(a) && numbers.exponentOfTwo(b.scale))
        return algebra_.lowBits(a, *numbers.exponentOfTwo(b.scale));
      return algebra_.subtract(a, algebra_.multiply(b, binary(Function::FloorDivide, a, b)));
    case Function::Less: return algebra_.less(a, b);
    case Function::LessEqual: return algebra_.logicalNot(algebra_.less(b, a));
    case Function::Equal: return algebra_.equal(a, b);
    case Function::BitwiseAnd: return algebra_.bitwise(0b1000, a, b);
    case Function::BitwiseOr: return algebra_.bitwise(0b1110, a, b);
    case Function::BitwiseXor: return algebra_.bitwise(0b0110, a, b);
    default: break;
  }
  const double by = numbers.toDouble(b.scale);
  if (!b.isConstant() || by < 0 || by > 1024) {
    return algebra_.opaque(FormKind::OpaqueInteger, nameOf(function), 0, std::array{a, b});
  }
  return function == Function::LeftShift ? algebra_.shiftLeft(a, static_cast<int>(by))
                                         : algebra_.shiftRight(a, static_cast<int>(by));
}

Term FormulaTerms::reduction(const Formula& formula, const node::Reduction& reduction,
                             std::int64_t index) {
  const Formula& operand = formula.operand();
  const auto* each = operand.as<node::Elementwise>();
  if (reduction.function == Function::Add && each && each->function == Function::Multiply &&
      reduction.length >= std::int64_t{Algebra::kManyProducts}) {
    std::vector<Term> left = rowAt(operand.operand(0), index, reduction.length);
    std::vector<Term> right = rowAt(operand.operand(1), index, reduction.length);
    return algebra_.sumOfProducts(left, right);
  }
  std::vector<Term> terms = rowAt(operand, index, reduction.length);
  switch (reduction.function) {
    case Function::Add: return algebra_.sum(terms);
    case Function::Maximum: return algebra_.maximum(terms);
    case Function::Minimum:
      for (Term& term : terms) term = algebra_.negate(term);
      return algebra_.negate(algebra_.maximum(terms));
    default:
      for (std::size_t step = 1; step < terms.size(); step *= 2)
        for (std::size_t i = 0; i + step < terms.size(); i += 2 * step)
          terms[i] = algebra_.multiply(terms[i], terms[i + step]);
      return terms[0];
  }
}

Term FormulaTerms::scan(const Formula& formula, const node::Scan& scan, std::int64_t index) {
  std::int64_t at = index;
  while (at % scan.length != 0 && elements_.find(keyAt(formula, at)) == nullptr) --at;
  ConditionLog& conditions = algebra_.conditions;
  Conditional<Term> total = elements_.get(keyAt(formula, at), [&] {
    return conditions.apart([&] { return this->at(formula.operand(), at); });
  });
  while (at++ < index) {
    patience_.spend(8);
    total = conditions.apart([&] {
      return binary(scan.function, conditions.use(total), this->at(formula.operand(), at));
    });
    elements_.set(keyAt(formula, at), total);
  }
  return conditions.use(total);
}

}  // namespace layoutcheck::tensors
