// Equal Values have equal bits, so elements that both runs made by the same steps need no algebra.
// All others go to a Comparison, for which the reference is a formula.
#include <layoutcheck/tensors/equivalence.h>

#include <layoutcheck/tensors/graph/graph.h>
#include <layoutcheck/tensors/terms/memory_terms.h>

#include <algorithm>
#include <mutex>
#include <optional>

namespace layoutcheck::tensors {

namespace {

/// If so many elements in a row were made by other steps, the rest will have been too.
constexpr std::size_t kTrialElements = 4;

std::vector<Expected> formulasOf(const std::shared_ptr<const Buffers>& buffers,
                                 const FinalMemory& reference,
                                 const std::shared_ptr<const Producer>& producer) {
  std::vector<Expected> formulas;
  for (const auto& [id, words] : reference.words)
    formulas.push_back({id, produced(producer, buffers, id)});
  return formulas;
}

std::string aboutSource(std::string message) {
  constexpr std::string_view kFormula = "the formula";
  for (std::size_t at = 0; (at = message.find(kFormula, at)) != std::string::npos;)
    message.replace(at, kFormula.size(), "the source");
  return message;
}

/// Whether it means the same in every store.
bool isLeaf(Value value) {
  const auto plain = [](Code code) { return isInput(code) || isConstant(code); };
  return plain(lowCode(value)) && plain(highCode(value));
}

}  // namespace

struct Equivalence::Shared {
  Shared(const std::shared_ptr<const Buffers>& table, const FinalMemory& memory,
         std::function<bool()> shouldStop)
      : buffers(table),
        reference(memory),
        comparison(*table, formulasOf(table, memory, producer), products, std::move(shouldStop)) {
    for (const auto& [id, words] : memory.words)
      products[{producer.get(), id}] = {memory.store.get(), words};
  }

  std::shared_ptr<const Buffers> buffers;
  const FinalMemory& reference;
  std::shared_ptr<const Producer> producer = std::make_shared<Producer>();
  Products products;
  Comparison comparison;

  mutable std::mutex mutex;
  /// The first element that only the launch writes.
  std::optional<std::pair<BufferId, std::int64_t>> stray;
};

class Equivalence::Worker final : public SinkWorker {
 public:
  Worker(Shared& shared, Store& store)
      : shared_(shared),
        store_(store),
        both_(*shared.buffers),
        algebra_(shared.comparison.startWorker(store)) {}

  bool take(BufferId buffer, std::span<const FinalElement> elements) override {
    const Product& product = shared_.products.at({shared_.producer.get(), buffer});
    const Scalar type = (*shared_.buffers)[buffer].type;
    std::vector<FinalElement> open;
    for (const FinalElement& element : elements) {
      const ElementWords theirs = wordsOf(product, type, element.offset);
      if (isUnwritten(theirs)) {
        if (!isUndefined(store_.taintOf(element.value.low))) return noteStray(buffer, element);
      } else if (!isSameLeaf(theirs, program::bitsOf(type), element.value)) {
        open.push_back(element);
      }
    }
    const std::vector<FinalElement> trial(open.begin(),
                                          open.begin() + std::min(open.size(), kTrialElements));
    if (madeOtherwise(product, type, trial).size() < trial.size())
      open = madeOtherwise(product, type, open);
    both_.clear();
    return open.empty() || algebra_->take(buffer, open);
  }

  void forget() override { algebra_->forget(); }

 private:
  bool isUnwritten(const ElementWords& element) const {
    const Value word = element.words.low;
    const Graph& graph = shared_.reference.store->graph();
    if (graph.taintOf(word) == 0) return false;
    const Mix mix = graph.mixOf(element.at < 16 ? lowCode(word) : highCode(word));
    return std::ranges::any_of(mix.pieces(), [&](const Piece& piece) {
      return isUndefined(piece.source) && (piece.mask >> element.at % 16 & 1) != 0;
    });
  }

  static bool isSameLeaf(const ElementWords& theirs, int bits, WideValue ours) {
    if (bits < 16 || !isLeaf(ours.low) || !isLeaf(ours.high)) return false;
    if (bits > 16) return theirs.words == ours;
    const Value word = theirs.words.low;
    return !isAccumulator(word) &&
           pack(theirs.at == 0 ? lowCode(word) : highCode(word)) == ours.low;
  }

  bool noteStray(BufferId buffer, const FinalElement& element) {
    const std::scoped_lock lock(shared_.mutex);
    const std::pair place(buffer, element.offset);
    shared_.stray = std::min(shared_.stray.value_or(place), place);
    return false;
  }

  /// Those that are not the very Values of the reference.
  std::vector<FinalElement> madeOtherwise(const Product& product, Scalar type,
                                          const std::vector<FinalElement>& elements) {
    const int bits = program::bitsOf(type);
    if (32 % bits != 0 && bits != 64) return elements;
    std::vector<Value> ours, theirs;
    for (const FinalElement& element : elements) {
      const WideValue words = wordsOf(product, type, element.offset).words;
      ours.insert(ours.end(), {element.value.low, element.value.high});
      theirs.insert(theirs.end(), {words.low, words.high});
    }
    both_.import(store_, ours);
    both_.import(*product.store, theirs);
    std::vector<FinalElement> others;
    for (std::size_t i = 0; i < elements.size(); ++i) {
      const auto at = static_cast<int>(elements[i].offset * bits % 32);
      const Value low = both_.extract(theirs[2 * i], at, std::min(bits, 32));
      if (low != ours[2 * i] || theirs[2 * i + 1] != ours[2 * i + 1] ||
          (both_.taintOf(low) | both_.taintOf(ours[2 * i + 1])) != 0)
        others.push_back(elements[i]);
    }
    return others;
  }

  Shared& shared_;
  Store& store_;
  Store both_;
  std::unique_ptr<SinkWorker> algebra_;
};

Equivalence::Equivalence(const std::shared_ptr<const Buffers>& buffers,
                         const FinalMemory& reference, std::function<bool()> shouldStop)
    : shared_(std::make_unique<Shared>(buffers, reference, std::move(shouldStop))) {}

Equivalence::~Equivalence() = default;

bool Equivalence::wants(BufferId buffer) const { return shared_->comparison.wants(buffer); }

std::unique_ptr<SinkWorker> Equivalence::startWorker(Store& store) {
  return std::make_unique<Worker>(*shared_, store);
}

bool Equivalence::holdsSoFar() const {
  const std::scoped_lock lock(shared_->mutex);
  return !shared_->stray && shared_->comparison.holdsSoFar();
}

Finding Equivalence::finding() const {
  if (holdsSoFar()) return {};
  if (const auto stray = shared_->stray) {
    return {Finding::Wrong,
            (*shared_->buffers)[stray->first].describe(stray->second) +
                " is written, and the source never writes it.",
            stray->first, stray->second};
  }
  Finding finding = shared_->comparison.finding();
  finding.message = aboutSource(std::move(finding.message));
  finding.remarks.clear();
  return finding;
}

}  // namespace layoutcheck::tensors
