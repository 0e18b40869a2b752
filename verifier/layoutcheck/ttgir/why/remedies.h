// Proposes other encodings that make a conversion free or cheaper.
//
// A proposal gives new layouts to some values. It is checked before it is kept: each op between
// them must still relate its layouts as it has to, each op that fixes one must be able to take the
// new one, and every conversion and access that it touches is priced again.
#pragma once

#include <layoutcheck/ttgir/checks/op_checker.h>
#include <layoutcheck/ttgir/why.h>
#include <layoutcheck/ttgir/why/graph.h>

#include <functional>
#include <map>

namespace layoutcheck::ttgir {

class Remedies {
 public:
  struct Dump {
    const Module& module;
    const Flow& flow;
    const Contexts& contexts;
    TypeTable& types;
    std::function<OpReference(Index op)> referenceTo;
    std::function<double(Index op)> tripsOf;
  };

  explicit Remedies(Dump dump);

  /// Sets the reason's `remedies`, or else its `collision`.
  void propose(Index conversion, ConversionReason& reason);

 private:
  struct Placed {
    Layout layout;
    std::optional<Encoding> encoding = {};
  };
  /// By node.
  using Proposal = std::map<Index, Placed>;
  /// Why a proposal does not stand: an op, and what it needs.
  struct Obstacle {
    Index op = kNoIndex;
    std::string need;
  };

  const Type& typeOf(Index node) const;
  const Layout& layoutOf(Index node, const Proposal& proposal) const;
  std::optional<Layout> follow(const FlowEdge& edge, bool forwards, const Layout& known) const;

  Proposal spread(Index start, Placed placed) const;
  std::vector<Proposal> otherWarps(Index source, Index result) const;
  std::vector<Placed> layoutsFor(Index node, Index other) const;

  void requireRelations(const Proposal& proposal) const;
  Remedy judge(const Proposal& proposal, Index conversion);
  /// The cycles that the op takes more than before, and what to tell of it.
  std::pair<double, std::string> effectOn(Index op, Index node, const Proposal& proposal) const;
  std::pair<double, std::string> effectOnGlobal(Index op, Index node, const Layout& after) const;
  ConversionCost priceOf(Index conversion, const Proposal& proposal);

  Dump dump_;
  std::vector<std::vector<Index>> edgesAt_;    ///< By node.
  std::vector<std::vector<Index>> anchorsAt_;  ///< The ops, by node.
  std::map<std::tuple<std::string, std::string, int>, ConversionCost> prices_;
};

}  // namespace layoutcheck::ttgir
