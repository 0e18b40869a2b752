#include "cli/kernel_spec.h"

#include <layoutcheck/launching/run.h>
#include <layoutcheck/support/error.h>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <set>
#include <string_view>

#include "cli/numbers.h"

namespace layoutcheck::cli {
namespace {

std::string_view withoutSpaces(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t") + 1);
}

bool isInWord(unsigned char c) { return std::isalnum(c) != 0 || c == '_'; }

std::string_view leadingWord(std::string_view text) {
  return text.substr(0, std::ranges::find_if_not(text, isInWord) - text.begin());
}

/// Those that follow no dot.
std::set<std::string, std::less<>> wordsOf(std::string_view text) {
  std::set<std::string, std::less<>> words;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const std::string_view word = leadingWord(text.substr(at));
    // C.shape says nothing of C's values.
    const bool isShape = text.substr(at + word.size()).starts_with(".shape");
    if (!word.empty() && !isShape && (at == 0 || text[at - 1] != '.')) words.emplace(word);
    at += word.size();
  }
  return words;
}

std::string stringLiteral(std::string_view text) {
  std::string literal = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\') literal += '\\';
    literal += c == '\n' ? "\\n" : c == '\r' ? "\\r" : std::string(1, c);
  }
  return literal + '"';
}

std::string tupleLiteral(const std::vector<std::string>& items) {
  return fmt::format("({}{})", fmt::join(items, ", "), items.size() == 1 ? "," : "");
}

/// An option's `NAME=VALUE`, or `VALUE`.
struct Assignment {
  std::string option;
  std::string name;
  std::string value;

  Assignment(std::string_view flag, std::string_view text)
      : option(fmt::format("{} '{}'", flag, text)) {
    text = withoutSpaces(text);
    const std::string_view word = leadingWord(text);
    if (const std::string_view rest = withoutSpaces(text.substr(word.size()));
        !word.empty() && rest.starts_with('=') && !rest.starts_with("==")) {
      name = word;
      text = withoutSpaces(rest.substr(1));
    }
    value = text == "null" || text == "nullptr" ? "None" : text;
    checkIsOneExpression();
  }

  [[noreturn]] void refuse(std::string_view why) const {
    throw Error(fmt::format("{}: {}", option, why));
  }

 private:
  /// So that it cannot reach out of its place in the spec.
  void checkIsOneExpression() const {
    if (value.empty()) refuse("it has no value");
    if (value.find_first_of("\n\r#;\\") != std::string::npos) refuse("it must be one expression");
    int depth = 0;
    char quote = 0;
    for (const char c : value) {
      if (quote != 0 || c == '"' || c == '\'') {
        quote = quote == 0 ? c : c == quote ? '\0' : quote;
        continue;
      }
      depth += (c == '(' || c == '[' || c == '{') - (c == ')' || c == ']' || c == '}');
      if (depth < 0) break;
      if (depth == 0 && c == ',') refuse("it must be one expression; a struct is written (a, b)");
    }
    if (depth != 0 || quote != 0) refuse("its brackets or quotes do not pair up");
  }
};

/// `[in|out|inout] TYPE[SHAPE][:[STRIDES]]`
struct TensorText {
  std::string_view role;
  std::string_view type;
  std::string_view shape;
  std::string_view strides = {};
};

std::optional<TensorText> tensorTextOf(std::string_view text) {
  TensorText tensor;
  if (const std::string_view word = leadingWord(text);
      word == "in" || word == "out" || word == "inout") {
    tensor.role = word;
    text.remove_prefix(std::min(text.find_first_not_of(" :", word.size()), text.size()));
  }
  tensor.type = leadingWord(text);
  text.remove_prefix(tensor.type.size());
  if (tensor.type.empty() || !text.starts_with('[') || !text.ends_with(']')) return std::nullopt;
  text = text.substr(1, text.size() - 2);
  const std::size_t between = text.find("]:[");
  tensor.shape = text.substr(0, between);
  if (between != std::string_view::npos) tensor.strides = text.substr(between + 3);
  return tensor;
}

/// Of "208,272", or "208x272".
std::string sizesLiteral(std::string_view text) {
  std::string sizes(withoutSpaces(text));
  if (sizes.find_first_not_of("0123456789x") == std::string::npos)
    std::ranges::replace(sizes, 'x', ',');
  return fmt::format("({}{})", sizes,
                     sizes.empty() || sizes.find(',') != std::string::npos ? "" : ",");
}

class KernelSpec {
 public:
  explicit KernelSpec(const KernelRequest& request) : request_(request) {
    for (const std::string& text : request.definitions) {
      if (values_.emplace_back("--let", text).name.empty())
        values_.back().refuse("write NAME=VALUE");
    }
    for (const std::string& text : request.arguments) values_.emplace_back("--arg", text);
    for (const std::string& text : request.formulas) {
      if (formulas_.emplace_back("--computes", text).name.empty())
        formulas_.back().refuse("write TENSOR = FORMULA, as in 'C = A @ B'");
    }
    for (const Assignment& each : values_) {
      if (!each.name.empty() && !names_.insert(each.name).second)
        each.refuse(each.name + " is defined twice");
    }
    while (names_.contains(run_)) run_ += '_';
  }

  std::vector<SpecLine> lines() {
    // A shape may use a number that is passed later, and a tensor map any tensor.
    std::vector<SpecLine> numbers, tensors, others;
    std::vector<std::string> passed;
    for (std::size_t i = 0; i < values_.size(); ++i) {
      const Assignment& each = values_[i];
      const std::optional<TensorText> tensor = tensorIn(each);
      const std::string value = tensor ? tensorCall(each.name, *tensor) : each.value;
      const bool isNumber = value.find_first_not_of("0123456789+-*/ .e()") == std::string::npos;
      if (!each.name.empty())
        (tensor     ? tensors
         : isNumber ? numbers
                    : others)
            .push_back({each.name + " = " + value, each.option});
      if (i >= request_.definitions.size()) passed.push_back(each.name.empty() ? value : each.name);
    }
    std::vector<SpecLine> all = numbers;
    all.insert(all.end(), tensors.begin(), tensors.end());
    all.insert(all.end(), others.begin(), others.end());
    all.push_back({run_ + " = " + launchCall(passed)});
    for (const Assignment& formula : formulas_) {
      all.push_back(
          {fmt::format("assert {}({}, {}, {}), {}", builtin("computes"), run_, formula.name,
                       formula.value, stringLiteral(formula.name + " = " + formula.value)),
           formula.option, true});
    }
    if (request_.preserves || request_.source)
      all.push_back({fmt::format(R"(assert {}({}{}), "the launch preserves its source")",
                                 builtin("preserves"), run_,
                                 request_.source ? ", " + stringLiteral(*request_.source) : ""),
                     "", true});
    else if (formulas_.empty())
      all.push_back(
          {fmt::format(R"(assert {}({}), "the launch is safe")", builtin("safe"), run_), "", true});
    if (needsPackage_) all.insert(all.begin(), {"import layout_check"});
    const auto usesNumpy = [](const SpecLine& line) { return wordsOf(line.text).contains("np"); };
    if (!names_.contains("np") && std::ranges::any_of(all, usesNumpy))
      all.insert(all.begin(), {"import numpy as np"});
    return all;
  }

 private:
  /// `sizes[0]` is no tensor if `sizes` has been defined.
  std::optional<TensorText> tensorIn(const Assignment& assignment) const {
    const std::optional<TensorText> tensor = tensorTextOf(assignment.value);
    return tensor && !names_.contains(tensor->type) ? tensor : std::nullopt;
  }

  /// A user's tensor may well be called `output`.
  std::string builtin(const std::string& name) {
    needsPackage_ |= names_.contains(name);
    return names_.contains(name) ? "layout_check." + name : name;
  }

  /// With no formula, nothing tells which tensors are written, so all may be.
  std::string_view usualRoleOf(const std::string& name) const {
    const auto reads = [&](const Assignment& formula) {
      return wordsOf(formula.value).contains(name);
    };
    if (formulas_.empty()) return "inout";
    if (std::ranges::count(formulas_, name, &Assignment::name) == 0) return "in";
    return std::ranges::any_of(formulas_, reads) ? "inout" : "out";
  }

  std::string tensorCall(const std::string& name, const TensorText& tensor) {
    const std::string_view role = tensor.role.empty() ? usualRoleOf(name) : tensor.role;
    return fmt::format("{}({}, {}{}{})", builtin(role == "out" ? "output" : "tensor"),
                       stringLiteral(tensor.type), sizesLiteral(tensor.shape),
                       tensor.strides.empty() ? "" : ", strides=" + sizesLiteral(tensor.strides),
                       role == "inout" ? ", writable=True" : "");
  }

  /// If they are as many as a Triton source has, they are the source's, and go by name.
  std::string argumentsLiteral(const std::vector<std::string>& passed) const {
    const auto source = launching::tritonParameterNames(request_.file);
    if (!source || source->size() != passed.size()) return tupleLiteral(passed);
    const bool haveTheirNames = std::ranges::is_permutation(*source, passed);
    std::vector<std::string> entries;
    for (std::size_t i = 0; i < passed.size(); ++i)
      entries.push_back(stringLiteral(haveTheirNames ? passed[i] : (*source)[i]) + ": " +
                        passed[i]);
    return fmt::format("{{{}}}", fmt::join(entries, ", "));
  }

  std::string launchCall(const std::vector<std::string>& passed) {
    std::string text = fmt::format("{}({}, {}", builtin("launch"), stringLiteral(request_.file),
                                   argumentsLiteral(passed));
    const auto addExtent = [&](const std::string& name, const std::optional<std::string>& given) {
      if (!given) return;
      const std::vector<std::int64_t> sizes = parseNumbers("--" + name, *given);
      text += sizes.size() == 1 ? fmt::format(", {}={}", name, sizes[0])
                                : fmt::format(", {}=({})", name, fmt::join(sizes, ", "));
    };
    addExtent("grid", request_.grid);
    addExtent("block", request_.block);
    if (request_.shared) text += fmt::format(", shared={}", *request_.shared);
    addExtent("cluster", request_.cluster);
    if (request_.kernel) text += ", kernel=" + stringLiteral(*request_.kernel);
    if (request_.arch) text += ", arch=" + stringLiteral(*request_.arch);
    std::vector<std::string> flags;
    for (const std::string& flag : request_.flags) flags.push_back(stringLiteral(flag));
    if (!flags.empty()) text += ", flags=" + tupleLiteral(flags);
    return text + ")";
  }

  const KernelRequest& request_;
  std::vector<Assignment> values_;
  std::vector<Assignment> formulas_;
  std::set<std::string, std::less<>> names_;
  std::string run_ = "run";
  bool needsPackage_ = false;
};

}  // namespace

std::vector<SpecLine> specOfKernel(const KernelRequest& request) {
  return KernelSpec(request).lines();
}

}  // namespace layoutcheck::cli
