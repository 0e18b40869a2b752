#include <layoutcheck/spec/eval/value.h>

#include <fmt/format.h>

#include <algorithm>
#include <unordered_set>

namespace layoutcheck::spec {

Value Value::text(std::string text) {
  checkLength(static_cast<std::int64_t>(text.size()));
  const std::size_t bytes = text.capacity();
  return box(Kind::Text, std::move(text), bytes);
}

Value Value::tuple(Values items, Kind kind) {
  checkLength(static_cast<std::int64_t>(items.size()));
  std::shared_ptr<Object> made =
      kind == Kind::List ? std::make_shared<List>() : std::make_shared<Object>();
  made->holdsOnlyData =
      kind == Kind::Tuple && std::ranges::all_of(items, [](const Value& item) {
        return !item.object || item.kind == Kind::Text || item.object->holdsOnlyData;
      });
  made->items = std::move(items);
  return of(kind, std::move(made));
}

const std::string& Value::string() const { return unbox<std::string>(*this); }

Object::~Object() {
  constexpr int kMaxDepth = 100;
  thread_local int depth = 0;
  thread_local std::vector<Values>* postponed = nullptr;
  if (items.empty()) return;
  if (depth >= kMaxDepth) {
    postponed->push_back(std::move(items));
    return;
  }
  std::vector<Values> pending;
  const Override queue(postponed, depth == 0 ? &pending : postponed);
  const Override deeper(depth, depth + 1);
  items.clear();
  while (!pending.empty()) {
    const Values next = std::move(pending.back());
    pending.pop_back();
  }
}

const Value* Named::find(std::string_view name) const {
  const auto found = std::find(names.begin(), names.end(), name);
  return found == names.end() ? nullptr : &items[found - names.begin()];
}

Value record(std::string type, std::vector<std::pair<std::string, Value>> fields, Kind kind) {
  auto made = std::make_shared<Named>();
  made->type = std::move(type);
  for (auto& field : fields) {
    made->names.push_back(std::move(field.first));
    made->items.push_back(std::move(field.second));
  }
  return Value::of(kind, std::move(made));
}

std::string typeName(const Value& value) {
  switch (value.kind) {
    case Kind::Int:
    case Kind::IntOrBool: return "int";
    case Kind::Bool: return "bool";
    case Kind::Text: return "str";
    case Kind::Tuple: return "tuple";
    case Kind::List: return "list";
    case Kind::Range: return "range";
    case Kind::Grid: return "grid";
    case Kind::Iterator:
      return value.as<Iterator>().form == Iterator::Generator ? "generator" : "iterator";
    case Kind::Function:
    case Kind::Builtin:
    case Kind::Partial: return "function";
    case Kind::Module: return "module";
    case Kind::Record: return value.as<Named>().type;
    case Kind::Mapping: return "dict";
    case Kind::Layout: return "layout";
    case Kind::Instruction: return "instruction";
    case Kind::Load: return "load";
    case Kind::Float: return "float";
    case Kind::Tensor: return "tensor";
    case Kind::Pointer: return "pointer";
    case Kind::TensorMap: return "tensor map";
    case Kind::Scalar: return "scalar";
    case Kind::Run: return "launch";
    case Kind::Machine: return "run-time integer";
    default: return "None";
  }
}

namespace {

// Each sequence is visited once, since a few that share their items can unfold to any size.
bool allKinds(const Value& value, bool (*allowed)(Kind), std::unordered_set<const Object*>& seen) {
  if (!allowed(value.kind)) return false;
  if (!value.isSequence()) return true;
  checkStack();
  return std::all_of(value.items().begin(), value.items().end(), [&](const Value& item) {
    return (item.isSequence() && !seen.insert(item.object.get()).second) ||
           allKinds(item, allowed, seen);
  });
}

bool allKinds(const Value& value, bool (*allowed)(Kind)) {
  std::unordered_set<const Object*> seen;
  return allKinds(value, allowed, seen);
}

}  // namespace

bool isImmutableData(const Value& value) {
  return allKinds(value, [](Kind kind) { return kind <= Kind::Tuple || kind == Kind::Range; });
}

bool isPlainData(const Value& value) {
  return allKinds(value, [](Kind kind) { return kind <= Kind::Range; });
}

bool mayHoldBool(const Value& value) {
  return !allKinds(value, [](Kind kind) { return kind != Kind::Bool && kind != Kind::IntOrBool; });
}

void checkLength(const Integer& length) {
  if (length <= kMaxItems) return;
  throw Error(
      fmt::format("a list, a tuple or a text would have over {} items; range, grid and "
                  "generator expressions have no such limit",
                  kMaxItems));
}

}  // namespace layoutcheck::spec
