#include <fmt/format.h>
#include <layoutcheck/ttgir/checks/op_checker.h>
#include <layoutcheck/ttgir/why.h>
#include <layoutcheck/ttgir/why/graph.h>
#include <layoutcheck/ttgir/why/graphviz.h>
#include <layoutcheck/ttgir/why/kernel_dumps.h>
#include <layoutcheck/ttgir/why/remedies.h>

#include <algorithm>
#include <cmath>
#include <map>

namespace layoutcheck {
namespace ttgir {
namespace {

std::string captionOf(const ConversionReason& reason) {
  const std::string price =
      reason.cost
          ? fmt::format("{}, {:.0f} cycles", toString(reason.cost->kind), reason.cost->cycles)
          : "unpriced";
  return reason.roundTrip ? price + ", round trip" : price;
}

class Explainer {
 public:
  Explainer(Module& module, OpChecker& checker)
      : module_(module),
        checker_(checker),
        contexts_(module),
        flow_(traceFlow(module)),
        areas_(findAreas(flow_)),
        blocksInCycles_(findBlocksInCycles(module)) {
    for (Index index = 0; index < static_cast<Index>(module.ops.size()); ++index) {
      const Operation& op = module.ops[index];
      if (!isConversion(op.name)) continue;
      const auto finding = checker_.check(op, contexts_.of(op));
      if (!finding || op.results.empty() || op.inputs.empty() || op.outputs.empty()) continue;
      conversions_.push_back(
          {index, finding, layoutNumber(op.inputs[0]), layoutNumber(op.outputs[0])});
    }
    findRoundTrips();
  }

  /// For each function, in source order.
  std::vector<KernelConversions> explain() {
    std::map<const Operation*, Drawing> drawings;
    for (const Operation& op : module_.ops) {
      if (isFunction(op) && !op.regions.empty()) drawings[&op];
    }
    for (const FlowEdge& edge : flow_.edges) {
      const Index op = flow_.nodes[edge.to].op;
      if (op != kNoIndex) drawings[functionAround(op)].edges.push_back(edge);
    }
    for (const Conversion& conversion : conversions_) {
      Drawing& drawing = drawings[functionAround(conversion.op)];
      drawing.captions[conversion.op] =
          captionOf(drawing.reasons.emplace_back(reasonFor(conversion), conversion.op).first);
    }
    Remedies remedies(
        {module_, flow_, contexts_, checker_.types(), [&](Index op) { return referenceTo(op); },
         [&](Index op) {
           return std::pow(ConversionReason::kAssumedTrips, loopDepthOf(module_.ops[op]));
         }});
    std::vector<KernelConversions> kernels;
    for (auto& [function, drawing] : drawings) {
      std::stable_sort(
          drawing.reasons.begin(), drawing.reasons.end(),
          [](const auto& a, const auto& b) { return a.first.weight > b.first.weight; });
      std::vector<ConversionReason> reasons;
      for (auto& [reason, op] : drawing.reasons) {
        if (reason.weight > 0 && reasons.size() < ConversionReason::kMostRemedied)
          remedies.propose(op, reason);
        reasons.push_back(std::move(reason));
      }
      const std::string name = function ? functionName(*function) : "";
      kernels.push_back({module_.source->name(), name, "", std::move(reasons),
                         drawFlow(module_, flow_, name, drawing.edges, drawing.captions)});
    }
    return kernels;
  }

 private:
  struct Conversion {
    Index op;
    std::shared_ptr<const Finding> finding;
    Index fromLayout;
    Index toLayout;
    Index otherEnd = kNoIndex;  ///< The op at the other end of its round trip.
  };

  struct Drawing {
    std::vector<FlowEdge> edges;
    std::vector<std::pair<ConversionReason, Index>> reasons;  ///< With the op.
    std::unordered_map<Index, std::string> captions;
  };

  const Operation* functionAround(Index index) const {
    const Operation& op = module_.ops[index];
    return isFunction(op) ? &op : contexts_.of(op).function;
  }

  /// Equal layouts get equal numbers, and one that is not known equals no other.
  Index layoutNumber(const Token& token) {
    const Type& type = checker_.types().of(token);
    ++lastNumber_;
    return type.layout ? layoutNumbers_.try_emplace(*type.layout, lastNumber_).first->second
                       : lastNumber_;
  }

  Index operandOf(const Conversion& conversion) const {
    return module_.ops[conversion.op].operands[0];
  }
  Index resultOf(const Conversion& conversion) const {
    return module_.ops[conversion.op].results[0];
  }

  void findRoundTrips() {
    std::vector<Arrival> arrivals;
    for (const Conversion& each : conversions_)
      arrivals.push_back({resultOf(each), each.fromLayout});
    const std::vector<Index> origins = traceArrivals(flow_, arrivals);
    // For each area, a conversion that leaves it, and whether all of them go back.
    std::unordered_map<Index, std::pair<Index, bool>> exits;
    for (Conversion& conversion : conversions_) {
      const Index origin = origins[operandOf(conversion)];
      const bool returns =
          origin != kNoIndex && conversions_[origin].fromLayout == conversion.toLayout;
      if (returns) conversion.otherEnd = conversions_[origin].op;
      auto& exit = exits.try_emplace(areas_.ofNode[operandOf(conversion)], conversion.op, true)
                       .first->second;
      exit.second = exit.second && returns;
    }
    // The way there is needless too, if nothing but the way back wants that layout.
    for (Conversion& conversion : conversions_) {
      const Index area = areas_.ofNode[resultOf(conversion)];
      const auto exit = exits.find(area);
      if (conversion.otherEnd == kNoIndex && areas_.anchors[area].empty() && exit != exits.end() &&
          exit->second.second) {
        conversion.otherEnd = exit->second.first;
      }
    }
  }

  OpReference referenceTo(Index index) {
    const Operation& op = module_.ops[index];
    const std::optional<SourceLine> line = module_.aliases.sourceLine(op.loc);
    return {std::string(op.name), op.start.line, line ? line->toString() : ""};
  }

  ConversionSide sideOf(Index node, const Token& type) {
    const std::vector<Index>& anchors = areas_.anchors[areas_.ofNode[node]];
    ConversionSide side{std::string(type.text), {}, anchors.size()};
    const Index nearest = areas_.nearestAnchor[node];
    if (nearest != kNoIndex) side.anchors.push_back(referenceTo(nearest));
    for (const Index anchor : anchors) {
      if (side.anchors.size() == ConversionSide::kMaxAnchors) break;
      if (anchor != nearest) side.anchors.push_back(referenceTo(anchor));
    }
    return side;
  }

  /// Loops that have become branches count once, however they nest.
  int loopDepthOf(const Operation& op) const {
    int depth = contexts_.of(op).loopDepth;
    for (const Operation* at = &op; at && at->block != kNoIndex; at = module_.parentOf(*at)) {
      depth += blocksInCycles_[at->block];
    }
    return depth;
  }

  ConversionReason reasonFor(const Conversion& conversion) {
    const Operation& op = module_.ops[conversion.op];
    ConversionReason reason{referenceTo(conversion.op), sideOf(operandOf(conversion), op.inputs[0]),
                            sideOf(resultOf(conversion), op.outputs[0]), loopDepthOf(op)};
    if (conversion.otherEnd != kNoIndex)
      reason.roundTrip = module_.ops[conversion.otherEnd].start.line;
    const Finding& finding = *conversion.finding;
    reason.cost = finding.price.conversion;
    reason.arch = finding.price.arch;
    if (reason.cost) {
      reason.weight =
          reason.cost->cycles * std::pow(ConversionReason::kAssumedTrips, reason.loopDepth);
    } else {
      reason.unpriced = finding.message + finding.price.unpriced;
      if (reason.unpriced.empty()) reason.unpriced = "a side has no layout yet";
    }
    return reason;
  }

  Module& module_;
  OpChecker& checker_;
  Contexts contexts_;
  Flow flow_;
  Areas areas_;
  std::vector<bool> blocksInCycles_;
  std::vector<Conversion> conversions_;
  std::unordered_map<Layout, Index> layoutNumbers_;
  Index lastNumber_ = 0;
};

}  // namespace
}  // namespace ttgir

std::vector<KernelConversions> explainConversions(const Source& source, std::string_view pass,
                                                  std::optional<TritonRelease> triton) {
  using namespace ttgir;
  std::vector<KernelConversions> kernels;
  forEachKernelDump(source, pass, triton, [&](const KernelDump& dump) {
    for (KernelConversions& kernel : Explainer(dump.module, dump.checker).explain()) {
      kernel.triton = dump.checker.types().encodings().release;
      kernel.doubt = dump.doubt;
      kernel.pass = dump.pass;
      if (dump.speaksFor(kernel.kernel)) kernels.push_back(std::move(kernel));
    }
  });
  return kernels;
}

}  // namespace layoutcheck
