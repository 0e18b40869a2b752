// The matrices of a GEMM as they lie in memory, and seeded ones to test with.
//
//   GemmData data = makeGemmData(problem, GemmValues::SmallIntegers);
//   data.a.at(3, 5);                   // a stored element
//   packGemmMetadata(plan, data.indices);  // what the kernel takes as `metadata`
#pragma once

#include <layoutcheck/claims/verified.h>
#include <layoutcheck/planning/gemm_plan.h>

#include <cstdint>
#include <span>
#include <vector>

namespace layoutcheck {

struct GemmShape {
  ElementType type = ElementType::F16;
  int rows = 0;
  int columns = 0;

  /// Bytes from one row to the next: the least multiple of 16 that holds a row.
  std::int64_t pitch() const { return (std::int64_t{columns} * bitWidth(type) + 127) / 128 * 16; }
  bool operator==(const GemmShape&) const = default;
};

/// As stored: after any transpose, and with half of a sparse A's K.
GemmShape gemmShapeA(const GemmProblem& problem);
GemmShape gemmShapeB(const GemmProblem& problem);
GemmShape gemmShapeC(const GemmProblem& problem);

class GemmMatrix {
 public:
  /// In every type that a GEMM takes, these bytes are a NaN or a value too large to be missed.
  static constexpr std::uint8_t kPoison = 0x7f;

  /// Starts as poison, with a spare row after the last.
  explicit GemmMatrix(GemmShape shape);

  const GemmShape& shape() const { return shape_; }
  std::span<std::uint8_t> bytes() { return bytes_; }
  std::span<const std::uint8_t> bytes() const { return bytes_; }

  /// These four take an element inside the matrix, and do not check it.
  std::uint32_t bits(int row, int column) const;
  void setBits(int row, int column, std::uint32_t bits);
  double at(int row, int column) const { return decode(shape_.type, bits(row, column)); }
  /// Rounds to nearest. Throws Error if the type cannot hold so large a value.
  void set(int row, int column, double value);

 private:
  GemmShape shape_;
  std::size_t pitch_;
  std::size_t elementBytes_;
  std::vector<std::uint8_t> bytes_;
};

enum class GemmValues : std::uint8_t {
  SmallIntegers,  ///< so few and small that every sum is exact in every type
  Random,         ///< standard normal; for integers, all of their range
};

struct GemmData {
  GemmValues values;
  GemmMatrix a;
  GemmMatrix b;
  GemmMatrix c;  ///< before the kernel runs: poison if it clears its accumulator
  /// If A is sparse: the place of each stored value in its group of four, m x k/2 and row-major.
  std::vector<std::uint8_t> indices;
};

/// Throws Error if the matrices would take more than 8 GiB.
GemmData makeGemmData(const GemmProblem& problem, GemmValues values, std::uint64_t seed = 1);

/// Throws Error unless the data has the problem's types and shapes.
void checkGemmData(const GemmProblem& problem, const GemmData& data);

/// Throws Error unless there are m x k/2 indices, from 0 to 3, that rise in each pair.
std::vector<std::uint32_t> packGemmMetadata(const Verified<GemmPlan>& plan,
                                            std::span<const std::uint8_t> indices);

}  // namespace layoutcheck
