// Asynchronous copies: cp.async, and TMA's bulk and tensor copies.
#include <layoutcheck/program/ptx/lowering.h>

namespace layoutcheck::program::ptx {

namespace {

void emitCommit(Lowering& code, Queue queue) {
  code.emit(Action::Commit).mode = static_cast<std::uint8_t>(queue);
}

void emitWait(Lowering& code, Queue queue, std::int64_t groups) {
  if (groups < 0) throw Unmodelled{};
  Instruction& wait = code.emit(Action::WaitGroup);
  wait.mode = static_cast<std::uint8_t>(queue);
  wait.immediate = groups;
}

void lowerSmallCopy(Lowering& code, Modifiers& modifiers) {
  const bool bypassesL1 = modifiers.take("cg");
  const int policies = modifiers.cacheHints() ? 1 : 0;
  code.expectOperands(3 + policies, 4 + policies);
  if (modifiers.space() != Space::Shared || modifiers.space() != Space::Global) throw Unmodelled{};
  const Address to = code.address(code.operand(0), Space::Shared);
  const Address from = code.address(code.operand(1), Space::Global);
  const std::int64_t bytes = code.literal(2);
  if (bytes != 4 && bytes != 8 && bytes != 16)
    code.fail(code.operand(2).position, "cp.async copies 4, 8 or 16 bytes");
  if (from.offset != static_cast<std::int32_t>(from.offset)) throw Unmodelled{};
  Words read = code.constantWords(bytes);
  if (code.operandCount() == 4 + policies)
    read = code.isPredicate(code.operand(3))
               ? code.compute(Opcode::Select, Scalar::U32, code.constantWords(0), read,
                              code.read(3, Scalar::U1))
               : code.read(3, Scalar::U32);
  Instruction& copy = code.emit(
      Action::CopyAsync, {}, {to.base.low, to.base.high, from.base.low, from.base.high, read.low});
  copy.space = Space::Shared;
  copy.immediate = to.offset;
  copy.secondOffset = static_cast<std::int32_t>(from.offset);
  copy.bytes = bytes;
  copy.bypassesL1 = bypassesL1;
}

void lowerCopyArrival(Lowering& code, Modifiers& modifiers) {
  modifiers.require("arrive");
  modifiers.require("b64");
  code.expectOperands(1);
  const Address address = code.address(code.operand(0), modifiers.space());
  const Register arrivals = code.constant(modifiers.take("noinc") ? 1 : 0);
  Instruction& update =
      code.emit(Action::MbarrierUpdate, {},
                {address.base.low, address.base.high, arrivals, code.constant(0)});
  update.mode = static_cast<std::uint8_t>(MbarrierUpdate::AfterCopies);
  update.ordering = Ordering::Release;
  update.space = address.space;
  update.immediate = address.offset;
}

/// What bulk and tensor copies share: their direction, and how they tell of their end.
struct BulkForm {
  Space to = Space::Shared;
  Space from = Space::Global;
  bool multicast = false;
  bool paired = false;
  std::optional<Opcode> reduction = {};
  Words mbarrier = {};
  Register blocks = kNoRegister;
};

/// `operands` are those before the mbarrier.
BulkForm takeBulkForm(Lowering& code, Modifiers& modifiers, bool reduces, int operands) {
  BulkForm form{.to = modifiers.space(), .from = modifiers.space()};
  const bool stores = form.to == Space::Global && form.from == Space::Shared;
  const bool loads = (form.to == Space::Shared || form.to == Space::Cluster) &&
                     (form.from == Space::Global || form.from == Space::Shared);
  if (!stores && (!loads || reduces)) throw Unmodelled{};
  modifiers.require(stores ? "bulk_group" : "mbarrier::complete_tx::bytes");
  form.multicast = loads && modifiers.take("multicast::cluster");
  form.paired = loads && !modifiers.take("cta_group::1") && modifiers.take("cta_group::2");
  if (reduces) form.reduction = takeReduction(modifiers);
  const int policies = modifiers.take("L2::cache_hint") ? 1 : 0;
  // Modes that are not modelled bring operands of their own.
  for (const std::string_view word : modifiers.left())
    if (word != "noftz" && !findType(word)) throw Unmodelled{};
  code.expectOperands(operands + (loads ? 1 : 0) + (form.multicast ? 1 : 0) + policies);
  form.mbarrier =
      loads ? code.resolve(code.address(code.operand(operands), form.to)) : code.constantWords(0);
  form.blocks = form.multicast ? code.read(operands + 1, Scalar::U16).low : code.constant(0);
  return form;
}

Instruction& emitBulk(Lowering& code, Action action, const BulkForm& form,
                      const std::vector<Register>& inputs) {
  Instruction& copy = code.emit(action, {}, inputs);
  copy.space = form.to;
  copy.mode = static_cast<std::uint8_t>(form.from);
  copy.multicast = form.multicast;
  copy.paired = form.paired;
  copy.reduces = form.reduction.has_value();
  copy.operation.opcode = form.reduction.value_or(Opcode::Add);
  copy.scope = Scope::Device;
  return copy;
}

void lowerBulkCopy(Lowering& code, Modifiers& modifiers, bool reduces) {
  const BulkForm form = takeBulkForm(code, modifiers, reduces, 3);
  const Words to = code.resolve(code.address(code.operand(0), form.to));
  const Words from = code.resolve(code.address(code.operand(1), form.from));
  Instruction& copy = emitBulk(code, Action::CopyBulk, form,
                               {to.low, to.high, from.low, from.high, code.read(2, Scalar::U32).low,
                                form.mbarrier.low, form.mbarrier.high, form.blocks});
  if (!reduces) return;
  modifiers.take("noftz");
  copy.operation.type = copy.operation.source = modifiers.scalar();
  if (bitsOf(copy.operation.type) < 16) throw Unmodelled{};
}

void lowerTensorCopy(Lowering& code, Modifiers& modifiers, bool reduces) {
  const int rank =
      modifiers.requireChoice<int>({{"1d", 1}, {"2d", 2}, {"3d", 3}, {"4d", 4}, {"5d", 5}});
  const bool fourRows =
      rank == 2 && !modifiers.takeAny({"tile::gather4", "tile::scatter4"}).empty();
  modifiers.take("tile");
  const BulkForm form = takeBulkForm(code, modifiers, reduces, 2);
  const bool stores = form.to == Space::Global;
  if (!stores && form.from != Space::Global) throw Unmodelled{};
  const Operand& tensor = code.operand(stores ? 0 : 1);
  if (tensor.kind != Operand::Kind::Address || tensor.items.size() != 2)
    code.fail(tensor.position, "expected [map, {coordinates}] here");
  const Words shared =
      code.resolve(code.address(code.operand(stores ? 1 : 0), stores ? form.from : form.to));
  const Address mapAddress = code.addressOf(tensor.items[0], Space::Generic);
  const Words map =
      code.resolve({code.resolve(mapAddress), static_cast<std::int64_t>(windowOf(mapAddress.space)),
                    Space::Generic});
  std::vector<Register> inputs = {shared.low,        shared.high,        map.low,    map.high,
                                  form.mbarrier.low, form.mbarrier.high, form.blocks};
  for (const Register coordinate :
       code.readVector(tensor.items[1], fourRows ? 5 : rank, Scalar::S32))
    inputs.push_back(coordinate);
  emitBulk(code, Action::CopyTensor, form, inputs).fourRows = fourRows;
}

void lowerBulkGroup(Lowering& code, Modifiers& modifiers, bool commits) {
  code.expectOperands(commits ? 0 : 1);
  const bool onlyReads = !commits && modifiers.take("read");
  for (const Queue queue : {Queue::BulkReads, Queue::BulkWrites}) {
    if (commits)
      emitCommit(code, queue);
    else if (queue == Queue::BulkReads || !onlyReads)
      emitWait(code, queue, code.literal(0));
  }
}

void lowerCopy(Lowering& code, Modifiers& modifiers) {
  const bool reduces = modifiers.take("reduce");
  modifiers.require("async");
  if (modifiers.take("bulk")) {
    if (modifiers.take("commit_group")) return lowerBulkGroup(code, modifiers, true);
    if (modifiers.take("wait_group")) return lowerBulkGroup(code, modifiers, false);
    if (modifiers.take("prefetch")) {
      // It only warms a cache, whatever its form.
      modifiers.takeAll();
      return;
    }
    return modifiers.take("tensor") ? lowerTensorCopy(code, modifiers, reduces)
                                    : lowerBulkCopy(code, modifiers, reduces);
  }
  if (reduces) throw Unmodelled{};
  if (modifiers.take("mbarrier")) return lowerCopyArrival(code, modifiers);
  const std::string_view grouping = modifiers.takeAny({"commit_group", "wait_group", "wait_all"});
  if (grouping.empty()) return lowerSmallCopy(code, modifiers);
  code.expectOperands(grouping == "wait_group" ? 1 : 0);
  if (grouping != "wait_group") emitCommit(code, Queue::Copies);
  if (grouping != "commit_group")
    emitWait(code, Queue::Copies, grouping == "wait_group" ? code.literal(0) : 0);
}

void lowerCancelQuery(Lowering& code, Modifiers& modifiers) {
  code.expectOperands(2);
  const Words answer = code.words(code.registersOf(code.operand(1), 128).front());
  if (modifiers.take("is_canceled")) {
    modifiers.require("pred");
    return code.write(0, Scalar::U1,
                      code.compare(kGreater, Scalar::U32, answer, code.constantWords(0)));
  }
  // Only a request that fails is modelled, and its answer names no block.
  if (modifiers
          .takeAny(
              {"get_first_ctaid", "get_first_ctaid::x", "get_first_ctaid::y", "get_first_ctaid::z"})
          .empty())
    throw Unmodelled{};
  modifiers.require("b32");
  std::vector<Register> outputs;
  for (const Operand& target : code.elements(code.operand(0), modifiers.vector()))
    outputs.push_back(code.registersOf(target, 32).front());
  code.emit(Action::Unknowable, outputs).immediate = std::ssize(code.body().unmodelled);
  code.body().unmodelled.emplace_back("the block of a cancellation that failed");
}

void lowerLaunchControl(Lowering& code, Modifiers& modifiers) {
  modifiers.require("b128");
  if (modifiers.take("query_cancel")) return lowerCancelQuery(code, modifiers);
  for (const std::string_view word : {"try_cancel", "async", "mbarrier::complete_tx::bytes"})
    modifiers.require(word);
  code.expectOperands(2);
  const Space space = modifiers.space();
  const Words answer = code.resolve(code.address(code.operand(0), space));
  const Words mbarrier = code.resolve(code.address(code.operand(1), space));
  Instruction& request =
      code.emit(Action::CancelCluster, {}, {answer.low, answer.high, mbarrier.low, mbarrier.high});
  request.space = Space::Cluster;
  request.multicast = modifiers.take("multicast::cluster::all");
}

}  // namespace

std::span<const Mnemonic> copyMnemonics() {
  static constexpr Mnemonic kRows[] = {{"cp", lowerCopy},
                                       {"clusterlaunchcontrol", lowerLaunchControl}};
  return kRows;
}

}  // namespace layoutcheck::program::ptx
