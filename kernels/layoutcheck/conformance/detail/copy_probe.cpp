#include <layoutcheck/conformance/detail/copy_probe.h>

#include <layoutcheck/emit/instruction_wrapper.h>
#include <layoutcheck/emit/kernel_text.h>
#include <layoutcheck/emulate/matmul_kernel.h>

#include <fmt/format.h>

namespace layoutcheck::conformance {
namespace {

constexpr unsigned kCopyLanes = 32;
constexpr unsigned kCopyRowPitch = 48;

Coordinate coordinateOf(const Cell& cell) { return {cell.block, cell.row, cell.column}; }

class CopyProbe final : public Probe {
 public:
  CopyProbe(Instruction instruction, bool spoilt)
      : instruction_(std::move(instruction)),
        claimed_(destination()),
        shape_{claimed_.blocks(), claimed_.rows(), claimed_.columns()} {
    if (spoilt) std::swap(claimed_.slotBases[0], claimed_.threadBases[0]);
  }

  std::string print(Dialect dialect, const std::string& kernelName) const override {
    emit::KernelText text(kCopyLanes);
    text.line(
        fmt::format("u32 r[{}] = {{}};", (inMemory(source()) ? claimed_ : source()).registers()));
    if (!inMemory(source()) && !inMemory(claimed_)) {
      forSlots(text, source(), emit::putSlot(source(), "r", "in[at]"));
      text.line("copy(r, r);");
    } else {
      text.line("// Rows lie apart and out of order, so only its address leads to each.");
      text.line(fmt::format(
          "u32* own = reinterpret_cast<u32*>(dynamicShared() + (thread * 13 + 5) % 32 * {});",
          kCopyRowPitch));
      text.line("for (int i = 0; i < 4; ++i) own[i] = 0;");
      forSlots(text, source(), emit::putSlot(source(), inMemory(source()) ? "own" : "r", "in[at]"));
      text.line("__syncthreads();");
      text.line("copy(r, sharedAddress(own));");
      text.line("__syncthreads();");
    }
    forSlots(
        text, claimed_,
        fmt::format("out[at] = {};", emit::getSlot(claimed_, inMemory(claimed_) ? "own" : "r")));
    return wrapInstruction(instruction_, dialect, "copy") +
           text.finish(kernelName, "const u64* in, u64* out");
  }

  std::optional<std::string> trial(const Bench& bench, std::mt19937_64& random) const override {
    // An odd step makes 16-bit values distinct. Narrower ones are too few, and are drawn.
    const std::uint64_t start = random();
    const std::uint64_t step = random() | 1;
    ElementBits in;
    for (std::int64_t i = 0; i < shape_.count(); ++i)
      in.push_back((claimed_.bits == 16 ? start + i * step : random()) & lowMask(claimed_.bits));
    const ElementBits out = bench.device != nullptr ? launch(bench, in) : emulate(in);
    for (std::int64_t i = 0; i < shape_.count(); ++i) {
      if (out[i] == in[i]) continue;
      const Coordinate at = shape_.elementAt(i);
      return fmt::format("element ({}, {}) of matrix {} is {:#x}, but should be {:#x}", at.row,
                         at.column, at.block, out[i], in[i]);
    }
    return std::nullopt;
  }

  int trials() const override { return claimed_.bits == 16 ? 1 : 8; }

 private:
  static bool inMemory(const Operand& operand) { return operand.storage == Storage::RowAddresses; }

  const Operand& source() const { return instruction_.source(); }
  const Operand& destination() const { return instruction_.destination(); }

  void forSlots(emit::KernelText& text, const Operand& operand, std::string_view statement) const {
    const std::vector<MatmulSite> sites = operandSites(operand);
    CoordinateTable table{operand.activeThreads, operand.slots, {}};
    for (const MatmulSite& site : sites) table.entries.push_back(coordinateOf(site.cell));
    text.forOwnSlots(sites, table, shape_, statement);
  }

  ElementBits emulate(const ElementBits& in) const {
    ElementBits out(in.size(), kUnwritten);
    for (const auto& [thread, slot, cell] : operandSites(destination())) {
      out[shape_.offsetOf(coordinateOf(claimed_.cell(thread, slot)))] =
          in[shape_.offsetOf(coordinateOf(cell))];
    }
    return out;
  }

  static ElementBits launch(const Bench& bench, const ElementBits& in) {
    Device& device = *bench.device;
    const Buffer input = device.upload(in);
    const Buffer output = device.upload(ElementBits(in.size(), kUnwritten));
    device.launch(bench.kernel, {.block = {kCopyLanes}, .sharedBytes = kCopyLanes * kCopyRowPitch},
                  Arguments(input, output));
    device.synchronize();
    return device.download<std::uint64_t>(output);
  }

  Instruction instruction_;
  Operand claimed_;  ///< The destination's layout, as the kernel believes it to be.
  Coordinate shape_;
};

}  // namespace

std::unique_ptr<Probe> copyProbe(Instruction instruction, bool spoilt) {
  return std::make_unique<CopyProbe>(std::move(instruction), spoilt);
}

}  // namespace layoutcheck::conformance
