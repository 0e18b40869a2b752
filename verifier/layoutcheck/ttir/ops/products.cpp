// A product is made of the store's vectors, cut along K as the matrix instructions cut it.
#include <layoutcheck/ttir/ops/products.h>

#include <layoutcheck/machine/scalars.h>
#include <layoutcheck/ttir/ops/elementwise.h>
#include <layoutcheck/ttir/ops/shapes.h>

#include <fmt/format.h>

namespace layoutcheck::ttir {
namespace {

constexpr int kBitsOfVector = 256;

/// The rows of A, or the columns of B, with K last.
struct Lines {
  Tensor elements;
  Scalar type = Scalar::F32;
  std::optional<Tensor> scales = {};
};

Tensor withLastAxesSwapped(const Tensor& tensor) {
  return tensor.transposed(movingAxis(tensor.rank(), tensor.rank() - 1, tensor.rank() - 2));
}

void checkShapes(const Step& step, const Tensor& rows, const Tensor& columns, const Tensor& c) {
  Shape expected = c.shape(), other = c.shape();
  other.end()[-2] = expected.back();
  expected.back() = other.back() = rows.shape().back();
  step.require(rows.shape() == expected && columns.shape() == other, "its shapes do not fit");
}

/// For each line, the vector of `length` elements from `start`, with zeros past its end.
std::vector<tensors::VectorId> vectorsOf(tensors::Store& store, const Lines& lines,
                                         std::int64_t start, int length) {
  const std::int64_t depth = lines.elements.shape().back();
  const int bits = bitsOf(lines.type);
  std::vector<tensors::VectorId> vectors(lines.elements.size() / depth);
  std::vector<Value> words, scales;
  for (std::size_t line = 0; line < vectors.size(); ++line) {
    words.assign(length * bits / 32, 0);
    for (int k = 0; k < length && start + k < depth; ++k)
      machine::setElementAt(store, words.data(), k * bits, bits,
                            lines.elements[line * depth + start + k]);
    vectors[line] = store.vector(lines.type, words);
    if (!lines.scales) continue;
    const std::int64_t blocks = lines.scales->shape().back(), each = depth / blocks;
    scales.clear();
    for (std::int64_t block = start / each; block * each < start + length; ++block)
      scales.push_back((*lines.scales)[line * blocks + block].low);
    vectors[line] = store.scaledVector(vectors[line], lines.scales->element().type, scales);
  }
  return vectors;
}

Tensor productOfVectors(const Step& step, Lines rows, Lines columns, const Tensor& c, int length) {
  tensors::Store& store = step.in.store;
  rows.elements = rows.elements.dense();
  columns.elements = columns.elements.dense();
  const Tensor start = c.dense();
  std::vector<Value> sums(c.size());
  for (std::size_t i = 0; i < sums.size(); ++i) sums[i] = start[i].low;
  const Scalar type = isFloat(c.element().type) ? c.element().type : Scalar::S32;
  const std::size_t m = c.shape().end()[-2], n = c.shape().back();
  for (std::int64_t k = 0; k < rows.elements.shape().back(); k += length) {
    const std::vector<tensors::VectorId> a = vectorsOf(store, rows, k, length);
    const std::vector<tensors::VectorId> b = vectorsOf(store, columns, k, length);
    for (std::size_t batch = 0; batch < a.size() / m; ++batch)
      store.multiply(type, std::span(a).subspan(batch * m, m), std::span(b).subspan(batch * n, n),
                     std::span(sums).subspan(batch * m * n, m * n));
  }
  std::vector<WideValue> values(sums.size());
  for (std::size_t i = 0; i < sums.size(); ++i) values[i].low = sums[i];
  return Tensor::ofValues(c.element(), c.shape(), values);
}

/// For the types that no vector holds.
Tensor productOfScalars(const Step& step, const Tensor& rows, const Tensor& columns, Tensor sums) {
  const Scalar held = sums.element().type;
  const Scalar type = isFloat(held) ? held : integerType(bitsOf(held), true);
  const Tensor a = convert(step, rows, held), b = convert(step, columns, held);
  for (std::int64_t k = 0; k < rows.shape().back(); ++k) {
    Shape left = a.strides(), right = b.strides();
    const std::int64_t i = k * std::exchange(left.back(), 0), j = k * right.back();
    right.back() = std::exchange(right.end()[-2], 0);
    sums = apply(step, {Opcode::MultiplyAdd, type, type},
                 {a.view(sums.shape(), left, i), b.view(sums.shape(), right, j), sums});
  }
  return sums;
}

void requireMatrices(const Step& step, const Tensor& a, const Tensor& b, const Tensor& c) {
  step.require(c.rank() >= 2 && a.rank() == c.rank() && b.rank() == c.rank(), "it needs matrices");
}

}  // namespace

Tensor product(const Step& step, const Tensor& a, const Tensor& b, const Tensor& c, bool isSigned) {
  requireMatrices(step, a, b, c);
  const Tensor columns = withLastAxesSwapped(b);
  checkShapes(step, a, columns, c);
  const Scalar sum = c.element().type;
  const int bits = a.element().bits();
  const bool ofFloats = isFloat(a.element().type) && isFloat(b.element().type) && bits <= 32 &&
                        b.element().bits() <= 32 && (sum == Scalar::F32 || sum == Scalar::F16);
  const bool ofBytes =
      a.element().type == Scalar::U8 && b.element() == a.element() && sum == Scalar::U32;
  if (!ofFloats && !ofBytes) return productOfScalars(step, a, columns, c);
  const std::string* precision = step.op.attribute("inputPrecision");
  const bool cuts = precision != nullptr && (*precision == "tf32" || precision->starts_with("0 "));
  const auto typeOf = [&](const Tensor& side) {
    const Scalar type = side.element().type;
    return ofBytes ? integerType(8, isSigned) : type == Scalar::F32 && cuts ? Scalar::TF32 : type;
  };
  return productOfVectors(step, {a, typeOf(a)}, {columns, typeOf(b)}, c, kBitsOfVector / bits);
}

Tensor asScaledType(const Step& step, const Tensor& tensor, std::string_view attribute, int axis) {
  using enum Scalar;
  constexpr std::string_view kNames[] = {"e4m3", "e5m2", "e2m3", "e3m2", "e2m1", "bf16", "fp16"};
  constexpr Scalar kTypes[] = {E4M3, E5M2, E2M3, E3M2, E2M1, BF16, F16};
  step.require(step.op.attribute(attribute) != nullptr, "it lacks the type of its elements");
  const Scalar type = kTypes[*step.choose(attribute, kNames)];
  if (type == E2M1) return unpackedFp4(step, tensor, axis);
  if (isFloat(tensor.element().type)) return tensor;
  if (bitsOf(type) != tensor.element().bits())
    step.unmodelled(fmt::format("scaled elements of {}", nameOf(type)));
  return tensor.as({type});
}

Tensor scaledProduct(const Step& step, const Tensor& a, const std::optional<Tensor>& aScales,
                     const Tensor& b, const std::optional<Tensor>& bScales, const Tensor& c) {
  requireMatrices(step, a, b, c);
  if (step.op.generic) step.unmodelled("a scaled product in the generic form");
  constexpr int kLength = 32;
  const int last = c.rank() - 1;
  const auto linesOf = [&](const Tensor& packed, std::string_view attribute, std::int64_t count,
                           const std::optional<Tensor>& scales) {
    // Bytes that are not packed along K are packed along the other axis.
    const int axis = packed.shape()[last - 1] == count ? last : last - 1;
    const Tensor elements = asScaledType(step, packed, attribute, axis);
    Lines lines{elements, elements.element().type};
    const std::int64_t depth = elements.shape().back();
    if (depth % kLength != 0) step.unmodelled("a scaled product whose K is no multiple of 32");
    if (!scales) return lines;
    const std::int64_t blocks = scales->rank() == 0 ? 1 : scales->shape().back();
    step.require(scales->size() / blocks == elements.size() / depth &&
                     (blocks * kLength == depth || blocks * kLength == 2 * depth),
                 "its scales do not fit its elements");
    lines.scales = (isFloat(scales->element().type) ? *scales : scales->as({Scalar::E8M0})).dense();
    return lines;
  };
  const Lines rows = linesOf(a, "lhs", c.shape()[last - 1], aScales);
  const Lines columns = linesOf(withLastAxesSwapped(b), "rhs", c.shape()[last], bScales);
  checkShapes(step, rows.elements, columns.elements, c);
  step.require(c.element().type == Scalar::F32, "its sum is no f32");
  return productOfVectors(step, rows, columns, c, kLength);
}

namespace {

void dot(Step& step) { step.give(product(step, step.tensor(0), step.tensor(1), step.tensor(2))); }

void dotScaled(Step& step) {
  std::vector<Tensor> matrices;
  std::array<std::optional<Tensor>, 2> scales;
  const bool marksScales = step.named("scale").has_value() || step.count() == 3;
  for (int i = 0; i < step.count(); ++i) {
    // Triton 3.2 has A's scales second, and then B and its own.
    const bool isScale = marksScales ? step.op.operands[i].keyword == "scale"
                                     : i == 1 || (i == 3 && step.count() == 5);
    step.require(!isScale || matrices.size() == 1 || matrices.size() == 2, "a scale is misplaced");
    if (isScale) scales[matrices.size() - 1] = step.tensor(i);
    if (!isScale) matrices.push_back(step.tensor(i));
  }
  step.require(matrices.size() == 3, "it needs three matrices");
  step.give(scaledProduct(step, matrices[0], scales[0], matrices[1], scales[1], matrices[2]));
}

constexpr OpRow kProductOps[] = {{"tt.dot", dot, true}, {"tt.dot_scaled", dotScaled, true}};

}  // namespace

OpRows productOps() { return kProductOps; }

}  // namespace layoutcheck::ttir
