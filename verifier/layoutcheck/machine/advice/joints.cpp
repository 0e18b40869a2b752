// ptxas makes one vector of neighbouring accesses, if it can tell that they are aligned. It tells
// from the arithmetic of their address, for which we take the addresses that the launch had.
#include <layoutcheck/machine/joints.h>

#include <algorithm>
#include <map>

namespace layoutcheck::machine {
namespace {

using program::Action;
using program::Instruction;

bool mayJoin(const Instruction& access) {
  return (access.action == Action::Load || access.action == Action::Store) &&
         access.space == program::Space::Shared && access.ordering == program::Ordering::Weak &&
         !access.collective && (access.bytes == 4 || access.bytes == 8);
}

/// Accesses that differ only in a constant offset, and that nothing between them keeps apart.
struct Run {
  const Instruction* first = nullptr;
  std::map<std::int64_t, std::uint32_t> pcAt = {};
};

class Joiner {
 public:
  Joiner(const program::Body& body, const std::map<std::uint32_t, Word>& addressBits)
      : body_(body), addressBits_(addressBits) {}

  std::vector<Joint> joints() && {
    std::vector<bool> isTarget(body_.instructions.size());
    for (const Instruction& each : body_.instructions)
      if (each.action == Action::Jump) isTarget[each.immediate] = true;
    for (std::uint32_t pc = 0; pc < body_.instructions.size(); ++pc) {
      const Instruction& each = body_.instructions[pc];
      close([&](const Run& run) { return isTarget[pc] || separates(each, *run.first); });
      if (mayJoin(each) && addressBits_.contains(pc)) runOf(each).pcAt.emplace(each.immediate, pc);
      close([&](const Run& run) { return changesAddress(each, *run.first); });
    }
    return std::move(joints_);
  }

 private:
  bool areAlike(const Instruction& a, const Instruction& b) const {
    return a.action == b.action && a.bytes == b.bytes && a.guard == b.guard &&
           a.guardNegated == b.guardNegated && body_.inputs(a)[0] == body_.inputs(b)[0];
  }

  bool separates(const Instruction& between, const Instruction& access) const {
    if (program::isPure(between.action) || between.action == Action::Multiply) return false;
    if (between.action != Action::Load && between.action != Action::Store) return true;
    if (between.space != program::Space::Shared) return between.space == program::Space::Generic;
    const bool bothLoad = between.action == Action::Load && access.action == Action::Load;
    return !bothLoad && !(mayJoin(between) && areAlike(between, access));
  }

  bool changesAddress(const Instruction& between, const Instruction& access) const {
    return std::ranges::any_of(body_.outputs(between), [&](program::Register written) {
      return written == body_.inputs(access)[0] || written == access.guard;
    });
  }

  Run& runOf(const Instruction& access) {
    const auto found =
        std::ranges::find_if(open_, [&](const Run& run) { return areAlike(*run.first, access); });
    return found != open_.end() ? *found : open_.emplace_back(Run{&access});
  }

  template <class Ends>
  void close(Ends ends) {
    for (Run& run : open_) {
      if (!ends(run)) continue;
      for (const int bytes : {16, 8}) join(run, bytes);
      run.first = nullptr;
    }
    std::erase_if(open_, [](const Run& run) { return !run.first; });
  }

  void join(Run& run, int bytes) {
    const auto piece = static_cast<int>(run.first->bytes);
    for (auto start = run.pcAt.begin(); start != run.pcAt.end();) {
      Joint joint{bytes};
      auto end = start;
      for (int at = 0; at < bytes && end != run.pcAt.end() && end->first == start->first + at;
           at += piece)
        joint.pcs.push_back((end++)->second);
      const bool isWhole = piece < bytes && std::ssize(joint.pcs) * piece == bytes;
      if (isWhole && addressBits_.at(start->second) % bytes == 0) {
        joints_.push_back(std::move(joint));
        start = run.pcAt.erase(start, end);
      } else {
        ++start;
      }
    }
  }

  const program::Body& body_;
  const std::map<std::uint32_t, Word>& addressBits_;
  std::vector<Run> open_;
  std::vector<Joint> joints_;
};

}  // namespace

std::vector<Joint> jointsOf(const program::Body& body,
                            const std::map<std::uint32_t, Word>& addressBits) {
  return Joiner(body, addressBits).joints();
}

}  // namespace layoutcheck::machine
