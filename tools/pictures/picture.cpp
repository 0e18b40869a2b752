#include "pictures/picture.h"

#include <layoutcheck/encodings/placement.h>
#include <layoutcheck/hardware/tensor_memory.h>
#include <layoutcheck/support/suggest.h>

#include <fmt/format.h>

#include <algorithm>

namespace layoutcheck::report {
namespace {

// The page's script counts in doubles.
constexpr std::int64_t kMaxDrawnOffset = std::int64_t{1} << 52;

bool fitsPicture(const Shape& sizes) {
  std::int64_t cells = 1;
  for (const std::int64_t size : sizes) {
    if (size < 1) throw Error(fmt::format("cannot draw a dimension of size {}", size));
    if (size > Picture::kMaxCells / cells) return false;
    cells *= size;
  }
  return true;
}

Picture blankPicture(std::string title, Picture::Kind kind, const Shape& shape) {
  Picture picture{.title = std::move(title), .kind = kind, .tooLarge = !fitsPicture(shape)};
  for (const std::int64_t size : shape)
    picture.axes.push_back({axisName(picture.axes.size()).str(), size});
  picture.indexName = kind == Picture::Kind::Memory ? "offset" : "slot";
  return picture;
}

void setMemoryStyle(Picture& picture, const MemoryStyle& memory) {
  if (!isPowerOfTwo(memory.bits) || memory.bits > 128)
    throw Error(fmt::format("an element has 1, 2, 4, ... or 128 bits, not {}", memory.bits));
  if (memory.banks != 32 && memory.banks != 64)
    throw Error(fmt::format("shared memory has 32 or 64 banks, not {}", memory.banks));
  picture.memory = memory;
}

void addPlace(Picture& picture, Picture::Place place) {
  if (place.index >= kMaxDrawnOffset || place.index <= -kMaxDrawnOffset) picture.tooLarge = true;
  picture.places.push_back(place);
}

void nameAxes(Picture& picture, const std::vector<std::string_view>& names) {
  for (std::size_t axis = 0; axis < names.size(); ++axis) picture.axes[axis].name = names[axis];
}

Picture::Kind kindOf(const Layout& layout) {
  if (layout.isDistributed()) return Picture::Kind::Threads;
  return layout.ins()[0].name == kOffset ? Picture::Kind::Memory : Picture::Kind::Indexed;
}

bool isTensorMemory(const Layout& layout) {
  return layout.ins().size() >= 2 && layout.ins()[0].name == kMemoryRow &&
         layout.ins()[1].name == kMemoryColumn;
}

// The index, and then the groups. A lane of tensor memory is drawn as a thread would be.
Names inputsToDraw(const Layout& layout) {
  if (layout.isDistributed()) return {kRegister, kLane, kWarp, kBlock};
  Names inputs = layout.inNames();
  if (isTensorMemory(layout)) std::swap(inputs[0], inputs[1]);
  return inputs;
}

// Within a warp's lanes of tensor memory, a zero basis is a gap and no copy.
Word gapsOf(const Layout& layout, const Words& columns) {
  if (!isTensorMemory(layout)) return 0;
  const int inWarp = std::min(layout.inBits(kMemoryRow), floorLog2(kTensorLanesPerWarp));
  Word gaps = 0;
  for (int bit = 0; bit < layout.inBits(kMemoryColumn) + inWarp; ++bit)
    gaps |= Word(columns[bit] == 0) << bit;
  return gaps;
}

Picture pictureOfBases(std::string title, const Layout& layout, const MemoryStyle& memory) {
  Picture picture = blankPicture(std::move(title), kindOf(layout), layout.shape());
  picture.layout = layout;
  if (picture.kind == Picture::Kind::Memory) setMemoryStyle(picture, memory);
  for (std::size_t axis = 0; axis < picture.axes.size(); ++axis)
    picture.axes[axis].name = layout.outs()[axis].name.str();

  const Names inputs = inputsToDraw(layout);
  if (picture.kind == Picture::Kind::Indexed) picture.indexName = inputs[0].str();
  Words columns;
  for (const Name& input : inputs) {
    for (const Word column : layout.columns(input)) columns.push_back(column);
    if (input != inputs[0]) picture.groups.push_back({input.str(), layout.inSize(input)});
  }
  picture.tooLarge |= layout.inBits() > floorLog2(Picture::kMaxCells);
  if (picture.tooLarge) return picture;

  // All sizes are powers of two, so the row-major number of an element is linear too.
  for (Word& column : columns) column = Word(*picture.elementAt(layout.unpack(column)));
  const int indexBits = layout.inBits(inputs[0]);
  const Word gaps = gapsOf(layout, columns);
  for (Word input = 0; input >> layout.inBits() == 0; ++input) {
    if ((input & gaps) != 0) continue;
    const auto index = std::int64_t(input & lowMask(indexBits));
    addPlace(picture,
             {std::int64_t(input >> indexBits), paddedOffset(picture.memory.padding, index),
              std::int64_t(combine(columns, input))});
  }
  return picture;
}

Picture pictureOfCuteMemory(std::string title, const AnyLayout& layout, const MemoryStyle& memory) {
  const auto offset = [&](const Coordinates& point) { return layout.cute()->at(point); };
  Picture picture = pictureOfOffsets(std::move(title), layout.shape(), offset, memory);
  for (std::size_t axis = 0; axis < picture.axes.size(); ++axis)
    picture.axes[axis].name = fmt::format("mode{}", axis);
  if (layout.isLinear()) picture.layout = layout.linear();
  return picture;
}

// Slot by slot, since some may hold nothing.
Picture pictureOfSlots(std::string title, const Operand& operand) {
  Picture picture = blankPicture(std::move(title), Picture::Kind::Threads, operand.shape);
  picture.inTensorMemory = operand.storage == Storage::TensorMemory;
  const int lanes =
      std::min(picture.inTensorMemory ? kTensorLanes : operand.lanes, operand.activeThreads);
  picture.groups = {{"lane", lanes},
                    {picture.inTensorMemory ? "CTA" : "warp", operand.activeThreads / lanes}};
  operand.forEachSlot([&](int thread, int slot, const Cell& cell) {
    addPlace(picture, {thread, slot, *picture.elementAt(operand.coordinates(cell))});
  });
  nameAxes(picture, operand.dims);
  return picture;
}

// For each element, the sorted places that hold it.
std::vector<Picture::Place> placesByElement(const Picture& picture) {
  std::vector<Picture::Place> places = picture.places;
  std::stable_sort(places.begin(), places.end(),
                   [](const auto& a, const auto& b) { return a.element < b.element; });
  return places;
}

bool comparable(const Picture& a, const Picture& b) {
  const auto sameSize = [](const auto& x, const auto& y) { return x.size == y.size; };
  return a.kind == b.kind && !a.tooLarge && !b.tooLarge &&
         std::equal(a.axes.begin(), a.axes.end(), b.axes.begin(), b.axes.end(), sameSize);
}

}  // namespace

std::int64_t Picture::elements() const {
  std::int64_t count = 1;
  for (const Axis& axis : axes) count *= axis.size;
  return count;
}

Coordinates Picture::coordinates(std::int64_t element) const {
  Coordinates point(axes.size());
  for (std::size_t axis = axes.size(); axis-- > 0; element /= axes[axis].size)
    point[axis] = axes[axis].origin + element % axes[axis].size;
  return point;
}

std::optional<std::int64_t> Picture::elementAt(const Coordinates& coordinates) const {
  if (tooLarge || coordinates.size() != axes.size()) return std::nullopt;
  std::int64_t element = 0;
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    const Word step = Word(coordinates[axis]) - Word(axes[axis].origin);
    if (step >= Word(axes[axis].size)) return std::nullopt;
    element = element * axes[axis].size + std::int64_t(step);
  }
  return element;
}

bool Picture::paintsMarks() const {
  return kind == Kind::Points || marks.empty() || 2 * std::ssize(marks) <= elements();
}

void Picture::mark(const Coordinates& coordinates, std::string why) {
  if (const auto element = elementAt(coordinates)) marks[*element] = std::move(why);
}

Picture pictureOf(std::string title, const AnyLayout& layout, MemoryStyle memory) {
  if (layout.isCuteMemory()) return pictureOfCuteMemory(std::move(title), layout, memory);
  const Operand* operand = layout.operand();
  if (operand && operand->storage == Storage::Descriptor)
    throw Error(fmt::format("{} has no picture: a descriptor gives its layout", operand->name));
  if (operand && (operand->storage == Storage::TensorMemory || !operand->isFull()))
    return pictureOfSlots(std::move(title), *operand);
  if (operand) memory = {.bits = operand->bits};
  memory.padding.assign(layout.padding().begin(), layout.padding().end());
  const auto element = [&](std::int64_t thread, std::int64_t slot) {
    return layout.holds(thread, slot) ? layout.element(thread, slot) : Coordinates{};
  };
  Picture picture =
      layout.whyNotLinear().empty()
          ? pictureOfBases(std::move(title), layout.linear(), memory)
          : pictureOfThreads(std::move(title), layout.shape(),
                             {layout.threads(), layout.slots(), layout.lanes(), element});
  if (operand) nameAxes(picture, operand->dims);
  return picture;
}

Picture pictureOfOffsets(std::string title, const Shape& shape, const OffsetFunction& offset,
                         const MemoryStyle& memory) {
  Picture picture = blankPicture(std::move(title), Picture::Kind::Memory, shape);
  setMemoryStyle(picture, memory);
  for (std::int64_t element = 0; !picture.tooLarge && element < picture.elements(); ++element)
    addPlace(picture, {0, offset(picture.coordinates(element)), element});
  std::sort(picture.places.begin(), picture.places.end());
  return picture;
}

Picture pictureOfThreads(std::string title, const Shape& shape, const ThreadMap& map) {
  Picture picture = blankPicture(std::move(title), Picture::Kind::Threads, shape);
  picture.tooLarge |= !fitsPicture({map.threads, map.slots});
  if (map.lanes < 1) throw Error(fmt::format("a warp cannot have {} lanes", map.lanes));
  picture.groups = {{"lane", std::min(map.lanes, map.threads)},
                    {"warp", (map.threads - 1) / map.lanes + 1}};
  for (std::int64_t thread = 0; !picture.tooLarge && thread < map.threads; ++thread) {
    for (std::int64_t slot = 0; slot < map.slots; ++slot) {
      const Coordinates point = map.element(thread, slot);
      if (point.empty() && !shape.empty()) continue;
      const std::optional<std::int64_t> element = picture.elementAt(point);
      if (!element) {
        throw Error(fmt::format("slot {} of thread {} holds {}, outside the shape {}", slot, thread,
                                toString(point), toString(shape)));
      }
      addPlace(picture, {thread, slot, *element});
    }
  }
  return picture;
}

Picture pictureOfPoints(std::string title, std::vector<Picture::Axis> axes) {
  Shape shape;
  for (const Picture::Axis& axis : axes) shape.push_back(axis.size);
  return {.title = std::move(title), .axes = std::move(axes), .tooLarge = !fitsPicture(shape)};
}

std::vector<std::string> viewNames() { return {"tensor", "threads", "bits", "banks"}; }

View parseView(std::string_view name) {
  const std::vector<std::string> names = viewNames();
  const auto found = std::find(names.begin(), names.end(), name);
  if (found == names.end())
    throw Error(fmt::format("no view '{}'{}", name, didYouMean(name, names)));
  return static_cast<View>(found - names.begin());
}

Figure compare(Picture first, Picture second) {
  Figure figure;
  if (comparable(first, second)) {
    const auto a = placesByElement(first);
    const auto b = placesByElement(second);
    std::int64_t differences = 0;
    auto inA = a.begin();
    auto inB = b.begin();
    for (std::int64_t element = 0; element < first.elements(); ++element) {
      const auto later = [&](const Picture::Place& place) { return place.element > element; };
      const auto endA = std::find_if(inA, a.end(), later);
      const auto endB = std::find_if(inB, b.end(), later);
      if (!std::equal(inA, endA, inB, endB)) {
        first.marks.try_emplace(element);
        second.marks.try_emplace(element);
        ++differences;
      }
      inA = endA;
      inB = endB;
    }
    figure.caption = differences == 0 ? "Every element has the same place in both."
                                      : fmt::format("The two differ in {} of {} elements.",
                                                    differences, first.elements());
  }
  figure.pictures.push_back(std::move(first));
  figure.pictures.push_back(std::move(second));
  return figure;
}

std::string draw(const std::vector<Figure>& figures, std::string_view format, TerminalStyle style) {
  if (format == "svg") return drawSvg(figures);
  return format == "html" ? drawHtml(figures) : drawText(figures, style);
}

}  // namespace layoutcheck::report
