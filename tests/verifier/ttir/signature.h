// A launch for a kernel that has only a source.
#pragma once

#include <layoutcheck/machine/launch.h>
#include <layoutcheck/program/ptx.h>

#include <string>
#include <vector>

namespace layoutcheck::ttir {

/// Its code does nothing. Each parameter has 8 bytes for a pointer, and otherwise 4.
inline machine::Launch launchOf(const std::string& name, std::shared_ptr<tensors::Buffers> buffers,
                                std::vector<machine::Argument> arguments, machine::Extent grid) {
  std::string parameters;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const char* type = std::holds_alternative<machine::Pointer>(arguments[i]) ? "u64"
                       : std::holds_alternative<double>(arguments[i])         ? "f32"
                                                                              : "u32";
    parameters += std::string(i == 0 ? "" : ", ") + ".param ." + type + " p" + std::to_string(i);
  }
  const Source code("empty.ptx", ".version 8.0\n.target sm_90\n.address_size 64\n.visible .entry " +
                                     name + "(" + parameters + ") {\nret;\n}\n");
  return {program::readPtx(code), std::move(buffers), std::move(arguments), grid,
          machine::Extent{32, 1, 1}};
}

}  // namespace layoutcheck::ttir
