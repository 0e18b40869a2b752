#include <layoutcheck/conformance/detail/tensor_probes.h>

#include <layoutcheck/emulate/tensor_kernel.h>

namespace layoutcheck::conformance {

TensorImages TensorProbe::drawImages(std::mt19937_64& random) const {
  const auto draw = [&](std::size_t count) {
    std::vector<std::uint32_t> words(count);
    for (std::uint32_t& word : words) word = static_cast<std::uint32_t>(random());
    return words;
  };
  const std::size_t ctas = operation_.instruction.ctas;
  return {draw(ctas * kTensorLanes * operation_.columns), draw(ctas * operation_.sharedBytes / 4),
          draw(kTensorLanes * operation_.registers())};
}

void TensorProbe::run(const Bench& bench, TensorImages& images) const {
  if (bench.device == nullptr) return emulateTensorKernel(operation_, images);
  Device& device = *bench.device;
  const auto upload = [&](const std::vector<std::uint32_t>& words) {
    return words.empty() ? Buffer() : device.upload(words);
  };
  const Buffer tensor = upload(images.tensor);
  const Buffer shared = upload(images.shared);
  const Buffer registers = upload(images.registers);
  device.launch(bench.kernel,
                {.grid = {static_cast<unsigned>(operation_.instruction.ctas)},
                 .block = {kTensorLanes},
                 .sharedBytes = operation_.launchedSharedBytes()},
                Arguments(tensor, shared, registers));
  device.synchronize();
  images.tensor = device.download<std::uint32_t>(tensor);
  if (!images.registers.empty()) images.registers = device.download<std::uint32_t>(registers);
}

void TensorProbe::reserveColumns(int count) {
  while (operation_.columns < count) operation_.columns *= 2;
}

}  // namespace layoutcheck::conformance
