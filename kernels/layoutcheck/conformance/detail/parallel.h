#pragma once

#include <layoutcheck/conformance/runner.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <mutex>
#include <thread>

namespace layoutcheck::conformance {

/// Calls `work(i)` for each i below `count`, and reports progress. Throws what any call threw.
template <class Work>
void forEachInParallel(std::size_t count, const ProbeOptions& options, std::string_view stage,
                       Work work) {
  std::atomic<std::size_t> next = 0;
  std::size_t done = 0;
  std::mutex reporting;
  const auto drain = [&] {
    for (std::size_t i = next++; i < count; i = next++) {
      work(i);
      const std::lock_guard lock(reporting);
      if (options.progress) options.progress(stage, ++done, count);
    }
  };
  const std::size_t jobs =
      options.jobs > 0 ? options.jobs : std::max(1U, std::thread::hardware_concurrency());
  std::vector<std::future<void>> workers;
  while (workers.size() < std::min(jobs, count))
    workers.push_back(std::async(std::launch::async, drain));
  for (std::future<void>& worker : workers) worker.get();
}

}  // namespace layoutcheck::conformance
