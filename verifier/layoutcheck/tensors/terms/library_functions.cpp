#include <layoutcheck/program/arithmetic.h>
#include <layoutcheck/tensors/library.h>
#include <layoutcheck/tensors/store.h>
#include <layoutcheck/tensors/terms/library_functions.h>

#include <algorithm>
#include <initializer_list>
#include <map>
#include <vector>

namespace layoutcheck::tensors {

namespace {

using program::kEqual;
using program::kGreater;
using program::kLess;

// The bits of f32 constants.
constexpr Value kOneBits = 0x3f800000, kMinusInfinityBits = 0xff800000;
constexpr Value kErfSplit = 0x3f8060fe, kTanhSplit = 0x3f19999a, kTanhFlat = 0x41102cb4;
constexpr Value kLog2eHigh = 0x3fb8aa3b, kLog2eLow = 0x32a57060, kLeastNormal = 0x00800000;

constexpr Value kHugeAngle = 0x47ce4780;

constexpr Value kArgument = wholeWord(kInputCodes);
constexpr std::size_t kMostSteps = 64;

}  // namespace

/// How a Value compares with a constant, throughout a range of the argument.
struct KnownRelation {
  Value subject = 0;
  Scalar type = Scalar::F32;
  Value constant = 0;
  std::uint8_t outcomes = 0;
};

/// The code for a range of the argument is one of its spellings.
struct ArgumentRange {
  std::vector<KnownRelation> relations;
  std::vector<Value> spellings;
  Value turns = 0;  ///< a count of quarter turns, whose low two bits are `quadrant`
  std::uint32_t quadrant = 0;
};

namespace {

const Node* arithmeticNode(const Graph& graph, Value value, Opcode opcode) {
  const Node* node = graph.wholeNode(value);
  return node != nullptr && node->kind() == NodeKind::Arithmetic && node->opcode() == opcode
             ? node
             : nullptr;
}

/// The comparison that a predicate is, or is the inverse of.
std::pair<const Node*, bool> comparisonOf(const Graph& graph, Value predicate) {
  const Mix mix = graph.mixOf(lowCode(predicate));
  if (mix.pieces().size() != 1 || mix.pieces()[0].shift != 0) return {nullptr, false};
  return {arithmeticNode(graph, pack(mix.pieces()[0].source), Opcode::Compare),
          mix.pieces()[0].inverted()};
}

std::optional<AngleTest> angleTestIn(const Graph& graph, Value predicate) {
  if (isAccumulator(predicate)) return std::nullopt;
  const auto [test, inverted] = comparisonOf(graph, predicate);
  if (test == nullptr || test->operands[1] != kHugeAngle || test->operation().source != Scalar::F32)
    return std::nullopt;
  const Node* size = arithmeticNode(graph, test->operands[0], Opcode::Absolute);
  const int outcomes = test->operation().outcomes & ~program::kUnordered;
  if (size == nullptr || (outcomes != kLess && outcomes != (kEqual | kGreater)))
    return std::nullopt;
  return AngleTest{size->operands[0], (outcomes == kLess) != inverted};
}

/// Copies a function of `argument` alone, for one range. It fails on anything else.
class Specialiser {
 public:
  Specialiser(const Graph& from, Store& to, Value argument, const ArgumentRange& range)
      : from_(from), to_(to), argument_(argument), range_(range) {}

  bool spells(Value value) {
    const Value copied = copy(value);
    return !failed_ && std::ranges::count(range_.spellings, copied) != 0;
  }

 private:
  Value fail() {
    failed_ = true;
    return kArgument;
  }

  Value copy(Value value) {
    if (value == argument_) return kArgument;
    if (isNumber(value) || failed_) return value;
    if (isAccumulator(value)) {
      // A multiply-add to 0.
      const ListCell &a = from_.list(listOfA(value)), &b = from_.list(listOfB(value));
      if (a.before != 0 || b.before != 0) return fail();
      const Value first = copyFactor(a.item), second = copyFactor(b.item);
      return failed_ ? kArgument
                     : to_.apply({Opcode::Multiply, Scalar::F32, Scalar::F32}, first, second);
    }
    if (from_.wholeNode(value) != nullptr) return copyNode(lowCode(value));
    const Code low = copyHalf(lowCode(value), 0);
    return pack(low, copyHalf(highCode(value), 1));
  }

  Value copyFactor(Item item) {
    if (item >= kNodeCodes) return copy(wholeWord(item));
    const Vector vector = from_.vector(item);
    return vector.kind == VectorKind::Single ? copy(pack(vector.codes[0], vector.codes[1]))
                                             : fail();
  }

  /// Of a copy that is made of the low two bits of the count of turns, plus any constant.
  std::optional<Value> bitsInQuadrant(Value copied) const {
    if (range_.turns == 0 || highCode(copied) != kConstantCodes) return std::nullopt;
    const Mix mix = to_.graph().mixOf(lowCode(copied));
    Mix result;
    result.ones = mix.ones;
    for (const Piece& piece : mix.pieces()) {
      const Node* sum = arithmeticNode(to_.graph(), wholeWord(piece.source), Opcode::Add);
      const bool offset = sum != nullptr &&
                          sum->label == labelOf({Opcode::Add, Scalar::S32, Scalar::S32}) &&
                          isNumber(sum->operands[0]) && sum->operands[1] == range_.turns;
      if ((!offset && piece.source != lowCode(range_.turns)) ||
          piece.sourceBit(std::bit_width(piece.mask) - 1) > 1)
        return std::nullopt;
      const auto bits = static_cast<Code>((range_.quadrant + (offset ? sum->operands[0] : 0)) % 4);
      result.take(to_.graph().mixOf(kConstantCodes | bits), piece);
    }
    return result.ones;
  }

  /// Which half of the argument has these bits in the same places.
  std::optional<int> halfOfArgument(const Piece& piece, int likely) const {
    if (isAccumulator(argument_)) return std::nullopt;
    for (const int half : {likely, 1 - likely}) {
      const Mix mix = from_.mixOf(half == 0 ? lowCode(argument_) : highCode(argument_));
      for (const Piece& own : mix.pieces())
        if (own.source == piece.source && own.shift == piece.shift && own.flags == piece.flags &&
            (piece.mask & ~own.mask) == 0)
          return half;
    }
    return std::nullopt;
  }

  Code copyHalf(Code code, int which) {
    const Mix mix = from_.mixOf(code);
    Value result = mix.ones;
    for (const Piece& piece : mix.pieces()) {
      Value bits = 0;
      if (const std::optional<int> half = halfOfArgument(piece, which)) {
        bits = pack(to_.half(kArgument, *half));
      } else {
        if (!isNode(piece.source) || piece.flags != 0) return lowCode(fail());
        bits =
            pack(to_.half(copyNode(piece.source & ~Code{1}), static_cast<int>(piece.source % 2)));
        bits = piece.shift >= 0 ? to_.extract(bits, piece.shift, 16 - piece.shift)
                                : to_.insert(0, bits, -piece.shift, 16 + piece.shift);
      }
      result = to_.logic(0xea, bits, piece.mask, result);
    }
    return lowCode(result);
  }

  std::optional<bool> decide(Value predicate) {
    const auto [node, inverted] = comparisonOf(from_, predicate);
    if (node == nullptr) return std::nullopt;
    const Value subject = copy(node->operands[0]);
    const Operation operation = node->operation();
    if (const auto bits = bitsInQuadrant(subject); bits && isNumber(node->operands[1]))
      return (program::evaluate(operation, *bits, node->operands[1]) != 0) != inverted;
    for (const KnownRelation& known : range_.relations) {
      if (known.subject != subject || known.type != operation.source ||
          known.constant != node->operands[1])
        continue;
      const int holds = operation.outcomes & known.outcomes;
      if (holds == 0 || holds == known.outcomes) return (holds != 0) != inverted;
    }
    return std::nullopt;
  }

  Value copyNode(Code code) {
    if (const auto known = copies_.find(code); known != copies_.end()) return known->second;
    if (failed_ || ++steps_ > kMostSteps) return fail();
    return copies_[code] = copyOperation(from_.node(code));
  }

  Value copyOperation(const Node& node) {
    if (node.kind() == NodeKind::Accumulator) return copy(node.operands[0]);
    if (node.kind() != NodeKind::Arithmetic && node.kind() != NodeKind::Logic) return fail();
    Operation operation = node.operation();
    if (node.kind() == NodeKind::Arithmetic && operation.opcode == Opcode::Select) {
      const std::optional<bool> chosen = decide(node.operands[2]);
      return chosen ? copy(node.operands[*chosen ? 0 : 1]) : fail();
    }
    std::array<Value, 3> operands{};
    std::ranges::transform(node.operands, operands.begin(), [&](Value each) { return copy(each); });
    const auto [a, b, c] = operands;
    if (failed_ || program::bitsOf(node.type()) == 64) return fail();
    if (node.kind() == NodeKind::Logic) return to_.extract(to_.logic(node.table(), a, b, c), 0, 16);
    if (program::bitsOf(operation.source) != 32) return fail();
    // How a step rounds is not compared, but for the step of expf that rounds to an integer.
    operation.flushSubnormals = false;
    if (operation.rounding != program::Rounding::Down && program::isFloat(operation.type) &&
        operation.opcode != Opcode::RoundToInteger)
      operation.rounding = program::Rounding::NearestEven;
    if (operation.opcode == Opcode::MultiplyAdd && c == 0) operation.opcode = Opcode::Multiply;
    if (operation.opcode == Opcode::Subtract && operation.type == Scalar::F32 && isNumber(b))
      return to_.apply({Opcode::Add, Scalar::F32, Scalar::F32}, a, b ^ 0x80000000);
    if (operation.type == Scalar::U32 &&
        (operation.opcode == Opcode::Add || operation.opcode == Opcode::Subtract))
      operation.type = operation.source = Scalar::S32;
    return to_.apply(operation, a, b, c);
  }

  const Graph& from_;
  Store& to_;
  Value argument_;
  const ArgumentRange& range_;
  std::map<Code, Value> copies_;
  std::size_t steps_ = 0;
  bool failed_ = false;
};

}  // namespace

/// The library's steps, as CUDA 12 and 13 have them.
class LibraryFunctions::Recipes {
 public:
  Recipes() {
    describeErf();
    describeTanh();
    describeLogarithms();
    describeExp();
    describeOcml();
    describeSineAndCosine();
  }

  bool matches(const Graph& graph, Value value, Value argument,
               const std::vector<ArgumentRange>& ranges) {
    return std::ranges::all_of(ranges, [&](const ArgumentRange& range) {
      return Specialiser(graph, store_, argument, range).spells(value);
    });
  }

  std::vector<ArgumentRange> erf, tanh, log, log2, expPower, expScale, sine, cosine, ocmlErf,
      ocmlTanh;

 private:
  Value step(Opcode opcode, Value a, Value b = 0, Value c = 0) {
    return store_.apply({opcode, Scalar::F32, Scalar::F32}, a, b, c);
  }
  Value fma(Value a, Value b, Value c) { return step(Opcode::MultiplyAdd, a, b, c); }
  Value times(Value a, Value b) { return step(Opcode::Multiply, a, b); }
  Value horner(Value x, std::initializer_list<Value> coefficients) {
    Value sum = *coefficients.begin();
    for (const Value* next = coefficients.begin() + 1; next != coefficients.end(); ++next)
      sum = fma(sum, x, *next);
    return sum;
  }
  /// Of a magnitude that is not negative.
  std::vector<Value> withSign(Value magnitude) {
    return {step(Opcode::CopySign, magnitude, kArgument),
            store_.logic(0xfc, magnitude, store_.logic(0xc0, kArgument, 0x80000000, 0), 0)};
  }

  void describeErf() {
    const Value x = kArgument, size = step(Opcode::Absolute, x),
                negated = step(Opcode::Negate, size);
    const Value near = horner(times(x, x), {0x38b1e96a, 0xba574d20, 0x3baad5ea, 0xbcdc1be7,
                                            0x3de718af, 0xbec093ac, 0x3e0375d3});
    const Value far = horner(
        size, {0x38eb4c3a, 0xbaae005b, 0x3c09919f, 0xbd24d99a, 0x3e235519, 0x3f69b4f9, 0x3f210a14});
    erf = {{{{size, Scalar::F32, kErfSplit, kLess}}, {fma(near, x, x)}},
           {{{size, Scalar::F32, kErfSplit, kEqual | kGreater}},
            withSign(
                step(Opcode::Subtract, kOneBits, step(Opcode::Exp2, fma(far, negated, negated))))}};
  }

  void describeTanh() {
    const Value x = kArgument, size = step(Opcode::Absolute, x), square = times(x, x);
    const Value near =
        times(horner(square, {0x3c80f082, 0xbd563cae, 0x3e085941, 0xbeaaa9ed}), square);
    const Value power = step(Opcode::Exp2, times(size, 0x4038aa3b));
    const Value far =
        fma(step(Opcode::Reciprocal, step(Opcode::Add, power, kOneBits)), 0xc0000000, kOneBits);
    const auto relations = [&](std::uint8_t toSplit, std::uint8_t toFlat) {
      return std::vector<KnownRelation>{{size, Scalar::F32, kTanhSplit, toSplit},
                                        {size, Scalar::F32, kTanhFlat, toFlat}};
    };
    tanh = {{relations(kLess, kLess), {fma(near, x, x)}},
            {relations(kEqual | kGreater, kLess), withSign(far)},
            {relations(kGreater, kEqual | kGreater), withSign(kOneBits)}};
  }

  // Only positive arguments are described. That the argument is one is a condition of the proof.
  void describeLogarithms() {
    for (const bool subnormal : {false, true}) {
      const Value x = subnormal ? times(kArgument, 0x4b000000) : kArgument;
      const std::vector<KnownRelation> relations{
          {kArgument, Scalar::F32, kLeastNormal,
           subnormal ? std::uint8_t{kLess} : std::uint8_t{kEqual | kGreater}},
          {x, Scalar::U32, 0x7f800000, kLess},
          {x, Scalar::U32, 0x7f7fffff, kLess | kEqual},
          {x, Scalar::F32, 0, kGreater}};
      // x is 2^exponent (1 + rest).
      const auto split = [&](Value start) {
        const Value bits = store_.logic(
            0xc0, store_.apply({Opcode::Add, Scalar::S32, Scalar::S32}, x, start), 0xff800000, 0);
        const Value whole = store_.apply({Opcode::Convert, Scalar::F32, Scalar::S32}, bits);
        return std::pair(
            subnormal ? fma(whole, 0x34000000, 0xc1b80000) : times(whole, 0x34000000),
            step(Opcode::Add, store_.apply({Opcode::Subtract, Scalar::S32, Scalar::S32}, x, bits),
                 0xbf800000));
      };
      const auto [exponent, rest] = split(0xc0d55555);
      const Value series = horner(rest, {0xbe055027, 0x3e1039f6, 0xbdf8cdcc, 0x3e0f2955, 0xbe2ad8b9,
                                         0x3e4ced0b, 0xbe7fff22, 0x3eaaaa78, 0xbf000000});
      log.push_back({relations, {fma(exponent, 0x3f317218, fma(times(rest, series), rest, rest))}});
      const auto [exponent2, rest2] = split(0xc0cafb0d);
      const Value series2 =
          horner(rest2, {0x3dc6b27f, 0xbe2c7f30, 0x3e2fcf2a, 0xbe374e43, 0x3e520bf4, 0xbe763c8b,
                         0x3e93bf99, 0xbeb8aa49, 0x3ef6384a, 0xbf38aa3b});
      log2.push_back({relations,
                      {step(Opcode::Add, exponent2,
                            fma(rest2, kLog2eHigh, times(rest2, times(rest2, series2))))}});
    }
  }

  void describeExp() {
    const Value x = kArgument;
    const Value unit = store_.apply(
        {.opcode = Opcode::Convert, .type = Scalar::F32, .source = Scalar::F32, .saturate = true},
        fma(x, 0x3bbb989d, 0x3f000000));
    const Value whole =
        store_.apply({Opcode::MultiplyAdd, Scalar::F32, Scalar::F32, program::Rounding::Down}, unit,
                     0x437c0000, 0x4b400001);
    expScale = {{{}, {store_.insert(0, whole, 23, 9)}}};
    expPower.emplace_back();
    for (const Value less : {step(Opcode::Negate, step(Opcode::Add, whole, 0xcb40007f)),
                             step(Opcode::Subtract, 0x4b40007f, whole)})
      expPower[0].spellings.push_back(
          step(Opcode::Exp2, fma(x, kLog2eLow, fma(x, kLog2eHigh, less))));
  }

  /// AMD's library, as Triton links it in. Each function works on |x|, and then takes x's sign.
  void describeOcml() {
    const Value x = kArgument, size = step(Opcode::Absolute, x), square = times(x, x);
    const auto exp = [&](Value power) { return step(Opcode::Exp2, times(power, kLog2eHigh)); };
    const auto ranges = [&](Value split, Value near, Value far) {
      return std::vector<ArgumentRange>{
          {{{size, Scalar::F32, split, kLess}}, {step(Opcode::CopySign, near, x)}},
          {{{size, Scalar::F32, split, kEqual | kGreater}}, {step(Opcode::CopySign, far, x)}}};
    };
    const Value nearErf =
        horner(square, {0xba1345e1, 0x3ba10414, 0xbcdac9b8, 0x3de703be, 0xbec09330, 0x3e0375d0});
    const Value farErf = horner(
        size, {0x378e98ab, 0xb9c68948, 0x3b7cd369, 0xbcc618b2, 0x3dda74e4, 0x3f228afd, 0x3e03c728});
    ocmlErf = ranges(
        kOneBits, fma(size, nearErf, size),
        step(Opcode::Subtract, kOneBits, exp(step(Opcode::Negate, fma(size, farErf, size)))));
    const Value nearTanh =
        horner(square, {0xbbbac73d, 0x3ca908c9, 0xbd5c1c4e, 0x3e088382, 0xbeaaaa99});
    const Value farTanh =
        step(Opcode::Reciprocal, step(Opcode::Add, exp(times(size, 0x40000000)), kOneBits));
    ocmlTanh = ranges(0x3f200000, fma(square, times(size, nearTanh), size),
                      fma(farTanh, 0xc0000000, kOneBits));
  }

  // Only angles below 105,615 are described. See `reducedAngle` for the others.
  void describeSineAndCosine() {
    const Value x = kArgument;
    const Value turns =
        store_.apply({Opcode::Convert, Scalar::S32, Scalar::F32}, times(x, 0x3f22f983));
    const Value whole = store_.apply({Opcode::Convert, Scalar::F32, Scalar::S32}, turns);
    const Value rest = fma(whole, 0xa7c234c5, fma(whole, 0xb3a22168, fma(whole, 0xbfc90fda, x)));
    const Value square = times(rest, rest);
    const Value odd = horner(square, {0xb94d4153, 0x3c0885e4, 0xbe2aaaa8});
    const Value even = horner(square, {0x37cbac00, 0xbab607ed, 0x3d2aaabb, 0xbeffffff});
    const std::vector<Value> ofRest[] = {
        {fma(odd, times(square, rest), rest)},
        {fma(even, times(square, kOneBits), kOneBits), fma(even, square, kOneBits)}};
    for (std::uint32_t quadrant = 0; quadrant < 4; ++quadrant) {
      ArgumentRange range{
          {{step(Opcode::Absolute, x), Scalar::F32, kHugeAngle, kLess}}, {}, turns, quadrant};
      for (const Value size : ofRest[quadrant % 2]) {
        if (quadrant < 2)
          range.spellings.push_back(size);
        else
          range.spellings.insert(range.spellings.end(),
                                 {times(size, 0xbf800000), step(Opcode::Negate, size),
                                  step(Opcode::Subtract, 0, size)});
      }
      sine.push_back(range);
      range.quadrant = (quadrant + 3) % 4;
      cosine.push_back(range);
    }
  }

  Buffers none_;
  Store store_{none_};
};

LibraryFunctions::LibraryFunctions(const Graph& graph) : graph_(graph) {}
LibraryFunctions::~LibraryFunctions() = default;

LibraryFunctions::Recipes& LibraryFunctions::recipes() {
  if (!recipes_) recipes_ = std::make_unique<Recipes>();
  return *recipes_;
}

std::optional<LibraryCall> LibraryFunctions::callAt(Value select) {
  const Node& node = *graph_.wholeNode(select);
  const Node* test = comparisonOf(graph_, node.operands[2]).first;
  if (test == nullptr || program::bitsOf(node.type()) != 32) return std::nullopt;
  const Value subject = test->operands[0], constant = test->operands[1];
  if (constant == 0 && !program::isFloat(test->operation().source)) return sineOrCosineAt(select);
  if (constant == kErfSplit || constant == kTanhSplit) {
    const Node* size = arithmeticNode(graph_, subject, Opcode::Absolute);
    const bool isErf = constant == kErfSplit;
    if (size != nullptr && recipes().matches(graph_, select, size->operands[0],
                                             isErf ? recipes().erf : recipes().tanh))
      return LibraryCall{isErf ? Function::Erf : Function::Tanh, size->operands[0]};
  }
  const Node* scaled = arithmeticNode(graph_, subject, Opcode::Select);
  if (scaled == nullptr || std::ranges::count(node.operands, kMinusInfinityBits) == 0)
    return std::nullopt;
  for (const Value x : {scaled->operands[1], scaled->operands[0]}) {
    if (recipes().matches(graph_, select, x, recipes().log)) return LibraryCall{Function::Log, x};
    if (recipes().matches(graph_, select, x, recipes().log2)) return LibraryCall{Function::Log2, x};
  }
  return std::nullopt;
}

std::optional<LibraryCall> LibraryFunctions::signedCallAt(Value copySign) {
  const Node& node = *graph_.wholeNode(copySign);
  if (arithmeticNode(graph_, node.operands[0], Opcode::Select) == nullptr) return std::nullopt;
  const Value x = node.operands[1];
  if (recipes().matches(graph_, copySign, x, recipes().ocmlErf))
    return LibraryCall{Function::Erf, x};
  if (recipes().matches(graph_, copySign, x, recipes().ocmlTanh))
    return LibraryCall{Function::Tanh, x};
  return std::nullopt;
}

// Their last step picks the sign by bit 1 of the count of turns, or of that count plus 1.
std::optional<LibraryCall> LibraryFunctions::sineOrCosineAt(Value select) {
  const Value subject =
      comparisonOf(graph_, graph_.wholeNode(select)->operands[2]).first->operands[0];
  if (isAccumulator(subject)) return std::nullopt;
  const Mix bit = graph_.mixOf(lowCode(subject));
  if (bit.pieces().size() != 1) return std::nullopt;
  Value turns = wholeWord(bit.pieces()[0].source);
  if (const Node* sum = arithmeticNode(graph_, turns, Opcode::Add)) turns = sum->operands[1];
  const Node* bySize = arithmeticNode(graph_, turns, Opcode::Select);
  const auto test = bySize == nullptr ? std::nullopt : angleTestIn(graph_, bySize->operands[2]);
  if (test && recipes().matches(graph_, select, test->angle, recipes().sine))
    return LibraryCall{Function::Sin, test->angle};
  if (test && recipes().matches(graph_, select, test->angle, recipes().cosine))
    return LibraryCall{Function::Cos, test->angle};
  return std::nullopt;
}

std::optional<AngleTest> angleTestOf(const Store& store, Value predicate) {
  return angleTestIn(store.graph(), predicate);
}

Value reducedAngle(Store& store, Value angle, std::uint32_t which) {
  static const std::uint8_t kFunction = *findLibraryFunction("reduced_angle");
  return store.call(kFunction, angle, which);
}

std::optional<Value> LibraryFunctions::exponentAt(Value a, Value b) {
  if (lowCode(a) == kConstantCodes) std::swap(a, b);
  if (isNumber(b) || lowCode(b) != kConstantCodes) return std::nullopt;
  const Node* power = arithmeticNode(graph_, a, Opcode::Exp2);
  const Node* last =
      power == nullptr ? nullptr : arithmeticNode(graph_, power->operands[0], Opcode::MultiplyAdd);
  if (last == nullptr || last->operands[0] != kLog2eLow) return std::nullopt;
  const Value x = last->operands[1];
  if (recipes().matches(graph_, a, x, recipes().expPower) &&
      recipes().matches(graph_, b, x, recipes().expScale))
    return x;
  return std::nullopt;
}

}  // namespace layoutcheck::tensors
