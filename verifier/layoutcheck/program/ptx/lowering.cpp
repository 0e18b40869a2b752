// Walks a kernel's statements, and inlines its calls.
#include <layoutcheck/program/ptx/lowering.h>

#include <layoutcheck/program/polling.h>

#include <fmt/format.h>

#include <algorithm>

namespace layoutcheck::program::ptx {

namespace {

constexpr std::size_t kMostLines = std::size_t{1} << 21;
constexpr std::size_t kMostCallDepth = 64;
constexpr std::int64_t kMostParameterBytes = 32764;

Lowerer findLowerer(std::string_view mnemonic) {
  static const auto kLowerers = [] {
    std::unordered_map<std::string_view, Lowerer> lowerers;
    for (const auto table :
         {arithmeticMnemonics, bitMnemonics, comparisonMnemonics, moveMnemonics, controlMnemonics,
          warpMnemonics, memoryMnemonics, copyMnemonics, barrierMnemonics, productMnemonics,
          wmmaMnemonics, tensorMemoryMnemonics})
      for (const Mnemonic& row : table()) lowerers[row.name] = row.lower;
    return lowerers;
  }();
  const auto found = kLowerers.find(mnemonic);
  if (found == kLowerers.end()) throw Unmodelled{};
  return found->second;
}

bool mentions(const Operand& operand, std::string_view name) {
  return operand.name == name ||
         std::ranges::any_of(operand.items, [&](auto& item) { return mentions(item, name); });
}

}  // namespace

Lowering::Lowering(const Source& source, const Module& module, Kernel& kernel)
    : source_(source), module_(module), kernel_(kernel) {}

void Lowering::lower(const Source& source, const Module& module, const Function& function,
                     Kernel& kernel) {
  Lowering lowering(source, module, kernel);
  lowering.body().file = source.name();
  lowering.body().lines.push_back({.instruction = ".entry", .number = function.position.line});
  for (const Declaration& variable : module.variables)
    lowering.declare(variable, lowering.moduleNames_);
  lowering.frames_.push_back({.function = &function, .scopes = {Names{}}});
  lowering.declareParameters(function);
  lowering.lowerBlock(*function.body);
  lowering.packSharedVariables();
  Body body = std::move(lowering).finish();
  findSpinLoops(body);
  kernel.body = std::make_shared<const Body>(std::move(body));
}

void Lowering::fail(Position position, const std::string& message) const {
  throw Error(source_.locate(position.offset, position.line), message);
}

void Lowering::declareParameters(const Function& function) {
  std::int64_t end = 0;
  for (const Declaration& declaration : function.parameters) {
    const std::int64_t alignment = alignmentOf(declaration);
    const std::int64_t offset = (end + alignment - 1) / alignment * alignment;
    end = offset + bytesOf(declaration);
    if (declaration.space != Space::Parameter)
      fail(declaration.position, "a kernel's parameters must be in .param");
    if (end > kMostParameterBytes)
      fail(declaration.position,
           fmt::format("a kernel's parameters may take at most {} bytes", kMostParameterBytes));
    const Type type = typeOf(declaration);
    const bool aggregate = declaration.elements || declaration.vector * type.count > 1;
    kernel_.parameters.push_back({.name = std::string(declaration.name),
                                  .type = aggregate ? Scalar::U8 : type.scalar,
                                  .aggregate = aggregate,
                                  .pointer = declaration.pointer,
                                  .bytes = static_cast<std::uint32_t>(end - offset),
                                  .alignment = static_cast<std::uint32_t>(alignment),
                                  .offset = static_cast<std::uint32_t>(offset)});
    frames_.back().scopes.back().symbols[declaration.name] = {
        .kind = Symbol::Kind::Fixed, .space = Space::Parameter, .value = offset};
  }
}

void Lowering::lowerBlock(const Block& block) {
  Names& names = frames_.back().scopes.emplace_back();
  const std::int64_t stackBefore = stackBytes_;
  for (const Statement& statement : block)
    if (const auto* label = std::get_if<ptx::Label>(&statement)) {
      const Symbol symbol{.kind = Symbol::Kind::Label, .value = newLabel(), .label = label};
      if (!names.symbols.emplace(label->name, symbol).second)
        fail(label->position, fmt::format("the label '{}' stands twice in one scope", label->name));
    }
  for (const Statement& statement : block) {
    if (const auto* command = std::get_if<Command>(&statement))
      lowerCommand(*command);
    else if (const auto* declaration = std::get_if<Declaration>(&statement))
      declare(*declaration, names);
    else if (const auto* label = std::get_if<ptx::Label>(&statement))
      place(names.symbols.at(label->name).value);
    else
      lowerBlock(std::get<Block>(statement));
  }
  stackBytes_ = stackBefore;
  for (const auto& [name, symbol] : names.symbols) parameterPointers_.erase(&symbol);
  frames_.back().scopes.pop_back();
}

void Lowering::startLine(const Command& command) {
  if (body().lines.size() >= kMostLines)
    fail(command.position,
         fmt::format("with its calls inlined, the kernel has over {} instructions", kMostLines));
  command_ = &command;
  Line line{.instruction = command.opcode, .number = command.position.line};
  if (const auto file = module_.files.find(command.source.file); file != module_.files.end()) {
    const auto [entry, isNew] = sourceFiles_.try_emplace(file->first, sourceFiles_.size());
    if (isNew) body().sourceFiles.push_back(file->second);
    line.sourceFile = entry->second;
    line.sourceLine = command.source.line;
    line.sourceColumn = command.source.column;
  }
  beginLine(std::move(line));
}

void Lowering::lowerCommand(const Command& command) {
  if (command.guard) {
    Register predicate = registersOf(*command.guard, 1).front();
    if (!command.operands.empty() && mentions(command.operands[0], command.guard->name)) {
      // The line may take several instructions, and all obey the guard's old value.
      startLine(command);
      const Register copy = newRegister();
      move(copy, predicate);
      endLine();
      predicate = copy;
    }
    guard(predicate, command.guard->negated);
  }
  startLine(command);
  try {
    Modifiers modifiers(command.opcode);
    findLowerer(modifiers.mnemonic())(*this, modifiers);
    if (!modifiers.left().empty())
      throw Unmodelled{
          fmt::format("the modifier '.{}' of '{}'", modifiers.left().front(), command.opcode)};
  } catch (const Unmodelled& unmodelled) {
    restartLine();
    emit(Action::Unmodelled).immediate = std::ssize(body().unmodelled);
    body().unmodelled.push_back(unmodelled.what.empty()
                                    ? fmt::format("the instruction '{}'", command.opcode)
                                    : unmodelled.what);
  }
  endLine();
}

void Lowering::emitReturn() {
  if (frames_.size() == 1)
    emit(Action::Exit);
  else
    jump(frames_.back().end);
}

void Lowering::emitCall() {
  std::span<const Operand> rest = command_->operands;
  const auto takeList = [&]() -> std::span<const Operand> {
    if (rest.empty() || rest.front().kind != Operand::Kind::List) return {};
    const Operand& list = rest.front();
    rest = rest.subspan(1);
    return list.items;
  };
  const std::span<const Operand> results = takeList();
  if (rest.empty()) fail(command_->position, "a call needs a function");
  const Operand& name = rest.front();
  rest = rest.subspan(1);
  const std::span<const Operand> arguments = takeList();
  if (!rest.empty()) throw Unmodelled{"an indirect call"};

  if (name.name == "__assertfail") {
    emit(Action::Trap);
    return;
  }
  // It changes nothing that the kernel can read, and its result stays undefined.
  if (name.name == "vprintf") return;
  const auto callee = std::ranges::find_if(module_.functions, [&](const Function& function) {
    return function.name == name.name && function.body && !function.isKernel;
  });
  if (callee == module_.functions.end())
    throw Unmodelled{fmt::format("the external function '{}'", name.name)};
  if (frames_.size() > kMostCallDepth || std::ranges::count(frames_, &*callee, &Frame::function))
    throw Unmodelled{fmt::format("the recursive call of '{}'", name.name)};
  if (results.size() != callee->results.size() || arguments.size() != callee->parameters.size())
    fail(name.position, fmt::format("'{}' has {} parameters and {} results", name.name,
                                    callee->parameters.size(), callee->results.size()));
  inlineCall(*callee, results, arguments);
}

/// A parameter in memory becomes another name for the caller's variable. One in a register is
/// copied.
void Lowering::inlineCall(const Function& callee, std::span<const Operand> results,
                          std::span<const Operand> arguments) {
  const Command& call = *command_;
  Names names;
  std::vector<std::pair<Register, Register>> returned;
  const auto bind = [&](const Declaration& formal, const Operand& actual, bool isResult) {
    if (formal.space) {
      const Symbol* variable = actual.kind == Operand::Kind::Name ? find(actual.name) : nullptr;
      if (variable == nullptr || variable->space != Space::Local)
        throw Unmodelled{"a call that passes a register for a .param"};
      names.symbols[formal.name] = *variable;
      return;
    }
    const Scalar type = typeOf(formal).scalar;
    const std::vector<Register> outer =
        isResult ? registersOf(actual, bitsOf(type)) : readVector(actual, 1, type);
    names.symbols[formal.name] = {.bits = bitsOf(type), .first = body().registers};
    for (const Register word : outer)
      isResult ? void(returned.emplace_back(word, newRegister())) : move(newRegister(), word);
  };
  for (std::size_t i = 0; i < results.size(); ++i) bind(callee.results[i], results[i], true);
  for (std::size_t i = 0; i < arguments.size(); ++i)
    bind(callee.parameters[i], arguments[i], false);

  const Label after = newLabel();
  if (call.guard) {
    guard(registersOf(*call.guard, 1).front(), !call.guard->negated);
    jump(after);
  }
  endLine();
  frames_.push_back({.function = &callee, .scopes = {std::move(names)}, .end = newLabel()});
  lowerBlock(*callee.body);
  place(frames_.back().end);
  frames_.pop_back();
  startLine(call);
  for (const auto& [outer, inner] : returned) move(outer, inner);
  endLine();
  place(after);
  startLine(call);
}

void Lowering::expectOperands(int least, int most) const {
  if (operandCount() >= least && operandCount() <= most) return;
  fail(command_->position,
       fmt::format("'{}' takes {} operands, but has {}", opcode(),
                   least == most ? fmt::to_string(least) : fmt::format("{} to {}", least, most),
                   operandCount()));
}

Register Lowering::carry() {
  if (carry_ == kNoRegister) carry_ = newRegister();
  return carry_;
}

std::shared_ptr<const Fragment> Lowering::intern(Fragment fragment) {
  for (const std::shared_ptr<const Fragment>& known : fragments_)
    if (*known == fragment) return known;
  return fragments_.emplace_back(std::make_shared<const Fragment>(std::move(fragment)));
}

}  // namespace layoutcheck::program::ptx
