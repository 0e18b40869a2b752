#include <fmt/format.h>
#include <layoutcheck/ttgir/checks/op_checker.h>
#include <layoutcheck/ttgir/checks/typed_op.h>

#include <algorithm>

namespace layoutcheck::ttgir {
namespace {

/// Passes leave notes on ops. By MLIR's rule these have a dot in their name, but not all do.
bool isPassNote(std::string_view name) {
  constexpr std::string_view kUndotted[] = {
      "OpIdx",         "async_task_id",           "pingpong_2step",      "fastmath",
      "overflowFlags", "always_use_warp_shuffle", "operandSegmentSizes", "[]"};
  return name.find('.') != std::string_view::npos ||
         std::find(std::begin(kUndotted), std::end(kUndotted), name) != std::end(kUndotted);
}

void checkSyntax(const Module& module, const Operation& op, const Obligation& obligation) {
  if (op.stray.kind != TokenKind::End && (op.regions.empty() || op.generic) && !isFunction(op)) {
    throw Error(locate(*module.source, op.stray), "unexpected " + describe(op.stray));
  }
  if (op.operands.size() < static_cast<std::size_t>(obligation.leastOperands)) {
    throw Error(locate(*module.source, op.start),
                fmt::format("{} lacks an operand: it has {}", op.name, op.operands.size()));
  }
}

/// A function and a partition run on threads of their own, and get all values as arguments.
void checkReach(const Module& module, const Operation& op, const Context& context) {
  for (const Index operand : op.operands) {
    const Value& value = module.values[operand];
    if (value.block == kNoIndex) continue;
    const bool outside = module.blocks[value.block].region < context.isolatedRegion;
    const bool later = value.block == op.block && value.op >= &op - module.ops.data();
    if (!outside && !later) continue;
    throw Error(locate(*module.source, op.start),
                fmt::format("{} is defined on line {}, {}", value.name, value.line,
                            later ? "after its use" : "out of this region's reach"));
  }
}

/// All that a finding depends on.
std::string keyOf(const TypedOp& typed) {
  const Operation& op = typed.op;
  const Context& context = typed.context;
  std::string key(op.name);
  const auto append = [&](auto value) {
    key.append(reinterpret_cast<const char*>(&value), sizeof value);
  };
  for (const std::int64_t number : {context.lanes, context.warps, context.blocks}) append(number);
  append(context.pairedCtas.has_value());
  append(context.pairedCtas == true);
  append(context.allocated);
  append(op.generic);
  append(op.leftOfStar);
  append(op.inputs.size());
  for (const Types* types : {&typed.operands, &typed.results}) {
    append(types->size());
    for (const Type* type : *types) append(reinterpret_cast<std::uintptr_t>(type));
  }
  key += context.architecture;
  for (const NamedAttribute& attribute : op.attributes) {
    if (attribute.name.find('.') != std::string_view::npos) continue;
    // Values in brackets are operands, whose types are in the key already.
    if (attribute.value.text.starts_with("[%")) continue;
    key.append("\n").append(attribute.name).append("\n");
    if (attribute.value.kind != TokenKind::Value)
      key += typed.module.aliases.expand(attribute.value);
  }
  return key;
}

void requireKnownAttributes(const Operation& op, const Obligation& obligation) {
  if (obligation.attributes == kAnyAttribute) return;
  const std::string known = fmt::format(" {} ", obligation.attributes);
  for (const NamedAttribute& attribute : op.attributes) {
    if (isPassNote(attribute.name)) continue;
    if (known.find(fmt::format(" {} ", attribute.name)) == std::string::npos) {
      throw Undecided{fmt::format(
          "the attribute '{}' is not known, and may change what the op means", attribute.name)};
    }
  }
}

void requireNoTensorMemory(const TypedOp& typed) {
  for (const Types* types : {&typed.operands, &typed.results}) {
    demand(std::ranges::none_of(*types, &Type::isInTensorMemory), "{} does not reach tensor memory",
           typed.op.name);
  }
}

std::shared_ptr<const Finding> share(Finding finding) {
  static const auto kPlainProof = std::make_shared<const Finding>();
  const bool plain = finding.verdict == Verdict::Proved && finding.message.empty() &&
                     finding.price.details.empty();
  return plain ? kPlainProof : std::make_shared<const Finding>(std::move(finding));
}

std::shared_ptr<const Finding> decide(TypedOp& typed, const KnownOp& known) {
  const Obligation& obligation = *known.obligation;
  try {
    const Result result = judge([&] {
      typed.checkFit();
      if (!known.takesTensorMemory) requireNoTensorMemory(typed);
      requireKnownAttributes(typed.op, obligation);
      obligation.check(typed);
    });
    if (result) return share({Verdict::Proved, typed.note, {}, typed.price});
    return share({result.verdict, result.message, result.counterexample, {}});
  } catch (const Error& error) {
    // Bad text has a place in the dump. Any other error is a limit of ours, and decides nothing.
    if (error.location().known()) throw;
    return share({Verdict::Unknown, error.message(), {}, {}});
  }
}

/// A function only holds ops, and so counts only if its arguments are at fault.
bool hasNothingToProve(const TypedOp& typed) {
  if (isFunction(typed.op)) return true;
  const auto isScalar = [](const Type* type) { return type->isScalar(); };
  return typed.op.shapedTypes.empty() && std::ranges::all_of(typed.operands, isScalar) &&
         std::ranges::all_of(typed.op.successors, [&](const Successor& successor) {
           return std::ranges::all_of(typed.values.of(successor.operands), isScalar);
         });
}

}  // namespace

bool isConversion(std::string_view name) {
  return name == "ttg.convert_layout" || name == "triton_gpu.convert_layout";
}

void OpChecker::enter(const Module& module) {
  module_ = &module;
  types_.enter(module);
  values_.emplace(module, types_);
}

std::shared_ptr<const Finding> OpChecker::check(const Operation& op, const Context& context) {
  checkReach(*module_, op, context);
  const KnownOp* known = findOp(op.name);
  if (!known) return checkUnknown(op);
  const Obligation& obligation = *known->obligation;
  checkSyntax(*module_, op, obligation);
  TypedOp typed{.module = *module_,
                .op = op,
                .context = context,
                .values = *values_,
                .table = types_,
                .priced = priced_,
                .writers = writers_,
                .operands = values_->operandsOf(op, obligation.spelling),
                .results = values_->resultsOf(op, obligation.spelling)};
  std::shared_ptr<const Finding> finding;
  if (known->shared && op.regions.empty()) {
    std::shared_ptr<const Finding>& kept = findings_[keyOf(typed)];
    if (!kept) kept = decide(typed, *known);
    finding = kept;
  } else {
    finding = decide(typed, *known);
  }
  return finding->verdict == Verdict::Proved && hasNothingToProve(typed) ? nullptr : finding;
}

std::shared_ptr<const Finding> OpChecker::checkUnknown(const Operation& op) {
  Types types = values_->of(op.operands);
  types.append(values_->ofSpelled(op.shapedTypes));
  for (const Successor& successor : op.successors) types.append(values_->of(successor.operands));
  for (const Index region : op.regions) {
    types.append(values_->of(module_->entryOf(region).arguments));
  }
  if (std::ranges::none_of(types, &Type::hasEncoding)) return nullptr;
  return share({.verdict = Verdict::Unknown,
                .message = fmt::format("{} is not known, and has a layout", op.name)});
}

}  // namespace layoutcheck::ttgir
