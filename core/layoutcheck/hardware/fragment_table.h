// What each thread holds, slot by slot. It need not be linear: 384 threads, three floats a thread
// and a masked slot all fit.
#pragma once

#include <layoutcheck/algebra/layout.h>

#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace layoutcheck {

class FragmentTable {
 public:
  static constexpr std::int64_t kMostSlots = std::int64_t{1} << 20;  ///< Of all threads together.
  /// Nothing for a slot that is masked.
  using Map = std::function<std::optional<Coordinates>(std::int64_t thread, std::int64_t slot)>;

  /// Without a shape, it takes the least that fits, in powers of two if it is linear. Throws Error
  /// for an element outside it.
  FragmentTable(std::int64_t threads, std::int64_t slots, std::int64_t lanes, const Map& map,
                Shape shape = {});

  std::int64_t threads() const { return threads_; }
  std::int64_t slots() const { return slots_; }
  int lanes() const { return lanes_; }
  const Shape& shape() const { return shape_; }

  /// The element's number in row-major order, or -1 if the slot is masked or does not exist.
  std::int64_t indexAt(std::int64_t thread, std::int64_t slot) const {
    const bool exists = thread >= 0 && thread < threads_ && slot >= 0 && slot < slots_;
    return exists ? indices_[thread * slots_ + slot] : -1;
  }
  std::optional<Coordinates> element(std::int64_t thread, std::int64_t slot) const;
  std::optional<Holder> holder(const Coordinates& coordinates) const;

  /// With a witness, or empty if it is linear.
  std::string whyNotLinear() const;
  /// Its bases, if it is linear.
  std::optional<Layout> layout() const;
  /// As a spec writes it.
  std::string toString() const;

 private:
  std::string whyNoBases() const;
  std::int64_t indexOf(const Coordinates& coordinates) const;

  std::int64_t threads_;
  std::int64_t slots_;
  int lanes_;
  Shape shape_;
  std::vector<std::int64_t> indices_;
};

}  // namespace layoutcheck
