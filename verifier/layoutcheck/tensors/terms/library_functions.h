// Recognises the code of CUDA's math library, which nvcc and Triton inline. A polynomial is not
// exactly the function that it stands for; like rounding, that error is outside a proof.
//
// Compilers arrange the library's branches in many ways. So for each range of the argument, the
// code is copied into a scratch store with those branches decided, where it must be the very Value
// that the library's steps give.
#pragma once

#include <layoutcheck/tensors/expression.h>
#include <layoutcheck/tensors/graph/graph.h>

#include <memory>
#include <optional>

namespace layoutcheck::tensors {

struct LibraryCall {
  Function function = Function::Erf;
  Value argument = 0;
};

class LibraryFunctions {
 public:
  explicit LibraryFunctions(const Graph& graph);
  ~LibraryFunctions();

  /// If this Select is the result of erff, logf, log2f, tanhf, sinf or cosf.
  std::optional<LibraryCall> callAt(Value select);
  /// If this CopySign is the result of the erf or the tanh of AMD's library.
  std::optional<LibraryCall> signedCallAt(Value copySign);
  /// x, if a * b is the last step of expf(x). Compilers fuse that step with an addition.
  std::optional<Value> exponentAt(Value a, Value b);

 private:
  class Recipes;
  Recipes& recipes();
  std::optional<LibraryCall> sineOrCosineAt(Value select);

  const Graph& graph_;
  std::unique_ptr<Recipes> recipes_;
};

}  // namespace layoutcheck::tensors
