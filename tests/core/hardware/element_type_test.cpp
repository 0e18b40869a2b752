#include <layoutcheck/hardware/element_type.h>

#include <bit>
#include <cmath>
#include <random>

#include "support/testing.h"

namespace layoutcheck {
namespace {

TEST_CASE("each format has the extremes that its specification gives") {
  struct Known {
    const char* type;
    std::uint64_t bits;
    double value;
  };
  for (const Known& known : std::initializer_list<Known>{{"f16", 0x7bff, 65504},
                                                         {"f16", 1, 0x1p-24},
                                                         {"bf16", 0xc040, -3},
                                                         {"tf32", 0x3f802000, 1 + 0x1p-10},
                                                         {"e4m3", 0x7e, 448},
                                                         {"e4m3", 1, 0x1p-9},
                                                         {"e4m3", 0xbc, -1.5},
                                                         {"e5m2", 0x7b, 57344},
                                                         {"e5m2", 1, 0x1p-16},
                                                         {"e4m3fnuz", 0x7f, 240},
                                                         {"e4m3fnuz", 1, 0x1p-10},
                                                         {"e5m2fnuz", 0x7f, 57344},
                                                         {"e5m2fnuz", 1, 0x1p-17},
                                                         {"e2m3", 0x1f, 7.5},
                                                         {"e2m3", 1, 0.125},
                                                         {"e3m2", 0x3f, -28},
                                                         {"e3m2", 1, 0.0625},
                                                         {"e2m1", 7, 6},
                                                         {"e2m1", 9, -0.5},
                                                         {"e8m0", 0, 0x1p-127},
                                                         {"e8m0", 127, 1},
                                                         {"i4", 8, -8},
                                                         {"u8", 255, 255},
                                                         {"i32", 0x80000000, -0x1p31},
                                                         {"b1", 1, 1}}) {
    CAPTURE(known.type, known.bits);
    CHECK(decode(parseElementType(known.type), known.bits) == known.value);
    CHECK(encode(parseElementType(known.type), known.value) == known.bits);
  }
  CHECK(std::isnan(decode(ElementType::E4M3, 0xff)));
  CHECK(std::isnan(decode(ElementType::E5M2Fnuz, 0x80)));
  CHECK(std::isnan(decode(ElementType::E8M0, 0xff)));
  CHECK(std::isinf(decode(ElementType::E5M2, 0x7c)));
}

TEST_CASE("encode undoes decode for every finite pattern of up to 16 bits") {
  for (const char* name : {"f16", "bf16", "e4m3", "e5m2", "e4m3fnuz", "e5m2fnuz", "e2m3", "e3m2",
                           "e2m1", "e8m0", "i8", "u8", "i4", "u4", "b1"}) {
    const ElementType type = parseElementType(name);
    CHECK(typeName(type) == name);
    int mismatches = 0;
    for (std::uint64_t bits = 0; bits >> bitWidth(type) == 0; ++bits) {
      const double value = decode(type, bits);
      mismatches += std::isfinite(value) && encode(type, value) != bits;
    }
    CHECK(mismatches == 0);
  }
}

TEST_CASE("f32 and f64 agree with the processor") {
  std::mt19937_64 random(1);
  for (int i = 0; i < 2000; ++i) {
    const std::uint64_t bits = random() >> i % 24;
    if (const auto value = std::bit_cast<double>(bits); std::isfinite(value)) {
      REQUIRE(encode(ElementType::F64, value) == bits);
    }
    const auto low = static_cast<std::uint32_t>(bits);
    if (const auto value = std::bit_cast<float>(low); std::isfinite(value)) {
      REQUIRE(encode(ElementType::F32, value) == low);
    }
  }
}

TEST_CASE("encode never rounds") {
  CHECK(testing::errorOf([] { encode(ElementType::E2M1, 5); }) == "e2m1 cannot hold 5 exactly");
  for (const double value : {480.0, 512.0, 17.0, 0x1p-10, 1e300, 1e-300, HUGE_VAL, std::nan("")}) {
    CHECK(!isRepresentable(ElementType::E4M3, value));
  }
  CHECK(!isRepresentable(ElementType::TF32, 1 + 0x1p-11));
  CHECK(!isRepresentable(ElementType::E8M0, 0));
  CHECK(!isRepresentable(ElementType::I8, 128));
  CHECK(!isRepresentable(ElementType::U4, -1));
  CHECK(!isRepresentable(ElementType::I32, 0.5));
  CHECK(encode(ElementType::E4M3Fnuz, -0.0) == 0);
}

TEST_CASE("types go by their vendors' names") {
  CHECK(parseElementType("f8E4M3FN") == ElementType::E4M3);
  CHECK(parseElementType("xf32") == ElementType::TF32);
  CHECK(parseElementType("bf8", findTarget("gfx942")) == ElementType::E5M2Fnuz);
  CHECK(parseElementType("bf8", findTarget("gfx950")) == ElementType::E5M2);
  CHECK(!findElementType(""));
  CHECK(testing::contains(testing::errorOf([] { parseElementType("f17"); }), "f16 bf16"));
}

}  // namespace
}  // namespace layoutcheck
