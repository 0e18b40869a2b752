// Turns one kernel of LLVM IR, and the functions that it calls, into a Body.
//
// This class keeps the values and lays out the control flow. What each instruction and intrinsic
// means is in the lower_*.cpp files, as tables from names to functions.
#pragma once

#include <layoutcheck/program/kernel.h>
#include <layoutcheck/program/llvm/bits.h>
#include <layoutcheck/program/llvm/metadata.h>
#include <layoutcheck/program/llvm/outline.h>

#include <array>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace layoutcheck::program::llvm {

/// Some bytes of a thread's private memory.
struct Allocation {
  std::int64_t start = 0;
  std::int64_t bytes = 0;
};

struct Value {
  Bits bits;
  /// Equal for two integers or pointers that a compiler can see to differ by a constant.
  std::uint32_t stem = 0;
  std::optional<Allocation> allocation = {};  ///< that a pointer was derived from
};

class Lowering : public Packer {
 public:
  /// Fills in the kernel's parameters, its shared memory and its body.
  static void lower(const Source& source, const Module& module, const Function& function, int lanes,
                    Kernel& kernel);

  const Module& module() const { return module_; }
  const Target& target() const { return kernel_.target; }
  int lanes() { return body().lanes; }
  Metadata& metadata() { return metadata_; }
  bool isInCall() const { return frames_.size() > 1; }

  // The instruction at hand. What it does not have is Unmodelled.
  const Statement& statement() const { return *statement_; }
  /// Its opcode, or its callee without the suffixes that name types.
  std::string_view name() const { return name_; }
  const Type& type() const { return *statement_->type; }
  int operandCount() const { return static_cast<int>(statement_->operands.size()); }
  const Operand& syntax(int index) const;
  const Type& typeOf(int index) const { return *syntax(index).type; }
  Bits operand(int index) { return read(syntax(index)).bits; }
  Register wordAt(int index) { return word(operand(index)); }
  /// An operand that must be a constant, zero-extended.
  std::uint64_t immediate(int index);

  Value read(const Operand& source);
  /// The instruction that gives the operand its value, if one does.
  const Statement* definitionOf(const Operand& source) const;
  /// The registers that stand for the alloca that the operand points to, if any do.
  const std::vector<Register>* variableAt(const Operand& pointer) const;
  Allocation allocate(std::int64_t bytes, std::int64_t alignment);

  using Elements = std::array<Bits, 3>;
  /// The result, from `compute` of each element of the first `count` operands.
  Bits mapElements(int count, const std::function<Bits(const Elements&)>& compute);
  /// An operation on operands of its own widths.
  Bits apply(const Operation& operation, const Bits& a, const Bits& b = {}, const Bits& c = {});
  Bits apply(Opcode opcode, Scalar type, const Bits& a, const Bits& b = {}, const Bits& c = {});
  Bits test(std::uint8_t outcomes, Scalar type, const Bits& a, const Bits& b);
  Bits convert(Scalar to, Scalar from, const Bits& value);
  Bits choose(const Bits& condition, const Bits& a, const Bits& b);
  /// Emits an action, and returns its outputs as `size` bits. `set` fills in the instruction.
  Bits produce(Action action, int size, const std::vector<Register>& inputs,
               const std::function<void(Instruction&)>& set = {});
  /// Lanes for which `condition` holds make the launch undecided. `what` is a noun.
  void giveUpIf(const Bits& condition, std::string what);

  /// A preset register with a number for each lane.
  Register laneTable(const std::function<int(int)>& ofLane);
  /// Its number in Body::laneTables.
  std::uint32_t internTable(std::vector<std::uint16_t> table);
  /// The address of what the runtime hands to the kernel beside its arguments.
  Bits packet(Variable::Packet which);
  /// Products by their intrinsics and modifiers, since deriving one takes a while.
  struct KnownProduct;
  std::map<std::string, std::shared_ptr<const KnownProduct>> knownProducts;
  std::vector<std::shared_ptr<const Fragment>> knownFragments;
  /// Of this block: registers whose copies in other lanes were compared, by the lanes' XOR.
  std::map<std::pair<Register, int>, Register> matched;

 private:
  struct Frame {
    const Function* function = nullptr;
    const Outline* outline = nullptr;
    std::vector<std::optional<Value>> values = {};
    std::map<int, std::vector<Register>> variables = {};  ///< and phis
    std::vector<Label> starts = {};                       ///< of each block
    std::vector<Label> loopEnds = {};                     ///< of each header
    Label end = 0;
    std::vector<Register> result = {};
    Location caller = {};
  };

  Lowering(const Source& source, const Module& module, Kernel& kernel);
  [[noreturn]] void fail(Position position, const std::string& message) const;
  /// Counts work, so that no input takes long.
  void spend(std::int64_t work);
  /// Throws Unmodelled for a value that is too large for registers.
  static int sizeOf(const Type& type);
  std::vector<Register> newVariable(const Type& type);
  void startAt(Label label);

  // In lowering.cpp.
  void startLine(const Statement& statement);
  void lowerStatement(const Statement& statement);
  Value evaluate(const Statement& statement);
  void emitUnmodelled(std::string what);

  // In control_flow.cpp.
  const Outline& outlineOf(const Function& function);
  Bits lowerFunction(const Function& function, std::vector<Value> arguments);
  void lowerTerminator(int block, const Statement& statement);
  Label labelOfEdge(int from, int to) const;
  void followEdge(int from, int to, bool isLast);
  Bits lowerCall(const Function& callee);

  // In values.cpp.
  std::vector<Value> declareParameters(const Function& function);
  Bits constantBits(const Operand& source);
  Value addressOf(const Operand& name);
  Bits addressOfVariable(std::uint32_t variable, int size);
  std::uint32_t stemOf(const Statement& statement);
  std::optional<Allocation> allocationOf(const Statement& statement, const Bits& result);

  const Source& source_;
  const Module& module_;
  Kernel& kernel_;
  Metadata metadata_;
  std::string kernelFile_;
  const Statement* statement_ = nullptr;
  std::string_view name_;
  Location location_;
  std::size_t lineStart_ = 0;
  std::deque<Frame> frames_;
  std::map<const Function*, Outline> outlines_;
  std::int64_t stackBytes_ = 0;
  std::int64_t spent_ = 0;
  std::uint32_t stems_ = 0;
  std::map<std::string_view, std::uint32_t> variables_;
  std::map<std::string, int> sourceFiles_;
  std::map<std::vector<std::uint16_t>, std::uint32_t> tables_;
};

using Lowerer = Bits (*)(Lowering&);
/// An opcode, or the name of a function. One that ends in a dot stands for all that start so.
struct Meaning {
  std::string_view name;
  Lowerer lower;
};
std::span<const Meaning> integerMeanings();
std::span<const Meaning> floatMeanings();
std::span<const Meaning> vectorMeanings();
std::span<const Meaning> memoryMeanings();
std::span<const Meaning> geometryMeanings();
std::span<const Meaning> laneMeanings();
std::span<const Meaning> bufferMeanings();
std::span<const Meaning> waitMeanings();
std::span<const Meaning> productMeanings();
std::span<const Meaning> conversionMeanings();
Bits lowerAssembly(Lowering& code);

/// The type that arithmetic on so many bits is done in, which may be wider.
Scalar integerType(int bits, bool isSigned);
/// An operation on integers of any one width up to 64.
Bits integerOperation(Lowering& code, Opcode opcode, bool isSigned, const Bits& a,
                      const Bits& b = {});
Bits integerTest(Lowering& code, std::uint8_t outcomes, bool isSigned, const Bits& a,
                 const Bits& b);
/// `result`, but poison where `index` is not below `limit`.
Bits poisonUnlessBelow(Lowering& code, const Bits& result, const Bits& index, std::int64_t limit);
/// Of a float, or of a vector's elements.
Scalar formatOf(const Type& type);
/// v_perm_b32.
Bits permuteBytes(Lowering& code, const Bits& high, const Bits& low, const Bits& selector);
/// A sum of the products of packed elements, and `sum`, in the type of that.
Bits dotProduct(Lowering& code, Scalar aType, const Bits& a, Scalar bType, const Bits& b,
                Scalar sumType, Bits sum);

/// Each lane's `value` from the lane that `sources` names. See Action::Gather.
Bits gather(Lowering& code, const Bits& value, Register sources, Absent absent,
            const Bits& other = {});
Bits firstLane(Lowering& code, const Bits& value);

/// Where an access goes.
struct Place {
  Words address;
  Space space = Space::Generic;
  std::int64_t alignment = 1;
  Ordering ordering = Ordering::Weak;
  std::uint32_t stem = 0;
};
/// Of an access of `bytes` through an operand.
Place placeOf(Lowering& code, const Operand& pointer, std::int64_t bytes);
/// At most 16 bytes, of which only the first `inRange` are there, and the rest are 0.
Bits emitLoad(Lowering& code, const Place& place, std::int64_t offset, int bytes, Register inRange);
void emitStore(Lowering& code, const Place& place, std::int64_t offset, const Bits& value,
               Register inRange);
/// `operation` is spelled as by atomicrmw.
Bits emitAtomic(Lowering& code, const Place& place, std::string_view operation, const Type& type,
                const Bits& value, Scope scope, Register inRange);

/// An instruction such as s_waitcnt or s_barrier, by its mnemonic and its immediate.
void emitScalarInstruction(Lowering& code, std::string_view mnemonic, std::uint32_t immediate);
void emitWait(Lowering& code, Counter counter, std::int64_t count);

}  // namespace layoutcheck::program::llvm
