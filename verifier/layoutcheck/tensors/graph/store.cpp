#include <layoutcheck/support/inline_vector.h>
#include <layoutcheck/tensors/graph/graph.h>
#include <layoutcheck/tensors/store.h>

#include <bit>
#include <cstring>

namespace layoutcheck::tensors {

namespace {

using VectorCodes = InlineVector<Code, 64>;

void appendCodes(Store& store, std::span<const Value> words, VectorCodes& codes) {
  Code* next = codes.extend(2 * words.size());
  for (const Value word : words) {
    *next++ = store.half(word, 0);
    *next++ = store.half(word, 1);
  }
}

/// Undoes `asCodes`, so that an accumulator that went through memory still grows as lists.
Value asLists(const Graph& graph, Value value) {
  const Node* node = graph.wholeNode(value);
  return node != nullptr && node->kind() == NodeKind::Accumulator ? node->operands[0] : value;
}

}  // namespace

Store::Store(const Buffers& /*buffers*/) : graph_(std::make_unique<Graph>()) {}
Store::~Store() = default;

void Store::clear() { graph_->clear(); }
std::size_t Store::bytesUsed() const { return graph_->bytesUsed(); }
Code Store::taintOf(Value value) const { return graph_->taintOf(value); }

Value Store::asCodes(Value accumulator) {
  if (const Code taint = taintOf(accumulator)) return pack(taint, taint);
  return graph_->make(labelOf(NodeKind::Accumulator, Scalar::U32), accumulator);
}

std::optional<std::uint32_t> Store::knownBits(Value value) {
  if (!graph_->isKnown(value)) return std::nullopt;
  return static_cast<std::uint32_t>(graph_->knownBits(value, 32));
}

VectorId Store::vector(Scalar type, std::span<const Value> words) {
  // Words of data are their codes as they lie.
  Value plain = ~Value{0};
  for (const Value word : words) plain &= word;
  VectorCodes codes;
  if (std::endian::native == std::endian::little && plain >> 62 != 0) {
    std::memcpy(codes.extend(2 * words.size()), words.data(), words.size_bytes());
  } else {
    appendCodes(*this, words, codes);
  }
  return graph_->makeVector(VectorKind::Dense, type, {codes.data(), codes.size()});
}

VectorId Store::sparseVector(Scalar type, std::span<const Value> words,
                             std::span<const Code> metadata) {
  VectorCodes codes;
  appendCodes(*this, words, codes);
  codes.append(metadata);
  return graph_->makeVector(VectorKind::Sparse, type, {codes.data(), codes.size()},
                            metadata.size());
}

VectorId Store::scaledVector(VectorId vector, Scalar scaleType, std::span<const Value> scales) {
  VectorCodes codes;
  for (const Value scale : scales)
    codes.push_back(half(extract(scale, 0, program::bitsOf(scaleType)), 0));
  return graph_->makeScaled(vector, scaleType, {codes.data(), codes.size()});
}

ListId Store::extend(ListId list, VectorId vector) { return graph_->extend(list, vector); }

void Store::multiply(Scalar type, std::span<const VectorId> rows, std::span<const VectorId> columns,
                     std::span<Value> tile) {
  const std::uint32_t label = labelOf(NodeKind::Dot, type);
  const bool narrow = program::bitsOf(type) == 16;
  Value* sum = tile.data();
  for (const VectorId row : rows) {
    for (const VectorId column : columns) {
      const Value before = narrow ? pack(half(*sum, 0)) : asLists(*graph_, *sum);
      if (!narrow && (before == 0 || isAccumulator(before))) {
        *sum++ = accumulator(extend(listOfA(before), row), extend(listOfB(before), column));
        continue;
      }
      const Code taint = worseTaint(
          taintOf(before), worseTaint(graph_->taintOfItem(row), graph_->taintOfItem(column)));
      *sum++ = taint != 0 ? pack(taint, narrow ? kConstantCodes : taint)
                          : graph_->make(label, before, row, column);
    }
  }
}

}  // namespace layoutcheck::tensors
