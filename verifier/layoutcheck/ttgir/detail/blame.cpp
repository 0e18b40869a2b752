#include <layoutcheck/ttgir/detail/blame.h>

namespace layoutcheck::ttgir {
namespace {

/// Passes rename values and aliases, but keep an op's place in the kernel.
std::string identityOf(Module& module, const Operation& op) {
  std::string identity(op.name);
  if (const auto line = module.aliases.sourceLine(op.loc)) return identity + line->toString();
  for (const Token& type : op.inputs) identity += module.aliases.expand(type);
  for (const Token& type : op.outputs) identity += module.aliases.expand(type);
  return identity;
}

void addBlame(Result& result, const std::string& pass, const Section& section) {
  if (pass.empty()) {
    result.message += "\nit is already wrong in the kernel's first dump";
    return;
  }
  result.message += "\nit is first wrong after the pass " + pass;
  if (pass == section.after && !section.before.empty()) {
    result.message += ", in the dump before " + section.before;
  }
  result.details.push_back({"pass.to_blame", pass});
}

}  // namespace

void BlameTracker::note(Result& result, Module& module, const Operation& op, const Context& context,
                        const Section& section) {
  const bool refuted = result.verdict == Verdict::Refuted;
  if (!refuted && !(result && openFaults_ > 0)) return;
  const std::string function = context.function ? functionName(*context.function) : "";
  const std::string identity = identityOf(module, op);
  const auto seen = previous_.find(function);
  Fault* const earlier = seen != previous_.end() && seen->second.contains(identity)
                             ? &seen->second[identity]
                             : nullptr;
  if (!refuted) {
    if (earlier) earlier->soundAfter = section.after;
    return;
  }
  const auto [entry, added] = current_[function].try_emplace(identity);
  Fault& fault = entry->second;
  if (added && earlier) {
    fault = {earlier->pass, std::move(earlier->lines)};
    earlier->lines.clear();
  } else if (added && (seen != previous_.end() || section.before.empty())) {
    // Otherwise the pass above this dump worked on another kernel.
    fault.pass = section.after;
  }
  fault.lines.push_back(result.location.line);
  addBlame(result, fault.pass, section);
}

void BlameTracker::finishDump(const Module& module) {
  for (const Operation& op : module.ops) {
    if (isFunction(op)) current_.try_emplace(functionName(op));
  }
  for (auto& [function, faults] : current_) {
    Faults& before = previous_[function];
    for (const auto& [identity, fault] : before) {
      if (fault.soundAfter.empty()) continue;
      for (const int line : fault.lines) mendedLines_[line] = fault.soundAfter;
    }
    openFaults_ = openFaults_ - before.size() + faults.size();
    before = std::move(faults);
  }
  current_.clear();
}

void BlameTracker::tellOfMending(std::vector<Result>& results) const {
  for (Result& result : results) {
    if (result.verdict != Verdict::Refuted) continue;
    const auto mended = mendedLines_.find(result.location.line);
    if (mended == mendedLines_.end()) continue;
    result.message += "\nit is sound again after the pass " + mended->second;
    result.details.push_back({"pass.mended_by", mended->second});
  }
}

}  // namespace layoutcheck::ttgir
