// Barriers, cluster launch control, and the rings of buffers that partitions hand each other until
// a pass turns them into barriers.
#include <fmt/format.h>
#include <layoutcheck/ttgir/checks/buffer_layout.h>

#include <algorithm>

namespace layoutcheck::ttgir {
namespace {

void requirePlain(const TypedOp& op, const Type& memory) {
  const auto* swizzled = memory.encoding ? memory.encoding->as<SwizzledSharedEncoding>() : nullptr;
  const bool plain = !swizzled || (swizzled->vec | swizzled->perPhase | swizzled->maxPhase) == 1;
  op.requireUnless(plain && allocatedShape(memory) == memory.shape, TritonReleases::upTo(8),
                   "a barrier, or an answer, is a whole buffer without a swizzle");
}

/// Any further buffers are only kept alive.
void checkBarrierOp(TypedOp& op) {
  requireBarrier(op, op.memory());
  if (op.op.name.ends_with("init_barrier")) requirePlain(op, op.memory());
  // Both are masks of the bits of a CTA's index.
  for (const char* name : {"fromCTA", "multicastCTA"}) {
    const Token* mask = op.op.attribute(name);
    if (!mask || op.context.blocks == 0) continue;
    const std::int64_t bits = integerOf(op.module, *mask);
    demand(bits >= 0 && bits < op.context.blocks, "{} is {}, but there are only {} CTAs", name,
           bits, op.context.blocks);
    if (bits != 0 || name == std::string_view("fromCTA"))
      requireOwnBarriers(op, op.memory(), false);
  }
}

void checkCommit(TypedOp& op) { requireOwnBarriers(op, op.memory(), false); }

void checkDealloc(TypedOp& op) {
  op.expectCounts(1, 0);
  demand(op.memory().state != Type::State::Plain, "the descriptor has no encoding");
}

/// Cluster launch control gives each CTA the same answer of 16 bytes.
void requireAnswer(const Type& answer) {
  const bool whole = answer.element == "i64" && answer.shape == Shape{2} &&
                     (!answer.isMemory() || (answer.layout && allocatedShape(answer) == Shape{2}));
  demand(whole && (!answer.layout || sizeInOneCta(answer, 0) == 2),
         "each CTA needs two i64 for the answer, not {}", answer.brief());
}

void checkLaunchControl(TypedOp& op) {
  requireAnswer(op.memory());
  requirePlain(op, op.memory());
  if (op.op.name == "ttng.clc_try_cancel") requireOwnBarriers(op, op.memory(1), false);
}

void checkAnswerInRegisters(TypedOp& op) { requireAnswer(op.result()); }

Types buffersOfRing(const TypedOp& op, const Type& ring) {
  Types buffers;
  for (const std::string& text : ring.buffers) {
    buffers.push_back(&op.table.named(text));
    demand(buffers.back()->isMemory(), "an aref holds buffers, not {}", buffers.back()->brief());
    requireLaidOut(*buffers.back());
  }
  return buffers;
}

/// Scales have no stages.
bool hasStages(const Type& buffer) {
  return !buffer.encoding || !buffer.encoding->as<TensorMemoryScalesEncoding>();
}

void checkNewRing(TypedOp& op) {
  const Types buffers = buffersOfRing(op, op.result(Type::Kind::Ring));
  demand(buffers.size() == op.operands.size(), "the aref has {} buffers, but is given {}",
         buffers.size(), op.operands.size());
  for (std::size_t i = 0; i < buffers.size(); ++i) {
    requireSameType(*buffers[i], *op.operands[i], "the aref", fmt::format("operand {}", i));
    demand(!buffers[i]->shape.empty() && buffers[i]->shape[0] == buffers[0]->shape[0],
           "the buffers of an aref must have one number of stages");
  }
}

/// Each result is one stage of a buffer, as by memdesc_index.
void checkStageOfRing(TypedOp& op) {
  const Types buffers = buffersOfRing(op, op.operand(Type::Kind::Ring, 0));
  const Types stages = op.resultsOf(Type::Kind::Memory);
  demand(buffers.size() == stages.size(), "the aref has {} buffers, but the op gives {}",
         buffers.size(), stages.size());
  for (std::size_t i = 0; i < buffers.size(); ++i) {
    const Type& buffer = *buffers[i];
    const Type& stage = *stages[i];
    demand(!buffer.shape.empty(), "a buffer of an aref needs an axis of stages");
    requireSameElement(buffer, stage);
    requireShape(stage, Shape(buffer.shape.begin() + hasStages(buffer), buffer.shape.end()));
    demand(stage.encoding == buffer.encoding, "result {} has another encoding than its buffer", i);
    demand(allocatedShape(stage) == stage.shape, "a stage is no part of a larger matrix");
  }
}

/// These hand a stage back, and touch no element.
void checkReleaseOfRing(TypedOp& op) { buffersOfRing(op, op.operand(Type::Kind::Ring, 0)); }

/// One operand or the other, by the partition.
void checkChoiceOfPartitions(TypedOp& op) {
  op.expectCounts(2, 1);
  for (const Type* operand : op.operands) {
    requireSameType(*op.results[0], *operand, "the result", "an operand");
  }
}

constexpr Obligation kBarrierOps[] = {
    {"ttng.init_barrier inval_barrier barrier_expect wait_barrier arrive_barrier "
     "async_copy_mbarrier_arrive amdg.init_barrier wait_barrier arrive_barrier "
     "async_copy_mbarrier_arrive",
     checkBarrierOp, 1, kAnyAttribute},
    {"ttng.tc_gen5_commit", checkCommit, 1, kAnyAttribute},
    {"ttg.local_dealloc", checkDealloc, 1},
    {"ttng.clc_try_cancel clc_load_result nvws.clc_try_cancel", checkLaunchControl, 1, "multicast"},
    {"ttng.clc_try_cancel_sync", checkAnswerInRegisters, 0, "", Spelling::ResultsOnly},
    {"nvws.aref.create", checkNewRing, 1, "", Spelling::ResultsOnly},
    {"nvws.aref.put.enter nvws.aref.get.enter nvws.aref.buffer", checkStageOfRing, 1, "aref_tag"},
    {"nvws.aref.put.exit nvws.aref.get.exit", checkReleaseOfRing, 1, "async_ops aref_tag"},
    {"nvws.aref.phi", checkChoiceOfPartitions, 2, "", Spelling::FirstTypes},
};

}  // namespace

OpFamily barrierOps() { return {.obligations = kBarrierOps, .takesTensorMemory = true}; }

}  // namespace layoutcheck::ttgir
