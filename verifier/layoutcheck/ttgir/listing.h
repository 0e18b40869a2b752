// Triton's IR as plain data, for those who run it. Types and attributes stay text.
//
//   for (const Stage& stage : stagesOf(source))
//     std::cout << stage.after << ": " << stage.read().ops.size() << " ops\n";
#pragma once

#include <layoutcheck/support/source.h>

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace layoutcheck::ttgir {

/// Ops, blocks and values are known by their places in it.
struct Listing {
  struct Operand {
    int value = 0;
    std::string keyword = {};  ///< The last word before it, in the custom form: "mask", "into".
    int list = -1;             ///< Which of the op's `[...]` it stands in.
  };
  struct Successor {
    int block = 0;
    std::vector<int> operands;
  };
  struct Op {
    std::string name;  ///< in the newest spelling
    bool generic = false;
    std::vector<Operand> operands = {};
    std::vector<int> results = {};
    std::vector<int> regions = {};  ///< the entry block of each
    std::vector<Successor> successors = {};
    /// In order. A bare word is its own value, and the custom form's `[16, 0]` is called "[]".
    std::vector<std::pair<std::string, std::string>> attributes = {};
    /// The numbers, strings and `dense<...>` that stand among the operands. Strings are unescaped.
    std::vector<std::string> literals = {};
    /// The types before and after the signature's arrow, with the aliases of encodings as they are.
    std::vector<std::string> inputs = {};
    std::vector<std::string> outputs = {};
    Location place = {};   ///< in the IR
    Location source = {};  ///< in the kernel's own source, if the IR tells

    const std::string* attribute(std::string_view key) const;
  };
  struct Block {
    std::vector<int> arguments;
    std::vector<int> ops;
  };

  std::vector<Op> ops;
  std::vector<Block> blocks;
  int values = 0;
  std::map<std::string, int> functions;  ///< their ops, by name
};

/// One dump of a file. A log has one for each pass.
struct Stage {
  std::string_view text;
  std::string after;  ///< the pass that made it, if the log tells
  std::string before;
  int line = 1;
  /// Throws a located Error for malformed text.
  std::function<Listing()> read;
};

/// `source` must outlive them. Throws Error for a file without any IR.
std::vector<Stage> stagesOf(const Source& source);

}  // namespace layoutcheck::ttgir
