#pragma once

#include <layoutcheck/algebra/layout.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

/// Layouts and tables as C expressions, so that no kernel spells out layout arithmetic.
///
///     linearExpression({{"lane", {0, 0, 1, 2, 4}}, {"slot", {0, 8}}})
///     // (lane >> 2) + ((slot >> 1) << 3)
///
/// An expression is right while each variable is in its range. It has no outer parentheses.
namespace layoutcheck {

/// A variable below 2^bases.size(), and what each of its bits contributes.
struct IndexVariable {
  std::string name;  ///< a name, or any expression that binds as tightly
  std::vector<std::uint64_t> bases;
};

/// `constant` XOR the bases of all set bits. Parts that share no bits are added, which lets a
/// compiler fold them into an address.
std::string linearExpression(const std::vector<IndexVariable>& variables,
                             std::uint64_t constant = 0);

/// The layout's output of index `output`. `names` has a variable for each input, in order.
std::string layoutExpression(const Layout& layout, std::span<const std::string> names,
                             std::size_t output);

/// An expression, and what must be declared outside the kernel for it: usually nothing.
struct TableExpression {
  std::string expression;
  std::string declaration;
};

/// The axes of a row-major table.
struct TableAxis {
  std::string name;
  int size = 0;
};

/// Any table of indices: as shifts, masks and sums where those fit it exactly, and otherwise as a
/// look-up in an array named `arrayName`. An empty entry may come out as anything.
TableExpression tableExpression(std::span<const std::optional<std::int64_t>> values,
                                const TableAxis& outer, const TableAxis& inner,
                                std::string_view arrayName);

/// Puts parentheses around an expression unless it is one name, number or group.
std::string parenthesized(const std::string& expression);

}  // namespace layoutcheck
