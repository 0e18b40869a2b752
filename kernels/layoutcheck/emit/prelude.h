#pragma once

#include <layoutcheck/hardware/target.h>

#include <cstdint>
#include <string>
#include <string_view>

namespace layoutcheck {

/// The language that a kernel is printed in. Bodies are the same in all three; only the prelude
/// and the wrappers around instructions differ.
enum class Dialect : std::uint8_t {
  Cuda,
  Hip,
  Host,  ///< plain C++, on which tests run a printed kernel without a GPU
};

inline Dialect dialectOf(const Target& target) {
  return target.vendor() == Vendor::Amd ? Dialect::Hip : Dialect::Cuda;
}

/// What a printed file starts with. It needs no headers, and gives every dialect:
///
///     __global__  __device__  __forceinline__  __shared__  __launch_bounds__  __align__
///     threadIdx  blockIdx  blockDim  gridDim  __syncthreads()  atomicOr()
///     u8  u16  u32  u64  uint2  uint4  bitCast<To>(value)
///     dynamicShared()          the launch's shared memory, aligned to 1024 bytes
///     sharedAddress(pointer)   a pointer into shared memory, as instructions take it
std::string prelude(Dialect dialect);

/// Makes any text safe inside a one-line `//` comment.
std::string commentText(std::string_view text);

}  // namespace layoutcheck
