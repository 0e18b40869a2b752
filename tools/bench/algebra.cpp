// Our side of algebra.py: times one operation on the layouts that standard input gives as JSON.
#include <layoutcheck/algebra/layout.h>

#include <ctime>
#include <iostream>
#include <nlohmann/json.hpp>

namespace layoutcheck::bench {
namespace {

using Json = nlohmann::json;
using Pairs = std::vector<std::pair<Layout, Layout>>;

/// From [bases, [[output, size], ...]].
Layout layoutOf(const Json& value) {
  Dims outs;
  for (const Json& out : value.at(1))
    outs.push_back(Dim::ofSize(out.at(0).get<std::string>(), out.at(1).get<std::int64_t>()));
  return Layout::fromNamedBases(value.at(0).get<Bases>(), outs);
}

Json jsonOf(const Layout& layout) {
  std::vector<std::pair<std::string, std::int64_t>> outs;
  for (const Dim& dim : layout.outs()) outs.emplace_back(dim.name.str(), dim.size());
  Json value = Json::array();
  for (const auto& [name, vectors] : layout.bases()) value.push_back(Json::array({name, vectors}));
  return Json::array({value, outs});
}

template <class Operation>
Json measure(const Pairs& pairs, Operation operation) {
  constexpr int kPasses = 4000;
  const std::clock_t start = std::clock();
  for (int pass = 0; pass < kPasses; ++pass) {
    for (const auto& [first, second] : pairs) {
      const Layout result = operation(first, second);
      asm volatile("" : : "r"(&result) : "memory");
    }
  }
  const double seconds = static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
  Json results = Json::array();
  for (const auto& [first, second] : pairs) results.push_back(jsonOf(operation(first, second)));
  return {{"seconds", seconds / kPasses / static_cast<double>(pairs.size())}, {"results", results}};
}

Json run(const Json& request) {
  Pairs pairs;
  for (const Json& pair : request.at("pairs"))
    pairs.emplace_back(layoutOf(pair.at(0)), layoutOf(pair.at(1)));
  using In = const Layout&;
  const auto name = request.at("operation").get<std::string>();
  if (name == "compose") return measure(pairs, [](In a, In b) { return a.compose(b); });
  if (name == "invert") return measure(pairs, [](In a, In) { return a.invert(); });
  if (name == "product") return measure(pairs, [](In a, In b) { return a * b; });
  if (name != "invert_and_compose") throw std::invalid_argument("no operation " + name);
  return measure(pairs, [](In a, In b) { return a.invertAndCompose(b); });
}

}  // namespace
}  // namespace layoutcheck::bench

int main() {
  try {
    std::cout << layoutcheck::bench::run(nlohmann::json::parse(std::cin)) << '\n';
  } catch (const std::exception& error) {
    std::cerr << "bench_algebra: " << error.what() << '\n';
    return 2;
  }
}
