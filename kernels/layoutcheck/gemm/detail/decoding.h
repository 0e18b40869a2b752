#pragma once

#include <layoutcheck/hardware/element_type.h>

#include <cstdint>
#include <vector>

namespace layoutcheck::gemm {

/// `decode`, through a table where the type is narrow enough.
class Decoder {
 public:
  explicit Decoder(ElementType type) : type_(type) {
    for (std::uint32_t bits = 0; bitWidth(type) <= 16 && bits < 1U << bitWidth(type); ++bits)
      values_.push_back(static_cast<float>(decode(type, bits)));
  }

  double operator()(std::uint32_t bits) const {
    return values_.empty() ? decode(type_, bits) : values_[bits];
  }

 private:
  ElementType type_;
  std::vector<float> values_;
};

}  // namespace layoutcheck::gemm
