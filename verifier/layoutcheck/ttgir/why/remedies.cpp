// Makes the proposals. remedy_checks.cpp judges them.
#include <layoutcheck/ttgir/why/remedies.h>

#include <layoutcheck/transforms/columns.h>
#include <layoutcheck/transforms/shape_ops.h>
#include <layoutcheck/ttgir/why/memory_ops.h>

#include <fmt/format.h>

#include <algorithm>
#include <deque>

namespace layoutcheck::ttgir {
namespace {

/// The accumulator that an encoding is, or is derived from, if its warps can be placed freely.
std::optional<Encoding> accumulatorOf(const Encoding& encoding) {
  if (const auto* slice = encoding.as<SliceEncoding>()) return accumulatorOf(slice->parent);
  if (const auto* operand = encoding.as<DotOperandEncoding>())
    return accumulatorOf(operand->parent);
  const auto* mma = encoding.as<NvidiaMmaEncoding>();
  const bool isFree = (mma && mma->versionMajor == 2) || encoding.as<AmdMfmaEncoding>();
  return isFree && encoding.rank() == 2 ? std::optional(encoding) : std::nullopt;
}

Encoding withWarps(const Encoding& encoding, std::int64_t alongM, bool flipsTiles) {
  const auto placed = [&](auto parameters) {
    parameters.warpsPerCta = {alongM,
                              parameters.warpsPerCta[0] * parameters.warpsPerCta[1] / alongM};
    return parameters;
  };
  if (const auto* slice = encoding.as<SliceEncoding>())
    return Encoding(SliceEncoding{slice->dim, withWarps(slice->parent, alongM, flipsTiles)});
  if (const auto* operand = encoding.as<DotOperandEncoding>())
    return Encoding(DotOperandEncoding{
        operand->opIdx, withWarps(operand->parent, alongM, flipsTiles), operand->kWidth});
  if (const auto* mma = encoding.as<NvidiaMmaEncoding>()) return Encoding(placed(*mma));
  AmdMfmaEncoding mfma = placed(*encoding.as<AmdMfmaEncoding>());
  mfma.transposed = mfma.transposed || flipsTiles;
  return Encoding(mfma);
}

// Each warp keeps its elements, so shuffles will do. Within it, the first registers and then the
// lanes run along memory.
Layout coalescedWithinWarps(const Layout& layout, const Contiguity& contiguity) {
  Words own(layout.columns(kRegister));
  own.append(layout.columns(kLane));
  const Word along = lowMask(layout.outs()[contiguity.axis].bits)
                     << layout.outShift(layout.outs()[contiguity.axis].name);
  std::stable_sort(own.begin(), own.end(), [&](Word a, Word b) {
    return std::tuple(a == 0, (a & ~along) != 0, a) < std::tuple(b == 0, (b & ~along) != 0, b);
  });
  const int vector = std::min(floorLog2(contiguity.vector), layout.inBits(kRegister));
  std::rotate(own.begin() + vector, own.begin() + vector + layout.inBits(kLane), own.end());
  own.append(layout.columns(kWarp));
  own.append(layout.columns(kBlock));
  return transforms::withoutCopies(Layout(layout.ins(), layout.outs(), own));
}

}  // namespace

Remedies::Remedies(Dump dump)
    : dump_(std::move(dump)), edgesAt_(dump_.flow.nodes.size()), anchorsAt_(edgesAt_.size()) {
  for (Index edge = 0; edge < std::ssize(dump_.flow.edges); ++edge)
    for (const Index node : {dump_.flow.edges[edge].from, dump_.flow.edges[edge].to})
      edgesAt_[node].push_back(edge);
  for (const Anchor& anchor : dump_.flow.anchors) anchorsAt_[anchor.node].push_back(anchor.op);
}

const Type& Remedies::typeOf(Index node) const {
  const FlowNode& value = dump_.flow.nodes[node];
  if (!value.tensor) return Type::untold();
  return dump_.types.of(
      {value.type, value.op == kNoIndex ? 1 : dump_.module.ops[value.op].start.line});
}

const Layout& Remedies::layoutOf(Index node, const Proposal& proposal) const {
  if (const auto found = proposal.find(node); found != proposal.end()) return found->second.layout;
  if (!typeOf(node).layout)
    throw Obstacle{dump_.flow.nodes[node].op, "has a layout that is not known"};
  return *typeOf(node).layout;
}

// Nothing where the known side does not decide the other, as from a row's sum to the row.
std::optional<Layout> Remedies::follow(const FlowEdge& edge, bool forwards,
                                       const Layout& known) const {
  const Shape& wanted = typeOf(forwards ? edge.to : edge.from).shape;
  if (edge.keepsLayout() || (typeOf(edge.from).shape == typeOf(edge.to).shape &&
                             dump_.flow.nodes[edge.from].op == dump_.flow.nodes[edge.to].op))
    return known.shape() == wanted ? std::optional(known) : std::nullopt;
  const Operation& op = dump_.module.ops[dump_.flow.nodes[edge.to].op];
  const std::string name = canonicalName(op.name);
  const Token* attribute = op.attribute(name == "tt.trans" ? "order" : "axis");
  const std::vector<std::int64_t> numbers =
      attribute ? integersOf(dump_.module, *attribute) : std::vector<std::int64_t>{};
  std::optional<Transformed> result;
  if (name == "tt.reshape" || name == "tt.expand_dims") {
    result = reshape(known, wanted);
  } else if (name == "tt.trans" && numbers.size() == wanted.size()) {
    std::vector<std::int64_t> order = numbers;
    for (std::size_t axis = 0; !forwards && axis < order.size(); ++axis)
      order[axis] = std::ranges::find(numbers, axis) - numbers.begin();
    result = transpose(known, order);
  } else if (name == "tt.reduce" && forwards && numbers.size() == 1) {
    result = reduce(known, numbers[0]);
  } else if (name == "tt.broadcast" && !forwards && known.outs().size() == wanted.size()) {
    return transforms::withoutCopies(transforms::mapBases(known, wanted, [&](Coordinates& basis) {
      for (std::size_t axis = 0; axis < basis.size(); ++axis) basis[axis] %= wanted[axis];
    }));
  }
  if (!result || !result->ok() || result->layout().shape() != wanted) return std::nullopt;
  return result->layout();
}

// What is made of constants and ranges can be made again in any layout, so it is left out.
Remedies::Proposal Remedies::spread(Index start, Placed placed) const {
  Proposal proposal{{start, std::move(placed)}};
  std::deque<Index> open;
  if (!dump_.flow.nodes[start].free) open.push_back(start);
  for (; !open.empty(); open.pop_front()) {
    const Placed& known = proposal.at(open.front());
    const auto reach = [&](Index node, std::optional<Layout> layout) {
      if (!layout || !dump_.flow.nodes[node].tensor || dump_.flow.nodes[node].free) return;
      const bool isSame = *layout == known.layout;
      if (proposal
              .try_emplace(node, Placed{std::move(*layout), isSame ? known.encoding : std::nullopt})
              .second)
        open.push_back(node);
    };
    for (const Index index : edgesAt_[open.front()]) {
      const FlowEdge& edge = dump_.flow.edges[index];
      const bool forwards = edge.from == open.front();
      if (edge.keepsLayout() || edge.kind == FlowEdge::Kind::Reshaped)
        reach(forwards ? edge.to : edge.from, follow(edge, forwards, known.layout));
    }
    // The pointers, the mask and the value of a load or a store have one layout.
    for (const Index index : anchorsAt_[open.front()]) {
      const Operation& op = dump_.module.ops[index];
      for (const auto* values : {&op.operands, &op.results})
        for (const Index value : *values)
          if (accessesGlobal(op) && typeOf(value).shape == known.layout.shape())
            reach(value, known.layout);
    }
  }
  return proposal;
}

// Every value of the function that is laid out by one of the two accumulators gets other warps.
std::vector<Remedies::Proposal> Remedies::otherWarps(Index source, Index result) const {
  std::vector<Encoding> accumulators;
  for (const Index node : {source, result})
    if (const auto found = accumulatorOf(*typeOf(node).encoding)) accumulators.push_back(*found);
  const auto functionOf = [&](Index node) {
    return dump_.contexts.of(dump_.module.ops[dump_.flow.nodes[node].op]).function;
  };
  std::vector<Proposal> proposals;
  const std::int64_t warps = accumulators.empty() ? 0 : typeOf(source).layout->inSize(kWarp);
  for (std::int64_t alongM = warps; alongM >= 1; alongM /= 2) {
    for (const bool flipsTiles : {false, true}) {
      if (flipsTiles && !accumulators[0].as<AmdMfmaEncoding>()) continue;
      Proposal& proposal = proposals.emplace_back();
      for (Index node = 0; node < std::ssize(dump_.flow.nodes); ++node) {
        const Type& type = typeOf(node);
        if (!type.layout || dump_.flow.nodes[node].op == kNoIndex ||
            functionOf(node) != functionOf(result))
          continue;
        const std::optional<Encoding> own = accumulatorOf(*type.encoding);
        if (!own || std::ranges::find(accumulators, *own) == accumulators.end()) continue;
        const Encoding changed = withWarps(*type.encoding, alongM, flipsTiles);
        if (changed != *type.encoding)
          proposal.emplace(node, Placed{toLayout(changed, type.shape, type.context), changed});
      }
      if (proposal.empty()) proposals.pop_back();
    }
  }
  return proposals;
}

std::vector<Remedies::Placed> Remedies::layoutsFor(Index node, Index other) const {
  const Layout& theirs = *typeOf(other).layout;
  return {{theirs, typeOf(other).encoding},
          {coalescedWithinWarps(theirs, contiguityOf(typeOf(node)))}};
}

void Remedies::propose(Index conversion, ConversionReason& reason) {
  const Index source = dump_.module.ops[conversion].operands[0],
              result = dump_.module.ops[conversion].results[0];
  if (!typeOf(source).layout || !typeOf(result).layout) return;
  std::vector<std::string> needs;
  const auto attempt = [&](const std::function<Proposal()>& make, bool explains) {
    try {
      Remedy remedy = judge(make(), conversion);
      const auto isAsGood = [&](const Remedy& kept) {
        return kept.cost.cycles <= remedy.cost.cycles && kept.savedWeight >= remedy.savedWeight;
      };
      if (std::ranges::none_of(reason.remedies, isAsGood))
        reason.remedies.push_back(std::move(remedy));
    } catch (const Obstacle& obstacle) {
      if (!explains || obstacle.op == kNoIndex) return;
      const OpReference op = dump_.referenceTo(obstacle.op);
      needs.push_back(fmt::format("{} at line {} {}", op.name, op.line, obstacle.need));
    } catch (const Error&) {
      return;  // No encoding has that layout, or no plan converts it.
    }
  };
  for (const auto& [node, other] : {std::pair(result, source), std::pair(source, result)})
    for (bool isFirst = true; const Placed& placed : layoutsFor(node, other))
      attempt([&, start = node] { return spread(start, placed); }, std::exchange(isFirst, false));
  for (const Proposal& proposal : otherWarps(source, result))
    attempt([&] { return proposal; }, false);
  std::ranges::stable_sort(reason.remedies, std::greater<>(), &Remedy::savedWeight);
  reason.remedies.resize(std::min<std::size_t>(reason.remedies.size(), 2));
  std::ranges::reverse(needs);
  if (reason.remedies.empty()) reason.collision = std::move(needs);
}

}  // namespace layoutcheck::ttgir
