// Bank conflicts, sectors and layouts of memory, as text for people and as JSON for scripts.
#pragma once

#include <layoutcheck/encodings/encoding.h>
#include <layoutcheck/planning/memory_search.h>

#include <nlohmann/json_fwd.hpp>
#include <string>

namespace layoutcheck::report {

std::string bankText(SharedAccess access, const BankReport& report);
nlohmann::ordered_json bankJson(SharedAccess access, const BankReport& report);

std::string sectorText(const SectorReport& report);
nlohmann::ordered_json sectorJson(const SectorReport& report);

/// A layout of shared memory in each notation. One that cannot express it is empty.
struct MemoryNotations {
  MemoryNotations(const BestMemory& best, const EncodingContext& context);

  BestMemory found;
  std::string offset;  ///< An expression in dim0, dim1, ...
  std::string cute;
  std::string triton;
};

std::string memoryText(const MemoryNotations& notations);
nlohmann::ordered_json memoryJson(const MemoryNotations& notations);

}  // namespace layoutcheck::report
