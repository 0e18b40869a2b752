// Finding builtins, and reading their arguments.
#include <layoutcheck/spec/builtins/builtins.h>

#include <layoutcheck/spec/builtins/kernel_values.h>
#include <layoutcheck/spec/builtins/tensor_values.h>
#include <layoutcheck/spec/eval/operations.h>
#include <layoutcheck/spec/hosts/hosts.h>
#include <layoutcheck/support/suggest.h>

#include <fmt/format.h>

namespace layoutcheck::spec {
namespace {

using BuiltinTable = std::unordered_map<std::string_view, Value>;

BuiltinTable tableOf(std::initializer_list<Builtins> groups) {
  BuiltinTable table;
  for (const Builtins group : groups) {
    for (const Builtin& builtin : group) table[builtin.name] = box(Kind::Builtin, &builtin);
  }
  return table;
}

const BuiltinTable& vocabulary() {
  static const BuiltinTable table =
      tableOf({indexClaimBuiltins(), matmulBuiltins(), layoutBuiltins(), cuteBuiltins(),
               memoryBuiltins(), catalogBuiltins(), encodingBuiltins(), transformBuiltins(),
               hostBuiltins(), formulaBuiltins(), launchBuiltins(), kernelClaimBuiltins()});
  return table;
}

Value entryOf(const BuiltinTable& table, std::string_view name) {
  const auto found = table.find(name);
  return found == table.end() ? Value{} : found->second;
}

std::vector<std::string> parametersOf(const Value& function) {
  if (function.kind == Kind::Partial && isBuiltin(function.items()[0], "element"))
    return {"thread", "slot"};
  if (function.kind != Kind::Function) return {};
  const Code& code = *function.as<Function>().code;
  return {code.locals.begin(), code.locals.begin() + code.positional};
}

}  // namespace

void Call::takeInto(std::span<const std::string_view> names, std::size_t required,
                    std::span<Value> values) const {
  if (positional.size() > names.size()) {
    throw Error(fmt::format("{}() takes up to {} argument{}, but is given {}", name, names.size(),
                            names.size() == 1 ? "" : "s", positional.size()));
  }
  std::copy(positional.begin(), positional.end(), values.begin());
  for (const auto& [keyword, value] : keywords) {
    const auto found = std::find(names.begin(), names.end(), keyword);
    if (found == names.end()) {
      throw Error(fmt::format("{}() has no parameter '{}'{}", name, keyword,
                              didYouMean(keyword, {names.begin(), names.end()})));
    }
    if (std::exchange(values[found - names.begin()], value).kind != Kind::Unbound)
      throw Error(fmt::format("{}() is given '{}' twice", name, keyword));
  }
  for (std::size_t index = 0; index < required; ++index) {
    if (values[index].kind == Kind::Unbound)
      throw Error(fmt::format("{}() is not given '{}'", name, names[index]));
  }
}

Value Call::takeKeyword(std::string_view keyword) {
  const auto found = std::find_if(keywords.begin(), keywords.end(),
                                  [&](const auto& given) { return given.first == keyword; });
  if (found == keywords.end()) return {};
  Value value = std::move(found->second);
  keywords.erase(found);
  return value;
}

const Values& Call::onlyPositional() const {
  if (!keywords.empty()) unsupported(fmt::format("{}() with '{}='", name, keywords[0].first));
  return positional;
}

void Call::wrongType(const Value& given, std::string_view wanted) const {
  throw Error(fmt::format("{}() needs {}, not a value of type {}", name, wanted, typeName(given)));
}

const Value& Call::ofKind(const Value& value, Kind kind, std::string_view wanted) const {
  if (value.kind != kind) wrongType(value, wanted);
  return value;
}

const std::string& Call::text(const Value& value) const {
  return ofKind(value, Kind::Text, "a string").string();
}

Term Call::term(const Value& value) const {
  if (value.kind == Kind::Tensor) return term(plainNumberOf(value));
  if (const Term* literal = tvmLiteral(value)) return *literal;
  if (!value.isNumber()) wrongType(value, "an integer");
  return value.term;
}

Terms Call::terms(const Value& value) const {
  if (value.isNumber() || isMachine(value)) return {term(value)};
  if (!value.isSequence()) wrongType(value, "a tuple of integers");
  Terms all;
  for (const Value& item : value.items()) all.push_back(term(item));
  return all;
}

std::int64_t Call::integer(const Value& value) const {
  return in.explorer().concretize(term(value)).toInt64();
}

int Call::smallInteger(const Value& value) const {
  const std::int64_t number = integer(value);
  if (!std::in_range<int>(number))
    throw Error(fmt::format("{} is too large for {}()", number, name));
  return static_cast<int>(number);
}

Coordinates Call::integers(const Value& value) const {
  Coordinates all;
  for (const Term& each : terms(value)) all.push_back(in.explorer().concretize(each).toInt64());
  return all;
}

std::vector<Coordinates> Call::rows(const Value& value) const {
  if (!value.isSequence()) wrongType(value, "a list of bases");
  std::vector<Coordinates> all;
  for (const Value& row : value.items()) all.push_back(integers(row));
  return all;
}

symbolic::IndexMap Call::map(const Value& function, std::size_t position,
                             const char* otherwise) const {
  if (function.kind != Kind::Layout && typeName(function) != "function")
    wrongType(function, "a function");
  const Expr* spelled = site && position + 1 < site->operands.size() && position < positional.size()
                            ? site->operands[position + 1]
                            : nullptr;
  const bool named =
      spelled && (spelled->kind == ExprKind::Name || spelled->kind == ExprKind::Attribute);
  const std::string label = named ? spelled->span.quoted() : otherwise;
  return {label, parametersOf(function), [&in = in, function, label](const Terms& point) {
            Terms coordinates;
            in.explorer().withoutChanges([&] {
              const Region region(in);
              const Override claimsCode(in.hosts().inTvmCode, in.hosts().trace != nullptr);
              Arguments arguments;
              for (const Term& each : point)
                arguments.positional.push_back(Value::integer(each, Origin::Point));
              const Value value = in.call(function, std::move(arguments));
              for (const Value& item : value.isSequence() ? value.items() : Values{value}) {
                if (!item.isNumber() && !tvmLiteral(item)) {
                  throw Error(fmt::format(
                      "{} must return an integer or a tuple of them, not {}{}", label,
                      briefOf(in, value),
                      item.kind == Kind::Float ? "; '/' gives a float, so use '//'" : ""));
                }
                coordinates.push_back(numberOf(in, item));
              }
            });
            return coordinates;
          }};
}

Value findBuiltin(Builtins builtins, std::string_view name) {
  const auto found = std::find_if(builtins.begin(), builtins.end(),
                                  [&](const Builtin& builtin) { return builtin.name == name; });
  return found == builtins.end() ? Value{} : box(Kind::Builtin, &*found);
}

Value findMethod(Builtins methods, const Value& owner, std::string_view name) {
  Value method = findBuiltin(methods, name);
  if (method.kind == Kind::Unbound) return method;
  auto bound = std::make_shared<Named>();
  bound->items = {std::move(method), owner};
  return Value::of(Kind::Partial, std::move(bound));
}

std::vector<std::string> namesOf(Builtins builtins) {
  std::vector<std::string> names;
  for (const Builtin& builtin : builtins) names.emplace_back(builtin.name);
  return names;
}

bool isBuiltin(const Value& value, std::string_view name) {
  return value.kind == Kind::Builtin && unbox<const Builtin*>(value)->name == name;
}

Value findPythonName(std::string_view name) {
  static const BuiltinTable table = tableOf({pythonBuiltins()});
  return entryOf(table, name);
}

Value findVocabulary(std::string_view name) { return entryOf(vocabulary(), name); }

std::vector<std::string> vocabularyNames() {
  std::vector<std::string> names;
  for (const auto& entry : vocabulary()) names.emplace_back(entry.first);
  std::sort(names.begin(), names.end());
  return names;
}

void requirePlainRun(symbolic::Explorer& explorer, const char* builtin) {
  explorer.fixVariables(Integer(1) << (Integer::kMaxBits - 1),
                        fmt::format("{}() needs plain numbers", builtin).c_str());
}

void requireAgreement(bool bySolver, bool directly) {
  if (bySolver != directly)
    throw Undecided{"the solver and the direct check disagree; please report this"};
}

void refuseMissingBuiltin(std::string_view name) {
  for (const std::string_view missing :
       {"bin",    "bytes",     "callable", "chr",     "complex", "eval",      "exec", "filter",
        "format", "frozenset", "getattr",  "globals", "hasattr", "hash",      "hex",  "id",
        "input",  "iter",      "locals",   "next",    "object",  "open",      "ord",  "print",
        "round",  "set",       "setattr",  "slice",   "type",    "__import__"}) {
    if (name == missing) unsupported(fmt::format("Python's {}()", name));
  }
}

}  // namespace layoutcheck::spec
