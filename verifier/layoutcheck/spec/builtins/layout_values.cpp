// What a spec can do with a layout. On plain numbers the library answers, and on variables the same
// map is written as a term.
#include <layoutcheck/encodings/translate.h>
#include <layoutcheck/spec/builtins/builtins.h>
#include <layoutcheck/spec/eval/operations.h>
#include <layoutcheck/support/suggest.h>

#include <fmt/format.h>

#include <bit>
#include <map>

namespace layoutcheck::spec {
namespace {

bool arePlain(const Terms& terms) {
  return std::all_of(terms.begin(), terms.end(), [](const Term& t) { return t.isConstant(); });
}

Coordinates plainCoordinates(Interpreter& in, const Terms& terms) {
  Coordinates coordinates;
  for (const Term& term : terms) coordinates.push_back(in.explorer().concretize(term).toInt64());
  return coordinates;
}

void addTerms(Terms& sum, const Terms& more) {
  for (std::size_t axis = 0; axis < sum.size(); ++axis) sum[axis] = sum[axis] ^ more[axis];
}

Terms combineColumns(const Layout& layout, std::span<const Word> columns, const Term& index) {
  std::vector<Coordinates> bases;
  for (const Word column : columns) bases.push_back(layout.unpack(column));
  return combineBases(bases, index, layout.outs().size());
}

Terms combineCells(const Operand& operand, const std::vector<Cell>& cells, const Term& index) {
  std::vector<Coordinates> bases;
  for (const Cell& cell : cells) bases.push_back(operand.coordinates(cell));
  return combineBases(bases, index, operand.shape.size());
}

// As Operand::cell, without its checks.
Terms elementOfOperand(const Operand& operand, const Term& thread, const Term& slot) {
  Terms sum = combineCells(operand, operand.threadBases, thread);
  const Terms ofSlot = combineCells(operand, operand.slotBases, slot);
  if (operand.storage != Storage::TensorMemory) addTerms(sum, ofSlot);
  for (std::size_t axis = 0; operand.storage == Storage::TensorMemory && axis < sum.size(); ++axis)
    sum[axis] = sum[axis] + ofSlot[axis];
  return sum;
}

// As Operand::holds, for a thread and a slot in range.
Term holdsElement(const Operand& operand, const Term& thread, const Term& slot) {
  Term held = equal(thread & operand.fixed.thread, operand.first.thread) &
              equal(slot & operand.fixed.slot, operand.first.slot);
  const Terms element = elementOfOperand(operand, thread, slot);
  for (std::size_t axis = 0; axis < element.size(); ++axis)
    held = held & below(element[axis], operand.shape[axis]);
  return held;
}

const AnyLayout& distributed(const Value& value) {
  const AnyLayout& layout = layoutOf(value);
  if (!layout.operand() && !layout.table() && !layout.isCuteThreads() &&
      !layout.linear().isDistributed())
    throw Error("only a layout over register, lane, warp and block has threads and slots");
  return layout;
}

Value element(Call& call) {
  const auto [owner, threadValue, slotValue] = call.take({"", "thread", "slot"});
  const Term thread = call.term(threadValue);
  const Term slot = call.term(slotValue);
  const AnyLayout& layout = distributed(owner);
  const Operand* operand = layout.operand();
  if (operand && operand->storage == Storage::Descriptor) operand->cell(0, 0);  // It says why not.
  requireBelow(call.in, "thread", thread, layout.threads());
  requireBelow(call.in, "slot", slot, layout.slots());
  if (operand && !operand->isFull()) {
    call.in.raiseIf(!holdsElement(*operand, thread, slot), [&] {
      return fmt::format("IndexError: slot {} of {} {} holds nothing", slot.constant().toString(),
                         operand->storage == Storage::TensorMemory ? "lane" : "thread",
                         thread.constant().toString());
    });
  }
  if (arePlain({thread, slot}) || (!operand && !layout.isLinear())) {
    const Coordinates place = plainCoordinates(call.in, {thread, slot});
    if (!layout.holds(place[0], place[1]))
      call.in.raise(
          fmt::format("IndexError: slot {} of thread {} holds nothing", place[1], place[0]));
    return Value::integers(layout.element(place[0], place[1]));
  }
  if (!operand) return Value::integers(elementOf(layout.linear(), thread, slot));
  return Value::integers(elementOfOperand(*operand, thread, slot));
}

Value holds(Call& call) {
  const auto [owner, threadValue, slotValue] = call.take({"", "thread", "slot"});
  const Term thread = call.term(threadValue);
  const Term slot = call.term(slotValue);
  const AnyLayout& layout = distributed(owner);
  if (layout.table()) {
    const Coordinates place = plainCoordinates(call.in, {thread, slot});
    return Value::boolean(layout.holds(place[0], place[1]));
  }
  const Term inside = below(thread, layout.threads()) & below(slot, layout.slots());
  return Value::boolean(layout.operand() ? inside & holdsElement(*layout.operand(), thread, slot)
                                         : inside);
}

// Where every element has a holder, the lowest one is linear in the element.
std::optional<Terms> linearHolder(const Value& owner, const Shape& shape, const Terms& point) {
  const AnyLayout& layout = layoutOf(owner);
  if (layout.isLinear() ? !layout.linear().isSurjective() : !layout.operand()) return std::nullopt;
  if (layout.operand() && !hasRoundedLayout(*layout.operand())) return std::nullopt;
  Terms sum(2);
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    std::vector<Coordinates> bases;
    Coordinates unit(shape.size());
    for (unit[axis] = 1; unit[axis] < shape[axis]; unit[axis] *= 2) {
      const Holder holder = *distributed(owner).holder(unit);
      bases.push_back({holder.thread, holder.slot});
    }
    addTerms(sum, combineBases(bases, point[axis], 2));
  }
  return sum;
}

Value holder(Call& call) {
  const Value owner = call.onlyPositional()[0];
  Terms point;
  for (const Value& given : std::span(call.positional).subspan(1))
    point.push_back(call.term(given));
  const Shape shape = layoutOf(owner).shape();
  if (point.size() != shape.size())
    throw Error(fmt::format("holder() takes {} coordinates, not {}", shape.size(), point.size()));
  for (std::size_t axis = 0; axis < shape.size(); ++axis)
    requireBelow(call.in, "coordinate", point[axis], shape[axis]);
  if (const auto linear = arePlain(point) ? std::nullopt : linearHolder(owner, shape, point))
    return Value::integers(*linear);
  const Coordinates at = plainCoordinates(call.in, point);
  const std::optional<Holder> found = distributed(owner).holder(at);
  if (!found) call.in.raise("ValueError: no thread holds " + toString(at));
  return Value::integers(Coordinates{found->thread, found->slot});
}

Value basesValue(const Layout& layout) {
  std::vector<std::pair<std::string, Value>> inputs;
  for (const auto& [name, bases] : layout.bases()) {
    Values rows;
    for (const Coordinates& basis : bases)
      rows.push_back(Value::tuple(Value::integers(basis).items(), Kind::List));
    inputs.emplace_back(name, Value::tuple(std::move(rows), Kind::List));
  }
  return record("dict", std::move(inputs), Kind::Mapping);
}

constexpr Builtin kLayoutMethods[] = {
    {"element", element},
    {"holder", holder},
    {"holds", holds},
    {"invert",
     [](Call& call) { return layoutValue(layoutOf(call.take({""})[0]).exactly().invert()); }},
    {"compose",
     [](Call& call) {
       const auto [inner, outer] = call.take({"", "outer"});
       return layoutValue(layoutOf(inner).exactly().compose(layoutOf(outer).exactly()));
     }},
};

}  // namespace

void requireBelow(Interpreter& in, std::string_view what, const Term& value, std::int64_t count) {
  const Term outside = !below(value, count);
  in.raiseIf(outside, [&] {
    return fmt::format("IndexError: {} {} is outside 0 to {}", what, value.constant().toString(),
                       count - 1);
  });
  if (outside.always(1)) throw symbolic::Unreachable{};
}

Value layoutValue(AnyLayout layout) { return box(Kind::Layout, std::move(layout)); }

const AnyLayout& layoutOf(const Value& value) {
  if (value.kind != Kind::Layout)
    throw Error(fmt::format("a layout is needed, not a value of type {}", typeName(value)));
  return unbox<AnyLayout>(value);
}

const Layout& basesOf(const Value& value) { return layoutOf(value).linear(); }

// Bits that move by the same distance share one mask and one shift.
Terms combineBases(std::span<const Coordinates> bases, const Term& index, std::size_t rank) {
  Terms sum(rank);
  for (std::size_t axis = 0; axis < rank; ++axis) {
    std::map<int, std::int64_t> maskOfDistance;
    for (int bit = 0; bit < std::ssize(bases); ++bit) {
      for (auto rest = static_cast<std::uint64_t>(bases[bit][axis]); rest != 0; rest &= rest - 1)
        maskOfDistance[std::countr_zero(rest) - bit] |= std::int64_t{1} << bit;
    }
    for (const auto& [distance, mask] : maskOfDistance)
      sum[axis] =
          sum[axis] ^ (distance >= 0 ? (index & mask) << distance : (index & mask) >> -distance);
  }
  return sum;
}

Terms elementOf(const Layout& layout, const Term& thread, const Term& slot) {
  Terms sum = combineColumns(layout, layout.threadColumns(), thread);
  addTerms(sum, combineColumns(layout, layout.columns(kRegister), slot));
  return sum;
}

Value applyLayout(Interpreter& in, const Value& value, const Arguments& arguments) {
  const Call call{arguments, in, "layout"};
  const CuteLayout* cute = layoutOf(value).cute();
  if (cute && call.keywords.empty())
    return applyCute(
        in, *cute,
        call.positional.size() == 1 ? call.positional[0] : Value::tuple(call.positional));
  if (!call.positional.empty())
    throw Error("a layout takes its inputs by name, as in L(lane=3); or use L.element or L.holder");
  const Layout& layout = layoutOf(value).exactly();
  const Bases bases = layout.bases();
  std::vector<std::string_view> names;
  for (const auto& input : bases) names.push_back(input.first);
  // A distributed layout is the same with and without a dimension that has no bits.
  if (layout.isDistributed()) names.insert(names.end(), {"register", "lane", "warp", "block"});
  Values inputs(names.size());
  call.takeInto(names, 0, inputs);
  Terms sum(layout.outs().size());
  for (std::size_t index = 0; index < names.size(); ++index) {
    if (inputs[index].kind == Kind::Unbound) continue;
    const Term input = call.term(inputs[index]);
    requireBelow(in, names[index], input, layout.inSize(Name(names[index])));
    if (index < bases.size()) addTerms(sum, combineBases(bases[index].second, input, sum.size()));
  }
  return Value::integers(sum);
}

Value layoutAttribute(const Value& layout, std::string_view name) {
  if (name == "shape") return Value::integers(layoutOf(layout).shape());
  if (name == "bases") return basesValue(basesOf(layout));
  if (name == "threads") return Value::integer(distributed(layout).threads());
  if (name == "slots") return Value::integer(distributed(layout).slots());
  Value method = findMethod(kLayoutMethods, layout, name);
  if (method.kind != Kind::Unbound) return method;
  std::vector<std::string> names = namesOf(kLayoutMethods);
  names.insert(names.end(), {"shape", "bases", "threads", "slots"});
  throw Error(fmt::format("a layout has no '{}'{}", name, didYouMean(name, names)));
}

Value multiplyLayouts(const Value& low, const Value& high) {
  return layoutValue(layoutOf(low).exactly() * layoutOf(high).exactly());
}

bool layoutsEqual(Interpreter& in, const Value& a, const Value& b) {
  const std::optional<std::string> difference = layoutOf(a).difference(layoutOf(b));
  if (difference) in.remark(*difference);
  return !difference;
}

}  // namespace layoutcheck::spec
