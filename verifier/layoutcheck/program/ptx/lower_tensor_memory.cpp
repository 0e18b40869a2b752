// Blackwell's tcgen05: tensor memory, and the products that work in it.
#include <layoutcheck/program/ptx/lowering.h>

#include <layoutcheck/hardware/tensor_memory.h>
#include <layoutcheck/program/tensor_product.h>

#include <fmt/format.h>

#include <algorithm>

namespace layoutcheck::program::ptx {

namespace {

constexpr int kMostAccessRegisters = 128;
constexpr int kMostHalvings = 15;

bool takePairing(Modifiers& modifiers) {
  return modifiers.requireChoice<bool>({{"cta_group::1", false}, {"cta_group::2", true}});
}

void requireWholeWarp(Modifiers& modifiers) {
  modifiers.require("sync");
  modifiers.require("aligned");
}

Register readTensorAddress(Lowering& code, int index) {
  return code.resolve(code.address(code.operand(index), Space::Tensor)).low;
}

TensorShape takeTensorShape(Modifiers& modifiers, bool copies) {
  const std::string_view spread = modifiers.takeAny({"warpx2::02_13", "warpx2::01_23", "warpx4"});
  for (const std::string_view word : modifiers.left()) {
    const std::optional<TensorShape> shape =
        findTensorShape(spread.empty() ? std::string(word) : fmt::format("{}.{}", word, spread));
    if (shape && isCopyShape(*shape) == copies && modifiers.take(word)) return *shape;
  }
  throw Unmodelled{};
}

void lowerColumns(Lowering& code, Modifiers& modifiers, Action action) {
  requireWholeWarp(modifiers);
  std::vector<Register> inputs;
  code.expectOperands(action == Action::RelinquishColumns ? 0 : 2);
  if (action == Action::AllocateColumns) {
    const Words address = code.resolve(code.address(code.operand(0), modifiers.space()));
    inputs = {address.low, address.high};
  } else if (action == Action::FreeColumns) {
    inputs = {code.read(0, Scalar::U32).low};
  }
  if (!inputs.empty()) {
    modifiers.require("b32");
    inputs.push_back(code.read(1, Scalar::U32).low);
  }
  const bool paired = takePairing(modifiers);
  code.emit(action, {}, inputs).paired = paired;
}

/// The extreme of what a thread has loaded.
void reduceLoaded(Lowering& code, Modifiers& modifiers, std::span<const Register> words) {
  const Scalar type = modifiers.scalar();
  Operation extreme{.opcode = modifiers.requireChoice<Opcode>(
                        {{"min", Opcode::Minimum}, {"max", Opcode::Maximum}}),
                    .type = type,
                    .source = type};
  if (bitsOf(type) != 32) throw Unmodelled{};
  extreme.nanWins = isFloat(type) && modifiers.take("NaN");
  const bool ofMagnitudes = isFloat(type) && modifiers.take("abs");
  std::optional<Words> result;
  for (const Register word : words) {
    const Words next =
        ofMagnitudes ? code.compute(Opcode::Absolute, type, code.words(word)) : code.words(word);
    result = result ? code.compute(extreme, *result, next) : next;
  }
  code.write(code.elements(code.operand(1), 1)[0], type, *result);
}

void lowerTensorAccess(Lowering& code, Modifiers& modifiers, bool loads) {
  requireWholeWarp(modifiers);
  const TensorShape shape = takeTensorShape(modifiers, false);
  int repeats = 1;
  while (repeats <= kMostAccessRegisters && !modifiers.take(fmt::format("x{}", repeats)))
    repeats *= 2;
  const int count = accessRegisters(shape, repeats);
  if (count > kMostAccessRegisters) throw Unmodelled{};
  const bool reduces = loads && modifiers.take("red");
  const bool splits = shape == TensorShape::Access16x32bx2;
  code.expectOperands(2 + (reduces ? 1 : 0) + (splits ? 1 : 0));
  if (!reduces) modifiers.require("b32");
  const int addressAt = !loads ? 0 : reduces ? 2 : 1;
  const std::int64_t split = splits ? code.literal(addressAt + 1) : 0;
  if (split < 0 || split >= kTensorColumns) throw Unmodelled{"a split beyond tensor memory"};

  std::vector<Register> inputs = {readTensorAddress(code, addressAt)};
  std::vector<Register> outputs;
  if (loads) {
    for (const Operand& target : code.elements(code.operand(0), count))
      outputs.push_back(code.registersOf(target, 32).front());
  } else {
    const std::vector<Register> words =
        code.readVector(code.operand(code.operandCount() - 1), count, Scalar::U32);
    inputs.insert(inputs.end(), words.begin(), words.end());
  }
  Instruction& access =
      code.emit(loads ? Action::LoadTensorMemory : Action::StoreTensorMemory, outputs, inputs);
  access.mode = static_cast<std::uint8_t>(shape);
  access.bits = modifiers.take(loads ? "pack::16b" : "unpack::16b") ? 16 : 32;
  access.secondOffset = static_cast<std::int32_t>(split);
  if (reduces) reduceLoaded(code, modifiers, outputs);
}

void lowerTensorWait(Lowering& code, Modifiers& modifiers, Queue queue) {
  requireWholeWarp(modifiers);
  code.expectOperands(0);
  for (const Action action : {Action::Commit, Action::WaitGroup}) {
    Instruction& instruction = code.emit(action);
    instruction.mode = static_cast<std::uint8_t>(queue);
    instruction.aligned = true;
  }
}

void lowerCopyToTensorMemory(Lowering& code, Modifiers& modifiers) {
  code.expectOperands(2);
  const Register address = readTensorAddress(code, 0);
  const Words descriptor = code.read(1, Scalar::U64);
  Instruction& copy =
      code.emit(Action::CopyToTensorMemory, {}, {address, descriptor.low, descriptor.high});
  copy.paired = takePairing(modifiers);
  copy.mode = static_cast<std::uint8_t>(takeTensorShape(modifiers, true));
  if (modifiers.take("b8x16"))
    copy.bits = modifiers.requireChoice<std::uint8_t>({{"b6x16_p32", 6}, {"b4x16_p64", 4}});
}

void lowerTensorCommit(Lowering& code, Modifiers& modifiers) {
  modifiers.require("mbarrier::arrive::one");
  modifiers.require("b64");
  const bool multicast = modifiers.take("multicast::cluster");
  code.expectOperands(multicast ? 2 : 1);
  const Words mbarrier = code.resolve(code.address(code.operand(0), modifiers.space()));
  const Register blocks = multicast ? code.read(1, Scalar::U16).low : code.constant(0);
  Instruction& commit =
      code.emit(Action::CommitTensorCore, {}, {mbarrier.low, mbarrier.high, blocks});
  commit.paired = takePairing(modifiers);
  commit.multicast = multicast;
  commit.scope = Scope::Cluster;
}

/// "collector::b2::lastuse"
void takeCollector(Modifiers& modifiers, TensorProduct& product) {
  const bool ofB = product.opcode.weightStationary;
  for (int buffer = 0; buffer < (ofB ? 4 : 1); ++buffer)
    for (const std::string_view use : {"fill", "use", "lastuse", "discard"}) {
      const std::string name = ofB ? fmt::format("b{}", buffer) : "a";
      if (!modifiers.take(fmt::format("collector::{}::{}", name, use))) continue;
      product.collector = buffer;
      product.usesCollector = use.ends_with("use");
      product.keepsCollector = use == "fill" || use == "use";
    }
}

TensorProduct takeTensorProduct(Lowering& code, Modifiers& modifiers) {
  TensorProduct product;
  try {
    product.opcode = parseTensorOpcode(code.opcode(), code.kernel().target);
  } catch (const Error&) {
    throw Unmodelled{};
  }
  takeCollector(modifiers, product);
  if (std::ranges::any_of(modifiers.left(),
                          [](auto word) { return word.starts_with("collector"); }))
    throw Unmodelled{};
  modifiers.takeAll();
  return product;
}

/// Not 0 if the operand changes which lanes or columns take part.
Words readMasks(Lowering& code, const Operand& operand) {
  if (operand.kind != Operand::Kind::Vector) {
    // A zero-column descriptor has an effect only by its switch, bit 39, and its shift.
    const Register high = code.read(operand, Scalar::U64).high;
    return code.compute(Opcode::And, Scalar::U32, code.words(high), code.constantWords(0x3f000080));
  }
  Words any = code.constantWords(0);
  for (const Operand& word : operand.items)
    any = code.compute(Opcode::Or, Scalar::U32, any, code.read(word, Scalar::U32));
  return any;
}

void lowerTensorProduct(Lowering& code, Modifiers& modifiers) {
  const bool scaled = std::ranges::count(modifiers.left(), "block_scale") != 0;
  TensorProduct product = takeTensorProduct(code, modifiers);
  const int least = 5 + (product.opcode.sparse ? 1 : 0) + (scaled ? 2 : 0);
  code.expectOperands(least, least + 2);
  std::vector<Register> inputs(TensorProduct::kInputs, code.constant(0));
  int next = 0;
  const auto takeDescriptor = [&](int at) {
    const Words descriptor = code.read(next++, Scalar::U64);
    inputs[at] = descriptor.low;
    inputs[at + 1] = descriptor.high;
  };
  inputs[TensorProduct::kD] = readTensorAddress(code, next++);
  product.aInTensorMemory = code.operand(next).kind == Operand::Kind::Address;
  if (product.aInTensorMemory)
    inputs[TensorProduct::kA] = readTensorAddress(code, next++);
  else
    takeDescriptor(TensorProduct::kA);
  takeDescriptor(TensorProduct::kB);
  if (product.opcode.sparse) inputs[TensorProduct::kMetadata] = readTensorAddress(code, next++);
  inputs[TensorProduct::kDescriptor] = code.read(next++, Scalar::U32).low;
  if (scaled) {
    inputs[TensorProduct::kScalesOfA] = readTensorAddress(code, next++);
    inputs[TensorProduct::kScalesOfB] = readTensorAddress(code, next++);
  } else if (code.operandCount() > least && code.operand(next).kind == Operand::Kind::Vector) {
    inputs[TensorProduct::kMasks] = readMasks(code, code.operand(next++)).low;
  }
  inputs[TensorProduct::kUsesD] = code.read(next++, Scalar::U1).low;
  if (next < code.operandCount() && product.opcode.weightStationary) {
    inputs[TensorProduct::kMasks] = readMasks(code, code.operand(next++)).low;
  } else if (next < code.operandCount()) {
    const std::int64_t halvings = code.literal(next++);
    if (halvings < 0 || halvings > kMostHalvings ||
        (product.opcode.kind != ProductKind::F16 && product.opcode.kind != ProductKind::TF32))
      throw Unmodelled{};
    product.halvingsOfD = static_cast<int>(halvings);
  }
  code.expectOperands(next);
  Instruction& multiply = code.emit(Action::MultiplyInTensorMemory, {}, inputs);
  multiply.paired = product.opcode.ctas == 2;
  multiply.immediate = std::ssize(code.body().tensorProducts);
  code.body().tensorProducts.push_back(std::make_shared<const TensorProduct>(product));
}

void lowerTensorCore(Lowering& code, Modifiers& modifiers) {
  if (!hasTensorMemory(code.kernel().target))
    throw Unmodelled{fmt::format("tensor memory on {}", code.kernel().arch)};
  if (modifiers.take("mma")) return lowerTensorProduct(code, modifiers);
  if (modifiers.take("ld")) return lowerTensorAccess(code, modifiers, true);
  if (modifiers.take("st")) return lowerTensorAccess(code, modifiers, false);
  if (modifiers.take("cp")) return lowerCopyToTensorMemory(code, modifiers);
  if (modifiers.take("commit")) return lowerTensorCommit(code, modifiers);
  if (const auto queue = modifiers.choose<Queue>(
          {{"wait::ld", Queue::TensorLoads}, {"wait::st", Queue::TensorStores}}))
    return lowerTensorWait(code, modifiers, *queue);
  // Compilers leave these out beside a barrier or a wait, so no order rests on them.
  if (!modifiers.takeAny({"fence::before_thread_sync", "fence::after_thread_sync"}).empty())
    return code.expectOperands(0);
  lowerColumns(
      code, modifiers,
      modifiers.requireChoice<Action>({{"alloc", Action::AllocateColumns},
                                       {"dealloc", Action::FreeColumns},
                                       {"relinquish_alloc_permit", Action::RelinquishColumns}}));
}

}  // namespace

std::span<const Mnemonic> tensorMemoryMnemonics() {
  static constexpr Mnemonic kRows[] = {{"tcgen05", lowerTensorCore}};
  return kRows;
}

}  // namespace layoutcheck::program::ptx
