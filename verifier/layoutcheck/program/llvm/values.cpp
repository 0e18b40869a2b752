// Operands, the kernel's parameters, and the variables of its module.
#include <layoutcheck/program/llvm/lowering.h>

#include <fmt/format.h>

#include <cstring>

namespace layoutcheck::program::llvm {
namespace {

constexpr std::int64_t kMostParameterBytes = 1 << 16;
constexpr std::int64_t kMostPrivateBytes = 1 << 17;
constexpr std::int64_t kMostVariableBytes = 1 << 24;
constexpr std::size_t kMostVariables = 128;
/// From this version of the code object on, the implicit arguments describe the grid.
constexpr std::int64_t kFirstVersionWithGrid = 500;

std::int64_t roundedUp(std::int64_t offset, std::int64_t alignment) {
  return (offset + alignment - 1) / alignment * alignment;
}

Scalar parameterTypeOf(const Type& type) {
  return type.is(Type::Kind::Float) ? type.format
                                    : integerType(8 * static_cast<int>(type.bytes), false);
}

/// Clang spells padding, and a class without members, as bytes. A launch gives no field for those.
bool isPadding(const Type& owner, const Type& field) {
  const Type& element = field.is(Type::Kind::Array) ? field.part(0) : field;
  return element.is(Type::Kind::Integer) && element.bits == 8 &&
         (owner.packed ? field.is(Type::Kind::Array) : owner.count == 1 && &element == &field);
}

void listFields(const Type& type, std::int64_t offset, std::vector<ParameterRead>& fields) {
  if (type.kind < Type::Kind::Vector && type.bytes > 0 && type.bytes <= 8)
    fields.push_back({static_cast<std::uint32_t>(offset), parameterTypeOf(type)});
  if (type.kind < Type::Kind::Vector || type.bytes == 0) return;
  for (std::int64_t i = 0; i < type.count; ++i)
    if (type.bitOf(i) % 8 == 0 && !(type.is(Type::Kind::Struct) && isPadding(type, type.part(i))))
      listFields(type.part(i), offset + type.bitOf(i) / 8, fields);
}

/// False if some of it is no plain number.
bool fillConstant(const Operand& value, std::uint8_t* bytes) {
  const Type& type = *value.type;
  switch (value.kind) {
    case Operand::Kind::Zero: return true;
    case Operand::Kind::Number:
      for (int i = 0; i < std::min<std::int64_t>((type.bits + 7) / 8, 8); ++i)
        bytes[i] = static_cast<std::uint8_t>(value.low >> 8 * i);
      return type.bits <= 64;
    case Operand::Kind::Text: std::ranges::copy(unescaped(value.name), bytes); return true;
    case Operand::Kind::List:
    case Operand::Kind::Splat:
      for (std::int64_t i = 0; type.kind >= Type::Kind::Vector && i < type.count; ++i)
        if (type.bitOf(i) % 8 != 0 ||
            !fillConstant(value.items[value.kind == Operand::Kind::List ? i : 0],
                          bytes + type.bitOf(i) / 8))
          return false;
      return type.kind >= Type::Kind::Vector;
    default: return false;
  }
}

}  // namespace

std::vector<Value> Lowering::declareParameters(const Function& function) {
  std::int64_t end = 0;
  for (const Argument& argument : function.arguments) {
    const Type& type = argument.referent != nullptr ? *argument.referent : *argument.type;
    const std::int64_t alignment = argument.referent != nullptr && argument.alignment != 0
                                       ? argument.alignment
                                       : type.alignment;
    const std::int64_t offset = roundedUp(end, alignment);
    end = offset + type.bytes;
    if (end > kMostParameterBytes || alignment > kMostParameterBytes)
      fail(function.position,
           fmt::format("the parameters take over {} bytes", kMostParameterBytes));
    const bool aggregate = type.kind >= Type::Kind::Vector || type.bytes > 8 || type.bytes == 0;
    const std::string_view name = argument.name.substr(0, argument.name.find(".coerce"));
    Parameter& parameter = kernel_.parameters.emplace_back(
        Parameter{.name = name.find_first_not_of("0123456789") != std::string_view::npos
                              ? std::string(name)
                              : fmt::format("{}_param_{}", kernel_.name, kernel_.parameters.size()),
                  .type = aggregate ? Scalar::U8 : parameterTypeOf(type),
                  .aggregate = aggregate,
                  .pointer = type.is(Type::Kind::Pointer) && type.bits == 64,
                  .bytes = static_cast<std::uint32_t>(type.bytes),
                  .alignment = static_cast<std::uint32_t>(alignment),
                  .offset = static_cast<std::uint32_t>(offset)});
    if (aggregate) listFields(type, 0, parameter.reads);
  }

  std::vector<Value> values;
  for (std::size_t i = 0; i < function.arguments.size(); ++i) {
    const Argument& argument = function.arguments[i];
    const Parameter& parameter = kernel_.parameters[i];
    const int size = sizeOf(*argument.type);
    if (argument.type->is(Type::Kind::Pointer) && size != 64)
      throw Unmodelled{"a parameter of type " + argument.type->text()};
    Bits bits;
    if (argument.referent != nullptr)
      bits = literal(windowOf(Space::Parameter) + parameter.offset, size);
    const int bytes = static_cast<int>(std::min(parameter.alignment, 4U));
    for (std::uint32_t at = parameter.offset; bits.size() < size; at += bytes)
      bits += produce(Action::Load, 8 * bytes, {constant(at), constant(0)}, [&](Instruction& load) {
        load.space = Space::Parameter;
        load.bytes = bytes;
      });
    values.push_back({bits.slice(0, size), stemOf(*statement_)});
  }
  return values;
}

Bits Lowering::addressOfVariable(std::uint32_t variable, int size) {
  const Words address = {preset(Preset::Kind::AddressLow, variable),
                         preset(Preset::Kind::AddressHigh, variable)};
  return {address, size};
}

Bits Lowering::packet(Variable::Packet which) {
  if (which == Variable::Packet::Implicit &&
      metadata_.flag("code_object_version").value_or(0) < kFirstVersionWithGrid)
    which = Variable::Packet::OldImplicit;
  std::vector<Variable>& all = body().variables;
  const auto variable =
      static_cast<std::uint32_t>(std::ranges::find(all, which, &Variable::packet) - all.begin());
  const bool dispatches = which == Variable::Packet::Dispatch;
  if (variable == all.size())
    all.push_back({.name = dispatches ? "the dispatch packet" : "the implicit arguments",
                   .space = Space::Global,
                   .bytes = dispatches ? 64 : 256,
                   .packet = which});
  return addressOfVariable(variable, 64);
}

Value Lowering::addressOf(const Operand& name) {
  const auto entry = module_.globals.find(name.name);
  if (entry == module_.globals.end()) {
    if (!module_.functions.contains(name.name) && !module_.aliases.contains(name.name))
      fail(name.position, fmt::format("there is no @{:.40}", name.name));
    throw Unmodelled{fmt::format("the address of '{:.100}'", name.name)};
  }
  const Global& global = entry->second;
  if (!name.type->is(Type::Kind::Pointer) || name.type->space != global.space)
    fail(name.position, fmt::format("@{:.40} lies in address space {}", name.name, global.space));
  if (!variables_.contains(name.name)) {
    Variable variable{.name = std::string(name.name),
                      .space = global.space == kLds ? Space::Shared : Space::Global,
                      .bytes = global.type->bytes,
                      .alignment = global.alignment};
    if ((global.space != kLds && name.type->bits != 64) || variable.bytes > kMostVariableBytes ||
        variable.alignment > kMostVariableBytes || variables_.size() == kMostVariables ||
        global.type->is(Type::Kind::Other))
      throw Unmodelled{fmt::format("the variable '{:.100}'", name.name)};
    spend(variable.bytes / 16);
    if (global.space == kLds && variable.bytes == 0) {
      variable.dynamic = kernel_.usesDynamicShared = true;
    } else if (global.space == kLds) {
      variable.offset = roundedUp(kernel_.staticSharedBytes, variable.alignment);
      kernel_.staticSharedBytes = variable.offset + variable.bytes;
    } else if (global.constant && global.initialiser) {
      variable.contents.emplace(variable.bytes);
      if (!fillConstant(*global.initialiser, variable.contents->data())) variable.contents.reset();
    } else if (const auto version = metadata_.flag("code_object_version");
               version && name.name == "__oclc_ABI_version" && variable.bytes == 4) {
      variable.contents.emplace(variable.bytes);
      std::memcpy(variable.contents->data(), &*version, 4);
    }
    variables_[name.name] = body().variables.size();
    body().variables.push_back(std::move(variable));
  }
  const std::uint32_t variable = variables_[name.name];
  // Dynamic arrays are all one.
  return {addressOfVariable(variable, sizeOf(*name.type)),
          0x85ebca6bU * (body().variables[variable].dynamic ? 1 : 2 + variable)};
}

Bits Lowering::constantBits(const Operand& source) {
  const Type& type = *source.type;
  const int size = sizeOf(type);
  spend(size / 32);
  Bits bits;
  switch (source.kind) {
    case Operand::Kind::Number:
      if (size <= 64) return literal(source.low, size);
      return signExtended(literal(source.low, 64) + literal(source.high, 64), size);
    case Operand::Kind::Zero: return zeros(size);
    case Operand::Kind::Text:
      for (const char byte : unescaped(source.name)) bits += literal(byte, 8);
      return bits.slice(0, size);
    case Operand::Kind::Splat:
      for (const Bits item = read(source.items[0]).bits; bits.size() < size;) bits += item;
      return bits;
    case Operand::Kind::List:
      for (std::size_t i = 0; i < source.items.size(); ++i) {
        bits += undefined(static_cast<int>(type.bitOf(i)) - bits.size());
        bits += read(source.items[i]).bits;
      }
      return bits + undefined(size - bits.size());
    default: return undefined(size);
  }
}

Value Lowering::read(const Operand& source) {
  if (source.kind == Operand::Kind::Global) return addressOf(source);
  if (source.kind == Operand::Kind::Expression) return evaluate(*source.expression);
  if (source.kind != Operand::Kind::Local) return {constantBits(source)};
  const Frame& frame = frames_.back();
  if (!frame.values[source.local])
    fail(source.position, fmt::format("%{:.40} is used before it has a value", source.name));
  const Statement* definition = frame.outline->definitions[source.local];
  const Type* type =
      definition != nullptr ? definition->type : frame.function->arguments[source.local].type;
  // An instruction that we do not know has no type, and what is not modelled has no bits.
  if (type != source.type && !type->is(Type::Kind::Other))
    fail(source.position, fmt::format("%{:.40} has the type {}", source.name, type->text()));
  const Value& value = *frame.values[source.local];
  spend(std::ssize(value.bits.runs()) / 4);
  return value.bits.size() == source.type->bits ? value : Value{undefined(sizeOf(*source.type))};
}

const Statement* Lowering::definitionOf(const Operand& source) const {
  return source.kind == Operand::Kind::Local ? frames_.back().outline->definitions[source.local]
                                             : nullptr;
}

const std::vector<Register>* Lowering::variableAt(const Operand& pointer) const {
  if (pointer.kind != Operand::Kind::Local) return nullptr;
  const Frame& frame = frames_.back();
  const auto variable = frame.variables.find(frame.outline->variables[pointer.local]);
  return variable == frame.variables.end() ? nullptr : &variable->second;
}

Allocation Lowering::allocate(std::int64_t bytes, std::int64_t alignment) {
  const std::int64_t start = roundedUp(stackBytes_, alignment);
  if (start + bytes > kMostPrivateBytes)
    throw Unmodelled{fmt::format("private memory of over {} bytes", kMostPrivateBytes)};
  stackBytes_ = start + bytes;
  body().localBytes = std::max(body().localBytes, stackBytes_);
  return {start, bytes};
}

/// A hash that is linear in the values that it cannot look into, and blind to constant terms.
std::uint32_t Lowering::stemOf(const Statement& statement) {
  const std::vector<Operand>& operands = statement.operands;
  const auto of = [&](const Operand& operand) {
    return operand.kind == Operand::Kind::Number ? 0 : read(operand).stem;
  };
  const std::string_view opcode = statement.opcode;
  const bool isPlain = statement.type != nullptr && (statement.type->is(Type::Kind::Integer) ||
                                                     statement.type->is(Type::Kind::Pointer));
  // Constant expressions are read once, since they nest.
  const auto isLocal = [](const Operand& each) { return each.kind != Operand::Kind::Expression; };
  if (isPlain && std::ranges::all_of(operands, isLocal)) {
    if (opcode == "add" || (opcode == "or" && statement.has("disjoint")))
      return of(operands[0]) + of(operands[1]);
    if (opcode == "sub") return of(operands[0]) - of(operands[1]);
    if ((opcode == "mul" || opcode == "shl") && operands[1].kind == Operand::Kind::Number)
      return of(operands[0]) * static_cast<std::uint32_t>(
                                   opcode == "mul" ? operands[1].low : 1U << operands[1].low % 32);
    if (opcode == "zext" || opcode == "sext" || opcode == "bitcast" || opcode == "addrspacecast")
      return of(operands[0]);
    if (opcode == "getelementptr") {
      std::uint32_t stem = of(operands[0]);
      const Type* type = statement.pointee;
      for (std::size_t i = 1; i < operands.size(); ++i) {
        if (i > 1) type = &type->part(static_cast<std::int64_t>(operands[i].low));
        stem += of(operands[i]) * static_cast<std::uint32_t>(type->bytes);
      }
      return stem;
    }
  }
  const std::uint32_t fresh = ++stems_ * 0x9e3779b1U;
  return (fresh ^ fresh >> 15) * 0x2c1b3c6dU;
}

std::optional<Allocation> Lowering::allocationOf(const Statement& statement, const Bits& result) {
  if (statement.opcode == "alloca") {
    const auto start = static_cast<std::int64_t>(valueOf(result.slice(0, 32)).value_or(0));
    return Allocation{start, stackBytes_ - start};
  }
  const bool derives = statement.opcode == "getelementptr" || statement.opcode == "bitcast" ||
                       statement.opcode == "addrspacecast";
  return derives && statement.operands[0].kind == Operand::Kind::Local
             ? read(statement.operands[0]).allocation
             : std::nullopt;
}

}  // namespace layoutcheck::program::llvm
