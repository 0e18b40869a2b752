// How a file in this folder adds a command. Only command.cpp sees CLI11, which is slow to compile.
//
//   struct Greet : Command {
//     std::string name;
//     void declare(Options& options) override { options.add("NAME", name, "Whom to greet"); }
//     int run() override { print("Hello, " + name + "\n"); return 0; }
//   };
//   const Registration<Greet> kGreet("greet", "Say hello");
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace CLI {
class App;
class Option;
}  // namespace CLI

namespace layoutcheck::cli {

enum ExitStatus { kHolds = 0, kRefuted = 1, kBadInput = 2, kUndecided = 3 };

class Option {
 public:
  explicit Option(CLI::Option* option) : option_(option) {}
  Option required();
  Option oneOf(const std::vector<std::string>& choices);
  Option between(double lowest, double highest);
  /// What --help calls the value.
  Option valueName(const std::string& name);

 private:
  CLI::Option* option_;
};

/// A name without dashes is positional. The variable's present value is the default.
class Options {
 public:
  explicit Options(CLI::App* app) : app_(app) {}

  /// T is std::string, int, std::int64_t or double, an optional of one, or a vector of strings.
  template <class T>
  Option add(const std::string& names, T& value, const std::string& help);
  Option flag(const std::string& names, bool& value, const std::string& help);
  /// --format: text, json, and any `others`.
  Option format(std::string& value, std::vector<std::string> others = {});
  /// A command line for --help. tests/tools/docs runs it among the files of docs/examples.
  void example(const std::string& purpose, const std::string& commandLine);

 private:
  CLI::App* app_;
};

class Command {
 public:
  virtual ~Command() = default;
  virtual void declare(Options& options) = 0;
  /// Returns the exit status. An Error that escapes is printed, and gives status 2.
  virtual int run() = 0;
};

void registerCommand(std::string name, std::string summary, std::unique_ptr<Command> command);

template <class C>
struct Registration {
  Registration(const char* name, const char* summary) {
    registerCommand(name, summary, std::make_unique<C>());
  }
};

struct DeclaredOption {
  std::vector<std::string> names;  ///< With their dashes. An operand has none.
  std::string valueName;           ///< Empty for a flag, and "a|b" for a choice.
  std::string help;
};

struct DeclaredCommand {
  std::string name;
  std::string summary;
  std::vector<DeclaredOption> options = {};
};

/// What all the commands declare.
std::vector<DeclaredCommand> declaredCommands();

/// Parses the arguments and runs the command that they name.
int runCommandLine(std::vector<std::string> arguments);

/// For a command that was given no operand. `layout-check rules` may have been meant to check a
/// folder of that name, and would pass without it. So this throws Error if there is one with
/// inputs.
void refuseIfFolder(const std::string& command);

/// Writes to standard output. A closed pipe or a full disk throws.
void print(std::string_view text);
/// Whether standard output is a terminal and NO_COLOR is not set.
bool useColour();
/// Rewrites the progress line, if standard error is a terminal. "" clears it.
void showProgress(std::string_view text);

}  // namespace layoutcheck::cli
