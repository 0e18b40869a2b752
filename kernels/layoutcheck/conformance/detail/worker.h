#pragma once

#include <chrono>
#include <functional>
#include <string>
#include <string_view>

namespace layoutcheck::conformance {

/// A forked copy of this process that sends messages back. It is ended with this value.
class Worker {
 public:
  using Send = std::function<void(std::string_view message)>;

  explicit Worker(const std::function<void(const Send&)>& work);
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker();

  /// Throws DeviceError if the worker dies first, or stays silent for `timeout`.
  std::string receive(std::chrono::seconds timeout);

 private:
  std::string receiveBytes(std::size_t count, std::chrono::seconds timeout);

  int process_ = -1;
  int pipe_ = -1;
};

}  // namespace layoutcheck::conformance
