#include <layoutcheck/program/llvm/lowering.h>
#include <layoutcheck/program/llvm/passes.h>

#include <fmt/format.h>

#include <unordered_map>
#include <utility>

namespace layoutcheck::program::llvm {
namespace {

constexpr std::int64_t kMostWork = 30'000'000;
constexpr std::int64_t kWorkOfAnInstruction = 15;
constexpr std::int64_t kMostValueBits = 1 << 15;

/// "v4f32", "p3", "i32": how the name of an overloaded intrinsic tells a type.
bool namesAType(std::string_view word) {
  const std::size_t digits = word.starts_with("bf") ? 2 : 1;
  return word.size() > digits && word[digits] >= '0' && word[digits] <= '9' &&
         (digits == 2 || std::string_view("ifpv").find(word[0]) != std::string_view::npos);
}

/// The meaning of an opcode or a callee, and the name without its types.
std::pair<Lowerer, std::string_view> findMeaning(std::string_view name) {
  static const auto kMeanings = [] {
    std::unordered_map<std::string_view, Lowerer> all;
    for (const auto table :
         {integerMeanings, floatMeanings, vectorMeanings, memoryMeanings, geometryMeanings,
          laneMeanings, bufferMeanings, waitMeanings, productMeanings, conversionMeanings})
      for (const Meaning& meaning : table()) all.emplace(meaning.name, meaning.lower);
    return all;
  }();
  for (std::string_view stem = name;;) {
    if (const auto known = kMeanings.find(stem); known != kMeanings.end())
      return {known->second, stem};
    const std::size_t last = stem.rfind(stem.starts_with("__oc") ? '_' : '.');
    if (last == std::string_view::npos || !namesAType(stem.substr(last + 1))) break;
    stem = stem.substr(0, last);
  }
  for (std::size_t dot = name.size(); (dot = name.substr(0, dot).rfind('.')) != name.npos;)
    if (const auto known = kMeanings.find(name.substr(0, dot + 1)); known != kMeanings.end())
      return {known->second, name};
  return {nullptr, name};
}

/// "load <4 x float>", "mfma.f32.16x16x16f16".
std::string titleOf(const Statement& statement) {
  if (statement.opcode == "load") return "load " + statement.type->text();
  if (statement.opcode == "store") return "store " + statement.operands[0].type->text();
  if (statement.opcode == "atomicrmw")
    return fmt::format("atomicrmw {:.20}", statement.operation());
  if (statement.assembly) return "asm";
  std::string_view name = statement.callee.empty() ? statement.opcode : statement.callee;
  if (name.starts_with("llvm.amdgcn.")) name.remove_prefix(std::size("llvm.amdgcn"));
  return std::string(name.substr(0, 100));
}

}  // namespace

Lowering::Lowering(const Source& source, const Module& module, Kernel& kernel)
    : source_(source), module_(module), kernel_(kernel), metadata_(source, module) {}

void Lowering::lower(const Source& source, const Module& module, const Function& function,
                     int lanes, Kernel& kernel) {
  Lowering code(source, module, kernel);
  code.body().file = source.name();
  code.body().lanes = lanes;
  code.body().lockstep = true;
  if (const auto scope = function.metadata.find("dbg"); scope != function.metadata.end())
    code.kernelFile_ = code.metadata_.fileOf(scope->second);
  const Statement entry{.opcode = "define", .position = function.position};
  code.statement_ = &entry;
  code.startLine(entry);
  try {
    std::vector<Value> arguments = code.declareParameters(function);
    const auto cluster = function.attributes.find("amdgpu-cluster-dims");
    if (cluster != function.attributes.end() && cluster->second != "1,1,1" &&
        cluster->second != "0,0,0")
      throw Unmodelled{"a cluster of workgroups"};
    code.lowerFunction(function, std::move(arguments));
  } catch (Unmodelled& unmodelled) {
    code.emitUnmodelled(std::move(unmodelled.what));
  }
  Body body = std::move(code).finish();
  recogniseIdioms(body);
  dropUnusedResults(body);
  findSettledLoads(body, kernel.target);
  kernel.body = std::make_shared<const Body>(std::move(body));
}

void Lowering::fail(Position position, const std::string& message) const {
  throw Error(source_.locate(position.offset, position.line), message);
}

void Lowering::spend(std::int64_t work) {
  spent_ += work;
  if (spent_ + kWorkOfAnInstruction * std::ssize(body().instructions) +
          std::ssize(body().operands) >
      kMostWork)
    fail(statement_->position,
         "the kernel is too large, with its calls inlined and its vectors split");
}

int Lowering::sizeOf(const Type& type) {
  if (type.bits > kMostValueBits)
    throw Unmodelled{fmt::format("a value of over {} bytes", kMostValueBits / 8)};
  return static_cast<int>(type.bits);
}

std::vector<Register> Lowering::newVariable(const Type& type) {
  std::vector<Register> variable((sizeOf(type) + 31) / 32);
  spend(std::ssize(variable));
  for (Register& each : variable) each = newRegister();
  return variable;
}

void Lowering::startAt(Label label) {
  place(label);
  forgetPacked();
  matched.clear();
}

void Lowering::startLine(const Statement& statement) {
  location_ = metadata_.locate(statement.location, kernelFile_);
  if (isInCall() && location_.file != kernelFile_) location_ = frames_.back().caller;
  Line line{.instruction = titleOf(statement), .number = statement.position.line};
  if (location_.known()) {
    const auto [entry, isNew] = sourceFiles_.try_emplace(location_.file, sourceFiles_.size());
    if (isNew) body().sourceFiles.push_back(location_.file);
    line.sourceFile = entry->second;
    line.sourceLine = location_.line;
    line.sourceColumn = location_.column;
  }
  // Most lines emit nothing.
  if (!body().lines.empty() && lineStart_ == body().instructions.size()) body().lines.pop_back();
  lineStart_ = body().instructions.size();
  beginLine(std::move(line));
}

void Lowering::emitUnmodelled(std::string what) {
  emit(Action::Unmodelled).immediate = std::ssize(body().unmodelled);
  body().unmodelled.push_back(std::move(what));
}

void Lowering::giveUpIf(const Bits& condition, std::string what) {
  if (valueOf(condition) == 0) return;
  guard(word(condition), false);
  emitUnmodelled(std::move(what));
  guard(kNoRegister, false);
}

Value Lowering::evaluate(const Statement& statement) {
  const bool calls = statement.opcode == "call";
  const auto [lowerer, name] = findMeaning(calls ? statement.callee : statement.opcode);
  const Statement* const outer = std::exchange(statement_, &statement);
  const std::string_view outerName = std::exchange(name_, name);
  const int size = sizeOf(*statement.type);
  const auto alias = module_.aliases.find(name);
  const auto callee = module_.functions.find(alias == module_.aliases.end() ? name : alias->second);
  const bool isDefined =
      calls && callee != module_.functions.end() && !callee->second.blocks.empty();
  Value value;
  if (statement.assembly)
    value.bits = lowerAssembly(*this);
  else if (lowerer != nullptr && calls == (name.starts_with("llvm.") || name.starts_with("__")))
    value.bits = lowerer(*this);
  else if (isDefined)
    value.bits = lowerCall(callee->second);
  else
    throw Unmodelled{calls && name.empty() ? "a call through a pointer" : ""};
  if (value.bits.size() != size) throw Unmodelled{};
  value.stem = stemOf(statement);
  value.allocation = allocationOf(statement, value.bits);
  statement_ = outer;
  name_ = outerName;
  return value;
}

void Lowering::lowerStatement(const Statement& statement) {
  statement_ = &statement;
  startLine(statement);
  Frame& frame = frames_.back();
  const bool hasResult = statement.result != Statement::kNoResult;
  try {
    if (const int variable = hasResult ? frame.outline->variables[statement.result] : -1;
        variable != Outline::kNowhere) {
      if (variable != statement.result) return;
      for (const Register each : frame.variables[variable] = newVariable(*statement.pointee))
        move(each, word(undefined(32)));
      return;
    }
    Value value = evaluate(statement);
    spend(kWorkOfAnInstruction + std::ssize(value.bits.runs()));
    if (!hasResult) return;
    // Or else a loop would pack it again in each iteration.
    if (statement.type->is(Type::Kind::Vector) && statement.type->element().bits >= 8 &&
        frame.outline->usedInOtherBlocks[statement.result])
      value.bits = Bits(registers(value.bits), value.bits.size());
    frame.values[statement.result] = std::move(value);
  } catch (Unmodelled& unmodelled) {
    // No lane gets past this line, so what it has emitted may stay.
    statement_ = &statement;
    spend(kWorkOfAnInstruction);
    guard(kNoRegister, false);
    if (unmodelled.what.empty())
      unmodelled.what = statement.callee.empty()
                            ? fmt::format("the instruction '{}'", titleOf(statement))
                            : fmt::format("the function '{:.100}'", statement.callee);
    emitUnmodelled(std::move(unmodelled.what));
    if (hasResult) frame.values[statement.result] = Value{};
  }
}

const Operand& Lowering::syntax(int index) const {
  if (index < 0 || index >= operandCount()) throw Unmodelled{};
  return statement_->operands[index];
}

std::uint64_t Lowering::immediate(int index) {
  const std::optional<std::uint64_t> value = valueOf(operand(index));
  if (!value) throw Unmodelled{};
  return *value;
}

Bits Lowering::mapElements(int count, const std::function<Bits(const Elements&)>& compute) {
  Elements whole;
  for (int i = 0; i < count; ++i) whole[i] = operand(i);
  Bits result;
  for (int element = 0; element < type().elements(); ++element) {
    Elements parts;
    for (int i = 0; i < count; ++i) {
      const std::int64_t size = typeOf(i).element().bits;
      parts[i] = typeOf(i).is(Type::Kind::Vector) ? whole[i].slice(element * size, size) : whole[i];
      spend(std::ssize(whole[i].runs()) / 32);
    }
    result += compute(parts);
  }
  return result;
}

Bits Lowering::apply(const Operation& operation, const Bits& a, const Bits& b, const Bits& c) {
  const std::array<const Bits*, 3> operands = {&a, &b, &c};
  std::array<Words, 3> inputs;
  for (int i = 0; i < program::operandCount(operation.opcode); ++i) {
    if (operands[i]->size() != bitsOf(operandType(operation, i))) throw Unmodelled{};
    inputs[i] = scalar(*operands[i]);
  }
  return {compute(operation, inputs[0], inputs[1], inputs[2]), bitsOf(operation.type)};
}

Bits Lowering::apply(Opcode opcode, Scalar type, const Bits& a, const Bits& b, const Bits& c) {
  return apply({.opcode = opcode, .type = type, .source = type}, a, b, c);
}

Bits Lowering::test(std::uint8_t outcomes, Scalar type, const Bits& a, const Bits& b) {
  return apply(
      {.opcode = Opcode::Compare, .type = Scalar::U1, .source = type, .outcomes = outcomes}, a, b);
}

Bits Lowering::convert(Scalar to, Scalar from, const Bits& value) {
  return to == from ? value : apply({.opcode = Opcode::Convert, .type = to, .source = from}, value);
}

Bits Lowering::choose(const Bits& condition, const Bits& a, const Bits& b) {
  if (const std::optional<std::uint64_t> known = valueOf(condition)) return *known != 0 ? a : b;
  if (a.size() > 64)
    return choose(condition, a.slice(0, 32), b.slice(0, 32)) +
           choose(condition, a.from(32), b.from(32));
  const Scalar type = a.size() == 1 ? Scalar::U1 : integerType(a.size(), false);
  const int size = bitsOf(type);
  return apply(Opcode::Select, type, resized(a, size), resized(b, size), condition)
      .slice(0, a.size());
}

Bits Lowering::produce(Action action, int size, const std::vector<Register>& inputs,
                       const std::function<void(Instruction&)>& set) {
  std::vector<Register> outputs((size + 31) / 32);
  for (Register& output : outputs) output = temporary();
  Instruction& instruction = emit(action, outputs, inputs);
  if (set) set(instruction);
  return {outputs, size};
}

std::uint32_t Lowering::internTable(std::vector<std::uint16_t> table) {
  const auto [entry, isNew] = tables_.try_emplace(table, tables_.size());
  if (isNew) body().laneTables.push_back(std::move(table));
  return entry->second;
}

Register Lowering::laneTable(const std::function<int(int)>& ofLane) {
  std::vector<std::uint16_t> table(lanes());
  for (int lane = 0; lane < lanes(); ++lane) table[lane] = static_cast<std::uint16_t>(ofLane(lane));
  return preset(Preset::Kind::LaneTable, internTable(std::move(table)));
}

}  // namespace layoutcheck::program::llvm
