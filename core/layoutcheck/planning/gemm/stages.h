// The stages of layout inference, in order. Each fills in its part of the plan, or throws Error.
#pragma once

#include <layoutcheck/planning/gemm/map_fitting.h>
#include <layoutcheck/planning/gemm_plan.h>

namespace layoutcheck::tiling {

/// Whole requests, best first, that fill in the tile, warps and family where `options` does not.
std::vector<GemmOptions> candidateOptions(const GemmProblem& problem, const GemmOptions& options);
/// The tile, the cluster and the parts of K must all be set.
double estimatedCycles(const GemmProblem& problem, const GemmOptions& options);

inline constexpr int kMaxClusterBlocks = 8;
inline constexpr int kMaxDefaultStages = 8;
/// The widest swizzle's rows.
inline constexpr int kRowBytes = 128;
inline int rowElements(const GemmProblem& problem) {
  return 8 * kRowBytes / bitWidth(problem.aType);
}

/// The instruction, the warp partition, and the repeats and steps.
void chooseInstruction(GemmPlan& plan);
/// The cluster and the block order.
void planBlocks(GemmPlan& plan);
/// The shared layouts of A and B, their copies, and their reads.
void planOperands(GemmPlan& plan);
void planAccumulator(GemmPlan& plan);
void planMetadata(GemmPlan& plan);
/// The stages, the staged store, and where all of it lies in shared memory.
void planSharedMemory(GemmPlan& plan);

inline constexpr int kWarpThreads = 32;  ///< on NVIDIA
inline constexpr int kWarpgroupThreads = 4 * kWarpThreads;
inline constexpr int kMaxBlockThreads = 1024;
inline constexpr int kBitsInRegister = 32;
/// Of a copy, a vector read or a matrix row. No TMA panel is narrower.
inline constexpr int kVectorBytes = 16;

constexpr int divideUp(int value, int unit) { return (value + unit - 1) / unit; }
constexpr int roundUp(int value, int unit) { return divideUp(value, unit) * unit; }

/// The warps, or warpgroups, that each issue the instruction. They are numbered along M first.
class IssueGrid {
 public:
  explicit IssueGrid(const GemmPlan& plan);

  int rows() const { return rows_; }
  int rowOf(int thread) const { return thread / threads_ % rows_; }
  /// The thread's number as the instruction knows it.
  int laneOf(int thread) const { return thread % threads_; }
  Radices threadRadices() const { return binaryRadices(threads_) + Radices{rows_, columns_}; }
  /// Where the thread's instruction starts along M or N.
  int firstM(int thread, int repeat) const { return rowOf(thread) * shareM_ + repeat * atomM_; }
  int firstN(int thread, int repeat) const {
    return thread / threads_ / rows_ * shareN_ + repeat * atomN_;
  }

 private:
  int threads_;
  int rows_;
  int columns_;
  int atomM_;
  int atomN_;
  int shareM_;
  int shareN_;
};

/// An unswizzled tile with panels of this width.
SharedTile panelledTile(int rows, int columns, int elementBytes, int panelBytes);
/// A tile with the swizzle that TMA and wgmma use for panels of 16 to 128 bytes.
SharedTile tmaTile(int rows, int columns, int elementBytes, int panelBytes);
/// The widest such panel that divides `bytes`, or less than 16 if none does.
int widestTmaPanel(int bytes);

}  // namespace layoutcheck::tiling
