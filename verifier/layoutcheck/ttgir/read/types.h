// Tensor and descriptor types with their layouts. A log repeats a few types thousands of times, so
// each is built once, under its text with the aliases written out.
#pragma once

#include <layoutcheck/encodings/encoding.h>
#include <layoutcheck/ttgir/read/ir.h>

#include <unordered_map>

namespace layoutcheck::ttgir {

struct Type {
  enum class Kind : std::uint8_t {
    Tensor,
    Memory,      ///< A memdesc.
    Descriptor,  ///< A tensordesc, with the shape and encoding of its block.
    Ring,        ///< An aref: buffers whose stages partitions take in turn.
    Other,
    Untold,  ///< Of a value whose definition is missing or not understood.
  };
  enum class State : std::uint8_t {
    Plain,       ///< No encoding.
    Open,        ///< An encoding that the compiler is yet to choose.
    Known,       ///< There is a layout.
    Unknown,     ///< Something that we do not model.
    Misfit,      ///< A sound encoding that cannot lay out this type.
    Impossible,  ///< Malformed, or an encoding that no type could have.
  };

  Kind kind = Kind::Other;
  State state = State::Plain;
  Shape shape;
  Shape allocation;     ///< Of which a memdesc is a view. For other kinds, the shape.
  std::string element;  ///< All of an Other, or "" for a scalar whose type is not told.
  int bits = 0;         ///< Of an element, or 0 if not known.
  bool isMutable = false;
  bool im2col = false;  ///< A tensordesc whose block is pixels by channels.
  std::optional<Encoding> encoding;
  /// A memdesc's covers the last axes of its whole allocation. In tensor memory, see placement.h.
  std::optional<Layout> layout;
  EncodingContext context;  ///< What `layout` was made with.
  std::string problem;      ///< For the last three states.
  std::string text;         ///< With its aliases written out.
  std::string encodingText;
  std::vector<std::string> buffers;  ///< The types in a ring.

  /// Each may be any type, any without an encoding, or any scalar.
  static const Type& untold();
  static const Type& untoldPlain();
  static const Type& someScalar();

  bool isTensor() const { return kind == Kind::Tensor; }
  bool isMemory() const { return kind == Kind::Memory; }
  bool isInTensorMemory() const { return layout && encoding->isInTensorMemory(); }
  bool isUntold() const { return kind == Kind::Untold; }
  bool isScalar() const { return kind == Kind::Other && state == State::Plain; }
  bool hasEncoding() const { return state != State::Plain && !isUntold(); }
  bool isInteger() const { return element.starts_with('i'); }
  bool holdsPointers() const { return element.starts_with("!tt.ptr<"); }
  bool mayHold(std::string_view name) const { return element.empty() || element == name; }
  /// The text, cut short if it is long.
  std::string brief() const;
};

/// "a tensor"
std::string_view kindName(Type::Kind kind);
/// Whether two types may be one, however each is spelled, and the same but for their elements.
bool mayBeSame(const Type& one, const Type& other);
bool mayBeLaidOutAlike(const Type& one, const Type& other);
/// "the shape is 8x4 as defined, but 4x8 here"
std::string differenceOf(const Type& one, const Type& other, std::string_view inOne,
                         std::string_view inOther);

bool isTensorType(std::string_view text);

class TypeTable {
 public:
  explicit TypeTable(const EncodingContext& encodings = {}) : encodings_(encodings) {}

  /// Call before asking for another module's types, since its aliases mean other things.
  void enter(const Module& module);
  /// The reference lasts as long as the table.
  const Type& of(const Token& token);
  /// From text without aliases.
  const Type& named(const std::string& text);
  /// For types that ops imply.
  const Type& withElement(const Type& type, const std::string& element);
  const Type& pointeeOf(const Type& pointers);
  const Type& asDescriptor(const Token& token);
  const EncodingContext& encodings() const { return encodings_; }
  /// The module's impossible encodings, whether or not a checked op has them.
  std::vector<Error> findImpossible(std::size_t limit);

 private:
  const std::string& faultOfEncoding(const std::string& text);

  EncodingContext encodings_;
  const Module* module_ = nullptr;
  std::unordered_map<std::string_view, const Type*> bySpelling_;
  std::unordered_map<std::string, Type> byText_;
  std::unordered_map<const Type*, const Type*> pointees_;
  std::unordered_map<std::string, std::string> encodingFaults_;
};

}  // namespace layoutcheck::ttgir
