// Functions that make arrays, convert them, or tell their shape.
#include <layoutcheck/support/error.h>
#include <layoutcheck/tensors/formula/nodes.h>
#include <layoutcheck/tensors/numpy/call.h>

#include <cmath>

namespace layoutcheck::tensors::numpy {
namespace {

/// zeros, ones and full, and the same with "_like".
Object uniformArray(const Call& call) {
  Expression value = call.name().starts_with("full")
                         ? call.array("fill_value")
                         : Expression(call.name()[0] == 'o' ? 1.0 : 0.0);
  if (!call.name().ends_with("_like"))
    return broadcastTo(call.typed(value), call.integers("shape"));
  const Expression model = call.array("a");
  constexpr std::string_view kTypes[] = {"bool", "int", "float"};
  value = call.has("dtype") ? call.typed(value)
                            : converted(value, kTypes[static_cast<int>(model.kind())]);
  return broadcastTo(value, model.shape());
}

Object evenlySpaced(const Call& call) {
  const bool fromZero = !call.has("stop");
  const Expression start = fromZero ? Expression(0) : call.array("start");
  const Expression stop = call.array(fromZero ? "start" : "stop");
  const Expression step = call.has("step") ? call.array("step") : Expression(1);
  if (greatestKind(std::vector{start, stop, step}) != Kind::Real) {
    return call.typed(arange(fromZero ? 0 : call.integer("start"),
                             call.integer(fromZero ? "start" : "stop"), call.integer("step", 1)));
  }
  const double count = std::ceil(*itemOf((stop - start) / step).as<double>());
  if (!std::isfinite(count)) call.refuse("step", "finite, and not 0");
  const double limited = std::clamp<double>(count, 0, 2 * kMostTableEntries);
  return call.typed(start + step * arange(0, static_cast<std::int64_t>(limited)));
}

/// eye, identity and tri.
Object triangular(const Call& call) {
  const std::int64_t rows = call.integer(call.name() == "identity" ? "n" : "N");
  const std::int64_t diagonal = call.integer("k", 0);
  const Expression lower =
      tril(broadcastTo(call.typed(1.0), {rows, call.integer("M", rows)}), diagonal);
  return call.name() == "tri" ? lower : triu(lower, diagonal);
}

constexpr Entry kMakers[] = {
    {"array", "object dtype?",
     [](const Call& call) -> Object { return call.typed(call.array("object")); }},
    {"copy", "a", [](const Call& call) -> Object { return call.array("a"); }},
    {"astype", "x dtype",
     [](const Call& call) -> Object { return converted(call.array("x"), call.text("dtype")); }},
    {"from_bits", "x dtype",
     [](const Call& call) -> Object {
       return fromBits(call.array("x"), scalarNamed(call.text("dtype")));
     }},
    {"zeros", "shape dtype?", uniformArray},
    {"ones", "shape dtype?", uniformArray},
    {"full", "shape fill_value dtype?", uniformArray},
    {"zeros_like", "a dtype?", uniformArray},
    {"ones_like", "a dtype?", uniformArray},
    {"full_like", "a fill_value dtype?", uniformArray},
    {"arange", "start stop? step? dtype?", evenlySpaced},
    {"eye", "N M? k? dtype?", triangular},
    {"identity", "n dtype?", triangular},
    {"tri", "N M? k? dtype?", triangular},
    {"shape", "a", [](const Call& call) -> Object { return tupleOf(call.array("a").shape()); }},
    {"ndim", "a", [](const Call& call) -> Object { return call.array("a").rank(); }},
    {"size", "a", [](const Call& call) -> Object { return call.array("a").size(); }},
};

}  // namespace

std::span<const Entry> arrayMakers() { return kMakers; }

}  // namespace layoutcheck::tensors::numpy
