#include <fmt/format.h>
#include <fmt/ranges.h>
#include <layoutcheck/support/error.h>
#include <layoutcheck/tensors/compare/copy.h>
#include <layoutcheck/tensors/compare/element_order.h>
#include <layoutcheck/tensors/compare/extreme_constants.h>
#include <layoutcheck/tensors/compare/judge.h>
#include <layoutcheck/tensors/comparison.h>

#include <algorithm>
#include <atomic>
#include <mutex>
#include <optional>
#include <set>
#include <tuple>

namespace layoutcheck::tensors {

namespace {

// Once an element fails, others are still compared for about a second, to show them in a picture
// and to find one that is wrong beyond doubt.
constexpr std::int64_t kStepsAfterFailure = std::int64_t{1} << 22;
constexpr int kThoroughSearches = 8;
constexpr std::size_t kMostReadings = 6;
constexpr std::size_t kMostRoundingTrials = 32;

std::vector<Expected> broadcastToBuffers(const Buffers& buffers, std::vector<Expected> outputs) {
  for (Expected& output : outputs) {
    if (output.buffer >= buffers.size()) throw Error("the launch has no such tensor");
    const Buffer& buffer = buffers[output.buffer];
    if (buffer.role == Role::Input)
      throw Error(fmt::format("the launch cannot write {}, which is an input", buffer.name));
    if (program::bitsOf(buffer.type) == 6)
      throw Error(
          fmt::format("{} has packed elements of 6 bits, so it cannot be compared", buffer.name));
    if (!ElementOrder(buffer).nests())
      throw Error(fmt::format("the strides of {} make its rows overlap, so it cannot be compared",
                              buffer.name));
    try {
      output.value = broadcastTo(output.value, buffer.shape);
    } catch (const Error&) {
      throw Error(fmt::format(
          "the formula has the shape [{}], which does not fit {}, of shape [{}]",
          fmt::join(output.value.shape(), ", "), buffer.name, fmt::join(buffer.shape, ", ")));
    }
  }
  return outputs;
}

}  // namespace

std::vector<ProductKey> productsIn(const std::vector<Expected>& outputs, const Buffers& buffers) {
  std::vector<ProductKey> keys;
  const FormulaNodes nodes(outputs);
  for (const Formula* formula : nodes.all()) {
    const auto* memory = formula->as<node::Memory>();
    if (memory == nullptr) continue;
    const Buffer& buffer = memory->buffer();
    if (memory->buffers.get() != &buffers)
      throw Error(fmt::format("the formula reads {}, which is not among the launch's tensors",
                              buffer.name));
    if (memory->producer) {
      keys.emplace_back(memory->producer.get(), memory->id);
    } else if (buffer.producer) {
      keys.emplace_back(buffer.producer.get(), buffer.source);
    }
  }
  return keys;
}

struct Comparison::Shared {
  struct Output {
    BufferId buffer;
    Expression value;
    ElementOrder order;
  };

  Shared(const Buffers& buffers, const std::vector<Expected>& expected, const Products& products,
         std::function<bool()> stop)
      : claim(buffers, expected, products), shouldStop(std::move(stop)), seen(expected.size()) {
    for (const Expected& each : expected)
      outputs.push_back({each.buffer, each.value, ElementOrder(buffers[each.buffer])});
  }

  /// A finding, and its place in the order that decides which one is told.
  using Rank = std::tuple<int, std::size_t, std::int64_t>;
  static Rank rankOf(Finding::Kind kind, std::size_t output, std::int64_t index) {
    return {-kind, output, index};
  }

  /// `message` is called only if this is the one to tell, so far.
  template <class Message>
  void report(Finding::Kind kind, std::size_t output, std::int64_t index, std::int64_t offset,
              const Message& message) {
    const Rank rank = rankOf(kind, output, index);
    if (const std::scoped_lock lock(mutex); !(rank < toldRank)) return;
    Finding finding{kind, message(), outputs[output].buffer, offset};
    const std::scoped_lock lock(mutex);
    if (!(rank < toldRank)) return;
    toldRank = rank;
    told = std::move(finding);
    worst = kind;
  }

  const Claim claim;
  const std::function<bool()> shouldStop;
  std::vector<Output> outputs;
  std::vector<std::atomic<std::int64_t>> seen;  ///< elements, by output
  std::atomic<Finding::Kind> worst = Finding::Equal;

  std::mutex mutex;
  Finding told;
  Rank toldRank = rankOf(Finding::Equal, 0, 0);
  std::map<std::pair<Finding::Kind, std::size_t>, std::vector<std::int64_t>> elements;
  std::map<double, std::string> readings;
};

class Comparison::Worker final : public SinkWorker {
 public:
  Worker(Shared& shared, Store& store)
      : shared_(shared), store_(store), patience_(shared.shouldStop), extremes_(store.graph()) {}

  bool take(BufferId buffer, std::span<const FinalElement> elements) override {
    for (std::size_t output = 0; output < shared_.outputs.size(); ++output) {
      if (shared_.outputs[output].buffer != buffer) continue;
      const auto giveUp = [&](const std::string& reason) {
        judge_.reset();
        spentAtFailure_ = patience_.spent() - kStepsAfterFailure;
        shared_.report(Finding::Undecided, output, kNoIndex, -1, [&] { return reason; });
      };
      try {
        if (!hasHadEnough()) compare(output, elements);
      } catch (const Undecided& undecided) {
        giveUp(undecided.reason);
      } catch (const Interrupted&) {
        giveUp("The comparison with the formula was stopped.");
        return false;
      }
    }
    // An undecided launch goes on, since it may still turn out to be unsafe.
    return shared_.worst < Finding::Wrong || !hasHadEnough();
  }

  void forget() override {
    if (judge_) judge_->forget();
    extremes_.clear();
  }

 private:
  static constexpr std::int64_t kNoIndex = std::int64_t{1} << 62;
  struct Failure {
    Suspect suspect;
    std::int64_t offset = 0;
  };

  bool hasHadEnough() {
    if (!spentAtFailure_ && shared_.worst != Finding::Equal) spentAtFailure_ = patience_.spent();
    return spentAtFailure_ && patience_.spent() - *spentAtFailure_ >= kStepsAfterFailure;
  }

  void compare(std::size_t which, std::span<const FinalElement> elements) {
    if (!judge_) judge_ = std::make_unique<Judge>(shared_.claim, store_, patience_);
    const Shared::Output& output = shared_.outputs[which];
    const Scalar type = shared_.claim.buffers[output.buffer].type;
    std::vector<Failure> unproved, tainted;
    std::int64_t seen = 0;
    std::optional<Copy> copy = Copy::of(output.value.formula(), type);
    for (const FinalElement& element : elements) {
      const std::int64_t index = output.order.indexAt(element.offset);
      if (index < 0) continue;
      ++seen;
      if (copy && element.value.low == copy->valueAt(index, store_)) continue;
      const Suspect suspect{element.value, type, &output.value.formula(), index};
      patience_.spend();
      if (taintOf(suspect) != 0) {
        tainted.push_back({suspect, element.offset});
      } else if (!judge_->proves(suspect)) {
        unproved.push_back({suspect, element.offset});
        spentAtFailure_ = spentAtFailure_.value_or(patience_.spent());
      } else {
        tryRounding(which, suspect, element.offset);
      }
      // The other half of the time is for replays.
      if (!unproved.empty() && 2 * (patience_.spent() - *spentAtFailure_) >= kStepsAfterFailure)
        break;
    }

    shared_.seen[which] += seen;
    if (!tainted.empty()) reportTainted(which, tainted);
    if (!unproved.empty()) reportUnproved(which, unproved);

    const auto readings = judge_->readings();
    if (readings.empty()) return;
    const std::scoped_lock lock(shared_.mutex);
    shared_.readings.insert(readings.begin(), readings.end());
  }

  Code taintOf(const Suspect& suspect) const {
    return worseTaint(store_.graph().taintOf(suspect.value.low),
                      store_.graph().taintOf(suspect.value.high));
  }
  std::string nameOf(std::size_t output, std::int64_t offset) const {
    return shared_.claim.buffers[shared_.outputs[output].buffer].describe(offset);
  }
  void mark(Finding::Kind kind, std::size_t output, std::int64_t index) {
    const std::scoped_lock lock(shared_.mutex);
    shared_.elements[{kind, output}].push_back(index);
  }

  void reportTainted(std::size_t output, const std::vector<Failure>& failures) {
    for (const auto& [suspect, offset] : failures) {
      const bool undefined = isUndefined(taintOf(suspect));
      const Finding::Kind kind = undefined ? Finding::Undefined : Finding::Undecided;
      patience_.spend(8);
      mark(kind, output, suspect.index);
      shared_.report(kind, output, suspect.index, offset, [&, at = offset] {
        return nameOf(output, at) +
               (undefined ? " is never written, or gets a value that was never written."
                          : " depends on the order in which threads run.");
      });
    }
  }

  void reportUnproved(std::size_t output, std::vector<Failure>& failures) {
    std::ranges::sort(failures, {}, [](const Failure& each) { return each.suspect.index; });
    const Failure& first = failures[0];
    // From here on the claim is not proved, whatever cuts the search short.
    shared_.report(Finding::Undecided, output, kNoIndex, first.offset, [&] {
      return nameOf(output, first.offset) + " was not proved equal to the formula.";
    });
    bool refuted = false;
    for (std::size_t i = 0; i < failures.size() && (i == 0 || !hasHadEnough()); ++i) {
      const Failure& failure = failures[i];
      using enum Judge::Search;
      const Judge::Search search = refuted                                              ? Glance
                                   : i == 0 || ++thoroughSearches_ <= kThoroughSearches ? Thorough
                                                                                        : OnePoint;
      const std::optional<Witness> witness = judge_->refute(failure.suspect, search);
      const auto name = [&] { return nameOf(output, failure.offset); };
      if (witness) mark(Finding::Wrong, output, failure.suspect.index);
      if (witness && !std::exchange(refuted, true)) {
        shared_.report(Finding::Wrong, output, failure.suspect.index, failure.offset,
                       [&] { return judge_->explainWrong(failure.suspect, name(), *witness); });
      } else if (i == 0) {
        shared_.report(Finding::Undecided, output, failure.suspect.index, failure.offset,
                       [&] { return judge_->explainUndecided(failure.suspect, name()); });
      }
    }
  }

  // Exact arithmetic would let a softmax subtract any constant, however large. So some elements are
  // also tried in the device's arithmetic: the first, the last, and one for each set of extreme
  // constants.
  void tryRounding(std::size_t output, const Suspect& suspect, std::int64_t offset) {
    const std::uint32_t constants = extremes_.of(suspect.value.low);
    const bool isNew = constants != 0 && triedConstants_.size() < kMostRoundingTrials &&
                       triedConstants_.emplace(output, constants).second;
    if (!isNew && suspect.index != 0 && suspect.index != suspect.formula->size - 1) return;
    if (const auto ruin = judge_->explainRuin(suspect, nameOf(output, offset)))
      shared_.report(Finding::Undecided, output, suspect.index, offset, [&] { return *ruin; });
  }

  Shared& shared_;
  Store& store_;
  Patience patience_;
  std::unique_ptr<Judge> judge_;
  ExtremeConstants extremes_;
  std::set<std::pair<std::size_t, std::uint32_t>> triedConstants_;  ///< by output
  std::optional<std::int64_t> spentAtFailure_;
  int thoroughSearches_ = 0;
};

Comparison::Comparison(const Buffers& buffers, const std::vector<Expected>& outputs,
                       const Products& products, std::function<bool()> shouldStop)
    : shared_(std::make_unique<Shared>(buffers, broadcastToBuffers(buffers, outputs), products,
                                       std::move(shouldStop))) {}

Comparison::~Comparison() = default;

bool Comparison::wants(BufferId buffer) const {
  return std::ranges::count(shared_->outputs, buffer, &Shared::Output::buffer) != 0;
}

std::unique_ptr<SinkWorker> Comparison::startWorker(Store& store) {
  return std::make_unique<Worker>(*shared_, store);
}

bool Comparison::holdsSoFar() const { return shared_->worst == Finding::Equal; }

Finding Comparison::finding() const {
  Finding finding = shared_->told;
  if (const auto marked = shared_->elements.find({finding.kind, std::get<1>(shared_->toldRank)});
      marked != shared_->elements.end()) {
    const std::set<std::int64_t> distinct(marked->second.begin(), marked->second.end());
    finding.elements.assign(distinct.begin(), distinct.end());
  }
  for (std::size_t i = 0; i < shared_->outputs.size() && finding.kind == Finding::Equal; ++i) {
    const Buffer& buffer = shared_->claim.buffers[shared_->outputs[i].buffer];
    if (shared_->seen[i] < buffer.elements())
      finding = {Finding::Undecided,
                 fmt::format("Only {} of the {} elements of {} were compared.",
                             shared_->seen[i].load(), buffer.elements(), buffer.name)};
  }
  std::vector<std::string> readings;
  for (const auto& [literal, text] : shared_->readings)
    if (readings.size() <= kMostReadings)
      readings.push_back(readings.size() < kMostReadings ? text : "and more");
  if (!readings.empty() && finding.kind < Finding::Wrong)
    finding.remarks.push_back(
        fmt::format("Rounded constants are taken for exact ones: {}.", fmt::join(readings, ", ")));
  return finding;
}

}  // namespace layoutcheck::tensors
