#include <layoutcheck/hardware/descriptors.h>

#include <layoutcheck/hardware/detail/bases.h>
#include <layoutcheck/hardware/tensor_memory.h>
#include <layoutcheck/support/error.h>

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace layoutcheck {
namespace {

constexpr int kPieceBytes = 16;
constexpr int kLineBytes = 128;

constexpr int kLeadingBit = 16;
constexpr int kStrideBit = 32;
constexpr int kVersionBit = 46;
constexpr int kBaseOffsetBit = 49;
constexpr int kLeadingModeBit = 52;
constexpr int kZerosBit = 53;
constexpr int kSwizzleBit = 61;

/// For each value of the field: the swizzle's bytes and its unit's, or nothing.
constexpr std::array<std::array<int, 2>, 8> kSwizzleModes{
    {{0, 16}, {128, 32}, {128, 16}, {}, {64, 16}, {}, {32, 16}, {}}};

int bytesAlongK(const SharedReading& reading) {
  return reading.padded ? reading.k : reading.k * reading.bits / 8;
}

}  // namespace

SharedDescriptor decodeSharedDescriptor(const Target& target, std::uint64_t bits) {
  const auto field = [bits](int first, int count) {
    return static_cast<int>(bits >> first & lowMask(count));
  };
  const auto reject = [bits](const std::string& reason) {
    throw Error(fmt::format("in the shared-memory descriptor {:#x}, {}", bits, reason));
  };
  const bool ofWgmma = hasFamily(target, Family::Wgmma);
  if (!ofWgmma && !hasFamily(target, Family::TensorMma))
    throw Error(
        fmt::format("{} has no tcgen05 and no wgmma, and so no such descriptor", target.name));
  if (ofWgmma && field(kSwizzleBit, 1) != 0) reject("bit 61 is set, which only tcgen05 allows");
  // The manual has 1 here, but no field depends on it, so wgmma's 0 is taken too.
  if (field(kVersionBit, 3) > 1)
    reject(fmt::format("bits 46 to 48 are {}, and not 1", field(kVersionBit, 3)));
  if (field(kZerosBit, 8) != 0) reject("bits 53 to 60 are not zero");
  const auto [swizzleBytes, unitBytes] = kSwizzleModes[field(kSwizzleBit, 3)];
  if (unitBytes == 0)
    reject(fmt::format("the swizzling mode is {}, which stands for none", field(kSwizzleBit, 3)));
  const SharedDescriptor read{.start = field(0, 14) * kPieceBytes,
                              .leading = field(kLeadingBit, 14) * kPieceBytes,
                              .stride = field(kStrideBit, 14) * kPieceBytes,
                              .swizzleBytes = swizzleBytes,
                              .swizzleUnitBytes = unitBytes,
                              .baseOffset = field(kBaseOffsetBit, 3),
                              .leadingIsAddress = field(kLeadingModeBit, 1) != 0};
  if (read.leadingIsAddress && target.version != 103)
    reject("the leading stride is an address, as only sm_103 allows");
  if (read.leadingIsAddress &&
      (swizzleBytes != kLineBytes || unitBytes != kPieceBytes || read.baseOffset != 0)) {
    reject(
        "the leading stride is an address, which needs the usual 128-byte swizzle and no base "
        "offset");
  }
  return read;
}

std::uint64_t encodeSharedDescriptor(const SharedDescriptor& descriptor) {
  const auto encoded = [](int bytes) {
    if (bytes < 0 || bytes % kPieceBytes != 0 || bytes >= kPieceBytes << 14)
      throw Error(fmt::format("a shared-memory descriptor cannot hold {} bytes", bytes));
    return static_cast<std::uint64_t>(bytes / kPieceBytes);
  };
  const std::uint64_t mode =
      std::ranges::find(kSwizzleModes,
                        std::array{descriptor.swizzleBytes, descriptor.swizzleUnitBytes}) -
      kSwizzleModes.begin();
  if (mode == kSwizzleModes.size() || descriptor.swizzleUnitBytes == 0 ||
      descriptor.baseOffset < 0 || descriptor.baseOffset > 7) {
    throw Error("a shared-memory descriptor has no such swizzle or base offset");
  }
  return encoded(descriptor.start) | encoded(descriptor.leading) << kLeadingBit |
         encoded(descriptor.stride) << kStrideBit | std::uint64_t{1} << kVersionBit |
         static_cast<std::uint64_t>(descriptor.baseOffset) << kBaseOffsetBit |
         static_cast<std::uint64_t>(descriptor.leadingIsAddress) << kLeadingModeBit |
         mode << kSwizzleBit;
}

SharedReading readingOfA(const InstructionDescriptor& descriptor) {
  const CatalogEntry& product = descriptor.product;
  return {bitWidth(product.aType), padsElements(product.kind), descriptor.transposeA,
          hardware::storedK(product)};
}

SharedReading readingOfB(const InstructionDescriptor& descriptor) {
  const CatalogEntry& product = descriptor.product;
  return {bitWidth(product.bType), padsElements(product.kind), descriptor.transposeB, product.k};
}

SharedReading readingOfCopy(TensorShape shape, int packedBits) {
  return {packedBits == 0 ? 8 : packedBits, true, false, tensorShapeBytes(shape)};
}

void checkReading(const SharedDescriptor& descriptor, const SharedReading& reading) {
  if (!reading.mnMajor) return;
  if (descriptor.leadingIsAddress)
    throw Error("a descriptor whose leading stride is an address cannot be transposed");
  if ((reading.bits == 32) != (descriptor.swizzleUnitBytes == 32)) {
    throw Error(fmt::format(
        "a transposed matrix of {}-bit elements {} the 128-byte swizzle with 32-byte atoms",
        reading.bits, reading.bits == 32 ? "needs" : "cannot have"));
  }
}

std::optional<std::string> whyUnsettled(const SharedDescriptor& descriptor,
                                        const SharedReading& reading) {
  if (reading.mnMajor || descriptor.swizzleBytes == 0 || descriptor.leadingIsAddress)
    return std::nullopt;
  if (descriptor.swizzleUnitBytes != kPieceBytes)
    return "no source shows a K-major matrix under the swizzle with 32-byte atoms";
  if (bytesAlongK(reading) > descriptor.swizzleBytes)
    return "no source shows a K-major matrix whose K is longer than its swizzle";
  return std::nullopt;
}

std::int64_t describedBit(const SharedDescriptor& descriptor, const SharedReading& reading, int mn,
                          int k) {
  // The contiguous dimension runs along the rows of a group, which has eight of them, or four.
  const int along = reading.mnMajor ? mn : k;
  const int across = reading.mnMajor ? k : mn;
  const int bit = reading.padded ? along / 16 * 8 * kPieceBytes + along % 16 * reading.bits
                                 : along * reading.bits;
  const int byte = bit / 8;
  const int rowBytes = std::max(descriptor.swizzleBytes, kPieceBytes);
  const int groupRows = kLineBytes / descriptor.swizzleUnitBytes;
  const bool crossed = reading.mnMajor && descriptor.swizzleBytes == 0;

  int address = descriptor.start + byte % rowBytes +
                byte / rowBytes * (crossed ? descriptor.stride : descriptor.leading);
  if (const int beyond = descriptor.start % kLineBytes + byte - kLineBytes;
      descriptor.leadingIsAddress && beyond >= 0) {
    address = descriptor.leading + beyond;
  }
  address += across % groupRows * rowBytes +
             across / groupRows * (crossed ? descriptor.leading : descriptor.stride);
  const int line = address / kLineBytes - descriptor.baseOffset;
  address ^= line * descriptor.swizzleUnitBytes & (rowBytes - descriptor.swizzleUnitBytes);
  return std::int64_t{address} * 8 + bit % 8;
}

std::int64_t describedOffset(const SharedDescriptor& descriptor, std::int64_t bits, bool mnMajor,
                             std::int64_t mn, std::int64_t k) {
  constexpr int kMostLines = 256;
  if (bits < 4 || bits > 32 || !isPowerOfTwo(bits))
    throw Error(fmt::format("a descriptor finds elements of 4, 8, 16 or 32 bits, not of {}", bits));
  // A sparse product's B is the longest.
  const std::int64_t longestK = 512 / bits;
  if (mn < 0 || mn >= kMostLines || k < 0 || k >= longestK) {
    throw Error(fmt::format("no instruction reads element ({}, {}): mn is below {}, and k below {}",
                            mn, k, kMostLines, longestK));
  }
  const SharedReading reading{static_cast<int>(bits), false, mnMajor,
                              static_cast<int>(k | (bits == 4)) + 1};
  checkReading(descriptor, reading);
  if (const std::optional<std::string> reason = whyUnsettled(descriptor, reading))
    throw Undecided{*reason};
  return describedBit(descriptor, reading, static_cast<int>(mn), static_cast<int>(k)) / bits;
}

std::optional<std::string> descriptorMismatch(
    const SharedDescriptor& descriptor, std::int64_t bits, bool mnMajor, std::int64_t mn,
    std::int64_t k, const std::function<std::int64_t(std::int64_t, std::int64_t)>& offsetOf) {
  describedOffset(descriptor, bits, mnMajor, mn - 1, k - 1);
  const SharedReading reading{static_cast<int>(bits), false, mnMajor, static_cast<int>(k)};
  std::vector<std::int64_t> wanted;
  for (std::int64_t at = 0; at < mn * k; ++at) wanted.push_back(offsetOf(at / k, at % k));
  const auto found = [&](const SharedDescriptor& tried, std::int64_t at) {
    return describedBit(tried, reading, int(at / k), int(at % k)) / bits;
  };
  const auto firstWrong = [&](const SharedDescriptor& tried) {
    std::int64_t at = 0;
    while (at < mn * k && found(tried, at) == wanted[at]) ++at;
    return at;
  };
  const std::int64_t wrong = firstWrong(descriptor);
  if (wrong == mn * k) return std::nullopt;
  const std::string witness =
      fmt::format("element ({}, {}) lies at offset {}, but the descriptor reads it at {}",
                  wrong / k, wrong % k, wanted[wrong], found(descriptor, wrong));

  // With each swizzle, a field is fitted to the first element that it moves.
  for (const int swizzle : {descriptor.swizzleBytes, 128, 64, 32, 0}) {
    SharedDescriptor tried = descriptor;
    tried.swizzleBytes = swizzle;
    if ((swizzle != kLineBytes && tried.swizzleUnitBytes != kPieceBytes) ||
        whyUnsettled(tried, reading))
      continue;
    for (int round = 0; round < 3; ++round) {
      for (int SharedDescriptor::*field :
           {&SharedDescriptor::start, &SharedDescriptor::stride, &SharedDescriptor::leading}) {
        const std::int64_t at = firstWrong(tried);
        if (at == mn * k) break;
        // A swizzle moves an address only within its line.
        const std::int64_t guess = tried.*field + (wanted[at] - found(tried, at)) * bits / 8;
        for (int nearby = -kLineBytes; nearby <= kLineBytes; nearby += kPieceBytes) {
          SharedDescriptor other = tried;
          other.*field =
              int(std::clamp<std::int64_t>((guess + nearby) / kPieceBytes, 0, (1 << 14) - 1)) *
              kPieceBytes;
          if (firstWrong(other) > firstWrong(tried)) tried = other;
        }
      }
    }
    if (firstWrong(tried) < mn * k) continue;
    return fmt::format(
        "{}. It would read all elements with a start of {} bytes, a leading offset of {}, a stride "
        "of {} and {}",
        witness, tried.start, tried.leading, tried.stride,
        swizzle == 0 ? "no swizzle" : fmt::format("a swizzle of {}", swizzle));
  }
  return witness + ". No other start, offsets or swizzle were found that would read them all";
}

}  // namespace layoutcheck
