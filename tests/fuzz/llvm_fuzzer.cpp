// Any bytes as LLVM IR. The reader may only throw Error, and so may a launch of what it accepts.
#include <layoutcheck/program/llvm.h>

#include "kernel_fuzzing.h"

#include <cstddef>
#include <cstdint>
#include <string>

using namespace layoutcheck;

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size,
                                               std::size_t most, unsigned seed) {
  static const fuzzing::Vocabulary kVocabulary{
      .numbers = {"0", "1", "3", "5", "8", "31", "32", "33", "64", "255", "1024", "65536", "-1",
                  "-16", "2147483647", "4294967295", "9223372036854775807", "18446744073709551616"},
      .types = {"i1", "i4", "i8", "i16", "i24", "i32", "i64", "i128", "half", "bfloat", "float",
                "double", "ptr", "void"}};
  return fuzzing::mutate(data, size, most, seed, kVocabulary);
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    fuzzing::runBriefly(program::readLlvm(Source("fuzz.ll", std::string(data, data + size))));
  } catch (const Error&) {
    return 0;
  }
  return 0;
}
