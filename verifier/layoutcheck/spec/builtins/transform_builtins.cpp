// The library's transforms and models, and the claim `thread_local`.
#include <layoutcheck/algebra/axes.h>
#include <layoutcheck/hardware/banks.h>
#include <layoutcheck/hardware/selection.h>
#include <layoutcheck/planning/warp_partition.h>
#include <layoutcheck/spec/builtins/builtins.h>
#include <layoutcheck/transforms/in_thread_transpose.h>
#include <layoutcheck/transforms/mxfp.h>
#include <layoutcheck/transforms/thread_local.h>

#include <fmt/format.h>

namespace layoutcheck::spec {
namespace {

// Whether an element lies outside what one thread's slots can reach from its slot 0.
Term leavesSlots(const Layout& source, const Terms& element) {
  Term rest = 0;
  for (std::size_t axis = 0; axis < element.size(); ++axis)
    rest = rest | (element[axis] << source.outShift(source.outs()[axis].name));
  std::vector<Word> echelon;
  for (Word column : source.columns(kRegister)) {
    for (const Word earlier : echelon) column = std::min(column, column ^ earlier);
    if (column != 0) echelon.push_back(column);
  }
  for (const Word column : echelon) rest = least(rest, rest ^ static_cast<std::int64_t>(column));
  return truth(rest);
}

// The same question as threadLocal() answers, as a query.
bool solveThreadLocal(symbolic::Explorer& explorer, const Layout& source, const Layout& result,
                      const Coordinates& offsets) {
  const Shape shape = source.shape();
  const auto needed = [&](const Term& thread, const Term& slot) {
    Terms element = elementOf(result, thread, slot);
    for (std::size_t axis = 0; axis < offsets.size(); ++axis)
      element[axis] = element[axis] + offsets[axis];
    return element;
  };
  const auto fails = [&](const Terms& point) {
    const Terms own = needed(point[0], point[1]);
    const Terms first = needed(0, point[1]);
    const Terms step = elementOf(source, point[0], 0);
    Term wrong = leavesSlots(source, first);
    for (std::size_t axis = 0; axis < shape.size(); ++axis)
      wrong = wrong | !below(own[axis], shape[axis]) | !equal(own[axis] ^ first[axis], step[axis]);
    return wrong;
  };
  const auto body = [&](symbolic::Scan& scan) {
    scan.eachPoint(Terms{result.threads(), result.slots()}, {},
                   [&](const Terms& point) { scan.stopIf([&] { return fails(point); }); });
  };
  return explorer.scan(true, body).is(0);
}

Value threadLocalClaim(Call& call) {
  const auto [sourceValue, resultValue, offsetsValue] = call.take({"src", "dst", "offsets"}, 2);
  symbolic::Explorer& explorer = call.in.explorer();
  const Layout& source = basesOf(sourceValue);
  const Layout& result = basesOf(resultValue);
  requireSameAxes(source, result);
  const Coordinates offsets = offsetsValue.given() ? call.integers(offsetsValue) : Coordinates{};
  const Transformed renaming = threadLocal(source, result, offsets);
  explorer.solver().credit(engines::Engine::Linear);
  const bool sameThreads = source.threads() == result.threads() &&
                           source.inBits(kLane) == result.inBits(kLane) &&
                           source.inBits(kWarp) == result.inBits(kWarp);
  if (explorer.wantsQueries() && sameThreads && source.outBits() <= Dim::kMaxBits) {
    requirePlainRun(explorer, "thread_local");
    requireAgreement(solveThreadLocal(explorer, source, result, offsets), renaming.ok());
  }
  if (!renaming && !explorer.symbolic()) {
    explorer.explanation() = {.text = renaming.failure().message, .textNamesPoint = true};
    if (const Refutation& failure = renaming.failure(); !failure.counterexample.empty())
      explorer.explanation().point = {{"thread", failure.at("thread")},
                                      {"slot", failure.at("slot")}};
  }
  return Value::boolean(renaming.ok());
}

Value transposeInThread(Call& call) {
  const Value given = call.take({"encoding"})[0];
  const EncodingContext context{.release = layoutOf(given).releases().preferred()};
  return layoutValue(
      inThreadTranspose(encodingOf(given), basesOf(given).shape(), context).layout());
}

Value upcast(Call& call) {
  const auto [given, type] = call.take({"encoding", "type"});
  const TensorType result =
      upcastMxfpType({basesOf(given).shape(), ElementType::I8, encodingOf(given)},
                     parseElementType(call.text(type)));
  return layoutValue(shapedEncoding(*result.encoding, result.shape, layoutOf(given).releases()));
}

Value chooseMfma(Call& call) {
  const auto [arch, tile, k, types, scaled, tf32] =
      call.take({"arch", "tile", "k", "types", "scaled", "tf32"}, 4);
  const Target target = findTarget(call.text(arch));
  const Coordinates size = call.integers(tile);
  const Values names = types.isSequence() ? types.items() : Values{types, types};
  if (size.size() != 2 || names.size() != 2)
    throw Error("select_mfma() takes the tile as (m, n), and the types as (a, b)");
  const auto typeAt = [&](int index) { return parseElementType(call.text(names[index]), target); };
  const auto isSet = [&](const Value& flag) { return flag.given() && call.integer(flag) != 0; };
  const MfmaChoice choice = selectMfma({target, size[0], size[1], call.integer(k), typeAt(0),
                                        typeAt(1), isSet(scaled), isSet(tf32)});
  const auto nameOf = [](ElementType type) { return Value::text(std::string(typeName(type))); };
  return record("MfmaChoice",
                {{"instruction", box(Kind::Instruction, choice.instruction)},
                 {"k", Value::integer(choice.instruction.k)},
                 {"k_tile", Value::integer(choice.kTile)},
                 {"k_base", Value::integer(choice.kBase)},
                 {"types", Value::tuple({nameOf(choice.aType), nameOf(choice.bType)})},
                 {"emulated", Value::boolean(choice.emulated)}});
}

Value partitionWarps(Call& call) {
  const auto [m, n, warps, policy, atom, group] =
      call.take({"m", "n", "warps", "policy", "atom", "group"}, 3);
  PartitionRequest request{call.integer(m), call.integer(n), call.integer(warps)};
  if (policy.given()) request.policy = parseWarpPolicy(call.text(policy));
  if (group.given()) request.group = call.integer(group);
  if (atom.given()) {
    const Coordinates size = call.integers(atom);
    if (size.size() != 2) throw Error("warp_partition() takes the atom as (m, n)");
    request.atomM = size[0];
    request.atomN = size[1];
  }
  const std::optional<WarpPartition> found = findWarpPartition(request);
  if (!found) {
    call.in.raise(fmt::format("ValueError: {} warps cannot share a tile of {}x{}", request.warps,
                              request.m, request.n));
  }
  return Value::integers(Coordinates{found->m, found->n});
}

constexpr Builtin kTransforms[] = {
    {"thread_local", threadLocalClaim},
    {"in_thread_transpose", transposeInThread},
    {"upcast_mxfp", upcast},
    {"select_mfma", chooseMfma},
    {"warp_partition", partitionWarps},
};

}  // namespace

Builtins transformBuiltins() { return kTransforms; }

}  // namespace layoutcheck::spec
