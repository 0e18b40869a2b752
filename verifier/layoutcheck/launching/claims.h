// The claims of claims/kernel.h, about a prepared launch and the user's own tensors.
//
//   Result result = computes(*run, y, transpose(valueOf(x)));
//   if (!result) std::cout << result.message;
#pragma once

#include <layoutcheck/claims/kernel.h>
#include <layoutcheck/launching/run.h>
#include <layoutcheck/verdict/result.h>

#include <memory>

namespace layoutcheck::launching {

// A result has no location and no name. Its details are `fault`, if it is refuted, and `launch`.
// These throw Error if the launch was not given the tensor, or the formula does not fit it.

Result safe(const Run& run, const KernelOptions& options = {});
Result computes(const Run& run, const Tensor& tensor, const tensors::Expression& value,
                const KernelOptions& options = {});
/// Holds the launch to Triton's IR: `source`, or by default the file beside the code. A relative
/// `source` is looked for in `folders`. A refutation also has `blame`, and with a pass log
/// `pass.to_blame`. A time-out has `blocks_proved`, and `smaller_grid` if there are any.
Result preserves(const Run& run, const std::optional<std::string>& source = {},
                 const KernelOptions& options = {}, const std::vector<std::string>& folders = {});
/// The tensor after the launch. A claim that uses it, in a formula or as an argument of a later
/// launch, runs this launch too, and fails if it is not safe.
Tensor resultOf(const std::shared_ptr<const Run>& run, const Tensor& tensor);

/// The launch with whole buffers. Those of earlier launches that it needs are in its table too.
machine::Launch assemble(const Run& run);

}  // namespace layoutcheck::launching
