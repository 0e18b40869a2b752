#pragma once

#include <layoutcheck/emit/instruction_wrapper.h>

#include <fmt/format.h>

#include <string>
#include <string_view>
#include <vector>

namespace layoutcheck::emit {

/// Numbers the operands of an `asm` statement. Outputs must be added before inputs.
class AsmOperands {
 public:
  /// "{%0, %1}"
  std::string array(std::string_view name, const RegisterArray& array,
                    std::string_view access = "") {
    const char kind = array.type == "float" ? 'f' : array.type == "double" ? 'd' : 'r';
    std::string numbers;
    for (int i = 0; i < array.count; ++i) {
      if (i > 0) numbers += i % 16 == 0 ? ",\"\n      \" " : ", ";
      numbers += add(fmt::format("{}{}", access, kind), fmt::format("{}[{}]", name, i));
    }
    return "{" + numbers + "}";
  }

  /// "%2"
  std::string add(std::string_view constraint, std::string_view value) {
    std::vector<std::string>& list = constraint.size() > 1 ? outputs_ : inputs_;
    list.push_back(fmt::format("\"{}\"({})", constraint, value));
    return fmt::format("%{}", outputs_.size() + inputs_.size() - 1);
  }

  std::string statement(std::string_view text, bool touchesMemory) const {
    return fmt::format("  asm volatile(\n      \"{}\"\n      :{}\n      :{}{});\n", text,
                       folded(outputs_), folded(inputs_),
                       touchesMemory ? "\n      : \"memory\"" : "");
  }

 private:
  static std::string folded(const std::vector<std::string>& list) {
    std::string text;
    for (std::size_t i = 0; i < list.size(); ++i)
      text += (i == 0 ? " " : i % 6 == 0 ? ",\n        " : ", ") + list[i];
    return text;
  }

  std::vector<std::string> outputs_;
  std::vector<std::string> inputs_;
};

}  // namespace layoutcheck::emit
