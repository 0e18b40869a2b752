// A vector of plain values that needs no heap until it outgrows N elements.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <span>
#include <type_traits>
#include <utility>

namespace layoutcheck {

template <class T, std::size_t N>
class InlineVector {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  using value_type = T;
  using iterator = T*;
  using const_iterator = const T*;

  InlineVector() noexcept : data_(inlineData()) {}
  InlineVector(std::initializer_list<T> values) : InlineVector() {
    append({values.begin(), values.size()});
  }
  explicit InlineVector(std::span<const T> values) : InlineVector() { append(values); }
  InlineVector(const InlineVector& other) : InlineVector() { *this = other; }
  InlineVector(InlineVector&& other) noexcept : InlineVector() { *this = std::move(other); }
  ~InlineVector() { release(); }

  InlineVector& operator=(const InlineVector& other) {
    if (this == &other) return *this;
    size_ = 0;
    if (onHeap() || other.onHeap()) {
      append(other);
    } else {
      copyInline(other);
    }
    return *this;
  }

  InlineVector& operator=(InlineVector&& other) noexcept {
    if (this == &other) return *this;
    release();
    data_ = inlineData();
    capacity_ = N;
    if (other.onHeap()) {
      data_ = std::exchange(other.data_, other.inlineData());
      capacity_ = std::exchange(other.capacity_, N);
      size_ = std::exchange(other.size_, 0);
    } else {
      copyInline(other);
    }
    return *this;
  }

  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T* data() { return data_; }
  const T* data() const { return data_; }
  T* begin() { return data_; }
  T* end() { return data_ + size_; }
  const T* begin() const { return data_; }
  const T* end() const { return data_ + size_; }
  T& operator[](std::size_t index) { return data_[index]; }
  const T& operator[](std::size_t index) const { return data_[index]; }
  T& back() { return data_[size_ - 1]; }
  const T& back() const { return data_[size_ - 1]; }

  void push_back(T value) {
    if (size_ == capacity_) grow(size_ + 1);
    data_[size_++] = value;
  }

  /// `values` must not lie in this vector.
  void append(std::span<const T> values) {
    if (size_ + values.size() > capacity_) grow(size_ + values.size());
    std::copy(values.begin(), values.end(), end());
    size_ += static_cast<std::uint32_t>(values.size());
  }

  /// Adds `count` elements for the caller to fill, and returns the first.
  T* extend(std::size_t count) {
    if (size_ + count > capacity_) grow(size_ + count);
    size_ += static_cast<std::uint32_t>(count);
    return end() - count;
  }

  friend bool operator==(const InlineVector& a, const InlineVector& b) {
    return std::equal(a.begin(), a.end(), b.begin(), b.end());
  }

 private:
  T* inlineData() { return reinterpret_cast<T*>(storage_); }
  bool onHeap() const { return capacity_ != N; }
  void release() {
    if (onHeap()) ::operator delete(data_);
  }

  // A copy of fixed size is a few vector moves, which beats counting.
  void copyInline(const InlineVector& other) {
    std::memcpy(storage_, other.storage_, sizeof storage_);
    size_ = other.size_;
  }

  void grow(std::size_t needed) {
    T* larger = static_cast<T*>(::operator new(2 * needed * sizeof(T)));
    std::copy(begin(), end(), larger);
    release();
    data_ = larger;
    capacity_ = static_cast<std::uint32_t>(2 * needed);
  }

  T* data_;
  std::uint32_t size_ = 0;
  std::uint32_t capacity_ = N;
  alignas(T) unsigned char storage_[N * sizeof(T)];
};

}  // namespace layoutcheck
