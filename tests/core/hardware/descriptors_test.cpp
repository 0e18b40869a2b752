// What tcgen05 takes and refuses, by the tables of PTX's manual.
#include <layoutcheck/hardware/catalog.h>
#include <layoutcheck/hardware/descriptors.h>
#include <layoutcheck/hardware/device_rules.h>
#include <layoutcheck/hardware/scales.h>
#include <layoutcheck/hardware/tensor_memory.h>
#include <layoutcheck/support/error.h>

#include <random>

#include "support/testing.h"

namespace layoutcheck {
namespace {

using testing::contains;
using testing::errorOf;

InstructionDescriptor decoded(const std::string& qualifiers, std::uint32_t bits,
                              const char* arch = "sm_100") {
  return decodeInstructionDescriptor(
      parseTensorOpcode("tcgen05.mma." + qualifiers, findTarget(arch)), bits);
}

constexpr std::uint32_t shapeBits(std::uint32_t m, std::uint32_t n) {
  return m >> 4 << 24 | n >> 3 << 17;
}
constexpr std::uint32_t kToF32 = 1 << 4;
constexpr std::uint32_t kPairsOfE2M1 = 1 << 7 | 1 << 10;
constexpr std::uint32_t kE8M0 = 1 << 23;

TEST_CASE("each product's descriptor and name lead back to it") {
  for (const char* arch : {"sm_100", "sm_103"}) {
    int index = 0;
    for (const CatalogEntry& listed : catalogEntries(findTarget(arch), Family::TensorMma)) {
      const TensorOpcode opcode = parseTensorOpcode(makeInstruction(listed).opcode, listed.target);
      const std::vector<CatalogEntry> widths = productsOfEachN(listed);
      const CatalogEntry& entry = widths[index++ % widths.size()];
      REQUIRE(
          decodeInstructionDescriptor(opcode, encodeInstructionDescriptor({entry})).product.name ==
          entry.name);
      if (index % 25 == 0) REQUIRE(findInstruction(entry.name, arch).name == entry.name);
    }
  }
}

TEST_CASE("a descriptor that is accepted has no bit that is lost") {
  std::mt19937 random(1);
  int accepted = 0;
  for (const CatalogEntry& entry : catalogEntries(findTarget("sm_103"), Family::TensorMma)) {
    const TensorOpcode opcode = parseTensorOpcode(makeInstruction(entry).opcode, entry.target);
    const std::uint32_t bits = encodeInstructionDescriptor({entry}) ^ 1U << random() % 32;
    InstructionDescriptor read;
    if (!errorOf([&] { read = decodeInstructionDescriptor(opcode, bits); }).empty()) continue;
    ++accepted;
    // The selector counts only if A is sparse.
    const std::uint32_t idle = entry.sparse || entry.scaled ? 0 : 3;
    REQUIRE(encodeInstructionDescriptor(read) == (bits & ~idle));
  }
  CHECK(accepted > 200);
}

TEST_CASE("each form takes the values of N that the manual lists") {
  const auto count = [](const std::string& name) {
    return productsOfEachN(findInstruction("tcgen05.mma." + name)).size();
  };
  CHECK(count("cta_group::1.kind::f16.m128n8k16.f32.f16.f16") == 32);
  CHECK(count("cta_group::2.kind::tf32.m128n16k8.f32.tf32.tf32") == 16);
  CHECK(count("cta_group::1.kind::i8.m64n24k32.s32.s8.u8") == 4 + 14);
  CHECK(count("cta_group::2.kind::i8.m256n32k32.s32.s8.u8") == 8);
  CHECK(count("ws.cta_group::1.kind::f16.m32n256k16.f32.f16.f16") == 3);
  CHECK(count("ws.sp.cta_group::1.kind::f16.m32n64k32.f32.f16.f16") == 2);
}

TEST_CASE("an instruction descriptor's fault is named") {
  const auto fault = [](const char* qualifiers, std::uint32_t bits, const char* text,
                        const char* arch = "sm_100") {
    const std::string message = errorOf([&] { decoded(qualifiers, bits, arch); });
    CAPTURE(qualifiers, message);
    CHECK(contains(message, text));
  };
  const char* f16 = "cta_group::1.kind::f16";
  const std::uint32_t plain = shapeBits(128, 64) | kToF32;
  fault(f16, plain | 1 << 6, "bit 6 is set, which .kind::f16 reserves");
  fault(f16, plain | 1 << 29, "bit 29 is set");
  fault(f16, plain | 1 << 2, "the opcode has no .sp");
  fault(f16, plain | 1 << 3, "saturation is set");
  fault(f16, plain | 2 << 7, "the type of A is 2");
  fault(f16, plain | 3 << 4, "the type of D is 3");
  fault(f16, shapeBits(128, 64) | 1 << 7 | 1 << 10, "cannot sum bf16 x bf16");
  fault(f16, shapeBits(256, 64) | kToF32, "M is 256, but one CTA takes 64 or 128");
  fault(f16, shapeBits(128, 0) | kToF32, "N is 0");
  fault(f16, shapeBits(128, 264) | kToF32, "N is 264");
  fault("cta_group::2.kind::f16", shapeBits(128, 24) | kToF32, "a multiple of 16");
  fault("sp.cta_group::1.kind::f16", plain, "the sparsity bit is clear");
  fault("sp.cta_group::1.kind::f8f6f4", plain | 5, "the sparsity selector is 1");
  fault("cta_group::1.kind::f8f6f4", shapeBits(128, 24) | kToF32 | 1 << 16,
        "a transposed B of 8 bits");
  fault("cta_group::1.kind::i8", shapeBits(128, 64) | 2 << 4 | 1 << 13, "negation is set");

  const char* mxf4 = "cta_group::1.kind::mxf4.block_scale";
  const std::uint32_t pairs = shapeBits(128, 64) | kPairsOfE2M1;
  fault(mxf4, pairs, "ue4m3, which needs .kind::mxf4nvf4");
  fault(mxf4, pairs | kE8M0 | 1 << 15, "a transpose is set");
  fault(mxf4, pairs | kE8M0 | 1 << 29, "the scale factor ID of A is 1");
  fault("cta_group::1.kind::mxf4nvf4.block_scale.scale_vec::4X", pairs | 2 << 4,
        "the scale factor ID of B is 2");
  fault(mxf4, pairs | kE8M0 | 1U << 31, "only sm_103");
  CHECK(decoded(mxf4, pairs | kE8M0 | 1U << 31 | 3 << 29, "sm_103").scaleByteA == 3);

  fault("cta_group::1.kind::i8", 0, "sm_103 has no .kind::i8", "sm_103");
  fault(f16, plain, "sm_120 has no tcgen05.mma", "sm_120");
  fault("kind::f16", plain, "it needs .cta_group and .kind");
  fault("cta_group::1.kind::f16.ashift", plain, "'.ashift' is no qualifier");
  fault("cta_group::1.kind::mxf4", pairs, "need .block_scale");
  fault("cta_group::1.kind::mxf4nvf4.block_scale", pairs, "needs .block16 or .block32");
  fault("cta_group::1.kind::mxf4.block_scale.scale_vec::1X", pairs, "has no .scale_vec::1X");
  fault("ws.cta_group::2.kind::f16", plain, ".ws takes one CTA");
}

TEST_CASE("what no two sources describe is unsettled, and is not in the catalog") {
  CHECK(!whyUnsettled(decoded("sp.cta_group::1.kind::f16", shapeBits(128, 64) | kToF32 | 5)));
  CHECK(whyUnsettled(decoded("sp.cta_group::1.kind::f16", shapeBits(128, 64) | kToF32 | 6)));
  for (const InstructionDescriptor& read :
       {decoded("sp.cta_group::1.kind::f16", shapeBits(64, 64) | kToF32 | 4),
        decoded("sp.cta_group::2.kind::f16", shapeBits(128, 64) | kToF32 | 4),
        decoded("cta_group::1.kind::f16", shapeBits(128, 64) | kToF32 | 1 << 7),
        decoded("cta_group::2.kind::mxf4.block_scale",
                shapeBits(128, 64) | kPairsOfE2M1 | kE8M0)}) {
    CHECK_THROWS_AS(describedInstruction(read), Undecided);
    CHECK(contains(errorOf([&] { findInstruction(read.product.name); }), "is not in the catalog"));
  }
}

TEST_CASE("a shared-memory descriptor's fault is named") {
  const auto fault = [](std::uint64_t bits, const char* arch = "sm_100") {
    return errorOf([&] { decodeSharedDescriptor(findTarget(arch), bits); });
  };
  constexpr std::uint64_t kOne = 1;
  CHECK(contains(fault(kOne << 47), "bits 46 to 48"));
  CHECK(contains(fault(kOne << 53), "bits 53 to 60"));
  CHECK(contains(fault(3 * kOne << 61), "the swizzling mode is 3"));
  CHECK(contains(fault(kOne << 52 | kOne << 62), "only sm_103"));
  CHECK(contains(fault(kOne << 52, "sm_103"), "needs the usual 128-byte swizzle"));
  CHECK(contains(fault(0, "sm_80"), "has no tcgen05"));
  CHECK(contains(fault(std::uint64_t{1} << 61, "sm_90"), "only tcgen05 allows"));
  CHECK(
      contains(errorOf([] { checkReading({.swizzleBytes = 128}, {.bits = 32, .mnMajor = true}); }),
               "needs the 128-byte swizzle with 32-byte atoms"));
  CHECK(whyUnsettled({.swizzleBytes = 32}, {.bits = 16, .k = 32}));
  CHECK(!whyUnsettled({.swizzleBytes = 64}, {.bits = 16, .k = 32}));
}

TEST_CASE("padded elements start each 16 bytes, and a K of 96 goes on in the next buffer") {
  const SharedDescriptor plain{.leading = 128, .stride = 256};
  CHECK(describedBit(plain, {.bits = 6, .padded = true}, 1, 15) == 8 * 16 + 15 * 6);
  CHECK(describedBit(plain, {.bits = 4, .padded = true}, 0, 17) == 8 * 128 + 4);
  CHECK(describedBit(plain, {.bits = 4}, 0, 17) == 17 * 4);

  // CUTLASS's third product of a stage starts 96 bytes into a row, and ends 16 into the next
  // stage's.
  const SharedDescriptor third{
      .start = 96, .leading = 16384, .stride = 1024, .swizzleBytes = 128, .leadingIsAddress = true};
  const SharedDescriptor next{.start = 16384, .stride = 1024, .swizzleBytes = 128};
  for (const int row : {0, 5, 11}) {
    CHECK(describedBit(third, {.bits = 4}, row, 63) ==
          describedBit({.stride = 1024, .swizzleBytes = 128}, {.bits = 4}, row, 255));
    CHECK(describedBit(third, {.bits = 4}, row, 70) == describedBit(next, {.bits = 4}, row, 6));
  }
}

TEST_CASE("the scale selectors of mma choose lanes and bytes as the manual says") {
  const Instruction mma =
      findInstruction("mma.m16n8k64.kind::mxf4.block_scale.f32.e2m1.e2m1.f32.ue8m0");
  const Instruction chosen = selectScales(mma, {.byte = 2, .thread = 1}, {.byte = 0, .thread = 3});
  for (int lane = 0; lane < 32; ++lane)
    for (int byte = 0; byte < 4; ++byte) {
      REQUIRE(chosen.operand("scale_A").holds(lane, byte) == (lane % 4 >= 2 && byte >= 2));
      REQUIRE(chosen.operand("scale_B").holds(lane, byte) == (lane % 4 == 3 && byte < 2));
    }
  CHECK(chosen.operand("scale_A").holders({9, 1}) == std::vector<Holder>{{7, 3}});
  CHECK(contains(errorOf([&] { selectScales(mma, {.byte = 1}, {}); }), "it takes 0, 2"));
  CHECK(contains(errorOf([&] { selectScales(mma, {.thread = 2}, {}); }), "no thread selector 2"));
  CHECK(contains(errorOf([] { selectScales(findInstruction("dp4a"), {.byte = 1}, {}); }),
                 "has no scales"));
}

TEST_CASE("Blackwell's names are found in every spelling, and only where they exist") {
  const auto nameOf = [](const char* name) { return findInstruction(name).name; };
  CHECK(nameOf("llvm.nvvm.mma.block.scale.m16n8k64.row.col.mxf4.f32.e2m1.e2m1.f32.ue8m0") ==
        "mma.m16n8k64.kind::mxf4.block_scale.scale_vec::2X.f32.e2m1.e2m1.f32.ue8m0");
  CHECK(
      nameOf("tcgen05.mma.kind::mxf8f6f4.block_scale.scale_vec::1X.cta_group::1.collector::a::fill."
             "m128n8k32.f32.e4m3.e2m1.ue8m0") ==
      "tcgen05.mma.cta_group::1.kind::mxf8f6f4.block_scale.block32.m128n8k32.f32.e4m3.e2m1.ue8m0");
  CHECK(contains(errorOf([&] {
                   nameOf(
                       "mma.m16n8k64.kind::mxf4.block_scale.scale_vec::1X.f32.e2m1.e2m1.f32.ue8m0");
                 }),
                 "unknown instruction"));
  CHECK(contains(errorOf([&] { nameOf("tcgen05.mma.cta_group::1.kind::f16"); }),
                 "from a descriptor"));
  CHECK(
      contains(errorOf([&] { nameOf("tcgen05.mma.cta_group::2.kind::f16.m128n8k16.f32.f16.f16"); }),
               "N is 8"));

  const auto targetsOf = [](const char* name) {
    std::string names;
    for (const Target& target : targetsWith(name)) names += std::string(target.name) + " ";
    return names;
  };
  CHECK(targetsOf("wgmma.m64n8k16.f32.f16.f16") == "sm_90 ");
  CHECK(targetsOf("tcgen05.ld.32x32b.x1.b32") == "sm_100 sm_103 sm_110 ");
  CHECK(targetsOf("tcgen05.mma.cta_group::1.kind::i8.m64n8k32.s32.s8.s8") == "sm_100 sm_110 ");
  CHECK(
      targetsOf("tcgen05.mma.cta_group::2.kind::mxf4.block_scale.m256n16k96.f32.e2m1.e2m1.ue8m0") ==
      "sm_103 ");
  CHECK(targetsOf("mma.m16n8k32.kind::f8f6f4.f32.e2m1.e2m1.f32") == "sm_120 ");
  CHECK(targetsOf("stmatrix.m16n8.x1.trans.b8") == "sm_100 sm_103 sm_110 sm_120 ");
  CHECK(deviceHas("sm_121", findInstruction("stmatrix.m16n8.x1.trans.b8")));
  CHECK(!deviceHas("sm_120", findInstruction("tcgen05.ld.32x32b.x1.b32")));
  CHECK(!deviceHas("sm_130", findInstruction("stmatrix.m16n8.x1.trans.b8")));
}

}  // namespace
}  // namespace layoutcheck
