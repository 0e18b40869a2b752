// Bank conflicts and swizzles as text for people and as JSON for scripts.
#pragma once

#include <layoutcheck/encodings/encoding.h>
#include <layoutcheck/planning/swizzle.h>

#include <nlohmann/json_fwd.hpp>
#include <string>

namespace layoutcheck::report {

std::string bankText(SharedAccess access, const BankReport& report);
nlohmann::ordered_json bankJson(SharedAccess access, const BankReport& report);

/// A layout of shared memory in each notation. One that cannot express it is empty.
struct MemoryNotations {
  MemoryNotations(const Layout& layout, const EncodingContext& context);

  Layout memory;
  std::string offset;  ///< An expression in dim0, dim1, ...
  std::string cute;
  std::string triton;
};

std::string memoryText(const MemoryNotations& notations);
nlohmann::ordered_json memoryJson(const MemoryNotations& notations);

}  // namespace layoutcheck::report
