#include <layoutcheck/emit/kernel_text.h>

#include <layoutcheck/emit/index_expression.h>

#include <fmt/format.h>

namespace layoutcheck::emit {
namespace {

constexpr std::string_view kSlotAccess =
#include <embedded/emit/slots.txt.inc>
    ;

/// Idle lanes and selectors both leave the threads in which some bits are fixed.
std::string threadCondition(const std::vector<MatmulSite>& sites, int threads) {
  int varying = 0;
  for (const MatmulSite& site : sites) varying |= site.thread ^ sites[0].thread;
  const int fixed = (threads - 1) & ~varying;
  return fixed == 0 ? "" : fmt::format("(thread & {}) == {}", fixed, sites[0].thread & fixed);
}

}  // namespace

void KernelText::line(std::string_view text) {
  if (text.starts_with('}')) --depth_;
  body_ +=
      fmt::format("{:{}}{}\n", "", text.empty() || text.starts_with('#') ? 0 : 2 * depth_, text);
  if (text.ends_with('{')) ++depth_;
}

void KernelText::declareOffset(const std::vector<MatmulSite>& sites, const CoordinateTable& table,
                               const Coordinate& shape, const char* outer, const char* inner) {
  const auto declare = [&](const char* name, std::int64_t Coordinate::*axis) {
    std::vector<std::optional<std::int64_t>> values(table.entries.size());
    for (const MatmulSite& site : sites) {
      values[site.thread * table.slots + site.slot] = table.at(site.thread, site.slot).*axis;
    }
    const TableExpression fitted =
        tableExpression(values, {outer, table.threads}, {inner, table.slots},
                        fmt::format("{}Table{}", name, tableCount_));
    tables_ += fitted.declaration;
    line(fmt::format("const int {} = {};", name, fitted.expression));
  };
  if (shape.block > 1) declare("block", &Coordinate::block);
  declare("row", &Coordinate::row);
  declare("column", &Coordinate::column);
  const std::string row = shape.block > 1 ? fmt::format("(block * {} + row)", shape.row) : "row";
  line(fmt::format("const int at = {} * {} + column;", row, shape.column));
  ++tableCount_;
}

void KernelText::forOwnSlots(const std::vector<MatmulSite>& sites, const CoordinateTable& table,
                             const Coordinate& shape, std::string_view statement) {
  const std::string condition = threadCondition(sites, threads_);
  if (!condition.empty()) line(fmt::format("if ({}) {{", condition));
  line("#pragma unroll");
  line(fmt::format("for (int slot = {}; slot < {}; ++slot) {{", sites.front().slot,
                   sites.back().slot + 1));
  declareOffset(sites, table, shape, "thread", "slot");
  line(statement);
  line("}");
  if (!condition.empty()) line("}");
}

void KernelText::forSharedEntries(const std::vector<MatmulSite>& sites,
                                  const CoordinateTable& table, const Coordinate& shape,
                                  const std::vector<int>& bits, std::string_view statement) {
  line("#pragma unroll 1");
  line(fmt::format("for (int entry = thread; entry < {}; entry += {}) {{", sites.size(), threads_));
  line(fmt::format("const int i = entry / {0}, j = entry % {0};", table.slots));
  const std::vector<std::optional<std::int64_t>> values(bits.begin(), bits.end());
  const TableExpression fitted = tableExpression(values, {"i", table.threads}, {"j", table.slots},
                                                 fmt::format("bitTable{}", tableCount_));
  tables_ += fitted.declaration;
  line(fmt::format("const int bit = {};", fitted.expression));
  declareOffset(sites, table, shape, "i", "j");
  line(statement);
  line("}");
}

std::string KernelText::finish(std::string_view name, std::string_view parameters) const {
  return fmt::format(
      "{}\n{}extern \"C\" __global__ void __launch_bounds__({}) {}(\n    {}) {{\n"
      "  const int thread = threadIdx.x;\n{}}}\n",
      kSlotAccess, tables_, threads_, name, parameters, body_);
}

std::string putSlot(const Operand& operand, std::string_view array, std::string_view value) {
  if (operand.firstBit != 0) {
    return fmt::format("putSlot<{}, {}>({}, slot, {} << {});", operand.firstBit + operand.bits,
                       operand.slotBits, array, value, operand.firstBit);
  }
  return fmt::format("putSlot<{}, {}>({}, slot, {});", operand.bits, operand.slotBits, array,
                     value);
}

std::string getSlot(const Operand& operand, std::string_view array) {
  return fmt::format("getSlot<{}, {}>({}, slot)", operand.bits, operand.slotBits, array);
}

}  // namespace layoutcheck::emit
