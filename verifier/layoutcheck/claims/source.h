// Holds a compiled Triton kernel to its own source, so that nobody has to write a formula.
//
//   SourceVerdict verdict = preserves(launch, Source::read("matmul.ttir"));
//   if (verdict.blame == "compiler") std::cout << verdict.message;
#pragma once

#include <layoutcheck/claims/kernel.h>
#include <layoutcheck/support/source.h>

#include <cstdint>
#include <optional>
#include <string>

namespace layoutcheck {

struct SourceVerdict : KernelVerdict {
  /// Of a refutation: "kernel", "compiler", or "either" where the source does not tell.
  std::string blame = {};
  /// Of the compiler's fault in a pass log: the pass after which the result differs, or "lowering".
  std::string pass = {};
  /// After a time-out: how many of the first blocks are safe, and leave what the source does.
  std::optional<std::int64_t> provedBlocks = {};
  /// Then also a grid of no more blocks than that, if there are any. It counts programs.
  std::optional<machine::Extent> smallerGrid = {};
};

/// The launch is safe, and every buffer ends as the source leaves it, for all finite inputs.
///
/// `source` is a .ttir or a .ttgir, or a log of MLIR_ENABLE_DUMP, whose first dump of the kernel
/// then counts. `saved` is IR that Triton wrote together with the code, which `source` must be or
/// have among its dumps. Throws Error if the source is malformed, or is not this kernel's.
SourceVerdict preserves(const machine::Launch& launch, const Source& source,
                        const KernelOptions& options = {}, const Source* saved = nullptr);

}  // namespace layoutcheck
