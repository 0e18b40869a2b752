#include <fmt/format.h>
#include <fmt/ranges.h>
#include <layoutcheck/program/arithmetic.h>
#include <layoutcheck/tensors/compare/replay.h>
#include <layoutcheck/tensors/compare/witness.h>
#include <layoutcheck/tensors/evaluator.h>

#include <algorithm>
#include <bit>
#include <cmath>

namespace layoutcheck::tensors {

using program::bitsOf;
using program::isFloat;
using program::numberOf;

namespace {

using BigInteger = boost::multiprecision::cpp_int;

constexpr int kKeptShakes = 4, kSureShakes = 48;
constexpr std::size_t kMostTrials = 24;
constexpr std::size_t kMostListedInputs = 6;

double typicalSize(Point::Style style) {
  return style == Point::Tiny       ? 0x1p-9
         : style == Point::Large    ? 64
         : style == Point::Huge     ? 4096
         : style == Point::Ordinary ? 0.25
                                    : 1;
}

/// Most have few bits, so that sums and products of them are exact.
double randomValue(Point::Style style, std::uint64_t random) {
  const auto below = [&](int count) { return static_cast<double>(random / 16 % count); };
  switch (style) {
    case Point::SmallIntegers: return below(9) - 4;
    case Point::Positive: return (below(16) + 1) / 8;
    case Point::Negative: return -(below(16) + 1) / 8;
    case Point::Sparse: return random % 16 == 0 ? below(17) - 8 : 0;
    case Point::Zeros: return 0;
    default: return (below(255) - 127) / 64 * typicalSize(style);
  }
}

std::uint64_t validMetadata(std::uint64_t random, int width) {
  constexpr std::uint64_t kAscending[] = {0b0100, 0b1000, 0b1100, 0b1001, 0b1101, 0b1110};
  std::uint64_t bits = 0;
  for (int at = 0; at < width; at += 4, random /= 6) bits |= kAscending[random % 6] << at;
  return bits;
}

Concrete concreteOf(Scalar type, std::uint64_t bits) {
  if (isFloat(type)) return numberOf(type, bits);
  const bool negative = program::isSigned(type) && bits >> (bitsOf(type) - 1) != 0;
  return BigInteger(BigInteger(bits) - (negative ? BigInteger(1) << bitsOf(type) : BigInteger(0)));
}

std::string textOf(const Concrete& value) {
  if (const auto* whole = std::get_if<BigInteger>(&value)) return whole->str();
  return std::isnan(toDouble(value)) ? "NaN" : fmt::format("{:.7g}", toDouble(value) + 0.0);
}

void markMetadata(const Formula& formula, std::vector<bool>& marks, std::vector<bool>& seen,
                  const FormulaNodes& nodes) {
  if (seen[nodes.useOf(formula).id]) return;
  seen[nodes.useOf(formula).id] = true;
  if (const auto* memory = formula.as<node::Memory>()) marks[memory->id] = true;
  for (const Expression& operand : formula.operands)
    markMetadata(operand.formula(), marks, seen, nodes);
}

}  // namespace

/// The kernel, the formula and all earlier launches, at one point and with one way to round.
class Witnesses::Trial {
 public:
  Trial(Witnesses& owner, const Point& point, int shake)
      : owner_(owner),
        point_(point),
        shake_(shake),
        evaluator_([this](const node::Memory& memory, std::int64_t offset) {
          owner_.patience_.spend(2);
          return concreteOf(memory.buffer().type,
                            memory.producer ? after({memory.producer.get(), memory.id}, offset)
                                            : before(memory.id, offset));
        }) {}

  std::uint64_t actual(WideValue value, Scalar type) {
    return replayOf(owner_.store_).bitsOf({value}, bitsOf(type));
  }
  Concrete expected(const Suspect& suspect) {
    return evaluator_.at(*suspect.formula, suspect.index);
  }

  bool overflowed() const {
    return std::ranges::any_of(replays_, [](const auto& each) { return each.second.overflowed(); });
  }
  bool underflowed() const {
    return std::ranges::any_of(replays_,
                               [](const auto& each) { return each.second.underflowed(); });
  }

 private:
  Replay& replayOf(const Store& store) {
    const auto inputs = [this](BufferId id, std::int64_t offset) { return before(id, offset); };
    return replays_
        .try_emplace(&store, store.graph(), owner_.claim_.buffers, inputs, shake_, owner_.patience_)
        .first->second;
  }
  std::uint64_t before(BufferId id, std::int64_t offset) {
    const Buffer& buffer = owner_.claim_.buffers[id];
    if (buffer.producer) return after({buffer.producer.get(), buffer.source}, offset);
    return buffer.contents ? givenBits(buffer, offset) : owner_.inputAt(point_, {id, offset});
  }
  std::uint64_t after(ProductKey key, std::int64_t offset) {
    const Product& product = owner_.claim_.products.at(key);
    const Scalar type = owner_.claim_.buffers[key.second].type;
    return replayOf(*product.store).bitsOf(wordsOf(product, type, offset), bitsOf(type));
  }

  Witnesses& owner_;
  Point point_;
  int shake_;
  std::map<const Store*, Replay> replays_;
  Evaluator evaluator_;
};

Witnesses::Witnesses(const Claim& claim, const Store& store, Patience& patience)
    : claim_(claim), store_(store), patience_(patience), isMetadata_(claim.buffers.size()) {
  std::vector<bool> seen(claim.nodes.all().size());
  for (const Formula* formula : claim.nodes.all())
    if (formula->as<node::Expansion24>())
      markMetadata(formula->operand(1), isMetadata_, seen, claim.nodes);
}

Witnesses::~Witnesses() = default;

void Witnesses::forget() { trials_.clear(); }

Witnesses::Trial& Witnesses::trialAt(const Point& point, int shake) {
  std::unique_ptr<Trial>& trial = trials_[{point, shake}];
  if (!trial) trial = std::make_unique<Trial>(*this, point, shake);
  return *trial;
}

std::uint64_t Witnesses::inputAt(const Point& point, InputElement element) const {
  const Scalar type = claim_.buffers[element.buffer].type;
  const std::uint64_t random =
      mixHash(mixHash(mixHash(point.style + 1 + Point::kStyles * point.seed, element.buffer),
                      element.offset),
              0);
  if (isMetadata_[element.buffer]) return validMetadata(random, bitsOf(type));
  if (type == Scalar::E8M0) return 125 + random % 5;
  if (element == point.peak)
    return program::roundTo(type, point.peakValue, program::Rounding::TowardZero);
  if (!isFloat(type) && (point.style == Point::Fractions || point.style == Point::Large))
    return random & lowMask(bitsOf(type));
  const double value = randomValue(point.style, random);
  if (isFloat(type)) {
    const std::uint64_t key = keyOf(static_cast<std::uint32_t>(type),
                                    std::bit_cast<std::uint32_t>(static_cast<float>(value)));
    return rounded_.get(
        key, [&] { return program::roundTo(type, value, program::Rounding::TowardZero); });
  }
  const double whole = point.style == Point::Positive || point.style == Point::Negative ||
                               point.style == Point::Ordinary
                           ? value * 8
                           : value;
  return program::roundTo(type, program::isSigned(type) ? whole : std::abs(whole));
}

template <class Stands>
bool Witnesses::standsShaking(const Point& point, bool sure, const Stands& stands) {
  for (int shake = 0; shake <= (sure ? kSureShakes : kKeptShakes); ++shake) {
    std::optional<Trial> once;
    Trial& trial = shake <= kKeptShakes ? trialAt(point, shake) : once.emplace(*this, point, shake);
    if (!stands(trial) || trial.overflowed()) return false;
  }
  return true;
}

std::optional<Witness> Witnesses::tryInteger(const Point& point, const Suspect& suspect,
                                             bool sure) {
  const std::uint64_t actual = trialAt(point, 0).actual(suspect.value, suspect.type);
  const Concrete expected = trialAt(point, 0).expected(suspect);
  const double real = toDouble(expected);
  if (std::holds_alternative<double>(expected) && !std::isfinite(real)) return std::nullopt;
  if (const auto* whole = std::get_if<BigInteger>(&expected)) {
    if ((*whole - actual) % (BigInteger(1) << bitsOf(suspect.type)) == 0) return std::nullopt;
  } else {
    const double gap =
        std::remainder(real - numberOf(suspect.type, actual), std::ldexp(1, bitsOf(suspect.type)));
    if (std::abs(gap) <= 0x1p-30 * std::max(std::abs(real), 1.0)) return std::nullopt;
  }
  const auto stands = [&](Trial& trial) {
    return trial.actual(suspect.value, suspect.type) == actual &&
           (claim_.products.empty() || trial.expected(suspect) == expected);
  };
  if (!standsShaking(point, sure, stands)) return std::nullopt;
  return Witness{point, textOf(concreteOf(suspect.type, actual)), textOf(expected)};
}

std::optional<Witness> Witnesses::tryAt(const Point& point, const Suspect& suspect, bool sure) {
  if (trials_.size() > kMostTrials)
    std::erase_if(trials_, [&](const auto& each) { return each.first.first != point; });
  if (!isFloat(suspect.type)) return tryInteger(point, suspect, sure);
  Trial& device = trialAt(point, 0);
  const double stored = numberOf(suspect.type, device.actual(suspect.value, suspect.type));
  const double expected = toDouble(device.expected(suspect));
  // What the type cannot hold may be clamped or become infinite, by any kernel.
  if (!(std::abs(expected) <= formatOf(suspect.type).largest) ||
      numberOf(suspect.type, program::roundTo(suspect.type, expected)) == stored)
    return std::nullopt;

  // The last conversion to a narrow type would hide a small difference in its own rounding.
  Suspect wide = suspect;
  if (const Node* node = store_.graph().wholeNode(suspect.value.low)) {
    const Operation operation = node->operation();
    if (node->kind() == NodeKind::Arithmetic && operation.opcode == Opcode::Convert &&
        operation.type == suspect.type && operation.source == Scalar::F32 && !operation.relu &&
        !operation.saturate)
      wide = {{node->operands[0]}, Scalar::F32};
  }
  const double actual = numberOf(wide.type, device.actual(wide.value, wide.type));
  const double gap = std::abs(actual - expected),
               size = std::max(std::abs(actual), std::abs(expected));
  // Approximate instructions and the library's polynomials miss by more than a unit.
  const double slack =
      2 * formatOf(wide.type).unitAt(size) + 0x1p-18 * std::max(size, typicalSize(point.style));
  if (std::isfinite(actual) && gap <= slack) return std::nullopt;
  const auto stands = [&](Trial& trial) {
    const double shaken = numberOf(wide.type, trial.actual(wide.value, wide.type));
    const double noise =
        std::abs(shaken - actual) +
        (claim_.products.empty() ? 0 : std::abs(toDouble(trial.expected(suspect)) - expected));
    return std::isfinite(actual) ? gap > slack + 8 * noise
                                 : !std::isfinite(shaken) && !trial.underflowed();
  };
  if (!standsShaking(point, sure, stands)) return std::nullopt;
  return Witness{point, textOf(stored), textOf(expected)};
}

std::optional<Witness> Witnesses::ruinOf(const Suspect& suspect) {
  constexpr int kPoints = 6;
  // A value that cancels, or that the type cannot hold, is lost by any kernel.
  const auto isRuined = [&, type = suspect.type](double actual, double expected) {
    const double size = std::abs(expected);
    if (!isFloat(type))
      return size < 0x1p52 && std::remainder(actual - expected, std::ldexp(1, bitsOf(type))) != 0;
    const FloatFormat& format = formatOf(type);
    return size >= std::max(0x1p-30, std::ldexp(1, format.leastExponent)) &&
           size <= format.largest && !(std::abs(actual - expected) < size / 2);
  };
  std::optional<Witness> first;
  for (const Point::Style style : {Point::Ordinary, Point::Positive}) {
    for (int seed = 0; seed < kPoints; ++seed) {
      const Point point{.style = style, .seed = seed};
      Trial trial(*this, point, 0);
      const double expected = toDouble(trial.expected(suspect));
      if (!std::isfinite(expected) && seed == 0) break;
      const double actual = numberOf(suspect.type, trial.actual(suspect.value, suspect.type));
      if (!isRuined(actual, expected)) return std::nullopt;
      if (!first) first = {point, textOf(actual), textOf(expected)};
    }
    if (first) break;
  }
  return first;
}

std::string Witnesses::describe(const Point& point, std::span<const InputElement> inputs,
                                bool all) const {
  const auto assignment = [&](InputElement element) {
    const Buffer& buffer = claim_.buffers[element.buffer];
    return fmt::format("{} = {}", buffer.describe(element.offset),
                       textOf(concreteOf(buffer.type, inputAt(point, element))));
  };
  if (all && inputs.empty()) return "For any inputs";
  if (all && inputs.size() <= kMostListedInputs) {
    std::vector<std::string> parts;
    for (const InputElement& element : inputs) parts.push_back(assignment(element));
    const std::string last = parts.back();
    parts.pop_back();
    return parts.empty() ? "With " + last
                         : fmt::format("With {} and {}", fmt::join(parts, ", "), last);
  }
  constexpr std::string_view kKinds[] = {"small random integers",
                                         "random values",
                                         "random positive values",
                                         "random negative values",
                                         "tiny random values",
                                         "large random values",
                                         "huge random values",
                                         "zeros and a few random integers",
                                         "zeros",
                                         "small random values"};
  return fmt::format("With {} as inputs{}", kKinds[point.style],
                     point.peak ? " but " + assignment(*point.peak) : "");
}

}  // namespace layoutcheck::tensors
