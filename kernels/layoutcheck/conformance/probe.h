// A probe is a small kernel with exact data, whose every result is known beforehand.
//
//   std::unique_ptr<Probe> probe = matmulProbe(*checkMatmul(plan).proved);
//   std::mt19937_64 random(1);
//   probe->trial({}, random);  // on the emulator: nothing, or "C[0, 1] is 7, but should be 12"
#pragma once

#include <layoutcheck/emit/prelude.h>
#include <layoutcheck/runtime/device.h>

#include <optional>
#include <random>
#include <string>

namespace layoutcheck {

/// Where a trial runs: the probe's compiled kernel on a device, or with no device the emulator.
struct Bench {
  Device* device = nullptr;
  Kernel kernel = {};
};

class Probe {
 public:
  virtual ~Probe() = default;

  /// An extern "C" kernel of this name, with all that it needs but the prelude. Many probes are
  /// compiled together, each in a namespace of its own.
  virtual std::string print(Dialect dialect, const std::string& kernelName) const = 0;

  /// Runs once on fresh data, and tells the first wrong result, if there is one.
  virtual std::optional<std::string> trial(const Bench& bench, std::mt19937_64& random) const = 0;

  /// How many trials it takes before a wrong layout cannot have been lucky.
  virtual int trials() const { return 1; }
};

}  // namespace layoutcheck
