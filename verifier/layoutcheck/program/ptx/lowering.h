// Turns one PTX kernel, and the functions that it calls, into a Body.
//
// This class keeps the names and reads the operands. What each instruction means is in the
// lower_*.cpp files, as a table from mnemonics to functions.
#pragma once

#include <layoutcheck/program/emitter.h>
#include <layoutcheck/program/kernel.h>
#include <layoutcheck/program/ptx/modifiers.h>
#include <layoutcheck/program/ptx/syntax.h>

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace layoutcheck::program::ptx {

struct Address {
  Words base;
  std::int64_t offset = 0;
  Space space = Space::Generic;
};

class Lowering : public Emitter {
 public:
  /// Fills in the kernel's parameters, its shared memory and its body.
  static void lower(const Source& source, const Module& module, const Function& function,
                    Kernel& kernel);

  const Kernel& kernel() const { return kernel_; }
  [[noreturn]] void fail(Position position, const std::string& message) const;

  // The instruction at hand.
  const std::string& opcode() const { return command_->opcode; }
  int operandCount() const { return static_cast<int>(command_->operands.size()); }
  void expectOperands(int least, int most) const;
  void expectOperands(int count) const { expectOperands(count, count); }
  const Operand& operand(int index) const { return command_->operands[index]; }
  /// The items of a vector, or the operand itself if `count` is 1.
  std::span<const Operand> elements(const Operand& vector, int count) const;
  /// The two sides of `d|p`. Without a bar, the second is a sink.
  static std::pair<Operand, Operand> sides(const Operand& pair);

  /// A register must have the type's width.
  Words read(const Operand& source, Scalar type);
  Words read(int index, Scalar type) { return read(operand(index), type); }
  /// A wider register is cut down, as by `st` and `cvt`.
  Words readNarrowed(const Operand& source, Scalar type);
  /// A vector of registers of `bits` each, as words.
  std::vector<Register> readVector(const Operand& vector, int count, Scalar type);
  std::int64_t literal(int index) const;
  bool isPredicate(const Operand& source);
  /// An operand in brackets.
  Address address(const Operand& brackets, Space space);
  /// A name or a number that stands for an address.
  Address addressOf(const Operand& base, Space space);
  /// With its offset added.
  Words resolve(const Address& address);

  /// All of an instruction's operands are read before any is written.
  void write(const Operand& target, Scalar type, Words value);
  void write(int index, Scalar type, Words value) { write(operand(index), type, value); }
  /// A wider register is filled by the type's sign, as by `ld` and `cvt`.
  void writeWidened(const Operand& target, Scalar type, Words value);
  /// The registers that hold the operand, which has `bits`. A sink gets temporaries.
  std::vector<Register> registersOf(const Operand& name, int bits);

  Register carry();
  /// Tells the kernel's callers how it reads a struct.
  void noteParameterRead(const Operand& brackets, std::int64_t offset, Scalar type);
  void noteMove(const Operand& target, const Operand& source);
  std::shared_ptr<const Fragment> intern(Fragment fragment);
  /// Products by opcode, since deriving one takes a while.
  std::map<std::string, Product>& knownProducts() { return knownProducts_; }

  Label label(const Operand& name);
  std::vector<Label> branchTargets(const Operand& name);
  void emitReturn();
  void emitCall();

 private:
  struct Symbol {
    enum class Kind : std::uint8_t { Registers, Fixed, Variable, Label };
    Kind kind = Kind::Registers;
    int bits = 0;                  ///< of a register
    Register first = kNoRegister;  ///< once it is used
    Space space = Space::Generic;  ///< of a Fixed address,
    std::int64_t value = 0;        ///< which is this. Or a label.
    const Declaration* declaration = nullptr;
    const ptx::Label* label = nullptr;
  };
  struct Names {
    std::unordered_map<std::string_view, Symbol> symbols;
    std::unordered_map<std::string_view, const Declaration*> ranges;  ///< by their prefixes
  };
  struct Frame {
    const Function* function = nullptr;
    std::deque<Names> scopes;
    Label end = 0;
  };

  Lowering(const Source& source, const Module& module, Kernel& kernel);

  // In lowering.cpp.
  void declareParameters(const Function& function);
  void lowerBlock(const Block& block);
  void lowerCommand(const Command& command);
  void startLine(const Command& command);
  void inlineCall(const Function& callee, std::span<const Operand> results,
                  std::span<const Operand> arguments);

  // In names.cpp.
  Type typeOf(const Declaration& declaration) const;
  std::int64_t bytesOf(const Declaration& declaration) const;
  std::int64_t alignmentOf(const Declaration& declaration) const;
  void declare(const Declaration& declaration, Names& names);
  Symbol* find(std::string_view name);
  Symbol& symbolOf(const Operand& name);
  Words addressOfVariable(const Declaration& declaration);
  void packSharedVariables();
  std::optional<Words> readSpecial(std::string_view name);
  Words readLiteral(const Operand& source, Scalar type);
  int widthOf(const Operand& name);

  const Source& source_;
  const Module& module_;
  Kernel& kernel_;
  const Command* command_ = nullptr;
  Names moduleNames_;
  std::deque<Frame> frames_;
  std::int64_t stackBytes_ = 0;
  Register carry_ = kNoRegister;
  std::map<const Declaration*, std::uint32_t> variables_;
  std::map<int, int> sourceFiles_;
  std::map<const Symbol*, std::int64_t> parameterPointers_;
  std::vector<std::shared_ptr<const Fragment>> fragments_;
  std::map<std::string, Product> knownProducts_;
};

using Lowerer = void (*)(Lowering&, Modifiers&);
struct Mnemonic {
  std::string_view name;
  Lowerer lower;
};

std::span<const Mnemonic> arithmeticMnemonics();
std::span<const Mnemonic> bitMnemonics();
std::span<const Mnemonic> comparisonMnemonics();
std::span<const Mnemonic> moveMnemonics();
std::span<const Mnemonic> controlMnemonics();
std::span<const Mnemonic> warpMnemonics();
std::span<const Mnemonic> memoryMnemonics();
std::span<const Mnemonic> copyMnemonics();
std::span<const Mnemonic> barrierMnemonics();
std::span<const Mnemonic> productMnemonics();
std::span<const Mnemonic> wmmaMnemonics();
std::span<const Mnemonic> tensorMemoryMnemonics();

/// The operation of `atom`, `red` or a reducing copy, without its types.
Opcode takeReduction(Modifiers& modifiers);

}  // namespace layoutcheck::program::ptx
