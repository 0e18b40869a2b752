// Any bytes as PTX. The reader may only throw Error, and so may a short launch of what it accepts.
#include <layoutcheck/program/ptx.h>

#include "kernel_fuzzing.h"

#include <cstddef>
#include <cstdint>
#include <string>

using namespace layoutcheck;

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size,
                                               std::size_t most, unsigned seed) {
  static const fuzzing::Vocabulary kVocabulary{
      .numbers = {"0", "1", "3", "8", "31", "32", "33", "64", "255", "1024", "65536", "-1", "-16",
                  "0x7fffffff", "0x80000000", "0xffffffff", "0x7fffffffffffffff",
                  "0x8000000000000000"},
      .types = {".b8",   ".s8",  ".u16", ".s16", ".f16",  ".bf16", ".f16x2", ".b32", ".s32", ".f32",
                ".tf32", ".b64", ".s64", ".f64", ".b128", ".e4m3", ".pred",  ".v2",  ".v4",  ""}};
  return fuzzing::mutate(data, size, most, seed, kVocabulary);
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    fuzzing::runBriefly(program::readPtx(Source("fuzz.ptx", std::string(data, data + size))));
  } catch (const Error&) {
    return 0;
  }
  return 0;
}
