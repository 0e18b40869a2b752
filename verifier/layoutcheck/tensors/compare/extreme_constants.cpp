#include <layoutcheck/program/arithmetic.h>
#include <layoutcheck/tensors/compare/extreme_constants.h>

#include <cmath>

namespace layoutcheck::tensors {

void ExtremeConstants::clear() {
  nodes_.clear();
  lists_.clear();
  seenAny_ = false;
}

std::uint32_t ExtremeConstants::of(Value value) {
  while (nodes_.size() < graph_.nodeCount())
    nodes_.push_back(ofNode(graph_.node(kNodeCodes + 2 * static_cast<Code>(nodes_.size()))));
  return ofWord(value);
}

std::uint32_t ExtremeConstants::ofCode(Code code) const {
  if (isNode(code)) return nodes_[nodeIndexOf(code)];
  if (code < kStoreCodes || isInput(code)) return 0;
  const Mix mix = graph_.mixOf(code);
  std::uint32_t all = 0;
  for (const Piece& piece : mix.pieces()) all |= ofCode(piece.source);
  return all;
}

std::uint32_t ExtremeConstants::ofWord(Value value) {
  if (!seenAny_ || isNumber(value)) return 0;
  if (isAccumulator(value)) return ofList(listOfA(value)) | ofList(listOfB(value));
  return ofCode(lowCode(value)) | ofCode(highCode(value));
}

std::uint32_t ExtremeConstants::ofItem(Item item) const {
  if (item >= kNodeCodes) return ofCode(item);
  const Vector vector = graph_.vector(item);
  std::uint32_t all = 0;
  for (int i = 0; vector.codes.stored != nullptr && i < vector.codes.count; ++i)
    all |= ofCode(vector.codes[i]);
  return all;
}

std::uint32_t ExtremeConstants::ofList(ListId list) {
  for (auto id = static_cast<ListId>(lists_.size()); id <= list; ++id)
    lists_.push_back(id == 0 ? 0 : lists_[graph_.list(id).before] | ofItem(graph_.list(id).item));
  return lists_[list];
}

std::uint32_t ExtremeConstants::ofNode(const Node& node) {
  const auto [a, b, c] = node.operands;
  if (node.kind() == NodeKind::Dot)
    return seenAny_ ? ofWord(a) | ofItem(static_cast<Item>(b)) | ofItem(static_cast<Item>(c)) : 0;
  // A choice has no type.
  const bool typed = node.kind() == NodeKind::Arithmetic && node.opcode() != Opcode::Select;
  const Scalar type = typed ? node.operation().source : Scalar::F32;
  std::uint32_t all = 0;
  for (const Value operand : node.operands) {
    all |= ofWord(operand);
    if (operand == 0 || !isNumber(operand) || !program::isFloat(type)) continue;
    const double size = std::abs(program::numberOf(type, operand));
    if (!(size >= 0x1p8 || (typed && size <= 0x1p-14))) continue;
    all |= 1U << mixHash(0, operand) % 32;
    seenAny_ = true;
  }
  return all;
}

}  // namespace layoutcheck::tensors
