// Loads and stores between registers and tensor memory. Unlike shared memory it has no address for
// each thread: an instruction moves a fixed shape, and a warp reaches only its own 32 lanes.
#include <fmt/format.h>
#include <layoutcheck/hardware/tensor_memory.h>
#include <layoutcheck/transforms/columns.h>
#include <layoutcheck/transforms/shape_ops.h>
#include <layoutcheck/ttgir/checks/shape_checks.h>
#include <layoutcheck/ttgir/checks/tensor_buffer.h>

#include <algorithm>
#include <cmath>

namespace layoutcheck::ttgir {
namespace {

constexpr int kQuarters = kTensorLanes / kTensorLanesPerWarp;
constexpr int kBlackwellUltra = 103;

using Addresses = std::vector<TensorAddress>;

/// Layouts are linear, so an access is right if it is for each bit of a register's, a lane's and a
/// warp's number. The instruction's shape fixes the lanes' bits and some registers'. Each other bit
/// is added to the instruction's address.
class TensorAccess {
 public:
  TensorAccess(const TypedOp& op, const Type& tensor, const TensorBuffer& memory, bool store)
      : op_(op),
        held_(transforms::withoutCopies(*tensor.layout)),
        memory_(memory),
        instruction_(store ? "tcgen05.st" : "tcgen05.ld"),
        store_(store) {}

  TensorShape findShape() {
    demand(held_.inSize(kLane) == kTensorLanesPerWarp && held_.inSize(kWarp) >= kQuarters,
           "{} needs four warps of 32 threads, one for each quarter of the lanes", instruction_);
    memory_.requireShares(op_, sharesOfRegisters(), "the registers");
    requireOwnQuarters();
    lanes_ = addressesOf(kLane, 0);
    registers_ = addressesOf(kRegister, 0);
    requireNoCarries();
    packWords();
    using enum TensorShape;
    int best = 0;
    for (const TensorShape shape :
         {Access32x32b, Access16x256b, Access16x128b, Access16x64b, Access16x32bx2}) {
      const int fitting = lanesThatFit(shape);
      if (fitting == std::ssize(lanes_) && hasRegistersFor(shape)) return shape;
      best = std::max(best, fitting);
    }
    refuteLanes(best);
  }

  /// Whether a register's halves are those of two columns.
  bool packs() const { return packs_; }

 private:
  std::vector<Coordinates> sharesOfRegisters() const {
    std::vector<Coordinates> shares;
    for (const Word column : held_.columns(kBlock)) shares.push_back(held_.unpack(column));
    return shares;
  }

  void requireOwnQuarters() const {
    for (int warp = 1; warp < kQuarters; warp *= 2) {
      const int first = warp * kTensorLanesPerWarp;
      const Coordinates element = held_.basis(kWarp, floorLog2(warp));
      if (element == memory_.inLane(first)) continue;
      refute(
          fmt::format("warp {} reaches only the lanes from {} to {}, which start with {}, but it "
                      "holds {}",
                      warp, first, first + kTensorLanesPerWarp - 1, toString(memory_.inLane(first)),
                      toString(element)),
          witnessAt(first, 0, element));
    }
  }

  Addresses addressesOf(Name in, int firstBit) const {
    Addresses addresses;
    for (int bit = firstBit; bit < held_.inBits(in); ++bit) {
      const Coordinates element = held_.basis(in, bit);
      addresses.push_back(memory_.addressOf(element));
      if (addresses.back().lane < kTensorLanesPerWarp) continue;
      const std::int64_t index = std::int64_t{1} << bit;
      const std::int64_t thread = in == kWarp   ? index * kTensorLanesPerWarp
                                  : in == kLane ? index
                                                : 0;
      refute(fmt::format("thread {} holds {}, which is in lane {}, but its warp reaches only the "
                         "lanes from 0 to {}",
                         thread, toString(element), addresses.back().lane, kTensorLanesPerWarp - 1),
             witnessAt(thread, in == kRegister ? index : 0, element));
    }
    return addresses;
  }

  /// Addresses are added where a layout XORs.
  void requireNoCarries() const {
    TensorAddress taken;
    for (const Addresses& addresses :
         {lanes_, registers_, addressesOf(kWarp, floorLog2(kQuarters))}) {
      for (const TensorAddress& address : addresses) {
        demand((taken.lane & address.lane) == 0 && (taken.bit & address.bit) == 0,
               "the layout steps to {} in two ways, and {} would add them", placeText(address),
               instruction_);
        taken = taken + address;
      }
    }
  }

  /// A register moves a whole column. Drops the registers that are packed into another.
  void packWords() {
    const int bits = memory_.type().bits;
    const std::vector<Coordinates> steps = memory_.columnSteps();
    std::size_t packed = 0;
    for (std::size_t i = 0; i < steps.size() && bits << i < kColumnBits; ++i) {
      if (steps[i] == Coordinates(2)) continue;
      if (!memory_.inView(steps[i])) {
        demand(!store_, "tcgen05.st writes whole columns, and so {}, which is outside the view",
               toString(steps[i]));
        continue;
      }
      demand(packed == i, "{} has no form for bytes that lie apart in a column", instruction_);
      const bool next = i < registers_.size() && registers_[i] == TensorAddress{0, bits << i};
      demand(next, "{} shares a column with (0, 0), so register {} of thread 0 must hold it",
             toString(steps[i]), 1 << i);
      ++packed;
    }
    registers_.erase(registers_.begin(), registers_.begin() + packed);
    packs_ = bits << packed == kColumnBits / 2 && !registers_.empty() &&
             registers_[0] == TensorAddress{0, kColumnBits};
    if (packs_) registers_.erase(registers_.begin());
  }

  TensorAddress placeIn(TensorShape shape, int thread, int index) const {
    // The second half of 16x32bx2 is as many columns on as the instruction says.
    const int split =
        static_cast<int>(std::min<std::int64_t>(lanes_.back().bit / kColumnBits, 1 << 20));
    const TensorPlace place = accessPlace(shape, thread, index, packs_, split);
    return {place.lane, std::int64_t{place.column} * kColumnBits};
  }

  int lanesThatFit(TensorShape shape) const {
    int bit = 0;
    while (bit < std::ssize(lanes_) && lanes_[bit] == placeIn(shape, 1 << bit, 0)) ++bit;
    return bit;
  }

  bool hasRegistersFor(TensorShape shape) const {
    for (int index = 1; index < accessRegisters(shape, 1); index *= 2) {
      if (std::ranges::count(registers_, placeIn(shape, 0, index)) == 0) return false;
    }
    return true;
  }

  [[noreturn]] void refuteLanes(int bit) const {
    demand(bit < std::ssize(lanes_),
           "the threads lie as in a shape of {}, but hold too little to fill its registers",
           instruction_);
    const Coordinates element = held_.basis(kLane, bit);
    refute(
        fmt::format("no {} has this layout: thread {} holds {}, which is at {}, and no shape that "
                    "fits the threads before it puts it there",
                    instruction_, 1 << bit, toString(element), placeText(lanes_[bit])),
        witnessAt(1 << bit, 0, element));
  }

  const TypedOp& op_;
  Layout held_;
  const TensorBuffer& memory_;
  std::string_view instruction_;
  bool store_;
  Addresses lanes_;
  Addresses registers_;
  bool packs_ = false;
};

/// The shape that moves the tensor, once it has a layout.
std::optional<TensorShape> checkTensorAccess(TypedOp& op, const Type& tensor,
                                             const TensorBuffer& memory, bool store) {
  tensorMemoryTarget(op.context);
  requireSameElement(store ? tensor : memory.type(), store ? memory.type() : tensor);
  demand(tensor.shape.size() == 2, "tensor memory holds matrices, not {}", shapeText(tensor.shape));
  requireShape(memory.type(), tensor.shape, "like the tensor, the descriptor");
  // A pass that changes a partition's warps takes the encodings off, and chooses them anew.
  if (!tensor.layout) return std::nullopt;
  TensorAccess access(op, tensor, memory, store);
  const TensorShape shape = access.findShape();
  const double bitsInLane =
      std::ldexp(memory.type().bits, static_cast<int>(memory.columnSteps().size()));
  const int lastToRefuse = memory.columnSteps().empty() ? 8 : 6;
  op.requireUnless(bitsInLane >= kColumnBits,
                   TritonReleases::all() - TritonReleases::between(6, lastToRefuse),
                   "a buffer that is loaded or stored fills a column");
  op.requireUnless(tensor.layout->columns(kLane).back() != 0 ||
                       !memory.type().encoding->as<TensorMemoryEncoding>(),
                   TritonReleases::all() - TritonReleases::between(6, 7),
                   "the halves of a warp hold different elements");
  if (op.priced) {
    op.price.details = {
        {"cost.kind", fmt::format("tcgen05.{}.{}{}", store ? "st" : "ld", tensorShapeName(shape),
                                  !access.packs() ? ""
                                  : store         ? ".unpack::16b"
                                                  : ".pack::16b")}};
  }
  return shape;
}

/// The instruction reduces what each thread loads to one number.
void checkReducingLoad(TypedOp& op, const Type& values, std::optional<TensorShape> shape) {
  const Types tensors = op.resultsOf(Type::Kind::Tensor);
  const bool reduces = op.op.attribute("redOp") != nullptr;
  demand(tensors.size() == (reduces ? 2 : 1), "a load has a second tensor just if it has a redOp");
  if (!reduces) {
    demand(!op.flag("abs", false) && !op.flag("NaN", false), "abs and NaN need a redOp");
    return;
  }
  const Target target = tensorMemoryTarget(op.context);
  demand(op.context.architecture.empty() || target.version >= kBlackwellUltra,
         "{} has no tcgen05.ld.red", target.name);
  const bool integers = values.element == "i32" && !op.flag("abs", false) && !op.flag("NaN", false);
  demand(values.element == "f32" || integers, "tcgen05.ld.red has no such form for {}",
         values.element);
  const Type& reduced = *tensors[1];
  requireSameElement(values, reduced);
  requireShape(reduced, {values.shape[0]}, "with a number for each row, the second result");
  if (!shape) return;
  const Layout held = transforms::withoutCopies(*values.layout);
  const auto inFirstRow = [&](Word column) { return held.unpack(column)[0] == 0; };
  demand(
      held.slots() == values.shape[1] && std::ranges::all_of(held.columns(kRegister), inFirstRow),
      "tcgen05.ld.red reduces all that a thread loads, so each must hold just one whole row");
  demand(held.slots() > 1, "tcgen05.ld.red loads two columns or more");
  demand(reduced.layout.has_value(), "the second result has no encoding");
  refuteIf(compareLayouts(layoutOrRefute(reduce(*values.layout, 1)), *reduced.layout),
           "of the second result, ");
}

void checkTensorLoad(TypedOp& op) {
  const TensorBuffer memory(op.memory(), "the source");
  const Type& values = op.result();
  op.requireUnless(memory.type().encoding->as<TensorMemoryEncoding>() != nullptr, {},
                   "scales cannot be loaded from tensor memory");
  checkReducingLoad(op, values, checkTensorAccess(op, values, memory, false));
}

void checkTensorStore(TypedOp& op) {
  checkTensorAccess(op, op.tensor(), {op.memory(), "the destination"}, true);
  requireMutable(op, op.memory());
}

void checkTensorAlloc(TypedOp& op) {
  const TensorBuffer memory(op.result(Type::Kind::Memory), "the result");
  const Type& type = memory.type();
  tensorMemoryTarget(op.context);
  demand(type.allocation == type.shape, "an allocation of {} cannot be a view of {}",
         shapeText(type.shape), shapeText(type.allocation));
  if (const Token* offset = op.op.attribute("tensor_memory_row_offset")) {
    const std::int64_t lane = integerOf(op.module, *offset);
    const std::int64_t half = kTensorLanesPerWarp / 2;
    demand(lane == 0 || (lane == half && memory.inLane(half) == Coordinates(2)),
           "from lane {} on, the buffer's rows would leave their warps' lanes", lane);
  }
  if (op.operands.empty()) return requireMutable(op, type);
  checkTensorAccess(op, op.tensor(), memory, true);
}

constexpr Obligation kTensorAccessOps[] = {
    {"ttng.tmem_alloc", checkTensorAlloc, 0, "tensor_memory_col_offset tensor_memory_row_offset"},
    {"ttng.tmem_load", checkTensorLoad, 1, "redOp abs NaN resultSegmentSizes",
     Spelling::SecondIsToken},
    {"ttng.tmem_store", checkTensorStore, 3, "", Spelling::Destination},
};

}  // namespace

OpFamily tensorAccessOps() { return {.obligations = kTensorAccessOps, .takesTensorMemory = true}; }

}  // namespace layoutcheck::ttgir
