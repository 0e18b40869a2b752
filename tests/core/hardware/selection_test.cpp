// tests/tools/catalog/test_select.py compares every answer with Triton's own table.
#include <layoutcheck/hardware/selection.h>

#include "support/testing.h"

namespace layoutcheck {
namespace {

using testing::contains;
using testing::errorOf;

MfmaRequest requestFor(const char* arch, int m, int n, int k, const char* a, const char* b) {
  return {findTarget(arch), m, n, k, parseElementType(a), parseElementType(b)};
}

TEST_CASE("the largest K that the product fills is chosen, or else the smallest") {
  const auto kFor = [](int k) {
    return selectMfma(requestFor("gfx950", 16, 16, k, "i8", "i8")).instruction.k;
  };
  CHECK(kFor(1) == 32);
  CHECK(kFor(63) == 32);
  CHECK(kFor(64) == 64);
  CHECK(kFor(4096) == 64);
}

TEST_CASE("the rows that Triton has wrong are right") {
  const MfmaChoice shortK = selectMfma(requestFor("gfx90a", 32, 32, 4, "bf16", "bf16"));
  CHECK(shortK.instruction.name == "v_mfma_f32_32x32x4bf16");
  CHECK(shortK.kBase == 2);
  CHECK(selectMfma(requestFor("gfx908", 4, 64, 64, "bf16", "bf16")).kTile == 32);
  CHECK(selectMfma(requestFor("gfx908", 64, 4, 64, "bf16", "bf16")).kTile == 32);
}

TEST_CASE("a scaled choice has the variant of its two formats") {
  MfmaRequest request = requestFor("gfx950", 32, 32, 64, "e5m2", "e2m1");
  CHECK(contains(errorOf([&] { selectMfma(request); }), "there is a scaled one"));
  request.scaled = true;
  CHECK(selectMfma(request).instruction.title() == "v_mfma_scale_f32_32x32x64_f8f6f4 (e5m2.e2m1)");
  request.target = findTarget("gfx942");
  CHECK(contains(errorOf([&] { selectMfma(request); }), "there is one on gfx950"));
}

TEST_CASE("OCP 8-bit floats are emulated before CDNA4") {
  const MfmaChoice choice = selectMfma(requestFor("gfx942", 16, 16, 32, "e4m3", "e5m2"));
  CHECK(choice.emulated);
  CHECK(choice.bType == ElementType::F16);
  CHECK(choice.remarks.size() == 2);
  CHECK(selectMfma(requestFor("gfx950", 16, 16, 32, "e4m3", "e5m2")).remarks.empty());
}

TEST_CASE("a request that nothing serves is an error with the reason") {
  const auto why = [](const MfmaRequest& request) { return errorOf([&] { selectMfma(request); }); };
  CHECK(contains(why(requestFor("sm_90", 16, 16, 16, "f16", "f16")), "no MFMA instructions"));
  CHECK(contains(why(requestFor("gfx942", 4, 4, 16, "f16", "f16")), "4x4 tile"));
  CHECK(contains(why(requestFor("gfx942", 16, 16, 0, "f16", "f16")), "at least 1"));
  CHECK(contains(why(requestFor("gfx942", 16, 16, 16, "f16", "bf16")), "f16 by bf16"));
}

}  // namespace
}  // namespace layoutcheck
