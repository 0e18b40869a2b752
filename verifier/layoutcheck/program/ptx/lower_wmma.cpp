// The wmma interface.
//
// PTX leaves its fragments unspecified. From Turing on, they are tiles of mma's, which is what is
// used here. In all of them a quad of lanes shares a line, each lane has a run of neighbouring
// elements, and the eight quads take eight lines.
#include <layoutcheck/program/ptx/products.h>

#include <algorithm>

namespace layoutcheck::program::ptx {

namespace {

enum class WmmaRole : std::uint8_t { A, B, Accumulator };

/// Slot s of lane l holds the element `slots[s]` plus (l / 4, run * (l % 4)), as (line, place). An
/// accumulator of 8 x 32 is that of 32 x 8, transposed.
struct WmmaLayout {
  int lines = 0;
  int length = 0;
  int run = 1;
  bool transposed = false;
  std::vector<Cell> slots = {};

  Cell cell(int lane, int slot) const {
    const Cell at{.row = slots[slot].row + lane / 4, .column = slots[slot].column + lane % 4 * run};
    return transposed ? Cell{.row = at.column, .column = at.row} : at;
  }
};

void requireWmmaShape(const ProductShape& shape, Scalar type, WmmaRole role) {
  const bool common = shape.k == 16 && shape.m * shape.n == 256 && std::min(shape.m, shape.n) >= 8;
  const bool square = shape.m == shape.n;
  const bool ofTf32 = square && shape.m == 16 && shape.k == 8;
  const auto small = [&](int k) { return square && shape.m == 8 && shape.k == k; };
  const bool input = role != WmmaRole::Accumulator;
  bool exists = false;
  switch (type) {
    case Scalar::F16: exists = common; break;
    case Scalar::BF16:
    case Scalar::S8:
    case Scalar::U8: exists = input && common; break;
    case Scalar::TF32: exists = input && ofTf32; break;
    case Scalar::S4:
    case Scalar::U4: exists = input && small(32); break;
    case Scalar::U1: exists = input && small(128); break;
    case Scalar::F64: exists = small(4); break;
    case Scalar::F32: exists = !input && (common || ofTf32); break;
    case Scalar::S32: exists = !input && (common || small(32) || small(128)); break;
    default: break;
  }
  if (!exists) throw Unmodelled{};
}

WmmaLayout wmmaLayout(const ProductShape& shape, Scalar type, WmmaRole role) {
  requireWmmaShape(shape, type, role);
  const bool input = role != WmmaRole::Accumulator;
  WmmaLayout layout{.lines = role == WmmaRole::B ? shape.n : shape.m,
                    .length = input ? shape.k : shape.n,
                    .run = input ? std::max(32 / bitsOf(type), 1) : 2,
                    .transposed = !input && shape.m < shape.n};
  const int lines = layout.transposed ? layout.length : layout.lines;
  const int length = layout.transposed ? layout.lines : layout.length;
  // What feeds mma's A goes down 16 lines before it goes along them, and what feeds its B, 8.
  const bool feedsB = input && (role == WmmaRole::B) == (shape.m >= shape.n);
  const int tileLines = feedsB ? 8 : std::min(lines, 16);
  for (int tile = 0; tile < lines; tile += tileLines)
    for (int column = 0; column < length; column += 4 * layout.run)
      for (int row = tile; row < tile + tileLines; row += 8)
        for (int i = 0; i < layout.run; ++i)
          layout.slots.push_back({.row = row, .column = column + i});
  // Halves always take eight registers, which repeat.
  for (std::size_t i = 0; input && type == Scalar::F16 && layout.slots.size() < 16; ++i)
    layout.slots.push_back(Cell(layout.slots[i]));
  return layout;
}

/// Volta's fragments differ. With the lanes reversed there, a kernel that relies on the later
/// layout is not proved for it.
bool reversesLanes(const Lowering& code) { return code.kernel().target.version < 75; }

std::shared_ptr<const Fragment> wmmaFragment(Lowering& code, const WmmaLayout& layout,
                                             Scalar type) {
  return code.intern(makeFragment(bitsOf(type), layout.lines, layout.length, kLanes,
                                  std::ssize(layout.slots), [&](int lane, int slot) {
                                    return layout.cell(
                                        reversesLanes(code) ? kLanes - 1 - lane : lane, slot);
                                  }));
}

/// The addresses of a lane's slots.
class WmmaMemory {
 public:
  WmmaMemory(Lowering& code, const WmmaLayout& layout, int bits, bool linesAreContiguous,
             const Address& start, std::optional<Words> stride)
      : code_(code),
        layout_(layout),
        bits_(bits),
        start_(start),
        quadsAreContiguous_(linesAreContiguous != layout.transposed) {
    const Words elements =
        stride.value_or(code.constantWords(linesAreContiguous ? layout.length : layout.lines));
    strideBytes_ =
        code.compute(Opcode::ShiftRight, Scalar::U64, times(elements, bits), code.constantWords(3));
    Instruction& check = code.emit(Action::RequireAlignment, {},
                                   {start.base.low, start.base.high, strideBytes_.low});
    check.immediate = start.offset;
    check.space = start.space;

    Words lane = code.words(code.preset(Preset::Kind::Lane));
    if (reversesLanes(code))
      lane = code.compute(Opcode::Xor, Scalar::U32, lane, code.constantWords(kLanes - 1));
    const Words quad = code.words(code.extract(lane.low, 2, 3));
    const Words place = times(code.words(code.extract(lane.low, 0, 2)), layout.run);
    const Words minorBytes =
        code.compute(Opcode::ShiftRight, Scalar::U64,
                     times(quadsAreContiguous_ ? place : quad, bits), code.constantWords(3));
    start_.base =
        code.compute(Opcode::MultiplyAdd, Scalar::U64, quadsAreContiguous_ ? quad : place,
                     strideBytes_, code.compute(Opcode::Add, Scalar::U64, start.base, minorBytes));
  }

  /// How many slots one access moves.
  int step() const { return quadsAreContiguous_ ? layout_.run : 1; }

  Instruction& access(Action action, int slot, const std::vector<Register>& words) {
    const Cell& cell = layout_.slots[slot];
    const Words major = code_.constantWords(quadsAreContiguous_ ? cell.row : cell.column);
    const Words base =
        code_.compute(Opcode::MultiplyAdd, Scalar::U64, major, strideBytes_, start_.base);
    std::vector<Register> inputs = {base.low, base.high};
    if (action == Action::Store) inputs.insert(inputs.end(), words.begin(), words.end());
    Instruction& instruction =
        code_.emit(action, action == Action::Load ? words : std::vector<Register>{}, inputs);
    instruction.space = start_.space;
    instruction.immediate =
        start_.offset + (quadsAreContiguous_ ? cell.column : cell.row) * bits_ / 8;
    instruction.bytes = step() * bits_ / 8;
    return instruction;
  }

 private:
  Words times(Words value, int factor) {
    return code_.compute(Opcode::Multiply, Scalar::U64, value, code_.constantWords(factor));
  }

  Lowering& code_;
  const WmmaLayout& layout_;
  int bits_;
  Address start_;
  bool quadsAreContiguous_;
  Words strideBytes_;
};

void lowerWmmaAccess(Lowering& code, Modifiers& modifiers, bool loads) {
  using enum WmmaRole;
  code.expectOperands(2, 3);
  const WmmaRole role =
      loads ? modifiers.requireChoice<WmmaRole>({{"a", A}, {"b", B}, {"c", Accumulator}})
            : modifiers.requireChoice<WmmaRole>({{"d", Accumulator}});
  const bool rowMajor = modifiers.requireChoice<bool>({{"row", true}, {"col", false}});
  const ProductShape shape = takeShape(modifiers);
  const Scalar type = modifiers.scalar();
  const int bits = bitsOf(type);
  const WmmaLayout layout = wmmaLayout(shape, type, role);
  const std::shared_ptr<const Fragment> fragment = wmmaFragment(code, layout, type);
  const bool linesAreContiguous = rowMajor != (role == B);
  if (bits < 8 && !linesAreContiguous) throw Unmodelled{};
  const Address start = code.address(code.operand(loads ? 1 : 0), modifiers.space());
  WmmaMemory memory(
      code, layout, bits, linesAreContiguous, start,
      code.operandCount() == 3 ? std::optional(code.read(2, Scalar::U32)) : std::nullopt);

  const int accessBits = memory.step() * bits;
  const int accessWords = (accessBits + 31) / 32;
  const int distinctSlots = layout.lines * layout.length / kLanes;
  std::vector<Register> words;
  if (!loads) words = readFragment(code, code.operand(1), *fragment, type);
  for (int slot = 0; slot < distinctSlots; slot += memory.step()) {
    const int at = slot * bits;
    std::vector<Register> moved(accessWords);
    for (int i = 0; i < accessWords; ++i)
      moved[i] = loads ? code.temporary()
                       : code.extract(words[at / 32 + i], at % 32, std::min(accessBits, 32));
    memory.access(loads ? Action::Load : Action::Store, slot, moved).collective = loads;
    if (loads && at % 32 != 0)
      words.back() = code.insert(words.back(), moved[0], at % 32, accessBits);
    else if (loads)
      words.insert(words.end(), moved.begin(), moved.end());
  }
  if (!loads) return;
  const std::vector<Register> targets = fragmentTargets(code, code.operand(0), *fragment);
  for (std::size_t i = 0; i < targets.size(); ++i) code.move(targets[i], words[i % words.size()]);
}

void lowerWmmaProduct(Lowering& code, Modifiers& modifiers) {
  code.expectOperands(4);
  for (int i = 0; i < 2; ++i)
    if (modifiers.takeAny({"row", "col"}).empty()) throw Unmodelled{};
  const ProductShape shape = takeShape(modifiers);
  Product product{.m = shape.m, .n = shape.n, .k = shape.k, .dType = modifiers.scalar()};
  // Only halves go without their types.
  if (std::ranges::count_if(modifiers.left(),
                            [](auto word) { return findType(word).has_value(); }) > 1) {
    product.aType = modifiers.scalar();
    product.bType = modifiers.scalar();
  }
  product.cType = modifiers.scalar();
  if (isFloat(product.aType) != isFloat(product.dType) ||
      bitsOf(product.aType) != bitsOf(product.bType) ||
      isFloat(product.cType) != isFloat(product.dType) ||
      isFloat(product.aType) != isFloat(product.bType))
    throw Unmodelled{};
  product.saturates = !isFloat(product.dType) && modifiers.take("satfinite");
  if (product.dType == Scalar::F64) modifiers.take("rn");
  if (product.aType == Scalar::U1) {
    modifiers.require("popc");
    product.countsDifferences = modifiers.requireChoice<bool>({{"xor", true}, {"and", false}});
  }
  const auto fragment = [&](Scalar type, WmmaRole role) {
    return wmmaFragment(code, wmmaLayout(shape, type, role), type);
  };
  product.a = fragment(product.aType, WmmaRole::A);
  product.b = fragment(product.bType, WmmaRole::B);
  product.c = fragment(product.cType, WmmaRole::Accumulator);
  product.d = fragment(product.dType, WmmaRole::Accumulator);
  emitRegisterProduct(code, product);
}

void lowerWmma(Lowering& code, Modifiers& modifiers) {
  modifiers.require("sync");
  modifiers.take("aligned");
  if (modifiers.take("mma")) return lowerWmmaProduct(code, modifiers);
  lowerWmmaAccess(code, modifiers,
                  modifiers.requireChoice<bool>({{"load", true}, {"store", false}}));
}

}  // namespace

std::span<const Mnemonic> wmmaMnemonics() {
  static constexpr Mnemonic kRows[] = {{"wmma", lowerWmma}};
  return kRows;
}

}  // namespace layoutcheck::program::ptx
