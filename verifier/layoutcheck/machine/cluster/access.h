// One side of a memory instruction. Each of its accesses is checked for bounds, alignment and
// races.
#pragma once

#include <layoutcheck/machine/cluster/step.h>
#include <layoutcheck/machine/scalars.h>

#include <cstdint>

namespace layoutcheck::machine::LAYOUTCHECK_WIDTH {

/// An access has a power of two of bytes, up to 32. One of under 4 bytes has one word.
class Access {
 public:
  Access(const Step& step, Space space, const Event& event);
  Access(const Step& step, Space space, Touch touch, Agent agent = Agent::Thread)
      : Access(step, space, step.event(touch, agent)) {}
  Access(const Access&) = delete;
  Access& operator=(const Access&) = delete;
  ~Access() = default;

  /// The accesses are those of all lanes of these warps together.
  void observeFrom(std::span<const Knowledge* const> warps);
  void observeAsWarp() { collective_ = true; }

  void read(int lane, std::uint64_t address, int bytes, Value* words) {
    if (!readPlainly(lane, address, bytes, words)) readCarefully(lane, address, bytes, words);
  }
  /// The same for a plain load, which may be idle. See idle_reads.h.
  void readUnlessRacing(int lane, std::uint64_t address, int bytes, Value* words);
  void write(int lane, std::uint64_t address, int bytes, const Value* words);
  /// Combines one element with `operand`, and returns what it was.
  tensors::WideValue reduce(int lane, std::uint64_t address, const program::Operation& operation,
                            tensors::WideValue operand);

  /// Checks bounds and alignment alone.
  const Area& locate(int lane, std::uint64_t address, int bytes) {
    if (address - start_ >= size_ || address - start_ + bytes > size_ ||
        (address & (bytes - 1)) != 0)
      enter(lane, address, bytes);
    return *area_;
  }
  void requireAligned(int lane, std::uint64_t address, int alignment) const;
  /// After `locate`: the page, with cells of at most `bytes`.
  Page& pageAt(int lane, std::uint64_t& address, int bytes);

  /// Calls `visit(cell, offset in the page)` for each cell, which returns what it races with.
  template <class Visit>
  void forEachCell(Page& page, std::uint64_t address, int bytes, Visit visit) {
    const int first = address % kPageBytes;
    for (int at = first; at < first + bytes; at += 1 << page.cellBits)
      if (const Mark earlier = visit(page.cells[at >> page.cellBits], at))
        reportRace(earlier, address - first + at);
  }
  Accessor& accessor() { return accessor_; }
  EventId event();
  /// The block's shared memory is in use until this access is over.
  void keepAlive(int block, int lane);
  /// After all lanes: tells of an order that only lockstep gave.
  void remarkOnLockstep() const;

 private:
  static constexpr Value kBlank = tensors::undefinedValue(Origins::kUnwrittenMemory);

  /// The usual read: whole words, in the area of the last one, from an input or from one cell that
  /// has been written. False if it is another.
  bool readPlainly(int lane, std::uint64_t address, int bytes, Value* words) {
    const std::uint64_t offset = address - start_;
    if (offset >= size_ || offset + bytes > size_ || (address & (bytes - 1)) != 0 || bytes < 4)
      return false;
    if (firstCode_ != 0) {
      const auto code = static_cast<tensors::Code>(firstCode_ + offset / 2);
      for (int i = 0; 4 * i < bytes; ++i)
        words[i] = (Value{code + 2 * i} * 0x100000001) + (Value{1} << 32);
      return true;
    }
    Page* const page =
        plainPages_ ? pages_[(address >> kPageBits) - (start_ >> kPageBits)] : nullptr;
    if (page == nullptr || bytes != 1 << page->cellBits) return false;
    Shadow& cell = page->cells[address % kPageBytes >> page->cellBits];
    accessor_.lanes = collective_ ? kAllLanes : laneBit(lane);
    if (cell.write == 0) return false;
    if (const Mark earlier = cluster_.history.read(accessor_, cell)) reportRace(earlier, address);
    const Value* const source = &page->words[address % kPageBytes / 4];
    if (bytes == 16)
      std::copy_n(source, 4, words);
    else
      for (int i = 0; 4 * i < bytes; ++i) words[i] = source[i];
    return true;
  }
  void readCarefully(int lane, std::uint64_t address, int bytes, Value* words);
  void enter(int lane, std::uint64_t address, int bytes);
  void checkWritable(int lane, std::uint64_t address, int bytes) const;
  void readConstant(int lane, std::uint64_t address, int bytes, Value* words) const;
  void poisonPadding(int lane, std::uint64_t address, int bytes, Value* words) const;
  void visitRemote(int lane, std::uint64_t address);
  void checkCoherent(Page& page, std::uint64_t address, int bytes) const;
  void remarkOnUnfencedRead();
  /// What is left of a store's conflict if its value is the old one but for rounding. Gives up if
  /// that would settle it, and is not known.
  Mark doubtRace(Mark conflict, Shadow& cell, std::span<const Value> old, const Value* words);
  [[noreturn]] void reportRace(Mark earlier, std::uint64_t address);

  const Step& step_;
  Cluster& cluster_;
  Space space_;
  Event event_;
  const Knowledge* own_;
  Accessor accessor_;
  bool collective_ = false;
  // For idle reads.
  std::vector<Mark> racingLoads_;
  Mark racedWith_;

  // The area of the last access.
  const Area* area_ = nullptr;
  std::uint64_t start_ = 0;
  std::uint64_t size_ = 0;
  Page** pages_ = nullptr;
  bool plain_ = false;  ///< It is the block's own shared memory, or global memory.
  // For readPlainly.
  tensors::Code firstCode_ = 0;
  bool plainPages_ = false;
};

/// Whether two words surely have the same bits, or are both undefined.
bool sameBits(const Cluster& cluster, Value a, Value b);

/// Tells operations and types apart, for Event::reduction.
constexpr std::uint16_t reductionOf(const program::Operation& operation) {
  return static_cast<std::uint16_t>(static_cast<int>(operation.opcode) << 8 |
                                    static_cast<int>(operation.type));
}

}  // namespace layoutcheck::machine::LAYOUTCHECK_WIDTH
