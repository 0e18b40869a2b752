#include <layoutcheck/conformance/detail/matmul_data.h>

#include <layoutcheck/hardware/sparsity.h>

#include <fmt/format.h>

#include <algorithm>

namespace layoutcheck::conformance {
namespace {

struct DrawnMatrix {
  ElementBits bits;
  std::vector<double> values;
};

/// Floats are 1, 2 or 3 with either sign. Every format holds those, and even bf16 holds any sum of
/// its 32 products up to 256, which is ten standard deviations. Narrow integers take all values,
/// which shows their sign.
std::vector<std::uint64_t> exactPatterns(ElementType type) {
  std::vector<std::uint64_t> patterns;
  if (type == ElementType::E8M0 || type == ElementType::UE4M3) {
    for (const double value : {1, 2, 4}) patterns.push_back(encode(type, value));
  } else if (isFloat(type) || type == ElementType::I32) {
    for (const double value : {-3, -2, -1, 1, 2, 3}) patterns.push_back(encode(type, value));
  } else {
    for (int bits = 0; bits < 1 << bitWidth(type); ++bits) patterns.push_back(bits);
  }
  return patterns;
}

DrawnMatrix drawMatrix(ElementType type, const Coordinate& shape, std::mt19937_64& random) {
  const std::vector<std::uint64_t> patterns = exactPatterns(type);
  std::vector<double> values;
  for (const std::uint64_t bits : patterns) values.push_back(decode(type, bits));
  DrawnMatrix matrix{ElementBits(shape.count()), std::vector<double>(shape.count())};
  for (std::int64_t i = 0; i < shape.count(); ++i) {
    const std::size_t pick = random() % patterns.size();
    matrix.bits[i] = patterns[pick];
    matrix.values[i] = values[pick];
  }
  return matrix;
}

/// For each stored unit, its place in its group: half of the places, rising.
std::vector<std::uint8_t> drawMask(SparsePattern pattern, std::int64_t units,
                                   std::mt19937_64& random) {
  const int places = pattern.groupSize / pattern.unitSize;
  std::vector<std::uint8_t> indices;
  while (std::ssize(indices) < units) {
    const int first = random() % places;
    const int second = (first + 1 + random() % (places - 1)) % places;
    if (places == 2) {
      indices.push_back(first);
    } else {
      indices.insert(indices.end(), {static_cast<std::uint8_t>(std::min(first, second)),
                                     static_cast<std::uint8_t>(std::max(first, second))});
    }
  }
  return indices;
}

/// Draws a mask, and returns the dense A.
std::vector<double> spreadOverMask(const MatmulPlan& plan, std::vector<double> stored,
                                   MatmulData& data, std::mt19937_64& random) {
  const SparsePattern pattern = sparsePattern(plan.instruction);
  const std::vector<std::uint8_t> indices =
      drawMask(pattern, std::ssize(stored) / pattern.unitSize, random);
  for (std::size_t i = 0; i < stored.size(); ++i)
    data.fieldOfA.push_back(encodeIndex(pattern, indices[i / pattern.unitSize]));
  return decompress({plan.instruction.m, plan.instruction.k, pattern, std::move(stored), indices});
}

/// Draws the scales of a matrix, and multiplies its values by them.
ElementBits drawScales(const MatmulPlan& plan, Matrix matrix, std::vector<double>& values,
                       std::mt19937_64& random) {
  const MatmulShapes shapes = matmulShapes(plan);
  const Coordinate& shape = shapes.of(matrix);
  DrawnMatrix scales = drawMatrix(plan.instruction.scaleType, shapes.scalesOf(matrix), random);
  for (std::int64_t i = 0; i < shape.count(); ++i) {
    Coordinate at = shape.elementAt(i);
    (matrix == Matrix::A ? at.column : at.row) /= shapes.elementsPerScale(matrix);
    values[i] *= scales.values[shapes.scalesOf(matrix).offsetOf(at)];
  }
  return std::move(scales.bits);
}

}  // namespace

MatmulData drawMatmulData(const MatmulPlan& plan, std::mt19937_64& random) {
  const Instruction& instruction = plan.instruction;
  const MatmulShapes shapes = matmulShapes(plan);
  const bool swapped = plan.x.matrix == Matrix::B;
  DrawnMatrix a = drawMatrix(swapped ? instruction.bType : instruction.aType, shapes.a, random);
  DrawnMatrix b = drawMatrix(swapped ? instruction.aType : instruction.bType, shapes.b, random);
  DrawnMatrix oldC = drawMatrix(instruction.cType, shapes.c, random);
  MatmulData data{{std::move(a.bits), std::move(b.bits), std::move(oldC.bits)}};
  data.expected = plan.accumulate ? std::move(oldC.values) : std::vector<double>(shapes.c.count());

  const auto hasScales = [&](Matrix matrix) {
    return (plan.x.matrix == matrix && plan.x.scales) || (plan.y.matrix == matrix && plan.y.scales);
  };
  if (hasScales(Matrix::A)) data.scaleA = drawScales(plan, Matrix::A, a.values, random);
  if (hasScales(Matrix::B)) data.scaleB = drawScales(plan, Matrix::B, b.values, random);
  if (instruction.sparse) a.values = spreadOverMask(plan, std::move(a.values), data, random);

  const bool isXor = instruction.product == Product::Xor;
  const std::int64_t columns = shapes.c.column;
  for (std::int64_t row = 0; row < shapes.c.block * shapes.c.row; ++row) {
    double* sums = &data.expected[row * columns];
    for (int k = 0; k < instruction.k; ++k) {
      const double left = a.values[row * instruction.k + k];
      const double* right = &b.values[shapes.b.offsetOf({row / shapes.c.row, k, 0})];
      if (left == 0 && !isXor) continue;
      for (std::int64_t n = 0; n < columns; ++n)
        sums[n] += isXor ? static_cast<double>(left != right[n]) : left * right[n];
    }
  }
  return data;
}

std::optional<std::string> compareMatmul(const MatmulPlan& plan, const MatmulData& data,
                                         const ElementBits& c) {
  const ElementType type = plan.instruction.dType;
  std::vector<std::int64_t> wrong;
  for (std::int64_t i = 0; i < std::ssize(c); ++i) {
    if (c[i] == kUnwritten || decode(type, c[i]) != data.expected[i]) wrong.push_back(i);
  }
  if (wrong.empty()) return std::nullopt;
  const Coordinate shape = matmulShapes(plan).c;
  const std::int64_t first = wrong[0];
  const Coordinate at = shape.elementAt(first);
  return fmt::format(
      "C[{}{}, {}] is {}, but should be {} ({} of {} elements differ)",
      shape.block > 1 ? fmt::format("{}, ", at.block) : "", at.row, at.column,
      c[first] == kUnwritten ? "never stored" : fmt::format("{}", decode(type, c[first])),
      data.expected[first], wrong.size(), c.size());
}

}  // namespace layoutcheck::conformance
