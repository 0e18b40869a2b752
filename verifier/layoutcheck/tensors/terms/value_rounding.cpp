// Where rounding cannot be set aside: it decides a comparison or a whole number for inputs that are
// in no way rare, or it takes most of a constant.
#include <layoutcheck/tensors/library.h>
#include <layoutcheck/tensors/terms/value_terms.h>

#include <algorithm>
#include <cmath>
#include <unordered_set>

namespace layoutcheck::tensors {

using program::isFloat;

namespace {

constexpr int kMostExactSteps = 12;
/// Multiples of 1 / n, for an even n, lie halfway between whole numbers often, up to this n.
constexpr int kMostOftenTied = 256;

/// Whether its result is one of its operands, but for the sign and the type.
bool passesOn(const Operation& operation) {
  switch (operation.opcode) {
    case Opcode::Convert:
      return isFloat(operation.source) && isFloat(operation.type) &&
             program::bitsOf(operation.source) < program::bitsOf(operation.type);
    case Opcode::Select:
    case Opcode::Negate:
    case Opcode::Absolute:
    case Opcode::Minimum:
    case Opcode::Maximum: return true;
    default: return false;
  }
}

/// x, of x + copysign(0.5, x) rounded toward zero, which roundf then cuts down.
std::optional<Value> lessHalfOutward(const Graph& graph, Value value) {
  constexpr Value kHalf = 0x3f000000;
  const Node* sum = graph.wholeNode(value);
  if (sum == nullptr || sum->kind() != NodeKind::Arithmetic || sum->opcode() != Opcode::Add ||
      sum->type() != Scalar::F32 || sum->operation().saturate ||
      sum->operation().rounding != program::Rounding::TowardZero)
    return std::nullopt;
  for (const int i : {0, 1}) {
    const Node* half = graph.wholeNode(sum->operands[i]);
    if (half != nullptr && half->label == labelOf({Opcode::CopySign, Scalar::F32, Scalar::F32}) &&
        half->operands[0] == kHalf && half->operands[1] == sum->operands[1 - i])
      return half->operands[1];
  }
  return std::nullopt;
}

}  // namespace

std::optional<int> rounderOf(const Node& node) {
  const auto rounds = [&](int i) {
    return isNumber(node.operands[i]) && (node.operands[i] & 0x7fbffc00) == 0x4b000000;
  };
  if (node.type() != Scalar::F32) return std::nullopt;
  if (node.opcode() == Opcode::MultiplyAdd) return rounds(2) ? std::optional(2) : std::nullopt;
  if (node.opcode() != Opcode::Add && node.opcode() != Opcode::Subtract) return std::nullopt;
  return rounds(0) ? std::optional(0) : rounds(1) ? std::optional(1) : std::nullopt;
}

bool ValueTerms::isExact(Value value, Scalar type, int& steps) {
  if (!isFloat(type)) return true;
  if (isNumber(value)) return literals_.read(type, value) == algebra_.ofBits(type, value);
  const Node* node = graph_.wholeNode(value);
  if (node != nullptr && node->kind() == NodeKind::Call)
    return libraryFunctions()[node->table()].name == "round";
  if (node == nullptr || node->kind() != NodeKind::Arithmetic) {
    const Buffers& buffers = algebra_.buffers();
    const auto isComputed = [&](Code code) {
      const Mix mix = graph_.mixOf(code);
      return std::ranges::any_of(mix.pieces(), [&](const Piece& piece) {
        return !isInput(piece.source) || buffers[buffers.ownerOf(piece.source)].producer;
      });
    };
    return !isAccumulator(value) && !isComputed(lowCode(value)) && !isComputed(highCode(value));
  }
  // Bits that an integer operation made, and a whole number that a float was rounded to, are as
  // they are.
  const Operation operation = node->operation();
  const bool selects = operation.opcode == Opcode::Select;
  if ((!isFloat(operation.type) && !selects) || operation.opcode == Opcode::RoundToInteger)
    return true;
  if (++steps > kMostExactSteps || operation.rounding == program::Rounding::Approximate)
    return false;
  for (int i = 0; i < (selects ? 2 : program::operandCount(operation.opcode)); ++i)
    if (!isExact(node->operands[i], selects ? type : operation.source, steps)) return false;
  if (passesOn(operation)) return true;

  // A multiple of a power of two is exact if its digits fit.
  const Term term = algebra_.conditions.apart([&] { return read(value, type); }).value;
  const Numbers& numbers = algebra_.numbers;
  const Facts facts = algebra_.factsOf(term);
  const double size = std::max(-facts.low, facts.high);
  const int places = static_cast<int>(numbers.denominator(term.scale).bitLength()) - 1;
  const FloatFormat& format = formatOf(type);
  const int digits = type == Scalar::TF32 ? 11 : format.fractionBits + 1;
  return algebra_.factsOf(term.form).integer && numbers.denominator(term.scale).isPowerOfTwo() &&
         size <= std::min(std::ldexp(1, digits - places), format.largest) &&
         -places >= format.leastExponent;
}

// What is made of whole numbers lands on a threshold often, and the least error then changes the
// result: 41 * (1 / 41) is cut down to 0. A quotient that is rounded once stays on its side.
bool ValueTerms::staysOnItsSide(Value value, Scalar type) {
  int steps = 0;
  const Node* node = graph_.wholeNode(value);
  if (node == nullptr || node->kind() != NodeKind::Arithmetic || node->opcode() != Opcode::Divide)
    return isExact(value, type, steps);
  const Term above = read(node->operands[0], type), below = read(node->operands[1], type);
  const Facts facts = algebra_.factsOf(above);
  return node->operation().rounding != program::Rounding::Approximate && facts.integer &&
         algebra_.isInteger(below) &&
         std::max(-facts.low, facts.high) < std::ldexp(1, formatOf(type).fractionBits) &&
         isExact(node->operands[0], type, steps) && isExact(node->operands[1], type, steps);
}

Term ValueTerms::rounded(Value value, Scalar type, program::Rounding rounding) {
  using enum program::Rounding;
  if (const std::optional<Value> inner =
          rounding == TowardZero ? lessHalfOutward(graph_, value) : std::nullopt)
    return rounded(*inner, type, NearestAway);
  const Term x = read(value, type);
  const Integer& parts = algebra_.numbers.denominator(x.scale);
  const bool landsOnThresholds =
      algebra_.factsOf(x.form).integer &&
      (parts == 1 || (!x.isConstant() && ((rounding != NearestEven && rounding != NearestAway) ||
                                          (parts <= kMostOftenTied && !parts.bit(0)))));
  if (landsOnThresholds && !staysOnItsSide(value, type))
    return algebra_.opaque(FormKind::OpaqueInteger, "whole_after_rounding",
                           static_cast<std::uint8_t>(rounding), {&x, 1});
  return whole(x, rounding);
}

// Floats from 2^23 to 2^24 are the whole numbers. Adding 1.5 * 2^23 lands there from either side,
// as far as x has a fraction worth the name.
Term ValueTerms::roundedByAdding(const Node& node) {
  using enum program::Rounding;
  const int which = *rounderOf(node);
  const auto operand = [&](int i) {
    const Term term = read(node.operands[i], Scalar::F32);
    return node.opcode() == Opcode::Subtract && i == 1 ? algebra_.negate(term) : term;
  };
  const Term constant = operand(which);
  const Term x = which == 2 ? algebra_.multiply(operand(0), operand(1)) : operand(1 - which);
  if (algebra_.isInteger(x) || !algebra_.isBounded(x)) return algebra_.add(x, constant);

  const Facts facts = algebra_.factsOf(x);
  const bool positive = algebra_.numbers.sign(constant.scale) > 0;
  const bool staysAbove =
      (node.operands[which] & 0x400000) != 0 || (positive ? facts.low >= 0 : facts.high <= 0);
  program::Rounding rounding = node.operation().rounding;
  if (!staysAbove || algebra_.factsOf(x.form).integer)
    return algebra_.opaque(FormKind::Opaque, "added_after_rounding",
                           static_cast<std::uint8_t>(rounding), std::array{x, constant});
  if (rounding == TowardZero) rounding = positive ? Down : Up;
  const Term odd = algebra_.lowBits(constant, 1);
  return algebra_.add(whole(algebra_.add(x, odd), rounding), algebra_.subtract(constant, odd));
}

Term ValueTerms::whole(Term x, program::Rounding rounding) {
  using enum program::Rounding;
  switch (rounding) {
    case Down: return algebra_.floor(x);
    case Up: return algebra_.ceil(x);
    case TowardZero: return algebra_.truncate(x);
    case NearestEven: return algebra_.function(FormKind::Rint, x);
    default: {
      const Term half = algebra_.shiftLeft(kOneTerm, -1);
      return algebra_.select(algebra_.isPositive(algebra_.negate(x)),
                             algebra_.ceil(algebra_.subtract(x, half)),
                             algebra_.floor(algebra_.add(x, half)));
    }
  }
}

// An input can be just the constant that it is compared with. So the constant is taken for another
// only if that input falls on the same side of both.
Term ValueTerms::threshold(const Node& comparison, int side, Term other) {
  const Operation operation = comparison.operation();
  const Value value = comparison.operands[side];
  const Term meant = read(value, operation.source);
  if (!graph_.isKnown(value) || !isFloat(operation.source) || !meant.isConstant() ||
      other.isConstant())
    return meant;
  const std::uint64_t bits = graph_.knownBits(value, program::bitsOf(operation.source));
  const Term exact = algebra_.ofBits(operation.source, bits);
  int steps = 0;
  if (exact == meant || !exact.isConstant() ||
      !isExact(comparison.operands[1 - side], operation.source, steps))
    return meant;
  if (Algebra::isInput(other.form) && algebra_.numbers.absolute(other.scale) == kOne) {
    const Scalar type = typeOf(other.form);
    const double constant = program::numberOf(operation.source, bits);
    if (program::numberOf(type, program::roundTo(type, constant)) != constant) return meant;
  }
  const double size = algebra_.numbers.toDouble(exact.scale);
  const double gap = algebra_.numbers.toDouble(algebra_.subtract(meant, exact).scale);
  if (std::abs(gap) >= formatOf(operation.source).unitAt(size)) return exact;
  const bool meantIsLess = algebra_.numbers.less(meant.scale, exact.scale);
  const int outcomeWithMeant = meantIsLess == (side == 0) ? program::kLess : program::kGreater;
  const bool sameCut = ((operation.outcomes & outcomeWithMeant) != 0) ==
                       ((operation.outcomes & program::kEqual) != 0);
  return sameCut ? meant : exact;
}

const std::vector<Value>& ValueTerms::sourcesOf(Value value) {
  const auto [entry, isNew] = sources_.try_emplace(value);
  if (!isNew) return entry->second;
  std::vector<Value>& sources = entry->second;
  std::unordered_set<Value> seen;
  for (std::vector<Value> waiting{value}; !waiting.empty();) {
    const Value next = waiting.back();
    waiting.pop_back();
    if (!seen.insert(next).second) continue;
    patience_.spend(2);
    const Node* node = graph_.wholeNode(next);
    if (node != nullptr && node->kind() == NodeKind::Accumulator) {
      waiting.push_back(node->operands[0]);
    } else if (node != nullptr && node->kind() == NodeKind::Arithmetic &&
               passesOn(node->operation())) {
      waiting.insert(waiting.end(), node->operands.begin(),
                     node->operands.begin() + std::min(program::operandCount(node->opcode()), 2));
    } else if (!isNumber(next)) {
      sources.push_back(next);
    }
  }
  std::ranges::sort(sources);
  return sources;
}

// A value is often equal to a maximum that takes it in, and always to itself. On the device that
// holds only if both sides got it by the same steps: x is seldom x rounded to a half.
bool ValueTerms::mayBreakTie(const Node& comparison, int side, Term own, Term other) {
  if (own != other) {
    if (own.isConstant() || algebra_.kindOf(other.form) != FormKind::Maximum) return false;
    std::vector<Term> contenders;
    algebra_.appendContenders({kOne, other.form}, contenders);
    patience_.spend(std::ssize(contenders) / 8);
    if (std::ranges::count(contenders, own.form, &Term::form) == 0) return false;
  }
  const Value ours = comparison.operands[side], theirs = comparison.operands[1 - side];
  const Scalar type = comparison.operation().source;
  const auto isAmongTheirs = [&](Value source) {
    return std::ranges::binary_search(sourcesOf(theirs), source);
  };
  int steps = 0;
  return ours != theirs && !std::ranges::all_of(sourcesOf(ours), isAmongTheirs) &&
         !(isExact(ours, type, steps) && isExact(theirs, type, steps));
}

std::tuple<Term, Term, bool> ValueTerms::compared(const Node& node) {
  const Scalar type = node.operation().source;
  const Term b = threshold(node, 1, read(node.operands[0], type)), a = threshold(node, 0, b);
  const auto isWhole = [&](Term x) { return algebra_.factsOf(x.form).integer; };
  const auto isSafe = [&](int side, Term x, Term other) {
    int steps = 0;
    return x.isConstant() || (other.isZero() && algebra_.kindOf(x.form) != FormKind::Sum) ||
           isExact(node.operands[side], type, steps);
  };
  return {a, b,
          isFloat(type) && ((isWhole(a) && isWhole(b) && !(isSafe(0, a, b) && isSafe(1, b, a))) ||
                            mayBreakTie(node, 0, a, b) || mayBreakTie(node, 1, b, a))};
}

Term ValueTerms::compare(const Node& node) {
  const Operation operation = node.operation();
  const auto [a, b, byRounding] = compared(node);
  if (byRounding)
    return algebra_.isPositive(algebra_.opaque(FormKind::Opaque, "compared_after_rounding",
                                               operation.outcomes, std::array{a, b}));
  using namespace program;
  switch (operation.outcomes & ~kUnordered) {
    case kLess: return algebra_.less(a, b);
    case kGreater: return algebra_.less(b, a);
    case kEqual: return algebra_.equal(a, b);
    case kGreater | kEqual: return algebra_.logicalNot(algebra_.less(a, b));
    case kLess | kEqual: return algebra_.logicalNot(algebra_.less(b, a));
    case kLess | kGreater: return algebra_.logicalNot(algebra_.equal(a, b));
    default:  // a test for NaN
      if (a.form == kNoNumber || b.form == kNoNumber) return kNoNumberTerm;
      return (operation.outcomes & kEqual) != 0 ? kOneTerm : Term{};
  }
}

// An eps of 1e-12 that is converted to a half is no eps, but 0.
Term ValueTerms::unlessRoundedAway(Code code, Term exact) {
  const Node& node = graph_.node(code);
  if (node.known == 0 || !isFloat(node.type())) return exact;
  const std::uint64_t bits = graph_.knownBits(wholeWord(code), 64);
  const double device = program::numberOf(node.type(), bits),
               meant = algebra_.numbers.toDouble(exact.scale);

  if (!exact.isConstant() || std::abs(device - meant) <= std::abs(meant) * Literals::kLargestError)
    return exact;
  return algebra_.ofBits(node.type(), bits);
}

}  // namespace layoutcheck::tensors
