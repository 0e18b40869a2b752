// Runs a launch's clusters on several workers, and enters them in the ledger in their own order, so
// that the verdict and its words do not depend on the workers.
#include <layoutcheck/machine/grid/run.h>

#include <layoutcheck/machine/cluster/explain.h>
#include <layoutcheck/machine/grid/ledger.h>
#include <layoutcheck/support/parallel.h>

#include <fmt/format.h>

#include <atomic>
#include <map>
#include <mutex>
#include <thread>
#include <variant>

namespace layoutcheck::machine::LAYOUTCHECK_WIDTH {

namespace {

using Elements = std::vector<tensors::FinalElement>;
using Outcome = std::variant<Footprint, Fault, Unknown>;

/// One pass over the grid.
class GridRun {
 public:
  GridRun(const Setting& setting, const Watch& watch)
      : setting_(setting),
        options_(setting.options),
        watch_(watch),
        store_(std::make_shared<tensors::Store>(*setting.launch.buffers)),
        ledger_(setting, watch, *store_),
        costs_(setting),
        end_(std::min(setting.clusters,
                      options_.blockLimit.value_or(setting.clusters * setting.blocksPerCluster) /
                          setting.blocksPerCluster)) {}

  Run perform() {
    const std::int64_t cores =
        options_.jobs > 0 ? options_.jobs : std::max(1U, std::thread::hardware_concurrency());
    const auto workers = static_cast<int>(std::clamp<std::int64_t>(end_, 1, cores));
    forEachInParallel(workers, workers, [&](std::size_t) { work(); });
    run_.blocks = entered_ * setting_.blocksPerCluster;
    for (auto& [pc, note] : remarks_) run_.remarks.push_back(std::move(note));
    run_.accesses = costs_.report();
    if (run_.fault || run_.unknown) return std::move(run_);
    run_.sharedBuffers = costs_.buffers();
    run_.stopped = interrupted_ || sinkHasStopped_;
    if (interrupted_ || (!sinkHasStopped_ && entered_ < setting_.clusters))
      run_.unknown = {fmt::format("Stopped after {} of {} blocks.", run_.blocks,
                                  setting_.clusters * setting_.blocksPerCluster)};
    if (run_.safe() && ledger_.isComplete()) finish();
    return std::move(run_);
  }

  const Ledger& ledger() const { return ledger_; }
  bool brokePromise() const { return brokePromise_; }

 private:
  void work() {
    tensors::Store store(*setting_.launch.buffers);
    Cluster cluster(setting_, store);
    const std::unique_ptr<tensors::SinkWorker> sink =
        options_.sink ? options_.sink->startWorker(store) : nullptr;
    Elements elements;  // kept for its memory
    std::int64_t number = 0;
    cluster.shouldStop = [&] {
      if (options_.shouldStop && options_.shouldStop()) interrupted_ = true;
      return interrupted_ || number >= end_;
    };
    while (!sinkHasStopped_ && !interrupted_ && (number = next_++) < end_) {
      try {
        Outcome outcome = runCluster(cluster, number, sink.get(), elements);
        const std::scoped_lock lock(mutex_);
        costs_.take(cluster.costs);
        if (auto* footprint = std::get_if<Footprint>(&outcome))
          store_->import(store, footprint->values);
        else
          end_ = std::min<std::int64_t>(end_, number + 1);
        waiting_.emplace(number, std::move(outcome));
        enterWaiting();
      } catch (const Interruption&) {
        break;
      }
      if (sink) sink->forget();
      store.clear();
    }
    const std::scoped_lock lock(mutex_);
    run_.threadInstructions += cluster.threadInstructions;
    brokePromise_ = brokePromise_ || cluster.brokePromise;
    remarks_.merge(cluster.remarks);
    madeMaps_.merge(cluster.madeMaps);
  }

  /// A race in a tensor may be one of idle loads. See idle_reads.h.
  Outcome runCluster(Cluster& cluster, std::int64_t number, tensors::SinkWorker* sink,
                     Elements& elements) {
    constexpr int kMostRuns = 8;
    IdleReads& idle = cluster.idleReads = {};
    Outcome first = runOnce(cluster, number, sink, elements);
    const auto* race = std::get_if<Fault>(&first);
    if (race == nullptr || race->kind != FaultKind::Race || !race->element) return first;
    idle.isActive = idle.collects = true;
    for (int run = 0; run < kMostRuns; ++run) {
      const std::size_t known = idle.size();
      idle.excused = 0;
      cluster.costs.clear();
      Outcome outcome = runOnce(cluster, number, sink, elements);
      if (idle.size() > known) continue;
      const auto* fault = std::get_if<Fault>(&outcome);
      if (known == 0 || idle.excused > 0) break;
      if (fault && fault->kind == FaultKind::Uninitialised) {
        // The race to report is that of the load whose value was used.
        idle.collects = false;
        idle.forgetIf([&](std::uint32_t pc) {
          return describeSite(cluster.siteAt(pc)) == describeSite(fault->sites.back());
        });
        Outcome telling = runOnce(cluster, number, nullptr, elements);
        const auto* used = std::get_if<Fault>(&telling);
        return used && used->kind == FaultKind::Race ? std::move(telling) : std::move(first);
      }
      cluster.remark(idle.firstInstruction(), [] {
        return "some threads load what another overwrites in no order, and do not use it";
      });
      return outcome;
    }
    return first;
  }

  Outcome runOnce(Cluster& cluster, std::int64_t number, tensors::SinkWorker* sink,
                  Elements& elements) {
    try {
      cluster.run(number);
      if (cluster.idleReads.excused > 0) return Unknown{};
      Footprint footprint = footprintOf(cluster, watch_);
      if (sink != nullptr) deliver(cluster, footprint, *sink, elements);
      return footprint;
    } catch (Fault& fault) {
      return std::move(fault);
    } catch (Unknown& unknown) {
      return std::move(unknown);
    } catch (const Undecided& undecided) {
      return Unknown{{undecided.reason}};
    }
  }

  /// What a cluster has written is final, or else the launch has a race.
  void deliver(const Cluster& cluster, const Footprint& footprint, tensors::SinkWorker& sink,
               Elements& elements) {
    for (int index = 0; index < setting_.globalAreas; ++index) {
      const Area& area = setting_.areas[index];
      if (area.kind != Area::Kind::Paged || !options_.sink->wants(area.id)) continue;
      elements.clear();
      for (const Footprint::Part& part : footprint.parts)
        if (static_cast<int>(part.key.first) == index)
          collectElements(cluster.store, area, part.key.second,
                          cluster.memory.pageAt(area, part.key.second).words, part.claims.set(),
                          elements);
      if (!elements.empty() && !sink.take(area.id, elements)) sinkHasStopped_ = true;
    }
  }

  void enterWaiting() {
    while (entered_ < end_ && waiting_.contains(entered_)) {
      Outcome outcome = std::move(waiting_.extract(entered_).mapped());
      try {
        if (auto* fault = std::get_if<Fault>(&outcome)) {
          run_.fault = std::move(*fault);
        } else if (auto* unknown = std::get_if<Unknown>(&outcome)) {
          run_.unknown = std::move(unknown->note);
        } else if (const auto pc = std::get<Footprint>(outcome).writerOfSought) {
          run_.writer = setting_.body.siteOf(setting_.body.instructions[*pc]);
        } else if (ledger_.enter(std::get<Footprint>(outcome))) {
          ++entered_;
          if (options_.progress)
            options_.progress(entered_ * setting_.blocksPerCluster,
                              setting_.clusters * setting_.blocksPerCluster);
          continue;
        }
      } catch (Fault& fault) {
        run_.fault = std::move(fault);
      } catch (Unknown& unknown) {
        run_.unknown = std::move(unknown.note);
      }
      end_ = entered_;
    }
  }

  void finish() {
    const std::unique_ptr<tensors::SinkWorker> sink =
        options_.sink ? options_.sink->startWorker(*store_) : nullptr;
    if (options_.keepResults)
      run_.results = Results{setting_.launch.buffers, store_, {}, madeMaps_};
    for (const Area& area : setting_.areas) {
      if (area.buffer == nullptr) continue;
      if (sink && !run_.stopped && options_.sink->wants(area.id))
        run_.stopped = !ledger_.deliverRest(*sink, area);
      if (run_.results && area.kind == Area::Kind::Paged)
        run_.results->words[area.id] = ledger_.wordsOf(area);
    }
  }

  const Setting& setting_;
  const RunOptions& options_;
  const Watch& watch_;

  std::mutex mutex_;  ///< of all that follows, but for the atomics
  std::shared_ptr<tensors::Store> store_;
  Ledger ledger_;
  Costs costs_;
  Run run_;
  std::map<std::uint32_t, Note> remarks_;
  std::set<std::pair<BufferId, std::int64_t>> madeMaps_;
  std::map<std::int64_t, Outcome> waiting_;
  std::int64_t entered_ = 0;
  bool brokePromise_ = false;
  std::atomic<std::int64_t> next_ = 0;
  std::atomic<std::int64_t> end_;  ///< No cluster from here on matters.
  std::atomic<bool> interrupted_ = false;
  std::atomic<bool> sinkHasStopped_ = false;
};

/// Passes over the grid until the ledger has seen all that it needs.
Run runPasses(const Setting& setting, bool& brokePromise) {
  const RunOptions& options = setting.options;
  for (Watch watch{.allValues = options.keepResults};;) {
    try {
      GridRun pass(setting, watch);
      Run run = pass.perform();
      brokePromise = pass.brokePromise();
      if (pass.ledger().isComplete() || run.fault || run.writer ||
          (options.shouldStop && options.shouldStop() && !run.safe()))
        return run;
      watch = pass.ledger().needed();
    } catch (const Undecided& undecided) {
      return {.unknown = Note{undecided.reason}};
    }
  }
}

}  // namespace

Run runGrid(const Launch& launch, const RunOptions& options) {
  bool brokePromise = false;
  Run run = runPasses(Setting(launch, options), brokePromise);
  if (!brokePromise || !run.safe() || options.concrete || options.sought) return run;

  // See cluster/promises.cpp.
  const RunOptions forSafety{.jobs = options.jobs, .shouldStop = options.shouldStop};
  Setting strict(launch, forSafety);
  strict.followsPoison = true;
  Run withPoison = runPasses(strict, brokePromise);
  if (withPoison.safe()) return run;
  withPoison.accesses = std::move(run.accesses);
  return withPoison;
}

}  // namespace layoutcheck::machine::LAYOUTCHECK_WIDTH
