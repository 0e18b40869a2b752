// tcgen05.mma: one thread starts a product whose result lies in tensor memory, in its own block or
// in a pair.
#include <layoutcheck/machine/cluster/tensor_memory.h>

#include <layoutcheck/program/arithmetic.h>
#include <layoutcheck/program/tensor_product.h>

#include <fmt/format.h>

#include <cmath>

namespace layoutcheck::machine::LAYOUTCHECK_WIDTH {

/// What follows from an instruction and its descriptor.
struct TensorPlan {
  InstructionDescriptor descriptor;
  program::Product product;
  const TilePlaces* places = nullptr;
  /// For each row of D, and each column: a bit for each quarter of the lanes, in either block, that
  /// works on it.
  std::vector<std::uint8_t> quartersOfRow;
  std::vector<std::uint8_t> quartersOfColumn;
};

namespace {

using program::TensorProduct;

constexpr int kQuarters = kTensorLanes / kTensorLanesPerWarp;

const TilePlaces& placesOf(TensorState& state, const CatalogEntry& entry) {
  TilePlaces places{.usesHalfOfLanes = usesHalfOfLanes(entry)};
  for (int m = 0; m < entry.m; ++m) places.rows.push_back(accumulatorPlace(entry, m, 0));
  for (int n = 0; n < entry.n; ++n) places.columns.push_back(accumulatorPlace(entry, 0, n));
  places.width = places.columns.back().column + 1;
  const auto known = std::ranges::find(state.tilePlaces, places);
  return known != state.tilePlaces.end() ? *known
                                         : state.tilePlaces.emplace_back(std::move(places));
}

TensorPlan makePlan(const Step& step, const TensorOpcode& opcode, std::uint32_t bits) {
  TensorPlan plan;
  try {
    plan.descriptor = decodeInstructionDescriptor(opcode, bits);
  } catch (const Error& error) {
    step.unknown(error.message());
  }
  if (const std::optional<std::string> why = whyUnsettled(plan.descriptor)) step.unknown(*why);
  const CatalogEntry& entry = plan.descriptor.product;
  plan.product = {.m = entry.m,
                  .n = entry.n,
                  .k = entry.k,
                  .aType = program::scalarOf(entry.aType),
                  .bType = program::scalarOf(entry.bType),
                  .cType = program::scalarOf(entry.dType),
                  .dType = program::scalarOf(entry.dType),
                  .negated = plan.descriptor.negateA != plan.descriptor.negateB,
                  .saturates = plan.descriptor.saturates};
  plan.places = &placesOf(*step.cluster.tensorState, entry);
  plan.quartersOfRow.resize(entry.m);
  plan.quartersOfColumn.resize(entry.n);
  for (int m = 0; m < entry.m; ++m)
    for (int n = 0; n < entry.n; ++n) {
      const TensorPlace& row = plan.places->rows[m];
      const int quarter =
          row.cta * kQuarters + (row.lane + plan.places->columns[n].lane) / kTensorLanesPerWarp;
      plan.quartersOfRow[m] |= 1 << quarter;
      plan.quartersOfColumn[n] |= 1 << quarter;
    }
  return plan;
}

const TensorPlan& planOf(const Step& step, const TensorProduct& text) {
  const std::uint32_t bits = step.uniform(TensorProduct::kDescriptor, "an instruction descriptor");
  auto& plan = step.cluster.tensorState->plans[{step.instruction.immediate, bits}];
  if (!plan) plan = std::make_shared<const TensorPlan>(makePlan(step, text.opcode, bits));
  return *plan;
}

class TensorMultiplication {
 public:
  explicit TensorMultiplication(const Step& step)
      : step_(step),
        cluster_(step.cluster),
        text_(*cluster_.body.tensorProducts[step.instruction.immediate]),
        plan_(planOf(step, text_)),
        entry_(plan_.descriptor.product),
        product_(plan_.product),
        firstBlock_(firstBlockOf(step)),
        d_(step.uniform(TensorProduct::kD, "an address in tensor memory")),
        usesD_(step.uniform(TensorProduct::kUsesD, "whether a product adds") != 0) {}

  void perform() {
    if (step_.uniform(TensorProduct::kMasks, "a mask of a product") != 0)
      step_.unknown("a product that masks lanes of D, or masks or shifts B, is not modelled");
    const int lane = tensorLaneOf(d_);
    checkLane(TensorProduct::kD, plan_.places->usesHalfOfLanes ? lane & kCellLanes : 0);
    const Factor a = factorA();
    const Factor b = factorB();
    useCollector(entry_.weightStationary ? b.lines : a.lines);
    if (!takesVectors(cluster_, product_)) {
      claimD();
      Sums sums = gatherD();
      addElements(cluster_, product_, a, b, sums);
      return scatterD(sums);
    }
    const StripId rows = vectorsOf(cluster_, a);
    const StripId columns = vectorsOf(cluster_, b);
    const bool mayKeepLists = keepsLists(product_) && text_.halvingsOfD == 0;
    if (mayKeepLists && extendOpenTile(rows, columns)) return;

    const EventId event = claimD();
    Sums sums = gatherD();
    const TileLists lists =
        mayKeepLists
            ? extendLists(cluster_, product_, findLists(cluster_, product_, sums), rows, columns)
            : TileLists{};
    if (lists.rows != 0)
      return cluster_.tensorState->openTiles.push_back(
          {plan_.places, firstBlock_, d_, product_.dType, lists, event});
    addVectors(cluster_, product_, rows, columns, sums);
    scatterD(sums);
  }

 private:
  std::uint32_t checkLane(int input, int lane) const {
    const std::uint32_t address = step_.uniform(input, "an address in tensor memory");
    if (tensorLaneOf(address) != lane)
      step_.fault(FaultKind::Misaligned,
                  fmt::format("the product {} has an operand at lane {} of tensor memory, which "
                              "must be at lane {}",
                              step_.where(), tensorLaneOf(address), lane));
    return address;
  }

  Event eventOf(Touch touch) const {
    Event event = step_.event(touch, Agent::TensorCore);
    event.chain = (std::uint64_t{d_} << 32 | entry_.m << 16 | entry_.n) + 1;
    return event;
  }

  /// Lines of `length` fields of `bits`, where `placeOf(line, field)` says. Each quarter of the
  /// lanes that works on a line reads a copy of its own.
  template <class PlaceOf>
  Lines readFields(std::uint32_t address, std::span<const std::uint8_t> quarters, int length,
                   int bits, PlaceOf placeOf) const {
    tensors::Store& store = cluster_.store;
    const int count = static_cast<int>(quarters.size());
    const int wordsPerLine = (length * bits + 31) / 32;
    Lines lines{count, std::vector<Value>(count * wordsPerLine)};
    std::vector<std::optional<Value>> fields(count * length);
    for (int cta = 0; cta < entry_.ctas; ++cta) {
      TensorAccess access(step_, eventOf(Touch::Read), firstBlock_ + cta, address);
      for (int field = 0; field < length; ++field)
        for (int quarter = 0; quarter < kQuarters; ++quarter)
          for (int line = 0; line < count; ++line) {
            if ((quarters[line] >> (cta * kQuarters + quarter) & 1) == 0) continue;
            const TensorPlace place = placeOf(line, field);
            const int lane =
                (place.lane & ~place.copies) | (quarter * kTensorLanesPerWarp & place.copies);
            keepCopy(fields[line * length + field],
                     extractBits(store, access.read(lane, place.column), place.bit, bits));
          }
    }
    for (int i = 0; i < count * length; ++i)
      setElementAt(store, &lines.words[i / length * wordsPerLine], i % length * bits, bits,
                   {*fields[i]});
    return lines;
  }

  /// An undefined copy spoils some results, and is reported with them.
  void keepCopy(std::optional<Value>& kept, Value copy) const {
    const auto isUndefined = [&](Value value) {
      return tensors::isUndefined(cluster_.store.taintOf(value));
    };
    if (!kept || (*kept != copy && isUndefined(copy)))
      kept = copy;
    else if (*kept != copy && !isUndefined(*kept))
      step_.unknown(
          "the quarters of tensor memory hold different copies of an operand, a scale or an index");
  }

  /// Each block has its half of the lines.
  Lines readShared(int input, const SharedReading& reading, int count) const {
    const SharedMatrix half{.descriptor = tensorDescriptorIn(step_, input),
                            .reading = reading,
                            .lines = count / entry_.ctas};
    Lines lines = readForTensorCore(step_, half, firstBlock_);
    if (entry_.ctas == 1) return lines;
    const Lines rest = readForTensorCore(step_, half, firstBlock_ + 1);
    lines.words.insert(lines.words.end(), rest.words.begin(), rest.words.end());
    lines.count = count;
    return lines;
  }

  int storedK() const { return entry_.sparse ? entry_.k / 2 : entry_.k; }

  Lines linesOfA() const {
    if (!text_.aInTensorMemory)
      return readShared(TensorProduct::kA, readingOfA(plan_.descriptor), entry_.m);
    if (plan_.descriptor.transposeA) step_.unknown("an A in tensor memory cannot be transposed");
    const int bits = bitsOf(product_.aType);
    const int pitch = padsElements(entry_.kind) ? 8 : bits;
    const Lines lines =
        readFields(checkLane(TensorProduct::kA, tensorLaneOf(d_)), plan_.quartersOfRow,
                   storedK() * pitch / 32, 32, [&](int m, int word) {
                     TensorPlace place = inputPlace(entry_, m, word * 32 / pitch);
                     place.bit = 0;
                     return place;
                   });
    return pitch == bits ? lines : withoutPadding(step_, product_.aType, lines);
  }

  std::optional<Scales> readScales(bool ofA) const {
    if (!entry_.scaled) return std::nullopt;
    const int count = entry_.k / entry_.elementsPerScale;
    return Scales{
        program::scalarOf(entry_.scaleType), count,
        readFields(checkLane(ofA ? TensorProduct::kScalesOfA : TensorProduct::kScalesOfB, 0),
                   ofA ? plan_.quartersOfRow : plan_.quartersOfColumn, count, 8,
                   [&](int line, int index) {
                     return ofA ? scalePlaceOfA(entry_, line, index, plan_.descriptor.scaleByteA)
                                : scalePlaceOfB(entry_, line, index, plan_.descriptor.scaleByteB);
                   })};
  }

  Factor factorA() const {
    Factor a{.type = product_.aType,
             .lines = linesOfA(),
             .sparseInPairs = bitsOf(product_.aType) == 4 && !padsElements(entry_.kind),
             .scales = readScales(true)};
    if (!entry_.sparse) return a;
    const int perHalf = 16 / a.metadataBits();
    a.metadata = readFields(checkLane(TensorProduct::kMetadata, tensorLaneOf(d_)),
                            plan_.quartersOfRow, storedK() / perHalf, 16, [&](int m, int half) {
                              return metadataPlace(entry_, m, half * perHalf,
                                                   plan_.descriptor.sparsitySelector);
                            });
    requireRisingIndices(step_, *a.metadata);
    return a;
  }

  Factor factorB() const {
    return {.type = product_.bType,
            .lines = readShared(TensorProduct::kB, readingOfB(plan_.descriptor), entry_.n),
            .scales = readScales(false)};
  }

  /// The hardware may take an operand from its buffer or from memory, so the two must agree.
  void useCollector(const Lines& lines) const {
    std::optional<Lines>& buffer = cluster_.tensorState->blocks[firstBlock_].collectors.at(
        entry_.weightStationary ? 1 + text_.collector : 0);
    if (text_.usesCollector && buffer != lines)
      step_.unknown("a product may reuse a collector buffer that does not hold its operand");
    buffer = text_.keepsCollector ? std::optional(lines) : std::nullopt;
  }

  bool extendOpenTile(StripId rows, StripId columns) {
    for (OpenTile& tile : cluster_.tensorState->openTiles) {
      if (tile.places != plan_.places || tile.firstBlock != firstBlock_ || tile.address != d_ ||
          tile.type != product_.dType || cluster_.history[tile.event].warp != step_.warp.number)
        continue;
      const TileLists lists = extendLists(
          cluster_, product_, usesD_ ? tile.lists : emptyLists(cluster_, product_), rows, columns);
      if (lists.rows == 0) return false;
      Event event = cluster_.history[tile.event];
      event.moment = step_.warp.knowledge.moment(Agent::TensorCore);
      event.pc = step_.pc;
      tile.event = cluster_.history.add(event);
      tile.lists = lists;
      return true;
    }
    return false;
  }

  /// Finds the words of D, whose write stands for its read too.
  EventId claimD() {
    const TilePlaces& places = *plan_.places;
    const int rowsPerBlock = entry_.m / entry_.ctas;
    EventId event = 0;
    for (int cta = 0; cta < entry_.ctas; ++cta) {
      TensorAccess access(step_, eventOf(Touch::Write), firstBlock_ + cta, d_);
      for (int m = cta * rowsPerBlock; m < (cta + 1) * rowsPerBlock; m += kCellLanes)
        for (const TensorPlace& column : places.columns) {
          const int lane = places.rows[m].lane + column.lane;
          Value* const words = cells_.emplace_back(access.claim(lane, column.column));
          for (int i = 0; usesD_ && i < kCellLanes; ++i)
            words[i] = access.named(words[i], lane + i, column.column);
        }
      event = access.event();
    }
    return event;
  }

  Value& wordOfD(int index) const {
    const int m = index / entry_.n;
    return cells_[m / kCellLanes * entry_.n + index % entry_.n][m % kCellLanes];
  }

  Sums gatherD() const {
    Sums sums(entry_.m * entry_.n);
    const Scalar type = product_.dType;
    const program::Operation times{
        .opcode = program::Opcode::Multiply, .type = type, .source = type};
    for (int i = 0; usesD_ && i < std::ssize(sums); ++i) {
      sums[i].low = extractBits(cluster_.store, wordOfD(i), 0, bitsOf(type));
      if (text_.halvingsOfD != 0)
        sums[i] = operate(cluster_.store, cluster_.setting.options.concrete, times, sums[i],
                          {program::roundTo(type, std::ldexp(1, -text_.halvingsOfD))});
    }
    return sums;
  }

  void scatterD(const Sums& sums) const {
    for (int i = 0; i < std::ssize(sums); ++i)
      wordOfD(i) = product_.dType == Scalar::F16 ? inLowHalf(cluster_.store.half(sums[i].low, 0))
                                                 : sums[i].low;
  }

  const Step& step_;
  Cluster& cluster_;
  const TensorProduct& text_;
  const TensorPlan& plan_;
  const CatalogEntry& entry_;
  const program::Product& product_;
  int firstBlock_;
  std::uint32_t d_;
  bool usesD_;
  std::vector<Value*> cells_;  ///< of D, for each 16 rows and then each column
};

}  // namespace

void multiplyInTensorMemory(const Step& step) {
  requireOneIssuer(step);
  TensorMultiplication(step).perform();
}

}  // namespace layoutcheck::machine::LAYOUTCHECK_WIDTH
