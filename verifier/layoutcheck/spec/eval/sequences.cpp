// Indexing, slicing and changing tuples, lists, texts and ranges.
#include <layoutcheck/spec/builtins/tensor_values.h>
#include <layoutcheck/spec/eval/operations.h>
#include <layoutcheck/support/suggest.h>

#include <fmt/format.h>

namespace layoutcheck::spec {
namespace {

Term rangeLength(const Term& start, const Term& stop, const Term& step) {
  if (step.is(1)) return greatest(stop - start, 0);
  return greatest(div(stop - start + step + select(less(step, 0), 1, -1), step), 0);
}

Value rangeOf(const Term& start, const Term& step, const Term& length) {
  return Value::tuple({Value::integer(start), Value::integer(step), Value::integer(length)},
                      Kind::Range);
}

// From 0 to length - 1, wherever it does not raise.
Term position(Interpreter& in, const Value& container, const Term& length, const Value& index) {
  const Term given = numberOf(in, index);
  Term at = given.low() >= 0 ? given : select(less(given, 0), given + length, given);
  const Term outside = !below(at, length);
  const auto message = [&] {
    return fmt::format("IndexError: index {} is outside a {} of {}", given.constant().toString(),
                       typeName(container), length.constant().toString());
  };
  in.raiseIf(outside, message);
  if (outside.always(1) || length.is(0)) throw symbolic::Unreachable{};
  return at;
}

Value opened(Interpreter& in, const Value& container) {
  // `tuple[int, int]` is a type.
  if (container.kind == Kind::Grid || container.kind == Kind::Builtin ||
      container.kind >= Kind::Module)
    unsupported(fmt::format("indexing a {}", typeName(container)));
  if (!container.isSequence() && container.kind != Kind::Text && container.kind != Kind::Range)
    in.raise(fmt::format("TypeError: a value of type {} has no items", typeName(container)));
  return open(in, container);
}

List& changeable(Interpreter& in, const Value& value) {
  List& list = value.as<List>();
  if (list.mergedOn >= 0) in.explorer().splitOn(list.mergedOn);
  if (!in.explorer().mayChange(list.created)) {
    throw Error(
        "this list was made outside the claim, the `all` or the `any` that is running, or before "
        "an earlier claim, so it cannot be changed; change a copy");
  }
  if (!std::exchange(list.watched, true)) in.watch(value.object);
  return list;
}

}  // namespace

Value makeRange(Interpreter& in, const Term& start, const Term& stop, const Term& step) {
  in.raiseIf(equal(step, 0), [] { return std::string("ValueError: range() has a step of 0"); });
  return rangeOf(start, step, rangeLength(start, stop, step));
}

Value subscript(Interpreter& in, const Value& container, const Value& index) {
  if (container.kind == Kind::Tensor) return tensorSubscript(in, container, index);
  if (container.kind == Kind::Layout && layoutOf(container).cute())
    return applyCute(in, *layoutOf(container).cute(), index);
  if (container.kind == Kind::Mapping) {
    const Named& mapping = container.as<Named>();
    if (const Value* found = index.kind == Kind::Text ? mapping.find(index.string()) : nullptr)
      return *found;
    if (!isImmutableData(index)) unsupported("a key that is no string");
    in.raise("KeyError: " + briefOf(in, index));
  }
  const Value source = opened(in, container);
  const Term at = position(in, container, lengthOf(in, source), index);
  const Values& items = source.items();
  return source.kind == Kind::Range ? Value::integer(items[0].term + items[1].term * at)
                                    : pick(in, items, at);
}

Value slice(Interpreter& in, const Value& container, const Value& start, const Value& stop,
            const Value& step) {
  if (container.kind == Kind::Tensor)
    return tensorSubscript(in, container, sliceValue({start, stop, step}));
  const Value source = opened(in, container);
  const Term length = lengthOf(in, source);
  const Term stride = in.explorer().concretize(step.given() ? numberOf(in, step) : 1);
  if (stride.is(0)) in.raise("ValueError: a slice has a step of 0");
  const bool backwards = stride.constant() < 0;
  const Term lowest = backwards ? -1 : 0;
  const Term highest = length + lowest;
  const auto bound = [&](const Value& given, bool high) {
    if (!given.given()) return high ? highest : lowest;
    const Term at = numberOf(in, given);
    return greatest(least(select(less(at, 0), at + length, at), highest), lowest);
  };
  const Term first = bound(start, backwards);
  const Term count = rangeLength(first, bound(stop, !backwards), stride);
  const Values& items = source.items();
  if (source.kind == Kind::Range)
    return rangeOf(items[0].term + items[1].term * first, items[1].term * stride, count);
  Values taken;
  for (std::int64_t left = in.explorer().concretize(count).toInt64(), i = 0; i < left; ++i) {
    if (items.empty()) throw symbolic::Unreachable{};
    taken.push_back(pick(in, items, first + stride * i));
  }
  if (container.kind == Kind::List) return in.newList(std::move(taken));
  if (container.kind == Kind::Tuple) return Value::tuple(std::move(taken));
  std::string text;
  for (const Value& character : taken) text += character.string();
  return Value::text(std::move(text));
}

void setItem(Interpreter& in, const Value& container, const Value& index, const Value& item) {
  if (container.kind >= Kind::Module)
    unsupported(fmt::format("changing a {}", typeName(container)));
  if (container.kind != Kind::List)
    in.raise(fmt::format("TypeError: a value of type {} cannot be changed", typeName(container)));
  const Term at = position(in, container, lengthOf(in, container), index);
  List& list = changeable(in, container);
  const Guard path = in.explorer().path().branch > list.createdOn ? in.explorer().path() : Guard{};
  const auto last = static_cast<std::int64_t>(list.items.size()) - 1;
  for (Integer slot = std::max<Integer>(at.low(), 0); slot <= std::min<Integer>(at.high(), last);
       slot = slot + 1) {
    Value& held = list.items[slot.toInt64()];
    held = merge(in, path & in.explorer().branch(equal(at, slot)), item, held);
  }
}

Values& itemsToChange(Interpreter& in, const Value& list) {
  List& changed = changeable(in, list);
  if (in.explorer().path().branch > changed.createdOn)
    in.explorer().splitOn(in.explorer().path().branch);
  return changed.items;
}

void extendList(Interpreter& in, const Value& list, const Value& iterable) {
  // Python adds each element as it is made, which a generator that reads the list would notice.
  Values& items = itemsToChange(in, list);
  if (iterable.kind == Kind::Iterator) {
    return forEachPlain(in, iterable, [&](Value item) {
      itemsToChange(in, list).push_back(std::move(item));
      checkLength(static_cast<std::int64_t>(items.size()));
    });
  }
  const Values added = collect(in, iterable);
  checkLength(static_cast<std::int64_t>(items.size() + added.size()));
  items.insert(items.end(), added.begin(), added.end());
}

Value repeat(Interpreter& in, const Value& sequence, const Term& times) {
  const bool isText = sequence.kind == Kind::Text;
  const auto size =
      static_cast<std::int64_t>(isText ? sequence.string().size() : sequence.items().size());
  in.raiseIf(less(INT64_MAX, times) | less(times, INT64_MIN),
             [] { return std::string("OverflowError: the count is too large"); });
  const Integer count = in.explorer().concretize(greatest(times, 0));
  checkLength(count * size);
  const auto length = static_cast<std::size_t>((count * size).toInt64());
  if (isText) {
    std::string text = sequence.string().substr(0, length);
    text.reserve(length);
    while (text.size() < length) text.append(text, 0, length - text.size());
    return Value::text(std::move(text));
  }
  const Values& once = sequence.items();
  Values items;
  items.reserve(length);
  while (items.size() < length) items.insert(items.end(), once.begin(), once.end());
  return sequence.kind == Kind::List ? in.newList(std::move(items))
                                     : Value::tuple(std::move(items));
}

}  // namespace layoutcheck::spec
