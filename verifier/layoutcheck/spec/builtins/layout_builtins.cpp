// Making layouts: from bases, and from a function.
#include <layoutcheck/spec/builtins/builtins.h>
#include <layoutcheck/spec/eval/operations.h>

#include <fmt/format.h>

#include <algorithm>

namespace layoutcheck::spec {
namespace {

// The least shape that the bases fit.
Shape spanOf(const Bases& bases, std::size_t rank) {
  Shape shape(rank, 1);
  for (const auto& input : bases) {
    for (const Coordinates& basis : input.second) {
      for (std::size_t axis = 0; axis < std::min(rank, basis.size()); ++axis) {
        while (shape[axis] <= basis[axis] && shape[axis] < std::int64_t{1} << Dim::kMaxBits)
          shape[axis] *= 2;
      }
    }
  }
  return shape;
}

Value linear(Call& call) {
  const Value shapeValue = call.takeKeyword("shape");
  const Value outs = call.takeKeyword("outs");
  if (!call.positional.empty()) throw Error("linear() takes bases by name, as in lane=[[1], [2]]");
  Bases bases;
  std::size_t rank = 0;
  for (const auto& [name, rows] : call.keywords) {
    bases.emplace_back(name, call.rows(rows));
    if (!bases.back().second.empty()) rank = bases.back().second.front().size();
  }
  const Shape shape = shapeValue.given() ? call.integers(shapeValue) : spanOf(bases, rank);
  if (!outs.given()) return layoutValue(Layout::fromBases(bases, shape));
  if (!outs.isSequence() || outs.items().size() != shape.size())
    throw Error("outs must have a name for each dimension of the shape");
  Dims dims;
  for (std::size_t axis = 0; axis < shape.size(); ++axis)
    dims.push_back(Dim::ofSize(Name(call.text(outs.items()[axis])), shape[axis]));
  return layoutValue(Layout::fromNamedBases(bases, dims));
}

// The only layout that f can be, if it is linear.
std::optional<Layout> layoutThroughUnits(const FragmentTable::Map& f, const Dims& inputs) {
  const std::optional<Coordinates> first = f(0, 0);
  Bases bases;
  int threadBit = 0;
  for (const Dim& input : inputs) {
    auto& rows = bases.emplace_back(input.name.str(), std::vector<Coordinates>()).second;
    for (int bit = 0; bit < input.bits; ++bit) {
      const auto value = input.name == kRegister ? f(0, std::int64_t{1} << bit)
                                                 : f(std::int64_t{1} << threadBit++, 0);
      if (!first || !value || value->size() != first->size() ||
          std::ranges::any_of(*value, [](auto c) { return c < 0; }))
        return std::nullopt;
      rows.push_back(*value);
    }
  }
  return first ? std::optional(Layout::fromBases(bases, spanOf(bases, first->size())))
               : std::nullopt;
}

/// From a function, or from a list with a list for each thread. None masks a slot.
FragmentTable::Map elementsOf(Call& call, const Value& function) {
  if (!function.isSequence()) call.map(function, 0, "f");  // It refuses what is no function.
  return [&call, function](std::int64_t thread, std::int64_t slot) {
    std::optional<Coordinates> element;
    call.in.explorer().withoutChanges([&] {
      const Region region(call.in);
      const Values point = Value::integers(Coordinates{thread, slot}, Origin::Point).items();
      const Value value = function.isSequence()
                              ? subscript(call.in, subscript(call.in, function, point[0]), point[1])
                              : call.in.call(function, {point});
      if (value.kind != Kind::None) element = call.integers(value);
    });
    return element;
  };
}

// A fragment that is too large to tabulate may still be proved linear.
Layout provedLinear(Call& call, const Value& function, std::int64_t threads, std::int64_t slots,
                    std::int64_t lanes) {
  const int threadBits = Dim::ofSize(Name("threads"), threads).bits;
  const int laneBits = std::min(Dim::ofSize(Name("lanes"), lanes).bits, threadBits);
  const symbolic::IndexMap f = call.map(function, 0, "f");
  const std::optional<Layout> layout =
      layoutThroughUnits(elementsOf(call, function), {Dim::ofSize(kRegister, slots),
                                                      {kLane, laneBits},
                                                      {kWarp, threadBits - laneBits},
                                                      {kBlock, 0}});
  if (!layout)
    throw Error(fmt::format("{} is not linear, and has too many slots to tabulate", f.name));
  const symbolic::IndexMap sum{"the XOR of its bases", {}, [&](const Terms& point) {
                                 return elementOf(*layout, point[0], point[1]);
                               }};
  if (!symbolic::mapsEqual(call.in.explorer(), Demand::True, f, sum, {threads, slots}).is(1))
    throw Error(fmt::format("{} is not linear: {}", f.name, call.in.explorer().explanation().text));
  return *layout;
}

Value fragment(Call& call) {
  constexpr std::int64_t kMostTabulated = 1 << 17;
  const auto [function, threadsValue, slotsValue, lanesValue, shapeValue] =
      call.take({"f", "threads", "slots", "lanes", "shape"}, 4);
  requirePlainRun(call.in.explorer(), "fragment");
  const std::int64_t threads = call.integer(threadsValue), slots = call.integer(slotsValue),
                     lanes = call.integer(lanesValue);
  const Shape shape = shapeValue.given() ? call.integers(shapeValue) : Shape{};
  if (isPowerOfTwo(threads) && isPowerOfTwo(slots) &&
      (threads > kMostTabulated / slots || lanes > 64) && !function.isSequence()) {
    const Layout layout = provedLinear(call, function, threads, slots, lanes);
    return layoutValue(shape.empty() ? layout : Layout::fromBases(layout.bases(), shape));
  }
  return layoutValue(
      AnyLayout(FragmentTable(threads, slots, lanes, elementsOf(call, function), shape)));
}

constexpr Builtin kLayouts[] = {{"linear", linear}, {"fragment", fragment}};

}  // namespace

Builtins layoutBuiltins() { return kLayouts; }

}  // namespace layoutcheck::spec
