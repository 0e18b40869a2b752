#include <layoutcheck/spec/builtins/builtins.h>
#include <layoutcheck/spec/builtins/tensor_values.h>
#include <layoutcheck/spec/eval/operations.h>
#include <layoutcheck/spec/hosts/hosts.h>
#include <layoutcheck/symbolic/arithmetic.h>

#include <fmt/format.h>

namespace layoutcheck::spec {
namespace {

using logic::Op;

Op opOf(std::string_view spelling) {
  switch (spelling[0]) {
    case '+': return Op::Add;
    case '-': return Op::Sub;
    case '*': return Op::Mul;
    case '/': return Op::Div;
    case '%': return Op::Mod;
    case '<': return Op::Shl;
    case '>': return Op::Shr;
    case '&': return Op::And;
    case '|': return Op::Or;
    default: return Op::Xor;
  }
}

Term checkedOp(Interpreter& in, Op op, const Term& a, const Term& b) {
  return symbolic::checked(in.explorer(), op, a, b,
                           [&](const std::string& message) { return in.placed(message); });
}

Term power(Interpreter& in, const Term& base, const Term& exponent) {
  if (exponent.low() < 0) in.explorer().distrustIf(less(exponent, 0));
  const Term count = exponent.low() < 0 ? greatest(exponent, 0) : exponent;
  if (const Term size = absolute(base);
      base.isConstant() && size.constant() > 0 && size.constant().isPowerOfTwo()) {
    const Term magnitude = checkedOp(in, Op::Shl, 1, count * (size.constant().bitLength() - 1));
    return base.constant() > 0 ? magnitude : select(truth(count & 1), 0 - magnitude, magnitude);
  }
  const Integer times = in.explorer().concretize(count);
  Term result = 1;
  for (std::int64_t bit = times.bitLength(); bit-- > 0;) {
    result = result * result;
    if (times.bit(bit)) result = result * base;
  }
  return result;
}

// Python gives operators on these a meaning that we do not model, so they must not pass for faults.
void refuseOpaque(std::string_view op, const Value& a, const Value& b) {
  for (const Value* value : {&a, &b}) {
    if (value->kind == Kind::Grid || value->kind >= Kind::Module)
      unsupported(fmt::format("'{}' on {} and {}", op, typeName(a), typeName(b)));
  }
}

[[noreturn]] void mismatch(Interpreter& in, std::string_view op, const Value& a, const Value& b) {
  refuseOpaque(op, a, b);
  in.raise(
      fmt::format("TypeError: '{}' does not apply to {} and {}", op, typeName(a), typeName(b)));
}

// a < b, or a <= b. Sequences are ordered by the first items that differ.
Term ordered(Interpreter& in, std::string_view op, const Value& a, const Value& b, bool orEqual) {
  checkStack();
  if (a.isNumber() && b.isNumber()) return orEqual ? !less(b.term, a.term) : less(a.term, b.term);
  if (involvesFloat(a, b))
    return orEqual ? compareFloats(in, a, b) <= 0 : compareFloats(in, a, b) < 0;
  if (involvesTensor(a, b)) return truthOf(tensorBinary(in, orEqual ? "<=" : "<", a, b));
  if (involvesExpression(a, b)) return truthOf(tvmCompare(in, orEqual ? "<=" : "<", a, b));
  if (a.kind == Kind::Text && b.kind == Kind::Text)
    return orEqual ? a.string() <= b.string() : a.string() < b.string();
  if (a.kind != b.kind || !a.isSequence()) mismatch(in, op, a, b);
  const Values& left = a.items();
  const Values& right = b.items();
  Term result = 0;
  Term tied = 1;
  for (std::size_t i = 0; i < std::min(left.size(), right.size()) && !tied.is(0); ++i) {
    const Term same = equals(in, left[i], right[i]);
    const Term decides = tied & !same;
    in.explorer().under(in.explorer().branch(decides), [&] {
      result = result | (decides & ordered(in, op, left[i], right[i], orEqual));
    });
    tied = tied & same;
  }
  return result | (tied & (orEqual ? left.size() <= right.size() : left.size() < right.size()));
}

Term contains(Interpreter& in, const Value& container, const Value& item) {
  if (container.kind == Kind::Range && item.isNumber()) {
    const Values& range = container.items();
    const Term distance = item.term - range[0].term;
    return equal(mod(distance, range[1].term), 0) &
           below(div(distance, range[1].term), range[2].term);
  }
  if (container.kind == Kind::Text && item.kind == Kind::Text)
    return container.string().find(item.string()) != std::string::npos;
  if (container.kind == Kind::Mapping && item.kind == Kind::Text)
    return container.as<Named>().find(item.string()) != nullptr;
  if (container.kind == Kind::Iterator || container.kind == Kind::Range)
    unsupported(fmt::format("looking for a {} in a {}", typeName(item), typeName(container)),
                "use any(...)");
  if (!container.isSequence()) mismatch(in, "in", item, container);
  Term found = 0;
  for (auto at = container.items().begin(); at != container.items().end() && !found.is(1); ++at)
    found = found | equals(in, *at, item);
  return found;
}

Term equalMappings(Interpreter& in, const Named& a, const Named& b) {
  Term same = a.names.size() == b.names.size();
  for (std::size_t index = 0; index < a.names.size(); ++index) {
    const Value* other = b.find(a.names[index]);
    same = same & (other ? equals(in, a.items[index], *other) : 0);
  }
  return same;
}

}  // namespace

Term numberOf(Interpreter& in, const Value& value) {
  if (value.kind == Kind::Tensor) return numberOf(in, plainNumberOf(value));
  if (const Term* literal = tvmLiteral(value)) return *literal;
  if (!value.isNumber())
    in.raise(fmt::format("TypeError: an integer is needed, not {}", typeName(value)));
  return value.term;
}

Term truthOf(const Value& value) {
  switch (value.kind) {
    case Kind::None: return 0;
    case Kind::Bool: return value.term;
    case Kind::Int:
    case Kind::IntOrBool: return truth(value.term);
    case Kind::Text: return !value.string().empty();
    case Kind::Tuple:
    case Kind::List:
    case Kind::Mapping: return !value.items().empty();
    case Kind::Range: return truth(value.items()[2].term);
    case Kind::Float: return unbox<double>(value) != 0;
    case Kind::Tensor: return truthOf(plainNumberOf(value));
    case Kind::Machine: return tvmTruth(value);
    // Python would say True, which is never what was meant.
    default: unsupported(fmt::format("using a {} as a condition", typeName(value)));
  }
}

Value unary(Interpreter& in, std::string_view op, const Value& value) {
  if (isMachine(value)) return tvmUnary(in, op, value);
  if (value.kind == Kind::Tensor) return tensorUnary(op, value);
  if (value.kind == Kind::Float && op != "~")
    return op == "+" ? value : floatValue(-unbox<double>(value));
  const Term term = numberOf(in, value);
  return Value::integer(op == "+" ? term : (op == "-" ? 0 : -1) - term);
}

Value binary(Interpreter& in, std::string_view op, const Value& a, const Value& b) {
  const Origin origin = std::max(a.origin, b.origin);
  if (a.isNumber() && b.isNumber()) {
    if (op == "@") mismatch(in, op, a, b);
    if (op == "/" || (op == "**" && b.term.high() < 0)) return floatBinary(in, op, a, b);
    if (op == "**") return Value::integer(power(in, a.term, b.term), origin);
    const Op kind = opOf(op);
    Term result = checkedOp(in, kind, a.term, b.term);
    const bool bitwise = kind == Op::And || kind == Op::Or || kind == Op::Xor;
    if (!bitwise || a.kind == Kind::Int || b.kind == Kind::Int)
      return Value::integer(std::move(result), origin);
    const int branch = std::max(a.branch, b.branch);
    return {branch < 0 ? Kind::Bool : Kind::IntOrBool, origin, branch, std::move(result)};
  }
  if (involvesFloat(a, b)) return floatBinary(in, op, a, b);
  if (involvesTensor(a, b)) return tensorBinary(in, op, a, b);
  if (op == "/" || op == "@") mismatch(in, op, a, b);
  if (involvesExpression(a, b)) return computedFrom(origin, tvmBinary(in, op, a, b));
  const auto repeatable = [](const Value& value) {
    return value.isSequence() || value.kind == Kind::Text;
  };
  if (op == "+" && a.kind == b.kind && repeatable(a)) {
    if (a.kind == Kind::Text) return Value::text(a.string() + b.string());
    Values items = a.items();
    items.insert(items.end(), b.items().begin(), b.items().end());
    return a.kind == Kind::List ? in.newList(std::move(items)) : Value::tuple(std::move(items));
  }
  if (op == "*" && repeatable(a) && b.isNumber()) return repeat(in, a, b.term);
  if (op == "*" && a.isNumber() && repeatable(b)) return repeat(in, b, a.term);
  if (op == "*" && a.kind == Kind::Layout && b.kind == Kind::Layout) return multiplyLayouts(a, b);
  if (op == "%" && a.kind == Kind::Text) unsupported("formatting with '%'", "use an f-string");
  if (op == "|" && (a.kind == Kind::Builtin || b.kind == Kind::Builtin))
    unsupported("a union of types");
  mismatch(in, op, a, b);
}

Term equals(Interpreter& in, const Value& a, const Value& b) {
  if (a.isNumber() && b.isNumber()) return equal(a.term, b.term);
  if (involvesFloat(a, b)) return compareFloats(in, a, b) == 0;
  if (involvesExpression(a, b)) return truthOf(tvmCompare(in, "==", a, b));
  checkStack();
  in.tick();
  // A false `==` makes `!=` true, so what we do not model must not come out as "different".
  const auto isModelled = [](const Value& value) {
    return value.kind <= Kind::List || value.kind == Kind::Mapping || value.kind == Kind::Layout;
  };
  if (a.kind == Kind::None || b.kind == Kind::None) return a.kind == b.kind;
  if (!isModelled(a) || !isModelled(b))
    unsupported(fmt::format("comparing a {} with a {}", typeName(a), typeName(b)));
  if (a.kind != b.kind) return 0;
  if (a.kind == Kind::Text) return a.string() == b.string();
  if (a.kind == Kind::Mapping) return equalMappings(in, a.as<Named>(), b.as<Named>());
  if (a.kind == Kind::Layout) return layoutsEqual(in, a, b);
  Term same = a.items().size() == b.items().size();
  for (std::size_t index = 0; index < a.items().size() && !same.is(0); ++index)
    same = same & equals(in, a.items()[index], b.items()[index]);
  return same;
}

Term compare(Interpreter& in, std::string_view op, const Value& a, const Value& b) {
  switch (op[0]) {
    case '=': return equals(in, a, b);
    case '!': return !equals(in, a, b);
    case '<': return ordered(in, op, a, b, op.size() == 2);
    case '>': return ordered(in, op, b, a, op.size() == 2);
    case 'n': return !contains(in, b, a);
    default: break;
  }
  if (op == "in") return contains(in, b, a);
  for (const Value* value : {&a, &b}) {
    if (value->kind == Kind::IntOrBool) in.explorer().splitOn(value->branch);
  }
  const auto isSingleton = [](const Value& value) {
    return value.kind == Kind::None || value.kind == Kind::Bool;
  };
  if (!isSingleton(a) && !isSingleton(b))
    unsupported("'is' on anything but None, True and False", "use '=='");
  const Term same = a.kind == b.kind ? equal(a.term, b.term) : 0;
  return op == "is" ? same : !same;
}

}  // namespace layoutcheck::spec
