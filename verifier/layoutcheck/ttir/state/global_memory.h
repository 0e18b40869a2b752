// The launch's tensors, as one program after another changes them.
//
// Nothing orders two programs. Running them in turn speaks for every order exactly if they share
// an element only by reading it, by writing the same bits to it, or by one commutative atomic. Each
// access is held to that.
#pragma once

#include <layoutcheck/ttir/run.h>
#include <layoutcheck/ttir/state/tensor.h>

#include <string>
#include <vector>

namespace layoutcheck::ttir {

class Step;

class GlobalMemory {
 public:
  /// The origin of what an output holds at first.
  static constexpr tensors::Code kUnwritten = 0;

  GlobalMemory(const tensors::Buffers& buffers, tensors::Store& store, int choice);

  /// The kernel may use that buffer from now on.
  std::uint64_t admit(const machine::Pointer& pointer);

  // Each of these throws a Fault, or that the result is unknown.
  WideValue load(const Step& step, std::uint64_t address, Scalar type);
  void store(const Step& step, std::uint64_t address, Scalar type, WideValue value);
  void update(const Step& step, std::uint64_t address, const program::Operation& operation,
              WideValue operand);
  /// Throws if the program that ends has left a value that is not definite.
  void endProgram(const Step& step);

  void noteBarrier(const Step& step);
  void handOver(Run& run, bool keepsAll);

 private:
  struct Access {
    std::int32_t program = -1;  ///< the first to make one
    std::int32_t op = 0;
    std::uint32_t time = 0;  ///< of the latest
  };
  struct History {
    Access read, write;
    std::uint16_t atomic = 0;  ///< Which one, if `write` is one.
  };
  /// It is made when it is first touched, and cut into bytes when a narrow access comes.
  struct Page {
    int cellBits = 0;  ///< Each History is of 2^cellBits bytes.
    std::vector<History> histories;
  };
  struct Region {
    const tensors::Buffer* buffer = nullptr;
    tensors::BufferId id = 0;
    bool admitted = false;
    bool hasGaps = false;
    bool reused = false;
    std::uint64_t start = 0;
    std::uint64_t bytes = 0;
    std::vector<Value> words = {};  ///< empty until it is written
    std::vector<Page> pages = {};
    /// The last run of elements that was seen to have no gap.
    std::int64_t runStart = 0, runEnd = 0;

    std::int64_t elementAt(std::uint64_t byte) const {
      return static_cast<std::int64_t>(8 * byte / bitsOf(buffer->type));
    }
  };
  struct Place {
    Region& region;
    std::uint64_t byte;
    int bytes;
  };
  struct Doubt {
    std::uint64_t address;
    int bytes;
  };

  Place locate(const Step& step, std::uint64_t address, int bytes, std::string_view verb);
  Place locateWritable(const Step& step, std::uint64_t address, int bytes, std::string_view verb);
  [[noreturn]] static void refuse(const Step& step, const Place& place, machine::FaultKind kind,
                                  const std::string& what);
  static bool touchesPadding(const Place& place);
  Value initialWord(const Region& region, std::uint64_t index) const;
  void makeWords(Region& region) const;
  WideValue read(const Place& place);
  void write(const Place& place, WideValue value);
  static std::span<History> historiesOf(const Place& place);
  void note(const Step& step, Region& region, Access& access, const Access& conflicting) const;
  [[noreturn]] static void race(const Step& step, const Place& place, std::string_view verb,
                                const Access& other, std::string_view otherVerb,
                                std::string_view why, bool isCertain = true);

  const tensors::Buffers& buffers_;
  tensors::Store& store_;
  std::vector<Region> regions_;
  std::vector<Doubt> doubts_;  ///< the tainted stores of this program
  std::uint32_t barrierTime_ = 0;
};

}  // namespace layoutcheck::ttir
