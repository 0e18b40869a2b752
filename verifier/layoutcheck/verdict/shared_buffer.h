// What a launch's addresses show of one buffer in shared memory, and what would make it cheaper.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace layoutcheck {

/// Another place for each unit of a buffer. Every access of the launch was counted again with it.
struct BufferRemedy {
  std::string expression;  ///< In `row` and `column`, and valid as C++.
  std::string cute;        ///< The same, or empty if CuTe cannot express it.
  std::int64_t wavefronts = 0;
  bool leavesConflicts = false;
  std::int64_t extraBytes = 0;
};

struct SharedBuffer {
  std::string name;
  std::int64_t start = 0;  ///< In bytes, within what has that name.
  std::int64_t bytes = 0;
  int unitBytes = 4;  ///< Of its narrowest access. Rows, columns and layouts count these.
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  std::string layout;  ///< From (row, column), in CuTe's notation.
  /// The bank in which each of the first units of the first rows starts.
  std::vector<std::vector<int>> banks = {};
  std::int64_t wavefronts = 0;
  bool hasConflicts = false;
  /// The best swizzle and the best padding, if they save anything.
  std::vector<BufferRemedy> remedies = {};
  std::string whyNoRemedy = {};
};

}  // namespace layoutcheck
