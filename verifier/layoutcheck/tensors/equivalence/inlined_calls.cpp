#include <layoutcheck/tensors/equivalence/inlined_calls.h>

#include <layoutcheck/program/arithmetic.h>
#include <layoutcheck/tensors/compare/replay.h>
#include <layoutcheck/tensors/library.h>

#include <cmath>
#include <iterator>

namespace layoutcheck::tensors {

namespace {

constexpr std::size_t kMostCallees = 24;
constexpr int kMostLibrarySteps = 400;
/// The first so many nodes that all its data goes through are tried as the argument.
constexpr int kMostArguments = 6;
/// A library function has at most so many multiply-adds in a row that start from 0.
constexpr int kLongestScalarSum = 4;

enum class Sign : std::uint8_t { Any, NotNegative, Positive };

/// What a compiler can know of an f32, and may have used to drop a function's special cases.
Sign signOf(const Graph& graph, Value value, int depth = 0) {
  if (isNumber(value))
    return value == 0 ? Sign::NotNegative : value >> 31 == 0 ? Sign::Positive : Sign::Any;
  if (isAccumulator(value)) return Sign::Any;
  const Mix high = graph.mixOf(highCode(value));
  if ((high.ones | high.dataMask()) >> 15 == 0) return Sign::NotNegative;
  const Node* node = graph.wholeNode(value);
  if (node == nullptr || node->kind() != NodeKind::Arithmetic || depth == 8) return Sign::Any;
  const auto of = [&](int i) { return signOf(graph, node->operands[i], depth + 1); };
  const auto product = [&] {
    return node->operands[0] == node->operands[1] ? Sign::NotNegative
                                                  : std::min({of(0), of(1), Sign::NotNegative});
  };
  const auto sum = [](Sign a, Sign b) {
    return std::min(a, b) == Sign::Any ? Sign::Any : std::max(a, b);
  };
  if (node->opcode() == Opcode::Select) return std::min(of(0), of(1));
  if (node->type() != Scalar::F32) return Sign::Any;
  switch (node->opcode()) {
    case Opcode::Absolute:
    case Opcode::Exp2:
    case Opcode::SquareRoot: return Sign::NotNegative;
    case Opcode::Maximum: return std::max(of(0), of(1));
    case Opcode::Minimum: return std::min(of(0), of(1));
    case Opcode::Multiply: return product();
    case Opcode::Add: return sum(of(0), of(1));
    case Opcode::MultiplyAdd: return sum(product(), of(2));
    default: return Sign::Any;
  }
}

/// Of every size, and close together where functions change their formulas.
std::vector<double> positiveSamples() {
  std::vector<double> samples{0.40625, 1.71875, 1, 2, 3, 0.5};
  const auto fraction = [](int i) { return static_cast<double>(mixHash(i, 1) >> 40) * 0x1p-24; };
  for (int exponent = -124; exponent < 127; exponent += std::abs(exponent) < 24 ? 1 : 5)
    samples.push_back(std::ldexp(1 + fraction(exponent), exponent));
  for (int i = 1; i < 96; ++i)
    samples.push_back(i < 64 ? (i + fraction(i)) / 16 : 4 * (i - 63 + fraction(i)));
  return samples;
}

/// The sizes that the steps compare anything with, and their neighbours. A branch is likeliest to
/// go wrong there, and other samples would seldom meet it.
std::vector<double> thresholdsIn(const Graph& graph, Value body) {
  std::set<std::uint32_t> seen;
  std::vector<double> thresholds;
  const auto visit = [&](Part part) {
    seen.insert(part.id);
    if (part.isList) return;
    const Node& node = graph.node(part.id);
    if (node.kind() != NodeKind::Arithmetic ||
        (node.opcode() != Opcode::Compare && node.opcode() != Opcode::Minimum &&
         node.opcode() != Opcode::Maximum))
      return;
    for (const Value operand : node.operands) {
      for (const int step : {-1, 0, 1}) {
        const double size = program::numberOf(Scalar::F32, (operand + step) & lowMask(31));
        if (isNumber(operand) && size >= 0x1p-124 && size <= 0x1p124) thresholds.push_back(size);
      }
    }
  };
  Walk(graph).from(
      body, [&](Part part) { return seen.contains(part.id); }, visit);
  return thresholds;
}

bool isWithinRounding(double got, double wanted) {
  if (std::isnan(wanted) || std::isnan(got)) return std::isnan(wanted) && std::isnan(got);
  if (std::abs(wanted) > 0x1p127) return got * wanted > 0 && std::abs(got) > 0x1p126;
  return std::abs(got - wanted) <= 0x1p-19 * std::abs(wanted) + 0x1p-125;
}

}  // namespace

std::vector<Callee> calleesIn(const Graph& graph) {
  std::set<Callee> callees;
  for (std::uint32_t i = 1; i < graph.nodeCount() && callees.size() < kMostCallees; ++i) {
    const Node& node = graph.node(kNodeCodes + 2 * i);
    if (node.kind() != NodeKind::Call) continue;
    for (const int varying : {0, 1}) {
      const Value other = node.operands[1 - varying];
      if (graph.isKnown(other) && !graph.isKnown(node.operands[varying]))
        callees.insert({node.table(), varying, graph.knownBits(other, 32)});
    }
  }
  return {callees.begin(), callees.end()};
}

/// The steps from one Value up, as a function of the first input.
class InlinedCalls::Body final : public Rewriting {
 public:
  Body(const Graph& from, Store& to, Value argument) : Rewriting(from, to), argument_(argument) {}

 private:
  static constexpr Value kArgument = wholeWord(kInputCodes);

  bool stopsAt(Part part) override {
    if (!isAccumulator(argument_)) return !part.isList && part.id == lowCode(argument_);
    return part.isList && (part.id == listOfA(argument_) || part.id == listOfB(argument_));
  }
  /// A bf16 is the upper half of an f32.
  Code inputHalf(Code code) override {
    return kInputCodes + (isWholeWord(argument_) ? code - lowCode(argument_) : 1);
  }
  WideValue resultOf(Code node) override {
    if (isAccumulator(argument_) || node != lowCode(argument_)) return Rewriting::resultOf(node);
    return {isWholeWord(argument_) ? kArgument : pack(kInputCodes + 1)};
  }
  Value word(Value value) override {
    return value == argument_ ? kArgument : Rewriting::word(value);
  }

  Value argument_;
};

InlinedCalls::InlinedCalls(const Graph& graph, const Buffers& buffers, std::vector<Callee> callees,
                           Patience& patience)
    : graph_(graph),
      buffers_(buffers),
      callees_(std::move(callees)),
      patience_(patience),
      bodies_(argument_) {
  argument_.add({.name = "x", .shape = {1}});
}

/// Calls `visit` with each whole node, input and product of matrices that the bits come from.
template <class Visit>
void InlinedCalls::forEachSource(Value value, const Visit& visit) const {
  if (isNumber(value)) return;
  if (isAccumulator(value)) {
    std::vector<Value> factors;
    for (ListId list : {listOfA(value), listOfB(value)}) {
      for (int i = 0; list != 0; list = graph_.list(list).before, ++i) {
        const Item item = graph_.list(list).item;
        const Vector vector = item < kNodeCodes ? graph_.vector(item) : Vector{VectorKind::Single};
        if (i == kLongestScalarSum || vector.kind != VectorKind::Single) return visit(value);
        factors.push_back(item < kNodeCodes ? pack(vector.codes[0], vector.codes[1])
                                            : wholeWord(item));
      }
    }
    for (const Value factor : factors) forEachSource(factor, visit);
    return;
  }
  for (const Code half : {lowCode(value), highCode(value)}) {
    const Mix mix = graph_.mixOf(half);
    for (const Piece& piece : mix.pieces()) {
      const Code code = piece.source;
      const Scalar type = isNode(code)    ? graph_.node(code).type()
                          : isInput(code) ? buffers_[buffers_.ownerOf(code)].type
                                          : Scalar::U16;
      visit(program::bitsOf(type) > 16 ? wholeWord(code & ~Code{1}) : pack(code));
    }
  }
}

std::optional<InlinedCalls::Call> InlinedCalls::at(Code code) {
  if (nodes_.size() < graph_.nodeCount()) nodes_.resize(graph_.nodeCount());
  const Node& node = graph_.node(code);
  Known& known = nodes_[nodeIndexOf(code)];
  if (std::exchange(known.seen, true) && !known.isCall) return std::nullopt;
  known.isConstant = node.kind() != NodeKind::Dot;
  known.shapes.fill(node.label);
  for (const Value operand : node.operands) {
    if (isNumber(operand))
      for (std::uint32_t& shape : known.shapes)
        shape += static_cast<std::uint32_t>(mixHash(0, operand));
    forEachSource(operand, [&](Value source) {
      const bool isNodeSource = !isAccumulator(source) && isNode(lowCode(source));
      const Known below = isNodeSource ? nodes_[nodeIndexOf(lowCode(source))] : Known{};
      known.isConstant = known.isConstant && below.isConstant;
      for (int depth = 1; depth < kShapeDepth; ++depth)
        known.shapes[depth] += static_cast<std::uint32_t>(mixHash(1, below.shapes[depth - 1]));
    });
  }
  if (known.isConstant || node.kind() != NodeKind::Arithmetic || program::bitsOf(node.type()) != 32)
    return std::nullopt;
  const std::optional<Call> call =
      searchIfPromising(known.shapes.back(), wholeWord(code),
                        node.opcode() == Opcode::MultiplyAdd && node.type() == Scalar::F32);
  known.isCall = call.has_value();
  return call;
}

std::optional<InlinedCalls::Call> InlinedCalls::inBitsOf(Value word) {
  if (isAccumulator(word) || isWholeWord(word) || !isNode(highCode(word))) return std::nullopt;
  if (graph_.node(highCode(word)).kind() != NodeKind::Logic) return std::nullopt;
  return searchIfPromising(~nodes_[nodeIndexOf(highCode(word))].shapes.back(), word, false);
}

// What looks alike is searched only as long as that has found something.
std::optional<InlinedCalls::Call> InlinedCalls::searchIfPromising(std::uint32_t shape, Value result,
                                                                  bool mayBeProduct) {
  const bool* wasCall = shapesOfCalls_.find(shape);
  if (wasCall != nullptr && !*wasCall) return std::nullopt;
  std::optional<Call> call = search(result, false);
  if (!call && mayBeProduct) call = search(result, true);
  if (wasCall == nullptr) shapesOfCalls_.set(shape, call.has_value());
  if (call) found_.insert(call->callee.function);
  return call;
}

// The youngest node is opened again and again. When one source is left, all data goes through it.
std::optional<InlinedCalls::Call> InlinedCalls::search(Value result, bool asProduct) {
  const Node* top = graph_.wholeNode(result);
  std::set<Value> leaves;
  std::set<Code, std::greater<>> open;
  const auto add = [&](Value source) {
    if (isAccumulator(source) || !isNode(lowCode(source))) {
      leaves.insert(source);
    } else if (!nodes_[nodeIndexOf(lowCode(source))].isConstant) {
      open.insert(lowCode(source));
    }
  };
  if (top == nullptr) forEachSource(result, add);
  for (int i = 0; top != nullptr && i < (asProduct ? 2 : 3); ++i)
    forEachSource(top->operands[i], add);
  for (int steps = 0, tried = 0; steps < kMostLibrarySteps && tried < kMostArguments; ++steps) {
    patience_.spend();
    const Node* next = open.empty() ? nullptr : &graph_.node(*open.begin());
    if (open.size() + leaves.size() == 1) {
      const Code first = next != nullptr ? *open.begin() : lowCode(*leaves.begin());
      const bool isSum = next == nullptr && isAccumulator(*leaves.begin());
      const Scalar type = next != nullptr  ? next->type()
                          : isSum          ? Scalar::F32
                          : isInput(first) ? buffers_[buffers_.ownerOf(first)].type
                                           : Scalar::U16;
      if (type == Scalar::BF16 || program::bitsOf(type) == 32) {
        ++tried;
        const bool isHalf = type == Scalar::BF16;
        const Value source = isSum ? *leaves.begin() : isHalf ? pack(first) : wholeWord(first);
        Body body(graph_, bodies_, source);
        const Value made =
            !asProduct ? body.of(result)
                       : bodies_.apply({Opcode::Multiply, Scalar::F32, Scalar::F32},
                                       body.of(top->operands[0]), body.of(top->operands[1]));
        const Agreement agreement = agreements_.get(
            made, [&] { return agreementOf(made, isHalf ? Scalar::BF16 : Scalar::F32); });
        const Sign sign = isHalf ? Sign::Any : signOf(graph_, source);
        const bool holds = agreement.belowZero || sign != Sign::Any;
        if (agreement.callee && (agreement.atZero || sign == Sign::Positive) &&
            (holds || agreement.isEven))
          return Call{*agreement.callee, isHalf ? pack(kConstantCodes, first) : source, !holds,
                      asProduct};
      }
    }
    if (next == nullptr || leaves.size() > 1 || next->kind() == NodeKind::Dot) break;
    open.erase(open.begin());
    for (const Value operand : next->operands) forEachSource(operand, add);
  }
  return std::nullopt;
}

InlinedCalls::Agreement InlinedCalls::agreementOf(Value body, Scalar type) {
  std::vector<double> samples = positiveSamples();
  std::ranges::copy(thresholdsIn(bodies_.graph(), body), std::back_inserter(samples));
  for (const Callee& callee : callees_) {
    const auto agrees = [&](double sample, double sign) {
      const double x = program::numberOf(type, program::roundTo(type, sample));
      const double other = program::numberOf(Scalar::F32, callee.constant);
      Replay replay(
          bodies_.graph(), argument_,
          [&](BufferId, std::int64_t) { return program::roundTo(Scalar::F32, sign * x); }, 0,
          patience_);
      const auto evaluate = libraryFunctions()[callee.function].evaluate;
      return isWithinRounding(program::numberOf(Scalar::F32, replay.bitsOf({{body}}, 32)),
                              callee.varying == 0 ? evaluate(x, other) : evaluate(other, x));
    };
    if (!std::ranges::all_of(samples, [&](double x) { return agrees(x, 1); })) continue;
    return {callee, agrees(0, 1),
            std::ranges::all_of(samples, [&](double x) { return agrees(-x, 1); }),
            std::ranges::all_of(samples, [&](double x) { return agrees(x, -1); })};
  }
  return {};
}

WideValue WithCalls::redo(Code code, const Node& node) {
  patience_.spend();
  const std::optional<InlinedCalls::Call> call =
      calls_ != nullptr ? calls_->at(code) : std::nullopt;
  if (!call) return redoOther(code, node);
  return {call->isProduct ? plus(called(*call), node.operands[2]) : called(*call)};
}

Value WithCalls::word(Value value) {
  const std::optional<InlinedCalls::Call> call =
      calls_ != nullptr ? calls_->inBitsOf(value) : std::nullopt;
  return call ? called(*call) : Rewriting::word(value);
}

Value WithCalls::called(const InlinedCalls::Call& call) {
  std::array<Value, 2> arguments{call.callee.constant, call.callee.constant};
  const Value argument = word(call.argument);
  arguments[call.callee.varying] = call.ofAbsolute ? absolute(argument, Scalar::F32) : argument;
  return to_.call(call.callee.function, arguments[0], arguments[1]);
}

Value WithCalls::plus(Value call, Value addend) {
  return to_.apply({Opcode::Add, Scalar::F32, Scalar::F32}, call, word(addend));
}

}  // namespace layoutcheck::tensors
