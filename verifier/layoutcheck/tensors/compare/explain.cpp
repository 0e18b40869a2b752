#include <fmt/format.h>
#include <fmt/ranges.h>
#include <layoutcheck/tensors/compare/explain.h>

#include <algorithm>
#include <map>
#include <optional>
#include <unordered_set>

namespace layoutcheck::tensors {

namespace {

constexpr int kDeepestText = 5;
constexpr std::size_t kLongestWholeText = 70;
constexpr int kDeepestDifference = 6;

/// Sums and maxima are kept with whole coefficients, which may be huge. This scale undoes that.
Term naturally(Algebra& algebra, Form form) {
  const FormKind kind = algebra.kindOf(form);
  if (kind != FormKind::Sum && kind != FormKind::Maximum) return {kOne, form};
  const std::span<const Term> operands = algebra.operandsOf(form);
  Number largest = kZero;
  for (const Term& operand : operands) {
    const Number size = algebra.numbers.absolute(operand.scale);
    const bool larger =
        largest == kZero || algebra.numbers.toDouble(size) > algebra.numbers.toDouble(largest);
    if (!operand.isConstant() && larger) largest = size;
  }
  return {algebra.numbers.reciprocal(largest), form};
}

class Printer {
 public:
  explicit Printer(Algebra& algebra) : algebra_(algebra), numbers_(algebra.numbers) {}
  bool cutShort() const { return cutShort_; }

  std::string term(Term x, int depth) {
    if (x.isConstant()) return numbers_.text(x.scale);
    if (algebra_.kindOf(x.form) == FormKind::Sum || algebra_.kindOf(x.form) == FormKind::Dot)
      return sum(x, depth);
    if (algebra_.kindOf(x.form) == FormKind::Maximum) return extreme(x, depth);
    std::vector<std::string> above, below;
    Factors factors = algebra_.factorsOf(x.form);
    std::stable_partition(factors.begin(), factors.end(),
                          [](Factor factor) { return Algebra::isInput(factor.base); });
    for (const Factor& factor : factors) {
      const Number inner = naturally(algebra_, factor.base).scale;
      x.scale = numbers_.multiply(x.scale, numbers_.power(inner, -factor.power));
      const std::string base = atom(factor.base, depth);
      const int power = std::abs(factor.power);
      (factor.power > 0 ? above : below)
          .push_back(power == 1 ? base : fmt::format("{}**{}", base, power));
    }
    if (numbers_.absolute(x.scale) != kOne)
      above.insert(above.begin(), numbers_.text(numbers_.absolute(x.scale)));
    std::string text =
        fmt::format("{}{}", numbers_.sign(x.scale) < 0 ? "-" : "",
                    above.empty() ? "1" : fmt::format("{}", fmt::join(above, " * ")));
    for (const std::string& divisor : below) text += " / " + divisor;
    return text;
  }

 private:
  std::string dots() {
    cutShort_ = true;
    return "...";
  }
  static std::size_t shownOf(std::size_t count, int depth) {
    return count <= 3 ? count : depth > 3 ? 2 : 1;
  }

  std::string sum(Term x, int depth) {
    if (depth == 0) return dots();
    Terms shown;
    std::size_t count = 0;
    if (algebra_.kindOf(x.form) == FormKind::Dot) {
      const std::span<const Term> a = algebra_.entriesOf(algebra_.rowsOf(x.form).first);
      const std::span<const Term> b = algebra_.entriesOf(algebra_.rowsOf(x.form).second);
      count = a.size();
      for (std::size_t i = 0; i < shownOf(count, depth); ++i)
        shown.push_back(algebra_.scaled(algebra_.multiply(a[i], b[i]), x.scale));
    } else {
      Terms all = algebra_.summandsOf(x);
      std::stable_partition(all.begin(), all.end(), [](Term each) { return !each.isConstant(); });
      count = all.size();
      shown = Terms({all.data(), shownOf(count, depth)});
    }
    std::string text;
    for (const Term& each : shown) {
      const std::string part = term(each, depth - 1);
      text += text.empty() ? part : part.starts_with('-') ? " - " + part.substr(1) : " + " + part;
    }
    return shown.size() < count ? text + " + " + dots() : text;
  }

  std::string call(std::string_view name, std::span<const Term> operands, int depth) {
    std::vector<std::string> parts;
    for (const Term& operand : operands.first(shownOf(operands.size(), depth)))
      parts.push_back(term(operand, depth - 1));
    if (parts.size() < operands.size()) parts.push_back(dots());
    return fmt::format("{}({})", name, fmt::join(parts, ", "));
  }

  std::string extreme(Term x, int depth) {
    if (depth == 0) return dots();
    Terms operands(algebra_.operandsOf(x.form));
    for (Term& operand : operands) operand = algebra_.scaled(operand, x.scale);
    if (operands[0].isConstant())
      std::rotate(operands.begin(), operands.begin() + 1, operands.end());
    return call(numbers_.sign(x.scale) > 0 ? "max" : "min", {operands.data(), operands.size()},
                depth);
  }

  /// Of the Form at its natural scale.
  std::string atom(Form form, int depth) {
    if (Algebra::isInput(form)) {
      const InputElement element = algebra_.elementOf(form);
      return algebra_.buffers()[element.buffer].describe(element.offset);
    }
    const FormKind kind = algebra_.kindOf(form);
    if (kind == FormKind::Special) return form == kInfinity ? "inf" : "NaN";
    if (depth == 0) return dots();
    if (kind == FormKind::Sum || kind == FormKind::Dot)
      return "(" + sum(naturally(algebra_, form), depth) + ")";
    const std::span<const Term> operands = algebra_.operandsOf(form);
    const std::uint32_t parameter = algebra_.parameterOf(form);
    const auto inside = [&] { return term(operands[0], depth - 1); };
    const auto tested = [&] {
      return term(algebra_.scaled(naturally(algebra_, operands[0].form), operands[0].scale),
                  depth - 1);
    };
    switch (kind) {
      case FormKind::Exponential:
      case FormKind::Shift: {
        const Term natural = algebra_.scaled(operands[0], numbers_.reciprocal(algebra_.log2OfE()));
        const bool simpler =
            numbers_.denominator(natural.scale) < numbers_.denominator(operands[0].scale);
        return simpler ? call("exp", {&natural, 1}, depth) : call("exp2", operands, depth);
      }
      case FormKind::Log2: return call("log2", operands, depth);
      case FormKind::SquareRoot: return call("sqrt", operands, depth);
      case FormKind::Sine: return call("sin", operands, depth);
      case FormKind::Cosine: return call("cos", operands, depth);
      case FormKind::Erf: return call("erf", operands, depth);
      case FormKind::Rint: return call("rint", operands, depth);
      case FormKind::Maximum: return extreme(naturally(algebra_, form), depth);
      case FormKind::Select: return call("where", operands, depth);
      case FormKind::PlaceOfMaximum:
        return call("argmax", operands.first(operands.size() / 2), depth);
      case FormKind::IsMasked: return call("isneginf", operands, depth);
      case FormKind::Unmasked: return inside();
      case FormKind::Bitwise:
        return call(parameter == 0b1000   ? "and"
                    : parameter == 0b1110 ? "or"
                                          : "xor",
                    operands, depth);
      case FormKind::Parity: return call("xor", operands, depth);
      case FormKind::Floor: return call("floor", operands, depth);
      case FormKind::Sparse: return call("expand24", operands, depth);
      case FormKind::BitsOf: return call("bits", operands, depth);
      case FormKind::FloatOf:
        return call(fmt::format("{}_from_bits", program::nameOf(Scalar(parameter))), operands,
                    depth);
      case FormKind::IsPositive: return fmt::format("({} > 0)", tested());
      case FormKind::IsZero: return fmt::format("({} == 0)", tested());
      case FormKind::LowBits:
        return fmt::format(
            "({} % {})",
            algebra_.kindOf(operands[0].form) == FormKind::Sum ? "(" + inside() + ")" : inside(),
            numbers_.text(numbers_.powerOfTwo(static_cast<int>(parameter))));
      case FormKind::Product: return "(" + term({kOne, form}, depth) + ")";
      default: return call(algebra_.nameOfOpaque(form), operands, depth);
    }
  }

  Algebra& algebra_;
  Numbers& numbers_;
  bool cutShort_ = false;
};

class Explainer {
 public:
  Explainer(Algebra& algebra, Prover& prover) : algebra_(algebra), prover_(prover) {}

  /// Of rebuilt Terms, or parts of them that `subject` names.
  std::optional<std::string> explain(const std::string& subject, Term actual, Term expected,
                                     int depth) {
    if (auto whole = explainWhole(subject, actual, expected)) return whole;
    if (depth == kDeepestDifference) return std::nullopt;
    if (actual.form == expected.form) {
      return fmt::format("{} is {} times the formula's.", subject,
                         text({algebra_.numbers.multiply(
                             actual.scale, algebra_.numbers.reciprocal(expected.scale))}));
    }
    if (auto inner = explainFactors(subject, actual.form, expected.form, depth)) return inner;
    const std::optional<Monomials> ours = monomialsOf(actual), theirs = monomialsOf(expected);
    if (!ours || !theirs) return std::nullopt;
    const std::vector<Term> extra = onlyIn(*ours, *theirs), missing = onlyIn(*theirs, *ours);
    if (!extra.empty() && !missing.empty()) return explainSwap(subject, extra[0], missing, depth);
    if (!extra.empty())
      return fmt::format("{} adds {}{}, which the formula does not.", subject, text(extra[0]),
                         more(extra));
    if (!missing.empty())
      return fmt::format("{} leaves out {}{}.", subject, text(missing[0]), more(missing));
    for (const auto& [form, scale] : *ours) {
      if (theirs->at(form) != scale)
        return fmt::format("{} has {}, where the formula has {}.", subject, text({scale, form}),
                           text({theirs->at(form), form}));
    }
    return std::nullopt;
  }

  std::optional<std::string> explainWhole(const std::string& subject, Term actual, Term expected) {
    Printer printer(algebra_);
    const std::string ours = printer.term(actual, kDeepestText),
                      theirs = printer.term(expected, kDeepestText);
    if (printer.cutShort() || ours == theirs ||
        std::max(ours.size(), theirs.size()) > kLongestWholeText)
      return std::nullopt;
    return fmt::format("{} is {}, where the formula has {}.", subject, ours, theirs);
  }

 private:
  using Monomials = std::map<Form, Number>;

  std::string text(Term term) { return textOf(algebra_, term); }
  static std::string more(const std::vector<Term>& terms) {
    return terms.size() == 1
               ? ""
               : fmt::format(" and {} more term{}", terms.size() - 1, terms.size() == 2 ? "" : "s");
  }

  std::optional<Monomials> monomialsOf(Term term) {
    const std::optional<std::vector<Term>> expanded = prover_.expand(term);
    if (!expanded) return std::nullopt;
    Monomials monomials;
    for (const Term& each : *expanded) monomials.emplace(each.form, each.scale);
    return monomials;
  }

  /// By their inputs, since the ids of Forms depend on what a thread has seen before.
  std::vector<Term> onlyIn(const Monomials& these, const Monomials& those) {
    std::vector<Term> only;
    for (const auto& [form, scale] : these)
      if (!those.contains(form)) only.push_back({scale, form});
    std::ranges::stable_sort(only, {}, [&](Term term) {
      Form most = 0;
      for (const Factor& factor : algebra_.factorsOf(term.form))
        most = std::max(most, algebra_.factsOf(Term{kOne, factor.base}).leastInput);
      return keyOf(algebra_.factsOf(term).leastInput, most);
    });
    return only;
  }

  Factors factorsOnlyIn(Form form, Form other) {
    const Factors others = algebra_.factorsOf(other);
    Factors only;
    for (const Factor& factor : algebra_.factorsOf(form))
      if (std::ranges::count(others, factor) == 0) only.push_back(factor);
    return only;
  }

  /// Goes into the first factor that differs, if both have such a factor.
  std::optional<std::string> explainFactors(const std::string& subject, Form actual, Form expected,
                                            int depth) {
    const Factors ours = factorsOnlyIn(actual, expected), theirs = factorsOnlyIn(expected, actual);
    if (ours.size() != theirs.size()) return std::nullopt;
    const auto adds = [&](Form form) {
      return algebra_.kindOf(form) == FormKind::Sum || algebra_.kindOf(form) == FormKind::Dot;
    };
    for (const Factor& a : ours) {
      for (const Factor& b : theirs) {
        if (a.power != b.power || (a.base == actual && b.base == expected && adds(a.base)))
          continue;
        if (auto found = explainFactor(subject, a, b.base, adds(a.base) && adds(b.base), depth))
          return found;
      }
    }
    return std::nullopt;
  }

  std::optional<std::string> explainFactor(const std::string& subject, Factor ours, Form theirs,
                                           bool areSums, int depth) {
    const auto within = [&](std::string_view part) {
      return fmt::format(
          "{} in {}", part,
          subject.substr(subject.rfind(" in ") == std::string::npos ? 0
                                                                    : subject.rfind(" in ") + 4));
    };
    if (areSums)
      return explain(within(ours.power < 0 ? "A divisor" : "A sum"), naturally(algebra_, ours.base),
                     naturally(algebra_, theirs), depth + 1);
    const FormKind kind = algebra_.kindOf(ours.base);
    if (kind != algebra_.kindOf(theirs) || kind == FormKind::Input || kind == FormKind::Special)
      return std::nullopt;
    const std::span<const Term> a = algebra_.operandsOf(ours.base), b = algebra_.operandsOf(theirs);
    if (kind == FormKind::Maximum) {
      const auto stranger = [](std::span<const Term> these, std::span<const Term> those) {
        return std::ranges::find_if(these, [&](Term t) {
          return !std::ranges::binary_search(those, t.form, {}, &Term::form);
        });
      };
      if (const auto lost = stranger(b, a); lost != b.end())
        return fmt::format("{} leaves out {}.", within("A maximum"),
                           text(algebra_.scaled(*lost, naturally(algebra_, theirs).scale)));
      if (const auto added = stranger(a, b); added != a.end())
        return fmt::format("{} takes in {}, which the formula's does not.", within("A maximum"),
                           text(algebra_.scaled(*added, naturally(algebra_, ours.base).scale)));
      return std::nullopt;
    }
    if (a.size() != 1 ||
        (kind != FormKind::Exponential && kind != FormKind::SquareRoot && kind != FormKind::Log2))
      return std::nullopt;
    return explain(within(kind == FormKind::Exponential ? "An exponent"
                          : kind == FormKind::Log2      ? "A logarithm's argument"
                                                        : "A root's argument"),
                   a[0], b[0], depth + 1);
  }

  std::string explainSwap(const std::string& subject, Term extra, const std::vector<Term>& missing,
                          int depth) {
    const Term nearest = std::ranges::min(
        missing, {}, [&](Term term) { return factorsOnlyIn(extra.form, term.form).size(); });
    const Factors ours = factorsOnlyIn(extra.form, nearest.form),
                  theirs = factorsOnlyIn(nearest.form, extra.form);
    const Factors all = algebra_.factorsOf(extra.form);
    if (all.size() == 2 && ours.size() == 1 && theirs.size() == 1 && all[0].power == 1 &&
        all[1].power == 1 && Algebra::isInput(ours[0].base) && extra.scale == nearest.scale) {
      return fmt::format("{} multiplies {} by {}, where the formula has {}.", subject,
                         text({kOne, all[all[0] == ours[0] ? 1 : 0].base}),
                         text({kOne, ours[0].base}), text(algebra_.product(kOne, theirs)));
    }
    if (auto inner = explainFactors(subject, extra.form, nearest.form, depth)) return *inner;
    return fmt::format("{} has {}, where the formula has {}.", subject, text(extra), text(nearest));
  }

  Algebra& algebra_;
  Prover& prover_;
};

}  // namespace

std::string textOf(Algebra& algebra, Term term) {
  for (int depth = kDeepestText;; --depth) {
    std::string text = Printer(algebra).term(term, depth);
    if (text.size() <= 2 * kLongestWholeText || depth == 1) return text;
  }
}

std::vector<InputElement> inputsOf(const Algebra& algebra, std::span<const Term> terms) {
  std::vector<InputElement> inputs;
  std::unordered_set<Form> seen;
  std::vector<Form> waiting;
  const auto meet = [&](Form form) {
    if (seen.insert(form).second) waiting.push_back(form);
  };
  for (const Term& term : terms) meet(term.form);
  while (!waiting.empty()) {
    const Form form = waiting.back();
    waiting.pop_back();
    if (Algebra::isInput(form)) inputs.push_back(algebra.elementOf(form));
    algebra.forEachOperand(form, meet);
  }
  std::ranges::sort(inputs);
  return inputs;
}

std::string explainDifference(Algebra& algebra, Prover& prover, const std::string& element,
                              Term actual, Term expected) {
  Explainer explainer(algebra, prover);
  if (auto whole = explainer.explainWhole(element, actual, expected)) return *whole;
  const Term rebuilt = prover.rebuild(expected);
  if (actual.form != kNoNumber && expected.form != kNoNumber && !expected.isZero())
    if (auto part = explainer.explain(element, prover.rebuild(actual), rebuilt, 0)) return *part;
  return fmt::format("{} is {}, where the formula has {}.", element, textOf(algebra, actual),
                     textOf(algebra, expected));
}

}  // namespace layoutcheck::tensors
