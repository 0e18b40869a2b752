#include <layoutcheck/logic/integer.h>

#include "support/testing.h"
#include "verifier/logic/random_terms.h"

namespace layoutcheck {
namespace {

using testing::Int128;
using testing::integerOf;

// Around the places where the representation changes.
std::vector<Int128> edgeValues() {
  std::vector<Int128> values{0, 7, -7, 1000003, -1000003};
  for (const int bits : {1, 32, 62, 63, 64, 65, 100}) {
    for (const int offset : {-1, 0, 1}) {
      values.push_back((Int128{1} << bits) + offset);
      values.push_back(-values.back());
    }
  }
  return values;
}

std::string decimalOf(Int128 value) {
  if (value < 0) return "-" + decimalOf(-value);
  return (value > 9 ? decimalOf(value / 10) : "") + static_cast<char>('0' + value % 10);
}

TEST_CASE("Integer agrees with 128-bit arithmetic on both sides of 64 bits") {
  for (const Int128 a : edgeValues()) {
    const Integer x = integerOf(a);
    CAPTURE(decimalOf(a));
    REQUIRE(x.toString() == decimalOf(a));
    CHECK((-x).toString() == decimalOf(-a));
    CHECK((~x).toString() == decimalOf(~a));
    CHECK(x.fitsInt64() == (a == static_cast<std::int64_t>(a)));
    CHECK(x.isPowerOfTwo() == (a > 0 && (a & (a - 1)) == 0));
    int length = 0;
    while ((a < 0 ? -a : a) >> length != 0) ++length;
    CHECK(x.bitLength() == length);
    for (const int count : {0, 1, 25, 62, 63, 64, 65, 101, 126}) {
      CAPTURE(count);
      CHECK(x.bit(count) == ((a >> count & 1) != 0));
      CHECK((x >> count).toString() == decimalOf(a >> count));
      if (length + count < 127) CHECK((x << count).toString() == decimalOf(a << count));
    }
    for (const Int128 b : edgeValues()) {
      const Integer y = integerOf(b);
      CAPTURE(decimalOf(b));
      CHECK((x + y).toString() == decimalOf(a + b));
      CHECK((x - y).toString() == decimalOf(a - b));
      CHECK((x & y).toString() == decimalOf(a & b));
      CHECK((x | y).toString() == decimalOf(a | b));
      CHECK((x ^ y).toString() == decimalOf(a ^ b));
      CHECK((x == y) == (a == b));
      CHECK((x < y) == (a < b));
      CHECK((x + y - y).hash() == x.hash());
      if (length + y.bitLength() < 127) CHECK((x * y).toString() == decimalOf(a * b));
      if (b == 0) continue;
      const Int128 rest = testing::pythonMod(a, b);
      CHECK(floorMod(x, y).toString() == decimalOf(rest));
      CHECK(floorDiv(x, y).toString() == decimalOf((a - rest) / b));
    }
  }
}

TEST_CASE("Integer gives CPython's answers past 128 bits") {
  const Integer a = -Integer::parse("8727963568087712425891397479476727340041449");  // -3**90
  const Integer b = (Integer(1) << 130) + 12345;
  CHECK(floorDiv(a, b).toString() == "-6413");
  CHECK(floorMod(a, b).toString() == "959708168201038871087950362990899396348");
  CHECK(floorMod(b, a).toString() == "-8726602438620028672037543981047000267183280");
  CHECK((a & b).toString() == "1361129467683753853853498429727072858129");
  CHECK((a | b).toString() == "-8727963568087712425891397479476727340041409");
  CHECK((a ^ -b).toString() == "8729324697555396179745250977906454412899536");
  CHECK((a >> 70).toString() == "-7392872704605494305332");
  CHECK((a << 64).toString() == "-161002510225174881790566350577758980523407693633599568644931584");
  CHECK(a.bitLength() == 143);
  CHECK((a >> b).toString() == "-1");
}

TEST_CASE("Integer reads digits of any base up to 16") {
  CHECK(Integer::parse("fF", 16).toInt64() == 255);
  CHECK(Integer::parse("0101", 2).toInt64() == 5);
  CHECK(Integer::parse("10000000000000000", 16).toString() == "18446744073709551616");
  CHECK(testing::errorOf([] { Integer::parse("18", 8); }) == "'18' is no number of base 8");
  CHECK(testing::errorOf([] { Integer::parse(""); }) == "a number needs digits");
}

TEST_CASE("Integer refuses what Python refuses, and what is past its limit") {
  using testing::errorOf;
  CHECK(errorOf([] { return floorDiv(Integer(1), 0); }) == "division by zero");
  CHECK(errorOf([] { return floorMod(Integer(1) << 80, 0); }) == "division by zero");
  CHECK(errorOf([] { return Integer(0) << -1; }) == "negative shift count");
  CHECK(errorOf([] { return Integer(1) >> -1; }) == "negative shift count");
  CHECK(testing::contains(errorOf([] { return (Integer(1) << 63).toInt64(); }), "fit 64 bits"));
  const Integer largest = Integer(1) << (Integer::kMaxBits - 1);
  CHECK(testing::contains(errorOf([&] { return largest * 2; }), "65536 bits"));
  CHECK(testing::contains(errorOf([&] { return Integer(1) << largest; }), "65536 bits"));
  CHECK((Integer(0) << largest).toInt64() == 0);
}

}  // namespace
}  // namespace layoutcheck
