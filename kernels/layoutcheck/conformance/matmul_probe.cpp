#include <layoutcheck/conformance/matmul_probe.h>

#include <layoutcheck/conformance/detail/matmul_data.h>
#include <layoutcheck/conformance/detail/tensor_probes.h>

#include <algorithm>

namespace layoutcheck {
namespace {

const MatmulPlan& planOf(const Verified<MatmulPlan>& checked) { return *checked; }
const MatmulPlan& planOf(const Verified<BoundedMatmul>& checked) { return checked->plan; }

template <class Checked>
class MatmulProbe final : public Probe {
 public:
  MatmulProbe(Checked checked, SharedTiling tiling)
      : checked_(std::move(checked)),
        tiling_(std::move(tiling)),
        staging_(stageOperands(plan(), tiling_)) {}

  std::string print(Dialect dialect, const std::string& kernelName) const override {
    return printMatmulKernel(checked_, dialect, kernelName, tiling_);
  }

  std::optional<std::string> trial(const Bench& bench, std::mt19937_64& random) const override {
    const conformance::MatmulData data = conformance::drawMatmulData(plan(), random);
    const ElementBits c =
        bench.device != nullptr ? launch(bench, data) : emulateMatmul(plan(), staging_, data);
    return conformance::compareMatmul(plan(), data, c);
  }

  /// A fault in a layout spoils at least half of the results, so it is enough to see a thousand.
  int trials() const override {
    return std::clamp<int>(1024 / matmulShapes(plan()).c.count(), 1, 32);
  }

 private:
  const MatmulPlan& plan() const { return planOf(checked_); }

  ElementBits launch(const Bench& bench, const conformance::MatmulData& data) const {
    Device& device = *bench.device;
    std::vector<Buffer> buffers;
    for (const auto* input :
         {&data.a, &data.b, &data.oldC, &data.fieldOfA, &data.scaleA, &data.scaleB}) {
      buffers.push_back(input->empty() ? Buffer() : device.upload(*input));
    }
    buffers.push_back(device.upload(ElementBits(data.expected.size(), kUnwritten)));
    Arguments arguments;
    for (const Buffer& buffer : buffers) arguments.add(buffer);
    const auto threads = static_cast<unsigned>(plan().instruction.threads);
    device.launch(bench.kernel, {.block = {threads}, .sharedBytes = staging_.sharedBytes},
                  arguments);
    device.synchronize();
    return device.download<std::uint64_t>(buffers.back());
  }

  Checked checked_;
  SharedTiling tiling_;
  MatmulStaging staging_;
};

}  // namespace

std::unique_ptr<Probe> matmulProbe(Verified<MatmulPlan> plan, SharedTiling tiling) {
  if (plan->instruction.usesTensorMemory()) return conformance::tensorProductProbe(*plan, tiling);
  return std::make_unique<MatmulProbe<Verified<MatmulPlan>>>(std::move(plan), std::move(tiling));
}

std::unique_ptr<Probe> matmulProbe(Verified<BoundedMatmul> wrong, SharedTiling tiling) {
  if (wrong->plan.instruction.usesTensorMemory())
    return conformance::tensorProductProbe(wrong->plan, tiling);
  return std::make_unique<MatmulProbe<Verified<BoundedMatmul>>>(std::move(wrong),
                                                                std::move(tiling));
}

}  // namespace layoutcheck
