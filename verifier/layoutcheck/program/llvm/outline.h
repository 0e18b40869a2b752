// What is known of a function before it is lowered: the order of its blocks, and its values' uses.
//
// The executor runs the lanes at the lowest address first. A block comes after all that branch to
// it, a loop's blocks lie together, and every way back to a loop's header passes one jump at the
// loop's end. So lanes that part meet again as soon as they can, and none starts the next
// iteration, or what follows the loop, before the others. That is LLVM's maximal convergence.
#pragma once

#include <layoutcheck/program/llvm/syntax.h>

#include <vector>

namespace layoutcheck::program::llvm {

struct Outline {
  static constexpr int kNowhere = -1;

  /// A block, or the end of the loop that it is the header of.
  struct Stop {
    int block = 0;
    bool endsLoop = false;
  };

  explicit Outline(const Function& function);

  /// Whether some loop has several entries. LLVM then leaves it open which lanes run together.
  bool irreducible = false;
  std::vector<Stop> order;
  std::vector<int> places;  ///< of each block in `order`, if any way leads to it

  // For each local.
  std::vector<const Statement*> definitions;  ///< null for an argument
  std::vector<bool> usedInOtherBlocks;
  /// If it points to an alloca that is only ever loaded and stored whole, that alloca's number.
  /// Registers can hold such a variable, as they do once the code is optimised.
  std::vector<int> variables;
};

}  // namespace layoutcheck::program::llvm
