#include <layoutcheck/emulate/tensor_kernel.h>

#include <layoutcheck/emulate/instruction.h>
#include <layoutcheck/hardware/descriptors.h>
#include <layoutcheck/hardware/scales.h>
#include <layoutcheck/hardware/sparsity.h>
#include <layoutcheck/support/error.h>

#include <fmt/format.h>

#include <cmath>

namespace layoutcheck {
namespace {

class EmulatedMemories {
 public:
  EmulatedMemories(const TensorOperation& operation, TensorImages& images)
      : operation_(operation), images_(images) {}

  std::uint32_t& word(const TensorPlace& place, int firstColumn = 0) {
    const int column = firstColumn + place.column;
    if (column >= operation_.columns) {
      throw Error(fmt::format("the instruction reaches column {} of tensor memory, which has {}",
                              column, operation_.columns));
    }
    return images_.tensor.at((place.cta * kTensorLanes + place.lane) * operation_.columns + column);
  }

  /// The copy that the lanes of `user` see.
  std::uint64_t read(TensorPlace place, const TensorPlace& user, int firstColumn, int bits) {
    place.cta = user.cta;
    place.lane |= user.lane & place.copies;
    return readBits(&word(place, firstColumn), place.bit, bits);
  }

  SharedDescriptor describe(std::uint64_t bits, const SharedReading& reading) const {
    const SharedDescriptor descriptor = decodeSharedDescriptor(operation_.instruction.target, bits);
    checkReading(descriptor, reading);
    if (const auto reason = whyUnsettled(descriptor, reading)) throw Error(*reason);
    return descriptor;
  }

  std::uint64_t read(int cta, const SharedDescriptor& descriptor, const SharedReading& reading,
                     int mn, int k) const {
    const std::int64_t bit = describedBit(descriptor, reading, mn, k);
    const std::int64_t size = std::int64_t{8} * operation_.sharedBytes;
    if (bit + reading.bits > size) {
      throw Error(fmt::format("a descriptor reaches byte {} of shared memory, which has {}",
                              bit / 8, operation_.sharedBytes));
    }
    return readBits(images_.shared.data(), cta * size + bit, reading.bits);
  }

 private:
  const TensorOperation& operation_;
  TensorImages& images_;
};

/// Each 32 lanes of each CTA work alone, on their own copies of A, the metadata and the scales.
class TensorProductEmulator {
 public:
  TensorProductEmulator(const TensorOperation& operation, TensorImages& images)
      : operation_(operation),
        memories_(operation, images),
        fields_(decodeInstructionDescriptor(
            parseTensorOpcode(operation.instruction.opcode, operation.instruction.target),
            operation.instructionDescriptor)),
        product_(fields_.product),
        readingOfA_(readingOfA(fields_)) {
    if (operation.sharedA) ofA_ = memories_.describe(operation.descriptorOfA, readingOfA_);
    readB();
  }

  void run() {
    for (int m = 0; m < product_.m; ++m) {
      for (int n = 0; n < product_.n;) {
        const TensorPlace first = accumulatorPlace(product_, m, n);
        int count = 1;
        while (n + count < product_.n &&
               accumulatorPlace(product_, m, n + count).lane == first.lane)
          ++count;
        multiplyLane(m, n, count, first);
        n += count;
      }
    }
  }

 private:
  void readB() {
    const SharedReading reading = readingOfB(fields_);
    const SharedDescriptor descriptor = memories_.describe(operation_.descriptorOfB, reading);
    const int share = product_.n / product_.ctas;
    for (int k = 0; k < product_.k; ++k)
      for (int n = 0; n < product_.n; ++n)
        b_.push_back(
            decode(product_.bType, memories_.read(n / share, descriptor, reading, n % share, k)));
  }

  double elementOfA(int m, int k, const TensorPlace& lane) {
    const std::uint64_t bits =
        operation_.sharedA
            ? memories_.read(lane.cta, ofA_, readingOfA_, m % (product_.m / product_.ctas), k)
            : memories_.read(inputPlace(product_, m, k), lane, operation_.columnOfA,
                             readingOfA_.bits);
    return decode(product_.aType, bits);
  }

  int rowOfB(int m, int k, const TensorPlace& lane) {
    if (!product_.sparse) return k;
    const Sparsity& sparsity = *operation_.instruction.sparsity;
    const SparsePattern pattern = sparsePattern(operation_.instruction);
    const std::uint64_t field =
        memories_.read(metadataPlace(product_, m, k, fields_.sparsitySelector), lane,
                       operation_.columnOfMetadata, sparsity.metadata.bits);
    return 2 * k / pattern.groupSize * pattern.groupSize +
           decodeIndex(pattern, static_cast<std::uint32_t>(field)) * pattern.unitSize +
           k % pattern.unitSize;
  }

  double scale(const TensorPlace& place, const TensorPlace& lane, int firstColumn) {
    return decode(product_.scaleType, memories_.read(place, lane, firstColumn, 8));
  }

  /// `count` results of row `m`, from column `n` on, which all lie in `lane`.
  void multiplyLane(int m, int n, int count, const TensorPlace& lane) {
    const int dBits = bitWidth(product_.dType);
    const auto result = [&](int i) {
      return &memories_.word(accumulatorPlace(product_, m, n + i));
    };
    std::vector<double> sums(count);
    for (int i = 0; operation_.accumulates && i < count; ++i)
      sums[i] = decode(product_.dType, readBits(result(i), 0, dBits));

    const int run = product_.scaled ? storedElementsPerScale(product_) : readingOfA_.k;
    for (int group = 0; group < readingOfA_.k / run; ++group) {
      std::vector<double> parts(count);
      int previous = -1;
      for (int k = group * run; k < (group + 1) * run; ++k) {
        const int row = rowOfB(m, k, lane);
        // Indices that fall are undefined, and must not come out right.
        const double a = row > previous ? elementOfA(m, k, lane) : NAN;
        const double* b = &b_[row * product_.n + n];
        for (double& part : parts) part += a * *b++;
        previous = row;
      }
      const double ofA = !product_.scaled
                             ? 1
                             : scale(scalePlaceOfA(product_, m, group, fields_.scaleByteA), lane,
                                     operation_.columnOfScalesOfA);
      for (int i = 0; i < count; ++i) {
        const double ofB = !product_.scaled
                               ? 1
                               : scale(scalePlaceOfB(product_, n + i, group, fields_.scaleByteB),
                                       lane, operation_.columnOfScalesOfB);
        sums[i] += ofA * ofB * parts[i];
      }
    }
    for (int i = 0; i < count; ++i)
      writeBits(result(i), 0, dBits, encodeSum(product_.dType, sums[i]));
  }

  const TensorOperation& operation_;
  EmulatedMemories memories_;
  InstructionDescriptor fields_;
  const CatalogEntry& product_;
  SharedReading readingOfA_;
  SharedDescriptor ofA_;
  std::vector<double> b_;  ///< by k, then by n
};

void emulateTensorCopy(const TensorOperation& operation, TensorImages& images) {
  const Instruction& copy = operation.instruction;
  EmulatedMemories memories(operation, images);
  const SharedReading reading = readingOfCopy(copy.tensorShape, copy.packedBits);
  const SharedDescriptor source = memories.describe(operation.descriptorOfB, reading);
  for (int cta = 0; cta < copy.ctas; ++cta)
    for (int row = 0; row < tensorShapeRows(copy.tensorShape); ++row)
      for (int byte = 0; byte < reading.k; ++byte) {
        const std::uint64_t value = memories.read(cta, source, reading, row, byte)
                                    << bitInByte(reading.bits);
        const TensorPlace place = copyPlace(copy.tensorShape, row, byte);
        for (int more = 0; more < kTensorLanes; more += kTensorLanesPerWarp) {
          if ((more & ~place.copies) != 0) continue;
          writeBits(&memories.word({cta, place.lane | more, place.column}), place.bit, 8, value);
        }
      }
}

void emulateTensorAccess(const TensorOperation& operation, TensorImages& images) {
  const Instruction& access = operation.instruction;
  EmulatedMemories memories(operation, images);
  const bool loads = access.traits().effect == Effect::Load;
  const int bits = bitWidth(access.aType);
  const int registers = accessRegisters(access.tensorShape, access.repeats);
  for (int thread = 0; thread < kTensorLanes; ++thread)
    for (int index = 0; index < registers; ++index) {
      TensorPlace place = accessPlace(access.tensorShape, thread % 32, index, bits == 16, access.n);
      place.lane += operation.firstLaneOfWarp(thread / 32);
      std::uint32_t* held = &images.registers.at(thread * registers + index);
      for (int half = 0; half < 32 / bits; ++half) {
        std::uint32_t* word = &memories.word(place, half);
        if (loads) {
          writeBits(held, half * bits, bits, *word);
        } else {
          writeBits(word, 0, bits, readBits(held, half * bits, bits));
        }
      }
    }
}

}  // namespace

void emulateTensorKernel(const TensorOperation& operation, TensorImages& images) {
  if (operation.instruction.multiplies()) {
    TensorProductEmulator(operation, images).run();
  } else if (operation.registers() == 0) {
    emulateTensorCopy(operation, images);
  } else {
    emulateTensorAccess(operation, images);
  }
}

}  // namespace layoutcheck
