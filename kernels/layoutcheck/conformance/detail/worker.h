#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace layoutcheck::conformance {

/// A forked copy of this process that sends messages back. It is ended with this value.
class Worker {
 public:
  using Send = std::function<void(std::string_view message)>;

  /// `role` is what errors call it: "the driver".
  Worker(std::string role, const std::function<void(const Send&)>& work);
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker();

  /// Throws DeviceError if the worker dies first, or stays silent for `timeout`.
  std::string receive(std::chrono::seconds timeout);

  /// Waits until one of them has spoken or died, and returns its place.
  static std::ptrdiff_t awaitAny(const std::vector<std::unique_ptr<Worker>>& workers);

 private:
  std::string receiveBytes(std::size_t count, std::chrono::seconds timeout);

  std::string role_;
  int process_ = -1;
  int pipe_ = -1;
};

}  // namespace layoutcheck::conformance
