// NVIDIA's ops: mbarriers, TMA, and the products of Hopper and Blackwell.
#include <layoutcheck/ttir/gpu/shared_memory.h>

#include <layoutcheck/ttir/ops/access.h>
#include <layoutcheck/ttir/ops/elementwise.h>
#include <layoutcheck/ttir/ops/products.h>
#include <layoutcheck/ttir/ops/shapes.h>

namespace layoutcheck::ttir {
namespace {

constexpr std::string_view kPredicate = "a predicate";
constexpr std::string_view kTileCoordinate = "the coordinates of a block";

/// The op's scalars of i1, in order.
std::vector<bool> predicatesOf(const Step& step) {
  std::vector<bool> predicates;
  for (const Tensor& each : step.all<Tensor>())
    if (each.rank() == 0 && each.element().bits() == 1)
      predicates.push_back(step.integer(each, kPredicate) != 0);
  return predicates;
}

bool isSwitchedOff(const Step& step) { return predicatesOf(step) == std::vector{false}; }

// Mbarriers.

Mbarrier& mbarrierAt(const Step& step, const MemoryView& view) {
  const auto found = view.allocation->barriers.find(view.cells.numbers()[0]);
  if (found == view.allocation->barriers.end())
    step.fail(machine::FaultKind::Uninitialised, "uses an mbarrier that is not initialised");
  return found->second;
}

void arrive(const Step& step, const MemoryView& view, std::int64_t arrivals, std::int64_t bytes,
            std::span<const FlightId> flights = {}) {
  Mbarrier& barrier = mbarrierAt(step, view);
  barrier.pending -= arrivals;
  barrier.bytes += bytes;
  barrier.tracked.insert(barrier.tracked.end(), flights.begin(), flights.end());
  if (barrier.pending < 0) step.unmodelled("more arrivals at an mbarrier than it counts");
  if (barrier.pending > 0 || barrier.bytes != 0) return;
  barrier.pending = barrier.count;
  barrier.parity = !barrier.parity;
  barrier.finished.insert(barrier.finished.end(), barrier.tracked.begin(), barrier.tracked.end());
  barrier.tracked.clear();
}

void initialiseBarrier(Step& step) {
  if (step.in.grid != step.in.launch.grid)
    step.unmodelled("mbarriers in a cluster of several blocks");
  const MemoryView& view = step.view(0);
  const std::int64_t count = step.number("count");
  view.allocation->barriers[view.cells.numbers()[0]] = {count, count};
}

void invalidateBarrier(Step& step) {
  step.view(0).allocation->barriers.erase(step.view(0).cells.numbers()[0]);
}

void expectBytes(Step& step) {
  if (!isSwitchedOff(step)) arrive(step, step.view(0), 1, step.number("size"));
}

void arriveAtBarrier(Step& step) {
  if (!isSwitchedOff(step)) arrive(step, step.view(0), step.number("count"), 0);
}

void waitAtBarrier(Step& step) {
  if (isSwitchedOff(step)) return;
  Mbarrier& barrier = mbarrierAt(step, step.view(0));
  step.strand.waits = barrier.parity == ((step.integer(1, "the phase of an mbarrier") & 1) != 0);
  if (!step.strand.waits) land(step, std::exchange(barrier.finished, {}));
}

void arriveAfterCopies(Step& step) {
  if (step.has("noIncrement")) step.unmodelled("an arrival of each thread after its copies");
  const Strand::UnderWay& underWay = step.strand.underWay;
  for (const std::vector<FlightId>& group : underWay.copyGroups) {
    std::vector<FlightId>& tracked = mbarrierAt(step, step.view(0)).tracked;
    tracked.insert(tracked.end(), group.begin(), group.end());
  }
  arrive(step, step.view(0), 0, 0, underWay.copies);
}

// TMA.

/// Its memory comes before its barrier in the custom form, and after it in the generic form.
void loadTile(Step& step) {
  if (isSwitchedOff(step)) return;
  const std::vector<MemoryView> views = step.all<MemoryView>();
  step.require(views.size() == 2, "it needs memory and an mbarrier");
  if (step.named("offsets")) step.unmodelled("a copy in the im2col mode");
  const MemoryView &tile = views[step.op.generic ? 1 : 0],
                   &barrier = views[step.op.generic ? 0 : 1];
  Window window =
      descriptorOf(step, 0, {.shape = tile.cells.shape(), .element = tile.allocation->element});
  const bool gathers = step.op.name.ends_with("gather");
  const Addresses from =
      gathers ? rowsOf(step, window, step.tensor(1), step.integer(2, kTileCoordinate))
              : blockOf(step, window, step.integers(1, window.sizes.size(), kTileCoordinate));
  const FlightId flight = takeOff(step);
  writeView(step, tile, loadFrom(step, from), flight);
  arrive(step, barrier, 0, -tile.cells.size() * bytesOf(window.type), {&flight, 1});
}

void storeTile(Step& step) {
  const MemoryView& tile = step.view(step.count() - 1);
  const Window window =
      descriptorOf(step, 0, {.shape = tile.cells.shape(), .element = tile.allocation->element});
  const Addresses to =
      step.op.name.ends_with("scatter")
          ? rowsOf(step, window, step.tensor(1), step.integer(2, kTileCoordinate))
          : blockOf(step, window, step.integers(1, window.sizes.size(), kTileCoordinate));
  const Tensor values =
      readView(step, tile, step.strand.underWay.stores.emplace_back(takeOff(step)));
  if (step.op.name.ends_with("reduce")) return reduceAt(step, window, to, values);
  storeTo(step, to, values);
}

void waitForStores(Step& step) {
  landOldest(step, step.strand.underWay.stores, step.number("pendings"));
}

// Hopper's products.

void multiplyByWarpgroup(Step& step) {
  std::deque<FlightId>& products = step.strand.underWay.products;
  const FlightId flight = products.emplace_back(takeOff(step));
  const auto factor = [&](int i) {
    const auto* view = std::get_if<MemoryView>(&step.operand(i));
    return view != nullptr ? readView(step, *view, flight) : step.tensor(i);
  };
  const Tensor& c = step.tensor(2);
  step.give(product(step, factor(0), factor(1),
                    isSwitchedOff(step) ? Tensor::filled(c.element(), {}, c.shape()) : c));
  if (!step.has("isAsync") && !step.op.name.ends_with("async")) landOldest(step, products, 0);
}

void waitForProducts(Step& step) {
  landOldest(step, step.strand.underWay.products, step.number("pendings"));
  passOn(step);
}

// Blackwell's tensor memory. Its products follow each other in order.

void allocateTensorMemory(Step& step) { step.give(allocate(step)); }

void storeToTensorMemory(Step& step) {
  if (isSwitchedOff(step)) return;
  const std::vector<MemoryView> views = step.all<MemoryView>();
  const std::vector<Tensor> tensors = step.all<Tensor>();
  step.require(!views.empty() && !tensors.empty(), "it needs a tensor and memory");
  writeView(step, views[0], tensors[0]);
}

void loadFromTensorMemory(Step& step) {
  const Tensor loaded = readView(step, step.view(0));
  step.give(loaded);
  const std::string* reduction = step.op.attribute("redOp");
  if (reduction == nullptr) return;
  step.require(loaded.rank() == 2, "it reduces no matrix");
  const Scalar type = loaded.element().type;
  const bool least = reduction->find("min") != std::string::npos;
  const Operation combine{.opcode = least ? Opcode::Minimum : Opcode::Maximum,
                          .type = type,
                          .source = type,
                          .nanWins = step.has("NaN")};
  const Tensor all = step.has("abs") ? apply(step, Opcode::Absolute, {loaded}) : loaded;
  const auto column = [&](std::int64_t j) { return all.slice({0, j}, {all.shape()[0], 1}); };
  Tensor extreme = column(0);
  for (std::int64_t j = 1; j < all.shape()[1]; ++j)
    extreme = apply(step, combine, {extreme, column(j)});
  step.give(extreme.reshaped({all.shape()[0]}), step.op.results.size() - 1);
}

void sliceTensorMemory(Step& step) {
  Shape starts(step.view(0).cells.rank());
  const std::int64_t axis = step.number("dim", std::ssize(starts) - 1);
  step.require(axis >= 0 && axis < std::ssize(starts), "its axis is out of range");
  starts[axis] = step.number(step.op.attribute("N") != nullptr ? "N" : "offset");
  step.give(subview(step, step.view(0), starts));
}

void commitTo(const Step& step, const MemoryView& barrier) {
  std::deque<FlightId>& products = step.strand.underWay.products;
  std::erase_if(products, [&](FlightId id) { return step.in.flights[id].landed; });
  arrive(step, barrier, 1, 0, std::vector(products.begin(), products.end()));
}

void commit(Step& step) {
  if (!isSwitchedOff(step)) commitTo(step, step.view(0));
}

void copyToTensorMemory(Step& step) {
  const MemoryView& to = step.view(1);
  Tensor values = readView(step, step.view(0));
  const Shape& shape = to.cells.shape();
  if (values.shape() != shape) {
    // Scales lie in shared memory as blocks of 32 rows, each with 4 scales of 4 rows of theirs.
    if (shape.size() != 2 || shape[0] % 128 != 0 || shape[1] % 4 != 0 ||
        values.size() != sizeOf(shape))
      step.unmodelled("a copy to tensor memory of this shape");
    values = values.reshaped({shape[0] / 128, shape[1] / 4, 32, 4, 4}).transposed({0, 3, 2, 1, 4});
  }
  // It follows the products that read what it replaces.
  for (std::size_t i = 0; i < to.cells.storedSize(); ++i)
    to.allocation->cells[to.cells.numbers()[i]].reader = 0;
  writeView(step, to, values);
  if (step.count() > 2) commitTo(step, step.view(2));
}

void multiplyInTensorMemory(Step& step) {
  const bool isScaled = step.op.name.ends_with("scaled");
  const std::vector<MemoryView> views = step.all<MemoryView>();
  const std::vector<bool> predicates = predicatesOf(step);
  const std::size_t firstBarrier = isScaled ? 5 : 3;
  step.require(views.size() >= firstBarrier && predicates.size() >= 2, "it lacks an operand");
  if (!predicates[1]) return;
  std::deque<FlightId>& products = step.strand.underWay.products;
  const FlightId flight = products.emplace_back(takeOff(step));
  const auto read = [&](int i) { return readView(step, views[i], flight); };
  const MemoryView& d = views[2];
  const Tensor c = predicates[0] ? readView(step, d, 0, true)
                                 : Tensor::filled(d.allocation->element, {}, d.cells.shape());
  const Tensor a = read(0), b = read(1);
  const Tensor sums = isScaled ? scaledProduct(step, a, read(3), b, read(4), c)
                               : product(step, a, b, c, !step.has("is_unsigned"));
  for (std::size_t i = 0; i < d.cells.storedSize(); ++i)
    d.allocation->cells[d.cells.numbers()[i]].reader = 0;
  writeView(step, d, sums, flight);
  for (std::size_t i = firstBarrier; i < views.size(); ++i) {
    const std::size_t own = i - firstBarrier + 2;
    if (own >= predicates.size() || predicates[own]) commitTo(step, views[i]);
  }
  if (!step.has("is_async") && views.size() == firstBarrier) landOldest(step, products, 0);
}

void packedArithmetic(Step& step) {
  constexpr std::string_view kNames[] = {"add", "sub", "mul", "fma", "min", "max"};
  constexpr Opcode kOpcodes[] = {Opcode::Add,         Opcode::Subtract, Opcode::Multiply,
                                 Opcode::MultiplyAdd, Opcode::Minimum,  Opcode::Maximum};
  const std::optional<std::size_t> which = step.op.generic ? std::nullopt : step.choose("", kNames);
  const Scalar type = step.resultType().element.type;
  const auto operand = [&](int i) {
    if (!which || !isFloat(step.tensor(i).element().type)) step.unmodelled();
    return convert(step, step.tensor(i), type);
  };
  const Tensor a = operand(0), b = operand(1);
  step.give(step.count() == 3 ? apply(step, kOpcodes[*which], {a, b, operand(2)})
                              : apply(step, kOpcodes[*which], {a, b}));
}

void orderThreads(Step&) {}

constexpr OpRow kNvidiaOps[] = {
    {"ttng.init_barrier", initialiseBarrier},
    {"ttng.inval_barrier", invalidateBarrier},
    {"ttng.barrier_expect", expectBytes},
    {"ttng.arrive_barrier", arriveAtBarrier},
    {"ttng.wait_barrier", waitAtBarrier},
    {"ttng.async_copy_mbarrier_arrive", arriveAfterCopies},
    {"ttng.async_tma_copy_global_to_local", loadTile},
    {"ttng.async_tma_gather", loadTile},
    {"ttng.async_tma_copy_local_to_global", storeTile},
    {"ttng.async_tma_scatter", storeTile},
    {"ttng.async_tma_reduce", storeTile},
    {"ttng.async_tma_store_wait", waitForStores},
    {"ttng.tensor_desc_to_tma_ptr", passOn},
    {"ttng.warp_group_dot", multiplyByWarpgroup},
    {"ttng.dot_async", multiplyByWarpgroup},
    {"ttng.warp_group_dot_wait", waitForProducts},
    {"ttng.dot_wait", waitForProducts},
    {"ttng.tmem_alloc", allocateTensorMemory},
    {"ttng.tmem_store", storeToTensorMemory},
    {"ttng.tmem_load", loadFromTensorMemory},
    {"ttng.tmem_subslice", sliceTensorMemory},
    {"ttng.tmem_copy", copyToTensorMemory},
    {"ttng.tc_gen5_mma", multiplyInTensorMemory},
    {"ttng.tc_gen5_mma_scaled", multiplyInTensorMemory},
    {"ttng.tc_gen5_commit", commit},
    {"ttng.packed_arith", packedArithmetic, true},
    {"ttng.tmem_wait", orderThreads},
    {"ttng.fence_async_shared", orderThreads},
    {"ttng.fence_mbarrier_init_release_cluster", orderThreads},
    {"ttng.cluster_arrive", orderThreads},
    {"ttng.cluster_wait", orderThreads},
    {"ttng.cluster_barrier", orderThreads},
};

}  // namespace

OpRows nvidiaOps() { return kNvidiaOps; }

}  // namespace layoutcheck::ttir
