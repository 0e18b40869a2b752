#include <layoutcheck/claims/gemm/obligations.h>
#include <layoutcheck/claims/gemm_hardware.h>
#include <layoutcheck/hardware/catalog.h>
#include <layoutcheck/hardware/matrix_copies.h>

namespace layoutcheck::claims {
namespace {

/// Descriptors count in 14 bits of 16 bytes.
constexpr int kDescriptorReach = 1 << 18;

/// The byte offset of each (mn, k) of an atom, row by row.
std::vector<int> invertAtom(const Operand& atom) {
  std::vector<int> offsets(atom.slots);
  for (int offset = 0; offset < atom.slots; ++offset) {
    const Cell cell = atom.cell(0, offset);
    offsets[cell.row * atom.columns() + cell.column] = offset * atom.bits / 8;
  }
  return offsets;
}

}  // namespace

GemmSide sideA(const GemmPlan& plan) {
  return {"A",
          plan.a,
          plan.options.tileM,
          plan.problem.storedK(plan.options.tileK),
          plan.instruction.m,
          plan.problem.storedK(plan.instruction.k),
          plan.repeatsM,
          plan.options.clusterN};
}

GemmSide sideB(const GemmPlan& plan) {
  return {"B",
          plan.b,
          plan.options.tileN,
          plan.options.tileK,
          plan.instruction.n,
          plan.instruction.k,
          plan.repeatsN,
          plan.options.clusterM};
}

std::vector<int> tmaBoxOffsets(const SharedTile& tile, int boxRows) {
  demand(boxRows >= 8 && boxRows <= 256 && boxRows % 8 == 0, "TMA cannot move a box of {} rows",
         boxRows);
  const std::vector<int> atom =
      invertAtom(sharedAtom(tile.swizzleBytes(), 8 * tile.elementBytes).operand("memory"));
  std::vector<int> offsets;
  for (int row = 0; row < boxRows; row += 8)
    for (const int offset : atom) offsets.push_back(row * tile.panelBytes + offset);
  return offsets;
}

std::vector<int> boxOffsets(const GemmPlan& plan, const GemmOperand& operand) {
  const TileCopy& copy = operand.copy;
  const std::int64_t rowBytes = std::int64_t{copy.boxColumns} * operand.shared.elementBytes;
  if (plan.isWarpSpecialized()) {
    demand(rowBytes == operand.shared.panelBytes, "a TMA box must be one panel wide");
    return tmaBoxOffsets(operand.shared, copy.boxRows);
  }
  demand(copy.boxRows == 1 && (rowBytes == 4 || rowBytes == 8 || rowBytes == 16),
         "a thread copies 4, 8 or 16 bytes of one row");
  std::vector<int> offsets;
  for (int byte = 0; byte < rowBytes; byte += operand.shared.elementBytes) offsets.push_back(byte);
  return offsets;
}

std::vector<std::int64_t> readAddresses(const GemmPlan& plan, const GemmSide& side, int firstThread,
                                        int read, int repeat, int step) {
  const GemmOperand& operand = side.operand;
  const int bytes = operand.readSlots * operand.shared.elementBytes;
  const bool vector = operand.read == ReadKind::Vector;
  const int width = vector ? bytes : 16;
  std::vector<std::int64_t> addresses(plan.instruction.lanes, -1);
  for (int lane = 0; lane < (vector ? plan.instruction.lanes : 2 * bytes); ++lane) {
    const int offset =
        operand.shared.offset(operand.address(firstThread + lane, read, repeat, step));
    demand(offset >= 0 && offset <= operand.shared.bytes() - width && offset % width == 0,
           "thread {} reads {} bytes of {} at offset {}, which is unaligned or outside the tile",
           firstThread + lane, width, side.name, offset);
    addresses[lane] = offset;
  }
  return addresses;
}

Instruction matrixLoadOf(const GemmPlan& plan, const GemmOperand& operand) {
  const bool transposed = operand.read == ReadKind::LdmatrixTrans;
  return matrixCopy(plan.problem.target,
                    transposed ? SharedAccess::LoadMatrixTransposed : SharedAccess::LoadMatrix,
                    operand.readSlots * operand.shared.elementBytes / 4);
}

Instruction matrixStoreOf(const GemmPlan& plan) {
  return matrixCopy(plan.problem.target, SharedAccess::StoreMatrix, StagedStore::kSlots / 2);
}

std::vector<Holder> matrixCopySources(const Instruction& copy) {
  const Operand& registers = copy.operand("R");
  std::vector<Holder> sources;
  for (int lane = 0; lane < copy.lanes; ++lane)
    for (int slot = 0; slot < registers.slots; ++slot)
      sources.push_back(copy.operand("memory").holder(registers.element(lane, slot)));
  return sources;
}

OperandReader::OperandReader(const GemmPlan& plan, const GemmSide& side)
    : plan_(plan), side_(side) {
  const GemmOperand& operand = side.operand;
  const int elementBytes = operand.shared.elementBytes;
  demand((operand.read == ReadKind::Descriptor) == plan.instruction.readsDescriptors(),
         "wgmma, and nothing else, reads through descriptors");
  if (plan.instruction.readsDescriptors()) {
    demand(operand.kMajor || elementBytes == 2, "wgmma transposes only 16-bit operands");
    const Operand atom =
        sharedAtom(operand.shared.swizzleBytes(), 8 * elementBytes, !operand.kMajor)
            .operand("memory");
    atomOffsets_ = invertAtom(atom);
    atomExtent_ = {atom.rows(), atom.columns()};
    return;
  }

  const bool isA = &operand == &plan.a;
  const Operand& registers = isA ? plan.instruction.a() : plan.instruction.b();
  const int stepSlots = registers.slots * plan.options.kPack;
  demand(isPowerOfTwo(operand.readSlots) && operand.readSlots <= 16 / elementBytes &&
             stepSlots % operand.readSlots == 0,
         "{}'s reads of {} slots do not fill its {}", side.name, operand.readSlots, stepSlots);
  reads_ = stepSlots / operand.readSlots;
  for (int lane = 0; lane < plan.instruction.lanes; ++lane) {
    for (int slot = 0; slot < registers.slots; ++slot) {
      const Cell cell = registers.cell(lane, slot);
      cells_.push_back(isA ? TilePoint{cell.row, cell.column} : TilePoint{cell.column, cell.row});
    }
  }
  if (operand.read == ReadKind::Vector) {
    for (int lane = 0; lane < plan.instruction.lanes; ++lane)
      for (int slot = 0; slot < operand.readSlots; ++slot) sources_.push_back({lane, slot});
    return;
  }
  const int perPair = 2 / elementBytes;
  for (const Holder source : matrixCopySources(matrixLoadOf(plan, operand)))
    for (int part = 0; part < perPair; ++part)
      sources_.push_back({source.thread, source.slot * perPair + part});
}

std::vector<int> OperandReader::fragment(int firstThread, int repeat, int step) const {
  const int width = side_.operand.readSlots;
  std::vector<int> offsets(sources_.size() * reads_);
  for (int read = 0; read < reads_; ++read) {
    const std::vector<std::int64_t> addresses =
        readAddresses(plan_, side_, firstThread, read, repeat, step);
    for (int at = 0; at < static_cast<int>(sources_.size()); ++at)
      offsets[(at / width * reads_ + read) * width + at % width] = static_cast<int>(
          addresses[sources_[at].thread] + sources_[at].slot * side_.operand.shared.elementBytes);
  }
  return offsets;
}

void OperandReader::describe(int firstThread, int repeat, int step, std::vector<int>& table) const {
  const GemmOperand& operand = side_.operand;
  const TileDescriptor& descriptor = operand.descriptor;
  const int start = descriptor.start(firstThread, repeat, step);
  for (int thread = firstThread; thread < firstThread + plan_.instruction.threads; ++thread)
    demand(descriptor.start(thread, repeat, step) == start,
           "threads {} and {} of one warpgroup give different descriptors", firstThread, thread);
  // The swizzle works on address bits, so atoms are aligned. A start may move along their first
  // row.
  const int atomBytes = 8 * operand.shared.panelBytes;
  for (const int bytes : {start - start % atomBytes, descriptor.mnStride, descriptor.kStride})
    demand(bytes >= 0 && bytes < kDescriptorReach && bytes % atomBytes == 0,
           "a descriptor of {} cannot hold the offset {}", side_.name, bytes);
  const int firstK = start % atomBytes / operand.shared.elementBytes;
  const bool staysInAtom = start % 16 == 0 && firstK + side_.atomK <= atomExtent_.column;
  demand(
      start >= 0 && (operand.kMajor && operand.shared.swizzleBytes() != 0 ? staysInAtom
                                                                          : start % atomBytes == 0),
      "a descriptor of {} cannot start at offset {}", side_.name, start);

  const auto [atomMn, atomK] = atomExtent_;
  for (int mn = 0; mn < side_.atomMn; ++mn)
    for (int k = firstK; k < firstK + side_.atomK; ++k)
      table[mn * side_.tileK + step * side_.atomK + k - firstK] =
          start - start % atomBytes + mn / atomMn * descriptor.mnStride +
          k / atomK * descriptor.kStride + atomOffsets_[mn % atomMn * atomK + k % atomK];
}

std::vector<int> OperandReader::offsets(int firstThread, int repeat) const {
  std::vector<int> table(side_.atomMn * side_.tileK, -1);
  const int kPack = plan_.options.kPack;
  const int slots = static_cast<int>(cells_.size()) / plan_.instruction.lanes;
  for (int step = 0; step < plan_.steps; ++step) {
    if (plan_.instruction.readsDescriptors()) {
      describe(firstThread, repeat, step, table);
      continue;
    }
    const std::vector<int> held = fragment(firstThread, repeat, step);
    for (int at = 0; at < static_cast<int>(held.size()); ++at) {
      const TilePoint cell = cells_[at / slots / kPack * slots + at % slots];
      const int issue = step * kPack + at / slots % kPack;
      int& entry = table[cell.row * side_.tileK + issue * side_.atomK + cell.column];
      // RDNA 3 takes each element from two lanes.
      demand(held[at] >= 0 && (entry < 0 || entry == held[at]),
             "a thread reads {} outside its tile, or two copies of an element from two places",
             side_.name);
      entry = held[at];
    }
  }
  for (const int offset : table)
    demand(offset >= 0 && offset < side_.operand.shared.bytes(),
           "the instruction reads {} at offset {}, outside the tile", side_.name, offset);
  return table;
}

}  // namespace layoutcheck::claims
