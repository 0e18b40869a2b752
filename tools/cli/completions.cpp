// layout-check completions: a script for a shell, written from the options that commands declare.
#include <layoutcheck/hardware/target.h>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "cli/command.h"

namespace layoutcheck::cli {
namespace {

/// What a shell can offer for a value.
struct Offer {
  enum Kind { Nothing, Words, Files, Folders };
  Kind kind = Nothing;
  std::string words = {};  ///< Separated by spaces.
};

Offer offerFor(const DeclaredOption& option) {
  if (std::string words = option.valueName; words.find('|') != std::string::npos) {
    std::ranges::replace(words, '|', ' ');
    return {Offer::Words, words};
  }
  if (std::ranges::count(option.names, "--arch") != 0) {
    std::vector<std::string_view> names;
    for (const Target& target : allTargets()) names.push_back(target.name);
    return {Offer::Words, fmt::format("{}", fmt::join(names, " "))};
  }
  if (option.valueName == "DIR") return {Offer::Folders};
  const bool isFile =
      option.valueName == "FILE" || (option.names.empty() && option.valueName != "NAME");
  return {isFile ? Offer::Files : Offer::Nothing};
}

/// For all of a command's operands. They are of one kind.
Offer offerForOperands(const DeclaredCommand& command) {
  const auto first = std::ranges::find_if(
      command.options, [](const DeclaredOption& option) { return option.names.empty(); });
  return first == command.options.end() ? Offer{} : offerFor(*first);
}

std::string escaped(std::string_view text, std::string_view special) {
  std::string made;
  for (const char letter : text) {
    if (special.find(letter) != std::string_view::npos) made += '\\';
    made += letter;
  }
  return made;
}

std::string bashReply(const Offer& offer) {
  switch (offer.kind) {
    case Offer::Words: return fmt::format("_layout_check_offer -W '{}'", offer.words);
    case Offer::Files: return "_layout_check_offer -f";
    case Offer::Folders: return "_layout_check_offer -d";
    default: return ":";
  }
}

std::string bashScript(const std::vector<DeclaredCommand>& commands) {
  std::vector<std::string> names;
  std::string cases;
  for (const DeclaredCommand& command : commands) {
    names.push_back(command.name);
    std::vector<std::string> all;
    cases += fmt::format("  {})\n    case $previous in\n", command.name);
    for (const DeclaredOption& option : command.options) {
      all.insert(all.end(), option.names.begin(), option.names.end());
      if (option.names.empty() || option.valueName.empty()) continue;
      cases +=
          fmt::format("    {}) {} ;;\n", fmt::join(option.names, "|"), bashReply(offerFor(option)));
    }
    cases += fmt::format(
        "    *) if [[ $word == -* ]]; then _layout_check_offer -W '{}'; else {}; fi ;;\n"
        "    esac ;;\n",
        fmt::join(all, " "), bashReply(offerForOperands(command)));
  }
  return fmt::format(R"(_layout_check_offer() {{
  mapfile -t -O "${{#COMPREPLY[@]}}" COMPREPLY < <(compgen "$@" -- "$word")
}}
_layout_check() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} previous=${{COMP_WORDS[COMP_CWORD-1]}}
  local command=${{COMP_WORDS[1]}}
  # Bash cuts --format=json into three words.
  if [[ $word == = ]]; then word=; elif [[ $previous == = ]]; then previous=${{COMP_WORDS[COMP_CWORD-2]}}; fi
  COMPREPLY=()
  if ((COMP_CWORD == 1)); then
    _layout_check_offer -W '{0} --version'
    command=check
  fi
  [[ ' {0} ' == *" $command "* ]] || command=check
  case $command in
{1}  esac
}}
complete -o filenames -F _layout_check layout-check
)",
                     fmt::join(names, " "), cases);
}

std::string zshQuoted(std::string_view text) {
  std::string made = "'";
  for (const char letter : text) made += letter == '\'' ? "'\\''" : std::string(1, letter);
  return made + "'";
}

std::string zshAction(const Offer& offer) {
  switch (offer.kind) {
    case Offer::Words: return fmt::format("({})", offer.words);
    case Offer::Files: return "_files";
    case Offer::Folders: return "_files -/";
    default: return " ";
  }
}

std::string zshScript(const std::vector<DeclaredCommand>& commands) {
  std::vector<std::string> summaries;
  std::string cases;
  for (const DeclaredCommand& command : commands) {
    summaries.push_back(zshQuoted(command.name + ":" + command.summary));
    cases += fmt::format("  {})\n    _arguments", command.name);
    for (const DeclaredOption& option : command.options) {
      const std::string value =
          option.valueName.empty()
              ? ""
              : fmt::format(":{}:{}", escaped(option.valueName, ":"), zshAction(offerFor(option)));
      for (const std::string& name : option.names) {
        // How a value may be attached: --jobs=2, -j2.
        const char* joint = value.empty() ? "" : name.starts_with("--") ? "=" : "+";
        cases += " \\\n      " + zshQuoted(fmt::format("*{}{}[{}]{}", name, joint,
                                                       escaped(option.help, "[]\\"), value));
      }
    }
    cases += fmt::format(" \\\n      '*:operand:{}' ;;\n", zshAction(offerForOperands(command)));
  }
  return fmt::format(R"(#compdef layout-check
_layout-check() {{
  local command=check
  local -a commands=(
    {}
  )
  if ((CURRENT == 2)); then
    _describe command commands
  elif ((${{commands[(I)${{(b)words[2]}}:*]}})); then
    command=$words[2]
    shift words
    ((CURRENT--))
  fi
  case $command in
{}  esac
}}
if [[ $zsh_eval_context[-1] == loadautofunc ]]; then _layout-check "$@"; else compdef _layout-check layout-check; fi
)",
                     fmt::join(summaries, "\n    "), cases);
}

std::string fishQuoted(std::string_view text) { return "'" + escaped(text, "'\\") + "'"; }

std::string fishArguments(const Offer& offer) {
  switch (offer.kind) {
    case Offer::Words: return fmt::format("-f -a '{}'", offer.words);
    case Offer::Files: return "-F";
    case Offer::Folders: return "-f -a '(__fish_complete_directories)'";
    default: return "-f";
  }
}

std::string fishScript(const std::vector<DeclaredCommand>& commands) {
  std::vector<std::string> names;
  std::string lines;
  for (const DeclaredCommand& command : commands) {
    names.push_back(command.name);
    lines += fmt::format(
        "complete -c layout-check -n 'test (count (commandline -opc)) = 1' -a {} -d {}\n",
        command.name, fishQuoted(command.summary));
    const std::string start =
        fmt::format("complete -c layout-check -n '__layout_check_runs {}'", command.name);
    // Fish offers files unless it is told otherwise.
    if (const Offer offer = offerForOperands(command); offer.kind != Offer::Files)
      lines += fmt::format("{} {}\n", start, fishArguments(offer));
    for (const DeclaredOption& option : command.options) {
      if (option.names.empty()) continue;
      lines += start;
      for (const std::string& name : option.names)
        lines += name.starts_with("--") ? " -l " + name.substr(2) : " -s " + name.substr(1);
      if (!option.valueName.empty()) lines += " -r " + fishArguments(offerFor(option));
      lines += fmt::format(" -d {}\n", fishQuoted(option.help));
    }
  }
  return fmt::format(R"(function __layout_check_runs
    set -l words (commandline -opc)
    contains -- "$words[2]" {}; or set words[2] check
    test $words[2] = $argv[1]
end
{})",
                     fmt::join(names, " "), lines);
}

class CompletionsCommand : public Command {
 public:
  void declare(Options& options) override {
    options.example("Complete options in this bash", "source <(layout-check completions bash)");
    options.add("SHELL", shell_, "Whose script to print").required().oneOf({"bash", "zsh", "fish"});
  }

  int run() override {
    const auto script = shell_ == "bash" ? bashScript : shell_ == "zsh" ? zshScript : fishScript;
    print(script(declaredCommands()));
    return kHolds;
  }

 private:
  std::string shell_;
};

const Registration<CompletionsCommand> kCompletions("completions",
                                                    "Print a completion script for a shell");

}  // namespace
}  // namespace layoutcheck::cli
