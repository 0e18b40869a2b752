#include <layoutcheck/machine/run.h>

#include <layoutcheck/machine/grid/run.h>
#include <layoutcheck/machine/scalars.h>
#include <layoutcheck/program/body.h>

namespace layoutcheck::machine {

std::string_view toString(FaultKind kind) {
  constexpr std::string_view kNames[] = {"race", "out-of-bounds", "misaligned", "uninitialised",
                                         "deadlock"};
  return kNames[static_cast<int>(kind)];
}

tensors::WideValue Results::element(BufferId buffer, std::int64_t offset) const {
  const int bits = bitsOf((*buffers)[buffer].type);
  return elementAt(*store, &words.at(buffer)[offset * bits / 32], offset * bits % 32, bits);
}

Run execute(const Launch& launch, const RunOptions& options) {
  return launch.kernel.body->lanes == 64 ? lanes64::runGrid(launch, options)
                                         : lanes32::runGrid(launch, options);
}

}  // namespace layoutcheck::machine
