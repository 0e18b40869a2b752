#include "pictures/grid.h"

#include <layoutcheck/support/source.h>

#include <layoutcheck/hardware/tensor_memory.h>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

namespace layoutcheck::report {
namespace {

using PictureKind = Picture::Kind;

constexpr int kHues = 12;
// No power of two is a multiple of five, so numbers that differ in one bit differ in shade.
constexpr int kShades = 5;
constexpr std::int64_t kWrappedColumns = 32;
constexpr std::int64_t kMaxGridCells = 4 * Picture::kMaxCells;

int colourOf(std::int64_t hue, std::int64_t shade) {
  return hue % kHues * kShades + shade % kShades;
}

// Warps get hues and lanes get shades. A single warp has the hues to itself.
int groupColour(const Picture& picture, std::int64_t group) {
  const std::int64_t lanes = picture.inTensorMemory   ? kTensorLanesPerWarp
                             : picture.groups.empty() ? 1
                                                      : picture.groups[0].size;
  const bool oneWarp = picture.places.back().group < lanes;
  return oneWarp ? colourOf(group, group / kHues) : colourOf(group / lanes, group % lanes);
}

// Shared memory is drawn in lines, each of which crosses the banks once.
std::int64_t lineLength(const MemoryStyle& memory) { return memory.banks * 32 / memory.bits; }
std::int64_t placeInLine(const MemoryStyle& memory, std::int64_t offset) {
  return offset & (lineLength(memory) - 1);
}

int placeColour(const Picture& picture, const Picture::Place& place) {
  if (picture.kind != PictureKind::Memory) return groupColour(picture, place.group);
  const std::int64_t bank = placeInLine(picture.memory, place.index) * picture.memory.bits / 32;
  return colourOf(bank / 4, bank % 4);
}

// By the first coordinate, which is the thread or the row in most maps, or by an offset's row.
// Pale, so that marks stand out.
int valueColour(const Coordinates& value, std::int64_t columns) {
  if (value.empty() || value[0] < 0) return Grid::kNone;
  return colourOf(value.size() == 1 ? value[0] / columns : value[0], 0);
}

bool hasGroups(const Picture& picture) { return picture.places.back().group > 0; }

std::string placeLabel(const Picture& picture, const Picture::Place& place) {
  if (picture.kind == PictureKind::Threads)
    return fmt::format("{}{}:{}", picture.holderLetter(), place.group, place.index);
  if (hasGroups(picture)) return fmt::format("{}:{}", place.group, place.index);
  return std::to_string(place.index);
}

std::vector<std::string> axisNames(const std::vector<Picture::Axis>& axes) {
  std::vector<std::string> names;
  for (const Picture::Axis& axis : axes) names.push_back(axis.name);
  return names;
}

std::string groupName(const Picture& picture) {
  if (picture.kind == PictureKind::Threads) return std::string(picture.holderName());
  return fmt::format("{}", fmt::join(axisNames(picture.groups), "+"));
}

std::vector<std::string> countedLabels(std::int64_t count, std::int64_t first = 0) {
  std::vector<std::string> labels;
  for (std::int64_t step = 0; step < count; ++step) labels.push_back(std::to_string(first + step));
  return labels;
}

void labelByCoordinates(Grid& grid, const Picture& picture) {
  grid.labelOf = [&picture](const Grid::Cell& cell, std::size_t) -> std::string {
    if (cell.element == Grid::kNone) return "";
    return fmt::format("{}", fmt::join(picture.coordinates(cell.element), ","));
  };
}

std::string tensorCaption(const Picture& picture) {
  const std::vector<std::string> names = axisNames(picture.axes);
  std::string text =
      names.size() < 2 ? ""
                       : fmt::format("{} down, {} across. ",
                                     fmt::join(names.begin(), names.end() - 1, ","), names.back());
  if (picture.kind == PictureKind::Points) return text + picture.indexName;
  const bool grouped = picture.kind == PictureKind::Threads || hasGroups(picture);
  text += fmt::format("Each element's {}{}", grouped ? groupName(picture) + ":" : "",
                      picture.indexName);
  return text + (picture.kind == PictureKind::Memory ? ", coloured by bank." : ".");
}

Grid tensorGrid(const Picture& picture) {
  Grid grid{.view = View::Tensor, .caption = tensorCaption(picture)};
  const Picture::Axis last = picture.axes.empty() ? Picture::Axis{} : picture.axes.back();
  const bool wrapped = picture.axes.size() < 2;
  const std::int64_t columns = wrapped ? std::min(last.size, kWrappedColumns) : last.size;
  grid.columnLabels = countedLabels(columns, wrapped ? 0 : last.origin);
  for (std::int64_t element = 0; element < picture.elements(); element += columns) {
    Coordinates start = picture.coordinates(element);
    if (!wrapped) start.pop_back();
    grid.rowLabels.push_back(fmt::format("{}", fmt::join(start, ",")));
  }

  grid.cells.resize(grid.rows() * grid.columns());
  for (std::int32_t element = 0; element < picture.elements(); ++element)
    grid.cells[element].element = element;
  std::vector<const Picture::Place*> lowest(grid.cells.size());
  for (const Picture::Place& place : picture.places) {
    if (lowest[place.element]) continue;
    lowest[place.element] = &place;
    grid.cells[place.element].colour = placeColour(picture, place);
  }
  for (std::size_t element = 0; element < picture.values.size(); ++element)
    grid.cells[element].colour = valueColour(picture.values[element], columns);
  grid.labelOf = [&picture, lowest = std::move(lowest)](const Grid::Cell& cell, std::size_t at) {
    if (at < picture.values.size() && !picture.values[at].empty())
      return fmt::format("{}", fmt::join(picture.values[at], ","));
    if (lowest[at]) return placeLabel(picture, *lowest[at]);
    return std::string(cell.element == Grid::kNone ? "" : ".");
  };
  return grid;
}

std::int64_t slotCount(const Picture& picture) {
  return std::ranges::max(picture.places, {}, &Picture::Place::index).index + 1;
}

Grid threadsGrid(const Picture& picture) {
  const Picture::Place& last = picture.places.back();
  Grid grid{.view = View::Threads,
            .caption = fmt::format("{}{} across. The element that each holds.",
                                   picture.groups.empty() ? "" : groupName(picture) + " down, ",
                                   picture.indexName),
            .rowLabels = countedLabels(last.group + 1),
            .columnLabels = countedLabels(slotCount(picture))};
  if (picture.kind == PictureKind::Threads)
    for (std::string& label : grid.rowLabels) label.insert(0, 1, picture.holderLetter());
  grid.cells.resize(grid.rows() * grid.columns());
  for (const Picture::Place& place : picture.places) {
    grid.cells[place.group * grid.columns() + place.index] = {std::int32_t(place.element),
                                                              placeColour(picture, place)};
  }
  labelByCoordinates(grid, picture);
  return grid;
}

// The axis along which neighbours in memory first differ.
std::size_t contiguousAxis(const Picture& picture) {
  const Coordinates first = picture.coordinates(picture.places.front().element);
  const Coordinates next = picture.coordinates(picture.places[picture.places.size() > 1].element);
  const auto axis = std::mismatch(first.begin(), first.end(), next.begin()).first - first.begin();
  return std::min<std::size_t>(axis, first.size() - 1);
}

// Lines that hold nothing are left out, so a large stride costs no room.
std::optional<Grid> banksGrid(const Picture& picture) {
  if (picture.axes.empty()) return std::nullopt;
  const MemoryStyle& memory = picture.memory;
  const std::size_t axis = contiguousAxis(picture);
  const std::int64_t vector = 128 / memory.bits;
  Grid grid{
      .view = View::Banks,
      .caption = fmt::format("Offsets down, banks across, for {}-bit elements. A colour is 16 "
                             "bytes of {}.",
                             memory.bits, picture.axes[axis].name)};
  for (std::int64_t column = 0; column < lineLength(memory); ++column) {
    const std::int64_t bit = column * memory.bits;
    grid.columnLabels.push_back(bit % 32 == 0 ? fmt::format("b{}", bit / 32) : "");
  }
  Picture::Place line{.group = -1};
  for (const Picture::Place& place : picture.places) {
    const std::int64_t column = placeInLine(memory, place.index);
    if (const Picture::Place start{place.group, place.index - column}; start != line) {
      line = start;
      grid.rowLabels.push_back(placeLabel(picture, line));
      if (grid.rows() * grid.columns() > kMaxGridCells) return std::nullopt;
      grid.cells.resize(grid.rows() * grid.columns());
    }
    Grid::Cell& cell = grid.cells[(grid.rows() - 1) * grid.columns() + column];
    const std::int64_t chunk = picture.coordinates(place.element)[axis] / vector;
    if (cell.element == Grid::kNone)
      cell = {std::int32_t(place.element), colourOf(chunk, chunk / kHues + 2)};
  }
  labelByCoordinates(grid, picture);
  return grid;
}

Grid bitsGrid(const Layout& layout) {
  Grid grid{.view = View::Bits};
  std::vector<int> colours;
  std::vector<std::string> legend;
  for (const Dim& in : layout.ins()) {
    if (in.bits == 0) continue;
    // A column is headed by its input's initial, unless two inputs share one.
    const std::string name = in.name.str();
    const auto alike = [&](const Dim& other) {
      return other.name.view().starts_with(name.substr(0, 1));
    };
    const bool unique = std::count_if(layout.ins().begin(), layout.ins().end(), alike) == 1;
    const std::string heading =
        unique && name[0] >= 'a' && name[0] <= 'z' ? name.substr(0, 1) : name;
    for (int bit = 0; bit < in.bits; ++bit) {
      grid.columnLabels.push_back(heading + std::to_string(bit));
      colours.push_back(colourOf(legend.size(), 3));
    }
    legend.push_back(name);
  }
  grid.caption =
      fmt::format("Bits of {} across. Each flips the output bits that have a 1.",
                  legend.empty() ? "no input" : fmt::format("{}", fmt::join(legend, ", ")));
  for (const Dim& out : layout.outs()) {
    for (int bit = 0; bit < out.bits; ++bit) {
      for (std::size_t column = 0; column < grid.columns(); ++column) {
        const bool set = layout.columns()[column] >> grid.rows() & 1;
        grid.cells.push_back({.colour = set ? colours[column] : Grid::kNone});
      }
      grid.rowLabels.push_back(fmt::format("{}[{}]", out.name.view(), bit));
    }
  }
  grid.labelOf = [](const Grid::Cell& cell, std::size_t) {
    return cell.colour == Grid::kNone ? "." : "1";
  };
  return grid;
}

std::optional<Grid> gridOf(const Picture& picture, View view) {
  if (view == View::Bits)
    return picture.layout ? std::optional(bitsGrid(*picture.layout)) : std::nullopt;
  if (picture.tooLarge) return std::nullopt;
  if (view == View::Tensor) return tensorGrid(picture);
  if (picture.kind == PictureKind::Points) return std::nullopt;
  if (picture.kind == PictureKind::Memory)
    return view == View::Banks ? banksGrid(picture) : std::nullopt;
  return view == View::Threads ? std::optional(threadsGrid(picture)) : std::nullopt;
}

std::string countOf(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string summaryOf(const Picture& picture) {
  Shape shape;
  for (const Picture::Axis& axis : picture.axes) shape.push_back(axis.size);
  std::string text = shape.empty() ? "a scalar" : fmt::format("{}", fmt::join(shape, "x"));
  if (picture.tooLarge) return text + ", too large to draw element by element";
  if (picture.kind == PictureKind::Threads) {
    const Picture::Place& last = picture.places.back();
    text += fmt::format(", {} of {}", countOf(last.group + 1, picture.holderName()),
                        countOf(slotCount(picture), "slot"));
  }
  if (picture.kind != PictureKind::Points) {
    std::vector<std::int32_t> copies(picture.elements());
    for (const Picture::Place& place : picture.places) ++copies[place.element];
    const std::int32_t most = *std::max_element(copies.begin(), copies.end());
    const std::int64_t missing = std::count(copies.begin(), copies.end(), 0);
    if (most > 1) text += fmt::format(", the lowest of {} copies shown", most);
    if (missing > 0) text += fmt::format(", {} without a place", countOf(missing, "element"));
  }
  if (!picture.marks.empty()) text += fmt::format(", {} marked", picture.marks.size());
  return text;
}

std::size_t widestOf(const std::vector<std::string>& labels) {
  std::size_t width = 0;
  for (const std::string& label : labels) width = std::max(width, characterCount(label));
  return width;
}

}  // namespace

std::size_t characterCount(std::string_view text) {
  return std::count_if(text.begin(), text.end(), startsCharacter);
}

std::size_t Grid::cellWidth() const {
  std::size_t width = widestOf(columnLabels);
  for (std::size_t at = 0; at < cells.size(); ++at)
    width = std::max(width, labelOf(cells[at], at).size());
  return width;
}

std::size_t Grid::rowLabelWidth() const { return widestOf(rowLabels); }

std::vector<Panel> panelsOf(const Figure& figure) {
  static const std::vector<View> kAll{View::Tensor, View::Threads, View::Banks, View::Bits};
  std::vector<Panel> panels;
  bool drawn = figure.views.empty() || figure.pictures.empty();
  for (const Picture& picture : figure.pictures) {
    Panel& panel = panels.emplace_back(Panel{&picture, summaryOf(picture), {}});
    for (const View view : figure.views.empty() || picture.tooLarge ? kAll : figure.views) {
      if (std::optional<Grid> grid = gridOf(picture, view)) panel.grids.push_back(std::move(*grid));
    }
    drawn |= picture.tooLarge || !panel.grids.empty();
  }
  if (drawn) return panels;
  throw Error(
      fmt::format("there is no '{}' view here: 'threads' needs a layout of registers, 'banks' one "
                  "of memory, and 'bits' a linear one",
                  viewNames()[std::size_t(figure.views[0])]));
}

const std::vector<std::uint32_t>& palette() {
  static const std::vector<std::uint32_t> kColours = [] {
    std::vector<std::uint32_t> colours;
    for (int index = 0; index < kHues * kShades; ++index) {
      // Hues go round in steps of 5/12, so that neighbours are far apart.
      const int hue = (7 + index / kShades * 5) % kHues;
      const double light = 0.90 - 0.06 * (index % kShades);
      std::uint32_t colour = 0;
      for (const int phase : {0, 8, 4}) {
        const int sector = (phase + hue) % kHues;
        const double level =
            light - 0.62 * (1 - light) * std::clamp(std::min(sector - 3, 9 - sector), -1, 1);
        colour = colour << 8 | std::uint32_t(std::lround(255 * level));
      }
      colours.push_back(colour);
    }
    return colours;
  }();
  return kColours;
}

}  // namespace layoutcheck::report
