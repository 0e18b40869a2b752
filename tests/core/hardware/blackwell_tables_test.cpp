// Blackwell's entries and descriptors against CuTe's, element by element.
#include <layoutcheck/encodings/cute.h>
#include <layoutcheck/hardware/catalog.h>
#include <layoutcheck/hardware/descriptors.h>
#include <layoutcheck/hardware/scales.h>
#include <layoutcheck/hardware/tensor_memory.h>

#include <algorithm>
#include <array>
#include <set>

#include "support/reference.h"

namespace layoutcheck {
namespace {

using testing::Json;

/// There must be `count` of them, so that a missing table cannot pass.
std::vector<Json> cuteLines(std::initializer_list<const char*> kinds, std::size_t count) {
  std::vector<Json> lines = testing::referenceLines("instructions/blackwell.jsonl");
  std::erase_if(lines, [&](const Json& line) {
    return std::none_of(kinds.begin(), kinds.end(),
                        [&](auto kind) { return line["what"] == kind; });
  });
  REQUIRE(lines.size() == count);
  return lines;
}

CuteLayout cuteOf(const Json& line, const char* key) {
  return parseCute(line[key].get<std::string>());
}
Instruction instructionOf(const Json& line) {
  return findInstruction(line["name"].get<std::string>());
}
std::int64_t at(const CuteLayout& layout, std::int64_t i, std::int64_t j) {
  return layout.at(Coordinates{i, j});
}

/// (row, column, lane, first bit in the lane)
using Places = std::set<std::array<std::int64_t, 4>>;

/// Of the even CTA. The odd one must have the rows that follow, in the same places.
Places placesOf(const Instruction& instruction, const Operand& operand) {
  std::array<Places, 2> places;
  operand.forEachSlot([&](int lane, int slot, const Cell& cell) {
    const int cta = lane / kTensorLanes;
    const int row =
        operand.blocks() > 1 ? cell.row : cell.row - cta * operand.rows() / instruction.ctas;
    places[cta].insert({row, cell.column, lane % kTensorLanes, slot * operand.slotBits});
  });
  CHECK((instruction.ctas == 1 || places[0] == places[1]));
  return places[0];
}

TEST_CASE("D and A lie in tensor memory as CuTe's fragments do") {
  for (const Json& line : cuteLines({"D", "A"}, 22)) {
    CAPTURE(line["name"], line["what"]);
    const Instruction product = instructionOf(line);
    const Operand& operand = product.operand(line["what"].get<std::string>());
    const CuteLayout layout = cuteOf(line, "layout");
    const auto lane = line["lane"].get<std::int64_t>();
    Places theirs;
    // A's copies show as further rows.
    for (int row = 0; row < layout.shape()[0]; ++row)
      for (int column = 0; column < layout.shape()[1]; ++column) {
        const std::int64_t address = at(layout, row, column);
        theirs.insert({row % (product.m / product.ctas), column, address / lane,
                       address % lane * operand.bits});
      }
    CHECK((placesOf(product, operand) == theirs));
  }
}

TEST_CASE("sparse metadata lies in tensor memory as CuTe's does") {
  for (const Json& line : cuteLines({"metadata"}, 9)) {
    CAPTURE(line["name"]);
    const Instruction product = instructionOf(line);
    const Sparsity& sparsity = *product.sparsity;
    const CuteLayout layout = cuteOf(line, "layout");
    const auto lane = line["lane"].get<std::int64_t>();
    const int stepsPerField = 2 * sparsity.elementsPerField;
    Places theirs;
    for (std::int64_t index = 0; index < layout.size(); ++index) {
      const std::int64_t k = index / product.m % product.k;
      const std::int64_t address = layout.at(index);
      if (k % stepsPerField != 0) continue;
      theirs.insert({index % product.m, k / 2, address / lane,
                     address % lane / stepsPerField * sparsity.metadata.bits});
    }
    CHECK((placesOf(product, sparsity.metadata) == theirs));
    // CuTe takes the selector from the low bit of the metadata's column.
    if (sparsity.selectors == 2) CHECK(metadataPlace(product, 0, 0, 1).column == 1);
  }
}

TEST_CASE("scales lie in tensor memory as CuTe's do, from every first byte") {
  for (const Json& line : cuteLines({"scale_A", "scale_B"}, 3)) {
    const bool ofA = line["what"] == "scale_A";
    const int lines = std::stoi(line["name"].get<std::string>());
    const CuteLayout layout = cuteOf(line, "layout");
    const auto lane = line["lane"].get<std::int64_t>();
    for (const CatalogEntry& listed : catalogEntries(findTarget("sm_103"), Family::TensorMma)) {
      if (!listed.scaled || listed.aType != ElementType::E2M1 || listed.bType != listed.aType)
        continue;
      CatalogEntry entry = listed;
      entry.n = lines;
      CAPTURE(entry.name, lines, ofA);
      const int count = entry.k / entry.elementsPerScale;
      for (int first = 0; first < 4; first += scaleSelectorLimits(entry, !ofA).byteStep) {
        Places theirs;
        bool formulaAgrees = true;
        for (int i = 0; i < 4 * lines; ++i)
          for (int index = 0; index < count; ++index) {
            const std::int64_t address = at(layout, i, first + index);
            theirs.insert({ofA ? i % lines : index, ofA ? index : i % lines, address / lane,
                           address % lane * 8});
            const TensorPlace place =
                (ofA ? scalePlaceOfA : scalePlaceOfB)(entry, i % lines, index, first);
            formulaAgrees &= place.lane == (address / lane & ~place.copies) &&
                             32 * place.column + place.bit == address % lane * 8;
          }
        CHECK(formulaAgrees);
        if (entry.ctas == 2 && !ofA) continue;  // Both have all of them, so no rows follow.
        if (entry.k == 96 && first != 0) continue;
        const Instruction product =
            selectScales(makeInstruction(entry), {.byte = first}, {.byte = first});
        CHECK((placesOf(product, product.operand(ofA ? "scale_A" : "scale_B")) == theirs));
      }
    }
  }
}

TEST_CASE("tcgen05.ld and st move what CuTe's copies do") {
  for (const Json& line : cuteLines({"access"}, 80)) {
    CAPTURE(line["name"]);
    const Instruction access = instructionOf(line);
    const Operand& registers = access.operand("R");
    const bool loads = access.traits().effect == Effect::Load;
    const CuteLayout threads = cuteOf(line, loads ? "destination" : "source");
    const CuteLayout addresses = cuteOf(line, "address");
    const auto lane = line["lane"].get<std::int64_t>();
    REQUIRE(threads.shape() == Shape{32, registers.slots * registers.bits});
    bool same = true;
    registers.forEachSlot([&](int thread, int slot, const Cell& cell) {
      // CuTe puts the halves of 16x32bx2 side by side, as `memory` does.
      const std::int64_t address = addresses.at(at(threads, thread, slot * registers.bits));
      same &= address == cell.row * lane + 32 * (cell.block * access.n + cell.column);
    });
    CHECK(same);
  }
}

TEST_CASE("tcgen05.cp puts rows where CuTe's copies do") {
  for (const Json& line : cuteLines({"copy"}, 12)) {
    CAPTURE(line["name"]);
    const Instruction copy = instructionOf(line);
    const CuteLayout source = cuteOf(line, "source");
    const CuteLayout destination = cuteOf(line, "destination");
    const CuteLayout addresses = cuteOf(line, "address");
    const auto lane = line["lane"].get<std::int64_t>();
    // CuTe counts the source's bits with the row first, in blocks of the rows that one mode has.
    const std::int64_t blockRows = std::min<std::int64_t>(copy.m, addresses.shape()[0]);
    const std::int64_t rowBits = std::int64_t{8} * copy.n;
    Places theirs;
    for (std::int64_t value = 0; value < source.shape()[1]; ++value) {
      const std::int64_t from =
          copy.tensorShape == TensorShape::Copy4x256b ? value : at(source, 0, value);
      const std::int64_t bit = from / blockRows % rowBits;
      const std::int64_t address = addresses.at(at(destination, 0, value));
      if (bit % 8 == 0)
        theirs.insert({from % blockRows + from / blockRows / rowBits * blockRows, bit / 8,
                       address / lane, address % lane});
    }
    CHECK((placesOf(copy, copy.destination()) == theirs));
  }
}

TEST_CASE("ldmatrix and stmatrix move bytes as CuTe's copies do") {
  for (const Json& line : cuteLines({"matrix"}, 11)) {
    CAPTURE(line["name"]);
    const Instruction copy = instructionOf(line);
    const bool loads = copy.traits().effect == Effect::Load;
    const CuteLayout registers = cuteOf(line, loads ? "destination" : "source");
    const CuteLayout rows = cuteOf(line, loads ? "source" : "destination");
    REQUIRE(registers.shape()[1] == 8 * copy.operand("R").slots);
    copy.operand("R").forEachSlot([&](int thread, int slot, const Cell& cell) {
      // After m16n16, CuTe swaps a thread's second and third pair of bytes.
      const int theirs =
          copy.m * copy.n == 256 ? (slot & ~6) | (slot & 2) << 1 | (slot & 4) >> 1 : slot;
      const Holder holder = copy.operand("memory").holder({cell.block, cell.row, cell.column});
      REQUIRE(at(registers, thread, 8 * theirs) == at(rows, holder.thread, 8 * holder.slot));
    });
  }
}

TEST_CASE("sm_120's narrow mma has CuTe's layouts") {
  for (const Json& line : cuteLines({"mma"}, 9)) {
    CAPTURE(line["name"]);
    const Instruction mma = instructionOf(line);
    CHECK(mma.elementsPerScale == line.value("elements_per_scale", mma.elementsPerScale));
    for (const char* name : {"A", "B", "D", "metadata", "scale_A", "scale_B"}) {
      CAPTURE(name);
      REQUIRE(line.contains(name) == (mma.findOperand(name) != nullptr));
      if (!line.contains(name)) continue;
      const Operand& operand = mma.operand(name);
      const CuteLayout layout = cuteOf(line, name);
      // CuTe has a value for each step of the dense K, and indexes B as (n, k).
      const bool rowsAreK = operand.name.ends_with('B');
      const int lines = rowsAreK ? mma.n : mma.m;
      const int length = rowsAreK ? operand.rows() : operand.columns();
      const int stepsPerColumn = operand.name == "D" ? 1 : mma.k / length;
      const int stepsPerSlot =
          stepsPerColumn * (operand.name == "metadata" ? mma.sparsity->elementsPerField : 1);
      int held = 0;
      operand.forEachSlot([&](int thread, int slot, const Cell& cell) {
        held += thread == 0 ? stepsPerSlot : 0;
        const int k = (rowsAreK ? cell.row : cell.column) * stepsPerColumn;
        REQUIRE(at(layout, thread, slot * stepsPerSlot) ==
                (rowsAreK ? cell.column : cell.row) + lines * k);
      });
      CHECK(held == layout.shape()[1]);
    }
  }
}

TEST_CASE("instruction descriptors are CuTe's, both ways") {
  for (const Json& line : cuteLines({"descriptor"}, 12)) {
    CAPTURE(line["name"]);
    const Instruction product = instructionOf(line);
    const auto bits = line["bits"].get<std::uint32_t>();
    const InstructionDescriptor read =
        decodeInstructionDescriptor(parseTensorOpcode(product.opcode, product.target), bits);
    CHECK(read.product.name == line["name"].get<std::string>());
    CHECK(encodeInstructionDescriptor(read) == bits);
    std::string set;
    for (const auto& [name, value] : {std::pair("transposeA", read.transposeA),
                                      {"transposeB", read.transposeB},
                                      {"negateA", read.negateA},
                                      {"negateB", read.negateB},
                                      {"saturates", read.saturates}})
      set += value ? name : "";
    for (const auto& [name, value] : {std::pair("mostShift=", read.mostShift),
                                      {"sparsitySelector=", read.sparsitySelector},
                                      {"scaleByteA=", read.scaleByteA},
                                      {"scaleByteB=", read.scaleByteB}})
      set += value != 0 ? name + std::to_string(value) : "";
    CHECK(set == line["set"].get<std::string>());
  }
}

TEST_CASE("atoms are CuTe's, and its descriptors find each element where its layout has it") {
  const Target target = findTarget("sm_100");
  for (const Json& line : cuteLines({"tile"}, catalogEntries(target, Family::SharedAtom).size())) {
    CAPTURE(line["name"]);
    const Instruction atom = instructionOf(line);
    const CuteLayout ofAtom = cuteOf(line, "atom");
    const Operand& memory = atom.operand("memory");
    REQUIRE(ofAtom.shape() == memory.shape);
    bool same = true;
    memory.forEachSlot([&](int, int offset, const Cell& cell) {
      same &= at(ofAtom, cell.row, cell.column) == offset;
    });
    CHECK(same);

    const auto bits = line["bits"].get<std::uint64_t>();
    const SharedDescriptor descriptor = decodeSharedDescriptor(target, bits);
    CHECK(encodeSharedDescriptor(descriptor) == bits);
    const CuteLayout tile = cuteOf(line, "layout");
    for (int mn = 0; mn < tile.shape()[0]; ++mn)
      for (int k = 0; k < line["k"].get<int>(); ++k)
        same &= describedOffset(descriptor, memory.bits, atom.transposed, mn, k) == at(tile, mn, k);
    CHECK(same);
  }
}

}  // namespace
}  // namespace layoutcheck
