// Between Python's values and arrays.
#include <layoutcheck/program/arithmetic.h>
#include <layoutcheck/support/error.h>
#include <layoutcheck/tensors/formula/nodes.h>
#include <layoutcheck/tensors/numpy/call.h>

#include <fmt/format.h>

#include <unordered_set>

namespace layoutcheck::tensors::numpy {
namespace {

bool reachesMemory(const Formula& formula, std::unordered_set<const Formula*>& seen) {
  if (!formula.known || formula.as<node::Memory>()) return true;
  return seen.insert(&formula).second &&
         std::ranges::any_of(formula.operands, [&](const Expression& operand) {
           return reachesMemory(operand.formula(), seen);
         });
}

Expression arrayOfItems(const std::vector<Object>& items) {
  if (items.empty()) return Expression::reals({0}, {});
  if (!items[0].as<Sequence>() && asArray(items[0]).rank() == 0) {
    return tabulate({std::ssize(items)},
                    [&](std::span<const std::int64_t> at) { return asArray(items[at[0]]); });
  }
  std::vector<Expression> rows;
  for (const Object& item : items) rows.push_back(asArray(item));
  return stack(rows);
}

Index indexOf(const Object& key) {
  if (key.as<None>()) return NewAxis{};
  if (key.as<Ellipsis>()) return Ellipsis{};
  if (const auto* slice = key.as<Slice>()) return *slice;
  if (const auto* position = key.as<std::int64_t>()) return *position;
  return asArray(key);
}

}  // namespace

Expression asArray(const Object& object) {
  if (const auto* array = object.as<Expression>()) return *array;
  if (const auto* flag = object.as<bool>()) return *flag;
  if (const auto* integer = object.as<std::int64_t>()) return *integer;
  if (const auto* real = object.as<double>()) return *real;
  if (const auto* sequence = object.as<Sequence>()) return arrayOfItems(sequence->items);
  throw Error(fmt::format("a formula is made of numbers and arrays, and {} is neither",
                          object.as<None>()          ? "None"
                          : object.as<std::string>() ? "a string"
                                                     : "a slice"));
}

bool readsTensor(const Expression& x) {
  std::unordered_set<const Formula*> seen;
  return reachesMemory(x.formula(), seen);
}

Object itemOf(const Expression& x) {
  if (x.size() != 1) {
    throw Error(fmt::format("an array of shape {} is not one number; use where(), any() or all()",
                            shapeText(x.shape())));
  }
  return itemsOf(x).items[0];
}

Sequence itemsOf(const Expression& x) {
  if (!x.formula().known) {
    throw Error(
        "this depends on a tensor's unknown data, so it has no plain value; use np.where in place "
        "of 'if', np.maximum in place of max, np.stack in place of np.array, and computes in place "
        "of '=='");
  }
  Sequence all{.isTuple = false};
  if (x.kind() == Kind::Real) {
    const std::vector<double> values = *x.values();
    all.items.assign(values.begin(), values.end());
    return all;
  }
  for (const std::int64_t value : knownIntegers(x, "an element"))
    all.items.push_back(x.kind() == Kind::Boolean ? Object(value != 0) : Object(value));
  return all;
}

Expression subscript(const Expression& x, const Object& key) {
  const auto* several = key.as<Sequence>();
  if (!several || !several->isTuple) return x[indexOf(key)];
  std::vector<Index> indices;
  for (const Object& each : several->items) indices.push_back(indexOf(each));
  return index(x, indices);
}

std::span<const std::string_view> typeNames() {
  static constexpr std::string_view kNames[] = {"bool",   "bool_",  "float16", "float32", "float64",
                                                "int8",   "int16",  "int32",   "int64",   "uint8",
                                                "uint16", "uint32", "uint64"};
  return kNames;
}

Scalar scalarNamed(std::string_view name) {
  if (name == "bool" || name == "bool_") return Scalar::U1;
  if (name == "int") return Scalar::S64;
  if (name == "float") return Scalar::F64;
  if (const std::optional<Scalar> type = program::findScalar(name)) return *type;
  throw Error(fmt::format("there is no element type '{}'", name));
}

Expression converted(const Expression& x, std::string_view typeName) {
  const Scalar type = scalarNamed(typeName);
  if (!isFloat(type) || type == Scalar::F64 || readsTensor(x)) return astype(x, type);
  std::vector<double> values = *x.values();
  for (double& value : values) value = program::numberOf(type, program::roundTo(type, value));
  return Expression::reals(x.shape(), values);
}

Sequence tupleOf(const Shape& integers) { return {{integers.begin(), integers.end()}}; }

}  // namespace layoutcheck::tensors::numpy
