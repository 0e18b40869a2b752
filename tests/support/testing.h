// What every C++ test includes: Catch2 2 or 3, and the way to files outside the test.
#pragma once

#if LAYOUTCHECK_CATCH >= 3
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#else
#include <catch2/catch.hpp>
#endif

#include <exception>
#include <optional>
#include <string>

namespace layoutcheck::testing {

/// A path in the checkout.
std::string sourcePath(const std::string& relative);

/// Says that a test is skipped for want of `what`. Throws if LAYOUT_CHECK_NO_SKIPS is set.
void skip(const std::string& what);

/// A path under LAYOUT_CHECK_SHARED. Without that folder, calls skip() and gives nothing.
std::optional<std::string> sharedPath(const std::string& relative);

inline bool contains(const std::string& text, const std::string& part) {
  return text.find(part) != std::string::npos;
}

/// What `action` throws, or "" if it returns.
template <class Action>
std::string errorOf(const Action& action) {
  try {
    action();
  } catch (const std::exception& error) {
    return error.what();
  }
  return "";
}

}  // namespace layoutcheck::testing
