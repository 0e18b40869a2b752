// Products of microscaled operands.
#include <fmt/format.h>
#include <layoutcheck/transforms/columns.h>
#include <layoutcheck/ttgir/checks/factors.h>

#include <algorithm>
#include <array>

namespace layoutcheck::ttgir {
namespace {

/// Where an instruction reads a side's scales: what each lane bit adds to the row of A or the
/// column of B, and to the group along K. A warp's further scales are in its registers, K first.
struct ScaleLanes {
  std::vector<std::int64_t> own;
  std::vector<std::int64_t> alongK;
};

ScaleLanes scaleLanesOf(const Encoding& accumulator, int side) {
  if (const auto* mfma = accumulator.as<AmdMfmaEncoding>()) {
    if (mfma->instrShape[0] == 32) return {{1, 2, 4, 8, 16, 0}, {0, 0, 0, 0, 0, 1}};
    return {{1, 2, 4, 8, 0, 0}, {0, 0, 0, 0, 1, 2}};
  }
  if (const auto* wmma = accumulator.as<AmdWmmaEncoding>()) {
    const bool wide = wmma->instrShape[wmma->transposed ? 1 - side : side] == 32;
    return {{1, 2, 4, 8, wide ? 16 : 0}, {0, 0, 0, 0, 0}};
  }
  // mma's thread selector 0: two lanes of each quad for A, and one for B.
  return {{side == 0 ? 8 : 0, 0, 1, 2, 4}, {0, 0, 0, 0, 0}};
}

/// The steps along a side that neither a warp's lanes nor the other warps and CTAs take, in order.
Coordinates stepsLeftToRegisters(const Factor& scales, const ScaleLanes& lanes) {
  const Layout& layout = *scales.type.layout;
  std::int64_t taken = 0;
  for (const std::int64_t step : lanes.own) taken |= step;
  for (const Name& in : {kWarp, kBlock}) {
    for (int bit = 0; bit < layout.inBits(in); ++bit)
      taken |= layout.basis(in, bit)[scales.ownAxis()];
  }
  Coordinates steps;
  for (std::int64_t step = 1; step < scales.type.shape[scales.ownAxis()]; step *= 2) {
    if ((taken & step) == 0) steps.push_back(step);
  }
  return steps;
}

/// The instruction names a scale by lane and register, whatever the scales' encoding says is there.
void checkScalePlaces(const TypedOp& op, const Factor& scales, const Type& result) {
  const Layout& layout = *scales.type.layout;
  const Shape& shape = scales.type.shape;
  ScaleLanes lanes = scaleLanesOf(*result.encoding, scales.side);
  Coordinates ownSteps = stepsLeftToRegisters(scales, lanes);
  const auto* wmma = result.encoding->as<AmdWmmaEncoding>();
  if (wmma && wmma->instrShape[0] == 16 && !ownSteps.empty() &&
      op.releaseIsIn(TritonReleases::from(7))) {
    // The upper lanes, which would hold copies, serve the next tile.
    lanes.own.back() = ownSteps.front();
    ownSteps.erase(ownSteps.begin());
  }
  const auto requireAt = [&](Name in, int bit, const Coordinates& held, std::int64_t own,
                             std::int64_t k) {
    Coordinates wanted(shape.size());
    wanted[scales.ownAxis()] = own % shape[scales.ownAxis()];
    wanted[scales.kAxis()] = k % shape[scales.kAxis()];
    demand(held == wanted, "{} {} holds {} of {}, but the instruction reads {} there", in.view(),
           std::int64_t{1} << bit, toString(held), scales.name(), toString(wanted));
  };
  demand(layout.inBits(kLane) == std::ssize(lanes.own), "the instruction has {} lanes",
         1 << lanes.own.size());
  for (int bit = 0; bit < layout.inBits(kLane); ++bit) {
    requireAt(kLane, bit, layout.basis(kLane, bit), lanes.own[bit], lanes.alongK[bit]);
  }
  const Layout distinct = transforms::withoutCopies(layout);
  int bit = 0;
  const auto requireNext = [&](std::int64_t own, std::int64_t k) {
    demand(bit < distinct.inBits(kRegister), "a thread holds too few of {}", scales.name());
    requireAt(kRegister, bit, distinct.basis(kRegister, bit), own, k);
    ++bit;
  };
  for (std::int64_t k = std::max<std::int64_t>(2 * lanes.alongK.back(), 1);
       k < shape[scales.kAxis()]; k *= 2) {
    requireNext(0, k);
  }
  for (const std::int64_t step : ownSteps) requireNext(step, 0);
}

struct ScaledFactor {
  Factor values;
  const Type* scales;
  ElementType format;
  bool packedAlongK;

  Shape logicalShape(const TypedOp& op) const {
    Shape shape = values.type.shape;
    if (shape.size() < 2) refute(fmt::format("{} is no matrix", values.name()));
    if (values.type.bits != std::max(bitWidth(format), 8)) {
      refute(fmt::format("{} cannot hold {}", values.type.element, typeName(format)));
    }
    std::int64_t& packed = shape[packedAlongK ? values.kAxis() : values.ownAxis()];
    if (format == ElementType::E2M1 && __builtin_mul_overflow(packed, 2, &packed)) {
      op.malformed("a size is too large");
    }
    return shape;
  }

  /// The elements that share a scale, or 0 if there is no such group.
  std::int64_t checkScales(const TypedOp& op) const {
    if (!scales || scales->shape == Shape(values.type.shape.size(), 1)) return 0;
    Shape shape = logicalShape(op);
    std::int64_t& last = shape.at(shape.size() - 1);
    if (values.side == 1) std::swap(last, shape.at(shape.size() - 2));
    const std::int64_t k = last;
    const bool halfGroups = !scales->shape.empty() && scales->shape.back() == k / 16;
    const std::int64_t group = halfGroups ? 16 : 32;
    if (k % group != 0) refute(fmt::format("K is {}, but a scale serves {} elements", k, group));
    last = k / group;
    requireShape(*scales, shape, values.name() + "'s scales");
    return group;
  }

  /// Triton 3.3 writes MFMA operands as bases. The low lanes must walk the tile's side, the rest K.
  void checkMfmaLanes(const AmdMfmaEncoding& mfma) const {
    const Layout& layout = *values.type.layout;
    for (int bit = 0; bit < layout.inBits(kLane); ++bit) {
      const std::int64_t lane = std::int64_t{1} << bit;
      const std::int64_t wanted = lane < mfma.instrShape[values.side] ? lane : 0;
      const Coordinates basis = layout.basis(kLane, bit);
      if (basis[values.ownAxis()] == wanted % values.type.shape[values.ownAxis()]) continue;
      refute(fmt::format("lane {} holds {} of {}, which the MFMA does not read there", lane,
                         toString(basis), values.name()));
    }
  }

  void checkParent(const Type& result) const {
    const Encoding& parent = asOperand(values).parent;
    bool fits = parent.name() == result.encoding->name();
    if (fits && packedAlongK) {
      fits = toLayout(parent, result.shape, result.context)
                 .sublayout({kLane}, result.layout->outNames()) ==
             result.layout->sublayout({kLane}, result.layout->outNames());
    }
    if (!fits) refute(fmt::format("the parent of {} is another instruction's", values.name()));
  }

  void checkLayouts(const TypedOp& op, const Type& result) const {
    const auto* mfma = result.encoding->as<AmdMfmaEncoding>();
    if (mfma && values.type.encoding->as<LinearEncoding>()) {
      checkMfmaLanes(*mfma);
    } else {
      checkParent(result);
    }
    checkWarpsHaveTheirPart(values, result);
    if (scales && scales->layout->outBits() > 0) {
      checkWarpsHaveTheirPart({*scales, values.side, true}, result);
      checkScalePlaces(op, {*scales, values.side, true}, result);
    }
  }
};

/// Where each side's values and scales are among the op's types. A missing scale is at -1.
std::array<int, 4> scaledOperandPlaces(const TypedOp& op) {
  const int count = static_cast<int>(op.op.inputs.size());
  if (!op.op.generic) {
    const int left = op.op.leftOfStar;
    if (left < 1 || left > 2 || count - left < 1 || count - left > 2 ||
        std::ssize(op.operands) != count + 1) {
      op.malformed("expected the types of A and its scales, '*', and those of B");
    }
    return {0, left == 2 ? 1 : -1, left, count - left == 2 ? left + 1 : -1};
  }
  const Coordinates sizes = integersOf(op.module, op.required({"operandSegmentSizes"}));
  if (sizes.size() != 5 || Word(sizes[3] | sizes[4]) > 1 || count != 3 + sizes[3] + sizes[4]) {
    op.malformed("operandSegmentSizes does not match the operands");
  }
  return {0, sizes[3] == 1 ? 3 : -1, 1, sizes[4] == 1 ? count - 1 : -1};
}

void checkDotScaled(TypedOp& op) {
  op.expectCounts(op.operands.size(), 1);
  const std::array<int, 4> places = scaledOperandPlaces(op);
  const auto scalesAt = [&](int place) { return place < 0 ? nullptr : &op.tensor(place); };
  const ScaledFactor a{{op.tensor(places[0]), 0},
                       scalesAt(places[1]),
                       op.format({"lhs", "a_elem_type", "lhs_type"}),
                       op.flag("lhs_k_pack", true)};
  const ScaledFactor b{{op.tensor(places[2]), 1},
                       scalesAt(places[3]),
                       op.format({"rhs", "b_elem_type", "rhs_type"}),
                       op.flag("rhs_k_pack", true)};
  const Type& result = op.result();
  checkProductShapes(a.logicalShape(op), b.logicalShape(op), result);
  requireSameType(result, op.op.generic ? *op.operands[2] : *op.operands.back(), "the result",
                  "the accumulator");
  if (result.isInteger()) refute(fmt::format("the result must be a float, not {}", result.element));
  const std::int64_t groupOfA = a.checkScales(op);
  const std::int64_t groupOfB = b.checkScales(op);
  if (groupOfA != 0 && groupOfB != 0 && groupOfA != groupOfB) {
    refute(fmt::format("a scale serves {} elements of A, but {} of B", groupOfA, groupOfB));
  }
  // Until an instruction is chosen, the op takes any layouts.
  if (!op.hasLayouts() || !isMatrixEncoding(*result.encoding)) return;
  checkTarget(op.context, result, 0);
  checkScaledFormats(op.context, result, a.format, b.format, std::max(groupOfA, groupOfB));
  a.checkLayouts(op, result);
  b.checkLayouts(op, result);
  if (a.format == b.format && a.packedAlongK && b.packedAlongK)
    requireSameKOrder(a.values, b.values);
}

constexpr Obligation kScaledDotOps[] = {
    {"tt.dot_scaled", checkDotScaled, 3,
     "scale lhs rhs a_elem_type b_elem_type lhs_type rhs_type fastMath lhs_k_pack rhs_k_pack"},
};

}  // namespace

OpFamily scaledDotOps() { return {kScaledDotOps}; }

}  // namespace layoutcheck::ttgir
