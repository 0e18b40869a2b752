// Where the elements of a view of shared memory lie.
#pragma once

#include <layoutcheck/ttgir/checks/typed_op.h>

namespace layoutcheck::ttgir {

/// The part of the allocation's shape that lies along the view's own axes.
Shape allocatedShape(const Type& memory);

/// The layout of the whole of `allocatedShape`. Axes that the encoding lacks count buffers that lie
/// one after another, and their sizes are rounded up to powers of two.
Layout bufferLayout(const Type& memory);

/// Refutes unless each offset of `view` holds the element that `implied` has there.
void requirePlacement(const Layout& implied, const Type& source, const Type& view);

/// Whether the last axis varies fastest, then the one before it, and so on, with no swizzle.
bool isRowMajor(const Layout& buffer);

/// Whether a view of a row-major buffer has no gaps: all axes after its first are whole.
bool isOneRun(const Type& memory);

/// How much of an axis one CTA holds.
std::int64_t sizeInOneCta(const Type& type, std::size_t axis);

/// An mbarrier.
void requireBarrier(const TypedOp& op, const Type& memory);
/// The hardware signals the barrier in each CTA that it serves, or in the first of a pair.
void requireOwnBarriers(const TypedOp& op, const Type& barrier, bool pairsMayShare);

}  // namespace layoutcheck::ttgir
