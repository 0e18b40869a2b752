#include <layoutcheck/emulate/instruction.h>

#include <layoutcheck/claims/matmul_plan.h>
#include <layoutcheck/hardware/scales.h>
#include <layoutcheck/hardware/sparsity.h>
#include <layoutcheck/support/error.h>

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <vector>

namespace layoutcheck {
namespace {

/// An operand's values, in the instruction's own coordinates.
class EmulatedMatrix {
 public:
  explicit EmulatedMatrix(const Operand& operand)
      : rows_(operand.rows()),
        columns_(operand.columns()),
        values_(operand.blocks() * rows_ * columns_) {}

  std::size_t size() const { return values_.size(); }
  int offsetOf(const Cell& cell) const {
    return (cell.block * rows_ + cell.row) * columns_ + cell.column;
  }
  double& operator[](const Cell& cell) { return values_[offsetOf(cell)]; }

 private:
  int rows_;
  int columns_;
  std::vector<double> values_;
};

/// `registersOf(thread)` points at that thread's array.
template <class RegistersOf>
EmulatedMatrix gatherRegisters(const Instruction& instruction, MatmulRole role,
                               const Operand& operand, RegistersOf registersOf) {
  EmulatedMatrix matrix(operand);
  std::vector<bool> seen(matrix.size());
  for (const auto& [thread, slot, cell] : matmulSites(instruction, role)) {
    const double value = decode(
        operand.type,
        readBits(registersOf(thread), slot * operand.slotBits + operand.firstBit, operand.bits));
    matrix[cell] = seen[matrix.offsetOf(cell)] && matrix[cell] != value ? NAN : value;
    seen[matrix.offsetOf(cell)] = true;
  }
  return matrix;
}

/// Where a descriptor finds element (mn, k): the canonical layouts of PTX's manual.
std::int64_t describedBit(std::uint64_t descriptor, bool mnMajor, int bits, int mn, int k) {
  const auto field = [&](int shift) { return static_cast<int>(descriptor >> shift & 0x3fff) * 16; };
  const int leading = field(16);
  const int stride = field(32);
  const int mode = static_cast<int>(descriptor >> 62);
  const int rowBytes = mode == 0 ? 16 : 256 >> mode;

  // Eight rows of `rowBytes` make a group, and the contiguous dimension runs along the rows.
  const int along = (mnMajor ? mn : k) * bits;
  const int across = mnMajor ? k : mn;
  const bool crossed = mnMajor && mode == 0;
  int address = field(0) + across % 8 * rowBytes + along / 8 % rowBytes;
  address += along / 8 / rowBytes * (crossed ? stride : leading) +
             across / 8 * (crossed ? leading : stride);
  address ^= (address >> 7 & (rowBytes / 16 - 1)) << 4;
  return std::int64_t{address} * 8 + along % 8;
}

EmulatedMatrix gatherShared(const Operand& operand, std::uint64_t descriptor, bool mnMajor,
                            std::span<const std::uint8_t> shared) {
  EmulatedMatrix matrix(operand);
  const int bits = bitWidth(operand.type);
  const bool rowsAreK = operand.name == "B";
  for (int row = 0; row < operand.rows(); ++row) {
    for (int column = 0; column < operand.columns(); ++column) {
      const std::int64_t bit =
          describedBit(descriptor, mnMajor, bits, rowsAreK ? column : row, rowsAreK ? row : column);
      if (bit + bits > 8 * std::ssize(shared)) {
        throw Error(
            fmt::format("the descriptor of {} reaches byte {} of shared memory, which has {}",
                        operand.name, bit / 8, shared.size()));
      }
      matrix[{0, row, column}] = decode(operand.type, readBits(shared.data(), bit, bits));
    }
  }
  return matrix;
}

void applyScales(const Instruction& instruction, std::span<const ThreadOperands> threads,
                 EmulatedMatrix& a, EmulatedMatrix& b) {
  EmulatedMatrix ofA =
      gatherRegisters(instruction, MatmulRole::ScaleX, instruction.operand("scale_A"),
                      [&](int thread) { return &threads[thread].scaleA; });
  EmulatedMatrix ofB =
      gatherRegisters(instruction, MatmulRole::ScaleY, instruction.operand("scale_B"),
                      [&](int thread) { return &threads[thread].scaleB; });
  for (int k = 0; k < instruction.a().columns(); ++k) {
    const int group = k / storedElementsPerScale(instruction);
    for (int m = 0; m < instruction.m; ++m) a[{0, m, k}] *= ofA[{0, m, group}];
  }
  for (int k = 0; k < instruction.k; ++k) {
    const int group = k / instruction.elementsPerScale;
    for (int n = 0; n < instruction.n; ++n) b[{0, k, n}] *= ofB[{0, group, n}];
  }
}

/// For each element of a sparse A, the row of B that it is multiplied by.
std::vector<int> rowsOfB(const Instruction& instruction, int selector,
                         std::span<const ThreadOperands> threads) {
  const SparsePattern pattern = sparsePattern(instruction);
  const int bits = instruction.sparsity->metadata.bits;
  const int stored = instruction.k / 2;
  std::vector<int> rows(instruction.m * stored);
  for (const MetadataField& field : metadataFields(instruction, selector)) {
    const int index =
        decodeIndex(pattern, readBits(&threads[field.thread].metadata, field.field * bits, bits));
    const int group = 2 * field.column / pattern.groupSize;
    for (int i = 0; i < pattern.unitSize; ++i) {
      rows[field.row * stored + field.column + i] =
          group * pattern.groupSize + index * pattern.unitSize + i;
    }
  }
  return rows;
}

/// What is undefined must not come out right.
void spoilFallingGroups(const Instruction& instruction, const std::vector<int>& rows,
                        EmulatedMatrix& a) {
  const int unit = instruction.sparsity->elementsPerField;
  const int stored = instruction.k / 2;
  for (int first = 0; first < std::ssize(rows); first += 2 * unit) {
    if (rows[first] >= rows[first + unit]) a[{0, first / stored, first % stored}] = NAN;
  }
}

void addProducts(Product product, double factor, const double* row, std::span<double> sums) {
  if (product == Product::Xor) {
    for (double& sum : sums) sum += factor != *row++ ? 1 : 0;
  } else {
    for (double& sum : sums) sum += factor * *row++;
  }
}

}  // namespace

std::uint64_t encodeSum(ElementType type, double sum) {
  if (type == ElementType::F64) return std::bit_cast<std::uint64_t>(sum);
  if (type == ElementType::F32) return std::bit_cast<std::uint32_t>(static_cast<float>(sum));
  if (type == ElementType::I32)
    return std::isnan(sum) ? 0x8000'0000 : static_cast<std::int64_t>(sum);
  const std::uint64_t notANumber = 0x7fff;
  if (!std::isfinite(sum)) return notANumber;
  const bool half = type == ElementType::F16;
  const int lastPlace = std::max(std::ilogb(sum), half ? -14 : -126) - (half ? 10 : 7);
  const double rounded = std::ldexp(std::nearbyint(std::ldexp(sum, -lastPlace)), lastPlace);
  return isRepresentable(type, rounded) ? encode(type, rounded) : notANumber;
}

std::uint64_t readBits(const void* array, std::int64_t firstBit, int bits) {
  const std::uint8_t* byte = static_cast<const std::uint8_t*>(array) + firstBit / 8;
  std::uint64_t value = *byte >> firstBit % 8;
  for (int have = 8 - firstBit % 8; have < bits; have += 8) value |= std::uint64_t{*++byte} << have;
  return bits == 64 ? value : value & ((std::uint64_t{1} << bits) - 1);
}

void writeBits(void* array, std::int64_t firstBit, int bits, std::uint64_t value) {
  std::uint8_t* byte = static_cast<std::uint8_t*>(array) + firstBit / 8;
  for (int shift = firstBit % 8; bits > 0; shift = 0, ++byte) {
    const int taken = std::min(bits, 8 - shift);
    const unsigned mask = ((1U << taken) - 1) << shift;
    *byte = (*byte & ~mask) | (value << shift & mask);
    value >>= taken;
    bits -= taken;
  }
}

void emulateProduct(const Instruction& instruction, InstructionForm form, int selector,
                    std::span<const ThreadOperands> threads, std::span<const std::uint8_t> shared) {
  if (std::ssize(threads) != instruction.threads) {
    throw Error(fmt::format("{} needs {} threads, not {}", instruction.name, instruction.threads,
                            threads.size()));
  }
  EmulatedMatrix a =
      form.sharedA ? gatherShared(instruction.a(), threads[0].descriptorA, form.transposeA, shared)
                   : gatherRegisters(instruction, MatmulRole::X, instruction.a(),
                                     [&](int thread) { return threads[thread].a; });
  EmulatedMatrix b =
      instruction.readsDescriptors()
          ? gatherShared(instruction.b(), threads[0].descriptorB, form.transposeB, shared)
          : gatherRegisters(instruction, MatmulRole::Y, instruction.b(),
                            [&](int thread) { return threads[thread].b; });
  EmulatedMatrix sums = threads[0].accumulate
                            ? gatherRegisters(instruction, MatmulRole::Accumulate, instruction.c(),
                                              [&](int thread) { return threads[thread].c; })
                            : EmulatedMatrix(instruction.c());
  if (instruction.scaled) applyScales(instruction, threads, a, b);
  const std::vector<int> sparseRows =
      instruction.sparse ? rowsOfB(instruction, selector, threads) : std::vector<int>();
  if (instruction.sparse && needsRisingIndices(instruction))
    spoilFallingGroups(instruction, sparseRows, a);

  const int steps = instruction.a().columns();
  for (int block = 0; block < instruction.blocks; ++block) {
    for (int m = 0; m < instruction.m; ++m) {
      for (int k = 0; k < steps; ++k) {
        const int rowOfB = instruction.sparse ? sparseRows[m * steps + k] : k;
        addProducts(instruction.product, a[{block, m, k}], &b[{block, rowOfB, 0}],
                    {&sums[{block, m, 0}], static_cast<std::size_t>(instruction.n)});
      }
    }
  }

  const Operand& d = instruction.d();
  for (const auto& [thread, slot, cell] : matmulSites(instruction, MatmulRole::Store)) {
    writeBits(threads[thread].d, slot * d.slotBits, d.bits, encodeSum(d.type, sums[cell]));
  }
}

}  // namespace layoutcheck
