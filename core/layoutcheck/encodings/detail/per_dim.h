// Small helpers for lists that have a number for each dimension.
#pragma once

#include <layoutcheck/encodings/encoding.h>

#include <span>
#include <string>

namespace layoutcheck::encodings {

/// "[4, 1]", "[[0, 1], [1, 0]]" and "64x64".
std::string listText(std::span<const std::int64_t> numbers);
std::string listText(const BasisList& bases);
std::string shapeText(std::span<const std::int64_t> shape);

/// rank - 1, ..., 1, 0
PerDim rowMajorOrder(std::size_t rank);
/// The dimensions as `bases` first move in them, and then the others, last first.
PerDim orderOfBases(const BasisList& bases, std::size_t rank);

using BasisLists = std::initializer_list<const BasisList*>;
/// The length of the first basis, or `fallback` if there is none.
std::size_t rankOfBases(BasisLists lists, std::size_t fallback = 0);
/// The smallest shape of powers of two that holds all the bases.
PerDim spannedShape(BasisLists lists, std::size_t rank);

BasisList basesOf(const Layout& layout, Name in);
/// From the CTASplitM and CTASplitN of tensor memory, until Triton 3.7.
BasisList cgaOfSplits(std::int64_t alongM, std::int64_t alongN);
bool allOnes(const PerDim& numbers);

/// Among the bases that are not zero. Triton 3.7 refuses the last, and later releases both.
enum class Overlap : std::uint8_t { None, SharedBits, Dependent };
Overlap overlapOf(const LinearEncoding& linear);

/// A grid of warps as Triton 3.7 gives it. With tilesPerWarp, registers may change their order.
AmdWmmaEncoding withWarpBases(AmdWmmaEncoding wmma);

}  // namespace layoutcheck::encodings
