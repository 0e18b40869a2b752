// Why is this conversion here? A layout spreads through elementwise ops, shape ops and control
// flow, until an op that cares, such as a load or a dot, fixes it. A conversion stands where two
// such areas meet.
//
//   for (const KernelConversions& kernel : explainConversions(Source::read("attention.ttgir")))
//     for (const ConversionReason& reason : kernel.conversions)  // the dearest first
//       if (reason.roundTrip) std::cout << reason.op.line << " could go\n";
#pragma once

#include <layoutcheck/encodings/release.h>
#include <layoutcheck/planning/conversion.h>
#include <layoutcheck/support/source.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace layoutcheck {

struct OpReference {
  std::string name;  ///< As in the dump. A function stands for its arguments.
  int line = 0;
  std::string source = {};  ///< The kernel's own line, if the dump gives it.
};

struct ConversionSide {
  static constexpr std::size_t kMaxAnchors = 6;

  std::string type;  ///< As in the dump.
  /// Ops that fix this layout, the nearest first. With none, the compiler was free to choose it.
  std::vector<OpReference> anchors = {};
  std::size_t anchorCount = 0;  ///< With those past kMaxAnchors.
};

/// Other encodings that make a conversion free or cheaper. It has been checked, and priced.
struct Remedy {
  struct Change {
    OpReference op;
    std::string attribute;  ///< Of the op's tensors.
    std::string gluon;
    std::string effect;  ///< On the op itself, such as its coalescing.
  };

  ConversionCost cost;  ///< Of the conversion, afterwards.
  double savedCycles = 0;
  /// As `ConversionReason::weight`, less what the changes and other conversions cost more.
  double savedWeight = 0;
  std::vector<Change> changes = {};
  std::vector<std::pair<int, double>> otherConversions = {};  ///< A line, and its added cycles.
};

struct ConversionReason {
  /// For the ranking, each loop is taken to run this often.
  static constexpr int kAssumedTrips = 10;
  static constexpr std::size_t kMostRemedied = 32;

  OpReference op;
  ConversionSide from;
  ConversionSide to;
  int loopDepth = 0;
  /// If the data only returns to a layout that it had, the line of the conversion at the trip's
  /// other end. Computing what lies between in the first layout would make this conversion
  /// needless.
  std::optional<int> roundTrip = {};
  /// Of our own plan on `arch`, in whole cycles. Without a plan, `unpriced` says why.
  std::optional<ConversionCost> cost = {};
  std::string arch = {};
  std::string unpriced = {};
  double weight = 0;  ///< Estimated cycles, times kAssumedTrips for each loop.
  /// The best first. Only the kMostRemedied conversions that cost most in a kernel get any.
  std::vector<Remedy> remedies = {};
  std::vector<std::string> collision = {};  ///< With no remedy: what each side needs.
};

struct KernelConversions {
  std::string file;
  std::string kernel;
  std::string pass;  ///< In a log, the pass after which the dump was made.
  std::vector<ConversionReason> conversions;
  /// The dataflow of the kernel's tensors, for Graphviz.
  std::string dot;
  /// The release whose bases are priced: the preferred one of those that may have written the dump.
  TritonRelease triton = {};
  /// If set, why no release that is modelled is known to have written it.
  std::string doubt = {};
};

/// One entry for each function. A log has many dumps of each, and the last one that still has
/// layout ops counts, or else the last one after a pass whose name contains `pass`. Throws Error
/// for bad text. The release is found as for checkDump.
std::vector<KernelConversions> explainConversions(const Source& source, std::string_view pass = {},
                                                  std::optional<TritonRelease> triton = {});

}  // namespace layoutcheck
