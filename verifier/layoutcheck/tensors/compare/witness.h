// Looks for concrete inputs on which an element differs from its formula by more than rounding.
#pragma once

#include <layoutcheck/tensors/algebra/algebra.h>
#include <layoutcheck/tensors/algebra/patience.h>
#include <layoutcheck/tensors/terms/translation.h>

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace layoutcheck::tensors {

/// A value for every element of every input. It is always the same for the same fields.
struct Point {
  enum Style : std::uint8_t {
    SmallIntegers,
    Fractions,
    Positive,
    Negative,
    Tiny,
    Large,
    Huge,
    Sparse,
    Zeros,
    Ordinary
  };
  static constexpr int kStyles = Ordinary + 1;

  Style style = SmallIntegers;
  /// One element that stands out, as it must to be a maximum.
  std::optional<InputElement> peak = {};
  double peakValue = 0;
  int seed = 0;

  auto operator<=>(const Point&) const = default;
};

/// An element of an output, and what it should be.
struct Suspect {
  WideValue value;
  Scalar type = Scalar::F32;
  const Formula* formula = nullptr;
  std::int64_t index = 0;
};

struct Witness {
  Point point;
  std::string actual;
  std::string expected;
};

class Witnesses {
 public:
  Witnesses(const Claim& claim, const Store& store, Patience& patience);
  ~Witnesses();
  /// The store is about to be cleared.
  void forget();

  /// To make `sure`, it tries many more ways to round: a few can agree by chance.
  std::optional<Witness> tryAt(const Point& point, const Suspect& suspect, bool sure);
  /// If the device's result is a wrong integer, no number, or wrong by half or more, at each of a
  /// few mild points.
  std::optional<Witness> ruinOf(const Suspect& suspect);
  /// "With X[3] = 2 and Y[0] = -1", or the kind of values if there are many `inputs`, or
  /// they may not be `all` that matter.
  std::string describe(const Point& point, std::span<const InputElement> inputs, bool all) const;

 private:
  class Trial;
  Trial& trialAt(const Point& point, int shake);
  std::uint64_t inputAt(const Point& point, InputElement element) const;
  template <class Stands>
  bool standsShaking(const Point& point, bool sure, const Stands& stands);
  std::optional<Witness> tryInteger(const Point& point, const Suspect& suspect, bool sure);

  const Claim& claim_;
  const Store& store_;
  Patience& patience_;
  mutable Memo<std::uint64_t> rounded_;  ///< the few values that points are made of
  std::vector<bool> isMetadata_;         ///< by buffer
  std::map<std::pair<Point, int>, std::unique_ptr<Trial>> trials_;
};

}  // namespace layoutcheck::tensors
