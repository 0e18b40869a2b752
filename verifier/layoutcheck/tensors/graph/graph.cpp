#include <layoutcheck/support/error.h>
#include <layoutcheck/support/inline_vector.h>
#include <layoutcheck/tensors/graph/graph.h>

#include <algorithm>
#include <tuple>

namespace layoutcheck::tensors {

namespace {

/// Far below what the codes allow, and about 2 GB.
constexpr std::uint32_t kMostEntries = 1 << 26;

void checkRoom(std::uint32_t entries) {
  if (entries >= kMostEntries)
    throw Undecided{"The values of one block take too much memory. Prove a smaller launch."};
}

/// A field code is three bits that choose among these, and then the number of an input's code.
struct FieldShape {
  int at;
  int bits;
  bool extendsSign;
};
constexpr FieldShape kFieldShapes[] = {{0, 8, false}, {8, 8, false}, {0, 8, true},  {8, 8, true},
                                       {0, 4, false}, {4, 4, false}, {8, 4, false}, {12, 4, false}};
constexpr int kFieldInputBits = 25;

/// Marks a vector that is stored as another's id, and then its scales.
constexpr std::uint32_t kScaledTag = 0x8000;

std::uint16_t shifted(std::uint32_t bits, int shift) {
  return static_cast<std::uint16_t>(shift >= 0 ? bits >> shift : bits << -shift);
}

}  // namespace

// Pieces are kept sorted and merged, so that one arrangement of bits mostly has one spelling.
void Mix::add(Piece piece) {
  if (piece.mask == 0) return;
  if (isTaint(piece.source)) {
    piece.shift = 0;
    piece.flags = 0;
  } else if (piece.repeated() && std::has_single_bit(piece.mask)) {
    piece.shift = static_cast<std::int8_t>(piece.shift - std::countr_zero(piece.mask));
    piece.flags &= ~Piece::kRepeated;
  }
  const auto rank = [](const Piece& p) { return std::tuple(p.source, p.flags, p.shift); };
  std::size_t at = 0;
  while (at < count_ && rank(pieces_[at]) < rank(piece)) ++at;
  if (at < count_ && rank(pieces_[at]) == rank(piece)) {
    pieces_[at].mask |= piece.mask;
    return;
  }
  for (std::size_t i = count_++; i > at; --i) pieces_[i] = pieces_[i - 1];
  pieces_[at] = piece;
}

void Mix::take(const Mix& from, Piece place) {
  const auto placed = [&](std::uint16_t bits) -> std::uint16_t {
    if (place.repeated()) return (bits >> place.shift & 1) != 0 ? place.mask : 0;
    return shifted(bits, place.shift) & place.mask;
  };
  ones |= placed(place.inverted() ? ~(from.ones | from.dataMask()) : from.ones);
  for (const Piece& piece : from.pieces()) {
    const int flags = ((piece.flags | place.flags) & Piece::kRepeated) |
                      ((piece.flags ^ place.flags) & Piece::kInverted);
    add({piece.source, placed(piece.mask), static_cast<std::int8_t>(piece.sourceBit(place.shift)),
         static_cast<std::uint8_t>(flags)});
  }
}

void Graph::clear() {
  nodes_.clear();
  nodes_.add({});
  laterNodes_.clear();
  if (!knownBits_.empty()) knownBits_ = {};
  folded_.fill({});
  mixes_.clear();
  vectors_.clear();
  vectorTaints_.assign(1, 0);
  evenShapes_.clear();
  lists_.clear();
  lists_.add({});
  laterLists_.clear();
}

std::size_t Graph::bytesUsed() const {
  return nodes_.bytesUsed() + laterNodes_.bytesUsed() + 32 * knownBits_.size() +
         mixes_.bytesUsed() + vectors_.bytesUsed() + vectorTaints_.size() * sizeof(Code) +
         lists_.bytesUsed() + laterLists_.bytesUsed();
}

std::uint32_t Graph::addNode(const Node& node) {
  checkRoom(nodes_.size());
  if (node.kind() != NodeKind::HighWord) {
    for (const Value operand : node.operands) {
      if (!isNode(lowCode(operand))) continue;
      Node& used = nodes_[nodeIndexOf(lowCode(operand))];
      if (used.users < 2) ++used.users;
    }
  }
  return nodes_.add(node);
}

Value Graph::make(std::uint32_t label, Value a, Value b, Value c) {
  const Node wanted{{a, b, c}, label};
  const auto matches = [&](std::uint32_t index) {
    const Node& node = nodes_[index];
    return node.label == label && node.operands[0] == a && node.operands[1] == b &&
           node.operands[2] == c;
  };
  Code youngest = 0;
  for (const Value operand : wanted.operands)
    if (isNode(lowCode(operand))) youngest = std::max(youngest, lowCode(operand));
  std::uint32_t index = 0;
  if (youngest != 0) {
    Node& anchor = nodes_[nodeIndexOf(youngest)];
    if (anchor.firstUser == 0) {
      index = addNode(wanted);
      anchor.firstUser = index;
    } else if (matches(anchor.firstUser)) {
      index = anchor.firstUser;
    }
  }
  if (index == 0)
    index = laterNodes_.findOrAdd(
        neighbourlyHash(mixHash(mixHash(label, c), b != 0 ? a : 0), b != 0 ? b : a), matches,
        [&] { return addNode(wanted); });
  return valueOf(kNodeCodes + 2 * index, wanted.type());
}

void Graph::setKnownBits(Value node, std::uint64_t bits) {
  nodes_[nodeIndexOf(lowCode(node))].known = 1;
  knownBits_[nodeIndexOf(lowCode(node))] = bits;
}

bool Graph::isKnownCode(Code code) const {
  if (isNode(code)) return node(code).known != 0;
  if (code < kStoreCodes || code >= kFieldCodes) return isConstant(code);
  return std::ranges::all_of(mixes_[code - kStoreCodes],
                             [&](const Piece& piece) { return isKnownCode(piece.source); });
}

std::uint16_t Graph::knownHalf(Code code) const {
  if (isNode(code))
    return static_cast<std::uint16_t>(knownBits_.at(nodeIndexOf(code)) >> 16 * (code % 2));
  const Mix mix = mixOf(code);
  Mix result;
  result.ones = mix.ones;
  for (const Piece& piece : mix.pieces())
    result.take(mixOf(kConstantCodes | knownHalf(piece.source)), piece);
  return result.ones;
}

std::uint64_t Graph::knownBits(Value value, int width) const {
  if (isNumber(value)) return value;
  if (width == 64) return knownBits_.at(nodeIndexOf(lowCode(value)));
  return knownHalf(lowCode(value)) | std::uint64_t{knownHalf(highCode(value))} << 16;
}

Mix Graph::mixOf(Code code) const {
  Mix mix;
  if (isConstant(code)) {
    mix.ones = static_cast<std::uint16_t>(code);
  } else if (code < kStoreCodes || code >= kNodeCodes) {
    const int bits = isNode(code) ? program::bitsOf(node(code).type()) : 16;
    mix.add({code, static_cast<std::uint16_t>(lowMask(bits))});
  } else if (code >= kFieldCodes) {
    const FieldShape& shape = kFieldShapes[(code - kFieldCodes) >> kFieldInputBits];
    const auto source = static_cast<Code>(kInputCodes + (code & lowMask(kFieldInputBits)));
    mix.add({source, static_cast<std::uint16_t>(lowMask(shape.bits)),
             static_cast<std::int8_t>(shape.at)});
    if (shape.extendsSign)
      mix.add({source, 0xff00, static_cast<std::int8_t>(shape.at + 7), Piece::kRepeated});
  } else {
    mix.ones = static_cast<std::uint16_t>(mixes_.tag(code - kStoreCodes));
    for (const Piece& piece : mixes_[code - kStoreCodes]) mix.add(piece);
  }
  return mix;
}

std::optional<Code> Graph::fieldCodeOf(const Mix& mix) {
  const std::span<const Piece> pieces = mix.pieces();
  const Piece& low = pieces[0];
  if (mix.ones != 0 || pieces.size() > 2 || low.flags != 0 || !isInput(low.source) ||
      (low.source - kInputCodes) >> kFieldInputBits != 0)
    return std::nullopt;
  const bool extendsSign = pieces.size() == 2;
  if (extendsSign && (pieces[1].source != low.source || pieces[1].flags != Piece::kRepeated ||
                      pieces[1].mask != 0xff00 || pieces[1].shift != low.shift + 7))
    return std::nullopt;
  for (Code i = 0; i < std::size(kFieldShapes); ++i) {
    const FieldShape& shape = kFieldShapes[i];
    if (shape.at == low.shift && lowMask(shape.bits) == low.mask &&
        shape.extendsSign == extendsSign)
      return kFieldCodes + (i << kFieldInputBits) + (low.source - kInputCodes);
  }
  return std::nullopt;
}

Code Graph::codeOf(const Mix& mix) {
  if (mix.pieces().empty()) return kConstantCodes | mix.ones;
  const Piece& first = mix.pieces()[0];
  if (mix.pieces().size() == 1 && mix.ones == 0 && first.shift == 0 && first.flags == 0 &&
      first.mask == mixOf(first.source).dataMask())
    return first.source;
  if (const std::optional<Code> field = fieldCodeOf(mix)) return *field;
  checkRoom(mixes_.end());
  return kStoreCodes + mixes_.intern(mix.pieces(), mix.ones);
}

Code Graph::taintOfMix(Code code) const {
  const Code least = mixes_[code - kStoreCodes][0].source;
  return isTaint(least) ? least : 0;
}

VectorId Graph::makeVector(VectorKind kind, Scalar type, std::span<const Code> codes,
                           std::size_t metadataCodes) {
  if (kind == VectorKind::Dense && codes.size() > 1 && isInput(codes[0]) && isInput(codes.back())) {
    const Code step = codes[1] - codes[0];
    Code uneven = step >> kLowCodeBits;
    for (std::size_t i = 1; i < codes.size(); ++i) uneven |= (codes[i] - codes[i - 1]) ^ step;
    if (uneven == 0)
      if (const VectorId even = evenVector(type, codes[0], step, static_cast<int>(codes.size())))
        return even;
  }
  const auto tag = static_cast<std::uint32_t>(metadataCodes << 16 | static_cast<int>(kind) << 8 |
                                              static_cast<int>(type));
  return withTaint(vectors_.intern(codes, tag), codes, 0);
}

VectorId Graph::makeScaled(VectorId unscaled, Scalar scaleType, std::span<const Code> scales) {
  InlineVector<Code, 8> stored{unscaled};
  stored.append(scales);
  const VectorId id =
      vectors_.intern({stored.data(), stored.size()}, kScaledTag | static_cast<int>(scaleType));
  return withTaint(id, scales, taintOfItem(unscaled));
}

VectorId Graph::withTaint(VectorId id, std::span<const Code> codes, Code taint) {
  if (id == vectorTaints_.size()) {
    checkRoom(id);
    for (const Code code : codes) taint = worseTaint(taint, taintOfCode(code));
    vectorTaints_.push_back(taint);
  }
  return id;
}

VectorId Graph::evenVector(Scalar type, Code first, Code step, int count) {
  const EvenShape shape{type, count, step, first >> kLowCodeBits};
  const auto index =
      static_cast<std::size_t>(std::ranges::find(evenShapes_, shape) - evenShapes_.begin());
  if (index == evenShapes_.size()) {
    if (index == (kNodeCodes - kEvenVectors) >> kLowCodeBits) return 0;
    evenShapes_.push_back(shape);
  }
  return static_cast<VectorId>(kEvenVectors + (index << kLowCodeBits) +
                               (first & lowMask(kLowCodeBits)));
}

Vector Graph::vector(VectorId id) const {
  if (id >= kEvenVectors) {
    const EvenShape& shape = evenShapes_[(id - kEvenVectors) >> kLowCodeBits];
    const auto first =
        static_cast<Code>(shape.highBits << kLowCodeBits | (id & lowMask(kLowCodeBits)));
    return {VectorKind::Dense, shape.type, {nullptr, shape.count, first, shape.step}};
  }
  const std::uint32_t tag = vectors_.tag(id);
  const std::span<const Code> codes = vectors_[id];
  if ((tag & kScaledTag) != 0) {
    Vector scaled = vector(codes[0]);
    scaled.scales = {codes.data() + 1, static_cast<int>(codes.size()) - 1};
    scaled.scaleType = static_cast<Scalar>(tag & 0xff);
    return scaled;
  }
  const auto metadata = static_cast<int>(tag >> 16),
             stored = static_cast<int>(codes.size()) - metadata;
  return {static_cast<VectorKind>(tag >> 8 & 0xff),
          static_cast<Scalar>(tag & 0xff),
          {codes.data(), stored},
          {codes.data() + stored, metadata}};
}

ListId Graph::extendAnew(ListId list, Item item) {
  ListCell& before = lists_[list];
  const auto add = [&] {
    checkRoom(lists_.size());
    return lists_.add({list, item, 0, worseTaint(before.taint, taintOfItem(item))});
  };
  if (before.firstAfter == 0) return before.firstAfter = add();
  return laterLists_.findOrAdd(
      mixHash(0, keyOf(list, item)),
      [&](ListId id) { return lists_[id].before == list && lists_[id].item == item; }, add);
}

void Graph::appendItems(ListId list, std::vector<Item>& items) const {
  const std::ptrdiff_t start = std::ssize(items);
  for (; list != 0; list = lists_[list].before) items.push_back(lists_[list].item);
  std::reverse(items.begin() + start, items.end());
}

}  // namespace layoutcheck::tensors
