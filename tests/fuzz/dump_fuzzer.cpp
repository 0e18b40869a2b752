// Any bytes as a Triton dump: checkDump must answer, and the other readers may only throw Error.
#include <layoutcheck/ttgir/dump.h>
#include <layoutcheck/ttgir/why.h>

#include <cstddef>
#include <cstdint>
#include <string>

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace layoutcheck;
  try {
    const Source source("fuzz.ttgir", std::string(data, data + size));
    looksLikeDump(source.text());
    checkDump(source, {.costs = false});
    explainConversions(source);
    dumpConversions(source);
    findDumpAlias(source, "a");
  } catch (const Error&) {
    return 0;
  }
  return 0;
}
