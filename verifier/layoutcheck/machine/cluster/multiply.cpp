// Matrix instructions whose results lie in registers.
//
// A warpgroup's multiply is one operation of its four warps, as CUTLASS takes it to be: once any of
// them has waited for it, it has read all its operands.
#include <layoutcheck/machine/cluster/explain.h>
#include <layoutcheck/machine/cluster/products.h>
#include <layoutcheck/machine/scalars.h>

#include <fmt/format.h>

#include <algorithm>

namespace layoutcheck::machine::LAYOUTCHECK_WIDTH {

namespace {

using program::Fragment;
using program::Product;

constexpr std::size_t kRecentSharedOperands = 2;

/// One warp's part in a multiply.
class Multiplication {
 public:
  explicit Multiplication(const Step& step)
      : step_(step),
        cluster_(step.cluster),
        registers_(step.warp.registers),
        product_(cluster_.body.products[step.instruction.immediate]),
        tables_(cluster_.setting.products[step.instruction.immediate]),
        firstB_(product_.aRegisters()),
        firstC_(firstB_ + product_.bRegisters()),
        firstScale_(firstC_ + product_.c->registers +
                    (product_.metadata ? product_.metadata->registers : 0)),
        usesC_(step.uniform(step.instruction.inputCount - 1, "whether a product adds") != 0) {}

  /// `sharedB` is B, if it lies in shared memory.
  void perform(SharedOperand* sharedB) {
    if (!takesVectors(cluster_, product_)) return performByElement(sharedB);
    const StripId rows = vectorsOfA();
    const StripId columns = sharedB == nullptr ? vectorsOfB() : vectorsInShared(*sharedB);
    if (const TileLists lists = extendLists(cluster_, product_, listsOfC(), rows, columns);
        lists.rows != 0) {
      for (int i = 0; i < product_.d->registers; ++i)
        registers_.setTile(step_.output(i), lists.rows, lists.columns, tables_.dPlacements + i);
      return;
    }
    Sums sums = gatherC();
    addVectors(cluster_, product_, rows, columns, sums);
    scatterD(sums);
  }

  /// Whether other instructions have written its registers since the last multiply.
  bool hasFreshRegisters() {
    for (int i = 0; usesC_ && i < product_.c->registers; ++i)
      if (registers_.head(step_.input(firstC_ + i)).busyUntil == 0) return true;
    return product_.a != nullptr;
  }

  void markBusy() {
    for (int i = 0; product_.a && i < product_.a->registers; ++i) {
      registers_.head(step_.input(i)).busyUntil = step_.warp.multipliesIssued;
      registers_.head(step_.input(i)).busyAsInput = true;
    }
    for (int i = 0; i < product_.d->registers; ++i)
      registers_.head(step_.output(i)).busyUntil = step_.warp.multipliesIssued;
  }

 private:
  std::optional<Lines> metadata() const {
    if (!product_.metadata) return std::nullopt;
    Lines lines = gatherLines(step_, *product_.metadata, firstC_ + product_.c->registers);
    if (product_.needsRisingIndices) requireRisingIndices(step_, lines);
    return lines;
  }

  std::optional<Scales> gatherScales(const program::BlockScales& scales, int firstInput) const {
    if (!scales.fragment) return std::nullopt;
    const Fragment* fragment = scales.fragment.get();
    if (!scales.selectable.empty()) {
      const auto selected = scales.selectable.find(
          step_.uniform(firstInput + fragment->registers, "the selector of a product's scales"));
      if (selected == scales.selectable.end())
        step_.unknown("a selector of scales is out of its range, which PTX leaves undefined");
      fragment = selected->second.get();
    }
    return Scales{scales.type, fragment->length, gatherLines(step_, *fragment, firstInput)};
  }
  std::optional<Scales> scalesOfA() const { return gatherScales(product_.aScales, firstScale_); }
  std::optional<Scales> scalesOfB() const {
    return gatherScales(product_.bScales, firstScale_ + product_.aScales.registers());
  }

  Lines gatherElements(const Fragment& fragment, Scalar type, int firstInput) const {
    Lines lines = gatherLines(step_, fragment, firstInput);
    return fragment.bits > bitsOf(type) ? withoutPadding(step_, type, lines) : lines;
  }

  Factor factorA() const {
    return {product_.aType, linesOfA(), metadata(), product_.a && product_.a->bits == 4,
            scalesOfA()};
  }

  Lines linesOfA() const {
    if (product_.a) return gatherElements(*product_.a, product_.aType, 0);
    const Knowledge* const observer = &step_.warp.knowledge;
    const int bits = bitsOf(product_.aType);
    const Lines read = readForWarpgroup(
        step_,
        {.descriptor = warpgroupDescriptorIn(step_, 0),
         .reading = {.bits = bits, .mnMajor = product_.aTransposed, .k = product_.storedK()},
         .firstLine = step_.warp.firstThread / kLanes % product_.warps * product_.m,
         .lines = product_.m},
        {&observer, 1});
    return product_.aTransposed ? transposeLines(cluster_.store, read, bits) : read;
  }

  Lines linesOf(const SharedOperand& b) const {
    return b.transposed ? transposeLines(cluster_.store, b.read, bitsOf(b.type)) : b.read;
  }

  StripId vectorsInShared(SharedOperand& b) const {
    if (b.vectors == 0) b.vectors = vectorsOf(cluster_, {b.type, linesOf(b)});
    return b.vectors;
  }

  StripId vectorsOfA() {
    if (!product_.a || product_.metadata) return vectorsOf(cluster_, factorA());
    const StripId vectors = vectorsInRegisters(*product_.a, product_.aType, 0, tables_.aParts);
    const std::optional<Scales> scales = scalesOfA();
    return scales ? scaledVectors(cluster_, vectors, *scales) : vectors;
  }

  StripId vectorsOfB() {
    const StripId vectors =
        vectorsInRegisters(*product_.b, product_.bType, firstB_, tables_.bParts);
    const std::optional<Scales> scales = scalesOfB();
    return scales ? scaledVectors(cluster_, vectors, *scales) : vectors;
  }

  /// A fragment mostly meets several others, so its registers remember its vectors.
  StripId vectorsInRegisters(const Fragment& fragment, Scalar type, int firstInput,
                             std::uint32_t firstPart) {
    StripId vectors = registers_.head(step_.input(firstInput)).vectors;
    for (int i = 0; i < fragment.registers; ++i) {
      const Registers::Head& head = registers_.head(step_.input(firstInput + i));
      if (head.vectors != vectors || head.part != firstPart + i) vectors = 0;
    }
    if (vectors != 0) return vectors;
    vectors = vectorsOf(cluster_, {type, gatherElements(fragment, type, firstInput)});
    for (int i = 0; i < fragment.registers; ++i) {
      Registers::Head& head = registers_.head(step_.input(firstInput + i));
      head.vectors = vectors;
      head.part = firstPart + i;
    }
    return vectors;
  }

  /// Nothing, unless the lists can be extended.
  TileLists listsOfC() {
    if (!keepsLists(product_)) return {};
    const Registers::Head& first = registers_.head(step_.input(firstC_));
    bool isTile = usesC_;
    bool zero = true;
    for (int i = 0; usesC_ && i < product_.c->registers; ++i) {
      const Registers::Head& head = registers_.head(step_.input(firstC_ + i));
      isTile = isTile && head.form == Registers::Form::Tile && head.number == first.number &&
               head.columns == first.columns && head.placement == tables_.cPlacements + i;
      zero = zero && registers_.isUniform(step_.input(firstC_ + i), kAllLanes) && head.number == 0;
    }
    if (isTile) return {first.number, first.columns};
    if (zero) return emptyLists(cluster_, product_);
    if (const Value corner = step_.values(firstC_)[0];
        corner != 0 && !tensors::isAccumulator(corner))
      return {};
    return findLists(cluster_, product_, gatherC());
  }

  Sums gatherC() const {
    const Fragment& c = *product_.c;
    Sums sums(c.slots.size());
    if (!usesC_) return sums;
    const Lines lines = gatherLines(step_, c, firstC_);
    const program::Operation widen{
        .opcode = program::Opcode::Convert, .type = product_.dType, .source = product_.cType};
    for (int i = 0; i < std::ssize(sums); ++i) {
      sums[i] = elementAt(cluster_.store, lines.words.data(), i * c.bits, c.bits);
      if (product_.cType != product_.dType)
        sums[i] = operate(cluster_.store, cluster_.setting.options.concrete, widen, sums[i]);
    }
    return sums;
  }

  void scatterD(const Sums& sums) {
    const Fragment& d = *product_.d;
    std::vector<Values> rows(d.registers);
    for (std::size_t i = 0; i < sums.size(); ++i) {
      const program::Slot& slot = d.slots[i];
      Value& word = rows[slot.index][slot.lane];
      word = insertBits(cluster_.store, word, sums[i].low, slot.bit, std::min(d.bits, 32));
      if (d.bits == 64) rows[slot.index + 1][slot.lane] = sums[i].high;
    }
    for (int i = 0; i < d.registers; ++i) registers_.setValues(step_.output(i), rows[i], kAllLanes);
  }

  void performByElement(const SharedOperand* sharedB) {
    const Factor a = factorA();
    const Factor b{.type = product_.bType,
                   .lines = sharedB == nullptr
                                ? gatherElements(*product_.b, product_.bType, firstB_)
                                : linesOf(*sharedB),
                   .scales = scalesOfB()};
    Sums sums = gatherC();
    addElements(cluster_, product_, a, b, sums);
    scatterD(sums);
  }

  const Step& step_;
  Cluster& cluster_;
  Registers& registers_;
  const Product& product_;
  const ProductTables& tables_;
  int firstB_;
  int firstC_;
  int firstScale_;
  bool usesC_;
};

/// Several multiplies in a row often read the same B.
SharedOperand& rememberOperand(Cluster& cluster, SharedOperand operand) {
  for (SharedOperand& known : cluster.sharedOperands)
    if (known.type == operand.type && known.transposed == operand.transposed &&
        known.read == operand.read)
      return known;
  if (cluster.sharedOperands.size() == kRecentSharedOperands * cluster.blocks.size())
    cluster.sharedOperands.pop_back();
  return cluster.sharedOperands.emplace_front(std::move(operand));
}

/// The last warp to arrive does the work of all four.
void multiplyAsWarpgroup(const Step& step, const Product& product) {
  Cluster& cluster = step.cluster;
  const int first = step.warp.number - step.warp.firstThread / kLanes % product.warps;
  Warpgroup& group = cluster.warpgroups[first];
  if (group.arrived++ != 0 && group.pc != step.pc)
    throw Fault{
        FaultKind::Deadlock,
        sentence(fmt::format("the warps of one warpgroup run different multiplies, {} and {}",
                             step.where(), describeSite(cluster.siteAt(group.pc)))),
        {cluster.siteAt(step.pc), cluster.siteAt(group.pc)}};
  group.pc = step.pc;
  step.warp.held = kAllLanes;
  if (group.arrived < product.warps) return;
  group.arrived = 0;

  std::array<const Knowledge*, Knowledge::kGroupWarps> observers;
  const auto stepOf = [&](int i) {
    return Step{cluster, cluster.warps[first + i], step.instruction, step.pc, kAllLanes};
  };
  for (int i = 0; i < product.warps; ++i) {
    const Step part = stepOf(i);
    part.warp.held = 0;
    ++part.warp.multipliesIssued;
    observers[i] = &part.warp.knowledge;
    for (int j = 0; j < product.warps; ++j)
      part.warp.knowledge.converge(cluster.warps[first + j].knowledge);
    for (int input = product.a ? product.aRegisters() : 0; input < product.aRegisters() + 2;
         ++input)
      if (part.uniform(input, "a matrix descriptor") != step.uniform(input, "a matrix descriptor"))
        step.unknown(
            "the warps of a warpgroup disagree on a matrix descriptor, which PTX leaves undefined");
  }
  const SharedMatrix matrix{
      .descriptor = warpgroupDescriptorIn(step, product.aRegisters()),
      .reading = {.bits = bitsOf(product.bType), .mnMajor = product.bTransposed, .k = product.k},
      .lines = product.n};
  SharedOperand& b = rememberOperand(cluster, {readForWarpgroup(stepOf(0), matrix, observers),
                                               product.bType, product.bTransposed});
  for (int i = 0; i < product.warps; ++i) {
    const Step part = stepOf(i);
    Multiplication multiplication(part);
    if (!part.warp.multiplyFenced &&
        (part.warp.multipliesIssued == 1 || multiplication.hasFreshRegisters()))
      part.fault(
          FaultKind::Race,
          fmt::format("the multiply {} takes registers that other instructions wrote, with no "
                      "wgmma.fence before it",
                      part.where()));
    multiplication.perform(&b);
    multiplication.markBusy();
  }
}

}  // namespace

void multiply(const Step& step) {
  const Product& product = step.cluster.body.products[step.instruction.immediate];
  if (product.warps > 1) return multiplyAsWarpgroup(step, product);
  Multiplication(step).perform(nullptr);
}

/// A move only renames a register, as the assembler sees it, so what is busy stays so.
std::uint32_t checkBusyRegisters(const Step& step) {
  const program::Instruction& instruction = step.instruction;
  if (instruction.action == Action::Move) return 0;
  if (instruction.renames) {
    std::uint32_t until = 0;
    for (int i = 0; i < instruction.inputCount; ++i)
      if (const Registers::Head& head = step.warp.registers.head(step.input(i)); !head.busyAsInput)
        until = std::max(until, head.busyUntil);
    if (until > step.warp.multipliesDone) return until;
  }
  int inputs = instruction.inputCount;
  bool chains = false;
  if (instruction.action == Action::Multiply) {
    const Product& product = step.cluster.body.products[instruction.immediate];
    chains = product.warps > 1;
    if (chains) inputs = product.aRegisters() + product.bRegisters();
  }
  for (int i = 0; i < instruction.outputCount + inputs; ++i) {
    const Registers::Head& head = step.warp.registers.head(step.output(i));
    const bool writes = i < instruction.outputCount;
    if (head.busyUntil <= step.warp.multipliesDone ||
        (writes ? chains && !head.busyAsInput : head.busyAsInput))
      continue;
    step.fault(FaultKind::Race,
               fmt::format("{} {} a register {} that a wgmma is still {}.\nA wgmma.wait_group that "
                           "covers it must come first",
                           step.thread(firstLane(step.lanes)), writes ? "overwrites" : "reads",
                           step.where(), head.busyAsInput ? "reading" : "accumulating in"));
  }
  return 0;
}

}  // namespace layoutcheck::machine::LAYOUTCHECK_WIDTH
