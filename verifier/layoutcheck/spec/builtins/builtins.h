// Functions that a spec can call without defining them.
#pragma once

#include <layoutcheck/spec/eval/interpreter.h>
#include <layoutcheck/spec/spec.h>
#include <layoutcheck/symbolic/index_claims.h>

namespace layoutcheck::spec {

/// A builtin's arguments, and ways to read them that name the builtin in their errors.
struct Call : Arguments {
  Interpreter& in;
  std::string_view name;
  Demand demand = Demand::None;

  /// By position or by keyword. Those after the first `required` are Unbound if left out.
  template <std::size_t N>
  std::array<Value, N> take(const std::string_view (&names)[N], std::size_t required = N) const {
    std::array<Value, N> values;
    takeInto(names, required, values);
    return values;
  }
  void takeInto(std::span<const std::string_view> names, std::size_t required,
                std::span<Value> values) const;
  /// Removes a keyword argument.
  Value takeKeyword(std::string_view keyword);
  /// The positional arguments, where no keyword is allowed.
  const Values& onlyPositional() const;

  [[noreturn]] void wrongType(const Value& given, std::string_view wanted) const;
  const Value& ofKind(const Value& value, Kind kind, std::string_view wanted) const;
  const std::string& text(const Value& value) const;
  Term term(const Value& value) const;
  /// Of a sequence of integers, or of one integer.
  Terms terms(const Value& value) const;
  /// These three split the run until the numbers are plain.
  std::int64_t integer(const Value& value) const;
  int smallInteger(const Value& value) const;
  Coordinates integers(const Value& value) const;
  std::vector<Coordinates> rows(const Value& value) const;

  /// The function that is argument `position`, under the name that the call gives it.
  symbolic::IndexMap map(const Value& function, std::size_t position, const char* otherwise) const;
};

struct Builtin {
  std::string_view name;
  Value (*run)(Call& call);
};
using Builtins = std::span<const Builtin>;

Builtins pythonBuiltins();
Builtins indexClaimBuiltins();
Builtins matmulBuiltins();
Builtins layoutBuiltins();
Builtins cuteBuiltins();
Builtins memoryBuiltins();
Builtins catalogBuiltins();
Builtins encodingBuiltins();
Builtins transformBuiltins();

/// Unbound if there is none.
Value findBuiltin(Builtins builtins, std::string_view name);
/// A builtin whose first argument is `owner`.
Value findMethod(Builtins methods, const Value& owner, std::string_view name);
std::vector<std::string> namesOf(Builtins builtins);
bool isBuiltin(const Value& value, std::string_view name);

/// What Python has, and what `layout_check` adds.
Value findPythonName(std::string_view name);
Value findVocabulary(std::string_view name);
std::vector<std::string> vocabularyNames();
/// Throws Error if Python has this builtin, and we do not.
void refuseMissingBuiltin(std::string_view name);

/// Splits the run until no variable is left.
void requirePlainRun(symbolic::Explorer& explorer, const char* builtin);
/// Gives up on a claim that two methods decide differently.
void requireAgreement(bool bySolver, bool directly);

/// parse(text), with an error placed at the call, and not in the text alone.
template <class Parse>
auto readText(const Call& call, const Value& text, Parse parse) {
  try {
    return parse(call.text(text));
  } catch (const UnknownEncoding&) {
    throw;
  } catch (const Error& error) {
    const int column = error.location().column;
    throw Error(error.message() +
                (column > 0 ? ", at character " + std::to_string(column) + " of the string" : ""));
  }
}

// catalog_builtins.cpp

std::uint64_t descriptorOf(const Call& call, const Value& value, int bits);

// cute_builtins.cpp

/// At an index or a nested coordinate. One that has a None gives a slice.
Value applyCute(Interpreter& in, const CuteLayout& layout, const Value& coordinate);

// encoding_builtins.cpp

/// With no shape, the encoding's own, if it has one.
AnyLayout shapedEncoding(const Encoding& encoding, Shape shape, TritonReleases releases,
                         std::optional<int> elementBits = {});
const Encoding& encodingOf(const Value& value);

// library_modules.cpp

/// A module's members, by name.
using ModuleReader = std::function<Value(std::string_view name)>;
/// What we know of a module without reading it: math.prod, tvm.runtime.convert. Else Unbound.
Value libraryMember(std::string_view module, std::string_view name);
bool isLibraryModule(std::string_view module);
bool isKnownDecorator(const Value& value);

// layout_values.cpp

Value layoutValue(AnyLayout layout);
/// Throws Error for a value of another type.
const AnyLayout& layoutOf(const Value& value);
/// Throws Error, with the reason, for a value that has no bases.
const Layout& basesOf(const Value& value);
Value applyLayout(Interpreter& in, const Value& layout, const Arguments& arguments);
Value layoutAttribute(const Value& layout, std::string_view name);
Value multiplyLayouts(const Value& low, const Value& high);
/// Where they differ, it remarks on a point at which they do.
bool layoutsEqual(Interpreter& in, const Value& a, const Value& b);
/// Raises IndexError unless 0 <= value < count.
void requireBelow(Interpreter& in, std::string_view what, const Term& value, std::int64_t count);
/// The XOR of bases[i] over the set bits i of `index`, in `rank` coordinates.
Terms combineBases(std::span<const Coordinates> bases, const Term& index, std::size_t rank);
/// Without any check of the bounds.
Terms elementOf(const Layout& layout, const Term& thread, const Term& slot);

}  // namespace layoutcheck::spec
