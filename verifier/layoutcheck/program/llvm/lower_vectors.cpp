// Instructions that take vectors and aggregates apart, and put them together.
#include <layoutcheck/program/llvm/lowering.h>

namespace layoutcheck::program::llvm {
namespace {

/// An index that is no constant takes a selection for each element.
Bits isIndex(Lowering& code, const Bits& index, int element) {
  return code.test(kEqual, Scalar::U32, code.resized(index, 32), code.literal(element, 32));
}

Bits lowerExtractElement(Lowering& code) {
  const Bits vector = code.operand(0), index = code.operand(1);
  const int count = code.typeOf(0).elements();
  const std::int64_t size = code.type().bits;
  const std::optional<std::uint64_t> known = code.valueOf(index);
  Bits result = vector.slice(static_cast<std::int64_t>(known.value_or(0) % count) * size, size);
  for (int i = 1; !known && i < count; ++i)
    result = code.choose(isIndex(code, index, i), vector.slice(i * size, size), result);
  return poisonUnlessBelow(code, result, index, count);
}

Bits lowerInsertElement(Lowering& code) {
  const Bits vector = code.operand(0), element = code.operand(1), index = code.operand(2);
  const int count = code.type().elements();
  const std::optional<std::uint64_t> known = code.valueOf(index);
  Bits result;
  if (known)
    result = vector.with(static_cast<std::int64_t>(*known % count) * element.size(), element);
  for (int i = 0; !known && i < count; ++i)
    result += code.choose(isIndex(code, index, i), element,
                          vector.slice(i * element.size(), element.size()));
  return poisonUnlessBelow(code, result, index, count);
}

Bits lowerShuffle(Lowering& code) {
  const Bits both = code.operand(0) + code.operand(1);
  const Bits mask = code.operand(2);
  const auto size = static_cast<int>(code.type().element().bits);
  Bits result;
  for (int at = 0; at < mask.size(); at += 32) {
    const std::optional<std::uint64_t> index = code.valueOf(mask.slice(at, 32));
    result +=
        index ? both.slice(static_cast<std::int64_t>(*index) * size, size) : code.undefined(size);
  }
  return result;
}

std::int64_t bitOfField(Lowering& code) {
  std::int64_t at = 0;
  const Type* type = &code.typeOf(0);
  for (const std::int64_t index : code.statement().indices) {
    at += type->bitOf(index);
    type = &type->part(index);
  }
  return at;
}

/// Whether it lies in registers as they are, so that they need not be taken apart.
bool isPacked(Lowering& code, const Bits& value) {
  return std::ranges::all_of(value.runs(), [&](const Bits::Run& run) {
    return run.size == 32 || code.constantOf(run.source);
  });
}

Bits lowerSelect(Lowering& code) {
  const Bits condition = code.operand(0), a = code.operand(1), b = code.operand(2);
  if (!code.type().is(Type::Kind::Vector) || code.type().element().bits >= 32 ||
      condition.size() != 1 || !isPacked(code, a) || !isPacked(code, b))
    return code.mapElements(
        3, [&](const Lowering::Elements& x) { return code.choose(x[0], x[1], x[2]); });
  Bits result;
  for (int at = 0; at < a.size(); at += 32) {
    const int size = std::min(a.size() - at, 32);
    result += code.choose(condition, a.slice(at, size), b.slice(at, size));
  }
  return result;
}

/// Sums and products of floats have a first operand to start from.
template <Opcode kOpcode, bool kSigned = false>
Bits lowerReduction(Lowering& code) {
  const Bits all = code.operandCount() == 2 ? code.operand(0) + code.operand(1) : code.operand(0);
  const std::int64_t size = code.type().bits;
  if (size == 0) throw Unmodelled{};
  Bits result = all.slice(0, size);
  for (std::int64_t at = size; at < all.size(); at += size)
    result = code.type().is(Type::Kind::Float)
                 ? code.apply(kOpcode, code.type().format, result, all.slice(at, size))
                 : integerOperation(code, kOpcode, kSigned, result, all.slice(at, size));
  return result;
}

}  // namespace

std::span<const Meaning> vectorMeanings() {
  using enum Opcode;
  static constexpr Meaning kRows[] = {{"extractelement", lowerExtractElement},
                                      {"insertelement", lowerInsertElement},
                                      {"shufflevector", lowerShuffle},
                                      {"extractvalue",
                                       [](Lowering& code) {
                                         const Bits whole = code.operand(0);
                                         return whole.slice(bitOfField(code), code.type().bits);
                                       }},
                                      {"insertvalue",
                                       [](Lowering& code) {
                                         const Bits whole = code.operand(0);
                                         return whole.with(bitOfField(code), code.operand(1));
                                       }},
                                      {"select", lowerSelect},
                                      {"llvm.vector.reduce.add", lowerReduction<Add, true>},
                                      {"llvm.vector.reduce.mul", lowerReduction<Multiply, true>},
                                      {"llvm.vector.reduce.and", lowerReduction<And>},
                                      {"llvm.vector.reduce.or", lowerReduction<Or>},
                                      {"llvm.vector.reduce.xor", lowerReduction<Xor>},
                                      {"llvm.vector.reduce.smin", lowerReduction<Minimum, true>},
                                      {"llvm.vector.reduce.smax", lowerReduction<Maximum, true>},
                                      {"llvm.vector.reduce.umin", lowerReduction<Minimum>},
                                      {"llvm.vector.reduce.umax", lowerReduction<Maximum>},
                                      {"llvm.vector.reduce.fadd", lowerReduction<Add>},
                                      {"llvm.vector.reduce.fmul", lowerReduction<Multiply>},
                                      {"llvm.vector.reduce.fmin", lowerReduction<Minimum>},
                                      {"llvm.vector.reduce.fmax", lowerReduction<Maximum>}};
  return kRows;
}

}  // namespace layoutcheck::program::llvm
