#include <layoutcheck/machine/cluster/products.h>

#include <layoutcheck/machine/scalars.h>
#include <layoutcheck/program/arithmetic.h>

#include <bit>
#include <cmath>
#include <limits>

namespace layoutcheck::machine::LAYOUTCHECK_WIDTH {

namespace {

using program::Opcode;

/// No sum of this many products of bytes can overflow.
constexpr std::uint32_t kMostUnsaturatedTerms = 0x7fffffff / (255 * 255);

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
  const int precision = product.dType == Scalar::F16 ? 11 : bitsOf(product.aType) <= 8 ? 13 : 24;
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
                               Scalar type, int unit) {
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

std::vector<ConcreteLine> concreteLines(const tensors::Store& store, const Factor& factor) {
  std::vector<ConcreteLine> result(factor.lines.count);
  for (int i = 0; i < factor.lines.count; ++i) {
    ConcreteLine& line = result[i];
    const std::span<const Value> none;
    const std::span<const Value> metadata = factor.metadata ? (*factor.metadata)[i] : none;
    const std::span<const Value> scales = factor.scales ? factor.scales->lines[i] : none;
    for (const std::span<const Value> words : {factor.lines[i], metadata, scales})
      for (const Value word : words)
        if (!tensors::isNumber(word)) line.poison = poisonOf(store, word);
    if (line.poison != 0) continue;
    std::vector<Value> words(factor.lines[i].begin(), factor.lines[i].end());
    // The low bits of a TF32 are not looked at.
    if (factor.type == Scalar::TF32)
      for (Value& word : words) word &= ~lowBits(13);
    line.elements = program::numbersIn(factor.type, words);
    if (factor.metadata)
      line.elements =
          expandLine(line.elements, metadata, factor.type, factor.sparseInPairs ? 2 : 1);
    if (factor.scales) {
      const std::vector<double> factors = program::numbersIn(factor.scales->type, scales);
      for (std::size_t k = 0; k < line.elements.size(); ++k)
        line.elements[k] *= factors[k * factor.scales->perLine / line.elements.size()];
    }
    for (const double element : line.elements) line.unit = std::min(line.unit, unitOf(element));
  }
  return result;
}

Factor complemented(tensors::Store& store, Factor factor) {
  for (Value& word : factor.lines.words)
    word = operate(store, false, {.opcode = Opcode::Not}, {word}).low;
  return factor;
}

/// Rounds once. A device agrees wherever every partial sum is exact.
void addConcreteProducts(tensors::Store& store, bool hidesOpenResults,
                         const program::Product& product, const Factor& a, const Factor& b,
                         Sums& sums) {
  const std::vector<ConcreteLine> rows = concreteLines(store, a);
  const std::vector<ConcreteLine> columns = concreteLines(store, b);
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

}  // namespace

void requireRisingIndices(const Step& step, const Lines& metadata) {
  for (std::size_t half = 0; half < 2 * metadata.words.size(); ++half) {
    const tensors::Code code = step.cluster.store.half(metadata.words[half / 2], half % 2);
    for (int at = 0; tensors::isConstant(code) && at < 16; at += 4)
      if ((code >> at & 3) > (code >> (at + 2) & 3))
        step.unknown("a pair of indices falls, which is undefined for ordered metadata");
  }
}

StripId vectorsOf(Cluster& cluster, const Factor& factor) {
  tensors::Store& store = cluster.store;
  const Lines& lines = factor.lines;
  const int elements = lines.wordsPerLine() * 32 / bitsOf(factor.type);
  std::vector<tensors::Code> codes(factor.metadata ? elements * factor.metadataBits() / 16 : 0);
  std::vector<tensors::VectorId> vectors(lines.count);
  for (int i = 0; i < lines.count; ++i) {
    for (int half = 0; half < std::ssize(codes); ++half)
      codes[half] = store.half((*factor.metadata)[i][half / 2], half % 2);
    vectors[i] = factor.metadata ? store.sparseVector(factor.type, lines[i], codes)
                                 : store.vector(factor.type, lines[i]);
  }
  const StripId plain = cluster.strips.intern(vectors);
  return factor.scales ? scaledVectors(cluster, plain, *factor.scales) : plain;
}

StripId scaledVectors(Cluster& cluster, StripId vectors, const Scales& scales) {
  std::vector<tensors::VectorId> scaled(scales.lines.count);
  std::vector<Value> ofLine(scales.perLine);
  for (int i = 0; i < scales.lines.count; ++i) {
    for (int block = 0; block < scales.perLine; ++block)
      ofLine[block] = elementAt(cluster.store, scales.lines[i].data(), 8 * block, 8).low;
    scaled[i] = cluster.store.scaledVector(cluster.strips[vectors][i], scales.type, ofLine);
  }
  return cluster.strips.intern(scaled);
}

bool takesVectors(const Cluster& cluster, const program::Product& product) {
  return !cluster.setting.options.concrete && product.aType != Scalar::F64 &&
         !product.countsDifferences;
}

bool keepsLists(const program::Product& product) {
  return product.cType == product.dType && bitsOf(product.dType) == 32 && product.blocks == 1 &&
         !product.negated;
}

TileLists emptyLists(Cluster& cluster, const program::Product& product) {
  return {cluster.strips.emptyLists(product.m), cluster.strips.emptyLists(product.n)};
}

TileLists findLists(Cluster& cluster, const program::Product& product, const Sums& sums) {
  if (sums[0].low != 0 && !tensors::isAccumulator(sums[0].low)) return {};
  std::vector<std::uint32_t> rows(product.m);
  std::vector<std::uint32_t> columns(product.n);
  for (int i = 0; i < product.m; ++i) rows[i] = tensors::listOfA(sums[i * product.n].low);
  for (int j = 0; j < product.n; ++j) columns[j] = tensors::listOfB(sums[j].low);
  const tensors::WideValue* sum = sums.data();
  for (const std::uint32_t row : rows)
    for (const std::uint32_t column : columns)
      if (sum++->low != ((row | column) == 0 ? 0 : tensors::accumulator(row, column))) return {};
  if (sums[0].low == 0) return emptyLists(cluster, product);
  const StripId rowLists = cluster.strips.intern(rows);
  return {rowLists, cluster.strips.intern(columns)};
}

TileLists extendLists(Cluster& cluster, const program::Product& product, TileLists lists,
                      StripId rows, StripId columns) {
  Strips& strips = cluster.strips;
  if (lists.rows == 0 ||
      (product.saturates && strips.termsOf(lists.rows) > kMostUnsaturatedTerms - product.k))
    return {};
  return {strips.extend(cluster.store, lists.rows, rows, product.k),
          strips.extend(cluster.store, lists.columns, columns, product.k)};
}

void addVectors(Cluster& cluster, const program::Product& product, StripId rows, StripId columns,
                Sums& sums) {
  tensors::Store& store = cluster.store;
  const bool apart = product.negated || product.saturates;
  std::vector<Value> tile(sums.size());
  if (!apart) std::ranges::transform(sums, tile.begin(), &tensors::WideValue::low);
  for (int block = 0; block < product.blocks; ++block)
    store.multiply(product.dType, cluster.strips[rows].subspan(block * product.m, product.m),
                   cluster.strips[columns].subspan(block * product.n, product.n),
                   std::span(tile).subspan(block * product.m * product.n, product.m * product.n));
  program::Operation combine{.opcode = product.negated ? Opcode::Subtract : Opcode::Add,
                             .type = product.dType,
                             .source = product.dType};
  combine.saturate = product.saturates;
  for (std::size_t i = 0; i < sums.size(); ++i)
    sums[i].low = apart ? store.apply(combine, sums[i].low, tile[i]) : tile[i];
}

void addElements(Cluster& cluster, const program::Product& product, const Factor& a,
                 const Factor& b, Sums& sums) {
  tensors::Store& store = cluster.store;
  const RunOptions& options = cluster.setting.options;
  if (product.countsDifferences) {
    // a XOR b is a (1 - b) + (1 - a) b.
    for (const auto& [left, right] :
         {std::pair(a, complemented(store, b)), std::pair(complemented(store, a), b)}) {
      if (options.concrete) {
        addConcreteProducts(store, false, product, left, right, sums);
      } else {
        const StripId rows = vectorsOf(cluster, left);
        addVectors(cluster, product, rows, vectorsOf(cluster, right), sums);
      }
    }
    return;
  }
  if (product.aType != Scalar::F64)
    return addConcreteProducts(store, options.hidesOpenResults, product, a, b, sums);
  const program::Operation fma{
      .opcode = Opcode::MultiplyAdd, .type = Scalar::F64, .source = Scalar::F64};
  for (int i = 0; i < std::ssize(sums); ++i) {
    const Value* row = a.lines[i / product.n].data();
    const Value* column = b.lines[i / (product.m * product.n) * product.n + i % product.n].data();
    for (int k = 0; k < product.k; ++k)
      sums[i] = operate(store, options.concrete, fma, elementAt(store, row, 64 * k, 64),
                        elementAt(store, column, 64 * k, 64), sums[i]);
  }
}

}  // namespace layoutcheck::machine::LAYOUTCHECK_WIDTH
