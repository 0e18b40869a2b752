// Shared and tensor memory, as elements and not as bytes: a view is a list of cells.
//
// An asynchronous operation takes effect when it is issued, and holds its cells until someone
// waits for it. To read what it writes, or to write what it reads, is a race until then. Which
// threads wait, and the barriers and fences between them, are for the compiled code's run.
#pragma once

#include <layoutcheck/ttir/state/interpreter.h>

#include <map>
#include <vector>

namespace layoutcheck::ttir {

struct Mbarrier {
  std::int64_t count = 1;
  std::int64_t pending = 1;
  std::int64_t bytes = 0;  ///< still expected
  bool parity = false;     ///< of the phase that is under way
  std::vector<FlightId> tracked = {};
  std::vector<FlightId> finished = {};  ///< in earlier phases, and not yet waited for
};

struct Allocation {
  struct Cell {
    WideValue value;
    FlightId writer = 0, reader = 0;
  };
  /// Memory that was reinterpreted. Where its elements lie depends on layouts.
  struct Alias {
    std::string type;
    std::uint64_t first = 0, last = 0;  ///< the cells that it lies in
    std::shared_ptr<Allocation> allocation;
    bool isLive = false;  ///< It was written after those cells, and after any other alias of them.
  };

  Element element;
  std::vector<Cell> cells;
  std::map<std::uint64_t, Mbarrier> barriers = {};  ///< by cell
  std::vector<Alias> aliases = {};
  std::weak_ptr<Allocation> aliased = {};
};

/// Registers an asynchronous operation.
FlightId takeOff(const Step& step);
void land(const Step& step, std::span<const FlightId> flights);
/// Waits for all but the latest `kept`.
void landOldest(const Step& step, std::deque<FlightId>& flights, std::int64_t kept);

MemoryView allocate(const Step& step);
/// If a `flight` does it, that holds the cells. One that is `inOrder` follows the flights before
/// it.
Tensor readView(const Step& step, const MemoryView& view, FlightId flight = 0,
                bool inOrder = false);
void writeView(const Step& step, const MemoryView& view, const Tensor& values, FlightId flight = 0);
/// The part from `starts` that has the shape of the op's result. Leading axes may be dropped.
MemoryView subview(const Step& step, const MemoryView& view, const Shape& starts);

}  // namespace layoutcheck::ttir
