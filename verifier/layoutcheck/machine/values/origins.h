// Where undefined and unknown values come from, so that their use can be explained.
#pragma once

#include <layoutcheck/tensors/value.h>

#include <array>
#include <cstdint>
#include <vector>

namespace layoutcheck::machine {

struct Origin {
  enum class Kind : std::uint8_t {
    // Of undefined values.
    Register,      ///< that nothing wrote
    Memory,        ///< the same
    Load,          ///< of such memory, or of a tensor's padding
    Division,      ///< by zero
    AbsentLane,    ///< that a shuffle reads
    Promise,       ///< that an operation of LLVM broke
    Open,          ///< by AMD's guides
    Disagreement,  ///< of lanes that must hold the same
    OneWay,  ///< It is defined on only one way of a branch on data, so its use may be no fault.
    // Of unknown ones.
    Mbarrier,  ///< its own bytes
    Variable,  ///< of the module, which the host may have set
    Unknowable,
    Unsettled,  ///< Lanes that must hold the same may not.
    Atomic,
    Poll,  ///< It is one of two numbers, by the outcome of a poll.
  };
  Kind kind = Kind::Register;
  std::uint16_t thread = 0;  ///< in the cluster
  std::uint32_t pc = 0;
  std::uint64_t address = 0;  ///< of a Load, a Variable or a Poll

  // Of a Poll.
  std::uint32_t parity = 0;
  std::uint32_t phasesKnown = 0;  ///< how many the thread knew to have ended
  std::array<std::uint32_t, 2> byOutcome = {};
};

class Origins {
 public:
  // These have no instruction, and stand first.
  static constexpr tensors::Code kUnwrittenRegister = 0;
  static constexpr tensors::Code kUnwrittenMemory = 1;
  static constexpr tensors::Code kMbarrier = 2;
  static constexpr tensors::Code kUntold = 3;
  static constexpr tensors::Code kOneWay = 4;

  Origins() { clear(); }
  void clear() {
    using enum Origin::Kind;
    table_.assign({{Register}, {Memory}, {Mbarrier}, {Unknowable}, {OneWay}});
  }
  std::size_t bytesUsed() const { return table_.size() * sizeof(Origin); }

  /// Once the table is full, a value keeps its taint but loses its story.
  tensors::Value add(const Origin& origin) {
    const bool undefined = origin.kind < Origin::Kind::Mbarrier;
    tensors::Code code = origin.kind == Origin::Kind::OneWay ? kOneWay
                         : undefined                         ? kUnwrittenMemory
                                                             : kUntold;
    if (table_.size() < (origin.kind == Origin::Kind::Poll ? tensors::kOrigins : kMostStories)) {
      code = table_.size();
      table_.push_back(origin);
    }
    return undefined ? tensors::undefinedValue(code) : tensors::unknownValue(code);
  }
  /// Of an undefined or an unknown code.
  const Origin& operator[](tensors::Code code) const { return table_[code % tensors::kOrigins]; }

  /// The origin, if the value is a poll's.
  const Origin* pollOf(tensors::Value value) const {
    const auto code = static_cast<tensors::Code>(value);
    if (!tensors::isUnknown(code) || value >> 32 != code) return nullptr;
    return (*this)[code].kind == Origin::Kind::Poll ? &(*this)[code] : nullptr;
  }

 private:
  static constexpr std::size_t kMostStories = std::size_t{1} << 20;

  std::vector<Origin> table_;
};

}  // namespace layoutcheck::machine
