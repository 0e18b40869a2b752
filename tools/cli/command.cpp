#include "cli/command.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <map>
#include <sstream>
#include <utility>

namespace layoutcheck::cli {
namespace {

struct Entry {
  std::string summary;
  std::unique_ptr<Command> command;
};

std::map<std::string, Entry>& registry() {
  static std::map<std::string, Entry> commands;
  return commands;
}

bool namesNoCommand(const std::vector<std::string>& arguments) {
  if (arguments.empty()) return false;
  const std::string& first = arguments.front();
  return !registry().contains(first) && first != "-h" && first != "--help" && first != "--version";
}

DeclaredOption declarationOf(const CLI::Option& option) {
  DeclaredOption declared{{}, option.get_type_name(), option.get_description()};
  for (const std::string& name : option.get_snames()) declared.names.push_back("-" + name);
  for (const std::string& name : option.get_lnames()) declared.names.push_back("--" + name);
  if (option.get_items_expected_max() == 0) declared.valueName.clear();
  if (option.get_positional() && declared.valueName == "TEXT")
    declared.valueName = option.get_name();
  return declared;
}

}  // namespace

Option Option::required() { return Option(option_->required()); }

Option Option::oneOf(const std::vector<std::string>& choices) {
  std::string all;
  for (const std::string& choice : choices) all += (all.empty() ? "" : "|") + choice;
  return Option(option_->check(CLI::IsMember(choices).description(""))->type_name(all));
}

Option Option::between(double lowest, double highest) {
  return Option(option_->check(CLI::Range(lowest, highest).description("")));
}

Option Option::valueName(const std::string& name) { return Option(option_->type_name(name)); }

template <class T>
Option Options::add(const std::string& names, T& value, const std::string& help) {
  CLI::Option* option = app_->add_option(names, value, help);
  // Otherwise `-I dir file` would take the file for a second folder.
  if (names.starts_with('-')) option->allow_extra_args(false);
  return Option(option);
}

template Option Options::add(const std::string&, std::string&, const std::string&);
template Option Options::add(const std::string&, int&, const std::string&);
template Option Options::add(const std::string&, std::int64_t&, const std::string&);
template Option Options::add(const std::string&, double&, const std::string&);
template Option Options::add(const std::string&, std::optional<std::string>&, const std::string&);
template Option Options::add(const std::string&, std::optional<int>&, const std::string&);
template Option Options::add(const std::string&, std::optional<std::int64_t>&, const std::string&);
template Option Options::add(const std::string&, std::optional<double>&, const std::string&);
template Option Options::add(const std::string&, std::vector<std::string>&, const std::string&);

Option Options::flag(const std::string& names, bool& value, const std::string& help) {
  return Option(app_->add_flag(names, value, help));
}

Option Options::format(std::string& value, std::vector<std::string> others) {
  if (value.empty()) value = "text";
  others.insert(others.begin(), {"text", "json"});
  return add("--format", value, "The form of the output").oneOf(others);
}

void Options::example(const std::string& purpose, const std::string& commandLine) {
  const std::string before = app_->get_footer();
  app_->footer((before.empty() ? "Examples:" : before + "\n") + "\n  # " + purpose + "\n  " +
               commandLine);
}

void registerCommand(std::string name, std::string summary, std::unique_ptr<Command> command) {
  registry()[std::move(name)] = {std::move(summary), std::move(command)};
}

std::vector<DeclaredCommand> declaredCommands() {
  std::vector<DeclaredCommand> commands;
  for (auto& [name, entry] : registry()) {
    CLI::App app;
    Options options(&app);
    entry.command->declare(options);
    commands.push_back({name, entry.summary});
    for (const CLI::Option* option : std::as_const(app).get_options())
      commands.back().options.push_back(declarationOf(*option));
  }
  return commands;
}

int runCommandLine(std::vector<std::string> arguments) {
  if (namesNoCommand(arguments)) arguments.insert(arguments.begin(), "check");
  CLI::App app("Proves GPU kernels and their layouts right, or shows where they are wrong.",
               "layout-check");
  app.footer(
      "`layout-check PATH...` is short for `layout-check check PATH...`.\n"
      "`layout-check SUBCOMMAND --help` has its options and examples.\n"
      "Exit status: 0 all holds, 1 refuted, 2 bad input, 3 undecided.");
  app.set_version_flag("--version", "layout-check " LAYOUTCHECK_VERSION);
  app.require_subcommand(1);
  for (auto& [name, entry] : registry()) {
    CLI::App* subcommand = app.add_subcommand(name, entry.summary)->footer("");
    if (arguments.empty() || arguments.front() != name) continue;
    Options options(subcommand);
    entry.command->declare(options);
  }
  try {
    app.parse(std::vector<std::string>(arguments.rbegin(), arguments.rend()));
  } catch (const CLI::ParseError& error) {
    std::ostringstream help;
    const int status = app.exit(error, help);
    print(help.str());
    return status == 0 ? kHolds : kBadInput;
  }
  return registry().at(app.get_subcommands().front()->get_name()).command->run();
}

}  // namespace layoutcheck::cli
