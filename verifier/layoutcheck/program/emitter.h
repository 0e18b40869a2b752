// Builds a Body, one line of a compiled file at a time.
//
// A reader computes into temporaries and then moves them to the line's own outputs, so a line may
// overwrite what it reads. When the line ends, moves that are not needed for that are dropped.
#pragma once

#include <layoutcheck/program/body.h>

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <unordered_map>
#include <utility>
#include <vector>

namespace layoutcheck::program {

/// A scalar of any type. Below 64 bits, `high` is the constant 0.
struct Words {
  Register low = kNoRegister;
  Register high = kNoRegister;
};

class Emitter {
 public:
  using Label = std::uint32_t;

  /// In code whose values are each assigned once, a temporary can stand for one to its end.
  enum class Temporaries : std::uint8_t { EndWithLine, Last };

  explicit Emitter(Temporaries lifetime = Temporaries::EndWithLine) : lifetime_(lifetime) {}

  Body& body() { return body_; }
  /// Ends the code with an Exit, and resolves its jumps.
  Body finish() &&;

  Register newRegister() { return body_.registers++; }
  Register temporary();
  Register preset(Preset::Kind kind, std::uint32_t value = 0);
  Register constant(std::uint32_t bits) { return preset(Preset::Kind::Constant, bits); }
  Words constantWords(std::uint64_t bits);
  Words words(Register low) { return {low, constant(0)}; }
  std::optional<std::uint64_t> constantOf(Words value) const;
  std::optional<std::uint64_t> constantOf(Register value) { return constantOf(words(value)); }

  Label newLabel();
  /// Only between lines.
  void place(Label label);

  void beginLine(Line line);
  /// For the rest of the line.
  void guard(Register predicate, bool negated);
  void endLine();
  /// Drops what the line has emitted, but keeps its guard.
  void restartLine();

  /// The reference lasts until the next instruction is emitted.
  Instruction& emit(Action action, const std::vector<Register>& outputs = {},
                    const std::vector<Register>& inputs = {});
  void move(Register to, Register from) { emit(Action::Move, {to}, {from}); }
  void jump(Label label) { emit(Action::Jump).immediate = label; }

  // These return temporaries, or constants where they can.
  Words compute(const Operation& operation, Words a, Words b = {}, Words c = {});
  Words compute(Opcode opcode, Scalar type, Words a, Words b = {}, Words c = {});
  Words compare(std::uint8_t outcomes, Scalar type, Words a, Words b);
  /// Truncates an integer, or extends it by the sign of `from`.
  Words resize(Words value, Scalar from, int bits);
  Register extract(Register from, int at, int bits);
  Register signExtend(Register value, int from, int to);
  Register insert(Register into, Register field, int at, int bits);
  /// Elements of `bits` each, side by side in words, and back.
  std::vector<Register> pack(std::span<const Words> elements, int bits);
  Words unpack(std::span<const Register> packed, int index, int bits);

 private:
  static constexpr Register kTemporaries = Register{1} << 31;

  std::span<Register> operandsOf(const Instruction& instruction);
  bool absorbMove(std::size_t move);

  Temporaries lifetime_;
  Body body_;
  std::map<std::pair<Preset::Kind, std::uint32_t>, Register> presets_;
  std::unordered_map<Register, std::uint32_t> constants_;
  std::vector<std::uint32_t> labels_;
  std::size_t lineStart_ = 0;
  Register temporaries_ = 0;
  Register guard_ = kNoRegister;
  bool guardNegated_ = false;
};

}  // namespace layoutcheck::program
