// Making layouts: from bases, from CuTe, from a function, and from the catalog.
#include <layoutcheck/spec/builtins/builtins.h>

#include <fmt/format.h>

#include <bit>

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

Value cute(Call& call) {
  return layoutValue(AnyLayout(readText(call, call.take({"text"})[0], parseCute)));
}

// The only layout that f can be, if it is linear.
Layout layoutThroughUnits(const symbolic::IndexMap& f, const Dims& inputs) {
  const std::size_t rank = f.call({0, 0}).size();
  Bases bases;
  int threadBit = 0;
  for (const Dim& input : inputs) {
    auto& rows = bases.emplace_back(input.name.str(), std::vector<Coordinates>()).second;
    for (int bit = 0; bit < input.bits; ++bit) {
      const Terms unit = input.name == kRegister ? Terms{0, Integer(1) << bit}
                                                 : Terms{Integer(1) << threadBit++, 0};
      const Terms value = f.call(unit);
      rows.emplace_back();
      for (const Term& coordinate : value) rows.back().push_back(coordinate.constant().toInt64());
      if (value.size() == rank && std::ranges::all_of(rows.back(), [](auto c) { return c >= 0; }))
        continue;
      throw Error(fmt::format("{} is no layout: at {} it is {}", f.name, symbolic::pointText(unit),
                              symbolic::pointText(value)));
    }
  }
  return Layout::fromBases(bases, spanOf(bases, rank));
}

Value fragment(Call& call) {
  const auto [function, threadsValue, slotsValue, lanesValue] =
      call.take({"f", "threads", "slots", "lanes"});
  symbolic::Explorer& explorer = call.in.explorer();
  requirePlainRun(explorer, "fragment");
  const std::int64_t threads = call.integer(threadsValue);
  const std::int64_t slots = call.integer(slotsValue);
  const std::int64_t lanes = call.integer(lanesValue);
  const int threadBits = Dim::ofSize(Name("threads"), threads).bits;
  const int laneBits = std::min(Dim::ofSize(Name("lanes"), lanes).bits, threadBits);
  const symbolic::IndexMap f = call.map(function, 0, "f");
  const Layout layout = layoutThroughUnits(f, {Dim::ofSize(kRegister, slots),
                                               {kLane, laneBits},
                                               {kWarp, threadBits - laneBits},
                                               {kBlock, 0}});
  const symbolic::IndexMap sum{"the XOR of its bases", {}, [&](const Terms& point) {
                                 return elementOf(layout, point[0], point[1]);
                               }};
  if (!symbolic::mapsEqual(explorer, Demand::True, f, sum, {threads, slots}).is(1))
    throw Error(fmt::format("{} is not linear: {}", f.name, explorer.explanation().text));
  return layoutValue(layout);
}

constexpr Builtin kLayouts[] = {{"linear", linear}, {"cute", cute}, {"fragment", fragment}};

}  // namespace

Builtins layoutBuiltins() { return kLayouts; }

}  // namespace layoutcheck::spec
