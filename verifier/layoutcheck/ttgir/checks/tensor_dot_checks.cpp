// Blackwell's product, tcgen05.mma. It sums in tensor memory, and reads B from shared memory and A
// from either. Triton repeats one instruction, of the accumulator's block, over all three.
#include <fmt/format.h>
#include <layoutcheck/encodings/attribute.h>
#include <layoutcheck/hardware/descriptors.h>
#include <layoutcheck/hardware/tensor_memory.h>
#include <layoutcheck/ttgir/checks/buffer_layout.h>
#include <layoutcheck/ttgir/checks/matrix_addressing.h>
#include <layoutcheck/ttgir/checks/tensor_buffer.h>

#include <algorithm>

namespace layoutcheck::ttgir {
namespace {

constexpr std::int64_t kMostInstructionColumns = 256;

struct TensorFactor : Factor {
  ElementType format;

  /// Two e2m1 share a byte along the axis that is contiguous.
  std::size_t packedAxis() const {
    return type.isInTensorMemory() ? kAxis() : contiguousAxis(type);
  }
  std::int64_t perElement(std::size_t axis) const {
    return format == ElementType::E2M1 && axis == packedAxis() ? 2 : 1;
  }
  Shape unpacked(Shape stored) const {
    for (const std::size_t axis : {0, 1}) stored[axis] *= perElement(axis);
    return stored;
  }
};

ElementType formatOfElements(const Type& type) {
  if (type.element == "f32") return ElementType::TF32;
  const std::optional<ElementType> format = findElementType(type.element);
  demand(format.has_value(), "tcgen05.mma has no use for elements of {}", type.element);
  return *format;
}

TensorAddress asAddress(const TensorPlace& place) {
  return {place.lane, std::int64_t{place.column} * kColumnBits + place.bit / 8 * 8};
}

class TensorProduct {
 public:
  TensorProduct(TypedOp& op, bool scaled)
      : op_(op),
        scaled_(scaled),
        a_(factorAt(0)),
        b_(factorAt(1)),
        sums_(op.memory(2), "the accumulator"),
        ctas_(op.flag("two_ctas", false) ? 2 : 1) {}

  void check() {
    const Target target = tensorMemoryTarget(op_.context);
    demand(!b_.type.isInTensorMemory(), "tcgen05.mma reads B from shared memory");
    requireOneDepth();
    checkProductShapes(a_.unpacked(a_.type.shape), b_.unpacked(b_.type.shape), sums_.type());
    requireMutable(op_, sums_.type());
    const std::int64_t group = scaled_ ? checkScaleShapes() : kElementsPerScale;
    chooseInstruction(target, group);
    checkAccumulator();
    checkShares();
    checkFactor(a_);
    checkFactor(b_);
    if (scaled_) {
      for (const int side : {0, 1}) checkScales(side, depth() / group);
    }
    checkBarriers();
  }

 private:
  TensorFactor factorAt(int side) const {
    const Type& type = op_.memory(side);
    const Factor factor{type, side};
    demand(type.layout && type.shape.size() == 2, "{} must be a matrix with an encoding, not {}",
           factor.name(), type.brief());
    if (type.layout->outBits() >= Dim::kMaxBits) op_.malformed("a size is too large");
    if (!scaled_) return {factor, formatOfElements(type)};
    const ElementType format =
        side == 0 ? op_.format({"lhs", "a_type"}) : op_.format({"rhs", "b_type"});
    const bool holds = type.element == "i8" || (type.bits == 8 && bitWidth(format) == 8);
    demand(holds, "{} cannot hold {}", type.element, typeName(format));
    return {factor, format};
  }

  std::int64_t depth() const { return a_.unpacked(a_.type.shape)[1]; }
  void requireOneDepth() const {
    const std::int64_t ofB = b_.unpacked(b_.type.shape)[0];
    const bool across = a_.perElement(0) == 2 || b_.perElement(1) == 2;
    demand(depth() == ofB, "K is {} in A, but {} in B{}", depth(), ofB,
           across ? ": two e2m1 share a byte along the contiguous axis, which here is not K" : "");
  }

  const Type& scalesOf(int side) const { return op_.memory(3 + side); }

  /// The elements that share a scale. Until they are copied, scales may have the shape of chunks.
  std::int64_t checkScaleShapes() const {
    std::array<std::int64_t, 2> groups{};
    for (const int side : {0, 1}) {
      const Type& scales = scalesOf(side);
      demand(scales.layout && (scales.element == "i8" || scales.element == "f8E4M3FN"),
             "scales are i8 or f8E4M3FN with an encoding, not {}", scales.brief());
      groups[side] = scales.isInTensorMemory() ? scales.shape.back()
                                               : countOfElements(scales) / sums_.shape()[side];
    }
    demand(scalesOf(0).element == scalesOf(1).element, "A's scales are {}, but B's are {}",
           scalesOf(0).element, scalesOf(1).element);
    demand(groups[0] == groups[1], "along K, A has {} scales, but B has {}", groups[0], groups[1]);
    const std::int64_t group = scalesOf(0).element == "i8" ? kElementsPerScale : 16;
    demand(groups[0] > 0 && groups[0] <= depth(), "a K of {} cannot have {} scales", depth(),
           groups[0]);
    const bool halved = depth() / groups[0] == 16 && op_.releaseIsIn(TritonReleases::from(9));
    demand(depth() / groups[0] == group || halved,
           "a scale of {} serves {} elements, so a K of {} needs {} scales, not {}",
           scalesOf(0).element, group, depth(), depth() / group, groups[0]);
    return depth() / groups[0];
  }

  ProductKind kind(std::int64_t group) const {
    if (scaled_) {
      const auto packedAlongK = [](const TensorFactor& factor) {
        return factor.perElement(factor.kAxis()) == 2;
      };
      if (!packedAlongK(a_) || !packedAlongK(b_)) return ProductKind::MXF8F6F4;
      return group == kElementsPerScale ? ProductKind::MXF4 : ProductKind::MXF4NVF4;
    }
    if (a_.format == ElementType::TF32) return ProductKind::TF32;
    if (!isFloat(a_.format)) return ProductKind::I8;
    return a_.type.bits == 16 ? ProductKind::F16 : ProductKind::F8F6F4;
  }

  /// The catalog has an instruction just if it can read that instruction's descriptor back.
  void chooseInstruction(const Target& target, std::int64_t group) {
    const auto* blocks = sums_.type().encoding->as<TensorMemoryEncoding>();
    demand(blocks && !blocks->fp4Padded, "the accumulator's encoding is that of an operand");
    const std::int64_t n = std::min(blocks->blockN, sums_.share(1));
    demand(n >= 8 && n <= kMostInstructionColumns, "no tcgen05.mma has N = {}", n);
    const std::optional<ElementType> sum = findElementType(sums_.type().element);
    demand(sum == ElementType::F32 ||
               (!scaled_ && (sum == ElementType::F16 || sum == ElementType::I32)),
           "tcgen05.mma cannot sum these in {}", sums_.type().element);
    op_.requireUnless(!scaled_ || blocks->blockM == kTensorLanes, {},
                      "a product with scales needs blockM = 128");
    op_.requireUnless(!scaled_ || sharesOf(sums_.type()).empty(), TritonReleases::from(8),
                      "a product with scales is not split between CTAs");
    const TensorOpcode opcode{.target = target,
                              .kind = kind(group),
                              .ctas = ctas_,
                              .scaleBlock = static_cast<int>(group)};
    InstructionDescriptor wanted;
    CatalogEntry& product = wanted.product;
    product.family = Family::TensorMma;
    product.kind = opcode.kind;
    product.m = static_cast<int>(blocks->blockM) * ctas_;
    product.n = static_cast<int>(n);
    product.aType = a_.format;
    product.bType = b_.format;
    product.dType = *sum;
    product.scaled = scaled_;
    if (scaled_ && scalesOf(0).element != "i8") product.scaleType = ElementType::UE4M3;
    const CatalogEntry asked = product;
    try {
      wanted = decodeInstructionDescriptor(opcode, encodeInstructionDescriptor(wanted));
    } catch (const Error& error) {
      refute(fmt::format("no tcgen05.mma multiplies {} by {} into {}x{} of {}: {}",
                         typeName(a_.format), typeName(b_.format), product.m, product.n,
                         sums_.type().element, error.message()));
    }
    demand(product.aType == asked.aType && product.bType == asked.bType &&
               (isFloat(a_.format) || sum == ElementType::I32),
           "no tcgen05.mma multiplies {} by {} into {}", typeName(a_.format), typeName(b_.format),
           sums_.type().element);
    op_.requireUnless(isFloat(a_.format), TritonReleases::from(8), "tcgen05.mma takes only floats");
    if (const auto doubt = whyUnsettled(wanted)) throw Undecided{*doubt};
    product_ = wanted.product;
    demand(depth() >= product_.k, "the instruction reads {} along K, but A has only {}", product_.k,
           depth());
    op_.requireUnless(blocks->twoCtas == (ctas_ == 2) || scaled_, TritonReleases::upTo(5),
                      "the accumulator has twoCTAs just if the op has two_ctas");
    demand(op_.context.pairedCtas.value_or(ctas_ == 2) == (ctas_ == 2),
           "all products of a module are by pairs of CTAs, or none is");
    if (op_.priced) op_.price.details = {{"cost.kind", product_.name}};
  }

  std::int64_t rowsInCta() const { return product_.m / ctas_; }

  /// Within one instruction's tile, each element must be where the instruction has it. A further
  /// tile starts in lane 0, or in lane 16 if an instruction leaves half of the lanes alone.
  template <class PlaceOf>
  void requireTiles(const TensorBuffer& memory, const Shape& tile, PlaceOf placeOf) const {
    for (const std::size_t axis : {0, 1}) {
      demand(memory.share(axis) % tile[axis] == 0,
             "the instruction takes {} of {}, but a CTA has {}", shapeText(tile), memory.role(),
             shapeText({memory.share(0), memory.share(1)}));
      Coordinates element(2);
      for (element[axis] = 1; element[axis] < memory.share(axis); element[axis] *= 2) {
        const TensorAddress address = memory.addressOf(element);
        if (element[axis] >= tile[axis]) {
          demand(address.lane == 0 || (address.lane == 16 && usesHalfOfLanes(product_)),
                 "an instruction would start at {} of {}, but that is in lane {}",
                 toString(element), memory.role(), address.lane);
          continue;
        }
        const TensorAddress wanted =
            asAddress(placeOf(static_cast<int>(element[0]), static_cast<int>(element[1])));
        demand(address == wanted, "{} of {} is at {}, but {} has it at {}", toString(element),
               memory.role(), placeText(address), product_.name, placeText(wanted));
      }
    }
  }

  void checkAccumulator() const {
    requireTiles(sums_, {rowsInCta(), product_.n},
                 [&](int m, int n) { return accumulatorPlace(product_, m, n); });
  }

  /// A CTA needs all of K for its part of the result. Of a pair, each has its own rows of A and D,
  /// and half of the instruction's columns of B.
  void checkShares() {
    std::vector<Coordinates> ofB = sharesOf(b_.type), ofSums;
    const bool unordered = a_.type.isInTensorMemory() && op_.releaseIsIn(TritonReleases::upTo(7));
    std::vector<Coordinates> ofA = unordered ? rowsInTurn(ofB) : sharesOf(a_.type);
    demand(ofA.size() == ofB.size(), "A and B have other numbers of CTAs");
    for (std::size_t bit = 0; bit < ofA.size(); ++bit) {
      ofA[bit] = a_.unpacked(ofA[bit]);
      ofB[bit] = b_.unpacked(ofB[bit]);
      demand(ofA[bit][1] == 0 && ofB[bit][0] == 0,
             "{} is split along K between CTAs, so neither can finish a sum",
             "AB"[ofA[bit][1] == 0]);
      ofSums.push_back({ofA[bit][0], ofB[bit][1]});
    }
    if (ctas_ == 2) {
      demand(!ofSums.empty() && ofSums[0][0] != 0,
             "the CTAs of a pair need rows of their own of A");
      demand(ofSums[0][1] == product_.n / 2,
             "the odd CTA of a pair gives B's columns from {}, but has those from {}",
             product_.n / 2, ofSums[0][1]);
      ofSums[0][1] = 0;
    }
    sums_.requireShares(op_, ofSums, "what A and B give");
    sharesOfSums_ = std::move(ofSums);
  }

  /// Where A's encoding has no order of CTAs: its splits go to those that do not split B.
  std::vector<Coordinates> rowsInTurn(const std::vector<Coordinates>& ofB) const {
    const std::vector<Coordinates> splits = sharesOf(a_.type);
    std::vector<Coordinates> shares(ofB.size(), Coordinates(2));
    auto next = splits.begin();
    for (std::size_t bit = 0; bit < ofB.size() && next != splits.end(); ++bit) {
      if (ofB[bit] == Coordinates(2) || (bit == 0 && ctas_ == 2)) shares[bit] = *next++;
    }
    demand(next == splits.end(), "A is split between CTAs that also split B");
    return shares;
  }

  void checkFactor(const TensorFactor& factor) const {
    const bool padded = factor.format == ElementType::E2M1 && padsElements(product_.kind);
    demand(isFp4Padded(factor.type) == padded, ".kind::{} reads {} {} fp4Padded",
           kindName(product_.kind), factor.name(), padded ? "only with" : "without");
    Shape tile(2, product_.k);
    tile[factor.ownAxis()] = factor.side == 0 ? rowsInCta() : product_.n / ctas_;
    for (const std::size_t axis : {0, 1}) tile[axis] /= factor.perElement(axis);
    if (factor.type.isInTensorMemory()) return checkInputInLanes(tile);
    const bool kMajor = requireAddressable(factor, tile, "tcgen05.mma");
    demand(kMajor || factor.format != ElementType::TF32,
           "no encoding lets tcgen05.mma transpose tf32, so {} must have K contiguous",
           factor.name());
  }

  void checkInputInLanes(const Shape& tile) const {
    const TensorBuffer input(a_.type, "A");
    const auto* blocks = a_.type.encoding->as<TensorMemoryEncoding>();
    demand(blocks != nullptr, "A has the encoding of scales");
    demand(
        inputPlace(product_, 0, 0).copies == 0,
        "a pair with 64 rows each reads A in all four quarters, but no encoding copies it there");
    const int perByte = static_cast<int>(a_.perElement(1));
    requireTiles(input, tile, [&](int m, int k) { return inputPlace(product_, m, k * perByte); });
    // An instruction's A and D must be in the same half of the lanes.
    for (std::int64_t m = tile[0]; m < input.share(0); m *= 2) {
      demand(input.addressOf({m, 0}).lane == sums_.addressOf({m, 0}).lane,
             "row {} of A and of the accumulator are in different lanes", m);
    }
    const auto staysInLanes = [](const TensorBuffer& memory) {
      const Coordinates upper = memory.inLane(16);
      return upper[1] == 0 || !memory.inView(upper);
    };
    demand(
        staysInLanes(input) && staysInLanes(sums_),
        "A and the accumulator must be in the same lanes, but one has further columns in lane 16");
    op_.requireUnless(blocks->blockM == kTensorLanes || input.inLane(16) == Coordinates(2) ||
                          sums_.inLane(16) == Coordinates(2),
                      {}, "A and the accumulator cannot both have blocks in lane 16");
    op_.requireUnless(blocks->twoCtas == (ctas_ == 2) || scaled_, TritonReleases::upTo(6),
                      "A has twoCTAs just if the op has two_ctas");
    op_.requireUnless(!scaled_ || a_.type.isInteger() == (a_.format == ElementType::E2M1),
                      TritonReleases::upTo(7), "in tensor memory, only an A of e2m1 is held as i8");
  }

  void checkScales(int side, std::int64_t groups) const {
    const Type& given = scalesOf(side);
    const std::string role = Factor{given, side, true}.name();
    std::vector<Coordinates> shares;
    for (const Coordinates& share : sharesOfSums_) shares.push_back({share[side], 0});
    if (!given.isInTensorMemory()) {
      const Shape shape{sums_.shape()[side], groups};
      return requireCopyable(op_, given, {scalesToBe(given, shape, shares), role});
    }
    const TensorBuffer scales(given, role);
    const auto* encoding = given.encoding->as<TensorMemoryScalesEncoding>();
    demand(encoding != nullptr, "{} need tensor_memory_scales_encoding", role);
    op_.requireUnless(!encoding->kFirst || op_.context.architecture.empty(), {},
                      "this target's scales have blockRepOrder = mnThenK");
    scales.requireShares(op_, shares, "its part of the accumulator");
    // One instruction may leave further rows unread. Several take equal parts of the columns.
    const std::int64_t lines = side == 0 ? rowsInCta() : product_.n;
    const bool once = sums_.share(side) == lines;
    demand(once ? scales.share(0) >= lines : scales.share(0) == sums_.share(side),
           "{} must have {} rows, not {}", role, sums_.shape()[side], given.shape[0]);
    demand(once || lines >= 2 * kTensorLanesPerWarp,
           "each instruction's scales must start at an even column, which takes blocks of 64 or "
           "more, not of {}",
           lines);
    for (int line = 1; line < lines; line *= 2) {
      const TensorAddress wanted = asAddress(side == 0 ? scalePlaceOfA(product_, line, 0)
                                                       : scalePlaceOfB(product_, line, 0));
      demand(scales.addressOf({line, 0}) == wanted, "row {} of {} is at {}, but is read from {}",
             line, role, placeText(scales.addressOf({line, 0})), placeText(wanted));
    }
  }

  /// The tensor memory that a later pass copies scales to.
  const Type& scalesToBe(const Type& given, const Shape& shape,
                         std::vector<Coordinates> shares) const {
    std::int64_t share = shape[0];
    for (const Coordinates& start : shares)
      share = start[0] == 0 ? share : std::min(share, start[0]);
    for (Coordinates& start : shares) start[0] /= share;
    if (!shares.empty() && op_.releaseIsIn(TritonReleases::upTo(7))) {
      std::erase(shares, Coordinates(2));
      std::ranges::sort(shares);
    }
    const Type& type = op_.table.named(
        fmt::format("!ttg.memdesc<{}x{}, {}, #ttng.tensor_memory>", shapeText(shape), given.element,
                    toString(Encoding(TensorMemoryScalesEncoding{std::move(shares)}))));
    requireLaidOut(type);
    return type;
  }

  void checkBarriers() const {
    const Types buffers = op_.operandsOf(Type::Kind::Memory);
    const std::size_t first = scaled_ ? 5 : 3;
    for (std::size_t i = first; i < buffers.size(); ++i)
      requireOwnBarriers(op_, *buffers[i], false);
    op_.requireUnless(buffers.size() == first || op_.flag("is_async", false),
                      TritonReleases::upTo(4), "a product that signals a barrier has is_async");
  }

  TypedOp& op_;
  bool scaled_;
  TensorFactor a_;
  TensorFactor b_;
  TensorBuffer sums_;
  int ctas_;
  CatalogEntry product_;
  std::vector<Coordinates> sharesOfSums_;
};

void checkTensorProduct(TypedOp& op) { TensorProduct(op, op.op.name.ends_with("scaled")).check(); }

constexpr Obligation kTensorDotOps[] = {
    {"ttng.tc_gen5_mma", checkTensorProduct, 5, "is_async two_ctas multicast is_unsigned",
     Spelling::Destination},
    {"ttng.tc_gen5_mma_scaled", checkTensorProduct, 7,
     "is_async two_ctas multicast lhs rhs a_type b_type", Spelling::Destination},
};

}  // namespace

OpFamily tensorDotOps() { return {.obligations = kTensorDotOps, .takesTensorMemory = true}; }

}  // namespace layoutcheck::ttgir
