// Puts faults into the sound dumps of families/.
#pragma once

#include <algorithm>

#include "verifier/ttgir/dumps.h"

namespace layoutcheck::testing {

inline std::string familyText(const std::string& name) {
  return Source::read(sourcePath("tests/verifier/ttgir/families/" + name + ".ttgir")).text();
}

/// Changes the first line that has `marker`, or without one all lines.
struct LineFault {
  std::string marker;
  std::string from;
  std::string to;
  std::string said;
  Verdict verdict = Verdict::Refuted;
};

inline std::string withFault(std::string text, const LineFault& fault) {
  if (fault.marker.empty()) return replaced(text, fault.from, fault.to);
  REQUIRE(contains(text, fault.marker));
  const std::size_t start = text.rfind('\n', text.find(fault.marker)) + 1;
  const std::size_t size = text.find('\n', start) - start;
  return text.replace(start, size, replaced(text.substr(start, size), fault.from, fault.to));
}

inline void checkFamily(const std::string& name, const std::vector<LineFault>& faults) {
  const std::string text = familyText(name);
  CHECK(alarmsOf(checkText(text)).empty());
  for (const LineFault& fault : faults) {
    const Report report = checkText(withFault(text, fault));
    INFO(fault.marker << ": " << fault.to << "\n" << alarmsOf(report));
    CHECK(std::ranges::any_of(report.results, [&](const Result& result) {
      return result.verdict == fault.verdict && contains(result.message, fault.said);
    }));
  }
}

}  // namespace layoutcheck::testing
