// How a TiledCopy or a TiledMMA spreads a tensor over its threads.
#include <layoutcheck/encodings/cute_algebra.h>

#include <layoutcheck/encodings/cute/parser.h>
#include <layoutcheck/encodings/cute/tree.h>

#include <fmt/format.h>

#include <algorithm>

namespace layoutcheck::cute {
namespace {

/// The lines of the form "label: value". C++ and the DSL have other labels for the same things.
class PrintedFields {
 public:
  explicit PrintedFields(std::string_view text) : text_(text), scanner_(text, "<cute>") {}

  bool has(std::string_view label) const { return text_.find(label) != std::string_view::npos; }

  encodings::Scanner& after(std::string_view cpp, std::string_view dsl) {
    const std::string_view label = has(cpp) ? cpp : dsl;
    if (!has(label)) scanner_.failAt(0, fmt::format("the line '{}' or '{}' is missing", cpp, dsl));
    scanner_.moveTo(text_.find(label) + label.size());
    scanner_.expect(':');
    return scanner_;
  }

  CuteLayout layout(std::string_view cpp, std::string_view dsl, std::size_t modes) {
    const std::size_t start = after(cpp, dsl).position();
    CuteLayout read = readLayout(scanner_);
    if (read.modes.size() != modes || !read.stages.empty() || !read.origin.empty())
      scanner_.failAt(start, fmt::format("expected a plain layout with {} modes", modes));
    return read;
  }

  std::vector<Tiler> tilers(std::string_view cpp, std::string_view dsl, std::size_t count = 0) {
    const std::size_t start = after(cpp, dsl).position();
    Tiler read = readTiler(scanner_);
    if (read.layout) read = {{read}};
    if (read.modes.empty() || (count != 0 && read.modes.size() != count))
      scanner_.failAt(start, "expected a size or a layout for each mode");
    return read.modes;
  }

 private:
  std::string_view text_;
  encodings::Scanner scanner_;
};

std::int64_t sizeOfTiler(const Tiler& tiler) {
  if (!tiler.layout) throw Error("expected a size or a layout for each mode of the tile");
  return tiler.layout->size();
}

CuteLayout modeOf(const CuteLayout& layout, std::size_t mode) {
  return Tree::of(layout).modes()[mode].layout(layout);
}

Tree merged(const Tree& low, const Tree& high) {
  return Tree::flat(coalesced(Tree::of({low, high}).digits()));
}

// The DSL does not say which side its tiled layout describes. That of ldmatrix and stmatrix is
// the one in registers, and on the other each lane has one row.
const CuteLayout& referenceSide(const CuteLayout& source, const CuteLayout& destination) {
  const auto hasRows = [](const CuteLayout& side) {
    const CuteMode values = coalesced(side.modes[1]);
    return values.size() == 1 && values[0].stride == 1 && side.shape()[0] == 32 &&
           side.at(1) == values[0].size;
  };
  if (!difference(source, destination)) return source;
  // With one matrix, both sides have rows, and those in memory are longer.
  if (hasRows(source) && (!hasRows(destination) || source.at(1) > destination.at(1)))
    return destination;
  if (hasRows(destination) && (!hasRows(source) || destination.at(1) > source.at(1))) return source;
  throw Error(
      "the text does not say which side of this atom the tiled layout describes: add a line "
      "'ValLayoutRef: ...'");
}

}  // namespace

bool Tiled::isPrintedIn(std::string_view text) {
  return std::ranges::any_of(std::array{"TiledCopy", "Tiled Copy", "TiledMMA", "Tiled MMA"},
                             [&](const char* title) { return text.find(title) != text.npos; });
}

Tiled::Tiled(std::string_view text, std::string_view operand) {
  if (!isPrintedIn(text)) throw Error("expected what a TiledCopy or a TiledMMA prints");
  if (text.find("VMNK") == text.npos) {
    readCopy(text, operand);
  } else {
    readMma(text, operand);
  }
  for (const Tiler& mode : tiler_.modes) tile_.push_back(sizeOfTiler(mode));
}

void Tiled::readCopy(std::string_view text, std::string_view operand) {
  PrintedFields fields(text);
  const CuteLayout source = fields.layout("ValLayoutSrc", "TV Layout Src", 2);
  const CuteLayout destination = fields.layout("ValLayoutDst", "TV Layout Dst", 2);
  if (operand != "S" && operand != "D" && (!operand.empty() || difference(source, destination)))
    throw Error("name a side of this TiledCopy: S for its source, or D for its destination");
  const CuteLayout reference = fields.has("ValLayoutRef") ? fields.layout("ValLayoutRef", "", 2)
                                                          : referenceSide(source, destination);
  tiler_.modes = fields.tilers("Tiler_MN", "Tiler MN");
  // The tiled layout is cut into atoms, and each atom is seen from the side that is asked for.
  const CuteLayout atoms = zippedDivide(fields.layout("TiledLayout_TV", "TV Layout tiled", 2),
                                        {reference.shape()[0], reference.shape()[1]});
  const CuteLayout toReference =
      composition(rightInverse(reference), operand == "D" ? destination : source);
  const Tree atom = Tree::of(composition(modeOf(atoms, 0), toReference));
  const Tree others = Tree::of(modeOf(atoms, 1));
  const Tree values = Tree::of({merged(atom.parts[1], {}), merged(others.parts[1], {})});
  atom_ = Tree::of({merged(atom.parts[0], others.parts[0]), values}).layout();
}

void Tiled::readMma(std::string_view text, std::string_view operand) {
  if (operand != "A" && operand != "B" && operand != "C")
    throw Error("name an operand of this TiledMMA: A, B or C");
  PrintedFields fields(text);
  axes_ = {operand == "B" ? 2 : 1, operand == "C" ? 2 : 3};
  threadsVmnk_ = fields.layout("ThrLayoutVMNK", "Thr Layout VMNK", 4);
  atom_ =
      fields.layout(fmt::format("Layout{}_TV", operand), fmt::format("TV Layout {}", operand), 2);
  const std::vector<Tiler> sizes = fields.tilers("Shape_MNK", "Shape MNK", 3);
  const std::vector<Tiler> permutations = fields.tilers("PermutationMNK", "Permutation MNK", 3);
  for (const int axis : {axes_.first, axes_.second}) {
    shape_.push_back(sizeOfTiler(sizes[axis - 1]));
    const Tiler& given = permutations[axis - 1];
    tiler_.modes.push_back(given.layout ? given
                                        : Tiler(times(shape_.back(), threadsVmnk_->shape()[axis])));
  }
  if (rightInverse(*threadsVmnk_).size() != threadsVmnk_->size() ||
      atom_.shape()[0] != threadsVmnk_->shape()[0])
    throw Error("the threads of this TiledMMA are not numbered from 0 without gaps");
}

CuteLayout Tiled::spread(const CuteLayout& tensor) const {
  // Each step keeps the tensor's offset and swizzle, which lie outside its strides.
  const auto joined = [&](const Tree& threads, const Tree& values, const Tree& repeats) {
    std::vector<Tree> own = repeats.modes();
    own.insert(own.begin(), values);
    return Tree::of({threads, Tree::of(std::move(own))}).layout(tensor);
  };
  if (!threadsVmnk_) {
    const CuteLayout tiles = zippedDivide(tensor, tiler_);
    const Tree tile = Tree::of(composition(modeOf(tiles, 0), atom_));
    return joined(tile.parts[0], tile.parts[1], Tree::of(modeOf(tiles, 1)));
  }
  const Shape counts = threadsVmnk_->shape();
  const CuteLayout atoms = zippedDivide(logicalDivide(tensor, tiler_), {shape_[0], shape_[1]});
  const Tree atom = Tree::of(composition(modeOf(atoms, 0), atom_));
  const Tree others =
      Tree::of(zippedDivide(modeOf(atoms, 1), {counts[axes_.first], counts[axes_.second]}));
  // Threads that differ along the third axis hold copies.
  std::vector<Tree> vmnk{atom.parts[0]};
  for (const int axis : {1, 2, 3}) vmnk.push_back({CuteDigit{counts[axis]}});
  vmnk[axes_.first] = others.parts[0].parts[0];
  vmnk[axes_.second] = others.parts[0].parts[1];
  const CuteLayout threads =
      composition(Tree::of(vmnk).layout(tensor), rightInverse(*threadsVmnk_));
  return joined(Tree::of(threads), atom.parts[1], others.parts[1]);
}

CuteLayout Tiled::threadValues() const {
  Tree indices;
  std::int64_t place = 1;
  for (const std::int64_t size : tile_)
    indices.parts.push_back({CuteDigit{size, std::exchange(place, times(place, size))}});
  return coalesce(spread(indices.layout()), {1, 1});
}

CuteLayout Tiled::partition(const CuteLayout& tensor, std::int64_t thread) const {
  const CuteLayout all = spread(tensor);
  if (thread < 0 || thread >= all.shape()[0])
    throw Error(fmt::format("thread {} is outside 0 to {}", thread, all.shape()[0] - 1));
  return modeOf(slice(all, {thread, {}}), 0);
}

}  // namespace layoutcheck::cute
