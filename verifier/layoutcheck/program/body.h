// A kernel's code, in the one form that the executor runs, whatever language it came in.
//
// There are no calls and no immediates. A register holds 32 bits for each lane: anything narrower
// is zero-extended, a predicate is 0 or 1, and 64 bits take two registers, the low one first.
#pragma once

#include <layoutcheck/program/kernel.h>
#include <layoutcheck/program/product.h>
#include <layoutcheck/program/scalar.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace layoutcheck::program {

using Register = std::uint32_t;
inline constexpr Register kNoRegister = ~Register{0};

enum class Space : std::uint8_t {
  Generic,
  Global,
  Shared,
  Cluster,
  Local,
  Constant,
  Parameter,
  Tensor
};

/// What is added to an address in `space` to make it generic.
constexpr std::uint64_t windowOf(Space space) {
  if (space == Space::Cluster) space = Space::Shared;
  return space <= Space::Global ? 0 : std::uint64_t{static_cast<std::uint8_t>(space)} << 60;
}
/// As on the device, a shared address has its block's rank in the cluster from this bit up.
inline constexpr int kRankShift = 24;

/// Each line gives the outputs, and then the inputs. An address is two registers, and the first
/// one of an instruction has `immediate` added.
enum class Action : std::uint8_t {
  // These are pure: they only compute their outputs from their inputs.
  Move,        ///< d = a
  Compute,     ///< d = operation(a, b, c). If `wide`, each input is two registers.
  Extract,     ///< d = `bits` bits of a, from bit `immediate`
  SignExtend,  ///< d = a, extended from `immediate` bits to `bits`
  Insert,      ///< d = a, with the low `bits` bits of b at bit `immediate`
  Logic,       ///< d = the function of a, b and c whose truth table is `immediate`
  Permute,     ///< d = the bytes of a and b that the nibbles of c select
  Promise,     ///< d becomes poison unless a and b, of two registers each, keep the Promises `mode`
  Call,        ///< d = a function of C's library, on a and b. `immediate` indexes its name.
  Unknowable,  ///< d = what no launch fixes, as a clock. `immediate` indexes its name.
  Nothing,

  Jump,  ///< to `immediate`
  Exit,
  Trap,
  Unmodelled,  ///< `immediate` indexes Body::unmodelled

  // Of AMD's waves: see machine/cluster/waves.h. The lanes that run one together take part.
  Gather,      ///< d = a, a lane or a kTakes code, another value. `mode` is what is Absent.
  FirstLane,   ///< d = a
  Scatter,     ///< d = a, the lane that gets it
  Vote,        ///< low, high = predicate
  WaveReduce,  ///< d = low, high
  Regroup,     ///< words = words. Lane table `immediate` has the source of each element of `bits`.
  Agreed,      ///< d = a, b, which is undefined unless they are equal
  LaneScales,  ///< words = words, which a product must not find in a scalar register
  // An access has the alignment `bits`. Where two have one `secondOffset` other than 0, a compiler
  // can see that their addresses differ by a constant.
  WaveLoad,       ///< words = address, bytes that are in range
  WaveStore,      ///< = address, bytes that are in range, words
  RequireWithin,  ///< = the offset of `bytes` in a private variable of `immediate` bytes
  BufferAddress,  ///< address, bytes in range = 4 words of a resource, the lane's offset, the
                  ///< wave's
  WaveCopy,  ///< = LDS address, global one plus `secondOffset`, bytes in range. `mode` is a Stream.
  TileCopy,  ///< = 20 words of a descriptor. It goes to `space`.
  AsyncMark,
  Wait,       ///< until `immediate` are left. `mode` is a Counter.
  WaveMeet,   ///< keeps the order of the lanes' accesses
  WaveFence,  ///< with `ordering`, for `space`
  Signal,     ///< the workgroup's barrier
  AwaitSignals,

  // Among the lanes that the last input names.
  Shuffle,      ///< d, in range = a, source lane, clamp, members. `mode` is a ShuffleMode.
  Ballot,       ///< d, present members = predicate, members
  Match,        ///< d, present members = low, high, members
  Reduce,       ///< d = a, members
  Elect,        ///< lane, is elected = members
  WarpBarrier,  ///< = members

  Load,              ///< words = address
  Store,             ///< = address, words
  Atomic,            ///< old words = address, words. `bytes` holds elements of `operation`.
  LoadMatrix,        ///< a word for each matrix = row address
  StoreMatrix,       ///< = row address, a word for each matrix
  LoadBytes,         ///< words = row address. `secondOffset` indexes Body::byteMatrices. It widens
                     ///< elements of `bits`, unless that is 0.
  StoreBytes,        ///< = row address, words. The same.
  TransposeMatrix,   ///< d = a
  RequireAlignment,  ///< = address, stride in bytes. The warp shares both; each is a multiple
                     ///< of 16.
  ClearLocal,        ///< = address. A call's variable of `bytes` becomes undefined.
  ZeroShared,        ///< = address, bytes

  CopyAsync,      ///< = shared address, global address plus `secondOffset`, bytes to read
  CopyBulk,       ///< = to, from, bytes, mbarrier, blocks. From the Space `mode` to `space`.
  CopyTensor,     ///< = shared address, map, mbarrier, blocks, coordinates. Spaces as above.
  StoreAsync,     ///< = address, mbarrier, words
  CancelCluster,  ///< = address, mbarrier. It answers with 16 bytes, which are 0 if it fails.
  Commit,         ///< `mode` is a Queue.
  WaitGroup,      ///< until `immediate` groups are left. `mode` is a Queue.

  Barrier,        ///< count of true, count of all = number, threads or 0, predicate
  ClusterArrive,  ///< with `ordering`
  ClusterWait,
  Fence,           ///< with `ordering` and `scope`
  ProxyFence,      ///< for `space`
  MbarrierFence,   ///< publishes the thread's mbarrier initialisations to its cluster
  ReleaseMaps,     ///< that the kernel has written
  AcquireMap,      ///< = address of a tensor map that the kernel has written
  MbarrierInit,    ///< = address, count
  MbarrierRetire,  ///< = address
  MbarrierUpdate,  ///< state = address, arrivals, bytes to expect. `mode` is an MbarrierUpdate.
  MbarrierPoll,    ///< done = address, parity

  Multiply,  ///< D = A, B, C, metadata, use C. See Product, which `immediate` indexes.
  MultiplyFence,
  SetRegisterCount,  ///< to `immediate`

  // Of tensor memory, where an address is one register. `mode` is a TensorShape.
  AllocateColumns,  ///< = shared address of the result, columns
  FreeColumns,      ///< = address, columns
  RelinquishColumns,
  LoadTensorMemory,        ///< words = address. A column gives `bits`. The split is `secondOffset`.
  StoreTensorMemory,       ///< = address, words. The same.
  CopyToTensorMemory,      ///< = address, descriptor. It widens elements of `bits`, unless 0.
  MultiplyInTensorMemory,  ///< See TensorProduct, which `immediate` indexes.
  CommitTensorCore,        ///< = mbarrier, blocks
};

constexpr bool isPure(Action action) { return action <= Action::Nothing; }

constexpr bool isOfWaves(Action action) {
  return action >= Action::Gather && action <= Action::AwaitSignals;
}

/// The first four go with an operation, and the others stand alone.
enum Promises : std::uint8_t {
  kNoUnsignedWrap = 1,
  kNoSignedWrap = 2,
  kExact = 4,
  kDisjoint = 8,
  kBelow = 16,    ///< a < b
  kAssumed = 32,  ///< a is not 0
};
/// What a Gather takes in place of a lane's value.
inline constexpr int kTakesOther = 64;
inline constexpr int kTakesZero = 65;
inline constexpr int kTakesPoison = 66;
/// What it takes from a lane that does not run it.
enum class Absent : std::uint8_t { Zero, Other, Poison };
/// The backend waits for a Tracked direct load where its own wave needs that, and for no other
/// copy.
enum class Stream : std::uint8_t { Tracked, Direct, AsyncLoads, AsyncStores };
enum class Counter : std::uint8_t { Lds, Memory, Tracked, Async, Tensor, Marks };
/// Whether the waves of one workgroup may see each other's global accesses out of order.
inline bool reordersGlobalAccesses(const Target& target) { return target.series == Series::Rdna; }

enum class ShuffleMode : std::uint8_t { Up, Down, Butterfly, Index };
enum class BarrierMode : std::uint8_t { Sync, Arrive };
enum class MbarrierUpdate : std::uint8_t {
  Arrive,
  ArriveAndDrop,
  Expect,
  Complete,
  AfterCopies,  ///< The arrivals come when the thread's CopyAsyncs end. With none, it holds the
                ///< phase.
};
/// Asynchronous operations of one kind, which a thread commits in groups and waits for in order.
enum class Queue : std::uint8_t {
  Copies,
  BulkReads,
  BulkWrites,
  Multiplies,
  TensorLoads,
  TensorStores
};

enum class Ordering : std::uint8_t { Weak, Volatile, Relaxed, Acquire, Release, AcquireRelease };
enum class Scope : std::uint8_t { Block, Cluster, Device };

constexpr bool acquires(Ordering ordering) {
  return ordering == Ordering::Acquire || ordering == Ordering::AcquireRelease;
}
constexpr bool releases(Ordering ordering) { return ordering >= Ordering::Release; }

struct Instruction {
  Action action = Action::Nothing;
  std::uint8_t mode = 0;
  std::uint8_t bits = 0;
  Space space = Space::Generic;
  Ordering ordering = Ordering::Weak;
  Scope scope = Scope::Block;
  Operation operation = {};

  bool wide : 1 = false;
  bool transposed : 1 = false;
  bool aligned : 1 = false;      ///< All of a warp's live lanes must run this very instruction.
  bool collective : 1 = false;   ///< A load that is part of one access by the whole warp.
  bool nonCoherent : 1 = false;  ///< A load that may miss this launch's own stores.
  bool reduces : 1 = false;      ///< A bulk copy that combines by `operation`.
  bool multicast : 1 = false;
  bool paired : 1 = false;           ///< Two blocks whose ranks differ in bit 0 act as one.
  bool fourRows : 1 = false;         ///< A CopyTensor whose coordinates are a column and four rows.
  bool bypassesL1 : 1 = false;       ///< of a CopyAsync
  bool leavesPhaseOpen : 1 = false;  ///< An arrival that must not be the last.
  bool spins : 1 = false;            ///< A poll that is repeated until it succeeds. See polling.h.

  bool mayFuse : 1 = false;  ///< A product that an assembler may round only with the next sum.
  bool settled : 1 = false;  ///< A WaveLoad that is over before the next barrier.
  bool renames : 1 = false;  ///< It packs or unpacks registers, which an assembler undoes.
  bool guardNegated : 1 = false;
  Register guard = kNoRegister;

  std::uint32_t bytes = 0;  ///< that a lane moves
  std::uint16_t outputCount = 0;
  std::uint16_t inputCount = 0;
  std::uint32_t firstOperand = 0;  ///< in Body::operands
  std::uint32_t line = 0;          ///< in Body::lines
  std::int32_t secondOffset = 0;
  std::int64_t immediate = 0;
};

/// A register that is set before the kernel starts, and never written.
struct Preset {
  enum class Kind : std::uint8_t {
    Constant,
    // For these, `value` is the axis.
    ThreadIndex,
    BlockSize,
    BlockIndex,
    GridSize,
    IndexInCluster,
    ClusterSize,
    ClusterIndex,
    ClusterCount,
    // For these, it is the variable. Each gives half of its address in its own space.
    AddressLow,
    AddressHigh,

    Lane,
    LaneTable,  ///< `value` indexes Body::laneTables.
    Rank,
    Ranks,
    DynamicSharedBytes,
  };
  Register target = 0;
  Kind kind = Kind::Constant;
  std::uint32_t value = 0;
};

/// In shared, global or constant memory. Local variables and parameters have constant addresses.
struct Variable {
  /// What AMD's runtime fills in. Before code object 5, the implicit arguments were others.
  enum class Packet : std::uint8_t { None, Dispatch, Implicit, OldImplicit };

  std::string name;
  Space space = Space::Shared;
  std::int64_t bytes = 0;
  std::int64_t alignment = 1;
  std::int64_t offset = 0;  ///< among a block's static shared memory
  bool dynamic = false;     ///< Shared memory whose size the launch gives. All such are one.
  std::optional<std::vector<std::uint8_t>> contents = {};
  Packet packet = Packet::None;
};

/// An instruction of the compiled file, and the source line that it was compiled from.
struct Line {
  std::string instruction;
  int number = 0;
  int sourceFile = -1;  ///< in Body::sourceFiles
  int sourceLine = 0;
  int sourceColumn = 0;
};

struct TensorProduct;

struct Body {
  int lanes = 32;  ///< of a warp: 32 or 64
  /// Whether lanes that run an instruction together also finish it together, as on AMD's waves.
  bool lockstep = false;

  std::vector<Instruction> instructions;  ///< The last one is an Exit.
  std::vector<Register> operands;
  Register registers = 0;
  std::vector<bool> isTemporary;  ///< for each register: whether it is dead where two ways meet
  std::vector<Preset> presets;
  std::vector<std::vector<std::uint16_t>> laneTables;
  std::vector<Variable> variables;
  std::int64_t localBytes = 0;
  std::vector<Product> products;
  /// Where each byte of each row of some matrices lies among the registers.
  std::vector<std::shared_ptr<const Fragment>> byteMatrices;
  std::vector<std::shared_ptr<const TensorProduct>> tensorProducts;
  std::vector<std::string> unmodelled;  ///< Each a noun: "the instruction 'tex.2d'".

  std::string file;
  std::vector<std::string> sourceFiles;
  std::vector<Line> lines;

  std::span<const Register> outputs(const Instruction& instruction) const {
    return {operands.data() + instruction.firstOperand, instruction.outputCount};
  }
  std::span<const Register> inputs(const Instruction& instruction) const {
    return {operands.data() + instruction.firstOperand + instruction.outputCount,
            instruction.inputCount};
  }
  Site siteOf(const Instruction& instruction) const;
};

}  // namespace layoutcheck::program
