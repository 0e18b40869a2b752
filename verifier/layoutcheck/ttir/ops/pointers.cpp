// Loads, stores and atomics through tensors of pointers.
#include <layoutcheck/ttir/ops/access.h>

#include <layoutcheck/ttir/ops/elementwise.h>

#include <fmt/format.h>

#include <algorithm>

namespace layoutcheck::ttir {
namespace {

Scalar pointeeOf(const Step& step, const Addresses& addresses) {
  step.require(addresses.pointers.element().pointee.has_value(), "it needs pointers");
  return *addresses.pointers.element().pointee;
}

const Tensor& maskOf(const Addresses& addresses) {
  static const Tensor kEverywhere = Tensor::filled({Scalar::U1}, {1});
  return addresses.mask ? *addresses.mask : kEverywhere;
}

/// Calls `write(address, value)` for each element that the mask lets through.
template <class Write>
void forEachWrite(const Step& step, const Addresses& to, const Tensor& values, const Write& write) {
  step.require(bitsOf(pointeeOf(step, to)) == values.element().bits(),
               "its values have another type than its pointers");
  const Tensor& pointers = to.pointers;
  const Aligned in(step,
                   {pointers.dense(), maskOf(to),
                    values.size() == pointers.size() ? values.reshaped(pointers.shape()) : values});
  for (std::size_t i = 0; i < in.size; ++i) {
    if (step.bitsOf(in.operands[1][i * in.steps[1]], "a mask") != 0)
      write(step.bitsOf(in.operands[0][i * in.steps[0]], "an address"),
            in.operands[2][i * in.steps[2]]);
  }
}

void applyAtomically(const Step& step, const Addresses& at, const Tensor& operands, Opcode opcode,
                     bool isSigned) {
  const Element& element = operands.element();
  const bool hasNoSign = opcode != Opcode::Minimum && opcode != Opcode::Maximum;
  const Scalar type =
      isFloat(element.type) ? element.type : integerType(element.bits(), isSigned && !hasNoSign);
  forEachWrite(step, at, operands, [&](std::uint64_t address, WideValue operand) {
    step.in.memory.update(step, address, {opcode, type, type}, operand);
  });
}

}  // namespace

Tensor loadFrom(const Step& step, const Addresses& from) {
  const Scalar type = pointeeOf(step, from);
  const auto undefined = [&] {
    const bool isZero = !from.mask || step.in.options.masksGiveZero;
    return Tensor::filled(
        {type}, isZero ? WideValue{}
                       : step.undefined(type, "a load that is masked off and has no `other`"));
  };
  const Tensor other = from.other ? *from.other : undefined();
  step.require(other.element().bits() == bitsOf(type), "its default has another type");
  return Aligned(step, {from.pointers, maskOf(from), other})
      .map({type}, [&](WideValue pointer, WideValue mask, WideValue otherwise) {
        if (mask.low != 1 && step.bitsOf(mask, "a mask") == 0) return otherwise;
        return step.in.memory.load(step, step.bitsOf(pointer, "an address"), type);
      });
}

void storeTo(const Step& step, const Addresses& to, const Tensor& values) {
  forEachWrite(step, to, values, [&](std::uint64_t address, WideValue value) {
    step.in.memory.store(step, address, values.element().type, value);
  });
}

Tensor updateAt(const Step& step, const Addresses& at, const Tensor& operands) {
  using enum Opcode;
  constexpr std::string_view kNames[] = {"",    "and", "or",   "xor",  "add", "fadd",
                                         "max", "min", "umax", "umin", "exch"};
  constexpr Opcode kOpcodes[] = {And, Or, Xor, Add, Add, Maximum, Minimum, Maximum, Minimum};
  const std::size_t which = step.choose("atomic_rmw_op", kNames).value_or(0);
  if (which == 0 || which > std::size(kOpcodes))
    step.unmodelled(fmt::format("the atomic '{}'", which == 0 ? step.op.name : kNames[which]));
  applyAtomically(step, at, operands, kOpcodes[which - 1], !kNames[which].starts_with('u'));
  return Tensor::filled(operands.element(),
                        step.unknowable(operands.element().type, "what an atomic returns"),
                        operands.shape());
}

void reduceAt(const Step& step, const Window& window, const Addresses& at, const Tensor& operands) {
  using enum Opcode;
  constexpr std::string_view kNames[] = {"", "add", "min", "max", "inc", "dec", "and", "or", "xor"};
  constexpr std::optional<Opcode> kOpcodes[] = {{}, Add, Minimum, Maximum, {}, {}, And, Or, Xor};
  const std::size_t which = step.choose("kind", kNames).value_or(0);
  if (!kOpcodes[which]) step.unmodelled(fmt::format("the reduction '{}'", kNames[which]));
  applyAtomically(step, at, operands, *kOpcodes[which], isSigned(window.type));
}

namespace {

/// A block pointer checks only the axes that the op lists.
Addresses blockPointedAt(const Step& step) {
  constexpr std::string_view kPaddings[] = {"", "zero", "nan"};
  Window window = step.window(0);
  const Shape checked = step.numbers("boundaryCheck");
  Shape starts = window.starts;
  for (std::size_t d = 0; d < starts.size(); ++d) {
    if (std::ranges::count(checked, d) != 0) continue;
    window.address += static_cast<std::uint64_t>(std::exchange(starts[d], 0)) * window.strides[d] *
                      bytesOf(window.type);
    window.sizes[d] = window.block[d];
  }
  window.padding = static_cast<Window::Padding>(step.choose("padding", kPaddings).value_or(0));
  return blockOf(step, window, starts);
}

/// Operand 0, with the mask at `mask`, and the default after it.
Addresses addressesOf(const Step& step, int mask) {
  if (std::holds_alternative<Window>(step.operand(0))) return blockPointedAt(step);
  Addresses addresses{step.tensor(0)};
  if (mask < step.count()) addresses.mask = step.tensor(mask);
  if (mask + 1 < step.count()) addresses.other = step.tensor(mask + 1);
  return addresses;
}

void load(Step& step) { step.give(loadFrom(step, addressesOf(step, 1))); }
void store(Step& step) { storeTo(step, addressesOf(step, 2), step.tensor(1)); }
void update(Step& step) { step.give(updateAt(step, addressesOf(step, 2), step.tensor(1))); }

constexpr OpRow kPointerOps[] = {{"tt.load", load}, {"tt.store", store}, {"tt.atomic_rmw", update}};

}  // namespace

OpRows pointerOps() { return kPointerOps; }

}  // namespace layoutcheck::ttir
