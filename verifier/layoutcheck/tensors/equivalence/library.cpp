#include <layoutcheck/tensors/library.h>

#include <algorithm>
#include <cmath>
#include <numbers>

namespace layoutcheck::tensors {

namespace {

#define LAYOUTCHECK_OF_X(expression) 1, [](double x, double) { return (expression); }
#define LAYOUTCHECK_OF_XY(expression) 2, [](double x, double y) { return (expression); }
constexpr LibraryFunction kLibrary[] = {
    {"exp", LAYOUTCHECK_OF_X(std::exp(x)), Function::Exp},
    {"exp2", LAYOUTCHECK_OF_X(std::exp2(x)), Function::Exp2},
    {"log", LAYOUTCHECK_OF_X(std::log(x)), Function::Log},
    {"log2", LAYOUTCHECK_OF_X(std::log2(x)), Function::Log2},
    {"sin", LAYOUTCHECK_OF_X(std::sin(x)), Function::Sin},
    {"cos", LAYOUTCHECK_OF_X(std::cos(x)), Function::Cos},
    {"tanh", LAYOUTCHECK_OF_X(std::tanh(x)), Function::Tanh},
    {"erf", LAYOUTCHECK_OF_X(std::erf(x)), Function::Erf},
    {"sqrt", LAYOUTCHECK_OF_X(std::sqrt(x)), Function::Sqrt},
    {"exp10", LAYOUTCHECK_OF_X(std::pow(10.0, x))},
    {"expm1", LAYOUTCHECK_OF_X(std::expm1(x))},
    {"log10", LAYOUTCHECK_OF_X(std::log10(x))},
    {"log1p", LAYOUTCHECK_OF_X(std::log1p(x))},
    {"tan", LAYOUTCHECK_OF_X(std::tan(x))},
    {"asin", LAYOUTCHECK_OF_X(std::asin(x))},
    {"acos", LAYOUTCHECK_OF_X(std::acos(x))},
    {"atan", LAYOUTCHECK_OF_X(std::atan(x))},
    {"sinh", LAYOUTCHECK_OF_X(std::sinh(x))},
    {"cosh", LAYOUTCHECK_OF_X(std::cosh(x))},
    {"asinh", LAYOUTCHECK_OF_X(std::asinh(x))},
    {"acosh", LAYOUTCHECK_OF_X(std::acosh(x))},
    {"atanh", LAYOUTCHECK_OF_X(std::atanh(x))},
    {"erfc", LAYOUTCHECK_OF_X(std::erfc(x))},
    {"cbrt", LAYOUTCHECK_OF_X(std::cbrt(x))},
    {"round", LAYOUTCHECK_OF_X(std::round(x))},
    {"normcdf", LAYOUTCHECK_OF_X(std::erfc(-x / std::numbers::sqrt2) / 2)},
    {"pow", LAYOUTCHECK_OF_XY(std::pow(x, y))},
    {"atan2", LAYOUTCHECK_OF_XY(std::atan2(x, y))},
    {"hypot", LAYOUTCHECK_OF_XY(std::hypot(x, y))},
    {"fmod", LAYOUTCHECK_OF_XY(std::fmod(x, y))},
    // No replay may rest on it. See `reducedAngle`.
    {"reduced_angle", 2, [](double x, double) { return std::abs(x) < 105615 ? 0 : HUGE_VAL; }},
};
#undef LAYOUTCHECK_OF_X
#undef LAYOUTCHECK_OF_XY

}  // namespace

std::span<const LibraryFunction> libraryFunctions() { return kLibrary; }

std::optional<std::uint8_t> findLibraryFunction(std::string_view name) {
  const auto* found = std::ranges::find(kLibrary, name, &LibraryFunction::name);
  if (found == std::end(kLibrary)) return std::nullopt;
  return static_cast<std::uint8_t>(found - kLibrary);
}

}  // namespace layoutcheck::tensors
