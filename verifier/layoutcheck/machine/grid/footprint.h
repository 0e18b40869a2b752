// What one cluster did to the writable tensors, byte by byte.
#pragma once

#include <layoutcheck/machine/cluster/cluster.h>
#include <layoutcheck/tensors/sink.h>

#include <array>
#include <bitset>
#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <vector>

namespace layoutcheck::machine::LAYOUTCHECK_WIDTH {

using Bytes = std::bitset<kPageBytes>;
/// An area's index, and a page's number in it.
using PageKey = std::pair<std::size_t, std::uint64_t>;

/// Bytes of one page, by what another cluster may still do with them.
struct Claims {
  Bytes read;       ///< It may read them.
  Bytes written;    ///< They were given one value. It may write the same.
  Bytes exclusive;  ///< Nothing.
  /// It may apply the same atomic, by Event::reduction.
  std::vector<std::pair<std::uint16_t, Bytes>> reduced;

  Bytes set() const { return written | exclusive; }
  Bytes allReduced() const;
};

/// An access, for the story of a race.
struct Witness {
  Extent block = {};
  int thread = 0;
  std::uint32_t pc = 0;
  Touch touch = Touch::Read;
};

/// Keeping every value and every access would take memory in proportion to the launch. So a run
/// keeps none, notes the pages where it needed them, and is then made again.
struct Watch {
  bool allValues = false;
  std::set<PageKey> values;
  std::optional<PageKey> witnesses;

  bool keepsValues(const PageKey& key) const { return allValues || values.contains(key); }
};

struct Footprint {
  struct Update {
    int at = 0;
    program::Operation operation;
    std::size_t operand = 0;  ///< in `values`, which has its two words
  };
  struct Part {
    PageKey key;
    Claims claims;
    std::optional<std::size_t> words;  ///< where the page's start in `values`, if they are kept
    std::vector<Update> updates;
    std::vector<Witness> witnesses;  ///< one for each byte, or none
  };
  std::vector<Part> parts;
  std::vector<Value> values;
  std::optional<std::uint32_t> writerOfSought;  ///< its instruction
};

/// Throws a Fault if a value in a tensor is undefined.
Footprint footprintOf(const Cluster& cluster, const Watch& watch);

/// Appends the elements of a page that lie wholly in `bytes`.
void collectElements(tensors::Store& store, const Area& area, std::uint64_t page,
                     const PageWords& words, const Bytes& bytes,
                     std::vector<tensors::FinalElement>& elements);
/// Those of `bytes` that make up whole elements.
Bytes wholeElements(const Area& area, const Bytes& bytes);

}  // namespace layoutcheck::machine::LAYOUTCHECK_WIDTH
