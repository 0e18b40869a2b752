// The table of Forms, and what is known of each.
#include <layoutcheck/program/arithmetic.h>
#include <layoutcheck/support/error.h>
#include <layoutcheck/tensors/algebra/algebra.h>
#include <layoutcheck/tensors/algebra/float_format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

namespace layoutcheck::tensors {

namespace {

constexpr double kHuge = std::numeric_limits<double>::infinity();

// Bounds are rounded outward. A small whole number is taken to be exact, as it is when its
// operands are whole.
bool isSmallWhole(double x) {
  return std::abs(x) < 0x1p48 && static_cast<double>(static_cast<std::int64_t>(x)) == x;
}
double roundedUp(double x) {
  if (isSmallWhole(x)) return x;
  return x == -kHuge ? std::numeric_limits<double>::lowest() : x + std::abs(x) * 0x1p-50;
}
double roundedDown(double x) { return -roundedUp(-x); }

double productAtMost(double a, double b) {
  if (a == 0 || b == 0) return 0;
  if (std::abs(a) == 1 || std::abs(b) == 1) return a * b;
  if (std::abs(a * b) > 0x1p-900) return roundedUp(a * b);
  return (a < 0) == (b < 0) ? 0x1p-899 : 0;
}

void multiplyRange(Facts& facts, double low, double high) {
  const double a = facts.low, b = facts.high;
  if (low >= 0) {
    facts.high = productAtMost(b, b < 0 ? low : high);
    facts.low = -productAtMost(-a, a > 0 ? low : high);
    return;
  }
  facts.high = std::max({productAtMost(a, low), productAtMost(a, high), productAtMost(b, low),
                         productAtMost(b, high)});
  facts.low = -std::max({productAtMost(-a, low), productAtMost(-a, high), productAtMost(-b, low),
                         productAtMost(-b, high)});
}

/// All but the range.
void inherit(Facts& facts, const Facts& operand) {
  facts.leastInput = std::min(facts.leastInput, operand.leastInput);
  facts.integer = facts.integer && operand.integer;
  facts.partial = facts.partial || operand.partial;
  facts.unbounded = facts.unbounded || operand.unbounded;
}

void widenRange(Facts& facts, const Facts& operand) {
  facts.low = std::min(facts.low, operand.low);
  facts.high = std::max(facts.high, operand.high);
}

Facts raised(Facts base, int power) {
  if (power < 0) {
    base.partial = base.partial || !base.nonzero;
    base.nonzero = true;
    base.integer = false;
    const double low = base.low, high = base.high;
    const bool straddles = low < 0 && high > 0;
    base.low = straddles || high == 0 ? -kHuge : roundedDown(1 / high);
    base.high = straddles || low == 0 ? kHuge : roundedUp(1 / low);
    return raised(base, -power);
  }
  if (power == 1) return base;
  Facts result = raised(base, power / 2);
  multiplyRange(result, result.low, result.high);
  result.low = std::max(result.low, 0.0);
  if (power % 2 != 0) multiplyRange(result, base.low, base.high);
  return result;
}

Facts factsOfType(Scalar type) {
  const int bits = program::bitsOf(type);
  if (program::isSigned(type))
    return {.low = -std::ldexp(1, bits - 1), .high = std::ldexp(1, bits - 1) - 1, .integer = true};
  if (!program::isFloat(type)) return {.high = std::ldexp(1, bits) - 1, .integer = true};
  if (type == Scalar::E8M0) return {.low = 0x1p-127, .high = 0x1p127, .nonzero = true};
  const double largest = formatOf(type).largest;
  return {.low = type == Scalar::UE4M3 ? 0 : -largest, .high = largest};
}

}  // namespace

Algebra::Algebra(const Buffers& buffers) : buffers_(buffers) {
  std::uint64_t next = kFirstInputForm;
  for (BufferId id = 0; id < buffers.size(); ++id) {
    firstInputs_.push_back(static_cast<Form>(next));
    inputFacts_.push_back(factsOfType(buffers[id].type));
    // The last word may be partly past the end.
    if (buffers[id].role != Role::Output) next += buffers[id].extent() + 128;
    if (next >> 32 != 0)
      throw Undecided{"The inputs have over 2^31 elements. Prove a smaller launch."};
  }
  clear();
}

void Algebra::clear() {
  conditions.clear();
  forms_.clear();
  facts_.clear();
  rows_.clear();
  rowFacts_.clear();
  spelledRows_.clear();
  spelledEntries_ = 0;
  firstUsers_.clear();
  firstUsers_.add(0);
  shiftProducts_.clear();
  masks_.clear();
  maskDepth_ = 0;
  orders_.clear();
  sortedRows_.clear();
  permutedRows_.clear();
  joinedRows_.clear();
  groups_.clear();
  jointGroups_.clear();
  partsByRow_.clear();
  parts_.clear();
  facts_.add({});
  rowFacts_.add({});
  for (const Form form : {kUnit, kInfinity, kNoNumber}) intern(FormKind::Special, {}, form);
}

std::size_t Algebra::bytesUsed() const {
  return forms_.bytesUsed() + facts_.bytesUsed() + rows_.bytesUsed() + rowFacts_.bytesUsed() +
         orders_.bytesUsed() + sortedRows_.bytesUsed() + permutedRows_.bytesUsed() +
         joinedRows_.bytesUsed() + parts_.bytesUsed() + conditions.bytesUsed() +
         firstUsers_.bytesUsed() + spelledEntries_ * sizeof(Term);
}

InputElement Algebra::elementOf(Form input) const {
  auto buffer = static_cast<BufferId>(firstInputs_.size() - 1);
  while (firstInputs_[buffer] > input) --buffer;
  return {buffer, input - firstInputs_[buffer]};
}

Term Algebra::exactly(double value) {
  if (std::isnan(value)) return kNoNumberTerm;
  if (std::isinf(value)) return {value > 0 ? kOne : kMinusOne, kInfinity};
  return {numbers.exactly(value)};
}

Term Algebra::ofBits(Scalar type, std::uint64_t bits) {
  if (program::isFloat(type) || program::bitsOf(type) < 64)
    return exactly(program::numberOf(type, bits));
  const Integer value = static_cast<std::int64_t>(bits);
  return {
      numbers.fraction(type == Scalar::U64 && value < 0 ? value + (Integer(1) << 64) : value, 1)};
}

Form Algebra::intern(FormKind kind, std::span<const Term> operands, std::uint32_t parameter) {
  const std::uint32_t tag = parameter << 8 | static_cast<std::uint32_t>(kind);
  Form latest = 0;
  if (kind != FormKind::Dot && operands.size() <= 3)
    for (const Term& operand : operands)
      latest = std::max(latest, isInput(operand.form) ? 0 : operand.form);
  if (latest != 0 && firstUsers_[latest] == 0) firstUsers_[latest] = forms_.append(operands, tag);
  const Form form = latest != 0 && forms_.holds(firstUsers_[latest], operands, tag)
                        ? firstUsers_[latest]
                        : forms_.intern(operands, tag);
  if (form == facts_.size()) {
    firstUsers_.add(0);
    if (form >= 1 << 26) throw Undecided{"One element's value takes too much memory to compare."};
    Facts facts = deriveFacts(form);
    facts.nonzero = facts.nonzero || facts.low > 0 || facts.high < 0;
    facts_.add(facts);
  }
  return form;
}

Form Algebra::internProduct(const Factors& factors) {
  if (factors.empty()) return kUnit;
  if (factors.size() == 1 && factors[0].power == 1) return factors[0].base;
  Terms stored;
  for (const Factor& factor : factors) stored.push_back(std::bit_cast<Term>(factor));
  return intern(FormKind::Product, {stored.data(), stored.size()});
}

Factors Algebra::factorsOf(Form form) const {
  Factors factors;
  if (kindOf(form) == FormKind::Product) {
    for (const Term& stored : forms_[form]) factors.push_back(std::bit_cast<Factor>(stored));
  } else if (form != kUnit) {
    factors.push_back({1, form});
  }
  return factors;
}

Terms Algebra::summandsOf(Term term) {
  if (kindOf(term.form) != FormKind::Sum) return term.isZero() ? Terms{} : Terms{term};
  Terms summands(forms_[term.form]);
  for (Term& summand : summands) summand.scale = numbers.multiply(summand.scale, term.scale);
  return summands;
}

Facts Algebra::factsOf(Term term) const {
  Facts facts = factsOf(term.form);
  if (isInput(term.form)) facts.leastInput = term.form;
  if (term.scale == kOne) return facts;
  facts.integer = facts.integer && numbers.isInteger(term.scale);
  facts.nonzero = facts.nonzero && term.scale != kZero;
  const double scale = numbers.toDouble(term.scale);
  if (numbers.isDouble(term.scale)) {
    multiplyRange(facts, scale, scale);
  } else {
    const double most = std::max(std::abs(scale), 0x1p-900) * (1 + 0x1p-50);
    const double least = most < 0x1p-899 ? 0 : std::min(most, 0x1p1000) * (1 - 0x1p-49);
    const bool negative = numbers.sign(term.scale) < 0;
    multiplyRange(facts, negative ? -most : least, negative ? -least : most);
  }
  return facts;
}

bool Algebra::holds(const Condition& condition) const {
  if (condition.kind == Condition::Finite) return condition.term.isConstant();
  const Facts facts = factsOf(condition.term);
  if (condition.kind == Condition::Unsigned) return facts.low >= 0;
  return (condition.kind == Condition::NotNegative || facts.nonzero) &&
         (condition.kind == Condition::Nonzero || facts.low >= 0);
}

void Algebra::require(Condition condition) {
  if (holds(condition)) return;
  if (condition.kind == Condition::Nonzero && kindOf(condition.term.form) == FormKind::Sum) {
    const Term opposite = logicalNot(condition.term);
    if (opposite.scale == kOne && kindOf(opposite.form) == FormKind::IsZero)
      condition.term = forms_[opposite.form][0];
  }
  conditions.add(condition);
}

Facts Algebra::deriveFacts(Form form) const {
  switch (kindOf(form)) {
    case FormKind::Special:
      if (form == kUnit) return {.low = 1, .high = 1, .integer = true};
      return {.low = -kHuge, .high = kHuge, .unbounded = true};
    case FormKind::Sum: return factsOfSum(form);
    case FormKind::Product: return factsOfProduct(form);
    case FormKind::Dot: return factsOfDot(form);
    default: return factsOfFunction(form);
  }
}

Facts Algebra::factsOfSum(Form form) const {
  Facts facts{.integer = true};
  bool noneNegative = true, nonePositive = true, someNonzero = false;
  for (const Term& summand : forms_[form]) {
    const Facts each = factsOf(summand);
    inherit(facts, each);
    facts.low = roundedDown(facts.low + each.low);
    facts.high = roundedUp(facts.high + each.high);
    noneNegative = noneNegative && each.low >= 0;
    nonePositive = nonePositive && each.high <= 0;
    someNonzero = someNonzero || each.nonzero;
  }
  facts.nonzero = someNonzero && (noneNegative || nonePositive);
  // What is added only to negative numbers does not raise the top of their range.
  const std::span<const Term> summands = forms_[form];
  for (std::size_t i = 0; i < 2 && summands.size() == 2; ++i) {
    if (!isSignOf(summands[i].form, summands[1 - i].form) || !numbers.isDouble(summands[i].scale))
      continue;
    const Facts x = factsOf(summands[1 - i]);
    const double step = -numbers.toDouble(summands[i].scale);
    if (numbers.sign(summands[1 - i].scale) > 0 && step > 0) facts.high = std::max(x.high, step);
    if (numbers.sign(summands[1 - i].scale) < 0 && step < 0) facts.low = std::min(x.low, step);
  }
  return facts;
}

Facts Algebra::factsOfProduct(Form form) const {
  Facts facts{.low = 1, .high = 1, .integer = true, .nonzero = true};
  for (const Term& stored : forms_[form]) {
    const Facts each =
        raised(factsOf(Term{kOne, stored.form}), std::bit_cast<Factor>(stored).power);
    inherit(facts, each);
    multiplyRange(facts, each.low, each.high);
    facts.nonzero = facts.nonzero && each.nonzero;
  }
  return facts;
}

Facts Algebra::factsOfDot(Form form) const {
  const auto [a, b] = rowsOf(form);
  Facts facts = rowFacts_[a].entries;
  const Facts& other = rowFacts_[b].entries;
  inherit(facts, other);
  multiplyRange(facts, other.low, other.high);
  if (a == b) facts.low = std::max(facts.low, 0.0);
  facts.nonzero = facts.nonzero && other.nonzero && (facts.low >= 0 || facts.high <= 0);
  const auto length = static_cast<double>(lengthOf(a));
  multiplyRange(facts, length, length);
  return facts;
}

Facts Algebra::factsOfFunction(Form form) const {
  const std::span<const Term> operands = forms_[form];
  const FormKind kind = kindOf(form);
  Facts facts{.low = -kHuge, .high = -kHuge, .integer = true};
  bool somePositive = false;
  for (const Term& operand : operands) {
    const Facts each = factsOf(operand);
    inherit(facts, each);
    facts.low = std::max(facts.low, each.low);
    facts.high = std::max(facts.high, each.high);
    somePositive = somePositive || each.positive();
  }
  const auto within = [&](double low, double high, bool integer, bool nonzero = false) {
    facts.low = low;
    facts.high = high;
    facts.integer = integer;
    facts.nonzero = nonzero;
    return facts;
  };
  switch (kind) {
    case FormKind::Exponential:
    case FormKind::Shift:
      return within(facts.low >= 0 ? 1 : 0, facts.high <= 0 ? 1 : kHuge, false, true);
    case FormKind::Log2:
      facts.partial = facts.partial || !somePositive;
      return within(facts.low >= 1 ? 0 : -kHuge, kHuge, false);
    case FormKind::SquareRoot:
      facts.partial = facts.partial || facts.low < 0;
      return within(0, kHuge, false, somePositive);
    case FormKind::Sine:
    case FormKind::Cosine:
    case FormKind::Erf: return within(-1, 1, false);
    case FormKind::Rint: return within(std::floor(facts.low), std::ceil(facts.high), true);
    case FormKind::Floor: return within(std::floor(facts.low), std::floor(facts.high), true);
    case FormKind::Maximum: {
      const bool isAbsolute = operands.size() == 2 && operands[0].form == operands[1].form &&
                              numbers.sign(operands[0].scale) != numbers.sign(operands[1].scale);
      return within(isAbsolute ? std::max(facts.low, 0.0) : facts.low, facts.high, facts.integer,
                    somePositive);
    }
    case FormKind::PlaceOfMaximum: return within(0, numbers.toDouble(operands.back().scale), true);
    case FormKind::IsMasked:
    case FormKind::Unmasked:
      facts.unbounded = false;
      return kind == FormKind::IsMasked ? within(0, 1, true) : within(-kHuge, kHuge, false);
    case FormKind::Bitwise: return within(0, facts.high < 256 ? 255 : 65535, true);
    case FormKind::Parity:
    case FormKind::IsPositive:
    case FormKind::IsZero: return within(0, 1, true);
    case FormKind::Select:
    case FormKind::Sparse: {
      const bool selects = kind == FormKind::Select;
      Facts a = factsOf(operands[selects ? 1 : 0]);
      const Facts b = factsOf(operands[selects ? 2 : 1]);
      widenRange(a, b);
      if (!selects) widenRange(a, {});
      return within(a.low, a.high, a.integer && b.integer, selects && a.nonzero && b.nonzero);
    }
    case FormKind::LowBits: return within(0, std::ldexp(1, int(parameterOf(form))) - 1, true);
    case FormKind::BitsOf: {
      const auto type = static_cast<Scalar>(parameterOf(form));
      const bool finiteScale = type == Scalar::E8M0 && isInput(operands[0].form);
      return within(0, std::ldexp(1, program::bitsOf(type)) - (finiteScale ? 2 : 1), true);
    }
    case FormKind::FloatOf: {
      const auto type = static_cast<Scalar>(parameterOf(form));
      facts.partial = facts.partial || !formatOf(type).alwaysFinite;
      return within(factsOfType(type).low, factsOfType(type).high, false);
    }
    default: return within(-kHuge, kHuge, kind == FormKind::OpaqueInteger);
  }
}

Algebra::RowFacts Algebra::deriveRowFacts(std::span<const Term> entries) {
  Form least = ~Form{0}, most = 0;
  Number scales = 0;
  for (const Term& entry : entries) {
    least = std::min(least, entry.form);
    most = std::max(most, entry.form);
    scales |= entry.scale ^ kOne;
  }
  if (isInput(least) && scales == 0 && elementOf(least).buffer == elementOf(most).buffer)
    return {.entries = factsOf(Term{kOne, least}), .onlyInputs = true};

  RowFacts facts{{.low = kHuge, .high = -kHuge, .integer = true, .nonzero = true}, 0, true};
  std::vector<std::uint32_t> zeros;
  for (std::uint32_t i = 0; i < entries.size(); ++i) {
    if (entries[i].isZero()) zeros.push_back(i);
    const Facts each = factsOf(entries[i]);
    inherit(facts.entries, each);
    widenRange(facts.entries, each);
    facts.entries.nonzero = facts.entries.nonzero && each.nonzero;
    facts.onlyInputs = facts.onlyInputs && (isInput(entries[i].form) || entries[i].isZero());
  }
  if (!zeros.empty()) facts.zeros = orders_.intern(zeros);
  return facts;
}

RowId Algebra::internRow(std::span<const Term> entries) {
  if (entries.size() > 1 && isInput(entries[0].form) && entries[0].scale == kOne &&
      entries[0].form < entries[1].form) {
    const Form step = entries[1].form - entries[0].form;
    const auto breaks = [&](Term a, Term b) {
      return b.scale != kOne || b.form - a.form != step || b.form < a.form;
    };
    if (std::ranges::adjacent_find(entries, breaks) == entries.end() &&
        elementOf(entries[0].form).buffer == elementOf(entries.back().form).buffer)
      return evenRow(entries[0].form, step, std::ssize(entries)).entries;
  }
  const RowId row = rows_.intern(entries);
  if (row == rowFacts_.size()) {
    rowFacts_.add(deriveRowFacts(entries));
    rowFacts_[row].length = static_cast<std::uint32_t>(entries.size());
  }
  return row;
}

Row Algebra::evenRow(Form first, std::int64_t step, std::int64_t length) {
  const Term entry{kOne, first}, stored{static_cast<std::uint32_t>(step), first};
  if (length == 1) return {kOneTerm, internRow({&entry, 1})};
  const RowId row = rows_.intern({&stored, 1}, static_cast<std::uint32_t>(length));
  if (row == rowFacts_.size())
    rowFacts_.add({factsOf(entry), 0, true, rows_.tag(row), stored.scale});
  return {kOneTerm, row};
}

std::span<const Term> Algebra::entriesOf(RowId row) const {
  const RowFacts& facts = rowFacts_[row];
  if (facts.step == 0) return rows_[row];
  std::vector<Term>& entries = spelledRows_[row];
  if (entries.empty()) {
    for (std::uint32_t i = 0; i < facts.length; ++i)
      entries.push_back({kOne, facts.entries.leastInput + i * facts.step});
    spelledEntries_ += facts.length;
  }
  return entries;
}

}  // namespace layoutcheck::tensors
