// layout-check rules: prove, list or print the library's own theorems.
#include <layoutcheck/rules/rules.h>

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "cli/check_options.h"
#include "report/results.h"

namespace layoutcheck::cli {
namespace {

class RulesCommand : public Command {
 public:
  void declare(Options& options) override {
    options.example("List the rules", "layout-check rules --list");
    options.example("Prove one of them", "layout-check rules upcast_mxfp");
    options.add("NAME", names_, "Only these rules; all by default");
    options.flag("--list", list_, "Say what each rule is about, and prove nothing");
    options.flag("--print", print_, "Write one rule as a spec, to read or to adapt");
    options_.declare(options);
  }

  int run() override {
    if (list_ && print_) throw Error("give --list or --print, not both");
    if (print_ && names_.size() != 1) throw Error("--print takes one rule; --list names them");
    if (names_.empty() && !list_) refuseIfFolder("rules");
    const std::vector<Rule> rules = chosenRules();
    if (list_ || print_) return describe(rules);
    return options_.run(options_.settings(), [&](Checking& checking) {
      for (const Rule& rule : rules) checking.add(rule.source());
    });
  }

 private:
  std::vector<Rule> chosenRules() const {
    if (names_.empty()) return allRules();
    std::vector<Rule> rules;
    for (const std::string& name : names_) rules.push_back(findRule(name));
    return rules;
  }

  int describe(const std::vector<Rule>& rules) const {
    if (options_.format == "junit" || options_.format == "sarif")
      throw Error("--list and --print give text or json, not " + options_.format);
    std::string text;
    auto entries = nlohmann::ordered_json::array();
    for (const Rule& rule : rules) {
      text += print_ ? rule.text : fmt::format("{:<21}{}\n", rule.name, rule.summary());
      entries.push_back({{"name", rule.name}, {"summary", rule.summary()}});
      if (print_) entries.back()["text"] = rule.text;
    }
    print(options_.format == "json" ? report::jsonText({{"rules", entries}}) : text);
    return kHolds;
  }

  std::vector<std::string> names_;
  bool list_ = false;
  bool print_ = false;
  CheckOptions options_;
};

const Registration<RulesCommand> kRules("rules", "Prove the library's own rules and catalog");

}  // namespace
}  // namespace layoutcheck::cli
