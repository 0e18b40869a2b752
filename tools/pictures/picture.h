// Pictures of layouts: in the terminal, as SVG, and as one self-contained HTML page.
//
//   Figure figure = compare(pictureOf("blocked", blocked), pictureOf("mma", mma));
//   print(drawHtml({figure}));  // side by side, with the elements that move marked
//
// A picture is a plain table of who holds what, so what is not linear can be drawn too.
#pragma once

#include <layoutcheck/encodings/any_layout.h>
#include <layoutcheck/hardware/banks.h>

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace layoutcheck::report {

/// How shared memory is cut into banks of four bytes.
struct MemoryStyle {
  int bits = 16;  ///< Of an element.
  int banks = 32;
  std::vector<Padding> padding = {};  ///< Added to a layout's offsets.
};

struct Picture {
  /// Past this many elements or places, only the bit matrix is drawn.
  static constexpr std::int64_t kMaxCells = std::int64_t{1} << 21;

  enum class Kind : std::uint8_t {
    Threads,  ///< A group is a thread, and an index is a slot.
    Memory,   ///< A group is a block, and an index is an offset.
    Indexed,  ///< An index is a layout's first input, and a group is all the others.
    Points,   ///< The domain or the range of a function. Nothing holds it.
  };
  struct Axis {
    std::string name;
    std::int64_t size = 1;
    std::int64_t origin = 0;  ///< The first coordinate that is drawn.
  };
  struct Place {
    std::int64_t group = 0;
    std::int64_t index = 0;
    std::int64_t element = 0;  ///< Counted in row-major order.
    // NOLINTNEXTLINE(modernize-use-nullptr): the compiler compares an ordering with 0
    friend auto operator<=>(const Place&, const Place&) = default;
  };

  std::string title;
  Kind kind = Kind::Points;
  std::vector<Axis> axes = {};
  std::vector<Axis> groups = {};  ///< The digits of a group's number, fastest first.
  std::string indexName = {};     ///< Of Points: a sentence that says what their values are.
  bool inTensorMemory = false;    ///< Of Threads: a group is a lane of that memory.
  MemoryStyle memory = {};
  std::optional<Layout> layout = {};
  bool tooLarge = false;
  std::vector<Place> places = {};                  ///< Sorted.
  std::vector<Coordinates> values = {};            ///< Of Points: what each shows, if anything.
  std::map<std::int64_t, std::string> marks = {};  ///< Wrong elements, and what is wrong.

  std::string_view holderName() const { return inTensorMemory ? "lane" : "thread"; }
  char holderLetter() const { return inTensorMemory ? 'L' : 'T'; }
  std::int64_t elements() const;
  Coordinates coordinates(std::int64_t element) const;
  /// Nothing for coordinates outside the picture.
  std::optional<std::int64_t> elementAt(const Coordinates& coordinates) const;
  /// False for a layout in which most elements are marked, since painting them would hide it.
  bool paintsMarks() const;
  /// Does nothing for coordinates outside the picture.
  void mark(const Coordinates& coordinates, std::string why = "");
};

/// CuTe's memory, and a layout whose first input is `offset`, are drawn as memory, with the
/// layout's own padding. Throws Error for an operand that a descriptor lays out.
Picture pictureOf(std::string title, const AnyLayout& layout, MemoryStyle memory = {});
Picture pictureOfOffsets(std::string title, const Shape& shape, const OffsetFunction& offset,
                         const MemoryStyle& memory = {});

struct ThreadMap {
  std::int64_t threads = 0;
  std::int64_t slots = 0;
  std::int64_t lanes = 32;
  /// No coordinates for a slot that is masked.
  std::function<Coordinates(std::int64_t thread, std::int64_t slot)> element;
};
/// Throws Error if the map leaves the shape.
Picture pictureOfThreads(std::string title, const Shape& shape, const ThreadMap& map);
/// A box of points, to be marked.
Picture pictureOfPoints(std::string title, std::vector<Picture::Axis> axes);

enum class View : std::uint8_t {
  Tensor,   ///< Each element, coloured by its thread or its bank.
  Threads,  ///< What each register of each thread holds.
  Bits,     ///< The matrix over GF(2).
  Banks,    ///< What each bank of shared memory holds.
};
/// "tensor", "threads", "bits", "banks".
std::vector<std::string> viewNames();
/// Throws Error, with a suggestion, for any other name.
View parseView(std::string_view name);

/// Pictures side by side.
struct Figure {
  std::vector<Picture> pictures;
  /// By default, all that a picture has. Drawing throws Error if no picture has any of these.
  std::vector<View> views = {};
  std::string title = {};
  std::string caption = {};
};

/// Marks the elements that the two hold differently, if they are of one kind and shape.
Figure compare(Picture first, Picture second);

struct TerminalStyle {
  bool colour = false;
  int width = 0;  ///< A larger view is cropped, and says so. With 0, nothing is cropped.
};
/// The width of the terminal on standard output, or 0 if that is no terminal.
int terminalWidth();

std::string drawText(const std::vector<Figure>& figures, TerminalStyle style = {});
std::string drawSvg(const std::vector<Figure>& figures);
std::string drawHtml(const std::vector<Figure>& figures);
/// `format` is "svg" or "html". Anything else gives text.
std::string draw(const std::vector<Figure>& figures, std::string_view format,
                 TerminalStyle style = {});

}  // namespace layoutcheck::report
