#include <layoutcheck/algebra/name.h>

#include <mutex>
#include <set>

namespace layoutcheck {

void Name::keepLong(std::string_view text) {
  static std::mutex mutex;
  static std::set<std::string, std::less<>> table;
  const std::lock_guard lock(mutex);
  const void* kept = &*table.emplace(text).first;
  std::memcpy(bytes_.data(), &kept, sizeof kept);
  bytes_[kInline] = kInline + 1;
}

std::string_view Name::view() const {
  const auto length = static_cast<std::size_t>(static_cast<unsigned char>(bytes_[kInline]));
  if (length <= kInline) return {bytes_.data(), length};
  const void* kept = nullptr;
  std::memcpy(&kept, bytes_.data(), sizeof kept);
  return *static_cast<const std::string*>(kept);
}

Name axisName(std::size_t axis) {
  static constexpr std::array<Name, 4> kFirst{"dim0", "dim1", "dim2", "dim3"};
  return axis < kFirst.size() ? kFirst[axis] : Name("dim" + std::to_string(axis));
}

}  // namespace layoutcheck
