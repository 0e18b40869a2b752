// Ops that work register by register: arithmetic, casts, and accesses to global memory. Triton
// pairs the operands' registers by number, so all tensors of such an op must have one encoding.
#include <fmt/format.h>
#include <layoutcheck/ttgir/checks/typed_op.h>

#include <algorithm>

namespace layoutcheck::ttgir {
namespace {

constexpr std::string_view kResult = "the result";
constexpr std::string_view kPointers = "the pointers";

void requireOperandsLike(const TypedOp& op, std::size_t first, const Type& model,
                         std::string_view modelIs) {
  for (std::size_t i = first; i < op.operands.size(); ++i) {
    if (op.operands[i] == &model) continue;
    requireSameType(model, *op.operands[i], modelIs, fmt::format("operand {}", i));
  }
}

const Type& onlyResult(const TypedOp& op, std::size_t mostOperands) {
  op.expectCounts(mostOperands, 1);
  return *op.results[0];
}

template <std::size_t kOperands>
void checkArithmetic(TypedOp& op) {
  requireOperandsLike(op, 0, onlyResult(op, kOperands), kResult);
}

void checkWideProduct(TypedOp& op) {
  op.expectCounts(2, 2);
  for (const Type* result : op.results) requireOperandsLike(op, 0, *result, kResult);
}

/// The elements may be of any types.
void checkAllLaidOutAlike(TypedOp& op) {
  if (op.results.empty()) op.malformed(fmt::format("{} has no result", op.op.name));
  const Type& result = *op.results[0];
  for (std::size_t i = 0; i < op.operands.size(); ++i) {
    requireSameLayout(result, *op.operands[i], kResult, fmt::format("operand {}", i));
  }
  for (const Type* other : op.results) requireSameLayout(result, *other, kResult, "another result");
}

void checkCast(TypedOp& op) {
  op.expectCounts(1, 1);
  checkAllLaidOutAlike(op);
  const Type& source = *op.operands[0];
  const Type& result = *op.results[0];
  if (source.bits == 0 || result.bits == 0) return;
  const std::string_view name = op.op.name;
  const bool fits = name.ends_with("bitcast")         ? result.bits == source.bits
                    : name.starts_with("arith.ext")   ? result.bits > source.bits
                    : name.starts_with("arith.trunc") ? result.bits < source.bits
                                                      : true;
  demand(fits, "{} cannot turn {} into {}", name, source.element, result.element);
}

void checkComparison(TypedOp& op) {
  requireOperandsLike(op, 1, *op.operands[0], "operand 0");
  requireMask(onlyResult(op, 2), *op.operands[0], "operand 0");
}

void checkSelect(TypedOp& op) {
  const Type& result = onlyResult(op, 3);
  requireOperandsLike(op, 1, result, kResult);
  if (!op.operands[0]->isScalar()) requireMask(*op.operands[0], result, kResult);
}

void checkAddPointer(TypedOp& op) {
  const Type& result = onlyResult(op, 2);
  requireSameType(result, *op.operands[0], kResult, kPointers);
  requireSameLayout(result, *op.operands[1], kPointers, "the offsets");
}

/// Scalars are spread over the tensors.
void checkOpaqueFunction(TypedOp& op) {
  const Types tensors = op.operandsOf(Type::Kind::Tensor);
  if (op.results.empty() && tensors.empty()) return;
  const Type& model = op.results.empty() ? *tensors[0] : *op.results[0];
  for (const Type* tensor : tensors) requireSameLayout(model, *tensor, kResult, "an operand");
  for (const Type* other : op.results) requireSameLayout(model, *other, kResult, "another result");
}

/// Each tensor is made, read or dropped by itself, so any layout that fits will do.
void checkAnyLayout(TypedOp& /*op*/) {}

/// While a pass runs, such a cast stands between a tensor and its registers. Between two tensors it
/// would give the same registers another layout.
void checkPendingCast(TypedOp& op) {
  for (const Type* operand : op.operandsOf(Type::Kind::Tensor)) {
    for (const Type* result : op.results) {
      if (!result->isTensor() || mayBeLaidOutAlike(*operand, *result)) continue;
      throw Undecided{"the cast changes a layout, and a later pass must say how"};
    }
  }
}

void checkConstant(TypedOp& op) {
  const Type& result = onlyResult(op, 0);
  // The generic form gives the type twice.
  for (const Token& type : op.op.shapedTypes) {
    requireSameType(result, op.table.of(type), kResult, "the value");
  }
}

void checkRange(TypedOp& op) {
  op.expectCounts(0, 1);
  const std::int64_t start = integerOf(op.module, op.required({"start"}));
  const std::int64_t end = integerOf(op.module, op.required({"end"}));
  std::int64_t size = 0;
  demand(!__builtin_sub_overflow(end, start, &size) && size > 0, "there is no range from {} to {}",
         start, end);
  requireShape(op.result(), {size});
  demand(op.result().element == "i32", "a range is of i32, not of {}", op.result().element);
}

void checkSplat(TypedOp& op) {
  op.expectCounts(1, 1);
  requireSameType(op.table.named(op.result().element), *op.operands[0], "an element",
                  "the operand");
}

void checkUnsplat(TypedOp& op) {
  requireShape(op.tensor(), Shape(op.tensor().shape.size(), 1), "the operand");
  requireSameType(op.table.named(op.tensor().element), onlyResult(op, 1), "an element", kResult);
}

/// What an access has after its pointers.
enum Role : std::uint8_t { kValue, kMask };

void checkAccess(const TypedOp& op, std::initializer_list<Role> roles, std::size_t results) {
  op.expectCounts(1 + roles.size(), results);
  const Type& pointers = *op.operands[0];
  demand(pointers.isUntold() || pointers.element.empty() || pointers.holdsPointers(),
         "an access needs pointers, not {}", pointers.element);
  const Type& values = op.table.pointeeOf(pointers);
  for (std::size_t i = 1; i < op.operands.size(); ++i) {
    if (roles.begin()[i - 1] == kMask) {
      requireMask(*op.operands[i], values, kPointers);
    } else {
      requireSameType(values, *op.operands[i], kPointers, "the values");
    }
  }
  for (const Type* result : op.results) requireSameType(values, *result, kPointers, kResult);
}

void checkLoad(TypedOp& op) { checkAccess(op, {kMask, kValue}, 1); }
void checkStore(TypedOp& op) { checkAccess(op, {kValue, kMask}, 0); }
void checkAtomicUpdate(TypedOp& op) { checkAccess(op, {kValue, kMask}, 1); }
void checkCompareAndSwap(TypedOp& op) { checkAccess(op, {kValue, kValue}, 1); }

/// AMD's buffer ops have one scalar pointer, and tensors of offsets, masks and values.
void checkBufferAccess(TypedOp& op) {
  const bool store = op.op.name.ends_with("store");
  const Type& values = store ? op.tensor() : op.result();
  bool hasOffsets = false;
  for (std::size_t i = 0; i < op.operands.size(); ++i) {
    const Type& operand = *op.operands[i];
    hasOffsets = hasOffsets || (operand.mayHold("i32") && !operand.isScalar());
    if (operand.isTensor() || operand.isMemory() || operand.isUntold()) {
      requireSameLayout(values, operand, "the values", fmt::format("operand {}", i));
      demand(operand.mayHold("i32") || operand.mayHold("i1") || operand.mayHold(values.element),
             "operand {} is of {}, but the values are of {}", i, operand.element, values.element);
    } else if (operand.holdsPointers()) {
      const Type& pointee = op.table.pointeeOf(operand);
      demand(pointee.element == values.element, "the pointer is to {}, but the values are of {}",
             pointee.element, values.element);
    }
  }
  demand(hasOffsets, "a buffer access needs a tensor of i32 offsets");
}

constexpr Obligation kElementwiseOps[] = {
    {"arith.negf math.absf absi acos asin atan cbrt ceil cos cosh ctlz ctpop cttz erf exp exp2 "
     "expm1 floor log log10 log1p log2 round roundeven rsqrt sin sinh sqrt tan tanh trunc "
     "tt.precise_sqrt",
     checkArithmetic<1>, 1, kAnyAttribute, Spelling::FirstTypes},
    {"arith.addf addi andi ceildivsi ceildivui divf divsi divui floordivsi maximumf maxnumf maxsi "
     "maxui minimumf minnumf minsi minui mulf muli ori remf remsi remui shli shrsi shrui subf subi "
     "xori math.atan2 copysign powf tt.precise_divf approx_divf mulhiui",
     checkArithmetic<2>, 2, kAnyAttribute, Spelling::FirstTypes},
    {"math.fma tt.clampf", checkArithmetic<3>, 3, kAnyAttribute, Spelling::FirstTypes},
    {"arith.mulsi_extended mului_extended", checkWideProduct, 2, kAnyAttribute,
     Spelling::FirstTypes},
    {"arith.bitcast extf extsi extui fptosi fptoui index_cast index_castui sitofp truncf trunci "
     "uitofp tt.bitcast fp_to_fp int_to_ptr ptr_to_int",
     checkCast, 1, kAnyAttribute},
    {"arith.cmpf cmpi", checkComparison, 2, kAnyAttribute, Spelling::Predicate},
    {"arith.select", checkSelect, 3, kAnyAttribute, Spelling::LastTypes},
    {"tt.addptr", checkAddPointer, 2, kAnyAttribute, Spelling::FirstTypes},
    {"tt.map_elementwise", checkAllLaidOutAlike, 1, kAnyAttribute},
    {"tt.extern_elementwise elementwise_inline_asm", checkOpaqueFunction, 0, kAnyAttribute},
    {"tt.print assert ttg.inline_asm", checkAnyLayout, 0, kAnyAttribute},
    {"unrealized_conversion_cast builtin.unrealized_conversion_cast", checkPendingCast, 0,
     kAnyAttribute},
    {"ub.poison", checkAnyLayout, 0, kAnyAttribute, Spelling::ResultsOnly},
    {"arith.constant", checkConstant, 0, kAnyAttribute, Spelling::ResultsOnly},
    {"tt.make_range", checkRange, 0, kAnyAttribute, Spelling::ResultsOnly},
    {"tt.splat", checkSplat, 1, kAnyAttribute},
    {"tt.unsplat", checkUnsplat, 1, kAnyAttribute, Spelling::Element},
    {"tt.load", checkLoad, 1, kAnyAttribute, Spelling::Pointee},
    {"tt.atomic_load", checkLoad, 1, kAnyAttribute},
    {"tt.store atomic_store", checkStore, 2, kAnyAttribute},
    {"tt.atomic_rmw", checkAtomicUpdate, 2, kAnyAttribute},
    {"tt.atomic_cas", checkCompareAndSwap, 3, kAnyAttribute},
    {"tt.atomic_poll", checkOpaqueFunction, 2, kAnyAttribute},
    {"amdg.buffer_load buffer_atomic_rmw buffer_atomic_cas", checkBufferAccess, 2, kAnyAttribute,
     Spelling::ResultsOnly},
    {"amdg.buffer_store", checkBufferAccess, 3, kAnyAttribute, Spelling::Destination},
};

}  // namespace

OpFamily elementwiseOps() {
  return {.obligations = kElementwiseOps, .shared = false, .takesTensorMemory = true};
}

}  // namespace layoutcheck::ttgir
