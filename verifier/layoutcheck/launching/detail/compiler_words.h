// What goes to a compiler of users' source, and what comes back from it when it fails.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace layoutcheck::launching {

/// Checking a spec runs no code of its author's, and a compiler's other flags name programs or
/// write files.
struct AllowedFlags {
  std::span<const std::string_view> withValues;
  std::span<const std::string_view> plain;
  std::string_view advice;  ///< for one that is not among them
};

/// Throws Error for a flag that is not allowed, or that a shell would read as more than a word.
void checkFlags(const std::vector<std::string>& flags, const AllowedFlags& allowed);

/// A clean copy of the file, whatever encoding it was saved in, that keeps its name and lines.
std::string textToCompile(const std::string& path);
/// Where the file's `#include "..."` looks first.
std::string folderOfSource(const std::string& path);

/// Throws Error at the first error of the log, with the lines from there.
[[noreturn]] void refuseSource(const std::string& path, const std::string& log);

}  // namespace layoutcheck::launching
