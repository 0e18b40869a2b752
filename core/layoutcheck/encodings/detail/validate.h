// What the parameters of each encoding must satisfy, whatever the tensor.
#pragma once

#include <layoutcheck/encodings/encoding.h>

namespace layoutcheck::encodings {

inline constexpr std::size_t kMaxRank = 64;

/// Fills in defaults and the rank, or throws. Messages use Triton's names for the fields.
void validate(EncodingNode& node);

void requirePowersOfTwo(std::string_view field, const PerDim& numbers, std::size_t rank);
void requireOrder(std::string_view field, const PerDim& order, std::size_t rank);

}  // namespace layoutcheck::encodings
