#include <layoutcheck/ttir/gpu/shared_memory.h>

#include <layoutcheck/ttir/ops/access.h>
#include <layoutcheck/ttir/ops/elementwise.h>
#include <layoutcheck/ttir/ops/shapes.h>

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

namespace layoutcheck::ttir {
namespace {

constexpr std::string_view kOtherType = "memory that was last written as another type";

void requireLanded(const Step& step, FlightId id, std::string_view verb,
                   std::string_view otherVerb) {
  const Flight& flight = step.in.flights[id];
  if (flight.landed) return;
  const program::Site other = step.in.siteOf(flight.op);
  throw machine::Fault{
      machine::FaultKind::Race,
      step.sentence(fmt::format("{} memory that the {} of line {} may still be {}", verb,
                                other.instruction, other.best().line, otherVerb)) +
          "\nNothing has waited for that.",
      {step.site(), other}};
}

void forgetCells(const Step& step, Allocation& allocation, std::uint64_t first,
                 std::uint64_t last) {
  const WideValue lost = step.unknowable(allocation.element.type, kOtherType);
  for (std::uint64_t cell = first; cell <= last; ++cell) allocation.cells[cell].value = lost;
}

/// Cells `first` to `last` are written, through `writer` if that is an alias of them.
void overwriteAliases(const Step& step, Allocation& allocation, std::uint64_t first,
                      std::uint64_t last, const Allocation* writer) {
  for (Allocation::Alias& alias : allocation.aliases) {
    if (alias.allocation.get() == writer || alias.last < first || alias.first > last) continue;
    if (std::exchange(alias.isLive, false))
      forgetCells(step, *alias.allocation, 0, alias.allocation->cells.size() - 1);
  }
}

std::pair<std::uint64_t, std::uint64_t> rangeOf(const Tensor& cells) {
  const auto [first, last] = std::ranges::minmax(std::span(cells.numbers(), cells.storedSize()));
  return {first, last};
}

void noteWrite(const Step& step, const MemoryView& view) {
  Allocation& allocation = *view.allocation;
  if (!allocation.aliases.empty()) {
    const auto [first, last] = rangeOf(view.cells);
    overwriteAliases(step, allocation, first, last, nullptr);
  }
  const std::shared_ptr<Allocation> whole = allocation.aliased.lock();
  if (!whole) return;
  for (Allocation::Alias& alias : whole->aliases) {
    if (alias.allocation != view.allocation || std::exchange(alias.isLive, true)) continue;
    overwriteAliases(step, *whole, alias.first, alias.last, &allocation);
    forgetCells(step, *whole, alias.first, alias.last);
  }
}

MemoryView wholeView(std::shared_ptr<Allocation> allocation, const Shape& shape) {
  std::vector<std::uint64_t> cells(sizeOf(shape));
  std::iota(cells.begin(), cells.end(), 0);
  return {std::move(allocation), Tensor::ofNumbers({}, shape, std::move(cells))};
}

std::shared_ptr<Allocation> allocationOf(const Type& type, WideValue contents) {
  return std::make_shared<Allocation>(
      Allocation{type.element, std::vector<Allocation::Cell>(sizeOf(type.shape), {contents})});
}

}  // namespace

FlightId takeOff(const Step& step) {
  step.in.flights.push_back({step.index});
  return static_cast<FlightId>(step.in.flights.size() - 1);
}

void land(const Step& step, std::span<const FlightId> flights) {
  for (const FlightId id : flights) step.in.flights[id].landed = true;
}

void landOldest(const Step& step, std::deque<FlightId>& flights, std::int64_t kept) {
  for (; std::ssize(flights) > std::max<std::int64_t>(kept, 0); flights.pop_front())
    step.in.flights[flights.front()].landed = true;
}

MemoryView allocate(const Step& step) {
  step.in.run.managesMemory = true;
  const Type& type = step.resultType();
  MemoryView view = wholeView(
      allocationOf(type,
                   step.undefined(type.element.type, "memory that was allocated and not written")),
      type.shape);
  if (step.count() > 0) writeView(step, view, step.tensor(0));
  return view;
}

Tensor readView(const Step& step, const MemoryView& view, FlightId flight, bool inOrder) {
  std::vector<WideValue> values(view.cells.storedSize());
  for (std::size_t i = 0; i < values.size(); ++i) {
    Allocation::Cell& cell = view.allocation->cells[view.cells.numbers()[i]];
    if (!inOrder) requireLanded(step, cell.writer, "reads", "writing");
    if (flight != 0) cell.reader = flight;
    values[i] = cell.value;
  }
  return Tensor::ofValues(view.allocation->element, view.cells.shape(), values);
}

void writeView(const Step& step, const MemoryView& view, const Tensor& values, FlightId flight) {
  step.require(values.size() == view.cells.size() &&
                   values.element().bits() == view.allocation->element.bits(),
               "its values do not fit its memory");
  noteWrite(step, view);
  const Tensor dense = values.dense();
  for (std::size_t i = 0; i < dense.storedSize(); ++i) {
    Allocation::Cell& cell = view.allocation->cells[view.cells.numbers()[i]];
    requireLanded(step, cell.reader, "writes", "reading");
    cell = {dense[i], flight, 0};
  }
}

MemoryView subview(const Step& step, const MemoryView& view, const Shape& starts) {
  const Shape& shape = step.resultType().shape;
  step.require(std::ssize(starts) == view.cells.rank() && shape.size() <= starts.size(),
               "its offsets do not fit its memory");
  Shape whole(starts.size() - shape.size(), 1);
  whole.insert(whole.end(), shape.begin(), shape.end());
  const std::optional<Tensor> cells = sliceWithin(view.cells, starts, whole);
  if (!cells) step.fail(machine::FaultKind::OutOfBounds, "takes a view outside its allocation");
  return {view.allocation, cells->dense().reshaped(shape).dense()};
}

namespace {

constexpr std::string_view kOffset = "an offset in shared memory";

void allocateShared(Step& step) { step.give(allocate(step)); }
void loadShared(Step& step) { step.give(readView(step, step.view(0))); }
void storeShared(Step& step) { writeView(step, step.view(1), step.tensor(0)); }
void deallocate(Step&) {}

void indexView(Step& step) {
  Shape starts(step.view(0).cells.rank());
  step.require(!starts.empty(), "its memory has no axis");
  starts[0] = step.integer(1, kOffset);
  step.give(subview(step, step.view(0), starts));
}

void sliceView(Step& step) {
  const bool isStatic = step.count() == 1;
  step.give(
      subview(step, step.view(0),
              isStatic ? step.numbers("offsets") : step.integers(1, step.count() - 1, kOffset)));
}

void transposeView(Step& step) {
  step.give(
      MemoryView{step.view(0).allocation, transposedAsAsked(step, step.view(0).cells).dense()});
}

void reshapeView(Step& step) {
  step.give(MemoryView{step.view(0).allocation, reshapedAsAsked(step, step.view(0).cells).dense()});
}

/// It serves as memory of its own. What was written as one type is unknown as another.
void reinterpretView(Step& step) {
  const MemoryView& view = step.view(0);
  const Type& type = step.resultType();
  if (!view.allocation->aliased.expired()) step.unmodelled("memory that is reinterpreted twice");
  const auto [first, last] = rangeOf(view.cells);
  std::vector<Allocation::Alias>& aliases = view.allocation->aliases;
  auto same = std::ranges::find_if(aliases, [&, from = first](const Allocation::Alias& alias) {
    return alias.first == from && alias.type == type.text;
  });
  if (same == aliases.end()) {
    same =
        aliases.insert(same, {std::string(type.text), first, last,
                              allocationOf(type, step.unknowable(type.element.type, kOtherType))});
    same->allocation->aliased = view.allocation;
  }
  step.give(wholeView(same->allocation, type.shape));
}

/// The cells that the indices choose along the op's axis.
MemoryView chosenCells(const Step& step, const Tensor& indices) {
  constexpr Value kNoCell = UINT32_MAX;
  const MemoryView& view = step.view(0);
  const Tensor cells =
      gatheredAlong(step, view.cells, indices, step.axis(view.cells.rank()), {kNoCell});
  if (rangeOf(cells).second == kNoCell)
    step.fail(machine::FaultKind::OutOfBounds, "has an index outside its shared memory");
  return {view.allocation, cells};
}

void gatherShared(Step& step) { step.give(readView(step, chosenCells(step, step.tensor(1)))); }

void scatterShared(Step& step) {
  const MemoryView chosen = chosenCells(step, step.tensor(step.op.generic ? 2 : 1));
  const Tensor values = step.tensor(step.op.generic ? 1 : 2).dense();
  writeView(step, chosen, values);
  const Tensor kept = readView(step, chosen);
  for (std::size_t i = 0; i < kept.storedSize(); ++i)
    if (kept[i] != values[i]) step.unmodelled("a scatter of several values to one place");
}

void copyToShared(Step& step) {
  Addresses from{step.tensor(0)};
  if (step.count() > 2) from.mask = step.tensor(2);
  from.other =
      step.count() > 3 ? step.tensor(3) : Tensor::filled(step.view(1).allocation->element, {});
  // AMD's passes count instructions in place of groups, so only its compiled code tells.
  const FlightId flight = step.in.isForNvidia() ? takeOff(step) : 0;
  writeView(step, step.view(1), loadFrom(step, from), flight);
  step.strand.underWay.copies.push_back(flight);
}

void commitCopies(Step& step) {
  step.strand.underWay.copyGroups.push_back(std::exchange(step.strand.underWay.copies, {}));
}

void waitForCopies(Step& step) {
  std::deque<std::vector<FlightId>>& groups = step.strand.underWay.copyGroups;
  for (; std::ssize(groups) > std::max<std::int64_t>(step.number("num", 0), 0); groups.pop_front())
    land(step, groups.front());
}

/// Each partition is a strand. They all take the same values, and the op ends when all have.
void specialiseWarps(Step& step) {
  struct Team {
    std::size_t running = 0;
    Data results;
  };
  Interpreter& in = step.in;
  if (step.op.generic) step.unmodelled("specialised warps in the generic form");
  const auto team = step.memo([] { return std::make_shared<Team>(); });
  const std::size_t partitions = step.op.regions.size();
  if (std::exchange(step.strand.hasStartedTeam, true)) {
    step.strand.waits = team->running > 0;
    step.strand.hasStartedTeam = step.strand.waits;
    if (!step.strand.waits) step.giveAll(std::move(team->results));
    return;
  }
  team->running = partitions;
  for (std::size_t i = 0; i < partitions; ++i) {
    Strand& strand = in.strands.emplace_back(Strand{step.strand.values});
    // The default partition is the same warps, which may have operations in flight.
    if (i == 0) std::swap(strand.underWay, step.strand.underWay);
    in.enter(strand, step.region(i), i == 0 ? Data{} : step.operands(),
             [team, i, &starter = step.strand](Strand& ended, Data yielded) {
               --team->running;
               if (i != 0) return;
               team->results = std::move(yielded);
               std::swap(ended.underWay, starter.underWay);
             });
  }
  step.strand.waits = true;
}

constexpr OpRow kSharedMemoryOps[] = {
    {"ttg.local_alloc", allocateShared, true},
    {"ttg.local_dealloc", deallocate},
    {"ttg.local_load", loadShared, true},
    {"ttg.local_store", storeShared},
    {"ttg.local_gather", gatherShared, true},
    {"ttg.local_scatter", scatterShared},
    {"ttg.memdesc_index", indexView, true},
    {"ttg.memdesc_subview", sliceView, true},
    {"ttg.memdesc_subslice", sliceView, true},
    {"ttg.memdesc_trans", transposeView, true},
    {"ttg.memdesc_reshape", reshapeView, true},
    {"ttg.memdesc_reinterpret", reinterpretView},
    {"ttg.async_copy_global_to_local", copyToShared},
    {"ttg.async_commit_group", commitCopies},
    {"ttg.async_wait", waitForCopies},
    {"ttg.warp_specialize", specialiseWarps},
};

}  // namespace

OpRows sharedMemoryOps() { return kSharedMemoryOps; }

}  // namespace layoutcheck::ttir
