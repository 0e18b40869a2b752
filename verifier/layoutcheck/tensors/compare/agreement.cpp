#include <layoutcheck/tensors/agreement.h>

#include <layoutcheck/program/arithmetic.h>
#include <layoutcheck/support/error.h>
#include <layoutcheck/tensors/compare/domain.h>
#include <layoutcheck/tensors/compare/replay.h>
#include <layoutcheck/tensors/terms/value_terms.h>

namespace layoutcheck::tensors {

namespace {

constexpr std::int64_t kMostAgreementSteps = std::int64_t{1} << 22;

/// Whether `agree(a, b, width)` holds of each element in which two words differ. They are cut in
/// halves and in bytes, unless one of them is a single thing.
template <class Agree>
bool agreeByElements(Store& store, Value a, Value b, int width, const Agree& agree) {
  const auto isSingle = [&](Value value) {
    const Node* node = store.graph().wholeNode(value);
    return isAccumulator(value) || isWholeWord(value) || (width == 16 && isInput(lowCode(value))) ||
           (node != nullptr && program::bitsOf(node->type()) == width);
  };
  if (a == b && !isUnknown(store.taintOf(a))) return true;
  if (width == 8 || isSingle(a) || isSingle(b)) return agree(a, b, width);
  const int half = width / 2;
  return std::ranges::all_of(std::array{0, half}, [&](int at) {
    const Value part = store.extract(a, at, half);
    return agreeByElements(store, part, store.extract(b, at, half), half, agree);
  });
}

}  // namespace

bool agreeOnSamples(Store& store, const Buffers& buffers, Value a, Value b) {
  if (isUnknown(store.taintOf(a)) || isUnknown(store.taintOf(b))) return true;
  constexpr int kSamples = 16;
  Patience patience({});
  return agreeByElements(store, a, b, 32, [&](Value one, Value other, int) {
    if ((store.taintOf(one) | store.taintOf(other)) != 0) return false;
    for (int sample = 0; sample < kSamples; ++sample) {
      const auto inputs = [&](BufferId buffer, std::int64_t offset) {
        const Scalar type = buffers[buffer].type;
        const std::uint64_t random = mixHash(mixHash(mixHash(sample + 1, buffer), offset), 0);
        if (!isFloat(type) || type == Scalar::E8M0) return random >> (64 - bitsOf(type));
        // Whole numbers make ties, and fractions make rounding.
        const double real = static_cast<double>(random >> 11) * 0x1p-51 - 2;
        return program::roundTo(type, sample % 2 == 0 ? real : static_cast<int>(real));
      };
      Replay replay(store.graph(), buffers, inputs, 0, patience);
      if (replay.bitsOf({{one}}, 32) != replay.bitsOf({{other}}, 32)) return false;
    }
    return true;
  });
}

class Agreement::Proofs final : private MemoryTerms {
 public:
  Proofs(const Graph& graph, const Buffers& buffers)
      : graph_(graph),
        patience_([this] { return patience_.spent() > limit_; }),
        algebra_(buffers),
        literals_(algebra_, noConstants_),
        values_(graph, algebra_, literals_, *this, patience_),
        prover_(algebra_, patience_),
        domains_(algebra_, prover_, patience_) {}

  bool areEqual(Value a, Value b, int width) {
    // What is known may become an address, where rounding counts.
    if ((graph_.taintOf(a) | graph_.taintOf(b)) != 0 || (graph_.isKnown(a) && graph_.isKnown(b)))
      return false;
    limit_ = patience_.spent() + kMostAgreementSteps;
    const Scalar bits = width == 32 ? Scalar::U32 : width == 16 ? Scalar::U16 : Scalar::U8;
    const Scalar type = floatTypeOf(a, width).value_or(floatTypeOf(b, width).value_or(bits));
    const std::optional<Value> ofA = wideResultOf(a), ofB = wideResultOf(b);
    if (ofA && ofB && (*ofA == a) == (*ofB == b)) {
      const Scalar wide = floatTypeOf(*ofA, 64).value_or(Scalar::U64);
      return haveEqualTerms(*ofA, *ofB, wide);
    }
    return haveEqualTerms(a, b, type);
  }

 private:
  /// The 64-bit node that this is a word of.
  std::optional<Value> wideResultOf(Value word) const {
    const Node* node = graph_.wholeNode(word);
    if (node != nullptr && node->kind() == NodeKind::HighWord) return node->operands[0];
    return node != nullptr && program::bitsOf(node->type()) == 64 ? std::optional(word)
                                                                  : std::nullopt;
  }

  bool haveEqualTerms(Value a, Value b, Scalar type) {
    const auto termOf = [&](Value value) {
      return algebra_.conditions.apart([&] { return values_.ofOperand(value, type); });
    };
    const Conditional<Term> one = termOf(a), other = termOf(b);
    return one.value.form != kNoNumber &&
           (one.value == other.value ||
            prover_.compare(one.value, other.value) == Prover::Answer::Equal) &&
           !domains_.unmet(one.needs, other.needs) && !domains_.unmet(other.needs, one.needs);
  }

  /// A choice has the type of what it chooses from.
  std::optional<Scalar> floatTypeOf(Value value, int width) const {
    const Node* node = graph_.wholeNode(value);
    while (node != nullptr && node->kind() == NodeKind::Arithmetic &&
           node->opcode() == Opcode::Select) {
      value = node->operands[isNumber(node->operands[0]) ? 1 : 0];
      node = graph_.wholeNode(value);
    }
    if (node != nullptr && node->kind() == NodeKind::Accumulator) value = node->operands[0];
    const Buffers& buffers = algebra_.buffers();
    Scalar type = node != nullptr ? node->type() : Scalar::U32;
    if (isAccumulator(value)) {
      const Item item = graph_.list(listOfA(value)).item;
      if (item >= kNodeCodes || program::isFloat(graph_.vector(item).type)) type = Scalar::F32;
    } else if (isInput(lowCode(value))) {
      type = buffers[buffers.ownerOf(lowCode(value))].type;
    }
    return program::isFloat(type) && program::bitsOf(type) == width ? std::optional(type)
                                                                    : std::nullopt;
  }

  // What an earlier launch left is taken for any values.
  Term before(BufferId buffer, std::int64_t offset) override {
    return algebra_.input(buffer, offset);
  }
  Term after(ProductKey /*product*/, std::int64_t /*offset*/) override { return kNoNumberTerm; }

  const Graph& graph_;
  Patience patience_;
  std::int64_t limit_ = 0;
  Algebra algebra_;
  ConstantTables noConstants_;
  Literals literals_;
  ValueTerms values_;
  Prover prover_;
  Domains domains_;
};

Agreement::Agreement(Store& store, const Buffers& buffers) : store_(store), buffers_(buffers) {}
Agreement::~Agreement() = default;

void Agreement::clear() { proofs_.reset(); }

bool Agreement::proves(Value a, Value b) {
  try {
    if (!proofs_) proofs_ = std::make_unique<Proofs>(store_.graph(), buffers_);
    return agreeByElements(store_, a, b, 32, [&](Value one, Value other, int width) {
      return proofs_->areEqual(one, other, width);
    });
  } catch (const Undecided&) {
    clear();
  } catch (const Interrupted&) {
    clear();
  }
  return false;
}

}  // namespace layoutcheck::tensors
