#include <layoutcheck/encodings/cute.h>
#include <layoutcheck/encodings/translate.h>

#include <random>

#include "support/testing.h"

using namespace layoutcheck;

namespace {

CuteLayout randomCute(std::mt19937& random) {
  const auto below = [&](int limit) { return static_cast<int>(random() % limit); };
  CuteLayout cute;
  cute.modes.resize(1 + below(2));
  for (CuteMode& mode : cute.modes) {
    for (int digits = 1 + below(2); digits > 0; --digits) {
      mode.push_back(
          {below(8) == 0 ? 3 : 1 << below(3), below(4) == 0 ? below(40) - 4 : 1 << below(8)});
    }
  }
  for (int stages = below(3); stages > 0; --stages) {
    const int offset = cute.stages.empty() && below(8) == 0 ? below(8) : 0;
    cute.stages.push_back({offset, {1 + below(2), below(3), (2 + below(2)) * (below(4) ? 1 : -1)}});
  }
  return cute;
}

bool isLinearByDefinition(const CuteLayout& cute) {
  if (!isPowerOfTwo(cute.size())) return false;
  for (std::int64_t i = 0; i < cute.size(); ++i) {
    for (std::int64_t j = 0; j <= i; ++j) {
      if (cute.at(i) < 0 || cute.at(i ^ j) != (cute.at(i) ^ cute.at(j))) return false;
    }
  }
  return true;
}

}  // namespace

TEST_CASE("a CuTe layout takes an index or a coordinate for each mode") {
  const CuteLayout cute = parseCute("((_2,2),_3):((_1,12),_2)");
  CHECK(cute.shape() == Shape{4, 3});
  CHECK(cute.at(Coordinates{3, 2}) == 1 + 12 + 2 * 2);
  CHECK(cute.at(3 + 4 * 2) == 1 + 12 + 2 * 2);
  for (const std::int64_t outside : {-1, 12}) CHECK_THROWS_AS(cute.at(outside), Error);
  for (const Coordinates& outside : {Coordinates{4, 0}, Coordinates{0, -1}, Coordinates{0}}) {
    CHECK_THROWS_AS(cute.at(outside), Error);
  }
}

TEST_CASE("the spellings of one swizzled layout agree") {
  const CuteLayout atom = parseCute("Sw<3,3,3> o _0 o (_8,_64):(_64,_1)");
  for (const char* text : {"SW_3_3_3 o 0 o (8, 64):(64, 1)", "S<3,3,3> o 0 o (8,64):(64,1)",
                           "Sw<3,4,3> o smem_ptr[16b](unset) o (_8,_64):(_64,_1)",
                           "Sw<3,4,3>_smem_ptr[16b](0x7f0000000400) o (_8,_64):(_64,_1)",
                           "smem_ptr[16b](0x7f0000000400) o Sw<3,3,3> o _0 o (_8,_64):(_64,_1)",
                           "tensor<ptr<f16, smem, align<1024>, S<3,4,3>> o (8,64):(64,1)>",
                           "tensor<ptr<f16, smem, align<1024>> o S<3,3,3> o 0 o (8,64):(64,1)>",
                           "!cute.memref<f16, smem, align<1024>, S<3,4,3>, \"(8,64):(64,1)\">",
                           "!cute.composed_layout<\"S<3,3,3> o 0 o (8,64):(64,1)\">",
                           "Sw<3,4,3>_smem_ptr[16b](0x400) o (_8,_64):(_64,_1):\n  0  1  2",
                           "tensor(raw_ptr(0x400: f16, smem, S<3,4,3>) o (8,64):(64,1), data=[])",
                           "\xEF\xBB\xBFSw<3,3,3> o (_8,_64):(_64,_1)\r\n"}) {
    INFO(text);
    CHECK(parseCute(text) == atom);
  }
}

TEST_CASE("a printed slice goes on from where it was cut") {
  const CuteLayout atom = parseCute("Sw<3,3,3> o _0 o (_8,_64):(_64,_1)");
  const CuteLayout row =
      parseCute("Sw<3,4,3>_smem_ptr[16b](0x55e1d262dd80) o ((_64,_1)):((_1,_0))");
  for (std::int64_t column = 0; column < 64; ++column)
    CHECK(row.at(column) == atom.at(Coordinates{3, column}));
  CHECK(parseCute("counting_iter(42) o _4:_1").at(3) == 45);
  const CuteLayout nested =
      parseCute("ArithTuple((_0,_0),5) o ((_2,_4),_4):((_1@0@0,_1@1@0),_1@1)");
  CHECK(nested.valueAt(1 + 2 * 3 + 8 * 2) == Coordinates{1, 3, 7});
  CHECK(parseCute(toString(nested)) == nested);
  CHECK_THROWS_AS(nested.at(0), Error);
}

TEST_CASE("a bad CuTe layout is an error at its column") {
  const std::pair<const char*, const char*> cases[] = {
      {"(4,8):(1,(4,2))", "1:7: the stride is not nested as the shape is"},
      {"(4,0):(1,4)", "1:4: a size must be positive"},
      {"(4,?):(1,4)", "1:4: '?' is known only at run time"},
      {"(4,8):(1@0,4)", "1:12: this stride must name one of the coordinates"},
      {"(4,8):(1,4", "1:11: expected ',' or ')'"},
      {"4:1 o 4:1", "1:5: only a swizzle can be composed"},
      {"Sw<3,0,2> o 64:1", "1:1: a swizzle's shift"},
      {"Sw<1,0,3> o smem_ptr[32b](unset) o 64:1", "tear elements"},
      {"Sw<3,4,3>_smem_ptr[16b](0x411) o 64:1", "not aligned"},
      {"(4294967296,4294967296):(1,1)", "below 2^62"},
  };
  for (const auto& [text, why] : cases) {
    const std::string refusal = testing::errorOf([text = text] { parseCute(text); });
    INFO(refusal);
    CHECK(testing::contains(refusal, why));
  }
  CHECK(testing::contains(testing::errorOf([] { parseCute(std::string(100000, '(')); }), "deeply"));
}

TEST_CASE("linearity is judged as its definition would, and translations keep the offsets") {
  std::mt19937 random(7);
  int linearCount = 0;
  constexpr int kRounds = 1000;
  for (int round = 0; round < kRounds; ++round) {
    const CuteLayout cute = randomCute(random);
    INFO(toString(cute));
    REQUIRE(parseCute(toString(cute)) == cute);
    const bool linear = !whyNotLinear(cute);
    REQUIRE(linear == isLinearByDefinition(cute));
    if (!linear) continue;
    ++linearCount;
    const CuteLayout again = parseCute(translateToCute(toLayout(cute)));
    for (std::int64_t i = 0; i < cute.size(); ++i) REQUIRE(again.at(i) == cute.at(i));
  }
  CHECK(linearCount > kRounds / 10);
  CHECK(linearCount < kRounds * 9 / 10);
}
