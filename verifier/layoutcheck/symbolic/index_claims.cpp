#include <layoutcheck/symbolic/index_claims.h>

#include <layoutcheck/engines/enumeration.h>
#include <layoutcheck/engines/linear.h>
#include <layoutcheck/logic/simplify.h>
#include <layoutcheck/symbolic/composition.h>

#include <fmt/format.h>

namespace layoutcheck::symbolic {
namespace {

constexpr std::int64_t kMaxTablePoints = 1 << 22;
// A point's value is packed into one key of a table, which the enumeration holds in a machine word.
constexpr std::int64_t kMaxKeyBits = 62;
constexpr std::int64_t kRaisedKey = -1;
constexpr std::int64_t kMaxSymbolicCopies = 64;
// Up to this many outer points, each gets its own table, which beats one query about pairs.
constexpr std::int64_t kFewOuterPoints = 4096;

std::string argumentsText(std::span<const Term> point) {
  std::string text;
  for (const Term& coordinate : point)
    text += (text.empty() ? "" : ", ") + coordinate.constant().toString();
  return "(" + text + ")";
}

std::string extentsText(std::span<const Term> shape) {
  return shape.size() == 1 ? "(" + pointText(shape) + ",)" : argumentsText(shape);
}

std::string callText(const IndexMap& map, const Terms& point) {
  return map.name + argumentsText(point);
}

std::string parameterName(const IndexMap& map, std::size_t axis) {
  return axis < map.parameters.size() ? map.parameters[axis] : fmt::format("x{}", axis);
}

std::vector<Binding> namedPoint(const IndexMap& map, const Terms& point,
                                const std::string& prefix = "") {
  std::vector<Binding> bindings;
  for (std::size_t axis = 0; axis < point.size(); ++axis) {
    bindings.push_back({prefix + parameterName(map, axis), bindingValue(point[axis].constant())});
  }
  return bindings;
}

Term sizeOf(const Terms& shape) {
  Term size = 1;
  for (const Term& extent : shape) size = size * greatest(extent, 0);
  return size;
}

Term isInside(const Terms& point, const Terms& shape) {
  Term inside = point.size() == shape.size();
  for (std::size_t axis = 0; axis < point.size() && !inside.is(0); ++axis)
    inside = inside & below(point[axis], shape[axis]);
  return inside;
}

Term truthOf(const IndexMap& predicate, const Terms& point) {
  const Terms value = predicate.call(point);
  if (value.size() != 1) throw Error("'" + predicate.name + "' must return one truth value");
  return truth(value.front());
}

Terms pointAt(std::int64_t index, const Terms& shape) {
  Terms point(shape.size());
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    point[axis] = index % shape[axis].constant().toInt64();
    index /= shape[axis].constant().toInt64();
  }
  return point;
}

// The parts of one claim, in order. The first that fails ends it.
class Obligations {
 public:
  Obligations(Explorer& explorer, Demand demand)
      : explorer_(explorer), demanded_(demand == Demand::True) {}

  Term holds() const { return !failed_; }

  /// Where a failure does not end the claim, an exception must be found even behind one.
  void requireTotal(const IndexMap& f, const Terms& shape) {
    if (!demanded_) requireNoException(f, shape);
  }

  void requireNoException(const IndexMap& f, const Terms& shape) {
    atEachPoint(f, shape, [&](const Terms& point) {
      f.call(point);
      return Term(0);
    });
  }

  /// `fails` gives the condition at a point.
  void atEachPoint(const IndexMap& f, const Terms& shape, Callback<Term(const Terms&)> fails,
                   const IndexMap* admits = nullptr) {
    scan([&](Scan& scan) {
      scan.eachPoint(shape, f.parameters, [&](const Terms& point) {
        if (!explorer_.symbolic()) {
          for (Binding& binding : namedPoint(f, point)) scan.bind(std::move(binding));
        }
        scan.when(admits ? truthOf(*admits, point) : 1,
                  [&] { scan.stopIf([&] { return fails(point); }); });
      });
    });
  }

  /// Returns `condition`, and explains it if it is plainly true.
  Term failIf(const Term& condition, Callback<std::string()> text) {
    if (!explorer_.symbolic() && condition.is(1)) explorer_.explanation() = {.text = text()};
    return condition;
  }

  Term leaves(const IndexMap& f, const Terms& point, const Terms& value, const Terms& to) {
    return failIf(!isInside(value, to), [&] {
      return fmt::format("{} is {}, which is outside {}", callText(f, point), pointText(value),
                         extentsText(to));
    });
  }

  /// A map's value, where `inRange` holds. If the map is composed, its outer part is given
  /// `number`, which is any number below the size of the shape. That is exact where it equals
  /// `inner`, and the terms are distrusted where it cannot.
  struct Split {
    Terms value;
    Term inRange = 1;
    std::optional<Term> inner = {};
    Term number = {};
  };

  Split split(const IndexMap& f, const Terms& point, const Terms& shape) {
    Split parts{f.call(point)};
    if (!explorer_.mayGuess()) return parts;
    const Term size = sizeOf(shape);
    if (!size.isConstant()) parts.inner = innerValueOf(parts.value, point);
    if (!parts.inner) return parts;
    explorer_.distrustIf(!below(*parts.inner, size));
    parts.number = explorer_.variableOfGuess(size.high());
    parts.inRange = less(parts.number, size);
    for (Term& coordinate : parts.value)
      coordinate = logic::replace(coordinate, *parts.inner, parts.number);
    return parts;
  }

  /// No value has more than `copies` points.
  void requireNoCollision(const IndexMap& f, const Terms& shape, const Integer& copies) {
    if (failed_.is(1)) return;
    if (!explorer_.wantsQueries() || copies > kMaxSymbolicCopies) {
      explorer_.fixVariables(kFewOuterPoints, "");
      if (!explorer_.symbolic() && countDirectly(f, shape, copies)) return;
    }
    if (copies > kMaxSymbolicCopies) {
      throw Undecided{
          fmt::format("over {} copies can be counted only for a linear map, or on up to {} points",
                      kMaxSymbolicCopies, kMaxTablePoints)};
    }
    scan([&](Scan& scan) { findCollision(scan, f, shape, copies.toInt64() + 1, {}); });
  }

  /// After requireNoCollision(), the only way left to fail is to have too few points.
  void requireEnoughPoints(const IndexMap& f, const Terms& shape, const Terms& to,
                           const Integer& copies) {
    const Term wrongSize = !equal(sizeOf(shape), sizeOf(to) * copies);
    if (failed_.is(0) && wrongSize.is(1) && demanded_ && !explorer_.symbolic())
      explainShortage(f, shape, to, copies);
    failed_ = failed_ | wrongSize;
  }

 private:
  void scan(Explorer::ScanBody body) {
    Term stopped = 0;
    const bool first = std::exchange(first_, false);
    const bool survived = explorer_.under(
        explorer_.branch(!failed_), [&] { stopped = explorer_.scan(demanded_, body, first); });
    if (survived && stopped.is(1) && failed_.is(0)) explorer_.explanation().textNamesPoint = true;
    failed_ = failed_ | stopped;
  }

  void findCollision(Scan& scan, const IndexMap& f, const Terms& shape, std::size_t wanted,
                     std::vector<Terms> points) {
    if (points.size() == wanted) {
      if (!explorer_.symbolic()) {
        for (Binding& binding : namedPoint(f, points.front())) scan.bind(std::move(binding));
      }
      return scan.stopIf([&] { return shareValue(f, points, shape); });
    }
    scan.eachPoint(shape, f.parameters, [&](const Terms& point) {
      scan.when(points.empty() ? 1 : precedes(points.back(), point), [&] {
        std::vector<Terms> more = points;
        more.push_back(point);
        findCollision(scan, f, shape, wanted, std::move(more));
      });
    });
  }

  Term shareValue(const IndexMap& f, const std::vector<Terms>& points, const Terms& shape) {
    const auto partsAt = [&](const Terms& point) {
      return points.size() == 2 ? split(f, point, shape) : Split{f.call(point)};
    };
    const Split first = partsAt(points.front());
    const Terms& value = first.value;
    Term same = first.inRange;
    for (std::size_t i = 1; i < points.size(); ++i) {
      const Split other = partsAt(points[i]);
      same = same & other.inRange & logic::equal(value, other.value);
      if (!first.inner || !other.inner) continue;
      explorer_.distrustIf(equal(*first.inner, *other.inner));
      same = same & !equal(first.number, other.number);
    }
    failIf(same, [&] {
      constexpr std::size_t kShown = 4;
      std::string text = callText(f, points.front());
      for (std::size_t i = 1; i < std::min(points.size(), kShown); ++i) {
        text += (i + 1 == points.size() ? " and " : ", ") + callText(f, points[i]);
      }
      if (points.size() > kShown) text += fmt::format(" and {} more", points.size() - kShown);
      return fmt::format("{} {} {}", text,
                         points.size() == 1   ? "is"
                         : points.size() == 2 ? "are both"
                                              : "are all",
                         pointText(value));
    });
    if (!explorer_.symbolic() && same.is(1) && points.size() > 1) {
      explorer_.explanation().details = namedPoint(f, points[1], "other.");
    }
    return same;
  }

  // Each point's value as one number, in the order of the points. Nothing if the map raises.
  std::optional<std::vector<std::int64_t>> tableOf(const Terms& values, const Term& raised,
                                                   const logic::Graph& graph,
                                                   const Terms* to = nullptr) {
    if (logic::pointCount(graph.variables()) > kMaxTablePoints) return std::nullopt;
    Term key = 0;
    for (std::size_t axis = 0; axis < values.size(); ++axis) {
      const Term& value = values[axis];
      key = to ? key * (*to)[axis] + value
               : key * (value.high() - value.low() + 1) + (value - value.low());
      if (key.high().bitLength() > kMaxKeyBits) return std::nullopt;
    }
    auto table =
        engines::tabulate(select(raised, kRaisedKey, key), graph, explorer_.solver().deadline());
    if (table && std::find(table->begin(), table->end(), kRaisedKey) != table->end())
      return std::nullopt;
    return table;
  }

  // The indices of copies + 1 points with one value, or none.
  static std::vector<std::int64_t> collisionIn(const std::vector<std::int64_t>& table,
                                               const Integer& copies) {
    if (copies >= static_cast<std::int64_t>(table.size())) return {};
    const auto allowed = static_cast<std::size_t>(copies.toInt64());
    std::vector<std::int64_t> sorted = table;
    std::sort(sorted.begin(), sorted.end());
    std::size_t at = 0;
    while (at + allowed < sorted.size() && sorted[at] != sorted[at + allowed]) ++at;
    std::vector<std::int64_t> colliding;
    for (std::size_t index = 0; at + allowed < sorted.size() && colliding.size() <= allowed;
         ++index) {
      if (table[index] == sorted[at]) colliding.push_back(static_cast<std::int64_t>(index));
    }
    return colliding;
  }

  // Coordinates of the value that share no variable vary by themselves. So the most points with one
  // value are the product of the most in each such part, which needs only a table of that part.
  std::optional<Integer> mostCopiesByParts(const Terms& values, const logic::Graph& graph) {
    std::vector<Terms> parts;
    const auto variablesOf = [](const Terms& part) {
      return logic::variablesAmong(logic::nodesUnder(part));
    };
    for (const Term& value : values) {
      Terms part{value};
      const std::vector<const logic::Node*> own = variablesOf(part);
      std::erase_if(parts, [&](const Terms& other) {
        const std::vector<const logic::Node*> theirs = variablesOf(other);
        const bool shares = std::ranges::find_first_of(own, theirs) != own.end();
        if (shares) part.insert(part.end(), other.begin(), other.end());
        return shares;
      });
      parts.push_back(std::move(part));
    }
    Integer most =
        floorDiv(logic::pointCount(graph.variables()), logic::pointCount(variablesOf(values)));
    for (Terms& part : parts) {
      const std::vector<const logic::Node*> own = variablesOf(part);
      if (own.empty()) continue;
      logic::Graph small;
      Terms variables(graph.variables().size());
      for (const logic::Node* variable : own)
        variables[variable->variable] = small.variable(variable->range.high + 1, "");
      for (Term& value : part) value = logic::substitute(value, variables);
      auto table = tableOf(part, 0, small);
      if (!table) return std::nullopt;
      std::ranges::sort(*table);
      std::int64_t longest = 0;
      for (auto run = table->begin(); run != table->end();) {
        const auto end = std::upper_bound(run, table->end(), *run);
        longest = std::max(longest, end - std::exchange(run, end));
      }
      most = most * longest;
    }
    return most;
  }

  // By rank or from a table, both of which avoid looking at pairs. False if neither applies.
  bool countDirectly(const IndexMap& f, const Terms& shape, const Integer& copies) {
    const Integer size = sizeOf(shape).constant();
    if (size <= copies) return true;
    std::optional<Integer> perValue, mostByParts;
    std::optional<std::vector<std::int64_t>> table;
    explorer_.trace(
        shape, f.call, [&](const Terms& values, const Term& raised, const logic::Graph& graph) {
          const auto rank =
              size.isPowerOfTwo() && raised.always(0) ? engines::affineRank(values) : std::nullopt;
          if (rank) perValue = size >> *rank;
          if (!perValue || *perValue > copies) table = tableOf(values, raised, graph);
          if (!perValue && !table && raised.always(0))
            mostByParts = mostCopiesByParts(values, graph);
        });
    if (mostByParts && *mostByParts <= copies) {
      explorer_.solver().credit(engines::Engine::Enumeration);
      return true;
    }
    if (perValue) explorer_.solver().credit(engines::Engine::Linear);
    if (perValue && *perValue <= copies) return true;
    if (table) return judgeTable(f, shape, *table, copies);
    if (!perValue || copies <= kMaxSymbolicCopies) return false;
    const Terms origin(shape.size());
    const std::string text =
        fmt::format("{} is {}, and so are {} other points", callText(f, origin),
                    pointText(f.call(origin)), (*perValue - 1).toString());
    explorer_.explanation() = {
        .point = namedPoint(f, origin), .text = text, .textNamesPoint = true};
    failed_ = 1;
    return true;
  }

  bool judgeTable(const IndexMap& f, const Terms& shape, const std::vector<std::int64_t>& table,
                  const Integer& copies) {
    explorer_.solver().credit(engines::Engine::Enumeration);
    std::vector<Terms> points;
    for (const std::int64_t index : collisionIn(table, copies))
      points.push_back(pointAt(index, shape));
    if (points.empty()) return true;
    if (!shareValue(f, points, shape).is(1)) return false;
    explorer_.explanation().point = namedPoint(f, points.front());
    explorer_.explanation().textNamesPoint = true;
    failed_ = 1;
    return true;
  }

  void explainShortage(const IndexMap& f, const Terms& shape, const Terms& to,
                       const Integer& copies) {
    Explanation why{.textNamesPoint = true};
    why.text = fmt::format("{} has {} points, but covering {}{} takes {}", extentsText(shape),
                           sizeOf(shape).constant().toString(), extentsText(to),
                           copies == 1 ? "" : " " + copies.toString() + " times",
                           (sizeOf(to) * copies).constant().toString());
    std::optional<std::vector<std::int64_t>> table;
    if (sizeOf(to).constant().bitLength() < kMaxKeyBits && !sizeOf(shape).is(0)) {
      explorer_.trace(shape, f.call,
                      [&](const Terms& values, const Term& raised, const logic::Graph& graph) {
                        table = tableOf(values, raised, graph, &to);
                      });
    }
    if (table) {
      std::sort(table->begin(), table->end());
      std::int64_t missed = 0;
      const auto timesReached = [&] {
        const auto [first, last] = std::equal_range(table->begin(), table->end(), missed);
        return last - first;
      };
      while (timesReached() >= copies) ++missed;
      Coordinates point;
      for (const Term& coordinate : pointAt(missed, to))
        point.push_back(coordinate.constant().toInt64());
      why.text = fmt::format("{} {} {}: {}", f.name,
                             timesReached() == 0 ? "never reaches" : "too seldom reaches",
                             pointText(pointAt(missed, to)), why.text);
      why.point = {{"unreached", point}};
    }
    explorer_.explanation() = why;
  }

  Explorer& explorer_;
  bool demanded_;
  bool first_ = true;
  Term failed_ = 0;
};

}  // namespace

std::string pointText(std::span<const Term> point) {
  return point.size() == 1 ? point[0].constant().toString() : argumentsText(point);
}

Term mapHolds(Explorer& explorer, const IndexMap& holds, const IndexMap& admits,
              const Terms& shape) {
  Obligations claim(explorer, Demand::True);
  const auto fails = [&](const Terms& point) {
    return claim.failIf(!truthOf(holds, point),
                        [&] { return callText(holds, point) + " is false"; });
  };
  claim.atEachPoint(holds, shape, fails, &admits);
  return claim.holds();
}

Term mapsEqual(Explorer& explorer, Demand demand, const IndexMap& f, const IndexMap& g,
               const Terms& shape) {
  Obligations claim(explorer, demand);
  claim.requireTotal(f, shape);
  claim.requireTotal(g, shape);
  claim.atEachPoint(f.parameters.size() >= shape.size() ? f : g, shape, [&](const Terms& point) {
    const Terms first = f.call(point);
    const Terms second = g.call(point);
    return claim.failIf(!logic::equal(first, second), [&] {
      return fmt::format("{} is {}, but {} is {}", callText(f, point), pointText(first),
                         callText(g, point), pointText(second));
    });
  });
  return claim.holds();
}

Term mapInjective(Explorer& explorer, Demand demand, const IndexMap& f, const Terms& shape) {
  Obligations claim(explorer, demand);
  claim.requireNoException(f, shape);
  claim.requireNoCollision(f, shape, /*copies=*/1);
  return claim.holds();
}

Term mapCovers(Explorer& explorer, Demand demand, const IndexMap& f, const Terms& shape,
               const Terms& to, const Term& copies) {
  const Integer times = explorer.concretize(copies);
  if (times < 0) throw Error("copies must not be negative");
  Obligations claim(explorer, demand);
  claim.requireTotal(f, shape);
  claim.atEachPoint(f, shape, [&](const Terms& point) {
    const auto parts = claim.split(f, point, shape);
    return parts.inRange & claim.leaves(f, point, parts.value, to);
  });
  // With too few points the claim fails anyway, and the hole is the plainer reason.
  if (!less(sizeOf(shape), sizeOf(to) * times).is(1)) claim.requireNoCollision(f, shape, times);
  claim.requireEnoughPoints(f, shape, to, times);
  return claim.holds();
}

Term mapsInverse(Explorer& explorer, Demand demand, const IndexMap& f, const IndexMap& g,
                 const Terms& shape, const Terms& to) {
  Obligations claim(explorer, demand);
  claim.requireTotal(f, shape);
  claim.requireTotal(g, to);
  const auto undoes = [&](const IndexMap& there, const IndexMap& back, const Terms& from,
                          const Terms& onto) {
    claim.atEachPoint(there, from, [&](const Terms& point) {
      const Terms value = there.call(point);
      const Term outside = claim.leaves(there, point, value, onto);
      Term lost = 0;
      explorer.under(explorer.branch(!outside), [&] {
        const Terms again = back.call(value);
        lost = claim.failIf(!logic::equal(again, point), [&] {
          return fmt::format("{} is {}, but {} is {}", callText(there, point), pointText(value),
                             callText(back, value), pointText(again));
        });
      });
      return outside | lost;
    });
  };
  undoes(f, g, shape, to);
  undoes(g, f, to, shape);
  return claim.holds();
}

}  // namespace layoutcheck::symbolic
