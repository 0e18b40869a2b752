#include <layoutcheck/hardware/catalog.h>

#include <functional>
#include <set>

#include "support/testing.h"

namespace layoutcheck {
namespace {

using testing::contains;
using testing::errorOf;

/// `formula(thread, slot)` is written out from the vendor's manual.
void checkFormula(const Operand& operand, const std::function<Coordinates(int, int)>& formula) {
  CAPTURE(operand.name);
  for (int thread = 0; thread < operand.activeThreads; ++thread) {
    for (int slot = 0; slot < operand.slots; ++slot) {
      if (operand.element(thread, slot) == formula(thread, slot)) continue;
      CAPTURE(thread, slot);
      REQUIRE(operand.element(thread, slot) == formula(thread, slot));
    }
  }
  CHECK(operand.slots > 0);
}

/// The bases are independent but for copies, and leave room for exactly the operand's elements.
bool holdsEachElementAlike(const Operand& operand, int elementsPerSlot) {
  const Coordinates origin = operand.element(operand.first.thread, operand.first.slot);
  const auto copies = static_cast<int>(operand.holders(origin).size());
  int held = operand.activeThreads * operand.slots;
  if (!operand.isFull()) {
    held = 0;
    operand.forEachSlot([&](int, int, const Cell&) { ++held; });
  }
  return held * elementsPerSlot == operand.blocks() * operand.rows() * operand.columns() * copies;
}

TEST_CASE("every entry has a title of its own, and operands that cover their matrices") {
  std::set<std::string> titles;
  for (const CatalogEntry& entry : catalogEntries()) {
    CAPTURE(entry.target.name, entry.name);
    REQUIRE(titles.insert(std::string(entry.target.name) + entry.title()).second);
    if (entry.usesTensorMemory() && entry.aType != entry.bType) continue;
    const Instruction instruction = makeInstruction(entry);
    for (const Operand& operand : instruction.operands) {
      if (operand.storage == Storage::Descriptor) continue;
      REQUIRE(holdsEachElementAlike(operand, 1));
      const std::optional<Layout> layout = operand.layout();
      REQUIRE(layout.has_value() == (isPowerOfTwo(operand.slots) && operand.isFull()));
      REQUIRE((!layout || layout->isSurjective()));
    }
    if (const auto& sparsity = instruction.sparsity) {
      REQUIRE(holdsEachElementAlike(sparsity->metadata, sparsity->elementsPerField));
    }
  }
}

TEST_CASE("the architectures have as many multiplies as their manuals list") {
  const auto count = [](const char* arch, Family family) {
    return catalogEntries(findTarget(arch), family).size();
  };
  CHECK(count("gfx908", Family::Mfma) == 20);
  CHECK(count("gfx90a", Family::Mfma) == 27);
  CHECK(count("gfx942", Family::Mfma) == 46);
  CHECK(count("gfx950", Family::Mfma) == 44 + 6 + 14 + 4 * 25);
  CHECK(count("gfx1100", Family::Wmma) == 2 * 6);
  CHECK(count("gfx1201", Family::Wmma) == 2 * 22);
  CHECK(count("sm_89", Family::Wgmma) == 0);
  CHECK(count("sm_90", Family::Wgmma) == 2 * (12 * 32 + 4 * 18) + 18);
}

TEST_CASE("CDNA4's new sparse forms hold A in one run and B in two") {
  const Instruction half = findInstruction("v_smfmac_f32_16x16x64_f16", "gfx950");
  checkFormula(half.a(), [](int t, int s) { return Coordinates{t % 16, t / 16 * 8 + s}; });
  checkFormula(half.b(), [](int t, int s) {
    return Coordinates{s / 8 * 32 + t / 16 * 8 + s % 8, t % 16};
  });
  CHECK(half.sparsity->selectors == 2);

  const Instruction byte = findInstruction("v_smfmac_i32_32x32x64_i8", "gfx950");
  checkFormula(byte.operand("metadata"), [](int t, int s) {
    return Coordinates{t % 32, t / 32 * 16 + s};
  });
  checkFormula(byte.b(), [](int t, int s) {
    return Coordinates{s / 16 * 32 + t / 32 * 16 + s % 16, t % 32};
  });
  CHECK(byte.sparsity->selectors == 1);
}

TEST_CASE("mma.m8n8k4 on f16 is four products by quad pairs") {
  const Instruction mixed = findInstruction("mma.sync.aligned.m8n8k4.col.row.f32.f16.f16.f16");
  CHECK(mixed.variant == "col.row");
  const auto block = [](int t) { return t / 4 % 4; };
  const auto half = [](int t) { return t < 16 ? 0 : 4; };
  checkFormula(mixed.a(), [&](int t, int s) { return Coordinates{block(t), s + half(t), t % 4}; });
  checkFormula(mixed.b(), [&](int t, int s) { return Coordinates{block(t), t % 4, s + half(t)}; });
  checkFormula(mixed.c(), [&](int t, int s) { return Coordinates{block(t), t % 4 + half(t), s}; });
  checkFormula(mixed.d(), [&](int t, int s) {
    return Coordinates{block(t), (t & 1) + (s & 2) + half(t), (s & 4) + (t & 2) + (s & 1)};
  });

  const Instruction usual = findInstruction("mma.m8n8k4.f16.f16.f16.f16", "sm_75");
  checkFormula(usual.a(), [&](int t, int s) { return Coordinates{block(t), t % 4 + half(t), s}; });
  checkFormula(usual.b(), [&](int t, int s) { return Coordinates{block(t), s, t % 4 + half(t)}; });
}

TEST_CASE("the short mma.sp shapes leave lanes for the selector to choose") {
  const Instruction tf32 = findInstruction("mma.sp.m16n8k8.f32.tf32.tf32.f32");
  CHECK(tf32.sparsity->selectors == 4);
  checkFormula(tf32.operand("metadata"), [](int t, int s) {
    return Coordinates{t / 4 + s / 4 * 8, s % 4};
  });
  const Instruction i8 = findInstruction("mma.sp.m16n8k32.s32.s8.u8.s32");
  CHECK(i8.sparsity->selectors == 2);
  checkFormula(i8.operand("index"), [](int t, int s) { return Coordinates{t / 4 + t % 2 * 8, s}; });
  const Instruction i4 = findInstruction("mma.sp.m16n8k64.s32.u4.u4.s32");
  CHECK(i4.sparsity->groupSize == 8);
  checkFormula(i4.operand("index"), [](int t, int s) {
    return Coordinates{t / 4 + t % 2 * 8, 2 * s};
  });
  CHECK(contains(errorOf([&] { i4.operand("index").holder({0, 1}); }), "first element"));
}

TEST_CASE("wgmma's accumulator is right for every N") {
  for (int n = 8; n <= 256; n += 8) {
    const Instruction wgmma = *matchInstruction(findTarget("sm_90"), {Family::Wgmma, 64, n, 16});
    REQUIRE(wgmma.d().slots == n / 2);
    checkFormula(wgmma.d(), [](int t, int s) {
      return Coordinates{t / 32 * 16 + t % 32 / 4 + s / 2 % 2 * 8, s / 4 * 8 + t % 4 * 2 + s % 2};
    });
    CHECK(wgmma.d().holder({63, n - 1}) == Holder{127, n / 2 - 1});
    CHECK(contains(errorOf([&] { wgmma.d().holder({0, n}); }), "no element"));
    CHECK(contains(errorOf([&] { wgmma.d().element(0, n / 2); }), "no slot"));
    CHECK(contains(errorOf([&] { wgmma.b().element(0, 0); }), "shared memory"));
  }
  CHECK(!matchInstruction(findTarget("sm_90"), {Family::Wgmma, 64, 12, 16}));
}

TEST_CASE("layouts split threads into lanes and warps, and atoms count offsets") {
  const Layout d = *findInstruction("wgmma.m64n8k16.f32.f16.f16").d().layout();
  CHECK(d.apply({{"warp", 3}, {"lane", 5}, {"register", 2}}) == Coordinates{57, 2});
  // Row 1 of a 128-byte swizzle starts with its second 16-byte chunk.
  CHECK(sharedAtom(128, 16).operand("memory").layout()->apply({{"offset", 64}}) ==
        Coordinates{1, 8});
  CHECK(contains(errorOf([] { sharedAtom(16, 16); }), "no shared-memory atom"));
}

TEST_CASE("movmatrix transposes, and a dot product takes one thread") {
  checkFormula(findInstruction("movmatrix.sync.aligned.m8n8.trans.b16").d(), [](int t, int s) {
    return Coordinates{t % 4 * 2 + s, t / 4};
  });
  for (const char* name : {"sdot4", "dp4a"}) {
    const Instruction dot = findInstruction(name);
    CHECK(dot.threads == 1);
    checkFormula(dot.a(), [](int, int s) { return Coordinates{0, s}; });
    checkFormula(dot.b(), [](int, int s) { return Coordinates{s, 0}; });
  }
}

TEST_CASE("holders lists the copies, and threads that take no part are an error") {
  const Operand copied = findInstruction("v_wmma_f32_16x16x16_f16", "gfx1100", 64).a();
  CHECK(copied.holders({3, 5}) == std::vector<Holder>{{3, 5}, {19, 5}, {35, 5}, {51, 5}});
  const Operand halved = findInstruction("v_wmma_i32_16x16x16_iu4", "gfx1201", 64).a();
  CHECK(contains(errorOf([&] { halved.element(32, 0); }), "threads 0 to 31"));
  CHECK(contains(errorOf([&] { halved.element(-1, 0); }), "holds nothing"));
  CHECK(contains(errorOf([&] { halved.holder({0, 0, 0}); }), "indexed (m, k)"));
}

}  // namespace
}  // namespace layoutcheck
