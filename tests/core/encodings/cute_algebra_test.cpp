#include <layoutcheck/encodings/cute_algebra.h>
#include <layoutcheck/support/error.h>

#include <map>
#include <random>
#include <set>

#include "support/reference.h"

namespace layoutcheck::cute {
namespace {

using testing::Json;

Tiler tilerFrom(const Json& given) {
  if (given.is_string()) return parseCute(given.get<std::string>());
  if (given.is_number()) return given.get<std::int64_t>();
  Tiler tiler;
  for (const Json& mode : given) tiler.modes.push_back(tilerFrom(mode));
  return tiler;
}

CuteLayout called(const std::string& op, const CuteLayout& a, const Tiler& b) {
  const std::map<std::string, CuteLayout (*)(const CuteLayout&, const Tiler&)> byTiler{
      {"composition", composition},     {"logical_divide", logicalDivide},
      {"zipped_divide", zippedDivide},  {"tiled_divide", tiledDivide},
      {"flat_divide", flatDivide},      {"logical_product", logicalProduct},
      {"zipped_product", zippedProduct}};
  if (byTiler.contains(op)) return byTiler.at(op)(a, b);
  if (op == "coalesce") return coalesce(a);
  if (op == "complement") return complement(a, b.layout->size());
  if (op.ends_with("inverse")) return op == "left_inverse" ? leftInverse(a) : rightInverse(a);
  return op == "blocked_product" ? blockedProduct(a, *b.layout) : rakedProduct(a, *b.layout);
}

std::vector<std::int64_t> valuesOf(const CuteLayout& layout) {
  std::vector<std::int64_t> values;
  for (std::int64_t i = 0, end = layout.size(); i < end; ++i) values.push_back(layout.at(i));
  return values;
}

/// All values of a small layout. Of a large one, those of ever sparser indices.
std::vector<std::int64_t> sampleOf(const CuteLayout& layout) {
  std::vector<std::int64_t> values;
  for (std::int64_t i = 0, end = layout.size(); i < end; i += 1 + i / 512)
    values.push_back(layout.at(i));
  return values;
}

std::multiset<std::int64_t> bagOf(const CuteLayout& layout) {
  const std::vector<std::int64_t> values = valuesOf(layout);
  return {values.begin(), values.end()};
}

bool isOneToOne(const std::vector<std::int64_t>& values) {
  return std::set(values.begin(), values.end()).size() == values.size();
}

/// By brute force. The arguments of a product or a complement must be one-to-one.
bool hasDefiningProperty(const std::string& op, const CuteLayout& a, const Tiler& b,
                         const CuteLayout& result) {
  std::vector<std::int64_t> values = valuesOf(op == "left_inverse" ? a : result);
  if (op == "coalesce") return values == valuesOf(a);
  if (op.ends_with("divide")) return bagOf(result) == bagOf(a);
  if (op.ends_with("product"))
    return isOneToOne(values) && result.size() == a.size() * b.layout->size();
  if (op == "complement") {
    CuteLayout both = a;
    both.nesting.clear();
    both.modes.insert(both.modes.end(), result.modes.begin(), result.modes.end());
    return isOneToOne(valuesOf(both));
  }
  for (std::int64_t i = 0; i < std::ssize(values); ++i) {
    const bool holds = op == "composition" ? values[i] == a.at(b.layout->at(i))
                                           : (op == "left_inverse" ? result : a).at(values[i]) == i;
    if (!holds) return false;
  }
  return true;
}

CuteLayout randomStrides(std::mt19937& random) {
  CuteLayout layout{.modes = std::vector<CuteMode>(1 + random() % 2)};
  for (CuteMode& mode : layout.modes)
    for (auto digits = 1 + random() % 2; digits > 0; --digits)
      mode.push_back({1 + std::int64_t(random() % 4),
                      random() % 3 == 0 ? std::int64_t(random() % 15) - 2 : 1 << random() % 5});
  return layout;
}

}  // namespace

TEST_CASE("the algebra gives CuTe's function wherever that is sound, and never an unsound one") {
  for (const char* table : {"cute/algebra.jsonl", "cute/tilers.jsonl"}) {
    for (const Json& row : testing::referenceLines(table)) {
      INFO(row.dump());
      const std::string op = row["op"];
      const CuteLayout a = parseCute(row["args"][0].get<std::string>());
      const Tiler b = row["args"].size() > 1 ? tilerFrom(row["args"][1]) : Tiler{};
      if (!row["result"].is_null() && row.value("sound", true)) {
        const CuteLayout ours = called(op, a, b),
                         theirs = parseCute(row["result"].get<std::string>());
        INFO(toString(ours));
        CHECK(ours.shape() == theirs.shape());
        CHECK(sampleOf(ours) == sampleOf(theirs));
        continue;
      }
      std::optional<CuteLayout> ours;
      const std::string refusal = testing::errorOf([&] { ours = called(op, a, b); });
      CHECK((ours ? hasDefiningProperty(op, a, b, *ours) : !refusal.starts_with("internal")));
    }
  }
}

TEST_CASE("whatever the algebra returns for random strides has its property") {
  std::mt19937 random(16);
  for (const std::string op :
       {"coalesce", "composition", "complement", "left_inverse", "right_inverse", "logical_divide",
        "flat_divide", "logical_product", "blocked_product", "raked_product"}) {
    int answered = 0;
    for (int round = 0; round < 400; ++round) {
      const CuteLayout a = randomStrides(random), b = randomStrides(random);
      const bool broadcasts = !isOneToOne(valuesOf(a)) || !isOneToOne(valuesOf(b));
      if (broadcasts && (op.ends_with("product") || op == "complement")) continue;
      INFO(op + " of " + toString(a) + " and " + toString(b));
      std::optional<CuteLayout> result;
      const std::string refusal = testing::errorOf([&] { result = called(op, a, b); });
      REQUIRE((result ? hasDefiningProperty(op, a, b, *result) : !refusal.starts_with("internal")));
      answered += result.has_value();
    }
    CHECK(answered >= 10);
  }
}

TEST_CASE("an impossible call has a witness, and a huge one is settled by its strides") {
  const auto refusal = [](const char* op, const char* a, const char* b) {
    return testing::errorOf([&] { called(op, parseCute(a), parseCute(b)); });
  };
  CHECK(testing::contains(refusal("composition", "((8,2,8),2):((288,1,6),144)", "(2,4):(1,6)"),
                          "Index 6 goes to 18"));
  CHECK(testing::contains(refusal("composition", "(2,2):(1,8)", "(2,2):(1,1)"),
                          "Index 3 goes to 2 and then to 8"));
  CHECK(testing::contains(refusal("composition", "4:1", "3:2"), "takes index 2 to 4"));
  CHECK(
      testing::contains(refusal("logical_divide", "10:1", "4:1"), "the last one reaches index 11"));
  CHECK(testing::contains(refusal("logical_divide", "12:1", "(2,2):(1,3)"), "none has index 2"));
  CHECK(testing::contains(refusal("left_inverse", "(2,2):(1,1)", "1:0"),
                          "indices 1 and 2 are both at offset 1"));
  CHECK(toString(zippedDivide(parseCute("(1048576,3145728):(3145728,1)"), {128, 192})) ==
        "((_128,_192),(_8192,_16384)):((_3145728,_1),(_402653184,_192))");
}

TEST_CASE("a slice keeps its offset and its swizzle") {
  const CuteLayout whole = parseCute("Sw<3,3,3> o _0 o ((2,4),64):((64,128),1)");
  const CuteLayout part = slice(whole, {{1, {}}, {}});
  REQUIRE(part.shape() == Shape{4, 64});
  for (std::int64_t i = 0; i < part.size(); ++i) CHECK(part.at(i) == whole.at(1 + 2 * i));
  CHECK_THROWS_AS(slice(whole, {{2, {}}, {}}), Error);
  CHECK(cosize(parseCute("Sw<1,0,1> o 0 o 3:1")) == 4);
}

TEST_CASE("two layouts differ exactly if some point says so") {
  std::mt19937 random(3);
  for (int round = 0; round < 2000; ++round) {
    CuteLayout a = coalesce(randomStrides(random), {1}), b = a;
    (round % 2 == 0 ? b.modes.back().back().stride : b.modes[0][0].stride) +=
        std::int64_t(random() % 2);
    if (round % 3 == 0) b.stages = {{0, {1, int(random() % 3), 3}}};
    REQUIRE(difference(a, b).has_value() == (valuesOf(a) != valuesOf(b)));
  }
  CHECK(difference(parseCute("(2,4):(4,1)"), parseCute("(2,4):(1,2)")) ==
        "at (1, 0) the offsets are 4 and 1");
}

TEST_CASE("a thread's part of a tensor is the DSL's") {
  for (const Json& row : testing::referenceLines("cute/partitions.jsonl")) {
    const std::string text = row["tiled"];
    for (const Json& part : row["parts"]) {
      INFO(text + part.dump());
      const Tiled tiled(text, part[0].get<std::string>());
      const CuteLayout ours =
          tiled.partition(parseCute(row["tensor"].get<std::string>()), part[1].get<std::int64_t>());
      CHECK(difference(ours, parseCute(part[2].get<std::string>())).value_or("").empty());
      const Coordinates first = ours.valueAt(0);
      CHECK(tiled.threadValues().at(part[1].get<std::int64_t>()) ==
            first[0] + tiled.tile()[0] * first[1]);
    }
  }
}

TEST_CASE("a tiled MMA is read as C++ prints it") {
  const Tiled b(R"(TiledMMA
  ThrLayoutVMNK:  (_32,_2,_2,_1):(_1,_32,_64,_0)
  PermutationMNK: (_32,(_8,_2,_2):(_1,_16,_8),_16)
MMA_Atom
  ThrID:      _32:_1
  Shape_MNK:  (_16,_8,_16)
  LayoutB_TV: ((_4,_8),(_2,_2)):((_16,_1),(_8,_64)))",
                "B");
  // As its get_layoutB_TV() gives.
  CHECK(!difference(
      b.threadValues(),
      parseCute("((_4,_8,_2,_2),((_2,_2),(_2,_1))):((_64,_1,_0,_16),((_32,_256),(_8,_0)))")));
}

}  // namespace layoutcheck::cute
