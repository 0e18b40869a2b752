#include <layoutcheck/spec/eval/kernel_state.h>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace layoutcheck::spec {
namespace {

constexpr std::size_t kMostListed = 8;

void addOnce(std::vector<std::string>& texts, const std::string& text) {
  if (texts.size() <= kMostListed && std::ranges::count(texts, text) == 0) texts.push_back(text);
}

}  // namespace

void KernelState::note(const Result& outcome, bool needed) {
  latest_ = outcome;
  latestWasNeeded_ = needed;
  for (const Binding& detail : outcome.details)
    if (detail.name == "launch") addOnce(launches_, toString(detail.value));
  for (const std::string& remark : outcome.remarks) addOnce(remarks_, remark);
}

void KernelState::addTo(Result& result) const {
  if (!latest_ || result.verdict == Verdict::Error) return;
  result.remarks = remarks_;
  if (result.verdict == Verdict::Proved) {
    const bool isCut = launches_.size() > kMostListed;
    result.engine = "execution";
    result.details.push_back(
        {"launch", fmt::format("{}{}", fmt::join(launches_, "; "), isCut ? "; ..." : "")});
    if (context->options.countAccesses && launches_.size() == 1) {
      result.accesses = latest_->accesses;
      result.sharedBuffers = latest_->sharedBuffers;
    }
    return;
  }
  const bool isQuoted = result.message.find(latest_->message) != std::string::npos;
  if (result.verdict != latest_->verdict || (!isQuoted && !latestWasNeeded_)) return;
  // An `assert` in a function may have a message of its own.
  if (!isQuoted) result.message += (result.message.empty() ? "" : "\n") + latest_->message;
  result.engine = latest_->engine;
  result.details = latest_->details;
  result.sites = latest_->sites;
  result.elements = latest_->elements;
}

}  // namespace layoutcheck::spec
