// layout-check sectors: what an access to global memory costs, and what breaks its coalescing.
#include <nlohmann/json.hpp>

#include "cli/layout_argument.h"
#include "report/banks.h"
#include "report/results.h"

namespace layoutcheck::cli {
namespace {

class SectorsCommand : public Command {
 public:
  void declare(Options& options) override {
    options.example("Count the sectors of 32 threads that each load a float3",
                    "layout-check sectors '(32,3):(3,1)' 96:1 --shape 96 --bits 32");
    options.add("LAYOUT", layout_, std::string("What threads hold: ") + kLayoutForms).required();
    options
        .add("MEMORY", memory_,
             "Where it lies: a CuTe layout or tensor, or FILE:FUNCTION from coordinates to an "
             "offset")
        .required();
    options.add("--bits", layouts_.elementBits, "An element's width").required();
    options.add("--vector", vector_, "Elements that a lane moves at once. By default, the most");
    layouts_.addTo(options);
    options.format(format_);
  }

  int run() override {
    layouts_.repeatsOverMemory = true;
    const Tabulation function = readFunctionArgument(memory_, layouts_);
    const LayoutArguments arguments = readLayoutArguments(
        function ? std::vector{layout_} : std::vector{layout_, memory_}, layouts_);
    const AnyLayout layout = arguments.inRegisters(0);
    SectorQuery query{*layouts_.elementBits, vector_};
    if (function) query.shape = layouts_.shape.empty() ? layout.shape() : arguments.tensor;
    const SectorReport report =
        function ? countSectors(layout, tabulatedOffsets(function, query.shape), query)
                 : countSectors(layout, arguments.layouts[1], query);
    print(format_ == "json" ? report::jsonText(report::sectorJson(report))
                            : report::sectorText(report));
    return kHolds;
  }

 private:
  std::string layout_;
  std::string memory_;
  std::optional<int> vector_;
  LayoutOptions layouts_;
  std::string format_;
};

const Registration<SectorsCommand> kSectors(
    "sectors", "Count the sectors and lines of an access to global memory");

}  // namespace
}  // namespace layoutcheck::cli
