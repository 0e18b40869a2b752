#include <layoutcheck/tensors/graph/graph.h>
#include <layoutcheck/tensors/graph/walk.h>
#include <layoutcheck/tensors/store.h>

namespace layoutcheck::tensors {

namespace {

class Importer {
 public:
  Importer(const Graph& from, Graph& to) : from_(from), to_(to), walk_(from) {}

  Value import(Value value) {
    walk_.from(
        value, [&](Part part) { return copies_.find(part.id) != nullptr; },
        [&](Part part) {
          copies_.set(part.id, part.isList ? copyList(part.id) : copyNode(part.id));
        });
    return valueOf(value);
  }

 private:
  ListId listOf(ListId list) { return list == 0 ? 0 : *copies_.find(list); }

  Code codeOf(Code code) {
    if (isNode(code)) return *copies_.find(code & ~Code{1}) + code % 2;
    if (code < kStoreCodes || isInput(code)) return code;
    const Mix mix = from_.mixOf(code);
    Mix copy;
    copy.ones = mix.ones;
    for (Piece piece : mix.pieces()) {
      piece.source = codeOf(piece.source);
      copy.add(piece);
    }
    return to_.codeOf(copy);
  }

  Value valueOf(Value value) {
    if (isAccumulator(value)) return accumulator(listOf(listOfA(value)), listOf(listOfB(value)));
    return pack(codeOf(lowCode(value)), codeOf(highCode(value)));
  }

  Item itemOf(Item item) {
    if (item >= kNodeCodes) return codeOf(item);
    return vectors_.get(item, [&] {
      const Vector vector = from_.vector(item);
      codes_.clear();
      for (const Codes& part : {vector.codes, vector.metadata})
        for (int i = 0; i < part.count; ++i) codes_.push_back(codeOf(part[i]));
      const VectorId copy = to_.makeVector(vector.kind, vector.type, codes_, vector.metadata.count);
      codes_.clear();
      for (int i = 0; i < vector.scales.count; ++i) codes_.push_back(codeOf(vector.scales[i]));
      return codes_.empty() ? copy : to_.makeScaled(copy, vector.scaleType, codes_);
    });
  }

  ListId copyList(ListId list) {
    return to_.extend(listOf(from_.list(list).before), itemOf(from_.list(list).item));
  }

  Code copyNode(Code code) {
    const Node& node = from_.node(code);
    const auto [a, b, c] = node.operands;
    Value copy = 0;
    if (node.kind() == NodeKind::Dot) {
      copy = to_.make(node.label, valueOf(a), itemOf(Item(b)), itemOf(Item(c)));
    } else if (node.kind() == NodeKind::Arithmetic) {
      copy = to_.makeArithmetic(node.label, {valueOf(a), valueOf(b), valueOf(c)});
    } else if (node.kind() == NodeKind::Logic) {
      copy = to_.makeLogic(node.table(), {valueOf(a), valueOf(b), valueOf(c)});
    } else {
      copy = to_.make(node.label, valueOf(a), valueOf(b));
    }
    if (node.known != 0) to_.setKnownBits(copy, from_.knownBits(wholeWord(code), 64));
    return lowCode(copy);
  }

  const Graph& from_;
  Graph& to_;
  Walk walk_;
  Memo<std::uint32_t> copies_;  ///< Lists and nodes have ids in different ranges.
  Memo<VectorId> vectors_;
  std::vector<Code> codes_;
};

}  // namespace

void Store::import(const Store& from, std::span<Value> values) {
  if (&from == this) return;
  std::optional<Importer> importer;
  for (Value& value : values) {
    if (isNumber(value) || (isInput(lowCode(value)) && isInput(highCode(value)))) continue;
    if (!importer) importer.emplace(*from.graph_, *graph_);
    value = importer->import(value);
  }
}

}  // namespace layoutcheck::tensors
