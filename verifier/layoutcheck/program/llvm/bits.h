// The bits of one of LLVM's values, as runs of bits in registers.
//
// Most of a kernel's instructions only rearrange vectors. Here they cut and join such lists, and
// emit no code. Bits are moved when an instruction needs them in one register, and data that was
// loaded packed and is multiplied packed is never touched.
#pragma once

#include <layoutcheck/program/emitter.h>

#include <compare>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

namespace layoutcheck::program::llvm {

/// Thrown by a lowering. It is no error: only a launch that reaches the line is undecided.
struct Unmodelled {
  std::string what = {};  ///< a noun, or nothing for the instruction itself
};

class Bits {
 public:
  struct Run {
    Register source = kNoRegister;
    std::uint8_t at = 0;
    std::uint8_t size = 0;
    bool isTop = true;  ///< The register has only zeros above it.

    auto operator<=>(const Run&) const = default;
  };

  Bits() = default;
  /// Of registers that hold `size` bits, zero-extended.
  Bits(std::span<const Register> registers, int size);
  Bits(Register source, int size) : Bits({&source, 1}, size) {}
  Bits(Words words, int size) : Bits(std::array{words.low, words.high}, size) {}

  int size() const { return size_; }
  std::span<const Run> runs() const { return runs_; }
  /// Throws Unmodelled if there are no such bits, as when an intrinsic has another signature.
  Bits slice(std::int64_t at, std::int64_t size) const;
  Bits from(std::int64_t at) const { return slice(at, size_ - at); }
  /// With `part` in place of the bits at `at`.
  Bits with(std::int64_t at, const Bits& part) const;
  /// These follow as the higher bits.
  Bits& operator+=(const Bits& more);
  Bits operator+(const Bits& more) const { return Bits(*this) += more; }

 private:
  void append(Run run);

  std::vector<Run> runs_;
  int size_ = 0;
};

/// Emits the code that brings bits into registers.
class Packer : public Emitter {
 public:
  Packer();

  Bits literal(std::uint64_t value, int size);
  Bits zeros(int size) { return repeated(constant(0), size); }
  Bits undefined(int size) { return repeated(undefined_, size); }
  /// Cuts off the high bits, or adds zeros.
  Bits resized(const Bits& bits, int size);
  Bits signExtended(const Bits& bits, int size);

  /// These zero-extend, and throw Unmodelled for more bits than fit.
  Register word(const Bits& bits);
  Words scalar(const Bits& bits);
  std::vector<Register> registers(const Bits& bits);
  std::optional<std::uint64_t> valueOf(const Bits& bits);

  /// What was packed so far may not have run where the code goes on.
  void forgetPacked() { packed_.clear(); }

 private:
  static Bits repeated(Register source, int size);
  /// The bits of a word that are constant, and the runs that are not, each with its place.
  struct Parts {
    std::uint32_t known = 0;
    std::vector<std::pair<int, Bits::Run>> others;
  };
  Parts partsOf(const Bits& bits);
  Register packBytes(const Parts& parts);
  Register packRuns(const Parts& parts);

  Register undefined_;  ///< Nothing writes it.
  std::map<std::vector<Bits::Run>, Register> packed_;
};

}  // namespace layoutcheck::program::llvm
