// What the harnesses of compiled kernels share: a short launch, and changes of tokens.
#pragma once

#include <layoutcheck/machine/run.h>

#include <algorithm>
#include <cctype>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <random>
#include <string>
#include <utility>
#include <vector>

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t most);

namespace layoutcheck::fuzzing {

constexpr std::int64_t kSide = 64;

/// A tensor for what may be a pointer or a map, and a size for any other number.
inline machine::Argument argumentFor(const program::Parameter& parameter,
                                     tensors::Buffers& buffers) {
  const auto matrix = [&] {
    return buffers.add({.name = parameter.name,
                        .type = program::Scalar::F16,
                        .shape = {kSide, kSide},
                        .role = tensors::Role::Writable});
  };
  if (parameter.bytes == 128) return machine::TensorMap{matrix(), {8, kSide}, 128};
  if (parameter.aggregate)
    return machine::Fields(parameter.bytes, machine::TypedBits{program::Scalar::U8, 1});
  if (parameter.bytes == 8 && !isFloat(parameter.type)) return machine::Pointer{matrix()};
  return kSide;
}

inline void runBriefly(const program::Kernel& kernel) {
  const auto buffers = std::make_shared<tensors::Buffers>();
  machine::Launch launch{.kernel = kernel,
                         .buffers = buffers,
                         .arguments = {},
                         .grid = kernel.requiredCluster.value_or(program::Extent{2, 1, 1}),
                         .block = kernel.requiredBlock.value_or(program::Extent{64, 1, 1}),
                         .sharedBytes = 16384};
  for (const program::Parameter& parameter : kernel.parameters)
    launch.arguments.push_back(argumentFor(parameter, *buffers));
  const auto end = std::chrono::steady_clock::now() + std::chrono::milliseconds(50);
  machine::execute(launch, {.jobs = 1,
                            .shouldStop = [end] { return std::chrono::steady_clock::now() > end; },
                            .countAccesses = true});
}

/// A number, a register, a name, one modifier, or else one character.
inline std::vector<std::string> tokensOf(const std::string& text) {
  const auto inWord = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  std::vector<std::string> tokens;
  for (auto at = text.begin(); at != text.end();) {
    const bool leads = inWord(*at) || *at == '.' || *at == '%';
    const auto end = leads ? std::find_if_not(at + 1, text.end(), inWord) : at + 1;
    tokens.emplace_back(std::exchange(at, end), end);
  }
  return tokens;
}

/// Tokens that are worth a try though the text does not have them.
struct Vocabulary {
  std::vector<const char*> numbers, types;
};

/// Changes a token to another of its kind, so that the text mostly still parses.
inline std::string withTokenChanged(const std::string& text, const Vocabulary& vocabulary,
                                    std::minstd_rand& random) {
  std::vector<std::string> tokens = tokensOf(text);
  const auto any = [&](auto& list) -> auto& { return list[random() % list.size()]; };
  const auto kindOf = [](const std::string& token) {
    const auto first = static_cast<unsigned char>(token[0]);
    return std::isdigit(first) != 0 ? '0' : std::isalpha(first) != 0 ? 'a' : token[0];
  };
  for (int tries = 0; tries < 100 && !tokens.empty(); ++tries) {
    std::string& token = any(tokens);
    const std::string& other = any(tokens);
    if (kindOf(token) != kindOf(other) || token == other) continue;
    const bool fresh = random() % 2 == 0;
    const bool isType = std::ranges::count(vocabulary.types, token) != 0 ||
                        (kindOf(token) == '.' && vocabulary.types[0][0] == '.');
    token = fresh && kindOf(token) == '0' ? any(vocabulary.numbers)
            : fresh && isType             ? any(vocabulary.types)
                                          : other;
    break;
  }
  std::string changed;
  for (const std::string& token : tokens) changed += token;
  return changed;
}

/// Few changes of bytes get past a parser, so most changes are of tokens.
inline std::size_t mutate(std::uint8_t* data, std::size_t size, std::size_t most, unsigned seed,
                          const Vocabulary& vocabulary) {
  std::minstd_rand random(seed);
  if (random() % 4 == 0) return LLVMFuzzerMutate(data, size, most);
  return withTokenChanged(std::string(data, data + size), vocabulary, random)
      .copy(reinterpret_cast<char*>(data), most);
}

}  // namespace layoutcheck::fuzzing
