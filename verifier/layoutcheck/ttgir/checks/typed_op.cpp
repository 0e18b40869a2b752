#include <fmt/format.h>
#include <layoutcheck/ttgir/checks/typed_op.h>

#include <algorithm>
#include <array>

namespace layoutcheck::ttgir {
namespace {

/// In the order of Triton's ScaleDotElemType.
constexpr std::array<std::pair<std::string_view, ElementType>, 7> kScaledFormats{{
    {"e4m3", ElementType::E4M3},
    {"e5m2", ElementType::E5M2},
    {"e2m3", ElementType::E2M3},
    {"e3m2", ElementType::E3M2},
    {"e2m1", ElementType::E2M1},
    {"bf16", ElementType::BF16},
    {"fp16", ElementType::F16},
}};

template <class Visit>
void forEachType(const TypedOp& typed, Visit visit) {
  for (const Type* type : typed.operands) visit(*type);
  for (const Type* type : typed.results) visit(*type);
}

Types thoseOfKind(const Types& types, Type::Kind kind) {
  Types found;
  for (const Type* type : types) {
    if (type->kind == kind) found.push_back(type);
  }
  return found;
}

/// The first register, lane, warp or CTA at which two layouts of one shape hold other elements.
void refuteOtherBases(const Layout& one, const Layout& other, std::string_view oneIs,
                      std::string_view otherIs) {
  if (one.threads() != other.threads()) return;
  const auto compareAt = [&](std::int64_t thread, std::int64_t slot) {
    const Coordinates element = other.element(thread, slot);
    if (one.element(thread, slot) == element) return;
    refute(fmt::format("in slot {}, thread {} holds {} of {}, but {} of {}", slot, thread,
                       toString(one.element(thread, slot)), oneIs, toString(element), otherIs),
           witnessAt(thread, slot, element));
  };
  const std::int64_t slots = std::min(one.slots(), other.slots());
  for (std::int64_t slot = 1; slot <= slots / 2; slot *= 2) compareAt(0, slot);
  for (std::int64_t thread = 1; thread <= one.threads() / 2; thread *= 2) compareAt(thread, 0);
}

}  // namespace

void TypedOp::malformed(const std::string& message) const {
  throw Error(locate(*module.source, op.start), message);
}

void TypedOp::expectCounts(std::size_t mostOperands, std::size_t resultCount) const {
  if (operands.size() > mostOperands) {
    malformed(fmt::format("{} has {} operands, not {}", op.name, mostOperands, operands.size()));
  }
  if (results.size() != resultCount) {
    malformed(fmt::format("{} has {} results, not {}", op.name, resultCount, results.size()));
  }
}

Types TypedOp::operandsOf(Type::Kind kind) const { return thoseOfKind(operands, kind); }
Types TypedOp::resultsOf(Type::Kind kind) const { return thoseOfKind(results, kind); }

const Type& TypedOp::operand(Type::Kind kind, std::size_t index) const {
  for (const Type* type : operands) {
    if (type->kind == kind && index-- == 0) return *type;
  }
  if (std::ranges::any_of(operands, &Type::isUntold)) {
    throw Undecided{"the dump does not give the types of all its operands"};
  }
  malformed(fmt::format("{} lacks an operand: expected {}", op.name, kindName(kind)));
}

const Type& TypedOp::result(Type::Kind kind, std::size_t index) const {
  if (index < results.size() && results[index]->kind == kind) return *results[index];
  malformed(fmt::format("expected {} as the result of {}", kindName(kind), op.name));
}

std::optional<std::int64_t> TypedOp::constantAt(std::size_t operand) const {
  const Index definer = module.values[op.operands[operand]].op;
  if (definer == kNoIndex || module.ops[definer].name != "arith.constant") return std::nullopt;
  const Token* value = module.ops[definer].attribute("value");
  if (!value || value->kind != TokenKind::Number || !operands[operand]->isInteger()) {
    return std::nullopt;
  }
  return integerOf(module, *value);
}

const Token& TypedOp::required(std::initializer_list<std::string_view> names) const {
  for (const std::string_view name : names) {
    if (const Token* value = op.attribute(name)) return *value;
  }
  malformed(fmt::format("{} lacks its {}", op.name, *names.begin()));
}

std::int64_t TypedOp::axis(std::size_t rank) const {
  const std::int64_t axis = integerOf(module, required({"axis"}));
  demand(axis >= 0 && axis < static_cast<std::int64_t>(rank), "a tensor of rank {} has no axis {}",
         rank, axis);
  return axis;
}

bool TypedOp::flag(std::string_view name, bool otherwise) const {
  const Token* value = op.attribute(name);
  return value ? value->text != "false" : otherwise;
}

ElementType TypedOp::format(std::initializer_list<std::string_view> names) const {
  const Token& value = required(names);
  const std::int64_t number = value.kind == TokenKind::Number ? integerOf(module, value) : -1;
  for (std::size_t i = 0; i < kScaledFormats.size(); ++i) {
    if (value.text == kScaledFormats[i].first || number == static_cast<std::int64_t>(i)) {
      return kScaledFormats[i].second;
    }
  }
  throw Undecided{fmt::format("the format {} is not known", describe(value))};
}

void TypedOp::requireUnless(bool holds, TritonReleases lenient, std::string_view limit) const {
  if (holds || !(writers & lenient).empty()) return;
  refute(fmt::format("in Triton{}, {}",
                     lenient.empty() ? "" : " " + toString(TritonReleases::all() - lenient),
                     limit));
}

bool TypedOp::hasLayouts() const {
  bool known = false;
  bool open = false;
  const Type* plain = nullptr;
  forEachType(*this, [&](const Type& type) {
    if (!type.isTensor() && !type.isMemory()) return;
    known = known || type.state == Type::State::Known;
    open = open || type.state == Type::State::Open;
    if (type.state == Type::State::Plain) plain = &type;
  });
  if (known && plain) {
    refute(plain->brief() + ": it has no encoding, but the op's other types do");
  }
  return known && !open;
}

void TypedOp::checkFit() const {
  forEachType(*this, [&](const Type& type) {
    if (type.state == Type::State::Impossible) malformed(type.problem);
  });
  // Where the module does not say, the first tensor does.
  std::array<std::int64_t, 3> counts{context.lanes, context.warps, context.blocks};
  constexpr std::array<Name, 3> kLevels{kLane, kWarp, kBlock};
  constexpr std::array<std::string_view, 3> kUnits{"threads a warp", "warps", "CTAs"};
  forEachType(*this, [&](const Type& type) {
    if (type.state != Type::State::Unknown) requireLaidOut(type);
    if (!type.layout || type.kind == Type::Kind::Descriptor) return;
    checkTritonLimits(*this, type);
    // Shared memory has no threads, only CTAs.
    for (std::size_t level = type.isTensor() ? 0 : 2; level < counts.size(); ++level) {
      const std::int64_t count = type.layout->inSize(kLevels[level]);
      // Until Triton 3.7, tensor memory's encodings leave out the CTAs that hold copies.
      const bool fewer = counts[level] == 0 || count < counts[level];
      if (type.isInTensorMemory() && fewer && releaseIsIn(TritonReleases::upTo(7))) continue;
      if (counts[level] == 0) counts[level] = count;
      if (count == counts[level]) continue;
      refute(fmt::format("{}: it has {} {}, but the op runs on {}", type.brief(), count,
                         kUnits[level], counts[level]));
    }
  });
  forEachType(*this, requireLaidOut);
}

void requireLaidOut(const Type& type) {
  if (type.state == Type::State::Unknown) throw Undecided{type.brief() + ": " + type.problem};
  if (type.state == Type::State::Misfit) refute(type.brief() + ": " + type.problem);
}

Layout layoutOrRefute(const Transformed& transformed, const std::string& prefix) {
  if (!transformed) refuteIf(transformed.failure(), prefix);
  return transformed.layout();
}

void requireSameElement(const Type& source, const Type& result) {
  demand(source.element == result.element, "the element type changes from {} to {}", source.element,
         result.element);
}

void requireShape(const Type& type, const Shape& shape, std::string_view what) {
  if (type.shape == shape) return;
  refute(fmt::format("{} must be {}, not {}", what, shapeText(shape), shapeText(type.shape)));
}

void requireSameLayout(const Type& one, const Type& other, std::string_view oneIs,
                       std::string_view otherIs) {
  if (mayBeLaidOutAlike(one, other)) return;
  if (one.isTensor() && other.isTensor() && one.layout && other.layout &&
      one.shape == other.shape) {
    refuteOtherBases(*one.layout, *other.layout, oneIs, otherIs);
  }
  refute(differenceOf(one, other, fmt::format("in {}", oneIs), fmt::format("in {}", otherIs)));
}

void requireSameType(const Type& one, const Type& other, std::string_view oneIs,
                     std::string_view otherIs) {
  if (mayBeSame(one, other)) return;
  requireSameLayout(one, other, oneIs, otherIs);
  refute(differenceOf(one, other, fmt::format("in {}", oneIs), fmt::format("in {}", otherIs)));
}

void requireMask(const Type& mask, const Type& of, std::string_view ofIs) {
  requireSameLayout(of, mask, ofIs, "the mask");
  demand(mask.mayHold("i1"), "a mask is of i1, not of {}", mask.element);
}

void requireMutable(const TypedOp& op, const Type& memory) {
  // Triton 3.1 and 3.2 lose the mark in some views.
  demand(memory.isMutable || op.op.name.starts_with("triton_"),
         "the op writes to a buffer that is not mutable");
}

}  // namespace layoutcheck::ttgir
