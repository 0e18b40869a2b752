// Matrix instructions.
//
// The usual one adds to a tile whose rows each have one list and whose columns each have one. It
// extends those lists, and touches no element. See tensors/value.h and strips.h.
//
// A warpgroup's multiply is one operation of its four warps, as CUTLASS takes it to be: once any of
// them has waited for it, it has read all its operands.
#include <layoutcheck/machine/cluster/explain.h>
#include <layoutcheck/machine/cluster/products.h>
#include <layoutcheck/machine/values/scalars.h>

#include <fmt/format.h>

#include <algorithm>

namespace layoutcheck::machine::LAYOUTCHECK_WIDTH {

namespace {

using program::Fragment;
using program::Product;

/// No sum of this many products of bytes can overflow.
constexpr std::uint32_t kMostUnsaturatedTerms = 0x7fffffff / (255 * 255);
constexpr std::size_t kRecentSharedOperands = 2;

struct TileLists {
  StripId rows = 0;
  StripId columns = 0;
};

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
        usesC_(step.uniform(step.instruction.inputCount - 1, "whether a product adds") != 0) {}

  /// `sharedB` is B, if it lies in shared memory.
  void perform(SharedOperand* sharedB) {
    const bool concrete = cluster_.setting.options.concrete;
    if (concrete || product_.aType == Scalar::F64 || product_.countsDifferences)
      return performByElement(sharedB, concrete);
    const StripId rows = vectorsOfA();
    const StripId columns = sharedB == nullptr ? vectorsInRegisters(*product_.b, product_.bType,
                                                                    firstB_, tables_.bParts)
                                               : vectorsInShared(*sharedB);
    Strips& strips = cluster_.strips;
    if (const TileLists lists = listsOfC(); lists.rows != 0) {
      const StripId longerRows = strips.extend(cluster_.store, lists.rows, rows, product_.k);
      const StripId longerColumns =
          strips.extend(cluster_.store, lists.columns, columns, product_.k);
      for (int i = 0; i < product_.d->registers; ++i)
        registers_.setTile(step_.output(i), longerRows, longerColumns, tables_.dPlacements + i);
      return;
    }
    Sums sums = gatherC();
    addProducts(cluster_.store, product_, strips[rows], strips[columns], sums);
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
    for (std::size_t half = 0; product_.needsRisingIndices && half < 2 * lines.words.size();
         ++half) {
      const tensors::Code code = cluster_.store.half(lines.words[half / 2], half % 2);
      for (int at = 0; tensors::isConstant(code) && at < 16; at += 4)
        if ((code >> at & 3) > (code >> (at + 2) & 3))
          step_.unknown("a pair of indices falls, which PTX leaves undefined for ordered metadata");
    }
    return lines;
  }

  Lines linesOfA() const {
    if (product_.a) return gatherLines(step_, *product_.a, 0);
    const Knowledge* const observer = &step_.warp.knowledge;
    const Lines read =
        readMatrix(step_,
                   {.firstLine = step_.warp.firstThread / kLanes % product_.warps * product_.m,
                    .lines = product_.m,
                    .lineBytes = product_.storedK() * bitsOf(product_.aType) / 8,
                    .transposed = product_.aTransposed},
                   {&observer, 1});
    return product_.aTransposed ? transposeLines(cluster_.store, read) : read;
  }

  Lines linesOf(const SharedOperand& b) const {
    return b.transposed ? transposeLines(cluster_.store, b.read) : b.read;
  }

  StripId vectorsInShared(SharedOperand& b) const {
    if (b.vectors == 0)
      b.vectors = cluster_.strips.intern(vectorsOf(cluster_.store, b.type, linesOf(b)));
    return b.vectors;
  }

  StripId vectorsOfA() {
    if (product_.a && !product_.metadata)
      return vectorsInRegisters(*product_.a, product_.aType, 0, tables_.aParts);
    const std::optional<Lines> indices = metadata();
    return cluster_.strips.intern(
        vectorsOf(cluster_.store, product_.aType, linesOfA(), indices ? &*indices : nullptr));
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
    vectors = cluster_.strips.intern(
        vectorsOf(cluster_.store, type, gatherLines(step_, fragment, firstInput)));
    for (int i = 0; i < fragment.registers; ++i) {
      Registers::Head& head = registers_.head(step_.input(firstInput + i));
      head.vectors = vectors;
      head.part = firstPart + i;
    }
    return vectors;
  }

  /// Nothing, unless the lists can be extended.
  TileLists listsOfC() {
    if (product_.cType != product_.dType || bitsOf(product_.dType) != 32 || product_.blocks > 1 ||
        product_.negated)
      return {};
    const Registers::Head& first = registers_.head(step_.input(firstC_));
    TileLists lists{first.number, first.columns};
    for (int i = 0; i < product_.c->registers; ++i) {
      const Registers::Head& head = registers_.head(step_.input(firstC_ + i));
      if (usesC_ && head.form == Registers::Form::Tile && head.number == lists.rows &&
          head.columns == lists.columns && head.placement == tables_.cPlacements + i)
        continue;
      lists = findLists();
      break;
    }
    const bool mayOverflow =
        lists.rows != 0 && product_.saturates &&
        cluster_.strips.termsOf(lists.rows) > kMostUnsaturatedTerms - product_.k;
    return mayOverflow ? TileLists{} : lists;
  }

  TileLists findLists() {
    Strips& strips = cluster_.strips;
    bool zero = true;
    for (int i = 0; usesC_ && i < product_.c->registers; ++i) {
      const Register source = step_.input(firstC_ + i);
      zero = zero && registers_.isUniform(source, kAllLanes) && registers_.uniform(source) == 0;
    }
    if (zero) return {strips.emptyLists(product_.m), strips.emptyLists(product_.n)};
    if (const Value corner = step_.values(firstC_)[0];
        corner != 0 && !tensors::isAccumulator(corner))
      return {};

    const Sums sums = gatherC();
    std::vector<std::uint32_t> rows(product_.m);
    std::vector<std::uint32_t> columns(product_.n);
    for (int i = 0; i < product_.m; ++i) rows[i] = tensors::listOfA(sums[i * product_.n].low);
    for (int j = 0; j < product_.n; ++j) columns[j] = tensors::listOfB(sums[j].low);
    for (int i = 0; i < std::ssize(sums); ++i) {
      const std::uint32_t row = rows[i / product_.n];
      const std::uint32_t column = columns[i % product_.n];
      if (sums[i].low != ((row | column) == 0 ? 0 : tensors::accumulator(row, column))) return {};
    }
    if (sums[0].low == 0) return {strips.emptyLists(product_.m), strips.emptyLists(product_.n)};
    const StripId rowLists = strips.intern(rows);
    return {rowLists, strips.intern(columns)};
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

  void performByElement(const SharedOperand* sharedB, bool concrete) {
    const Lines a = linesOfA();
    const Lines b =
        sharedB == nullptr ? gatherLines(step_, *product_.b, firstB_) : linesOf(*sharedB);
    const std::optional<Lines> indices = metadata();
    Sums sums = gatherC();
    if (product_.aType == Scalar::F64 || product_.countsDifferences)
      addSpecialProducts(cluster_.store, concrete, product_, a, b, sums);
    else
      addConcreteProducts(cluster_.store, cluster_.setting.options.hidesOpenResults, product_, a,
                          indices ? &*indices : nullptr, b, sums);
    scatterD(sums);
  }

  const Step& step_;
  Cluster& cluster_;
  Registers& registers_;
  const Product& product_;
  const ProductTables& tables_;
  int firstB_;
  int firstC_;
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
  SharedOperand& b =
      rememberOperand(cluster, {readMatrix(stepOf(0),
                                           {.firstInput = product.aRegisters(),
                                            .lines = product.n,
                                            .lineBytes = product.k * bitsOf(product.bType) / 8,
                                            .transposed = product.bTransposed},
                                           observers),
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
void checkBusyRegisters(const Step& step) {
  const program::Instruction& instruction = step.instruction;
  if (instruction.action == Action::Move) return;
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
}

}  // namespace layoutcheck::machine::LAYOUTCHECK_WIDTH
