// Exact expressions over the elements of the inputs. A kernel's Values and a formula's elements are
// both put in these terms, and equal Terms are equal numbers wherever their `conditions` hold.
//
// Sums, products and dot products are kept sorted, so that the order of the work does not show.
// Products are not multiplied out, which keeps every Term about as small as the work that made it.
// Equal numbers may thus have different Terms: the Prover looks past that.
#pragma once

#include <layoutcheck/support/inline_vector.h>
#include <layoutcheck/tensors/algebra/conditions.h>
#include <layoutcheck/tensors/algebra/numbers.h>
#include <layoutcheck/tensors/algebra/term.h>
#include <layoutcheck/tensors/buffer.h>
#include <layoutcheck/tensors/graph/tables.h>

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

namespace layoutcheck::tensors {

enum class FormKind : std::uint8_t {
  Input,
  Special,  ///< kUnit, kInfinity or kNoNumber
  Sum,      ///< Its scales are coprime integers, and the first that is no constant is positive.
  Product,
  Dot,
  /// 2 to a power. A product has at most one of each kind. A Shift's exponent is linear in maxima:
  /// it is what a softmax subtracts, and is moved out of sums and rows, where it cancels.
  Exponential,
  Shift,
  Log2,
  SquareRoot,
  Sine,
  Cosine,
  Erf,
  Rint,
  Maximum,
  IsPositive,  ///< 0 or 1
  IsZero,      ///< 0 or 1
  Select,      ///< of a condition, which is 0 or 1, and two sides
  /// Of n values and then their n places, which rise from 0: the first place that holds the
  /// maximum.
  PlaceOfMaximum,
  IsMasked,  ///< 1 if a maximum is minus infinity, and else 0
  Unmasked,  ///< that maximum, where it is not
  Parity,    ///< the XOR of bits
  Bitwise,   ///< of unsigned 16-bit words, by the table of AND, OR or XOR in `parameter`
  Floor,
  LowBits,  ///< modulo 2^parameter
  Sparse,   ///< place `parameter` of a 2:4 group, of two values and four bits of metadata
  BitsOf,   ///< the bits of a float of type `parameter`, unsigned
  FloatOf,  ///< the reverse
  Opaque,
  OpaqueInteger,
};

/// What is known of a Term, wherever it is defined.
struct Facts {
  double low = 0;
  double high = 0;
  Form leastInput = ~Form{0};
  bool integer = false;
  bool nonzero = false;
  bool partial = false;    ///< It is not known to be defined for all inputs.
  bool unbounded = false;  ///< It may be infinite, or no number.

  bool positive() const { return low >= 0 && nonzero; }
};

struct Factor {
  std::int32_t power = 1;
  Form base = kUnit;
  bool operator==(const Factor&) const = default;
};
using Factors = InlineVector<Factor, 8>;

using RowId = std::uint32_t;
/// One side of a dot product: `content` times each entry.
struct Row {
  Term content;
  RowId entries = 0;
};

struct InputElement {
  BufferId buffer = 0;
  std::int64_t offset = 0;
  auto operator<=>(const InputElement&) const = default;
};

class Algebra {
 public:
  explicit Algebra(const Buffers& buffers);
  /// Forgets all Forms but inputs. Numbers stay.
  void clear();
  std::size_t bytesUsed() const;

  Numbers numbers;
  /// What divisions, roots and logarithms need, and are not known to have.
  ConditionLog conditions;

  // Reading.

  static bool isInput(Form form) { return form >= kFirstInputForm; }
  const Buffers& buffers() const { return buffers_; }
  InputElement elementOf(Form input) const;
  FormKind kindOf(Form form) const {
    return isInput(form) ? FormKind::Input : static_cast<FormKind>(forms_.tag(form) & 0xff);
  }
  std::uint32_t parameterOf(Form form) const { return forms_.tag(form) >> 8; }
  /// Of a sum or a function.
  std::span<const Term> operandsOf(Form form) const { return forms_[form]; }
  /// Any Term is a sum, and any Form a product.
  Terms summandsOf(Term term);
  Factors factorsOf(Form form) const;
  std::pair<RowId, RowId> rowsOf(Form dot) const {
    return {forms_[dot][0].scale, forms_[dot][0].form};
  }
  std::span<const Term> entriesOf(RowId row) const;
  std::uint32_t lengthOf(RowId row) const { return rowFacts_[row].length; }
  const Facts& factsOf(Form form) const {
    return isInput(form) ? inputFacts_[elementOf(form).buffer] : facts_[form];
  }
  Facts factsOf(Term term) const;
  bool isInteger(Term term) const {
    return numbers.isInteger(term.scale) && factsOf(term.form).integer;
  }
  bool isBounded(Term term) const { return isInput(term.form) || !facts_[term.form].unbounded; }
  bool holds(const Condition& condition) const;
  /// Logs it, unless it holds.
  void require(Condition condition);
  /// Calls `visit` with each Form that this one is made of.
  template <class Visit>
  void forEachOperand(Form form, const Visit& visit) const {
    if (isInput(form)) return;
    if (kindOf(form) != FormKind::Dot) {
      for (const Term& operand : forms_[form]) visit(operand.form);
      return;
    }
    for (const RowId row : {rowsOf(form).first, rowsOf(form).second})
      for (const Term& entry : entriesOf(row)) visit(entry.form);
  }

  // Leaves.

  /// Neighbours in memory have neighbouring Forms.
  Term input(BufferId buffer, std::int64_t offset) const {
    return {kOne, static_cast<Form>(firstInputs_[buffer] + offset)};
  }
  Term integer(std::int64_t value) { return {numbers.integer(value)}; }
  /// Of any double.
  Term exactly(double value);
  /// The number that the bits mean.
  Term ofBits(Scalar type, std::uint64_t bits);

  // Sums and products.

  Term scaled(Term term, Number scale);
  Term negate(Term term) { return scaled(term, kMinusOne); }
  Term sum(std::span<const Term> terms);
  Term add(Term a, Term b) { return sum(std::array{a, b}); }
  Term subtract(Term a, Term b) { return add(a, negate(b)); }
  Term multiply(Term a, Term b);
  /// A Shift or kUnit, and the rest. Only a product of two is split.
  std::pair<Form, Term> splitShift(Term term) const;
  Term product(Number scale, Factors factors);
  Term power(Term base, int exponent);
  Term divide(Term a, Term b) { return multiply(a, power(b, -1)); }
  /// Changes `entries`.
  Row row(std::span<Term> entries);
  /// Of inputs of one buffer, in equal steps up. They are spelled out only if `entriesOf` is asked.
  Row evenRow(Form first, std::int64_t step, std::int64_t length);
  Term dot(Row a, Row b);
  /// Appends the dot products, as few as they can be joined into. Changes `pairs`.
  void appendDots(std::vector<std::pair<Row, Row>>& pairs, std::vector<Term>& terms);
  /// The same as a sum over groups of places that share factors, such as the scales of quantised
  /// weights, if it has such groups.
  std::optional<Term> splitByScales(Form dot);
  /// The square of a difference of two means, as in a step of Welford's variance, in terms of the
  /// squares of their sums. Those cancel from step to step.
  std::optional<Term> splitSquare(Term difference);
  /// A sum of this many products or more is better made with `sumOfProducts`.
  static constexpr std::size_t kManyProducts = 16;
  /// Of a[i] * b[i], as a dot product. Changes both.
  Term sumOfProducts(std::span<Term> a, std::span<Term> b);

  // Functions.

  Term exp2(Term exponent);
  /// Of terms that are all bounded.
  Term exp2OfSum(std::span<const Term> terms);
  /// `kind` is Exponential or Shift.
  Term exponential(FormKind kind, Term exponent);
  Term log2(Term x);
  Term squareRoot(Term x);
  Term tanh(Term x);
  /// The double nearest to it, here and in formulas.
  Number log2OfE();
  /// A function of which there is nothing to simplify but its symmetry.
  Term function(FormKind kind, std::span<const Term> operands, std::uint32_t parameter = 0);
  /// A function of which only the name is known. `variant` tells apart those of one name.
  Term opaque(FormKind kind, std::string_view name, std::uint8_t variant,
              std::span<const Term> operands);
  std::string_view nameOfOpaque(Form form) const { return opaqueNames_[parameterOf(form) >> 8]; }
  Term function(FormKind kind, Term x, std::uint32_t parameter = 0) {
    return function(kind, std::span(&x, 1), parameter);
  }

  /// A maximum among the operands is merged in, unless it is long and `mergeAll` is not set.
  Term maximum(std::span<const Term> terms, bool mergeAll = false);
  Term maximum(Term a, Term b) { return maximum(std::array{a, b}); }
  Term minimum(Term a, Term b) { return negate(maximum(negate(a), negate(b))); }
  /// Appends what x is the maximum of, however it is nested, or else x itself.
  void appendContenders(Term x, std::vector<Term>& terms);
  Term absolute(Term x);
  Term isPositive(Term x);
  Term isZero(Term x);
  Term less(Term a, Term b);
  Term equal(Term a, Term b);
  Term logicalNot(Term condition) { return subtract(kOneTerm, condition); }
  Term select(Term condition, Term a, Term b);
  /// The same, where `side(true)` makes a and `side(false)` makes b. A side that is never chosen is
  /// not made, and what a side needs is needed only where it is chosen.
  template <class Side>
  Term choose(Term condition, const Side& side) {
    if (condition.isConstant()) return side(!condition.isZero());
    const auto guarded = [&](bool which) {
      return conditions.guarded([&] { return which ? condition : logicalNot(condition); },
                                [&] { return side(which); });
    };
    const Term a = guarded(true);
    return select(condition, a, guarded(false));
  }
  struct Contender {
    Term value;
    std::int64_t place = 0;
  };
  /// The least place of those whose value is the greatest.
  Term placeOfMaximum(std::vector<Contender> contenders);
  /// The reverse, if `place` is known to be that of the maximum `peak`.
  std::optional<std::vector<Contender>> contendersFor(Term place, Term peak);
  Term sparse(Term first, Term second, Term metadata, int place);

  // Integers, in two's complement of no bound.

  /// If `x` takes at most two values, what is linear in it and agrees with `f` on both.
  template <class F>
  std::optional<Term> interpolate(Term x, const F& f) {
    const Facts& facts = factsOf(x.form);
    if (!facts.integer || facts.high - facts.low != 1) return std::nullopt;
    const Number low = numbers.exactly(facts.low), high = numbers.add(low, kOne);
    const Number atLow = f(Term{numbers.multiply(x.scale, low)}).scale;
    const Number atHigh = f(Term{numbers.multiply(x.scale, high)}).scale;
    const Number slope = numbers.add(atHigh, numbers.negate(atLow));
    return add({atLow}, scaled(subtract({kOne, x.form}, {low}), slope));
  }
  Term floor(Term x);
  Term ceil(Term x) { return negate(floor(negate(x))); }
  Term truncate(Term x) { return select(isPositive(negate(x)), ceil(x), floor(x)); }
  /// floor(x) in terms of a sign, if it is a step of a signed division by a constant.
  std::optional<Term> floorBySigns(Term x);
  /// floor(m n) + k n as one floor. Compilers multiply so where m + k does not fit a word.
  Term withMultiplierMended(Term x);
  Term shiftRight(Term x, int bits);
  Term shiftLeft(Term x, int bits) { return scaled(x, numbers.powerOfTwo(bits)); }
  /// Something simple that has the same low bits.
  Term congruent(Term x, int bits);
  Term lowBits(Term x, int bits);
  Term field(Term x, int at, int bits) { return lowBits(shiftRight(x, at), bits); }
  /// The low bits, read as signed or unsigned.
  Term wrap(Term x, int bits, bool isSigned);
  Term parity(std::span<const Term> bits);
  /// Of three bits: bit 4 a + 2 b + c of `table`.
  Term logic(std::uint8_t table, Term a, Term b, Term c);
  /// Each bit is bit 2 a + b of `table`, which gives 0 for two zeros and is symmetric.
  Term bitwise(std::uint8_t table, Term a, Term b);
  /// The same of unsigned 16-bit words, as one Form for a whole chain of them.
  Term bitwiseWords(std::uint8_t table, Term a, Term b);
  /// The float that has these bits, which are unsigned and fit the type.
  Term floatOf(Term bits, Scalar type);
  Term bitsOf(Term x, Scalar type);

 private:
  /// Sums and maxima up to this long are merged into those that use them. A longer one, such as a
  /// row's mean, stays whole, or each element of the row would get a copy.
  static constexpr std::size_t kShort = 32;

  struct RowFacts {
    Facts entries;
    std::uint32_t zeros = 0;  ///< their places, in `orders_`; 0 for none
    bool onlyInputs = false;
    std::uint32_t length = 0;
    std::uint32_t step = 0;  ///< from the least input, if it is an even row
  };
  struct SortedRow {
    RowId row = 0;            ///< 0 if nothing is left
    std::uint32_t order = 0;  ///< in `orders_`; 0 if nothing moved
  };
  struct Clamp {
    Term x;
    std::optional<Number> low, high;
  };

  Form intern(FormKind kind, std::span<const Term> operands, std::uint32_t parameter = 0);
  Form internProduct(const Factors& factors);
  RowId internRow(std::span<const Term> entries);
  Facts deriveFacts(Form form) const;
  Facts factsOfSum(Form form) const;
  Facts factsOfProduct(Form form) const;
  Facts factsOfDot(Form form) const;
  Facts factsOfFunction(Form form) const;
  RowFacts deriveRowFacts(std::span<const Term> entries);

  /// Whether it is a number or minus infinity.
  bool isAtMostMasked(Term x);
  bool isMaskedMaximum(Term x);
  /// f(x), for an x that may be infinite.
  Term onEitherSide(Term x, const std::function<Term(Term)>& f);
  Term unboundedSum(std::span<const Term> terms);

  void collectLikeTerms(std::vector<Term>& terms);
  std::optional<Form> onlyDotOf(Form form) const;
  void joinDots(std::vector<Term>& terms);
  void orient(Row& a, Row& b) const;
  RowId concatenate(std::span<const RowId> rows);
  Term sumOfSorted(std::vector<Term>& terms);
  Form without(Form form, const Factors& common);
  Factors commonFactors(std::span<const Term> entries) const;
  SortedRow sortRow(RowId row, std::uint32_t otherZeros);

  std::uint32_t groupsOf(RowId row);
  std::uint32_t jointGroups(std::uint32_t a, std::uint32_t b);
  std::span<const Row> partsOf(RowId row, std::uint32_t groups);

  Clamp asClamp(Term term);
  Term maximumOfFew(Terms terms);
  std::optional<Number> reciprocalMeantBy(Term x);
  bool isLongMultiplier(Number scale) const;
  /// Whether `sign` is -1 where x is negative, and else 0.
  bool isSignOf(Form sign, Form x) const;
  Term plainFloor(Term x);
  Term floorOfSummand(Term x);
  std::optional<Term> lowBitsByRange(Term x, int bits);
  Term bitwiseWithConstant(std::uint8_t table, Term x, const Integer& constant);
  std::optional<Term> floatInOneBinade(Term bits, Scalar type);
  std::optional<Term> floatOfOneBit(Term bits, Scalar type);
  std::optional<Term> floatOfExponent(Term bits, Scalar type);

  const Buffers& buffers_;
  std::vector<Form> firstInputs_;
  std::vector<Facts> inputFacts_;
  std::vector<std::string> opaqueNames_;
  Number log2OfE_ = kZero;

  SequenceTable<Term> forms_;  ///< tagged with kind and parameter
  Chunks<Facts> facts_;
  Chunks<Form> firstUsers_;  ///< as for nodes: see Node::firstUser
  Memo<Term> shiftProducts_;
  Memo<bool> masks_;
  int maskDepth_ = 0;
  SequenceTable<Term>
      rows_;  ///< An even row is its first entry and its step, tagged with its length.
  mutable std::unordered_map<RowId, std::vector<Term>> spelledRows_;
  mutable std::size_t spelledEntries_ = 0;
  Chunks<RowFacts> rowFacts_;
  SequenceTable<std::uint32_t> orders_;  ///< sequences of places, or of rows
  Memo<SortedRow> sortedRows_;
  Memo<RowId> permutedRows_, joinedRows_;
  Memo<std::uint32_t> groups_, jointGroups_;  ///< in `orders_`, the group of each place; 0 for one
  Memo<std::uint32_t> partsByRow_;
  SequenceTable<Row> parts_;
  std::vector<std::vector<Term>> spareVectors_;
};

}  // namespace layoutcheck::tensors
