#include <layoutcheck/machine/cluster/products.h>

#include <layoutcheck/machine/values/scalars.h>
#include <layoutcheck/program/arithmetic.h>

#include <bit>
#include <cmath>
#include <limits>

namespace layoutcheck::machine::LAYOUTCHECK_WIDTH {

namespace {

using program::Opcode;

/// A line's numbers, or the Value that spoils them.
struct ConcreteLine {
  std::vector<double> elements;
  Value poison = 0;
  double unit = HUGE_VAL;  ///< Each element is a multiple of this power of two.
};

/// The value of a number's lowest bit that is set.
double unitOf(double number) {
  if (number == 0) return HUGE_VAL;
  if (!std::isfinite(number)) return 0;
  constexpr int kPrecision = std::numeric_limits<double>::digits;
  int exponent = 0;
  const double whole = std::ldexp(std::abs(std::frexp(number, &exponent)), kPrecision);
  return std::ldexp(1, exponent - kPrecision + std::countr_zero(static_cast<std::uint64_t>(whole)));
}

/// Whether no partial sum rounds, in any order. Hopper adds 8-bit floats with few bits.
bool isExactSum(const program::Product& product, const ConcreteLine& row,
                const ConcreteLine& column, double start) {
  const int precision = product.dType == Scalar::F16 ? 11 : bitsOf(product.aType) == 8 ? 13 : 24;
  double magnitude = std::abs(start);
  for (int k = 0; k < product.k; ++k) magnitude += std::abs(row.elements[k] * column.elements[k]);
  return magnitude < std::ldexp(std::min(row.unit * column.unit, unitOf(start)), precision);
}

Value poisonOf(const tensors::Store& store, Value value) {
  const tensors::Code taint = store.taintOf(value);
  return taint == 0 ? tensors::unknownValue(Origins::kUntold) : tensors::pack(taint, taint);
}

/// Each unit of a stored line goes where its field of the metadata says, within its group of four.
/// A TF32 is two units.
std::vector<double> expandLine(const std::vector<double>& stored, std::span<const Value> metadata,
                               Scalar type) {
  const int unit = bitsOf(type) == 4 ? 2 : 1;
  const auto fieldAt = [&](std::size_t field) {
    return metadata[field / 16] >> 2 * (field % 16) & 3;
  };
  std::vector<double> dense(2 * stored.size());
  for (std::size_t i = 0; i < stored.size(); ++i) {
    const std::size_t column = type == Scalar::TF32
                                   ? 2 * i + fieldAt(2 * i) / 2
                                   : (i / unit / 2 * 4 + fieldAt(i / unit)) * unit + i % unit;
    dense[column] += stored[i];
  }
  return dense;
}

std::vector<ConcreteLine> concreteLines(const tensors::Store& store, Scalar type,
                                        const Lines& lines, const Lines* metadata) {
  const int bits = bitsOf(type);
  // The low bits of a TF32 are not looked at.
  const std::uint32_t mask = type == Scalar::TF32 ? ~lowBits(13) : lowBits(bits);
  std::vector<ConcreteLine> result(lines.count);
  for (int i = 0; i < lines.count; ++i) {
    ConcreteLine& line = result[i];
    for (const std::span<const Value> words :
         {lines[i], metadata != nullptr ? (*metadata)[i] : lines[i]})
      for (const Value word : words)
        if (!tensors::isNumber(word)) line.poison = poisonOf(store, word);
    if (line.poison != 0) continue;
    for (const Value word : lines[i])
      for (int at = 0; at < 32; at += bits)
        line.elements.push_back(program::numberOf(type, word >> at & mask));
    for (const double element : line.elements) line.unit = std::min(line.unit, unitOf(element));
    if (metadata != nullptr) line.elements = expandLine(line.elements, (*metadata)[i], type);
  }
  return result;
}

Lines complemented(tensors::Store& store, Lines lines) {
  for (Value& word : lines.words) word = operate(store, false, {.opcode = Opcode::Not}, {word}).low;
  return lines;
}

}  // namespace

std::vector<tensors::VectorId> vectorsOf(tensors::Store& store, Scalar type, const Lines& lines,
                                         const Lines* metadata) {
  std::vector<tensors::VectorId> vectors(lines.count);
  if (metadata == nullptr) {
    for (int i = 0; i < lines.count; ++i) vectors[i] = store.vector(type, lines[i]);
    return vectors;
  }
  std::vector<tensors::Code> codes;
  for (int i = 0; i < lines.count; ++i) {
    // Two bits for each 16 of the stored line, or for each 8 where its elements are narrower.
    codes.resize(lines.wordsPerLine() / (bitsOf(type) >= 16 ? 4 : 2));
    for (int half = 0; half < std::ssize(codes); ++half)
      codes[half] = store.half((*metadata)[i][half / 2], half % 2);
    vectors[i] = store.sparseVector(type, lines[i], codes);
  }
  return vectors;
}

void addProducts(tensors::Store& store, const program::Product& product,
                 std::span<const tensors::VectorId> rows,
                 std::span<const tensors::VectorId> columns, Sums& sums) {
  const bool apart = product.negated || product.saturates;
  std::vector<Value> tile(sums.size());
  if (!apart) std::ranges::transform(sums, tile.begin(), &tensors::WideValue::low);
  for (int block = 0; block < product.blocks; ++block)
    store.multiply(product.dType, rows.subspan(block * product.m, product.m),
                   columns.subspan(block * product.n, product.n),
                   std::span(tile).subspan(block * product.m * product.n, product.m * product.n));
  program::Operation combine{.opcode = product.negated ? Opcode::Subtract : Opcode::Add,
                             .type = product.dType,
                             .source = product.dType};
  combine.saturate = product.saturates;
  for (std::size_t i = 0; i < sums.size(); ++i)
    sums[i].low = apart ? store.apply(combine, sums[i].low, tile[i]) : tile[i];
}

void addSpecialProducts(tensors::Store& store, bool concrete, const program::Product& product,
                        const Lines& a, const Lines& b, Sums& sums) {
  if (product.countsDifferences) {
    // a XOR b is a (1 - b) + (1 - a) b.
    for (const auto& [left, right] :
         {std::pair(a, complemented(store, b)), std::pair(complemented(store, a), b)}) {
      if (concrete)
        addConcreteProducts(store, false, product, left, nullptr, right, sums);
      else
        addProducts(store, product, vectorsOf(store, Scalar::U1, left),
                    vectorsOf(store, Scalar::U1, right), sums);
    }
    return;
  }
  const program::Operation fma{
      .opcode = Opcode::MultiplyAdd, .type = Scalar::F64, .source = Scalar::F64};
  for (int i = 0; i < std::ssize(sums); ++i)
    for (int k = 0; k < product.k; ++k)
      sums[i] = operate(store, concrete, fma, elementAt(store, a[i / product.n].data(), 64 * k, 64),
                        elementAt(store, b[i % product.n].data(), 64 * k, 64), sums[i]);
}

void addConcreteProducts(tensors::Store& store, bool hidesOpenResults,
                         const program::Product& product, const Lines& a, const Lines* metadata,
                         const Lines& b, Sums& sums) {
  const std::vector<ConcreteLine> rows = concreteLines(store, product.aType, a, metadata);
  const std::vector<ConcreteLine> columns = concreteLines(store, product.bType, b, nullptr);
  for (int i = 0; i < std::ssize(sums); ++i) {
    const ConcreteLine& row = rows[i / product.n];
    const ConcreteLine& column = columns[i / (product.m * product.n) * product.n + i % product.n];
    Value& sum = sums[i].low;
    if (row.poison != 0 || column.poison != 0 || !tensors::isNumber(sum)) {
      sum = row.poison != 0      ? row.poison
            : column.poison != 0 ? column.poison
                                 : poisonOf(store, sum);
      continue;
    }
    if (hidesOpenResults && isFloat(product.dType) &&
        !isExactSum(product, row, column, program::numberOf(product.dType, sum))) {
      sum = tensors::unknownValue(Origins::kUntold);
      continue;
    }
    double dot = 0;
    for (int k = 0; k < product.k; ++k) dot += row.elements[k] * column.elements[k];
    const double total = program::numberOf(product.dType, sum) + (product.negated ? -dot : dot);
    const bool wraps = !isFloat(product.dType) && !product.saturates;
    sum = wraps ? static_cast<std::uint32_t>(static_cast<std::int64_t>(total))
                : program::roundTo(product.dType, total);
  }
}

}  // namespace layoutcheck::machine::LAYOUTCHECK_WIDTH
