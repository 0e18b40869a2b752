// A compiler mostly keeps the steps of its source, so most elements have one normal form. All
// others go to a Comparison, for which the reference is a formula.
#include <layoutcheck/tensors/equivalence.h>

#include <layoutcheck/tensors/equivalence/normal_form.h>
#include <layoutcheck/tensors/library.h>
#include <layoutcheck/tensors/terms/memory_terms.h>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <mutex>
#include <optional>

namespace layoutcheck::tensors {

namespace {

/// If so many elements, far apart, have other normal forms, the rest will have too.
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
         std::function<bool()> stop)
      : buffers(table),
        reference(memory),
        shouldStop(std::move(stop)),
        callees(calleesIn(memory.store->graph())),
        comparison(*table, formulasOf(table, memory, producer), products, shouldStop) {
    for (const auto& [id, words] : memory.words)
      products[{producer.get(), id}] = {memory.store.get(), words};
  }

  std::shared_ptr<const Buffers> buffers;
  const FinalMemory& reference;
  std::function<bool()> shouldStop;
  std::vector<Callee> callees;
  std::shared_ptr<const Producer> producer = std::make_shared<Producer>();
  Products products;
  Comparison comparison;

  mutable std::mutex mutex;
  /// The first element that only the launch writes.
  std::optional<std::pair<BufferId, std::int64_t>> stray;
  std::set<std::string_view> inlined;
  bool wasStopped = false;
};

class Equivalence::Worker final : public SinkWorker {
 public:
  Worker(Shared& shared, Store& store)
      : shared_(shared),
        store_(store),
        patience_(shared.shouldStop),
        both_(*shared.buffers),
        withCalls_(*shared.buffers),
        algebra_(shared.comparison.startWorker(shared.callees.empty() ? store : withCalls_)) {
    if (!shared.callees.empty())
      calls_ =
          std::make_unique<InlinedCalls>(store.graph(), *shared.buffers, shared.callees, patience_);
  }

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
    try {
      open = withOtherForms(product, type, open);
      if (calls_) findCalls(open);
    } catch (const Interrupted&) {
      const std::scoped_lock lock(shared_.mutex);
      shared_.wasStopped = true;
      return false;
    }
    return open.empty() || algebra_->take(buffer, open);
  }

  void forget() override {
    algebra_->forget();
    if (!calls_) return;
    calls_->forget();
    withCalls_.clear();
  }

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

  /// Those whose normal form is not the reference's.
  std::vector<FinalElement> withOtherForms(const Product& product, Scalar type,
                                           const std::vector<FinalElement>& elements) {
    const int bits = program::bitsOf(type);
    if (elements.empty() || (32 % bits != 0 && bits != 64)) return elements;
    both_.clear();
    std::set<float> constants;
    NormalForm reference(product.store->graph(), both_, nullptr, patience_, constants, true);
    NormalForm launch(store_.graph(), both_, calls_.get(), patience_, constants, false);
    const bool isSingle = type == Scalar::F32;
    const auto isSame = [&](const FinalElement& element) {
      if ((store_.taintOf(element.value.low) | store_.taintOf(element.value.high)) != 0)
        return false;
      const auto [words, at] = wordsOf(product, type, element.offset);
      const Value low = both_.extract(reference.of(words.low, isSingle), at, std::min(bits, 32));
      const Value high = reference.of(words.high, false);
      return low == launch.of(element.value.low, isSingle) &&
             high == launch.of(element.value.high, false);
    };
    std::vector<FinalElement> others;
    auto next = elements.begin();
    try {
      bool promising = false;
      for (std::size_t i = 1; i <= kTrialElements && !promising; ++i)
        promising = isSame(elements[(elements.size() - 1) * i / kTrialElements]);
      for (; promising && next != elements.end(); ++next)
        if (!isSame(*next)) others.push_back(*next);
    } catch (const NormalForm::TooLarge&) {
      both_.clear();
    }
    others.insert(others.end(), next, elements.end());
    return others;
  }

  /// Moves the elements to `withCalls_`.
  void findCalls(std::vector<FinalElement>& elements) {
    WithCalls copy(store_.graph(), withCalls_, calls_.get(), patience_);
    for (FinalElement& element : elements)
      for (Value* word : {&element.value.low, &element.value.high}) {
        const Code taint = store_.taintOf(*word);
        *word = taint != 0 ? pack(taint, taint) : copy.of(*word);
      }
    const std::scoped_lock lock(shared_.mutex);
    for (const std::uint8_t function : calls_->found())
      shared_.inlined.insert(libraryFunctions()[function].name);
  }

  Shared& shared_;
  Store& store_;
  Patience patience_;
  std::unique_ptr<InlinedCalls> calls_;  ///< if the reference has any
  Store both_, withCalls_;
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
  return !shared_->stray && !shared_->wasStopped && shared_->comparison.holdsSoFar();
}

Finding Equivalence::finding() const {
  if (holdsSoFar() && shared_->inlined.empty()) return {};
  if (holdsSoFar())
    return {
        .remarks = {fmt::format("Inlined library code is taken for {}, since it agrees on samples.",
                                fmt::join(shared_->inlined, ", "))}};
  if (const auto stray = shared_->stray) {
    return {Finding::Wrong,
            (*shared_->buffers)[stray->first].describe(stray->second) +
                " is written, and the source never writes it.",
            stray->first, stray->second};
  }
  if (shared_->comparison.holdsSoFar())
    return {Finding::Undecided, "The comparison with the source was stopped."};
  Finding finding = shared_->comparison.finding();
  finding.message = aboutSource(std::move(finding.message));
  finding.remarks.clear();
  return finding;
}

}  // namespace layoutcheck::tensors
