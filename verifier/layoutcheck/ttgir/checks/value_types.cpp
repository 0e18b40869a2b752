#include <fmt/format.h>
#include <layoutcheck/ttgir/checks/value_types.h>

#include <algorithm>
#include <numeric>

namespace layoutcheck::ttgir {
namespace {

bool isMask(const Type& type) { return type.isTensor() && type.element == "i1"; }

/// Until Triton 3.8 only the yield of a warp group spells the types of its results.
bool leavesResultsOut(const Operation& op) {
  return op.name == "nvws.warp_group" && !op.generic && op.outputs.empty();
}

}  // namespace

ValueTypes::ValueTypes(const Module& module, TypeTable& table)
    : module_(module), table_(table), byValue_(module.values.size(), &Type::untold()) {
  for (std::size_t value = 0; value < module.values.size(); ++value) {
    const Token& type = module.values[value].type;
    if (type.kind != TokenKind::End) byValue_[value] = &table.of(type);
  }
  for (const Operation& op : module.ops) {
    typeResults(op);
    if (op.generic) continue;
    // A loop's custom form gives its arguments no types of their own.
    if (op.name == "scf.while") typeArguments(op, 0, op.inputs);
    if (op.name == "scf.for") typeArguments(op, 1, op.outputs);
    if (op.name == "nvws.warp_group.yield") typeResultsOfGroup(op);
  }
}

void ValueTypes::typeResultsOfGroup(const Operation& yield) {
  const Operation* group = module_.parentOf(yield);
  if (!group || !leavesResultsOut(*group) || module_.regionOf(yield) != group->regions[0]) return;
  for (std::size_t i = 0; i < std::min(group->results.size(), yield.inputs.size()); ++i) {
    byValue_[group->results[i]] = &table_.of(yield.inputs[i]);
  }
}

void ValueTypes::typeArguments(const Operation& op, std::size_t counters,
                               std::span<const Token> types) {
  if (op.regions.empty()) return;
  const std::vector<Index>& arguments = module_.entryOf(op.regions[0]).arguments;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const bool listed = i >= counters && i - counters < types.size();
    byValue_[arguments[i]] = listed ? &table_.of(types[i - counters]) : &Type::someScalar();
  }
}

void ValueTypes::typeResults(const Operation& op) {
  if (op.results.empty()) return;
  const KnownOp* known = findOp(op.name);
  const bool arrow = op.generic || op.outputs.size() == op.results.size();
  for (std::size_t i = 0; i < op.results.size(); ++i) {
    const Type*& type = byValue_[op.results[i]];
    if (known || arrow) {
      type = &resultOf(op, known ? known->obligation->spelling : Spelling::Arrow, i,
                       op.results.size());
      // After a copy's arrow stands its destination, and the result is a token.
      const bool mayBeDestination =
          !known && !op.generic && !type->isTensor() && type->hasEncoding();
      if (mayBeDestination) type = &Type::untold();
    } else if (std::ranges::none_of(op.shapedTypes, [&](const Token& token) {
                 return table_.of(token).hasEncoding();
               })) {
      // The op is counted as unchecked, so nothing may take its result for a layout.
      type = op.shapedTypes.empty() ? &Type::someScalar() : &Type::untoldPlain();
    }
  }
}

const Type& ValueTypes::resultOf(const Operation& op, Spelling spelling, std::size_t index,
                                 std::size_t count) const {
  if (op.generic || spelling == Spelling::AnyOrder) spelling = Spelling::Arrow;
  if (spelling == Spelling::SecondIsToken) {
    const bool hasToken = count > op.outputs.size();
    if (hasToken && index == 1) return Type::someScalar();
    if (hasToken && index > 1) --index;
    spelling = Spelling::Arrow;
  }
  const bool afterArrow =
      spelling == Spelling::Arrow || (spelling == Spelling::ResultsOnly && !op.outputs.empty());
  const std::vector<Token>& types = afterArrow ? op.outputs : op.inputs;
  if (types.empty() || spelling == Spelling::Destination) return Type::someScalar();
  const std::size_t last = types.size() - 1;
  switch (spelling) {
    case Spelling::LastTypes:
    case Spelling::ResultsOnly: return table_.of(types[last - std::min(last, count - 1 - index)]);
    case Spelling::Predicate: return table_.withElement(table_.of(types[0]), "i1");
    case Spelling::Pointee: return table_.pointeeOf(table_.of(types[0]));
    case Spelling::Element: return table_.named(table_.of(types[0]).element);
    case Spelling::Descriptor: return table_.asDescriptor(types[last]);
    // A split spells the type of its two results once.
    default: return table_.of(types[std::min(index, last)]);
  }
}

Types ValueTypes::of(std::span<const Index> values) const {
  Types types;
  for (const Index value : values) types.push_back(byValue_[value]);
  return types;
}

Types ValueTypes::ofSpelled(std::span<const Token> tokens) const {
  Types types;
  for (const Token& token : tokens) types.push_back(&table_.of(token));
  return types;
}

void ValueTypes::matchUse(Index value, const Type*& type, const Token& spelled) const {
  const Type& used = table_.of(spelled);
  if (!mayBeSame(*type, used)) {
    const Value& defined = module_.values[value];
    throw Error(locate(*module_.source, spelled),
                fmt::format("{} is not what this op takes it for: {}, on line {}", defined.name,
                            differenceOf(*type, used, "as defined", "here"), defined.line));
  }
  type = &used;
}

Types ValueTypes::listedWith(std::span<const Index> values, std::span<const Token> spelled) const {
  Types types = of(values);
  for (std::size_t i = 0; i < std::min(values.size(), spelled.size()); ++i) {
    matchUse(values[i], types[i], spelled[i]);
  }
  return types;
}

Types ValueTypes::operandsOf(const Operation& op, Spelling spelling) const {
  if (isFunction(op)) return {};
  if (op.generic) {
    if (op.inputs.size() == op.operands.size()) {
      return listedWith(op.operands, op.inputs);
    }
    throw Error(locate(*module_.source, op.start),
                fmt::format("{} has {} operands, but its signature has {} types for them", op.name,
                            op.operands.size(), op.inputs.size()));
  }
  Types types = of(op.operands);
  if (spelling == Spelling::ResultsOnly || spelling == Spelling::Descriptor) return types;
  const bool inOrder = spelling != Spelling::Destination && spelling != Spelling::AnyOrder;
  if (inOrder && op.inputs.size() == types.size()) return listedWith(op.operands, op.inputs);
  // Without definitions, only the order of the text says whose a type is.
  if (inOrder || op.inputs.size() == 1 || std::ranges::none_of(types, &Type::isUntold)) {
    matchByKind(op, spelling, types);
  }
  return types;
}

void ValueTypes::matchByKind(const Operation& op, Spelling spelling, Types& types) const {
  std::vector<std::size_t> open(types.size());
  std::iota(open.rbegin(), open.rend(), 0);
  // A select's condition has a type only if it is a tensor.
  if (spelling == Spelling::LastTypes && op.inputs.size() == 1 && !open.empty()) open.pop_back();
  bool masksFollow = false;
  const auto match = [&](const Token& token) {
    const Type& spelled = table_.of(token);
    // The custom form leaves out many scalars' types, so the others' places are not known.
    if (spelled.kind == Type::Kind::Other) return;
    const auto place = std::find_if(open.rbegin(), open.rend(), [&](std::size_t at) {
      const Type& type = *types[at];
      if (spelling == Spelling::AnyOrder) return mayBeSame(type, spelled);
      return type.isUntold() || (type.kind == spelled.kind && !(masksFollow && isMask(type)));
    });
    if (place == open.rend()) {
      throw Error(locate(*module_.source, token),
                  fmt::format("no operand of {} is defined as {}", op.name, describe(token)));
    }
    matchUse(op.operands[*place], types[*place], token);
    open.erase(std::next(place).base());
    // A copy spells the types of its addresses and its default, but not of the mask between them.
    masksFollow = masksFollow || (spelling == Spelling::Destination && spelled.isTensor());
  };
  // A destination comes before a barrier among the operands, but after it among the types.
  const bool destination = spelling == Spelling::Destination;
  const bool destinationFirst = destination && op.inputs.size() > 1;
  if (destinationFirst) std::ranges::for_each(op.outputs, match);
  std::ranges::for_each(op.inputs, match);
  if (destination && !destinationFirst) std::ranges::for_each(op.outputs, match);
}

Types ValueTypes::resultsOf(const Operation& op, Spelling spelling) const {
  if (isFunction(op)) return {};
  if (leavesResultsOut(op)) return of(op.results);
  if (spelling == Spelling::SecondIsToken && op.results.size() != op.outputs.size() + 1) {
    spelling = Spelling::Arrow;
  }
  if (!op.generic && spelling != Spelling::Arrow && spelling != Spelling::AnyOrder) {
    const bool unnamed =
        op.results.empty() && !op.inputs.empty() && spelling != Spelling::Destination;
    return unnamed ? Types{&resultOf(op, spelling, 0, 1)} : of(op.results);
  }
  Types types = ofSpelled(op.outputs);
  if (op.name == "tt.split" && types.size() == 1) types.push_back(types[0]);
  if (op.results.empty() || op.results.size() == types.size()) return types;
  throw Error(locate(*module_.source, op.start),
              fmt::format("{} names {} results, but its signature has {}", op.name,
                          op.results.size(), types.size()));
}

}  // namespace layoutcheck::ttgir
