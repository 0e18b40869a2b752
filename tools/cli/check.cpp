#include "cli/check_options.h"
#include "cli/triton_option.h"

namespace layoutcheck::cli {
namespace {

class CheckCommand : public Command {
 public:
  void declare(Options& options) override {
    options.example("Decide each assert of a spec", "layout-check check first.layout");
    options.example("Check each op of a Triton dump, and report for CI",
                    "layout-check check gram.ttgir --format junit");
    options.add("PATH", paths_, "Specs, Triton dumps, pass logs or folders; - is standard input")
        .required();
    options.add("-I", options_.includeFolders, "Look for imports in this folder too")
        .valueName("DIR");
    options.add("--picture", options_.pictureFile, "Draw refuted claims, as .html, .svg or .txt")
        .valueName("FILE");
    triton_.declare(options);
    options_.declare(options);
  }

  int run() override {
    CheckSettings settings = options_.settings();
    settings.triton = triton_.release();
    return options_.run(std::move(settings), [&](Checking& checking) {
      for (const std::string& path : paths_) checking.add(path);
    });
  }

 private:
  std::vector<std::string> paths_;
  TritonOption triton_;
  CheckOptions options_;
};

const Registration<CheckCommand> kCheck("check",
                                        "Decide the claims of specs, and the ops of Triton dumps");

}  // namespace
}  // namespace layoutcheck::cli
