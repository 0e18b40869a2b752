// Finding a function, and binding its arguments.
#include <layoutcheck/tensors/numpy/call.h>

#include <layoutcheck/support/error.h>
#include <layoutcheck/support/suggest.h>
#include <layoutcheck/tensors/formula/nodes.h>

#include <fmt/format.h>

#include <map>

namespace layoutcheck::tensors::numpy {
namespace {

struct Callable {
  std::string_view parameters;
  std::function<Object(const Call&)> run;
};
using Table = std::map<std::string, Callable, std::less<>>;

constexpr std::pair<std::string_view, std::string_view> kAliases[] = {
    {"abs", "absolute"},
    {"amax", "max"},
    {"amin", "min"},
    {"around", "round"},
    {"asarray", "array"},
    {"ascontiguousarray", "array"},
    {"bitwise_invert", "invert"},
    {"bitwise_left_shift", "left_shift"},
    {"bitwise_not", "invert"},
    {"bitwise_right_shift", "right_shift"},
    {"concat", "concatenate"},
    {"fmax", "maximum"},
    {"fmin", "minimum"},
    {"mod", "remainder"},
    {"permute_dims", "transpose"},
    {"pow", "power"},
    {"true_divide", "divide"},
};

void addElementwise(Table& table, Function function) {
  const std::string name(nameOf(function));
  const bool isUnary = operandCount(function) == 1;
  table[name] = {isUnary ? "x" : "x1 x2", [=](const Call& call) -> Object {
                   if (isUnary) return apply(function, {call.array("x")});
                   return apply(function, {call.array("x1"), call.array("x2")});
                 }};
  using enum Function;
  if (function != Add && function != Multiply && function != Maximum && function != Minimum) return;
  table[name + ".reduce"] = {
      "array axis? dtype? out? keepdims?", [=](const Call& call) -> Object {
        return call.typed(reduce(function, call.typed(call.array("array")),
                                 call.isGiven("axis") ? call.axes() : Axes(0),
                                 call.integer("keepdims", 0) != 0));
      }};
  table[name + ".accumulate"] = {
      "array axis? dtype? out?", [=](const Call& call) -> Object {
        return call.typed(
            accumulate(function, call.typed(call.array("array")), call.integer("axis", 0)));
      }};
}

const Table& functions() {
  static const Table table = [] {
    Table made;
    for (int index = 0; index < kFunctions; ++index)
      if (const auto function = static_cast<Function>(index); operandCount(function) < 3)
        addElementwise(made, function);
    for (const std::span<const Entry> group : {arrayMakers(), arrayMovers(), arrayArithmetic()})
      for (const Entry& entry : group)
        made[std::string(entry.name)] = {entry.parameters, entry.run};
    for (const std::string_view type : typeNames()) {
      made[std::string(type)] = {
          "x", [=](const Call& call) -> Object { return converted(call.array("x"), type); }};
    }
    for (const auto& [alias, name] : kAliases) made[std::string(alias)] = made.find(name)->second;
    return made;
  }();
  return table;
}

}  // namespace

Call::Call(std::string_view name, std::string_view parameters, Arguments arguments) : name_(name) {
  std::vector<std::string_view> required;
  auto given = std::make_move_iterator(arguments.positional.begin());
  const auto end = std::make_move_iterator(arguments.positional.end());
  while (!parameters.empty()) {
    std::string_view parameter = parameters.substr(0, parameters.find(' '));
    parameters.remove_prefix(std::min(parameter.size() + 1, parameters.size()));
    if (parameter.starts_with('*')) {
      bound_.emplace_back(parameter.substr(1), Sequence{{std::exchange(given, end), end}});
      continue;
    }
    if (!parameter.ends_with('?')) required.push_back(parameter);
    bound_.emplace_back(parameter.substr(0, parameter.find('?')), std::nullopt);
    if (given != end) bound_.back().second = *given++;
  }
  if (given != end) {
    throw Error(fmt::format("in a formula, {}() takes up to {} argument{}, but is given {}", name,
                            bound_.size(), bound_.size() == 1 ? "" : "s",
                            arguments.positional.size()));
  }
  for (auto& [keyword, value] : arguments.keywords) {
    const auto slot = std::ranges::find(bound_, keyword, &decltype(bound_)::value_type::first);
    if (slot == bound_.end()) {
      std::vector<std::string> known;
      for (const auto& each : bound_) known.emplace_back(each.first);
      throw Error(fmt::format("in a formula, {}() has no parameter '{}'{}", name, keyword,
                              didYouMean(keyword, known)));
    }
    if (slot->second) throw Error(fmt::format("{}() is given '{}' twice", name, keyword));
    slot->second = std::move(value);
  }
  for (const std::string_view parameter : required)
    if (!isGiven(parameter)) throw Error(fmt::format("{}() is not given '{}'", name, parameter));
  if (has("out"))
    throw Error(fmt::format("a formula cannot be changed, so {}() takes no 'out'", name));
  if (has("order") && text("order") != "C") refuse("order", "'C'");
}

const Object& Call::operator[](std::string_view parameter) const {
  static const Object none;
  for (const auto& [known, value] : bound_)
    if (known == parameter && value) return *value;
  return none;
}

bool Call::isGiven(std::string_view parameter) const {
  return std::ranges::any_of(
      bound_, [&](const auto& each) { return each.first == parameter && each.second; });
}

void Call::refuse(std::string_view parameter, std::string_view wanted) const {
  throw Error(fmt::format("'{}' of {}() must be {}", parameter, name_, wanted));
}

std::vector<Expression> Call::arrays(std::string_view parameter) const {
  std::vector<Expression> all;
  if (const auto* sequence = (*this)[parameter].as<Sequence>()) {
    for (const Object& item : sequence->items) all.push_back(asArray(item));
    return all;
  }
  const Expression whole = array(parameter);
  if (whole.rank() == 0) refuse(parameter, "a sequence of arrays");
  for (std::int64_t row = 0, rows = tableSizeOf({whole.shape()[0]}); row < rows; ++row)
    all.push_back(whole[row]);
  return all;
}

std::int64_t Call::integer(std::string_view parameter, std::optional<std::int64_t> fallback) const {
  if (fallback && !has(parameter)) return *fallback;
  const Shape all = integers(parameter);
  if (all.size() != 1 || array(parameter).rank() != 0) refuse(parameter, "one integer");
  return all[0];
}

Shape Call::integers(std::string_view parameter) const {
  if (!has(parameter) || (*this)[parameter].as<std::string>()) refuse(parameter, "an integer");
  const Expression given = array(parameter);
  if (given.rank() > 1) refuse(parameter, "an integer, or a tuple of them");
  return knownIntegers(given, fmt::format("'{}' of {}()", parameter, name_));
}

const std::string& Call::text(std::string_view parameter) const {
  const auto* given = (*this)[parameter].as<std::string>();
  if (!given) refuse(parameter, parameter == "dtype" ? "a type, such as np.int32" : "a string");
  return *given;
}

Expression Call::typed(const Expression& x) const {
  return has("dtype") ? converted(x, text("dtype")) : x;
}

const std::vector<std::string>& addedNames() {
  static const std::vector<std::string> names{"erf",   "expand24", "from_bits",
                                              "rsqrt", "sigmoid",  "softmax"};
  return names;
}

const std::vector<std::string>& functionNames() {
  static const std::vector<std::string> names = [] {
    std::vector<std::string> all;
    for (const auto& entry : functions())
      if (std::ranges::count(addedNames(), entry.first) == 0) all.push_back(entry.first);
    return all;
  }();
  return names;
}

Object call(std::string_view function, Arguments arguments) {
  const auto found = functions().find(function);
  if (found == functions().end()) {
    throw Error(fmt::format("a formula cannot use np.{}{}", function,
                            didYouMean(function, functionNames())));
  }
  return found->second.run(Call(found->first, found->second.parameters, std::move(arguments)));
}

const std::vector<std::string>& methodNames() {
  static const std::vector<std::string> names{
      "all",     "any",    "argmax",   "argmin", "astype",  "clip",      "copy",
      "cumprod", "cumsum", "diagonal", "dot",    "flatten", "max",       "mean",
      "min",     "prod",   "ravel",    "repeat", "reshape", "round",     "squeeze",
      "std",     "sum",    "swapaxes", "take",   "trace",   "transpose", "var"};
  return names;
}

Object callMethod(std::string_view method, Arguments arguments) {
  // These two take a tuple, or its items one by one.
  std::vector<Object>& given = arguments.positional;
  if ((method == "reshape" || method == "transpose") && given.size() > 2)
    given = {given[0], Sequence{{given.begin() + 1, given.end()}}};
  return call(method == "flatten" ? "ravel" : method, std::move(arguments));
}

}  // namespace layoutcheck::tensors::numpy
