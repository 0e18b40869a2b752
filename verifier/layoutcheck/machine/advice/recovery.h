// Guesses the rows and the swizzle of a buffer from the addresses at which warps use it.
//
// A wrong guess makes advice harder to read, but not wrong: any guess names each byte once.
#pragma once

#include <layoutcheck/encodings/cute.h>
#include <layoutcheck/machine/requests.h>

namespace layoutcheck::machine::advice {

struct BufferUse {
  const SharedUse& all;
  SharedUse::Range range;
  std::vector<SharedUse::Counted> requests = {};  ///< Those that waste most come first.
  int unitBytes = 16;

  /// From the buffer's start, or -1 for a lane that is idle or elsewhere.
  std::int64_t offsetOf(std::int64_t address) const {
    const std::int64_t own = address & all.addressMask;
    return address < 0 || own < range.start || own >= range.end ? -1 : own - range.start;
  }
  /// Enough of the requests to choose by.
  std::span<const SharedUse::Counted> sample() const {
    return std::span(requests).first(std::min<std::size_t>(requests.size(), 192));
  }
};

/// Byte `column` of row `row` lies at swizzle(row * pitch + column).
struct Rows {
  CuteSwizzle swizzle;
  std::int64_t pitch = 0;
  std::int64_t used = 0;  ///< The bytes of a row that any access reaches.
  std::int64_t count = 0;
};

CuteSwizzle recoverSwizzle(const BufferUse& buffer);
/// The distance at which the addresses of a request mostly go on, once they break off.
std::int64_t recoverPitch(const BufferUse& buffer, const CuteSwizzle& swizzle);
/// Nothing if an access would lie in two rows.
std::optional<Rows> rowsOf(const BufferUse& buffer, const CuteSwizzle& swizzle, std::int64_t pitch);

}  // namespace layoutcheck::machine::advice
