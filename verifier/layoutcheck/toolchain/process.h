#pragma once

#include <layoutcheck/toolchain/binary.h>
#include <layoutcheck/toolchain/device_error.h>

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace layoutcheck::toolchain {

/// A private folder that is removed with this value.
class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  [[nodiscard]] std::string pathOf(std::string_view name) const { return path_ / name; }
  /// Returns the new file's path.
  [[nodiscard]] std::string write(std::string_view name, std::string_view content) const;
  /// Empty if there is no such file.
  [[nodiscard]] std::string read(std::string_view name) const;

 private:
  std::filesystem::path path_;
};

/// The variable's value, unless it is unset or empty.
std::string environmentOr(const char* name, const char* otherwise);

/// Looks on $PATH, unless the name has a slash.
std::optional<std::string> findProgram(const std::string& name);

/// Waits for a child. Empty if it exited with 0, and otherwise such as "was killed by signal 6".
std::string awaitChild(int processId);

/// Runs `command SOURCE -o IMAGE`. Throws DeviceError with its output if it fails or crashes.
/// `shouldStop` is asked every few milliseconds. If it says so, the compiler is ended, and
/// Undecided is thrown.
Binary compileInChild(std::vector<std::string> command, std::string_view source,
                      const std::function<bool()>& shouldStop = {});

}  // namespace layoutcheck::toolchain
