// The algebra against answers from Triton's LinearLayout.
#include <layoutcheck/algebra/layout.h>

#include "support/reference.h"

namespace layoutcheck {
namespace {

using testing::Json;

Layout layoutOf(const Json& value) {
  Bases bases;
  for (const auto& in : value["bases"].items()) {
    bases.emplace_back(in.key(), in.value().get<std::vector<Coordinates>>());
  }
  Dims outs;
  for (const auto& out : value["out"].items()) {
    outs.push_back(Dim::ofSize(out.key(), out.value().get<std::int64_t>()));
  }
  return Layout::fromNamedBases(bases, outs);
}

Json valueAt(const Layout& layout, const Json& point) {
  std::vector<std::pair<Name, std::int64_t>> input;
  for (const auto& in : point.items()) input.emplace_back(in.key(), in.value().get<std::int64_t>());
  const Coordinates output = layout.apply(input);
  Json value = Json::object();
  for (std::size_t axis = 0; axis < output.size(); ++axis) {
    value[layout.outs()[axis].name.str()] = output[axis];
  }
  return value;
}

Layout resultOf(const std::string& op, const Json& arguments) {
  const Layout first = layoutOf(arguments[0]);
  if (op == "invert") return first.invert();
  if (op == "pseudoinvert") return first.pseudoinvert();
  const Layout second = layoutOf(arguments[1]);
  if (op == "compose") return first.compose(second);
  if (op == "invert_and_compose") return first.invertAndCompose(second);
  REQUIRE(op == "product");
  return first * second;
}

TEST_CASE("every answer of Triton's is ours, even where others would do") {
  for (const Json& line : testing::referenceLines("triton/algebra.jsonl")) {
    INFO(line.dump());
    const auto op = line["op"].get<std::string>();
    const Json& arguments = line["args"];
    if (op == "apply") {
      CHECK(valueAt(layoutOf(arguments[0]), arguments[1]).dump() == line["result"].dump());
    } else if (op == "is_injective") {
      CHECK(layoutOf(arguments[0]).isInjective() == line["result"].get<bool>());
    } else if (op == "is_surjective") {
      CHECK(layoutOf(arguments[0]).isSurjective() == line["result"].get<bool>());
    } else {
      CHECK(resultOf(op, arguments).toString() == layoutOf(line["result"]).toString());
    }
  }
}

}  // namespace
}  // namespace layoutcheck
