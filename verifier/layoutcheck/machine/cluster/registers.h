// The registers of one warp.
//
// Each is kept in the cheapest form that holds it, and is spelled out only when an instruction
// asks for another. Most index arithmetic is uniform or all numbers, and an accumulator that only
// goes from one matrix instruction to the next is never spelled out.
#pragma once

#include <layoutcheck/machine/cluster/lanes.h>
#include <layoutcheck/machine/values/origins.h>
#include <layoutcheck/machine/values/strips.h>
#include <layoutcheck/program/body.h>

#include <cstdint>
#include <memory>
#include <vector>

namespace layoutcheck::machine::LAYOUTCHECK_WIDTH {

using program::Register;

/// Which element of a tile each lane holds, in one register of a fragment.
struct Placement {
  Row<std::uint8_t> row;
  Row<std::uint8_t> column;
};

class Registers {
 public:
  enum class Form : std::uint8_t { Uniform, Numbers, Values, Tile };

  struct Head {
    Form form = Form::Uniform;
    bool hasNumbers = false;
    bool hasValues = false;
    bool busyAsInput = false;  ///< The multiply of `busyUntil` only reads it.
    LaneMask defined = 0;
    std::uint32_t number = 0;     ///< of a Uniform. Of a Tile, the strip of its rows' lists,
    StripId columns = 0;          ///< that of its columns',
    std::uint32_t placement = 0;  ///< and its Placement.
    /// If it was an operand of a multiply, the operand's vectors, and its part in them.
    StripId vectors = 0;
    std::uint32_t part = 0;
    std::uint32_t busyUntil = 0;  ///< the last asynchronous multiply that uses it
    std::int32_t loadedAt = 0;    ///< the time of the last load of tensor memory that it comes from
  };

  Registers(Register count, const Strips& strips, const std::vector<Placement>& placements);

  /// Makes all undefined.
  void reset(LaneMask lanes);
  /// What lanes that have left hold no longer matters.
  void retire(LaneMask lanes) { live_ &= ~lanes; }

  Head& head(Register source) { return heads_[source]; }

  bool isUniform(Register source, LaneMask lanes) const {
    return heads_[source].form == Form::Uniform && (lanes & ~heads_[source].defined) == 0;
  }
  std::uint32_t uniform(Register source) const { return heads_[source].number; }

  /// Null unless all those lanes hold numbers.
  const Numbers* numbers(Register source, LaneMask lanes) {
    const Head& head = heads_[source];
    if ((lanes & ~head.defined) != 0) return nullptr;
    return head.hasNumbers || spellNumbers(source, lanes) ? &numbers_[source] : nullptr;
  }
  const Values& values(Register source) {
    if (!heads_[source].hasValues) spellValues(source);
    return values_[source];
  }

  void setUniform(Register target, std::uint32_t number, LaneMask lanes) {
    if (replaces(target, lanes)) {
      heads_[target] = {.defined = lanes, .number = number};
    } else if (!isUniform(target, lanes) || uniform(target) != number) {
      Numbers row;
      row.fill(number);
      merge(target, row, lanes);
    }
  }
  void setNumbers(Register target, const Numbers& row, LaneMask lanes) {
    if (!replaces(target, lanes)) return merge(target, row, lanes);
    numbers_[target] = row;
    heads_[target] = {.form = Form::Numbers, .hasNumbers = true, .defined = lanes};
  }
  /// `row` must have something in every lane.
  void setValues(Register target, const Values& row, LaneMask lanes);
  void setTile(Register target, StripId rows, StripId columns, std::uint32_t placement) {
    heads_[target] = {.form = Form::Tile,
                      .defined = kAllLanes,
                      .number = rows,
                      .columns = columns,
                      .placement = placement};
  }
  void copy(Register target, Register source, LaneMask lanes);

 private:
  bool replaces(Register target, LaneMask lanes) const {
    return (heads_[target].defined & live_ & ~lanes) == 0;
  }
  bool spellNumbers(Register source, LaneMask lanes);
  void spellValues(Register source);
  void merge(Register target, const Numbers& row, LaneMask lanes);
  void merge(Register target, const Values& row, LaneMask lanes);

  std::vector<Head> heads_;
  std::unique_ptr<Numbers[]> numbers_;
  std::unique_ptr<Values[]> values_;
  LaneMask live_ = 0;
  const Strips& strips_;
  const std::vector<Placement>& placements_;
};

}  // namespace layoutcheck::machine::LAYOUTCHECK_WIDTH
