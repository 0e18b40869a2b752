#include <layoutcheck/hardware/sparsity.h>

#include <layoutcheck/hardware/catalog.h>

#include <algorithm>
#include <functional>
#include <random>

#include "support/testing.h"

namespace layoutcheck {
namespace {

using testing::contains;
using testing::errorOf;
using Indices = std::vector<std::uint8_t>;

/// Each group gets up to half its units, at random places.
std::vector<double> randomSparse(int elements, SparsePattern pattern, std::mt19937& random) {
  std::vector<double> dense(elements);
  const int units = pattern.groupSize / pattern.unitSize;
  for (int first = 0; first < elements; first += pattern.groupSize) {
    for (int pick = 0; pick < units / 2; ++pick) {
      const int start = first + static_cast<int>(random() % units) * pattern.unitSize;
      for (int i = start; i < start + pattern.unitSize; ++i) dense[i] = i + 1;
    }
  }
  return dense;
}

TEST_CASE("compress keeps two elements of each group, in order") {
  const std::vector<double> row{0, 5, 0, 7, 3, 0, 0, 0, 0, 0, 0, 9, 0, 0, 0, 0};
  const CompressedMatrix matrix = compress(row, 2, 8);
  CHECK(matrix.values == std::vector<double>{5, 7, 3, 0, 0, 9, 0, 0});
  CHECK(matrix.indices == Indices{1, 3, 0, 1, 0, 3, 0, 1});
  CHECK(decompress(matrix) == row);
  CHECK(decompress(compress({}, 0, 0)).empty());
}

TEST_CASE("a matrix that breaks its pattern is an error that names the group") {
  const std::vector<double> dense{1, 1, 0, 0, 0, 0, 0, 0, 1, 0, 0, 1, 0, 2, 3, 4};
  CHECK(errorOf([&] { compress(dense, 2, 8); }) ==
        "the matrix is not 2:4 sparse: the group at row 1, columns 4 to 7 has 3 non-zero elements");
  CHECK(contains(errorOf([&] { compress(dense, 2, 8, {2, 1}); }), "row 0, columns 0 to 1"));
  CHECK(contains(errorOf([&] { compress(dense, 2, 8, {8, 2}); }), "4 non-zero pairs"));
  CHECK(contains(errorOf([&] { compress(dense, 8, 2); }), "groups of 4"));
  CHECK(contains(errorOf([&] { compress(dense, 3, 8); }), "24 elements, not 16"));
  CHECK(contains(errorOf([&] { compress(dense, 1LL << 62, 8); }), "cannot be"));
  CHECK(contains(errorOf([&] { compress(dense, 2, 8, {0, 0}); }), "no instruction"));
  CHECK(contains(errorOf([] { decompress({1, 4, {}, {1, 2}, {2, 2}}); }), "must rise"));
  CHECK(contains(errorOf([] { decompress({1, 4, {}, {1, 2}, {2, 4}}); }), "below 4"));
}

TEST_CASE("every sparse entry packs and unpacks under every selector") {
  std::mt19937 random(7);
  for (const CatalogEntry& entry : catalogEntries()) {
    if (!entry.sparse || entry.n > 32) continue;
    CAPTURE(entry.target.name, entry.name);
    const Instruction instruction = makeInstruction(entry);
    const SparsePattern pattern = sparsePattern(instruction);
    const std::vector<double> dense = randomSparse(entry.m * entry.k, pattern, random);
    const CompressedMatrix matrix = compress(dense, entry.m, entry.k, pattern);
    REQUIRE(decompress(matrix) == dense);

    // What the other selectors read must not matter.
    std::vector<std::uint32_t> all(entry.threads * instruction.sparsity->metadata.registers());
    for (int selector = 0; selector < instruction.sparsity->selectors; ++selector) {
      const auto words = packMetadata(instruction, matrix.indices, selector);
      std::transform(all.begin(), all.end(), words.begin(), all.begin(), std::bit_xor());
    }
    for (int selector = 0; selector < instruction.sparsity->selectors; ++selector) {
      REQUIRE(unpackMetadata(instruction, all, selector) == matrix.indices);
    }
  }
}

TEST_CASE("metadata words are those of the manuals") {
  // Row 0 keeps elements 0 and 1 of each group, and all other rows 2 and 3.
  const auto indicesFor = [](const Instruction& instruction) {
    Indices indices(instruction.m * instruction.k / 2);
    for (int i = 0; i < static_cast<int>(indices.size()); ++i) {
      indices[i] = (i < instruction.k / 2 ? 0 : 2) + i % 2;
    }
    return indices;
  };
  const Instruction mma = findInstruction("mma.sp.m16n8k16.f32.f16.f16.f32");
  const auto words = packMetadata(mma, indicesFor(mma), 2);
  CHECK(std::vector(words.begin(), words.begin() + 7) ==
        std::vector<std::uint32_t>{0, 0, 0xeeee4444, 0, 0, 0, 0xeeeeeeee});

  const Instruction smfmac = findInstruction("v_smfmac_f32_16x16x32_f16");
  CHECK(packMetadata(smfmac, indicesFor(smfmac), 3)[16] == 0x44000000);
  CHECK(packMetadata(smfmac, indicesFor(smfmac), 1)[17] == 0x0000ee00);

  const Instruction tf32 = findInstruction("mma.sp.m16n8k8.f32.tf32.tf32.f32");
  Indices oneOfTwo(16 * 4);
  oneOfTwo[1] = 1;
  CHECK(packMetadata(tf32, oneOfTwo)[0] == 0x444444e4);
  CHECK(contains(errorOf([&] { unpackMetadata(tf32, std::vector<std::uint32_t>(32)); }),
                 "0b0000 is no metadata field"));
}

TEST_CASE("a tile of a larger matrix packs as it would alone") {
  const Instruction mma = findInstruction("mma.sp.m16n8k32.f32.f16.f16.f32");
  std::mt19937 random(3);
  const std::vector<double> dense = randomSparse(32 * 64, {}, random);
  std::vector<double> corner;
  for (int i = 16 * 64; i < 32 * 64; ++i) {
    if (i % 64 >= 32) corner.push_back(dense[i]);
  }
  const CompressedMatrix whole = compress(dense, 32, 64);
  CHECK(packMetadata(mma, whole, 16, 32) == packMetadata(mma, compress(corner, 16, 32).indices));
  CHECK(contains(errorOf([&] { packMetadata(mma, whole, 17, 0); }), "not inside"));
  CHECK(contains(errorOf([&] { packMetadata(mma, whole, 0, 2); }), "inside a group"));
  CHECK(contains(errorOf([&] { packMetadata(mma, whole, 0, 0, 2); }), "it takes 0 to 1"));
  CHECK(contains(errorOf([] { metadataFields(findInstruction("dp4a")); }), "not a sparse"));
}

}  // namespace
}  // namespace layoutcheck
