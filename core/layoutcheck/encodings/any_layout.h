// A layout in any notation, linear or not: bases, a Triton encoding, a CuTe layout, an
// instruction's operand, or a table of what threads hold. Specs, the command and Python all hold
// their layouts as this.
//
//   AnyLayout operand(findInstruction("mma.m16n8k16.f32.f16.f16.f32"), "A");
//   AnyLayout padded(parseCute("(64,64):(72,1)"));
//   padded.isLinear();  // false: 72 + 8 carries
//   bankConflicts(operand, padded, {findTarget("sm_90"), 16, SharedAccess::LoadMatrix}).ways;  // 1
//
// emit/translation.h writes one in another notation.
#pragma once

#include <layoutcheck/encodings/cute.h>
#include <layoutcheck/encodings/encoding.h>
#include <layoutcheck/hardware/banks.h>
#include <layoutcheck/hardware/instruction.h>
#include <layoutcheck/hardware/sectors.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>

namespace layoutcheck {

class AnyLayout {
 public:
  AnyLayout(Layout layout = {});
  /// Without a shape it has no bases, and can only be another encoding's parent.
  explicit AnyLayout(const Encoding& encoding, const Shape& shape = {},
                     const EncodingContext& context = {});
  /// For an encoding that any of `releases` may mean. Throws UnknownEncoding if their bases differ
  /// in more than registers that only hold copies, and Error if they need the element's width.
  static AnyLayout inReleases(const Encoding& encoding, const Shape& shape, TritonReleases releases,
                              std::optional<int> elementBits = {});
  /// From a coordinate for each mode to an offset in memory.
  explicit AnyLayout(CuteLayout cute);
  /// From (thread, value) to the column-major index in `tile`, as CuTe's atoms are.
  AnyLayout(CuteLayout cute, Shape tile, int lanes);
  AnyLayout(const Instruction& instruction, std::string_view operand);
  /// Just its bases, if it has any.
  explicit AnyLayout(FragmentTable table);

  /// How its user wrote it, which errors then quote. By default, its bases.
  std::string spelling() const;
  void setSpelling(std::string text) { spelling_ = std::move(text); }

  /// The notation that it came in. All are null for plain bases.
  const Encoding* encoding() const { return std::get_if<Encoding>(&notation_); }
  const CuteLayout* cute() const { return std::get_if<CuteLayout>(&notation_); }
  const Operand* operand() const { return std::get_if<Operand>(&notation_); }
  const FragmentTable* table() const;
  /// Whose encoding it is. What is derived from it is theirs too.
  TritonReleases releases() const { return releases_; }
  /// Whether it is a CuTe layout of (thread, value), and whether it is one of memory.
  bool isCuteThreads() const { return cute() && !tile_.empty(); }
  bool isCuteMemory() const { return cute() && tile_.empty(); }

  /// Whether it has bases. Those of a padded encoding give the offset before padding.
  bool isLinear() const { return linear_.has_value(); }
  /// Why a CuTe layout or an operand has none. Otherwise empty.
  std::string whyNotLinear() const;
  /// Throws Error, with the reason, if it has no bases.
  const Layout& linear() const;
  /// The bases as the whole map, for the algebra. Also throws Error if there is padding.
  const Layout& exactly() const;
  std::span<const Padding> padding() const;
  /// Of the tensor. For CuTe's memory, the sizes of the modes.
  Shape shape() const;

  /// What threads hold, with or without bases.
  std::int64_t threads() const;
  std::int64_t slots() const;
  int lanes() const;
  Coordinates element(std::int64_t thread, std::int64_t slot) const;
  std::optional<Holder> holder(const Coordinates& coordinates) const;
  bool holds(std::int64_t thread, std::int64_t slot) const;
  /// Of all its threads, or of the first so many. Throws Error unless it is a layout in registers.
  FragmentTable tabulated(std::int64_t threads = FragmentTable::kMostSlots << 1) const;

  /// An element's width, where a pointer, a shared encoding or a tensor's type states it. An
  /// operand in registers states none: data is often converted on its way to or from memory.
  std::optional<std::int64_t> elementBits() const { return elementBits_; }
  /// Both throw Error if it states another width.
  void setElementBits(std::int64_t bits);
  void requireElementBits(std::int64_t bits) const;
  /// The AMD architecture that an encoding is made for, or that of an operand's instruction.
  std::optional<Target> target() const;

  /// Linear layouts are equal if their bases, outputs and padding are, in whatever notation. The
  /// order of the inputs does not count, nor does an input without bits. Any other is equal only
  /// to one with the same text.
  bool operator==(const AnyLayout& other) const { return essence() == other.essence(); }
  std::size_t hash() const { return std::hash<std::string>()(essence()); }

  /// Where it differs from another, with both values. Nothing if they are one map. Throws Error
  /// if their notations cannot be compared.
  std::optional<std::string> difference(const AnyLayout& other) const;

  /// For errors: the spelling, or else "this CuTe layout" and the like.
  std::string subject() const;

 private:
  std::string essence() const;

  std::variant<std::monostate, Encoding, CuteLayout, Operand, std::shared_ptr<const FragmentTable>>
      notation_;
  std::optional<Layout> linear_;
  TritonReleases releases_ = TritonReleases::only(TritonRelease{}.minor);
  Shape tile_;
  int lanes_ = 0;
  std::optional<std::int64_t> elementBits_;
  std::optional<Target> target_;
  std::string spelling_;
};

/// Throws Error unless it is a layout of shared memory.
MemoryMap memoryMapOf(const AnyLayout& memory);

/// As in hardware/banks.h. These also throw Error where a layout states another width than the
/// query's, and where the count depends on whether a swizzle is of elements or of bytes.
BankReport bankConflicts(const AnyLayout& layout, const AnyLayout& memory, const BankQuery& query);
BankReport bankConflicts(const AnyLayout& layout, const OffsetFunction& memory,
                         const BankQuery& query);
BankReport bankConflicts(const AnyLayout& layout, const MemoryMap& memory, const BankQuery& query);
void checkBankQuery(const AnyLayout& layout, const BankQuery& query);

/// As in hardware/sectors.h. A CuTe tensor's pointer gives the alignment.
SectorReport countSectors(const AnyLayout& layout, const AnyLayout& memory,
                          const SectorQuery& query);
SectorReport countSectors(const AnyLayout& layout, const OffsetFunction& memory,
                          const SectorQuery& query);

}  // namespace layoutcheck
