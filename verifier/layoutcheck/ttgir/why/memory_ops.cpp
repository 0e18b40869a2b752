#include <layoutcheck/ttgir/why/memory_ops.h>

#include <algorithm>

namespace layoutcheck::ttgir {

bool accessesGlobal(const Operation& op) {
  const std::string name = canonicalName(op.name);
  return name == "tt.load" || name == "tt.store" || name == "tt.atomic_rmw" ||
         name == "amdg.buffer_load" || name == "amdg.buffer_store" ||
         name == "amdg.buffer_atomic_rmw";
}

bool accessesShared(const Operation& op) {
  const std::string name = canonicalName(op.name);
  return name == "ttg.local_load" || name == "ttg.local_store" || name == "ttg.local_alloc";
}

Contiguity contiguityOf(const Type& accessed) {
  if (const auto* blocked = accessed.encoding->as<BlockedEncoding>()) {
    const auto axis = static_cast<std::size_t>(blocked->order[0]);
    return {axis, std::min(blocked->sizePerThread[axis], accessed.shape[axis])};
  }
  // Any other layout was not chosen for memory. Rows are the likeliest to run along it.
  return {accessed.shape.size() - 1,
          std::clamp<std::int64_t>(128 / std::max(accessed.bits, 8), 1, accessed.shape.back())};
}

SectorReport sectorsOf(const Layout& layout, const Contiguity& contiguity, int bits) {
  const Shape shape = layout.shape();
  const auto offset = [&](const Coordinates& element) {
    std::int64_t row = 0;
    for (std::size_t axis = 0; axis < shape.size(); ++axis)
      if (axis != contiguity.axis) row = row * shape[axis] + element[axis];
    return row * std::max<std::int64_t>(shape[contiguity.axis], 1024) + element[contiguity.axis];
  };
  const std::int64_t alignment = std::max<std::int64_t>(contiguity.vector * bits / 8, 1);
  return countSectors(layout,
                      {.offset = offset, .shape = shape, .linear = true, .alignment = alignment},
                      {.bits = bits});
}

}  // namespace layoutcheck::ttgir
