#include <layoutcheck/gemm/data.h>
#include <layoutcheck/support/error.h>

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <random>

namespace layoutcheck {
namespace {

constexpr std::int64_t kMaxDataBytes = std::int64_t{8} << 30;
/// Elements are drawn from a pool, since encoding each would take longer than the GEMM's check.
constexpr int kPoolBits = 12;
constexpr int kPoolSize = 1 << kPoolBits;

std::uint32_t nearestCode(ElementType type, double value) {
  int exponent = 0;
  std::frexp(value, &exponent);
  for (int precision = isFloat(type) ? std::min(24, bitWidth(type)) : 32; precision >= -1;
       --precision) {
    const double rounded =
        std::ldexp(std::nearbyint(std::ldexp(value, precision - exponent)), exponent - precision);
    if (isRepresentable(type, rounded) && (rounded != 0 || std::abs(value) < 1))
      return static_cast<std::uint32_t>(encode(type, rounded == 0 ? 0 : rounded));
  }
  throw Error(fmt::format("{} is too large for {}", value, typeName(type)));
}

/// `density` is the share of small integers that may be other than zero.
std::vector<std::uint32_t> valuePool(ElementType type, GemmValues values, double density,
                                     std::mt19937_64& random) {
  std::normal_distribution<double> normal;
  std::vector<std::uint32_t> pool;
  for (int index = 0; index < kPoolSize; ++index) {
    if (values == GemmValues::SmallIntegers) {
      const int lowest = type == ElementType::U8 ? 0 : -2;
      pool.push_back(nearestCode(type, index < density * kPoolSize ? lowest + (index + 1) % 5 : 0));
    } else {
      pool.push_back(isFloat(type) ? nearestCode(type, normal(random)) : random() % 256);
    }
  }
  return pool;
}

GemmMatrix randomMatrix(GemmShape shape, GemmValues values, double density,
                        std::mt19937_64& random) {
  const std::vector<std::uint32_t> pool = valuePool(shape.type, values, density, random);
  GemmMatrix matrix(shape);
  for (int row = 0; row < shape.rows; ++row) {
    std::uint64_t draws = 0;
    for (int column = 0; column < shape.columns; ++column, draws >>= kPoolBits) {
      if (column % (64 / kPoolBits) == 0) draws = random();
      matrix.setBits(row, column, pool[draws % kPoolSize]);
    }
  }
  return matrix;
}

std::vector<std::uint8_t> randomIndices(const GemmProblem& problem, std::mt19937_64& random) {
  constexpr std::array<std::array<std::uint8_t, 2>, 6> kMasks = {
      {{0, 1}, {0, 2}, {0, 3}, {1, 2}, {1, 3}, {2, 3}}};
  std::vector<std::uint8_t> indices(problem.sparse ? std::size_t(problem.m) * problem.k / 2 : 0);
  std::uint64_t draws = 0;
  for (std::size_t at = 0; at < indices.size(); at += 2, draws /= kMasks.size()) {
    if (at % 32 == 0) draws = random();
    std::memcpy(&indices[at], kMasks[draws % kMasks.size()].data(), 2);
  }
  return indices;
}

GemmShape orientedShape(ElementType type, int rows, int columns, bool transposed) {
  return transposed ? GemmShape{type, columns, rows} : GemmShape{type, rows, columns};
}

void checkIndices(const GemmProblem& problem, std::span<const std::uint8_t> indices) {
  const std::size_t stored = problem.k / 2;
  if (indices.size() != (problem.sparse ? problem.m * stored : 0))
    throw Error("a sparse A needs an index for each stored value, and a dense one needs none");
  for (std::size_t at = 0; at < indices.size(); at += 2)
    if (indices[at] >= indices[at + 1] || indices[at + 1] > 3)
      throw Error(
          fmt::format("row {} of A has the indices {} and {} from stored column {}: they must "
                      "rise, from 0 to 3",
                      at / stored, indices[at], indices[at + 1], at % stored));
}

}  // namespace

GemmShape gemmShapeA(const GemmProblem& problem) {
  return orientedShape(problem.aType, problem.m, problem.storedK(problem.k), problem.transposeA);
}

GemmShape gemmShapeB(const GemmProblem& problem) {
  return orientedShape(problem.bType, problem.k, problem.n, problem.transposeB);
}

GemmShape gemmShapeC(const GemmProblem& problem) { return {problem.cType, problem.m, problem.n}; }

GemmMatrix::GemmMatrix(GemmShape shape)
    : shape_(shape),
      pitch_(shape.pitch()),
      elementBytes_(bitWidth(shape.type) / 8),
      bytes_((shape.rows + 1) * pitch_, kPoison) {}

std::uint32_t GemmMatrix::bits(int row, int column) const {
  const std::uint8_t* element = &bytes_[row * pitch_ + column * elementBytes_];
  std::uint32_t bits = 0;
  for (std::size_t byte = 0; byte < elementBytes_; ++byte)
    bits |= std::uint32_t{element[byte]} << 8 * byte;
  return bits;
}

void GemmMatrix::setBits(int row, int column, std::uint32_t bits) {
  std::uint8_t* element = &bytes_[row * pitch_ + column * elementBytes_];
  for (std::size_t byte = 0, count = elementBytes_; byte < count; ++byte)
    element[byte] = bits >> 8 * byte;
}

void GemmMatrix::set(int row, int column, double value) {
  setBits(row, column, nearestCode(shape_.type, value));
}

GemmData makeGemmData(const GemmProblem& problem, GemmValues values, std::uint64_t seed) {
  std::int64_t bytes = 0;
  for (const GemmShape& shape : {gemmShapeA(problem), gemmShapeB(problem), gemmShapeC(problem)})
    bytes += shape.rows * shape.pitch();
  if (bytes > kMaxDataBytes)
    throw Error(fmt::format("the matrices would take {} MiB, and {} is the most that is run",
                            bytes >> 20, kMaxDataBytes >> 20));
  // bf16 holds integers up to 256. With 200 terms of variance 4, that is nine deviations away.
  const double density = std::sqrt(std::min(1.0, 200.0 / problem.storedK(problem.k)));
  std::mt19937_64 random(seed);
  return {values, randomMatrix(gemmShapeA(problem), values, density, random),
          randomMatrix(gemmShapeB(problem), values, density, random),
          problem.clearAccumulator ? GemmMatrix(gemmShapeC(problem))
                                   : randomMatrix(gemmShapeC(problem), values, 1, random),
          randomIndices(problem, random)};
}

void checkGemmData(const GemmProblem& problem, const GemmData& data) {
  if (data.a.shape() != gemmShapeA(problem) || data.b.shape() != gemmShapeB(problem) ||
      data.c.shape() != gemmShapeC(problem))
    throw Error("the matrices do not have the problem's types and shapes");
  checkIndices(problem, data.indices);
}

std::vector<std::uint32_t> packGemmMetadata(const Verified<GemmPlan>& plan,
                                            std::span<const std::uint8_t> indices) {
  checkIndices(plan->problem, indices);
  if (!plan->metadata) return {};
  constexpr int kFields = GemmMetadata::kFields;
  std::vector<TilePoint> placed;
  for (int at = 0; at < plan->metadata->words * kFields; ++at)
    placed.push_back(plan->metadata->element(at / kFields, at % kFields));

  const int m = plan->problem.m;
  const int stored = plan->problem.k / 2;
  const int paddedM = plan->clusterRows() * plan->options.clusterM * plan->options.tileM;
  std::vector<std::uint32_t> words;
  for (int firstRow = 0; firstRow < paddedM; firstRow += plan->options.tileM) {
    for (int kTile = 0; kTile < plan->kTiles(); ++kTile) {
      const int firstColumn = kTile * plan->options.tileK / 2;
      for (std::size_t first = 0; first < placed.size(); first += kFields) {
        std::uint32_t word = 0;
        for (int field = 0; field < kFields; ++field) {
          const int row = firstRow + placed[first + field].row;
          const int column = firstColumn + placed[first + field].column;
          const std::uint32_t index =
              row < m && column < stored ? indices[std::size_t(row) * stored + column] : column % 2;
          word |= index << 2 * field;
        }
        words.push_back(word);
      }
    }
  }
  return words;
}

}  // namespace layoutcheck
