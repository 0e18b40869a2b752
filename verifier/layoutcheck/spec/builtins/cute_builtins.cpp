// CuTe's layouts as functions, their algebra, and the layouts that other projects print.
#include <layoutcheck/encodings/cute_algebra.h>
#include <layoutcheck/encodings/pasted.h>
#include <layoutcheck/spec/builtins/builtins.h>

#include <fmt/format.h>

namespace layoutcheck::spec {
namespace {

Value cuteValue(CuteLayout layout) { return layoutValue(AnyLayout(std::move(layout))); }

const CuteLayout& cuteOf(const Call& call, const Value& value) {
  if (value.kind != Kind::Layout) call.wrongType(value, "a layout made by cute()");
  if (const CuteLayout* layout = layoutOf(value).cute()) return *layout;
  throw Error(fmt::format("{}() needs a layout made by cute(), and not {}", call.name,
                          layoutOf(value).subject()));
}

cute::Tiler tilerOf(const Call& call, const Value& value) {
  checkStack();
  if (value.kind == Kind::None) return {};
  if (value.isNumber()) return call.integer(value);
  if (!value.isSequence()) return cuteOf(call, value);
  if (value.items().empty()) throw Error("a tiler has at least one mode");
  cute::Tiler tiler;
  for (const Value& item : value.items()) tiler.modes.push_back(tilerOf(call, item));
  return tiler;
}

/// `number` gives the index for each integer of the coordinate, from the left.
cute::Coordinate coordinateOf(const Call& call, const Value& value,
                              Callback<std::int64_t(const Value&)> number) {
  checkStack();
  if (value.kind == Kind::None) return {};
  if (!value.isSequence()) return number(value);
  if (value.items().empty()) throw Error("a coordinate has at least one number");
  cute::Coordinate coordinate;
  for (const Value& item : value.items())
    coordinate.modes.push_back(coordinateOf(call, item, number));
  return coordinate;
}

cute::Coordinate plainCoordinateOf(const Call& call, const Value& value) {
  return coordinateOf(call, value, [&](const Value& each) { return call.integer(each); });
}

cute::Tiled tiledOf(const Call& call, const Value& text, const Value& operand) {
  const std::string name = operand.given() ? call.text(operand) : "";
  return readText(call, text, [&](std::string_view printed) { return cute::Tiled(printed, name); });
}

Value cuteFromText(Call& call) {
  const auto [text, operand] = call.take({"text", "operand"}, 1);
  if (!operand.given() && !cute::Tiled::isPrintedIn(call.text(text)))
    return cuteValue(readText(call, text, parseCute));
  const cute::Tiled tiled = tiledOf(call, text, operand);
  return layoutValue(AnyLayout(tiled.threadValues(), tiled.tile(), 32));
}

Value partition(Call& call) {
  const auto [tensor, text, operand, thread] = call.take({"tensor", "tiled", "operand", "thread"});
  const cute::Tiled tiled = tiledOf(call, text, operand);
  return cuteValue(tiled.partition(cuteOf(call, tensor), call.integer(thread)));
}

Value coalesce(Call& call) {
  const auto [layout, profile] = call.take({"layout", "profile"}, 1);
  return cuteValue(cute::coalesce(cuteOf(call, layout), profile.given()
                                                            ? plainCoordinateOf(call, profile)
                                                            : cute::Coordinate{}));
}

Value complement(Call& call) {
  const auto [layout, extent] = call.take({"layout", "extent"}, 1);
  return cuteValue(cute::complement(
      cuteOf(call, layout), extent.given() ? std::optional(call.integer(extent)) : std::nullopt));
}

template <CuteLayout (*kInverse)(const CuteLayout&)>
Value inverted(Call& call) {
  return cuteValue(kInverse(cuteOf(call, call.take({"layout"})[0])));
}

template <CuteLayout (*kOperation)(const CuteLayout&, const cute::Tiler&)>
Value tiledBy(Call& call) {
  const auto [layout, tiler] = call.take({"layout", "tiler"});
  return cuteValue(kOperation(cuteOf(call, layout), tilerOf(call, tiler)));
}

template <CuteLayout (*kProduct)(const CuteLayout&, const CuteLayout&)>
Value arrangedAs(Call& call) {
  const auto [layout, tiler] = call.take({"layout", "tiler"});
  return cuteValue(kProduct(cuteOf(call, layout), cuteOf(call, tiler)));
}

template <std::int64_t (*kMeasure)(const CuteLayout&, std::span<const std::int64_t>)>
Value measured(Call& call) {
  const auto [layout, mode] = call.take({"layout", "mode"}, 1);
  return Value::integer(
      kMeasure(cuteOf(call, layout), mode.given() ? call.integers(mode) : Coordinates{}));
}

Value fromTileLang(Call& call) {
  const auto [text, lanes] = call.take({"text", "lanes"}, 1);
  const int width = lanes.given() ? call.smallInteger(lanes) : 32;
  return layoutValue(readText(
      call, text, [&](std::string_view printed) { return parseTileLang(printed, width); }));
}

Value fromIree(Call& call) {
  const auto [text, lanes] = call.take({"text", "lanes"}, 1);
  const std::optional<int> width =
      lanes.given() ? std::optional(call.smallInteger(lanes)) : std::nullopt;
  return layoutValue(
      readText(call, text, [&](std::string_view printed) { return parseIree(printed, width); }));
}

constexpr Builtin kCute[] = {
    {"cute", cuteFromText},
    {"tilelang", fromTileLang},
    {"iree", fromIree},
    {"partition", partition},
    {"size", measured<cute::size>},
    {"cosize", measured<cute::cosize>},
    {"coalesce", coalesce},
    {"composition", tiledBy<cute::composition>},
    {"complement", complement},
    {"right_inverse", inverted<cute::rightInverse>},
    {"left_inverse", inverted<cute::leftInverse>},
    {"logical_divide", tiledBy<cute::logicalDivide>},
    {"zipped_divide", tiledBy<cute::zippedDivide>},
    {"tiled_divide", tiledBy<cute::tiledDivide>},
    {"flat_divide", tiledBy<cute::flatDivide>},
    {"logical_product", tiledBy<cute::logicalProduct>},
    {"zipped_product", tiledBy<cute::zippedProduct>},
    {"blocked_product", arrangedAs<cute::blockedProduct>},
    {"raked_product", arrangedAs<cute::rakedProduct>},
};

}  // namespace

Builtins cuteBuiltins() { return kCute; }

Value applyCute(Interpreter& in, const CuteLayout& whole, const Value& given) {
  const Call call{{}, in, "layout"};
  Terms indices;
  const cute::Coordinate pattern = coordinateOf(call, given, [&](const Value& each) {
    indices.push_back(call.term(each));
    return std::int64_t{0};
  });
  if (pattern.hasOpenMode()) return cuteValue(cute::slice(whole, plainCoordinateOf(call, given)));
  const CuteLayout layout = cute::splitModes(whole, pattern);
  const Shape shape = layout.shape();
  Terms sum(layout.origin.begin(), layout.origin.end());
  if (sum.empty()) sum.emplace_back(0);
  for (std::size_t mode = 0; mode < shape.size(); ++mode) {
    requireBelow(in, given.isSequence() ? "coordinate" : "index", indices[mode], shape[mode]);
    std::int64_t place = 1;
    for (const CuteDigit& digit : layout.modes[mode]) {
      sum[digit.axis] = sum[digit.axis] + mod(div(indices[mode], place), digit.size) * digit.stride;
      place *= digit.size;
    }
  }
  for (const auto& [offset, swizzle] : layout.stages) {
    const Term read = (sum[0] + offset) & swizzle.mask();
    sum[0] =
        (sum[0] + offset) ^ (swizzle.shift >= 0 ? read >> swizzle.shift : read << -swizzle.shift);
  }
  return foldNesting(
      layout.origin.empty() ? "." : layout.originNesting,
      [&](std::size_t axis) { return Value::integer(sum[axis]); },
      [](const std::vector<Value>& items) {
        return Value::tuple({items.begin(), items.end()});
      });
}

}  // namespace layoutcheck::spec
