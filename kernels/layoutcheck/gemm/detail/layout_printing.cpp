#include <layoutcheck/claims/gemm_hardware.h>
#include <layoutcheck/emit/instruction_wrapper.h>
#include <layoutcheck/gemm/data.h>
#include <layoutcheck/gemm/detail/layout_printing.h>
#include <layoutcheck/gemm/detail/map_printing.h>
#include <layoutcheck/hardware/catalog.h>

#include <fmt/format.h>

#include <algorithm>

namespace layoutcheck::gemm {
namespace {

constexpr std::string_view kMember = "  ";
/// What a consumer needs besides its accumulators and the results that it holds back.
constexpr int kLoopRegisters = 40;

using Constants = std::initializer_list<std::pair<std::string_view, std::int64_t>>;

std::string constants(std::string_view type, Constants values, std::string_view indent = "") {
  std::string list;
  for (const auto& [name, value] : values)
    list += fmt::format("{}{} = {}", list.empty() ? "" : ", ", name,
                        type == "bool" ? fmt::format("{}", value != 0) : std::to_string(value));
  return fmt::format("{}{}constexpr {} {};\n", indent, indent.empty() ? "" : "static ", type, list);
}

std::string sizeConstants(const GemmPlan& plan) {
  const GemmProblem& problem = plan.problem;
  const GemmOptions& options = plan.options;
  const RegisterArray sums = registerArray(plan.instruction.d());
  const GemmMetadata metadata = plan.metadata.value_or(GemmMetadata{});
  return (options.anyM ? "" : constants("u32", {{"kM", problem.m}})) +
         constants("u32", {{"kN", problem.n}, {"kKTiles", plan.kTiles()}}) +
         constants("u32", {{"kTileM", options.tileM}, {"kTileN", options.tileN}}) +
         constants("u64", {{"kPitchC", gemmShapeC(problem).pitch()}}) +
         constants("int", {{"kElementBytes", plan.a.shared.elementBytes},
                           {"kResultBytes", bitWidth(problem.cType) / 8}}) +
         constants("bool",
                   {{"kSparse", problem.sparse}, {"kClearAccumulator", problem.clearAccumulator}}) +
         constants("bool", {{"kHalfAccumulator", problem.accumulatorType == ElementType::F16},
                            {"kBf16Result", problem.cType == ElementType::BF16}}) +
         constants("int", {{"kThreads", plan.blockThreads()},
                           {"kFirstMathThread", options.threadOffset},
                           {"kMathThreads", plan.mathThreads()}}) +
         constants("int", {{"kRepeatsM", plan.repeatsM},
                           {"kRepeatsN", plan.repeatsN},
                           {"kSteps", plan.steps},
                           {"kKPack", options.kPack}}) +
         constants("int", {{"kSlots", plan.instruction.d().slots},
                           {"kRegisters", sums.count},
                           {"kStoreSlots", plan.storeSlots}}) +
         constants("int", {{"kStages", options.stages}, {"kStageBytes", plan.stageBytes}}) +
         constants("int", {{"kMetadataOffset", metadata.stageOffset},
                           {"kMetadataBytes", 4 * metadata.words},
                           {"kSelectors", metadata.selectors}}) +
         fmt::format("using Register = {};\n", sums.type);
}

std::string pipelineConstants(const GemmPlan& plan) {
  const int sums = plan.instruction.d().registers() * plan.repeatsM * plan.repeatsN;
  return constants("int", {{"kClusterM", plan.options.clusterM},
                           {"kClusterN", plan.options.clusterN},
                           {"kClusterColumns", plan.clusterColumns()}}) +
         constants("int", {{"kSplitK", plan.options.splitK},
                           {"kOwnKTiles", plan.kTiles() / plan.options.splitK},
                           {"kExchangeOffset", plan.exchangeOffset}}) +
         "__device__ __forceinline__ u32 partOfK() { return blockIdx.x / (kClusterM * kClusterN) % "
         "kSplitK; }\n" +
         (plan.options.anyM ? "#define ROWS_PARAMETER , u32 m\n#define ROWS m\n"
                            : "#define ROWS_PARAMETER\n#define ROWS kM\n") +
         constants("int", {{"kBarrierOffset", plan.barrierOffset},
                           {"kFirstProducerThread", plan.firstProducerThread()}}) +
         constants("int", {{"kProducerRegisters", GemmPlan::kProducerRegisters},
                           {"kMathRegisters", plan.mathRegisters()},
                           {"kSpareRegisters",
                            std::max(0, plan.mathRegisters() - sums - kLoopRegisters)}}) +
         constants("bool", {{"kMovesRegisters", plan.mathRegisters() > plan.launchRegisters()}});
}

/// `multiply` has one signature for the dense and the sparse instruction.
std::string multiplyFunction(const GemmPlan& plan, Dialect dialect) {
  const bool described = plan.instruction.readsDescriptors();
  const InstructionForm form{.sharedA = described,
                             .transposeA = described && !plan.a.kMajor,
                             .transposeB = described && !plan.b.kMajor};
  const std::string_view last = described ? ", accumulate" : "";
  std::string calls = plan.metadata ? "" : fmt::format("  instruction(d, a, b{});\n", last);
  for (int selector = 0; plan.metadata && selector < plan.metadata->selectors; ++selector)
    calls += fmt::format("  if (selector == {0}) instruction<{0}>(d, a, b, metadata{1});\n",
                         selector, last);
  return fmt::format(
      "\n{0}\n__device__ __forceinline__ void multiply(Register* d, {1} a, {1} b, u32 metadata,\n"
      "                                         int selector{2}) {{\n{3}}}\n",
      wrapInstruction(plan.instruction, dialect, "instruction", form),
      described ? "u64" : "const u32*", described ? ", bool accumulate" : "", calls);
}

std::string orderFunction(const GemmPlan& plan) {
  std::string text =
      "\n// The block order: the row and column of C, in clusters, at each position.\n"
      "__device__ __forceinline__ Place orderPlace(u32 position, u32 rows = 0) {\n";
  // docs/examples/any_size.layout proves that this order visits each place once, for any sizes.
  if (plan.options.anyM)
    return text + fmt::format(
                      "  const u32 first = position / {1} * {0}, within = position % {1};\n"
                      "  const u32 height = rows - first < {0} ? rows - first : {0};\n"
                      "  return {{first + within % height, within / height}};\n}}\n",
                      plan.options.band, plan.options.band * plan.clusterColumns());
  for (const OrderSegment& segment : plan.order) {
    std::string place = "Place" + mapExpression(segment.place, {"position"});
    if (segment.firstRow != 0) place += fmt::format(" + Place{{{}, 0}}", segment.firstRow);
    text += &segment == &plan.order.back()
                ? fmt::format("  return {};\n", place)
                : fmt::format("  if (position < {0}) return {1};\n  position -= {0};\n",
                              segment.count, place);
  }
  return text + "}\n";
}

std::string descriptorMembers(const GemmPlan& plan, const GemmOperand& operand) {
  const Instruction atom =
      sharedAtom(operand.shared.swizzleBytes(), 8 * operand.shared.elementBytes, !operand.kMajor);
  return constants("int",
                   {{"kParts", operand.copy.parts},
                    {"kFetchedBytes",
                     operand.shared.bytes() / operand.copy.boxRows * plan.fetchedRows(operand)}},
                   kMember) +
         fmt::format(
             "  // Atoms {}, {} bytes apart along M or N, and {} along K.\n"
             "  static constexpr u64 kDescriptor = {:#x};\n",
             atom.name, operand.descriptor.mnStride, operand.descriptor.kStride,
             descriptorBits(atom, operand.descriptor.mnStride, operand.descriptor.kStride)) +
         mapFunction("start", operand.descriptor.start, {"thread", "repeat", "step"}, kMember);
}

std::string fragmentMembers(const GemmPlan& plan, const claims::GemmSide& side,
                            const GemmShape& shape) {
  const GemmOperand& operand = side.operand;
  const Operand& fragment = plan.instruction.operand(side.name);
  const int elementBytes = operand.shared.elementBytes;
  std::string text =
      constants("u32",
                {{"kRows", shape.rows},
                 {"kColumns", shape.columns},
                 {"kBoxBytes", operand.copy.boxColumns * elementBytes}},
                kMember) +
      constants("u64", {{"kPitch", shape.pitch()}}, kMember) +
      constants("int",
                {{"kRegisters", fragment.registers()},
                 {"kReads", fragment.slots * plan.options.kPack / operand.readSlots},
                 {"kReadBytes", operand.readSlots * elementBytes}},
                kMember) +
      constants("bool", {{"kByMatrix", operand.read != ReadKind::Vector}}, kMember) +
      mapFunction("address", operand.address, {"thread", "read", "repeat", "step"}, kMember);
  if (operand.read != ReadKind::Vector)
    text += fmt::format(
        "  static __device__ __forceinline__ void loadMatrices(u32* to, const u8* from) {{\n"
        "    ldmatrix{}(to, sharedAddress(from));\n  }}\n",
        side.name);
  return text;
}

std::string operandStruct(const GemmPlan& plan, const claims::GemmSide& side,
                          const GemmShape& shape, Dialect dialect) {
  const GemmOperand& operand = side.operand;
  std::string text = "\n";
  if (operand.read == ReadKind::Ldmatrix || operand.read == ReadKind::LdmatrixTrans)
    text += wrapInstruction(claims::matrixLoadOf(plan, operand), dialect,
                            fmt::format("ldmatrix{}", side.name)) +
            "\n";
  const std::string k = fmt::format("kTile * {}", side.tileK);
  return text +
         fmt::format("// A tile of {0}: {1} rows of {2} elements.\nstruct {0} {{\n", side.name,
                     operand.shared.rows, operand.shared.columns) +
         constants("int",
                   {{"kOffset", operand.stageOffset},
                    {"kBytes", operand.shared.bytes()},
                    {"kBoxes", operand.copy.boxes}},
                   kMember) +
         fmt::format(
             "  static __device__ __forceinline__ Place corner(u32 first, u32 kTile) {{\n"
             "    return {{{}, {}}};\n  }}\n",
             operand.kMajor ? "first" : k, operand.kMajor ? k : "first") +
         offsetFunction(operand.shared) +
         mapFunction("boxOrigin", operand.copy.origin, {"box", "part"}, kMember) +
         (plan.instruction.readsDescriptors() ? descriptorMembers(plan, operand)
                                              : fragmentMembers(plan, side, shape)) +
         "};\n";
}

std::string resultStruct(const GemmPlan& plan, Dialect dialect) {
  const StagedStore& store = *plan.stagedStore;
  return "\n" + wrapInstruction(claims::matrixStoreOf(plan), dialect, "stmatrixC") +
         fmt::format("\n// A chunk of C: {} rows of {} elements.\nstruct C {{\n", store.buffer.rows,
                     store.buffer.columns) +
         constants("int",
                   {{"kOffset", store.offset},
                    {"kBytes", store.buffer.bytes()},
                    {"kBuffers", store.buffers},
                    {"kChunkSlots", store.chunkSlots()}},
                   kMember) +
         offsetFunction(store.buffer) +
         mapFunction("address", store.address, {"thread", "store"}, kMember) +
         mapFunction("origin", store.origin, {"thread", "chunk", "repeatM", "repeatN"}, kMember) +
         "};\n";
}

}  // namespace

std::string planDeclarations(const GemmPlan& plan, Dialect dialect) {
  std::string text =
      sizeConstants(plan) + (plan.isWarpSpecialized() ? pipelineConstants(plan) : "");
  text += multiplyFunction(plan, dialect);
  text +=
      "\n// The element of the tile that each accumulator sums.\n" +
      mapFunction("accumulatorPlace", plan.accumulator, {"thread", "slot", "repeatM", "repeatN"}) +
      mapFunction("metadataWord", plan.metadata ? plan.metadata->word : IndexMap{},
                  {"thread", "repeat", "run"});
  text += orderFunction(plan);
  if (plan.isWarpSpecialized()) text += mapFunction("clusterPlace", plan.clusterPlace, {"rank"});
  text += operandStruct(plan, claims::sideA(plan), gemmShapeA(plan.problem), dialect);
  text += operandStruct(plan, claims::sideB(plan), gemmShapeB(plan.problem), dialect);
  return plan.stagedStore ? text + resultStruct(plan, dialect) : text;
}

}  // namespace layoutcheck::gemm
