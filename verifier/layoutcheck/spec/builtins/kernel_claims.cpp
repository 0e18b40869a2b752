// `safe`, `computes`, `preserves`, and the attributes of a launch.
//
// A claim is True if it is proved and False if it is refuted. One that is undecided has no value:
// it throws Undecided, so that neither `not` nor `or` can make a proof of it. Every number of a
// launch is plain, so under a quantifier the claim runs once for each case.
#include <layoutcheck/spec/builtins/kernel_values.h>

#include <layoutcheck/launching/claims.h>
#include <layoutcheck/spec/builtins/tensor_values.h>
#include <layoutcheck/tensors/formula.h>

#include <fmt/format.h>

#include <atomic>
#include <mutex>
#include <thread>

namespace layoutcheck::spec {
namespace {

/// The verdict of `safe`, once there is one. Claims on several threads may ask for it.
struct KnownSafety {
  std::mutex mutex;
  std::optional<Result> result;
  bool hasAccesses = false;
};

struct HeldRun {
  std::shared_ptr<const launching::Run> run;
  std::shared_ptr<KnownSafety> safety = std::make_shared<KnownSafety>();
};

/// Claims are decided side by side, so a launch takes only its share of the threads.
class ShareOfThreads {
 public:
  ShareOfThreads() = default;
  ShareOfThreads(const ShareOfThreads&) = delete;
  ShareOfThreads& operator=(const ShareOfThreads&) = delete;
  ~ShareOfThreads() { --running(); }

  int of(int jobs) const {
    return std::max(
        1, (jobs > 0 ? jobs : static_cast<int>(std::thread::hardware_concurrency())) / among_);
  }

 private:
  static std::atomic<int>& running() {
    static std::atomic<int> launches = 0;
    return launches;
  }
  int among_ = ++running();
};

Result decideLaunch(Interpreter& in, bool countAccesses,
                    Callback<Result(const KernelOptions&)> claim) {
  engines::Solver& solver = in.explorer().solver();
  solver.checkTime();
  const KernelContext* context = in.kernels().context;
  const LaunchOptions given = context ? context->options : LaunchOptions{};
  const ShareOfThreads share;
  return claim({.jobs = share.of(given.jobs),
                .timeoutSeconds = solver.deadline().secondsLeft(),
                .progress = given.progress,
                .countAccesses = countAccesses || given.countAccesses});
}

Result safetyOf(Interpreter& in, const HeldRun& held, bool countAccesses) {
  KnownSafety& known = *held.safety;
  {
    const std::lock_guard lock(known.mutex);
    if (known.result && (known.hasAccesses || !countAccesses)) return *known.result;
  }
  Result result = decideLaunch(in, countAccesses, [&](const KernelOptions& options) {
    return launching::safe(*held.run, options);
  });
  const std::lock_guard lock(known.mutex);
  if (result.verdict != Verdict::Unknown) {
    known.result = result;
    known.hasAccesses = countAccesses;
  }
  return result;
}

Value verdictValue(Interpreter& in, Result result, Demand demand, std::string_view whyTrue) {
  in.kernels().note(result, demand == Demand::True && !in.explorer().symbolic());
  if (result.verdict == Verdict::Unknown) throw Undecided{result.message};
  const bool holds = result.verdict == Verdict::Proved;
  if (!in.explorer().symbolic() && holds == (demand == Demand::False))
    in.explorer().explanation() = {.text =
                                       holds ? std::string(whyTrue) : std::move(result.message)};
  return Value::boolean(holds);
}

const HeldRun& heldRunOf(const Call& call, const Value& value) {
  return unbox<HeldRun>(call.ofKind(value, Kind::Run, "a launch(...)"));
}

Value safeClaim(Call& call) {
  const HeldRun held = heldRunOf(call, call.take({"run"})[0]);
  return verdictValue(call.in, safetyOf(call.in, held, false), call.demand, "the launch is safe");
}

Value computesClaim(Call& call) {
  const auto given = call.take({"run", "tensor", "expression"});
  const launching::Run& run = *heldRunOf(call, given[0]).run;
  const launching::Tensor tensor = bufferOf(call, given[1]);
  const tensors::Expression value = arrayOf(call.in, given[2]);
  Result result = decideLaunch(call.in, false, [&](const KernelOptions& options) {
    return launching::computes(run, tensor, value, options);
  });
  return verdictValue(call.in, std::move(result), call.demand, "the launch computes that");
}

Value preservesClaim(Call& call) {
  const auto [given, named] = call.take({"run", "source"}, 1);
  const launching::Run& run = *heldRunOf(call, given).run;
  std::optional<std::string> source;
  if (named.given()) source = call.text(named);
  Result result = decideLaunch(call.in, false, [&](const KernelOptions& options) {
    return launching::preserves(run, source, options, foldersOfCall(call.in));
  });
  return verdictValue(call.in, std::move(result), call.demand, "the launch preserves its source");
}

Value resultOfRun(Call& call) {
  const auto [run, given] = call.take({"", "tensor"});
  const launching::Tensor tensor =
      launching::resultOf(unbox<HeldRun>(run).run, bufferOf(call, given));
  return tensorValue({launching::valueOf(tensor), tensor.buffers, tensor.id});
}

Value accessesOfRun(Interpreter& in, const HeldRun& held) {
  const Result result = safetyOf(in, held, true);
  if (verdictValue(in, result, Demand::True, "").term.is(0))
    in.raise("a launch that is not safe has no accesses: " + result.message);
  Values accesses;
  for (const MemoryCost& access : result.accesses) {
    accesses.push_back(record("access", {{"file", Value::text(access.site.location.file)},
                                         {"line", Value::integer(access.site.location.line)},
                                         {"instruction", Value::text(access.site.instruction)},
                                         {"space", Value::text(access.space)},
                                         {"requests", Value::integer(access.requests)},
                                         {"cost", Value::integer(access.cost)},
                                         {"least", Value::integer(access.least)}}));
  }
  return Value::tuple(std::move(accesses));
}

bool holdsLaunchWithin(const Value& value, int depth) {
  if (value.kind == Kind::Run) return true;
  if (value.kind == Kind::Tensor) {
    const TensorValue& held = tensorOf(value);
    return held.buffer && held.expression &&
           tensors::originOf(held.expression->formula(), 0)
               .formula->as<tensors::node::Memory>()
               ->producer;
  }
  return depth > 0 && (value.isSequence() || value.kind == Kind::Mapping) &&
         std::ranges::any_of(value.items(), [&](const Value& item) {
           return item.object && holdsLaunchWithin(item, depth - 1);
         });
}

constexpr Builtin kKernelClaims[] = {
    {"safe", safeClaim}, {"computes", computesClaim}, {"preserves", preservesClaim}};
constexpr Builtin kRunMethods[] = {{"result", resultOfRun}};

}  // namespace

Builtins kernelClaimBuiltins() { return kKernelClaims; }

Value runValue(std::shared_ptr<const launching::Run> run) {
  return box(Kind::Run, HeldRun{std::move(run)});
}

Value runAttribute(Interpreter& in, const Value& run, std::string_view name) {
  if (name == "accesses") return accessesOfRun(in, unbox<HeldRun>(run));
  Value method = findMethod(kRunMethods, run, name);
  if (method.kind != Kind::Unbound) return method;
  throw Error(fmt::format("a launch has 'result' and 'accesses', but no '{}'", name));
}

// A list may hold itself, so the search ends at the depth of a list of pairs.
bool holdsLaunch(const Value& value) { return holdsLaunchWithin(value, 2); }

}  // namespace layoutcheck::spec
