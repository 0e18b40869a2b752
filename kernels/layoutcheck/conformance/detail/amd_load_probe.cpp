#include <layoutcheck/conformance/detail/amd_load_probe.h>

#include <layoutcheck/emit/instruction_wrapper.h>
#include <layoutcheck/emit/kernel_text.h>
#include <layoutcheck/emulate/matmul_kernel.h>
#include <layoutcheck/hardware/amd_loads.h>

#include <fmt/format.h>

#include <algorithm>

namespace layoutcheck::conformance {
namespace {

/// From what one lane addresses to what another does.
constexpr unsigned kAddressPitch = 48;

class AmdLoadProbe final : public Probe {
 public:
  AmdLoadProbe(Instruction load, bool spoilt)
      : load_(std::move(load)), claimed_(load_.destination()), shape_{1, load_.m, load_.n} {
    if (spoilt) std::swap(claimed_.threadBases[0], claimed_.threadBases[1]);
  }

  std::string print(Dialect dialect, const std::string& kernelName) const override {
    const Operand& source = load_.source();
    emit::KernelText text(load_.lanes);
    text.line(fmt::format("u32 r[{}] = {{}};", source.registers()));
    visitSlots(text, source, emit::putSlot(source, "r", "in[at]"));
    text.line(
        "// The lanes' elements lie apart and out of order, so only its address leads to each.");
    text.line(fmt::format("u32* own = reinterpret_cast<u32*>({} + (thread * 13 + 5) % {} * {});",
                          load_.traits().readsGlobal ? "scratch" : "dynamicShared()", load_.lanes,
                          kAddressPitch));
    text.line(fmt::format("for (int i = 0; i < {}; ++i) own[i] = r[i];", source.registers()));
    text.line("__syncthreads();");
    std::string result = "r";
    if (claimed_.storage == Storage::Registers) {
      text.line("copy(r, own);");
    } else {
      text.line("copy(dynamicShared(), own);");
      text.line("__syncthreads();");
      result =
          fmt::format("reinterpret_cast<u32*>(dynamicShared() + {} * thread)", lanePitch(claimed_));
    }
    visitSlots(text, claimed_, fmt::format("out[at] = {};", emit::getSlot(claimed_, result)));
    return wrapInstruction(load_, dialect, "copy") +
           text.finish(kernelName, "const u64* in, u64* out, u8* scratch");
  }

  std::optional<std::string> trial(const Bench& bench, std::mt19937_64& random) const override {
    ElementBits in(shape_.count());
    for (std::uint64_t& element : in) element = random() >> (64 - claimed_.bits);
    const ElementBits out = bench.device != nullptr ? launch(bench, in) : emulate(in);
    const auto [wrong, right] = std::ranges::mismatch(out, in);
    if (wrong == out.end()) return std::nullopt;
    const Coordinate at = shape_.elementAt(wrong - out.begin());
    return fmt::format("element ({}, {}) is {:#x}, but should be {:#x}", at.row, at.column, *wrong,
                       *right);
  }

 private:
  std::int64_t offsetOf(const Cell& cell) const { return cell.row * shape_.column + cell.column; }

  void visitSlots(emit::KernelText& text, const Operand& operand,
                  std::string_view statement) const {
    CoordinateTable table{operand.activeThreads, operand.slots, {}};
    operand.forEachSlot([&](int, int, const Cell& cell) {
      table.entries.push_back({0, cell.row, cell.column});
    });
    text.forOwnSlots(operandSites(operand), table, shape_, statement);
  }

  ElementBits emulate(const ElementBits& in) const {
    ElementBits out(in.size(), kUnwritten);
    claimed_.forEachSlot([&](int lane, int slot, const Cell& cell) {
      const Holder from = sourceOf(load_, lane, slot);
      out[offsetOf(cell)] = in[offsetOf(load_.source().cell(from.thread, from.slot))];
    });
    return out;
  }

  ElementBits launch(const Bench& bench, const ElementBits& in) const {
    Device& device = *bench.device;
    const auto lanes = static_cast<unsigned>(load_.lanes);
    const Buffer input = device.upload(in);
    const Buffer scratch = device.allocate(lanes * kAddressPitch);
    const Buffer output = device.upload(ElementBits(in.size(), kUnwritten));
    device.launch(bench.kernel, {.block = {lanes}, .sharedBytes = lanes * kAddressPitch},
                  Arguments(input, output, scratch));
    device.synchronize();
    return device.download<std::uint64_t>(output);
  }

  Instruction load_;
  Operand claimed_;  ///< The destination's layout, as the kernel believes it to be.
  Coordinate shape_;
};

}  // namespace

std::unique_ptr<Probe> amdLoadProbe(Instruction load, bool spoilt) {
  return std::make_unique<AmdLoadProbe>(std::move(load), spoilt);
}

}  // namespace layoutcheck::conformance
