// mma and wgmma, dense and sparse, with the catalog's layouts.
#include <layoutcheck/program/ptx/products.h>

#include <layoutcheck/hardware/catalog.h>
#include <layoutcheck/hardware/scales.h>
#include <layoutcheck/hardware/sparsity.h>

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>

namespace layoutcheck::program::ptx {

namespace {

constexpr int kWarpgroupRows = 16;  ///< of each warp

/// Hopper has every instruction of the generations before it.
layoutcheck::Instruction findInCatalog(const CatalogEntry& wanted) {
  for (const CatalogEntry& entry : catalogEntries(findTarget("sm_90"), wanted.family)) {
    const auto key = [](const CatalogEntry& e) {
      return std::tie(e.m, e.n, e.k, e.aType, e.bType, e.cType, e.dType, e.product, e.sparse);
    };
    if (key(entry) == key(wanted) &&
        wanted.variant == (entry.variant.empty() ? "row.col" : entry.variant))
      return makeInstruction(entry);
  }
  throw Unmodelled{};
}

/// The first warp's part of an operand. Its lines are the columns if `byColumns`.
Fragment fragmentOf(const layoutcheck::Operand& operand, bool byColumns) {
  const int lines = byColumns ? operand.columns() : std::min(operand.rows(), kWarpgroupRows);
  const int length = byColumns ? operand.rows() : operand.columns();
  return makeFragment(operand.slotBits, operand.blocks() * lines, length, kLanes, operand.slots,
                      [&](int lane, int slot) -> Cell {
                        if (!operand.holds(lane, slot)) return {.row = -1};
                        const Cell cell = operand.cell(lane, slot);
                        return {.row = cell.block * lines + (byColumns ? cell.column : cell.row),
                                .column = byColumns ? cell.row : cell.column};
                      });
}

/// The fields of a row lie side by side in runs of 16 bits, so each run is one element.
Fragment metadataOf(const layoutcheck::Instruction& instruction, int selector) {
  const Sparsity& sparsity = *instruction.sparsity;
  if (selector < 0 || selector >= sparsity.selectors)
    throw Unmodelled{fmt::format("the sparsity selector {}", selector)};
  const int fieldsPerRun = 16 / sparsity.metadata.bits;
  const int columnsPerRun = fieldsPerRun * sparsity.elementsPerField;
  std::vector<Cell> cells(2 * kLanes, Cell{.row = -1});
  for (const MetadataField& field : metadataFields(instruction, selector))
    if (field.thread < kLanes)
      cells[2 * field.thread + field.field / fieldsPerRun] = {
          .row = field.row, .column = field.column / columnsPerRun};
  return makeFragment(16, kWarpgroupRows, sparsity.metadata.columns() / columnsPerRun, kLanes, 2,
                      [&](int lane, int slot) { return cells[2 * lane + slot]; });
}

/// Takes the modifiers that the catalog knows the instruction by.
CatalogEntry takeEntry(Modifiers& modifiers, Family family) {
  const auto takeType = [&] {
    const std::optional<ElementType> type = elementTypeOf(modifiers.scalar());
    if (!type) throw Unmodelled{};
    return *type;
  };
  modifiers.require("sync");
  modifiers.require("aligned");
  CatalogEntry entry;
  entry.family = family;
  entry.sparse = !modifiers.takeAny({"sp", "sp::ordered_metadata"}).empty();
  const ProductShape shape = takeShape(modifiers);
  std::tie(entry.m, entry.n, entry.k) = std::tie(shape.m, shape.n, shape.k);
  entry.dType = takeType();
  entry.aType = takeType();
  entry.bType = takeType();
  entry.cType = entry.readsDescriptors() ? entry.dType : takeType();
  if (entry.aType == ElementType::B1) {
    modifiers.require("popc");
    entry.product = modifiers.requireChoice<layoutcheck::Product>(
        {{"and", layoutcheck::Product::Multiply}, {"xor", layoutcheck::Product::Xor}});
  }
  std::vector<std::string_view> majors;
  for (const std::string_view word : modifiers.left())
    if (word == "row" || word == "col") majors.push_back(word);
  for (const std::string_view word : majors) modifiers.take(word);
  entry.variant = majors.size() == 2 ? fmt::format("{}.{}", majors[0], majors[1])
                  : majors.empty()   ? "row.col"
                                     : "";
  return entry;
}

/// Takes all the modifiers.
layoutcheck::Instruction takeInstruction(Lowering& code, Modifiers& modifiers, Family family) {
  const auto isKind = [](std::string_view word) { return word.starts_with("kind::"); };
  if (family == Family::Mma && std::ranges::any_of(modifiers.left(), isKind)) {
    modifiers.takeAll();
    return findByOpcode(code);
  }
  const CatalogEntry entry = takeEntry(modifiers, family);
  if (!isFloat(entry.dType)) modifiers.take("satfinite");
  if (entry.dType == ElementType::F64) modifiers.take("rn");
  if (!modifiers.left().empty()) throw Unmodelled{};
  return findInCatalog(entry);
}

BlockScales scalesOf(Lowering& code, const layoutcheck::Instruction& instruction, bool ofB) {
  if (!instruction.scaled) return {};
  BlockScales scales{scalarOf(instruction.scaleType)};
  const ScaleSelectorLimits limits = scaleSelectorLimits(instruction, ofB);
  for (int thread = 0; thread < limits.threads; ++thread)
    for (int byte = 0; byte < 4; byte += limits.byteStep) {
      const ScaleSelector selector{byte, thread};
      const layoutcheck::Instruction selected =
          ofB ? selectScales(instruction, {}, selector) : selectScales(instruction, selector, {});
      scales.selectable[thread << 16 | byte] =
          code.intern(fragmentOf(selected.operand(ofB ? "scale_B" : "scale_A"), ofB));
    }
  scales.fragment = scales.selectable[0];
  return scales;
}

/// `selectorIndex` is the operand that holds a sparse form's selector.
Product takeProduct(Lowering& code, Modifiers& modifiers, Family family, int selectorIndex) {
  const auto has = [&](std::string_view word) {
    return std::ranges::count(modifiers.left(), word) != 0;
  };
  const bool ordered = has("sp::ordered_metadata");
  const bool sparse = ordered || has("sp");
  const bool saturates = has("satfinite");
  if (sparse) code.expectOperands(selectorIndex + 1, 10);
  const int selector = sparse ? static_cast<int>(code.literal(selectorIndex)) : 0;
  const std::string key = fmt::format("{} {}", code.opcode(), selector);
  if (const auto known = code.knownProducts().find(key); known != code.knownProducts().end()) {
    modifiers.takeAll();
    return known->second;
  }

  const layoutcheck::Instruction instruction = takeInstruction(code, modifiers, family);
  const int warps = instruction.threads / kLanes;
  Product product{.m = instruction.m / warps,
                  .n = instruction.n,
                  .k = instruction.k,
                  .blocks = instruction.blocks,
                  .aType = scalarOf(instruction.aType),
                  .bType = scalarOf(instruction.bType),
                  .cType = scalarOf(instruction.cType),
                  .dType = scalarOf(instruction.dType),
                  .a = code.intern(fragmentOf(instruction.a(), false)),
                  .b = instruction.readsDescriptors()
                           ? nullptr
                           : code.intern(fragmentOf(instruction.b(), true)),
                  .c = code.intern(fragmentOf(instruction.c(), false)),
                  .d = code.intern(fragmentOf(instruction.d(), false)),
                  .metadata = sparse ? code.intern(metadataOf(instruction, selector)) : nullptr,
                  .aScales = scalesOf(code, instruction, false),
                  .bScales = scalesOf(code, instruction, true),
                  .warps = warps,
                  .needsRisingIndices = ordered,
                  .saturates = saturates,
                  .countsDifferences = instruction.product == layoutcheck::Product::Xor};
  return code.knownProducts()[key] = std::move(product);
}

void append(std::vector<Register>& to, const std::vector<Register>& more) {
  to.insert(to.end(), more.begin(), more.end());
}

void emitProduct(Lowering& code, const Product& product, const std::vector<Register>& inputs) {
  const std::vector<Register> outputs = fragmentTargets(code, code.operand(0), *product.d);
  code.emit(Action::Multiply, outputs, inputs).immediate = std::ssize(code.body().products);
  code.body().products.push_back(product);
}

void lowerMma(Lowering& code, Modifiers& modifiers) {
  const Product product = takeProduct(code, modifiers, Family::Mma, 5);
  const int firstScale = product.metadata ? 6 : 4;
  code.expectOperands(firstScale + (product.aScales.fragment ? 4 : 0));
  std::vector<Register> more;
  if (product.metadata) more.push_back(code.read(4, Scalar::U32).low);
  for (int i = firstScale; i < code.operandCount(); i += 2) {
    more.push_back(code.readVector(code.operand(i), 1, Scalar::U32).front());
    more.push_back(code.readVector(code.operand(i + 1), 2, Scalar::U16).front());
  }
  emitRegisterProduct(code, product, more);
}

void lowerWarpgroupProduct(Lowering& code, Modifiers& modifiers) {
  Product product = takeProduct(code, modifiers, Family::Wgmma, 4);
  code.expectOperands(4, 10);
  const bool aInShared = code.operand(1).kind != Operand::Kind::Vector;
  const int useC = product.metadata ? 5 : 3;
  const int scales = isFloat(product.aType) ? 2 : 0;
  const int transposes = bitsOf(product.aType) != 16 ? 0 : aInShared ? 2 : 1;
  code.expectOperands(useC + 1 + scales + transposes);
  for (int i = useC + 1; i <= useC + scales; ++i) {
    if (code.literal(i) != 1 && code.literal(i) != -1)
      code.fail(code.operand(i).position, "a scale is 1 or -1");
    product.negated = product.negated != (code.literal(i) < 0);
  }
  product.aTransposed = transposes == 2 && code.literal(code.operandCount() - 2) != 0;
  product.bTransposed = transposes > 0 && code.literal(code.operandCount() - 1) != 0;

  std::vector<Register> inputs =
      aInShared ? code.readVector(code.operand(1), 1, Scalar::U64)
                : readFragment(code, code.operand(1), *product.a, product.aType);
  if (aInShared) product.a = nullptr;
  append(inputs, code.readVector(code.operand(2), 1, Scalar::U64));
  append(inputs, readFragment(code, code.operand(0), *product.c, product.cType));
  if (product.metadata) inputs.push_back(code.read(3, Scalar::U32).low);
  inputs.push_back(code.read(useC, Scalar::U1).low);
  emitProduct(code, product, inputs);
}

void lowerWgmma(Lowering& code, Modifiers& modifiers) {
  if (modifiers.take("mma_async")) return lowerWarpgroupProduct(code, modifiers);
  modifiers.require("sync");
  modifiers.require("aligned");
  const auto action = modifiers.requireChoice<Action>({{"fence", Action::MultiplyFence},
                                                       {"commit_group", Action::Commit},
                                                       {"wait_group", Action::WaitGroup}});
  code.expectOperands(action == Action::WaitGroup ? 1 : 0);
  const std::int64_t groups = action == Action::WaitGroup ? code.literal(0) : 0;
  if (groups < 0) throw Unmodelled{};
  Instruction& instruction = code.emit(action);
  instruction.mode = static_cast<std::uint8_t>(Queue::Multiplies);
  instruction.aligned = true;
  instruction.immediate = groups;
}

}  // namespace

layoutcheck::Instruction findByOpcode(const Lowering& code) {
  try {
    return findInstruction(code.opcode(), code.kernel().target.name);
  } catch (const Error&) {
    throw Unmodelled{};
  }
}

ProductShape takeShape(Modifiers& modifiers) {
  for (const std::string_view word : modifiers.left()) {
    ProductShape shape;
    const std::string text(word);
    if (std::sscanf(text.c_str(), "m%3dn%3dk%3d", &shape.m, &shape.n, &shape.k) == 3 &&
        modifiers.take(fmt::format("m{}n{}k{}", shape.m, shape.n, shape.k)))
      return shape;
  }
  throw Unmodelled{};
}

std::vector<Register> readFragment(Lowering& code, const Operand& vector, const Fragment& fragment,
                                   Scalar type) {
  if (type == Scalar::F64) return code.readVector(vector, fragment.registers / 2, type);
  return code.readVector(vector, fragment.registers, type == Scalar::F32 ? type : Scalar::U32);
}

std::vector<Register> fragmentTargets(Lowering& code, const Operand& vector,
                                      const Fragment& fragment) {
  const int bits = std::max(fragment.bits, 32);
  std::vector<Register> registers;
  for (const Operand& element : code.elements(vector, fragment.registers * 32 / bits))
    append(registers, code.registersOf(element, bits));
  return registers;
}

void emitRegisterProduct(Lowering& code, const Product& product,
                         const std::vector<Register>& more) {
  std::vector<Register> inputs = readFragment(code, code.operand(1), *product.a, product.aType);
  append(inputs, readFragment(code, code.operand(2), *product.b, product.bType));
  append(inputs, readFragment(code, code.operand(3), *product.c, product.cType));
  append(inputs, more);
  inputs.push_back(code.constant(1));
  emitProduct(code, product, inputs);
}

std::span<const Mnemonic> productMnemonics() {
  static constexpr Mnemonic kRows[] = {{"mma", lowerMma}, {"wgmma", lowerWgmma}};
  return kRows;
}

}  // namespace layoutcheck::program::ptx
