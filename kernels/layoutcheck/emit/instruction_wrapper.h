#pragma once

#include <layoutcheck/emit/prelude.h>
#include <layoutcheck/hardware/instruction.h>

#include <cstdint>
#include <string>
#include <string_view>

/// A device function around any instruction of the catalog: inline PTX, an AMD builtin, or for the
/// host a call to the emulator. Its signature is the same in every dialect, and it needs `prelude`.
///
///     wrapInstruction(findInstruction("mma.sp.m16n8k32.f32.f16.f16.f32"), Dialect::Cuda, "mma")
///     // template <int Selector = 0>
///     // void mma(float* d, const u32* a, const u32* b, u32 metadata)
///
/// The parameters are:
/// - for a product, d += a * b: `d, a, b`, then `c` if C's type is not D's, `metadata` if it is
///   sparse, and `scaleA, scaleB` if it is scaled;
/// - for wgmma the same, with `u64` descriptors for `b` and perhaps `a`, and last `accumulate`;
/// - for ldmatrix and stmatrix `u32* r, u32 address`, and for movmatrix `u32* d, const u32* a`;
/// - for tcgen05, which has no form for the host, its operands as PTX orders them: a `u32` for each
///   address in tensor memory and for the instruction descriptor, and a `u64` for each matrix in
///   shared memory. ld and st are waited for, and 16x32bx2 has its halves side by side;
/// - for AMD's transposing loads `u32* r, const void* address`, and for its direct ones, which the
///   wrapper waits for, `void* lds, const void* address`.
///
/// A wgmma wrapper neither fences nor waits: see `warpgroupWrappers`.
namespace layoutcheck {

/// How wgmma gets its operands. Other instructions have only the default form.
struct InstructionForm {
  bool sharedA = false;     ///< A is a descriptor too
  bool transposeA = false;  ///< MN-major in shared memory; 16-bit types only
  bool transposeB = false;
};

/// Throws Error if the dialect or the instruction has no such form.
std::string wrapInstruction(const Instruction& instruction, Dialect dialect, std::string_view name,
                            InstructionForm form = {});

/// The array in which a thread passes an operand: `float` for an f32 accumulator, `double` for
/// f64, and otherwise `u32` words that are filled from their low bits.
struct RegisterArray {
  std::string_view type;
  int count = 0;
};
RegisterArray registerArray(const Operand& operand);
/// The integer in which a thread passes metadata or scales: `u32`, or `u64` for two registers.
std::string_view wordType(const Operand& operand);

/// What goes around wgmma: `fenceAsyncProxy()` before the barrier that publishes ordinary
/// stores, `wgmmaFence()`, `wgmmaCommit()`, `wgmmaWait<Pending>()`, and `pinRegisters(array)`,
/// which keeps the compiler from moving an array's uses across those.
std::string warpgroupWrappers(Dialect dialect);

/// A wgmma descriptor less its start, for a tile made of `atom`s that lie `mnStride` and `kStride`
/// bytes apart. A kernel adds `sharedAddress(tile) >> 4`.
std::uint64_t descriptorBits(const CatalogEntry& atom, int mnStride, int kStride);

}  // namespace layoutcheck
