// Descriptors and block pointers.
#include <layoutcheck/ttir/ops/access.h>

#include <layoutcheck/ttir/ops/elementwise.h>

#include <algorithm>
#include <cmath>

namespace layoutcheck::ttir {
namespace {

constexpr std::string_view kCoordinate = "the coordinates of a block";

/// All that have one of `coordinates[d]` along each axis d.
Addresses addressesAt(const Step& step, const Window& window,
                      const std::vector<Shape>& coordinates) {
  const Scalar type = isFloat(window.type) ? window.type : integerType(bitsOf(window.type), false);
  Shape shape;
  for (const Shape& along : coordinates) shape.push_back(std::ssize(along));
  Addresses all{Tensor::filled({Scalar::U64, type}, wordsOf(window.address), shape),
                Tensor::filled({Scalar::U1}, {1}, shape)};
  for (std::size_t d = 0; d < shape.size(); ++d) {
    std::vector<std::uint64_t> offsets, inside;
    for (const std::int64_t coordinate : coordinates[d]) {
      offsets.push_back(static_cast<std::uint64_t>(coordinate) * window.strides[d]);
      inside.push_back(coordinate >= 0 && coordinate < window.sizes[d] ? 1 : 0);
    }
    Shape stored(shape.size(), 1);
    stored[d] = shape[d];
    all.pointers =
        advanced(step, all.pointers, Tensor::ofNumbers({Scalar::U64}, shape, offsets, stored));
    all.mask = applyToIntegers(step, Opcode::And, false,
                               {*all.mask, Tensor::ofNumbers({Scalar::U1}, shape, inside, stored)});
  }
  if (window.padding != Window::Padding::Undefined)
    all.other = constant(type, window.padding == Window::Padding::NaN ? NAN : 0);
  return all;
}

Shape rangeFrom(std::int64_t start, std::int64_t count) { return placesOf({count}, {1}, start); }

}  // namespace

Addresses blockOf(const Step& step, const Window& window, const Shape& starts) {
  step.require(starts.size() == window.sizes.size() && window.block.size() == starts.size(),
               "its coordinates do not fit its block");
  std::vector<Shape> coordinates;
  for (std::size_t d = 0; d < starts.size(); ++d)
    coordinates.push_back(rangeFrom(starts[d], window.block[d]));
  return addressesAt(step, window, coordinates);
}

Addresses rowsOf(const Step& step, const Window& window, const Tensor& rows, std::int64_t column) {
  step.require(window.sizes.size() == 2 && window.block.size() == 2, "it needs two dimensions");
  const Tensor dense = rows.dense();
  Shape chosen;
  for (std::size_t i = 0; i < dense.storedSize(); ++i)
    chosen.push_back(signedValue(step.bitsOf(dense[i], kCoordinate), rows.element().bits()));
  return addressesAt(step, window, {chosen, rangeFrom(column, window.block[1])});
}

Window descriptorOf(const Step& step, int operand, const Type& block) {
  if (const auto* window = std::get_if<Window>(&step.operand(operand))) return *window;
  const auto found = step.in.descriptors.find(step.integer(operand, "an address"));
  if (found == step.in.descriptors.end())
    step.unmodelled("a descriptor that neither the launch nor the kernel makes");
  Window window = found->second;
  const Scalar type = block.element.type;
  window.type = isFloat(type) ? type : integerType(bitsOf(type), block.isSigned);
  window.block = block.shape;
  if (window.block.size() < window.sizes.size())
    window.block.insert(window.block.begin(), window.sizes.size() - window.block.size(), 1);
  return window;
}

namespace {

/// From a pointer, the sizes and the strides.
Window windowFrom(const Step& step, const Type& type) {
  const std::size_t rank = type.shape.size();
  const Scalar element = type.element.type;
  return {.address = static_cast<std::uint64_t>(step.integer(0, "an address")),
          .type = isFloat(element) ? element : integerType(bitsOf(element), type.isSigned),
          .sizes = step.integers(1, rank, "the size of a tensor"),
          .strides = step.integers(1 + static_cast<int>(rank), rank, "a stride"),
          .block = type.shape};
}

void makeDescriptor(Step& step) {
  constexpr std::string_view kPaddings[] = {"", "zero", "nan"};
  Window window = windowFrom(step, step.resultType());
  if (step.choose("padding", kPaddings) == 2) window.padding = Window::Padding::NaN;
  step.give(window);
}

void makeBlockPointer(Step& step) {
  Window window = windowFrom(step, step.resultType());
  const std::size_t rank = window.block.size();
  window.starts = step.integers(1 + 2 * static_cast<int>(rank), rank, kCoordinate);
  step.give(window);
}

void advanceBlockPointer(Step& step) {
  Window window = step.window(0);
  const Shape by = step.integers(1, window.starts.size(), kCoordinate);
  for (std::size_t d = 0; d < by.size(); ++d) window.starts[d] += by[d];
  step.give(window);
}

void reinterpretDescriptor(Step& step) { step.give(descriptorOf(step, 0, step.resultType())); }

void loadBlock(Step& step) {
  const Type& type = step.resultType();
  const Window window = descriptorOf(step, 0, type);
  const Tensor block =
      loadFrom(step, blockOf(step, window, step.integers(1, window.sizes.size(), kCoordinate)));
  step.require(block.size() == sizeOf(type.shape), "its result has another size than its block");
  step.give(block.reshaped(type.shape));
}

/// The custom form has the values after the coordinates, and the generic form before them.
void writeBlock(Step& step) {
  const Tensor& values = step.tensor(step.op.generic ? 1 : step.count() - 1);
  const Window window =
      descriptorOf(step, 0, {.shape = values.shape(), .element = values.element()});
  const Addresses block = blockOf(
      step, window, step.integers(step.op.generic ? 2 : 1, window.sizes.size(), kCoordinate));
  if (step.op.name.ends_with("reduce")) return reduceAt(step, window, block, values);
  storeTo(step, block, values);
}

Addresses rowsAskedFor(const Step& step) {
  return rowsOf(step, step.window(0), step.tensor(1), step.integer(2, kCoordinate));
}

void gatherRows(Step& step) { step.give(loadFrom(step, rowsAskedFor(step))); }
void scatterRows(Step& step) { storeTo(step, rowsAskedFor(step), step.tensor(3)); }

/// Its lists are innermost first, and its strides are in bytes.
void makeTensorMap(Step& step) {
  constexpr int kBytes[] = {1, 2, 4, 4, 8, 8, 2, 4, 4, 8, 2};
  const std::size_t rank = (step.count() - 1) / 4;
  const std::int64_t type = step.number("elem_type");
  if (rank == 0 || type < 0 || type >= std::ssize(kBytes) || step.number("interleave_layout") != 0)
    step.unmodelled("a tensor map that is interleaved or padded");
  const auto list = [&](std::size_t which, std::size_t count) {
    Shape items = step.integers(static_cast<int>(2 + which * rank), count, "a tensor map");
    std::ranges::reverse(items);
    return items;
  };
  Window window{
      .address = static_cast<std::uint64_t>(step.integer(1, "an address")),
      .sizes = list(1, rank),
      .strides = list(2, rank - 1),
      .padding = step.number("fill_mode") != 0 ? Window::Padding::NaN : Window::Padding::Zero};
  for (std::int64_t& stride : window.strides) stride /= kBytes[type];
  window.strides.push_back(1);
  step.in.descriptors[step.integer(0, "an address")] = window;
}

/// Only tensor maps are kept there, by their addresses.
void allocateScratch(Step& step) {
  constexpr std::uint64_t kFirstScratch = std::uint64_t{1} << 41;
  step.give(
      Tensor::filled(step.resultType().element,
                     wordsOf(kFirstScratch + (std::uint64_t{step.in.time} << 12) % kFirstScratch)));
}

void acquireTensorMap(Step&) {}

constexpr OpRow kWindowOps[] = {
    {"tt.make_tensor_ptr", makeBlockPointer, true},
    {"tt.advance", advanceBlockPointer, true},
    {"tt.make_tensor_descriptor", makeDescriptor, true},
    {"tt.reinterpret_tensor_descriptor", reinterpretDescriptor},
    {"ttng.reinterpret_tensor_descriptor", reinterpretDescriptor},
    {"tt.descriptor_load", loadBlock},
    {"tt.experimental_descriptor_load", loadBlock},
    {"tt.descriptor_store", writeBlock},
    {"tt.experimental_descriptor_store", writeBlock},
    {"tt.descriptor_reduce", writeBlock},
    {"tt.descriptor_gather", gatherRows},
    {"tt.experimental_descriptor_gather", gatherRows},
    {"tt.descriptor_scatter", scatterRows},
    {"tt.experimental_descriptor_scatter", scatterRows},
    {"ttng.tensormap_create", makeTensorMap},
    {"tt.experimental_tensormap_create", makeTensorMap},
    {"ttng.tensormap_fenceproxy_acquire", acquireTensorMap},
    {"tt.experimental_tensormap_fenceproxy_acquire", acquireTensorMap},
    {"ttg.global_scratch_alloc", allocateScratch},
};

}  // namespace

OpRows windowOps() { return kWindowOps; }

}  // namespace layoutcheck::ttir
