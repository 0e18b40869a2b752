// TileLang prints a layout's index expressions. They are evaluated at each element.
//
//   Layout([64, 32] -> [2048], transform: [_i, _j] -> [_i * 32 + _j])
//   Fragment([8, 8] -> [2], replicate: 1, thread: 32, forward_thread: _i * 4 + _j // 2,
//   forward_index: [_j % 2])
#include <layoutcheck/encodings/pasted.h>

#include <layoutcheck/encodings/cute/tree.h>
#include <layoutcheck/encodings/detail/scanner.h>
#include <layoutcheck/encodings/translate.h>

#include <fmt/format.h>

#include <algorithm>
#include <map>

namespace layoutcheck {
namespace tilelang {
namespace {

using Expression = std::function<std::int64_t(const Coordinates& variables)>;

struct Operator {
  std::string_view symbol;  ///< Empty if it is only ever called.
  std::string_view function;
  int precedence;
  std::int64_t (*apply)(std::int64_t, std::int64_t);
};

std::int64_t floorDivide(std::int64_t a, std::int64_t b) {
  if (b == 0) throw Error("the layout divides by zero");
  return a / b - (a % b != 0 && (a < 0) != (b < 0));
}

std::int64_t powerOfTwo(std::int64_t exponent) {
  if (exponent < 0 || exponent > 61) throw Error(fmt::format("the layout shifts by {}", exponent));
  return std::int64_t{1} << exponent;
}

using I = std::int64_t;
constexpr Operator kOperators[] = {
    {"|", "bitwise_or", 1, [](I a, I b) { return a | b; }},
    {"^", "bitwise_xor", 2, [](I a, I b) { return a ^ b; }},
    {"&", "bitwise_and", 3, [](I a, I b) { return a & b; }},
    {"<<", "shift_left", 4, [](I a, I b) { return cute::times(a, powerOfTwo(b)); }},
    {">>", "shift_right", 4, [](I a, I b) { return floorDivide(a, powerOfTwo(b)); }},
    {"+", "Add", 5, [](I a, I b) { return cute::times(a + b, 1); }},
    {"-", "Sub", 5, [](I a, I b) { return cute::times(a - b, 1); }},
    {"*", "Mul", 6, cute::times},
    {"//", "FloorDiv", 6, floorDivide},
    {"%", "FloorMod", 6, [](I a, I b) { return a - floorDivide(a, b) * b; }},
    {"", "min", 0, [](I a, I b) { return std::min(a, b); }},
    {"", "max", 0, [](I a, I b) { return std::max(a, b); }},
};

/// The row-major index of a point.
std::int64_t indexIn(const Shape& shape, const std::vector<Expression>& point,
                     const Coordinates& variables) {
  std::int64_t index = 0;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    const std::int64_t value = point[axis](variables);
    if (value < 0 || value >= shape[axis])
      throw Error(fmt::format("at {} the layout gives {}, which is outside its size of {}",
                              toString(variables), value, shape[axis]));
    index = index * shape[axis] + value;
  }
  return index;
}

std::int64_t volumeOf(const Shape& shape) {
  std::int64_t volume = 1;
  for (const std::int64_t size : shape) volume = cute::times(volume, size);
  if (volume > FragmentTable::kMostSlots)
    throw Error(
        fmt::format("TileLang's layouts are read up to {} elements", FragmentTable::kMostSlots));
  return volume;
}

/// The first axis is fastest, as in CuTe's indices and in packed words.
Coordinates pointAt(const Shape& shape, std::int64_t index) {
  Coordinates point;
  for (const std::int64_t size : shape) point.push_back(std::exchange(index, index / size) % size);
  return point;
}

// Along each axis, offsets rise evenly for a while, and the steps between such runs do so again.
CuteLayout stridesThrough(const Shape& shape, const std::vector<std::int64_t>& offsets) {
  CuteLayout layout;
  std::int64_t place = 1;
  for (std::int64_t left : shape) {
    CuteMode& mode = layout.modes.emplace_back(left == 1 ? 1 : 0);
    while (left > 1) {
      std::int64_t run = 2;
      while (run < left && offsets[run * place] == run * offsets[place]) ++run;
      if (left % run != 0) run = left;
      mode.push_back({run, offsets[place]});
      place *= run;
      left /= run;
    }
  }
  return layout;
}

// A swizzle undoes itself, so what is left after it must be strides.
AnyLayout memoryWith(const Shape& shape, const std::vector<std::int64_t>& offsets) {
  const auto size = std::ssize(offsets);
  const auto givesAll = [&](auto offsetOf) {
    for (std::int64_t index = 0; index < size; ++index)
      if (offsetOf(index) != offsets[index]) return false;
    return true;
  };
  Words columns;
  for (std::int64_t bit = 1; bit < size; bit *= 2) columns.push_back(offsets[bit]);
  if (isPowerOfTwo(size) &&
      givesAll([&](Word index) { return std::int64_t(combine(columns, index)); }) &&
      std::ranges::max(offsets) < size) {
    const Layout forward(axesOf(shape), {{kOffset, floorLog2(size)}}, columns);
    if (forward.isInvertible())
      return Layout({{kOffset, floorLog2(size)}, {kBlock, 0}}, axesOf(shape),
                    forward.invert().columns());
  }
  for (int bits = 0; bits <= 3; ++bits) {
    for (int base = 0; base <= (bits == 0 ? 0 : 6); ++base) {
      const CuteSwizzle swizzle{bits, base, 3};
      std::vector<std::int64_t> plain;
      for (const std::int64_t offset : offsets) plain.push_back(swizzle.apply(offset));
      CuteLayout layout = stridesThrough(shape, plain);
      if (bits > 0) layout.stages = {{0, swizzle}};
      cute::requireInRange(layout);
      if (givesAll([&](std::int64_t index) { return layout.at(index); })) return AnyLayout(layout);
    }
  }
  throw Error("this layout is neither linear nor a swizzle of strides: write it as a function");
}

class Reader {
 public:
  // The scanner would take Python's division for a comment, so that gets another spelling.
  explicit Reader(std::string_view text)
      : text_(withoutSlashes(text)), scanner_(text_, "<tilelang>") {}

  AnyLayout whole(int lanes) {
    const bool isFragment = scanner_.accept("Fragment(");
    if (!isFragment) scanner_.expect("Layout(");
    const Shape shape = sizes();
    scanner_.expect("->");
    const Shape range = sizes();
    volumeOf(shape);
    return isFragment ? fragment(shape, range, lanes) : memory(shape, range);
  }

 private:
  static std::string withoutSlashes(std::string_view given) {
    std::string text(given);
    for (std::size_t at = 0; (at = text.find("//", at)) != text.npos;) text.replace(at, 2, "/ ");
    return text;
  }

  void field(std::string_view name) {
    scanner_.expect(',');
    scanner_.expect(name);
    scanner_.expect(':');
  }

  /// TVM's arrays print with either kind of bracket.
  template <class Read>
  auto list(Read read) {
    const char closer = scanner_.accept('(') ? ')' : (scanner_.expect('['), ']');
    std::vector<decltype(read())> items;
    while (!scanner_.accept(closer)) {
      items.push_back(read());
      if (!scanner_.accept(',') && scanner_.peek() != closer)
        scanner_.failExpecting(fmt::format("',' or '{}'", closer));
    }
    return items;
  }

  std::int64_t size() {
    const std::size_t start = scanner_.position();
    const std::int64_t value = scanner_.natural();
    if (value < 1) scanner_.failAt(start, "a size must be positive");
    return value;
  }
  Shape sizes() {
    return list([&] { return size(); });
  }

  std::vector<Expression> indices(const Shape& range) {
    const std::size_t start = scanner_.position();
    std::vector<Expression> all = list([&] { return expression(1, 0); });
    if (all.size() != range.size())
      scanner_.failAt(start, "expected an index for each size of the result");
    return all;
  }

  AnyLayout memory(const Shape& shape, const Shape& range) {
    field("transform");
    const std::size_t start = scanner_.position();
    variables_ = list([&] { return std::string(scanner_.word()); });
    if (shape.empty() || variables_.size() != shape.size())
      scanner_.failAt(start, "expected a variable for each axis");
    scanner_.expect("->");
    const std::vector<Expression> point = indices(range);
    scanner_.expect(')');
    scanner_.expectEnd();
    for (std::int64_t room = 1; const std::int64_t each : range) room = cute::times(room, each);
    std::vector<std::int64_t> offsets;
    for (std::int64_t index = 0; index < volumeOf(shape); ++index)
      offsets.push_back(indexIn(range, point, pointAt(shape, index)));
    return memoryWith(shape, offsets);
  }

  AnyLayout fragment(const Shape& shape, const Shape& range, int lanes) {
    if (shape.empty() || shape.size() > 'z' - 'i')
      scanner_.failAt(0, "a fragment has 1 to 17 axes");
    for (std::size_t axis = 0; axis < shape.size(); ++axis)
      variables_.push_back({'_', char('i' + axis)});
    variables_.emplace_back("_rep");
    Shape copies = shape;
    field("replicate");
    copies.push_back(size());
    field("thread");
    const std::int64_t threads = size(), slots = volumeOf(range);
    field("forward_thread");
    const Expression thread = expression(1, 0);
    field("forward_index");
    const std::vector<Expression> slot = indices(range);
    // Threads count from the start of their range.
    if (scanner_.accept(',')) scanner_.skipValue();
    scanner_.expect(')');
    scanner_.expectEnd();
    std::map<std::pair<std::int64_t, std::int64_t>, Coordinates> held;
    for (std::int64_t index = 0; index < volumeOf(copies); ++index) {
      Coordinates point = pointAt(copies, index);
      const std::pair place(indexIn({threads}, {thread}, point), indexIn(range, slot, point));
      point.pop_back();
      if (const Coordinates& there = held.try_emplace(place, point).first->second; there != point)
        throw Error(fmt::format("slot {} of thread {} is given both {} and {}", place.second,
                                place.first, toString(there), toString(point)));
    }
    const auto element = [&](std::int64_t holder, std::int64_t place) {
      const auto found = held.find({holder, place});
      return found == held.end() ? std::nullopt : std::optional(found->second);
    };
    return AnyLayout(FragmentTable(threads, slots, lanes, element, shape));
  }

  static Expression applied(const Operator& op, Expression a, Expression b) {
    return [apply = op.apply, a = std::move(a), b = std::move(b)](const Coordinates& at) {
      return apply(a(at), b(at));
    };
  }

  Expression expression(int precedence, int depth) {
    Expression left = operand(depth);
    for (;;) {
      const auto* op = std::ranges::find_if(kOperators, [&](const Operator& each) {
        return each.precedence >= precedence &&
               scanner_.accept(each.symbol == "//" ? "/ " : each.symbol);
      });
      if (op == std::end(kOperators)) return left;
      left = applied(*op, std::move(left), expression(op->precedence + 1, depth + 1));
    }
  }

  Expression operand(int depth) {
    const std::size_t start = scanner_.position();
    if (depth > 100 || ++operands_ > 1000) scanner_.failAt(start, "the expression is too long");
    if (scanner_.atDigit())
      return [value = scanner_.natural()](const Coordinates&) { return value; };
    if (scanner_.accept('-'))
      return [inner = operand(depth + 1)](const Coordinates& at) { return -inner(at); };
    std::string_view name = scanner_.word();
    if (const auto found = std::ranges::find(variables_, name); found != variables_.end())
      return [place = found - variables_.begin()](const Coordinates& at) { return at[place]; };
    name.remove_prefix(name.rfind('.') + 1);
    const auto* op = std::ranges::find(kOperators, name, &Operator::function);
    const bool isCall = op != std::end(kOperators);
    if (!isCall && !name.empty() && name != "int32" && name != "int64")
      scanner_.failAt(
          start, fmt::format("'{}' is no variable of the layout, and no known function", name));
    scanner_.expect('(');
    Expression result = expression(1, depth + 1);
    if (isCall) {
      scanner_.expect(',');
      result = applied(*op, std::move(result), expression(1, depth + 1));
    }
    scanner_.expect(')');
    return result;
  }

  std::string text_;
  encodings::Scanner scanner_;
  std::vector<std::string> variables_;
  int operands_ = 0;
};

}  // namespace
}  // namespace tilelang

bool isTileLangLayout(std::string_view text) {
  encodings::Scanner scanner(text, "<tilelang>");
  return scanner.accept("Layout(") || scanner.accept("Fragment(");
}

AnyLayout parseTileLang(std::string_view text, int lanes) {
  return tilelang::Reader(text).whole(lanes);
}

}  // namespace layoutcheck
