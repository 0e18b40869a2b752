// What must hold for a Term to have a value. Terms forget it, since x / x is 1 and 0 * log(x) is 0,
// so it is logged beside them as they are made. Whoever remembers a Term remembers its set of
// conditions too, and logs that set again with each use.
#pragma once

#include <layoutcheck/tensors/algebra/term.h>
#include <layoutcheck/tensors/graph/tables.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <vector>

namespace layoutcheck::tensors {

struct Condition {
  enum Kind : std::uint8_t {
    Nonzero,
    NotNegative,
    Positive,
    Finite,    ///< of a float that was made of any bits
    Unsigned,  ///< of a scale whose sign bit must be clear
  };
  Kind kind = Nonzero;
  Term term;
};

/// Equal ids are equal sets, and 0 is the empty one.
using ConditionSet = std::uint32_t;

template <class T>
struct Conditional {
  T value = {};
  ConditionSet needs = 0;
};

class ConditionLog {
 public:
  void clear() {
    log_.clear();
    sets_.clear();
  }
  std::size_t bytesUsed() const { return sets_.bytesUsed(); }

  void add(const Condition& condition) {
    log_.push_back(
        sets_.intern(std::array{condition.term.scale, condition.term.form}, condition.kind));
  }
  template <class T>
  T use(const Conditional<T>& made) {
    if (made.needs != 0) log_.push_back(made.needs);
    return made.value;
  }
  /// What `make` gives, and what it logs, which is taken out of the log even if it throws.
  template <class Make>
  auto apart(const Make& make) -> Conditional<decltype(make())> {
    struct Rewind {
      std::vector<ConditionSet>& log;
      std::size_t start;
      ~Rewind() { log.erase(log.begin() + static_cast<std::ptrdiff_t>(start), log.end()); }
    } const rewind{log_, log_.size()};
    const auto value = make();
    return {value, log_.size() == rewind.start ? 0 : unite(std::span(log_).subspan(rewind.start))};
  }
  template <class T, class Make>
  T remember(Memo<Conditional<T>>& memo, std::uint64_t key, const Make& make) {
    return use(memo.get(key, [&] { return apart(make); }));
  }
  /// What `make` logs is needed only where `guard()` is 1, and not where it is 0.
  template <class Guard, class Make>
  Term guarded(const Guard& guard, const Make& make) {
    Conditional<Term> made = apart(make);
    if (made.needs != 0) {
      const Term where = guard();
      made.needs = sets_.intern(std::array{where.scale, where.form, made.needs}, kGuarded);
    }
    return use(made);
  }

  /// What `make` gives is a number even if its operands are NaN, as a maximum or a comparison is.
  template <class Make>
  Term hidden(const Make& make) {
    Conditional<Term> made = apart(make);
    if (made.needs != 0 && sets_.tag(made.needs) != kHidden)
      made.needs = sets_.intern({&made.needs, 1}, kHidden);
    return use(made);
  }

  /// A set is one condition, or else its parts, each under the guard.
  struct Contents {
    std::span<const ConditionSet> parts;
    Term guard = kOneTerm;
    Condition condition = {};
    bool hidden = false;
  };
  Contents contentsOf(ConditionSet set) const {
    const std::span<const std::uint32_t> words = sets_[set];
    if (sets_.tag(set) == kUnion) return {words};
    if (sets_.tag(set) == kHidden) return {.parts = words, .hidden = true};
    if (sets_.tag(set) == kGuarded) return {words.last(1), {words[0], words[1]}};
    return {.condition = {static_cast<Condition::Kind>(sets_.tag(set)), {words[0], words[1]}}};
  }

 private:
  static constexpr std::uint32_t kUnion = 8, kGuarded = 9, kHidden = 10;

  ConditionSet unite(std::span<ConditionSet> parts) {
    std::ranges::sort(parts);
    parts = parts.first(std::unique(parts.begin(), parts.end()) - parts.begin());
    return parts.size() == 1 ? parts[0] : sets_.intern(parts, kUnion);
  }

  std::vector<ConditionSet> log_;
  SequenceTable<std::uint32_t> sets_;
};

}  // namespace layoutcheck::tensors
