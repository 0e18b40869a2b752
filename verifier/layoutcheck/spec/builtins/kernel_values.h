// Launches of compiled kernels in specs. What they mean is in the room `launching`.
#pragma once

#include <layoutcheck/launching/run.h>
#include <layoutcheck/spec/builtins/builtins.h>

#include <memory>

namespace layoutcheck::spec {

// launch_builtins.cpp

/// `tensor`, `output`, `tensor_map`, `pointer`, `scalar` and `launch`.
Builtins launchBuiltins();
/// The buffer that a value is. Throws Error for a formula, and for what is no tensor.
launching::Tensor bufferOf(const Call& call, const Value& value);
/// That of the file that makes the call, and then those in which imports are looked for.
std::vector<std::string> foldersOfCall(Interpreter& in);
/// Messages call a tensor by the outermost variable that it is assigned to.
void nameTensor(Interpreter& in, const Value& tensor, std::string_view name);

// kernel_claims.cpp

/// `safe`, `computes` and `preserves`.
Builtins kernelClaimBuiltins();
Value runValue(std::shared_ptr<const launching::Run> run);
Value runAttribute(Interpreter& in, const Value& run, std::string_view name);
/// Whether it is a launch or its result, or has one among its items. Only a claim checks those.
bool holdsLaunch(const Value& value);

}  // namespace layoutcheck::spec
