// Checks a proposal, and prices all that it changes.
#include <layoutcheck/ttgir/why/remedies.h>

#include <layoutcheck/encodings/attribute.h>
#include <layoutcheck/encodings/pasted.h>
#include <layoutcheck/encodings/simplest.h>
#include <layoutcheck/encodings/translate.h>
#include <layoutcheck/transforms/shape_ops.h>
#include <layoutcheck/ttgir/why/memory_ops.h>

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace layoutcheck::ttgir {
namespace {

/// A rough price of the memory pipe: it looks up a line in a cycle, and moves a sector in a half.
double cyclesOf(const SectorReport& report) {
  return static_cast<double>(report.lines) + 0.5 * static_cast<double>(report.sectors);
}

Type relaid(Type type, const Layout& layout) {
  type.layout = layout;
  return type;
}

}  // namespace

void Remedies::requireRelations(const Proposal& proposal) const {
  for (const auto& [node, placed] : proposal) {
    if (dump_.flow.nodes[node].free) continue;
    for (const Index index : edgesAt_[node]) {
      const FlowEdge& edge = dump_.flow.edges[index];
      const bool binds = edge.keepsLayout() || edge.kind == FlowEdge::Kind::Reshaped;
      if (!binds || dump_.flow.nodes[edge.from].free || !dump_.flow.nodes[edge.to].tensor) continue;
      const Layout &from = layoutOf(edge.from, proposal), &to = layoutOf(edge.to, proposal);
      const std::optional<Layout> result = follow(edge, true, from),
                                  operand = result ? result : follow(edge, false, to);
      if (!operand || compareLayouts(*operand, result ? to : from))
        throw Obstacle{dump_.flow.nodes[edge.to].op, "ties it to a layout of another shape"};
    }
  }
}

std::pair<double, std::string> Remedies::effectOnGlobal(Index index, Index node,
                                                        const Layout& after) const {
  const Operation& op = dump_.module.ops[index];
  const Type& before = typeOf(node);
  // The value that moves is the first result, or else an operand that is no pointer and no mask.
  const bool storesFirst = op.name.find("buffer") != std::string_view::npos;
  const Index moved =
      !op.results.empty()
          ? op.results[0]
          : op.operands[storesFirst ? 0 : std::min<std::size_t>(1, op.operands.size() - 1)];
  const Type& value = typeOf(moved);
  const int bits = transferBits(
      value.holdsPointers() && !op.results.empty() ? dump_.types.pointeeOf(value) : value);
  const Contiguity contiguity = contiguityOf(before);
  const SectorReport old = sectorsOf(*before.layout, contiguity, bits),
                     now = sectorsOf(after, contiguity, bits);
  const double more = (cyclesOf(now) - cyclesOf(old)) * static_cast<double>(after.inSize(kWarp));
  if (now.vector == old.vector && now.sectors == old.sectors && now.lines == old.lines)
    return {more, "it stays as coalesced as it is"};
  return {more,
          fmt::format("a warp takes {} sectors and {} lines in vectors of {}, where it took {} and "
                      "{} in vectors of {}",
                      now.sectors, now.lines, now.vector, old.sectors, old.lines, old.vector)};
}

std::pair<double, std::string> Remedies::effectOn(Index index, Index node,
                                                  const Proposal& proposal) const {
  const Operation& op = dump_.module.ops[index];
  const Layout &before = layoutOf(node, {}), &after = layoutOf(node, proposal);
  const auto hasNew = [&](Index value) {
    return !dump_.flow.nodes[value].tensor || dump_.flow.nodes[value].free ||
           proposal.contains(value);
  };
  if (!std::ranges::all_of(op.operands, hasNew) || !std::ranges::all_of(op.results, hasNew))
    throw Obstacle{index, "needs its own layout"};
  if (accessesGlobal(op)) return effectOnGlobal(index, node, after);
  if (op.name == "tt.dot" && op.operands.size() == 3 && !op.results.empty()) {
    const auto encodingOf = [&](Index value) {
      return proposal.contains(value) ? proposal.at(value).encoding : std::nullopt;
    };
    const std::optional<Encoding> sum = encodingOf(op.results[0]);
    for (const std::int64_t operand : {0, 1}) {
      const std::optional<Encoding> given = encodingOf(op.operands[operand]);
      const auto* factor = given ? given->as<DotOperandEncoding>() : nullptr;
      if (!sum || !factor || factor->opIdx != operand || factor->parent != *sum)
        throw Obstacle{index, "needs its own layout"};
    }
    if (layoutOf(op.results[0], proposal).slots() > layoutOf(op.results[0], {}).slots())
      throw Obstacle{index, "would repeat its work in other warps"};
    return {0, "its operands follow"};
  }
  for (const auto* types : {&op.inputs, &op.outputs}) {
    for (const Token& token : *types) {
      const Type& memory = dump_.types.of(token);
      if (!accessesShared(op) || !memory.isMemory() || !memory.layout) continue;
      const auto wavefrontsOf = [&](const Layout& layout) {
        const Price price = sharedAccessPrice(relaid(typeOf(node), layout), memory,
                                              !op.name.ends_with("load"), dump_.contexts.of(op));
        if (!price.access) throw Obstacle{index, "cannot be priced"};
        return price.access->wavefronts;
      };
      const std::int64_t old = wavefrontsOf(before), now = wavefrontsOf(after);
      return {static_cast<double>((now - old) * after.inSize(kWarp)),
              now == old ? "it takes as many wavefronts"
                         : fmt::format("a warp takes {} wavefronts, where it took {}", now, old)};
    }
  }
  throw Obstacle{index, "needs its own layout"};
}

ConversionCost Remedies::priceOf(Index conversion, const Proposal& proposal) {
  const Operation& op = dump_.module.ops[conversion];
  const Layout &from = layoutOf(op.operands[0], proposal), &to = layoutOf(op.results[0], proposal);
  const Type& type = dump_.types.of(op.inputs.at(0));
  const std::tuple key(from.toString(), to.toString(), type.bits);
  if (const auto known = prices_.find(key); known != prices_.end()) return known->second;
  const Price price = conversionPrice(relaid(type, from), relaid(type, to), dump_.contexts.of(op));
  if (!price.conversion) throw Obstacle{conversion, "cannot be priced"};
  return prices_[key] = *price.conversion;
}

Remedy Remedies::judge(const Proposal& proposal, Index conversion) {
  requireRelations(proposal);
  Remedy remedy{.cost = priceOf(conversion, proposal)};
  remedy.savedCycles = priceOf(conversion, {}).cycles - remedy.cost.cycles;
  if (remedy.savedCycles <= 0) throw Obstacle{};
  remedy.savedWeight = remedy.savedCycles * dump_.tripsOf(conversion);

  std::map<Index, Index> nodeOfOp;
  std::set<Index> conversions;
  for (const auto& [node, placed] : proposal) {
    if (dump_.flow.nodes[node].free) continue;
    for (const Index op : anchorsAt_[node])
      if (nodeOfOp.try_emplace(op, node).first->second < node && dump_.flow.nodes[node].op == op)
        nodeOfOp[op] = node;
    for (const Index edge : edgesAt_[node])
      if (dump_.flow.edges[edge].kind == FlowEdge::Kind::Converted)
        conversions.insert(dump_.flow.nodes[dump_.flow.edges[edge].to].op);
  }
  // With no op to fix it, the layout is that of whatever gives the value.
  const bool isUnfixed = nodeOfOp.empty();
  if (isUnfixed) nodeOfOp[dump_.flow.nodes[proposal.begin()->first].op] = proposal.begin()->first;
  std::pair<double, Obstacle> worst;
  const auto charge = [&](Index op, double cycles, const std::string& need) {
    const double weight = cycles * dump_.tripsOf(op);
    remedy.savedWeight -= weight;
    if (weight > worst.first) worst = {weight, {op, need}};
  };
  for (const auto& [op, node] : nodeOfOp) {
    auto [cycles, effect] = isUnfixed
                                ? std::pair(0.0, std::string("what is computed from it follows"))
                                : effectOn(op, node, proposal);
    charge(op, cycles, "would pay more than is saved: " + effect);
    const Placed& placed = proposal.at(node);
    const Type& type = typeOf(node);
    const Encoding encoding =
        placed.encoding ? *placed.encoding : simplestEncoding(placed.layout, type.context);
    const std::string attribute = toString(encoding, type.context.release);
    if (toLayout(parseEncoding(attribute), type.shape, type.context) != placed.layout)
      throw Obstacle{};
    remedy.changes.push_back({dump_.referenceTo(op), attribute,
                              toGluon(encoding, type.shape, type.context), std::move(effect)});
  }
  for (const Index other : conversions) {
    const double more =
        other == conversion ? 0 : priceOf(other, proposal).cycles - priceOf(other, {}).cycles;
    charge(other, more, fmt::format("would cost {:.0f} cycles more", more));
    if (more != 0) remedy.otherConversions.emplace_back(dump_.module.ops[other].start.line, more);
  }
  if (remedy.savedWeight <= 0) throw std::move(worst.second);
  return remedy;
}

}  // namespace layoutcheck::ttgir
