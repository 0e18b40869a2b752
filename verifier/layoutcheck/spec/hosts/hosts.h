// Where the interpreter hands over to a host: a compiler in which a map does not mean what it means
// in Python. Triton's helpers are run with Triton's meaning. A function of TVM or TileLang is run
// both as Python and as TVM traces it, and the two must agree. docs/reference/hosts.md is the
// users' view.
#pragma once

#include <layoutcheck/spec/builtins/builtins.h>
#include <layoutcheck/spec/hosts/machine_integer.h>

#include <filesystem>

namespace layoutcheck::spec {

/// A copy of the function that is the call's one argument, for a host.
Value withHost(const Call& call, Host host);

/// `traced`, for the vocabulary.
Builtins hostBuiltins();

// Triton

bool isTritonModule(std::string_view module);
/// Unbound if it is not modelled.
Value tritonMember(std::string_view module, std::string_view name);
/// A call from Python code, which Triton itself would not allow. It stands for a call in a kernel.
Value callJitFunction(Interpreter& in, const Function& function, const Arguments& arguments);
/// Decides a claim. If its helpers differ among the releases, it is decided in each.
/// A proof must hold in all that compile it. A refutation in the default release stands.
Result decideInEachRelease(TritonReleases releases, Callback<Result(HostState&)> decide);

// TVM and TileLang

bool isTvmModule(std::string_view module);
/// Unbound if it is not modelled.
Value tvmMember(std::string_view module, std::string_view name);
/// Whether a statement has an import of one of their packages, at any depth.
bool importsTvm(const Tokens& statement);
/// Whether a file lies in one of their packages.
bool liesInTvm(const std::filesystem::path& file);
/// A function, or a partial call of one, as TVM's. Any other value stays as it is.
Value asTvmFunction(const Value& value);
/// A call from a claim's own code.
Value callTvmFunction(Interpreter& in, const Value& function, const Arguments& arguments,
                      Demand demand);

/// Python's operators, where an operand is one of TVM's expressions.
bool involvesExpression(const Value& a, const Value& b);
Value tvmUnary(Interpreter& in, std::string_view op, const Value& value);
Value tvmBinary(Interpreter& in, std::string_view op, const Value& a, const Value& b);
Value tvmCompare(Interpreter& in, std::string_view op, const Value& a, const Value& b);
Term tvmTruth(const Value& expression);
/// `owner.astype`
Value tvmCastMethod(const Value& owner);
/// The number in one of TVM's literals. Null for any other value.
const Term* tvmLiteral(const Value& value);

/// The latest origin among the numbers in a value, if it is a number or a point.
Origin originOf(const Value& value);
Origin originOf(const Arguments& arguments);
/// `value`, whose numbers were computed from something of that origin.
Value computedFrom(Origin origin, Value value);

}  // namespace layoutcheck::spec
