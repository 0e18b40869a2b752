// The state of a run, and what the function for one op sees of it.
//
// Ops that have regions do not call into them. They push a frame, with what to do when it ends, so
// that a partition of a specialised kernel can stop at a barrier and go on later.
#pragma once

#include <layoutcheck/ttir/run.h>
#include <layoutcheck/ttir/state/datum.h>
#include <layoutcheck/ttir/state/global_memory.h>

#include <any>
#include <deque>
#include <functional>
#include <list>
#include <map>

namespace layoutcheck::ttir {

using program::Opcode;
using program::Operation;
using Op = ttgir::Listing::Op;

class Interpreter;
class Step;

struct OpRow {
  std::string_view name;
  void (*run)(Step&) = nullptr;
  /// Whether it may run where a condition that is data may be false.
  bool isPure = false;
};
using OpRows = std::span<const OpRow>;

/// An asynchronous operation, by its place in `Interpreter::flights`.
using FlightId = std::uint32_t;
struct Flight {
  int op = 0;
  bool landed = false;  ///< Someone has waited for it.
};

/// The warps that run one partition of a program, or all of it.
struct Strand {
  struct Frame {
    int block = 0;
    std::size_t next = 0;
    std::function<void(Strand&, Data)> then;  ///< takes what the region yields
  };

  Data values = {};
  std::vector<Frame> frames = {};
  /// Set by an op that cannot go on yet. It is then run again.
  bool waits = false;

  bool hasStartedTeam = false;  ///< of specialised warps, and waits for them to end

  /// What it has started and not waited for, oldest first.
  struct UnderWay {
    std::vector<FlightId> copies;
    std::deque<std::vector<FlightId>> copyGroups;
    std::deque<FlightId> products, stores;
  } underWay = {};
};

class Interpreter {
 public:
  struct Stopped {};

  Interpreter(const ttgir::Listing& listing, const machine::Launch& launch,
              const RunOptions& options, Run& run);

  /// Throws a Fault, a Note of what is unknown, Stopped, or Error.
  void runProgram(const Op& kernel, const Data& arguments, std::int32_t number);

  void enter(Strand& strand, int block, Data arguments, std::function<void(Strand&, Data)> then);
  /// Goes on in another block of the same region.
  void jump(Strand& strand, int block, Data arguments);
  void leave(Strand& strand, Data yielded);
  /// Runs from a block until its region ends, which must not wait.
  Data evaluate(Strand& strand, int block, Data arguments);

  program::Site siteOf(int op) const;
  std::string programName(std::int32_t number) const;
  machine::Extent coordinatesOf(std::int32_t number) const;
  bool isForNvidia() const { return launch.kernel.target.vendor() == Vendor::Nvidia; }

  const ttgir::Listing& listing;
  const machine::Launch& launch;
  const RunOptions& options;
  Run& run;
  const machine::Extent grid;
  tensors::Store& store;
  GlobalMemory memory;
  /// Whether some op could order two programs, as a lock or a counter does.
  bool hasOrderingAtomics = false;

  std::int32_t program = 0;
  std::uint32_t time = 0;  ///< counts ops
  std::list<Strand> strands;
  std::vector<Flight> flights;
  /// The descriptors that lie in global memory, by address.
  std::map<std::uint64_t, Window> descriptors;
  /// How many conditions that are data the running op stands under.
  int guesses = 0;

 private:
  friend class Step;
  struct Decoded {
    const OpRow* row = nullptr;
    std::vector<Type> inputs, outputs;
    bool hasHints = false;
    std::any memo;
  };
  /// Where a value that is not definite comes from.
  struct Origin {
    int op = 0;
    std::string_view what;
    auto operator<=>(const Origin&) const = default;
  };

  Decoded& decode(int op);
  void advance(Strand& strand);
  void bind(Strand& strand, int block, Data arguments);

  std::vector<std::optional<Decoded>> decoded_;
  std::vector<Origin> origins_;
  std::map<Origin, tensors::Code> originCodes_;
};

/// One execution of one op. Whatever it finds amiss in the op's form is an Error.
class Step {
 public:
  Step(Interpreter& interpreter, Strand& running, int at)
      : in(interpreter), strand(running), index(at), op(interpreter.listing.ops[at]) {}

  Interpreter& in;
  Strand& strand;
  const int index;
  const Op& op;

  // Operands and results.

  int count() const { return static_cast<int>(op.operands.size()); }
  const Datum& operand(int i) const;
  Data operands(int first = 0) const;
  const Tensor& tensor(int i) const { return expect<Tensor>(operand(i)); }
  const Window& window(int i) const { return expect<Window>(operand(i)); }
  const MemoryView& view(int i) const { return expect<MemoryView>(operand(i)); }
  template <class T>
  const T& expect(const Datum& datum) const {
    require(std::holds_alternative<T>(datum), "an operand is of another kind than it needs");
    return std::get<T>(datum);
  }
  /// The operands from `first` on that hold a T.
  template <class T>
  std::vector<T> all(int first = 0) const {
    std::vector<T> found;
    for (int i = first; i < count(); ++i)
      if (const T* each = std::get_if<T>(&operand(i))) found.push_back(*each);
    return found;
  }
  /// The tensor that follows this word, as in `mask %m`.
  std::optional<Tensor> named(std::string_view keyword) const;
  /// A scalar that data may not decide, as a signed number. `use` is "an address" or the like.
  std::int64_t integer(const Tensor& scalar, std::string_view use) const;
  std::int64_t integer(int i, std::string_view use) const { return integer(tensor(i), use); }
  /// Operands `first` to `first + count`, each such a scalar.
  Shape integers(int first, std::size_t count, std::string_view use) const;
  /// The same for any element, as its bits.
  std::uint64_t bitsOf(WideValue value, std::string_view use) const;
  void give(Datum result, std::size_t which = 0);
  void giveAll(Data results);

  // Its text.

  /// The first type after the arrow, or else the last one.
  const Type& resultType() const;
  const std::vector<Type>& inputTypes() const { return in.decode(index).inputs; }
  const std::vector<Type>& outputTypes() const { return in.decode(index).outputs; }
  bool has(std::string_view attribute) const;
  /// An integer attribute, which the custom form may also write bare.
  std::int64_t number(std::string_view attribute, std::optional<std::int64_t> otherwise = {}) const;
  Shape numbers(std::string_view attribute) const;
  /// The place in `names` of an attribute, given by that place, by its name, or as a bare word.
  std::optional<std::size_t> choose(std::string_view attribute,
                                    std::span<const std::string_view> names) const;
  int axis(int rank) const;
  int region(std::size_t which) const;
  /// What `make` gives the first time that this op runs.
  template <class Make>
  const auto& memo(const Make& make) const {
    std::any& kept = in.decode(index).memo;
    if (!kept.has_value()) kept = make();
    return *std::any_cast<decltype(make())>(&kept);
  }

  // What goes wrong, or is left open. Each `what` that is kept must be a literal.

  WideValue undefined(Scalar type, std::string_view what) const;
  WideValue unknowable(Scalar type, std::string_view what) const;
  /// Notes that the op may do `what`, and gives the run's choice.
  int choice(std::string_view what) const;
  program::Site site() const { return in.siteOf(index); }
  /// "Program 3 WHAT at line 12."
  std::string sentence(std::string_view what) const;
  [[noreturn]] void fail(machine::FaultKind kind, std::string_view what) const;
  /// `use` is "computes an address" or the like.
  [[noreturn]] void refuseTaint(tensors::Code taint, std::string_view use,
                                std::optional<machine::ElementAt> element = {}) const;
  [[noreturn]] void refuseData(std::string_view use) const;
  /// `what` is a noun, or empty for the op itself.
  [[noreturn]] void unmodelled(std::string_view what = {}) const;
  void require(bool holds, std::string_view otherwise) const {
    if (!holds) malformed(otherwise);
  }
  [[noreturn]] void malformed(std::string_view why) const;

 private:
  WideValue tainted(Scalar type, tensors::Code kind, std::string_view what) const;
};

// The tables of ops, each at the end of its file.
OpRows controlOps();
OpRows arithmeticOps();
OpRows functionOps();
OpRows assemblyOps();
OpRows shapeOps();
OpRows regionOps();
OpRows pointerOps();
OpRows windowOps();
OpRows productOps();
OpRows sharedMemoryOps();
OpRows nvidiaOps();
OpRows amdOps();

/// Notes in `Run::falseHint` if the op's result is not as its attributes promise.
void checkHints(const Step& step);

}  // namespace layoutcheck::ttir
