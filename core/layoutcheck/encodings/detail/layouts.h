// The layout of each kind of encoding. The shape has the encoding's rank, and powers of two.
#pragma once

#include <layoutcheck/encodings/encoding.h>

namespace layoutcheck::encodings {

struct Tensor {
  std::span<const std::int64_t> shape;
  EncodingContext context;

  // The only way to ask for the release. Ask last, where it matters: each path costs a layout.
  bool isOf(int minor) const { return context.isIn(TritonReleases::only(minor)); }
  bool isFrom(int minor) const { return context.isIn(TritonReleases::from(minor)); }
  bool isUpTo(int minor) const { return context.isIn(TritonReleases::upTo(minor)); }
};

// register_layouts.cpp
Layout layoutOf(const BlockedEncoding& blocked, const Tensor& tensor);
Layout layoutOf(const SliceEncoding& slice, const Tensor& tensor);
Layout layoutOf(const LinearEncoding& linear, const Tensor& tensor);

// matrix_layouts.cpp
Layout layoutOf(const NvidiaMmaEncoding& mma, const Tensor& tensor);
Layout layoutOf(const AmdMfmaEncoding& mfma, const Tensor& tensor);
Layout layoutOf(const AmdWmmaEncoding& wmma, const Tensor& tensor);
Layout layoutOf(const DotOperandEncoding& operand, const Tensor& tensor);

// shared_layouts.cpp
Layout layoutOf(const SwizzledSharedEncoding& swizzled, const Tensor& tensor);
Layout layoutOf(const AmdRotatingSharedEncoding& rotating, const Tensor& tensor);
Layout layoutOf(const NvmmaSharedEncoding& nvmma, const Tensor& tensor);
Layout layoutOf(const SharedLinearEncoding& linear, const Tensor& tensor);
Layout layoutOf(const PaddedSharedEncoding& padded, const Tensor& tensor);
Layout layoutOf(const PartitionedSharedEncoding& partitioned, const Tensor& tensor);

// tensor_memory_layouts.cpp
Layout layoutOf(const TensorMemoryEncoding& memory, const Tensor& tensor);
Layout layoutOf(const TensorMemoryScalesEncoding& scales, const Tensor& tensor);
Layout placementOf(const TensorMemoryEncoding& memory, const Tensor& tensor);
Layout placementOf(const TensorMemoryScalesEncoding& scales, const Tensor& tensor);

}  // namespace layoutcheck::encodings
