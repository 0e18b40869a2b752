#include <layoutcheck/encodings/cute/parser.h>

#include <layoutcheck/encodings/cute/tree.h>

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>

namespace layoutcheck {
namespace cute {
namespace {

using encodings::Scanner;

constexpr int kMaxNesting = 64;
constexpr std::size_t kMaxNumbers = 1024;

// Of byte addresses: pieces of 16 bytes in rows of 32 to 128, or of 32 bytes in rows of 128.
bool isTmaSwizzle(const CuteSwizzle& swizzle) {
  return (swizzle.bits >= 1 && swizzle.base == 4 && swizzle.shift == 3) ||
         swizzle == CuteSwizzle{2, 5, 2};
}

/// The place of a number at each depth of a tuple, outermost first.
using Path = std::vector<std::int64_t>;

struct Tuple {
  struct Number {
    std::int64_t value = 0;
    std::size_t position = 0;
    Path path;
    Path basis;  ///< What follows its '@'.
  };
  std::vector<Number> numbers;
  std::string nesting;
};

// The least tuple of zeros that has each of the paths.
void addZeros(Tuple& tuple, const std::vector<Path>& paths, Path& path) {
  std::int64_t width = 0;
  for (const Path& each : paths)
    if (each.size() > path.size() && std::equal(path.begin(), path.end(), each.begin()))
      width = std::max(width, each[path.size()] + 1);
  if (width == 0) tuple.numbers.push_back({.path = path});
  tuple.nesting += width == 0 ? '.' : '(';
  for (path.push_back(0); path.back() < width; ++path.back()) addZeros(tuple, paths, path);
  path.pop_back();
  if (width != 0) tuple.nesting += ')';
}

class LayoutReader {
 public:
  explicit LayoutReader(Scanner& scanner) : scanner_(scanner) {}

  CuteLayout whole() {
    if (scanner_.accept("tensor<")) {
      readPlain();
      scanner_.expect('>');
    } else if (scanner_.accept("!cute.")) {
      readType();
    } else {
      readPlain();
    }
    for (auto prefix = prefixes_.rbegin(); prefix != prefixes_.rend(); ++prefix) apply(*prefix);
    const bool isFromDsl = prefixes_.size() <= 2 && hasDslSwizzle_ && !layout_.pointer;
    layout_.swizzleMayCountBytes =
        isFromDsl && layout_.stages.size() == 1 && isTmaSwizzle(layout_.stages[0].swizzle);
    if (!layout_.origin.empty() && !prefixes_.empty())
      scanner_.failAt(prefixes_[0].position,
                      "strides that are coordinates take no offset or swizzle");
    try {
      requireInRange(layout_);
    } catch (const Error& error) {
      scanner_.failAt(start_, error.message());
    }
    return std::move(layout_);
  }

  Tuple readTuple() {
    Tuple tuple;
    Path path;
    readItem(tuple, path);
    return tuple;
  }

 private:
  /// With a pointer, the swizzle is of its bytes.
  struct Prefix {
    std::size_t position = 0;
    std::int64_t offset = 0;
    CuteSwizzle swizzle = {};
    std::optional<CutePointer> pointer = {};
  };

  void readType() {
    const std::size_t start = scanner_.position();
    const std::string_view kind = scanner_.word();
    scanner_.expect('<');
    if (kind == "memref") {
      Prefix& prefix = prefixes_.emplace_back(Prefix{start});
      readDslPointer(prefix);
    } else if (kind == "coord_tensor") {
      scanner_.expect('"');
      origin_ = readTuple();
      scanner_.expect('"');
      scanner_.expect(',');
    } else if (kind != "layout" && kind != "composed_layout") {
      scanner_.failAt(start, fmt::format("a !cute.{} is no layout and no tensor", kind));
    }
    scanner_.expect('"');
    readPlain();
    scanner_.expect('"');
    scanner_.expect('>');
  }

  void readPlain() {
    for (;; scanner_.expect('o')) {
      start_ = scanner_.position();
      if (prefixes_.size() > kMaxNesting) scanner_.failAt(start_, "too many swizzles are composed");
      if (readPrefix()) continue;
      const bool isOrigin = scanner_.accept("ArithTuple");
      const Tuple tuple = readTuple();
      if (!isOrigin && scanner_.peek() != 'o') return readStride(tuple);
      if (tuple.nesting == ".") {
        prefixes_.push_back({start_, tuple.numbers[0].value});
      } else if (std::exchange(origin_, tuple)) {
        scanner_.failAt(start_, "a tensor has one origin");
      }
    }
  }

  bool readPrefix() {
    Prefix prefix{start_};
    if (scanner_.accept("counting_iter(")) {
      prefix.offset = readInteger();
      scanner_.expect(')');
    } else if (scanner_.accept("ptr<")) {
      readDslPointer(prefix);
      scanner_.expect('>');
    } else if (scanner_.accept("raw_ptr(")) {
      const std::int64_t address = scanner_.natural();
      scanner_.expect(':');
      readDslPointer(prefix);
      scanner_.expect(')');
      prefix.pointer->address = address;
      prefix.pointer->alignment = 0;
    } else if (readSwizzle(prefix)) {
      const std::size_t end = scanner_.position();
      if (!(scanner_.accept('_') || scanner_.accept('o')) || !readPointer(prefix))
        scanner_.moveTo(end);
    } else if (!readPointer(prefix)) {
      return false;
    }
    prefixes_.push_back(prefix);
    return true;
  }

  std::int64_t readInteger() {
    if (scanner_.peek() == '?')
      scanner_.failAt(scanner_.position(), "'?' is known only at run time; write its value");
    scanner_.accept('_');
    return scanner_.integer();
  }

  bool readSwizzle(Prefix& prefix) {
    const std::size_t start = scanner_.position();
    const bool fromDsl = scanner_.accept("S<");
    const bool angled = fromDsl || scanner_.accept("Sw<");
    if (!angled && !scanner_.accept("SW_")) return false;
    const char separator = angled ? ',' : '_';
    const std::int64_t bits = scanner_.natural();
    scanner_.expect(separator);
    const std::int64_t base = scanner_.natural();
    scanner_.expect(separator);
    const std::int64_t shift = scanner_.integer();
    if (angled) scanner_.expect('>');
    if (std::abs(shift) < bits)
      scanner_.failAt(start, "a swizzle's shift must be at least its number of bits");
    prefix.swizzle = swizzleOf(start, bits, base, shift);
    hasDslSwizzle_ |= fromDsl;
    return true;
  }

  CuteSwizzle swizzleOf(std::size_t at, std::int64_t bits, std::int64_t base,
                        std::int64_t shift) const {
    if (Word(bits) + Word(base) + Word(std::abs(shift)) > Dim::kMaxBits)
      scanner_.failAt(at, "a swizzle must stay within 62 bits");
    if (bits == 0) return {};
    return {static_cast<int>(bits), static_cast<int>(base), static_cast<int>(shift)};
  }

  bool readPointer(Prefix& prefix) {
    const bool global = scanner_.accept("gmem_ptr[");
    const auto accepts = [&](std::string_view name) { return scanner_.accept(name); };
    if (!global &&
        std::ranges::none_of(std::array{"smem_ptr[", "rmem_ptr[", "subptr[", "ptr["}, accepts))
      return false;
    const std::int64_t elementBits = scanner_.natural();
    scanner_.expect("b]");
    scanner_.expect('(');
    prefix.pointer = {elementBits, scanner_.accept("unset") ? 0 : scanner_.natural(), global};
    // Which element of that byte.
    if (scanner_.accept('.')) prefix.offset = scanner_.natural();
    scanner_.expect(')');
    return true;
  }

  // f16, smem, align<1024>, S<3,4,3>
  void readDslPointer(Prefix& prefix) {
    const std::size_t start = scanner_.position();
    const std::string_view type = scanner_.word();
    CutePointer& pointer = prefix.pointer.emplace();
    const std::size_t digit = std::min(type.size(), type.find_first_of("123456789"));
    std::from_chars(type.data() + digit, type.data() + type.size(), pointer.elementBits);
    if (pointer.elementBits == 0) scanner_.failAt(start, "expected an element type, such as f16");
    pointer.alignment = std::max<std::int64_t>(1, pointer.elementBits / 8);
    while (scanner_.accept(',') && scanner_.peek() != '"') {
      if (scanner_.accept("align<")) {
        pointer.alignment = scanner_.natural();
        if (!isPowerOfTwo(pointer.alignment))
          scanner_.failAt(start, "an alignment is a power of two");
        scanner_.expect('>');
      } else if (!readSwizzle(prefix)) {
        pointer.global = scanner_.word() == "gmem";
      }
    }
  }

  void apply(Prefix prefix) {
    if (prefix.pointer) {
      if (layout_.pointer) scanner_.failAt(prefix.position, "a tensor has one pointer");
      if (prefix.swizzle.bits != 0) countElements(prefix);
      layout_.pointer = prefix.pointer;
    } else if (layout_.pointer) {
      scanner_.failAt(prefix.position, "only one swizzle can come before a pointer");
    }
    if (prefix.offset == 0 && prefix.swizzle.bits == 0) return;
    std::vector<CuteStage>& stages = layout_.stages;
    if (stages.empty() || stages.back().swizzle.bits != 0 || prefix.offset != 0)
      stages.push_back({prefix.offset});
    stages.back().swizzle = prefix.swizzle;
  }

  // A slice points into the middle of the swizzle's period.
  void countElements(Prefix& prefix) const {
    CutePointer& pointer = *prefix.pointer;
    const auto [bits, base, shift] = prefix.swizzle;
    if (!isPowerOfTwo(pointer.elementBits))
      scanner_.failAt(prefix.position,
                      fmt::format("{} bits is no power of two", pointer.elementBits));
    const int scaled = base + 3 - floorLog2(pointer.elementBits);
    if (scaled < 0)
      scanner_.failAt(prefix.position, "the swizzle would tear elements of this width apart");
    prefix.swizzle = swizzleOf(prefix.position, bits, scaled, shift);
    pointer.period = std::int64_t{1} << (base + bits + std::abs(shift));
    const std::int64_t within = pointer.address % pointer.period;
    if (within % std::max<std::int64_t>(1, pointer.elementBits / 8) != 0)
      scanner_.failAt(prefix.position, "the address is not aligned to an element");
    pointer.address -= within;
    prefix.offset += pointer.elementBits < 8 ? within * (8 / pointer.elementBits)
                                             : within / (pointer.elementBits / 8);
  }

  void readItem(Tuple& tuple, Path& path) {
    const std::size_t start = scanner_.position();
    if (path.size() > kMaxNesting) scanner_.failAt(start, "tuples are nested too deeply");
    if (tuple.numbers.size() == kMaxNumbers || tuple.nesting.size() > 4 * kMaxNumbers)
      scanner_.failAt(start, fmt::format("a shape has {} numbers at most", kMaxNumbers));
    if (!scanner_.accept('(')) {
      Tuple::Number& number = tuple.numbers.emplace_back(Tuple::Number{readInteger(), start, path});
      while (scanner_.accept('@')) {
        number.basis.insert(number.basis.begin(), scanner_.natural());
        if (number.basis.size() > 8 || number.basis[0] >= kMaxNesting)
          scanner_.failAt(start, "this stride names too many coordinates");
      }
      tuple.nesting += '.';
      return;
    }
    tuple.nesting += '(';
    for (path.push_back(0); !scanner_.accept(')'); ++path.back()) {
      readItem(tuple, path);
      if (!scanner_.accept(',') && scanner_.peek() != ')') scanner_.failExpecting("',' or ')'");
    }
    path.pop_back();
    tuple.nesting += ')';
  }

  void readStride(const Tuple& shape) {
    scanner_.expect(':');
    const std::size_t start = scanner_.position();
    const Tuple stride = readTuple();
    if (scanner_.peek() == 'o')
      scanner_.failAt(scanner_.position(), "only a swizzle can be composed with a layout");
    if (shape.nesting != stride.nesting)
      scanner_.failAt(start, "the stride is not nested as the shape is");
    readOrigin(stride);
    const auto digit = [&](std::size_t i) {
      const Tuple::Number& size = shape.numbers[i];
      if (size.value < 1 || !size.basis.empty())
        scanner_.failAt(size.position, "a size must be positive");
      return Tree{CuteDigit{size.value, stride.numbers[i].value, axisOf(stride.numbers[i])}};
    };
    const Tree tree = foldNesting(
        shape.nesting, digit, [](std::vector<Tree> parts) { return Tree::of(std::move(parts)); });
    for (const Tree& mode : tree.modes()) layout_.modes.push_back(mode.digits());
    layout_.nesting = shape.nesting;
  }

  void readOrigin(const Tuple& stride) {
    std::vector<Path> bases;
    for (const Tuple::Number& number : stride.numbers)
      if (!number.basis.empty()) bases.push_back(number.basis);
    if (Path path; !origin_ && !bases.empty()) addZeros(origin_.emplace(), bases, path);
    if (!origin_) return;
    for (const Tuple::Number& number : origin_->numbers) layout_.origin.push_back(number.value);
    layout_.originNesting = origin_->nesting;
    if (layout_.origin.empty() || origin_->nesting == ".")
      scanner_.failAt(start_, "an origin is a tuple of numbers");
  }

  int axisOf(const Tuple::Number& stride) const {
    if (!origin_ || stride.value == 0) return 0;
    const auto found = std::ranges::find(origin_->numbers, stride.basis, &Tuple::Number::path);
    if (found == origin_->numbers.end())
      scanner_.failAt(stride.position, "this stride must name one of the coordinates, as 1@0 does");
    return static_cast<int>(found - origin_->numbers.begin());
  }

  Scanner& scanner_;
  std::size_t start_ = 0;  ///< Of the last part.
  std::vector<Prefix> prefixes_;
  std::optional<Tuple> origin_;
  bool hasDslSwizzle_ = false;
  CuteLayout layout_;
};

Tiler readTilerAt(Scanner& scanner, int depth) {
  const std::size_t start = scanner.position();
  if (depth > kMaxNesting) scanner.failAt(start, "tuples are nested too deeply");
  if (scanner.accept('_') && !scanner.atDigit()) return {};
  scanner.moveTo(start);
  // Only what follows the brackets tells a layout's shape from a tuple of tilers.
  Tiler tiler;
  if (scanner.accept('(')) {
    while (!scanner.accept(')')) {
      tiler.modes.push_back(readTilerAt(scanner, depth + 1));
      if (!scanner.accept(',') && scanner.peek() != ')') scanner.failExpecting("',' or ')'");
    }
  } else {
    tiler = Tiler(LayoutReader(scanner).readTuple().numbers[0].value);
  }
  if (scanner.peek() != ':') return tiler;
  scanner.moveTo(start);
  return readLayout(scanner);
}

}  // namespace

CuteLayout readLayout(Scanner& scanner) { return LayoutReader(scanner).whole(); }

Tiler readTiler(Scanner& scanner) { return readTilerAt(scanner, 0); }

}  // namespace cute

CuteLayout parseCute(std::string_view text) {
  encodings::Scanner scanner(text, "<cute>");
  const bool printsData = scanner.accept("tensor(");
  CuteLayout layout = cute::readLayout(scanner);
  // print_tensor goes on with the elements.
  if (!(printsData ? scanner.accept(',') : layout.pointer && scanner.accept(':')))
    scanner.expectEnd();
  return layout;
}

}  // namespace layoutcheck
