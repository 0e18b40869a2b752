// What a run leaves in memory on concrete inputs.
#include <layoutcheck/tensors/equivalence.h>

#include <layoutcheck/program/arithmetic.h>
#include <layoutcheck/tensors/compare/replay.h>

#include <cmath>

namespace layoutcheck::tensors {

namespace {

std::uint64_t bitsIn(Replay& replay, const FinalMemory& memory, BufferId buffer, Scalar type,
                     std::int64_t offset) {
  return replay.bitsOf(wordsOf({memory.store.get(), memory.words.at(buffer)}, type, offset),
                       program::bitsOf(type));
}

}  // namespace

std::vector<std::uint64_t> replayElements(const FinalMemory& memory, const Buffers& buffers,
                                          BufferId buffer) {
  Patience patience({});
  const auto inputs = [&](BufferId id, std::int64_t at) { return givenBits(buffers[id], at); };
  Replay replay(memory.store->graph(), buffers, inputs, 0, patience);
  std::vector<std::uint64_t> elements;
  for (std::int64_t offset = 0, end = buffers[buffer].extent(); offset < end; ++offset)
    elements.push_back(bitsIn(replay, memory, buffer, buffers[buffer].type, offset));
  return elements;
}

std::optional<std::pair<Value, Value>> constantFactorsOf(const Store& store, Value product) {
  const Node* node = store.graph().wholeNode(product);
  if (node == nullptr || node->known == 0 ||
      node->label != labelOf({Opcode::Multiply, Scalar::F32, Scalar::F32}))
    return std::nullopt;
  return std::pair(node->operands[0], node->operands[1]);
}

bool agreeRoughly(const Buffers& buffers, const FinalMemory& one, const FinalMemory& other,
                  BufferId buffer, std::int64_t offset) {
  constexpr int kSamples = 12;
  if (!one.words.contains(buffer) || !other.words.contains(buffer))
    return one.words.contains(buffer) == other.words.contains(buffer);
  const Scalar type = buffers[buffer].type;
  const double tolerance = program::bitsOf(type) >= 32 ? 0x1p-10 : 0x1p-6;
  Patience patience({});
  for (int sample = 0; sample < kSamples; ++sample) {
    const auto inputs = [&](BufferId id, std::int64_t at) -> std::uint64_t {
      const Scalar held = buffers[id].type;
      const std::uint64_t random = mixHash(mixHash(mixHash(sample + 1, id), at), 0) >> 8;
      if (held == Scalar::E8M0) return 125 + random % 5;
      const bool whole = sample % 3 == 0 || !isFloat(held);
      const double size = whole ? static_cast<double>(random % 3) : 0x1p-5 * (1 + random % 63);
      return program::roundTo(held, sample % 2 != 0 && random >> 32 & 1 ? -size : size);
    };
    const auto bitsOf = [&](const FinalMemory& memory) {
      Replay replay(memory.store->graph(), buffers, inputs, 0, patience);
      return bitsIn(replay, memory, buffer, type, offset);
    };
    const std::uint64_t first = bitsOf(one), second = bitsOf(other);
    if (first == second) continue;
    const double a = program::numberOf(type, first), b = program::numberOf(type, second);
    if (!isFloat(type) || std::isnan(a) != std::isnan(b) ||
        std::abs(a - b) > tolerance * std::max({std::abs(a), std::abs(b), 0x1p-4}))
      return false;
  }
  return true;
}

}  // namespace layoutcheck::tensors
