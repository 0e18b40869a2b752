// The loads and stores that can take any layout in registers, at some price.
#pragma once

#include <layoutcheck/hardware/sectors.h>
#include <layoutcheck/ttgir/read/types.h>

namespace layoutcheck::ttgir {

bool accessesGlobal(const Operation& op);
bool accessesShared(const Operation& op);

/// A dump does not say where a tensor's elements lie. But Triton gives a load or a store the
/// layout that runs along memory, with the widest vector that it knows to be aligned.
struct Contiguity {
  std::size_t axis = 0;
  std::int64_t vector = 1;
};
Contiguity contiguityOf(const Type& accessed);

/// If rows lie far apart, and are aligned.
SectorReport sectorsOf(const Layout& layout, const Contiguity& contiguity, int bits);

}  // namespace layoutcheck::ttgir
