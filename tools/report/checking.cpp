#include "report/checking.h"

#include <layoutcheck/claims/parallel.h>
#include <layoutcheck/ttgir/dump.h>

#include <algorithm>
#include <filesystem>

namespace layoutcheck::report {
namespace {

bool isNamedAsDump(std::string_view name) {
  return name.ends_with(".ttgir") || name.ends_with(".mlir");
}

}  // namespace

std::vector<std::string> findInputs(const std::vector<std::string>& paths) {
  std::vector<std::string> files;
  for (const std::string& path : paths) {
    std::error_code unreadable;  // Reading it as a file then says why.
    if (path == "-" || !std::filesystem::is_directory(path, unreadable)) {
      files.push_back(path);
      continue;
    }
    const std::size_t first = files.size();
    for (const auto& entry : std::filesystem::recursive_directory_iterator(path)) {
      const std::string name = entry.path().string();
      if ((name.ends_with(".layout") || isNamedAsDump(name)) && !entry.is_directory())
        files.push_back(name);
    }
    std::sort(files.begin() + first, files.end());
  }
  return files;
}

bool isDump(const Source& source) {
  const std::string& name = source.name();
  return isNamedAsDump(name) ||
         (!name.ends_with(".layout") && !name.ends_with(".py") && looksLikeDump(source.text()));
}

void Checking::add(const std::string& path) {
  Task task{.path = path};
  try {
    if (!isNamedAsDump(path)) {
      Source source = Source::read(path);
      if (!isDump(source)) return add(Spec(std::move(source), settings_.spec));
      task.dump = std::make_shared<const Source>(std::move(source));
    }
  } catch (const Error& error) {
    task.outcome = Report{{Result::ofError(error)}};
  }
  const std::lock_guard lock(mutex_);
  tasks_.push_back(std::move(task));
}

void Checking::add(Spec spec) {
  const std::lock_guard lock(mutex_);
  for (std::size_t entry = 0; entry < spec.size(); ++entry) tasks_.push_back({spec, entry});
}

Report Checking::decide(const Task& task) const {
  if (task.outcome) return *task.outcome;
  if (task.spec) {
    ClaimRecord record = settings_.record;
    Report report;
    report.results.push_back(task.spec->check(task.entry, settings_.onClaim ? &record : nullptr));
    if (settings_.onClaim) settings_.onClaim(report.results[0], task.entry, record);
    return report;
  }
  try {
    const DumpOptions options{.costs = settings_.costs};
    return task.dump ? checkDump(*task.dump, options) : checkDump(Source::read(task.path), options);
  } catch (const Error& error) {
    return {{Result::ofError(error)}};
  }
}

void Checking::run() {
  forEachInParallel(tasks_.size(), settings_.jobs, [&](std::size_t index) {
    Report outcome = decide(tasks_[index]);
    const std::lock_guard lock(mutex_);
    tasks_[index].outcome = std::move(outcome);
    if (settings_.onProgress) settings_.onProgress(++done_, tasks_.size());
  });
}

Report Checking::report() const {
  const std::lock_guard lock(mutex_);
  Report all;
  for (const Task& task : tasks_) {
    if (task.outcome) {
      all.append(*task.outcome);
      continue;
    }
    Result open = task.spec ? task.spec->describe(task.entry) : Result{{task.path}, "the dump"};
    if (open.message.empty()) open.message = "interrupted before it was decided";
    all.results.push_back(std::move(open));
  }
  return all;
}

}  // namespace layoutcheck::report
