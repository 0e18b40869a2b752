// The reader that proves a translation must tell a wrong text from a right one.
#include <layoutcheck/emit/detail/printed_function.h>

#include "support/testing.h"

using namespace layoutcheck;
using emit::PrintedFunction;

namespace {

PrintedFunction pythonReturning(const std::string& expression) {
  return {"def f(x, y):\n    return " + expression + "\n", Language::Python};
}

}  // namespace

TEST_CASE("a printed function is read with Python's precedence") {
  CHECK(pythonReturning("x + y << 1 & 14 ^ 1, x * y // 4 % 3")({3, 6}) == Coordinates{3, 1});
}

TEST_CASE("a printed function has a linear form only where sums cannot carry") {
  const Shape sizes = {4, 2};
  CHECK(pythonReturning("x + (y << 2)").linearForm(sizes) == std::vector<Words>{{1, 2, 4}});
  CHECK(pythonReturning("x ^ (y << 1)").linearForm(sizes) == std::vector<Words>{{1, 2, 2}});
  for (const char* other : {"x + (y << 1)", "x ^ 1", "x & y", "x - y", "x << y", "1"}) {
    INFO(other);
    CHECK_FALSE(pythonReturning(other).linearForm(sizes));
  }
}

TEST_CASE("a printed function has no value where C and the integers part ways") {
  const auto cuda = [](const std::string& type, const std::string& expression) {
    return PrintedFunction("__host__ __device__ inline " + type + " f(" + type +
                               " x) {\n  return " + expression + ";\n}\n",
                           Language::Cuda);
  };
  CHECK(cuda("long long", "x << 30")({2}) == Coordinates{std::int64_t{1} << 31});
  CHECK_FALSE(cuda("int", "x << 30")({2}));
  CHECK_FALSE(cuda("int", "x << 30").linearForm({4}));
  CHECK_FALSE(cuda("int", "(x - 3) / 2")({2}));
}

TEST_CASE("other text is no printed function") {
  for (const char* other : {"z", "x | y", "x +", "f(x)"}) {
    CHECK_THROWS_AS(pythonReturning(other), Error);
  }
}
