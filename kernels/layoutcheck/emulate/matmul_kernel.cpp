#include <layoutcheck/emulate/matmul_kernel.h>

#include <layoutcheck/emulate/instruction.h>

#include <algorithm>

namespace layoutcheck {
namespace {

/// One operand's registers in every thread.
class RegisterFile {
 public:
  RegisterFile(const Operand& operand, int threads)
      : operand_(operand),
        perThread_(std::max(1, operand.registers())),
        words_(perThread_ * threads) {}

  std::uint32_t* of(int thread) { return &words_[thread * perThread_]; }
  void put(const MatmulSite& site, std::uint64_t bits) {
    writeBits(of(site.thread), site.slot * operand_.slotBits + operand_.firstBit, operand_.bits,
              bits);
  }
  std::uint64_t get(const MatmulSite& site) {
    return readBits(of(site.thread), site.slot * operand_.slotBits, operand_.bits);
  }

 private:
  const Operand& operand_;
  int perThread_;
  std::vector<std::uint32_t> words_;
};

class MatmulEmulator {
 public:
  MatmulEmulator(const MatmulPlan& plan, const MatmulStaging& staging)
      : plan_(plan),
        instruction_(plan.instruction),
        staging_(staging),
        x_(instruction_.a(), instruction_.threads),
        y_(instruction_.b(), instruction_.threads),
        c_(instruction_.c(), instruction_.threads),
        d_(instruction_.d(), instruction_.threads),
        shared_(staging.sharedBytes) {
    const std::uint64_t one = unitScales(instruction_);
    for (int i = 0; i < instruction_.threads; ++i) {
      threads_.push_back({d_.of(i), x_.of(i), y_.of(i), c_.of(i), staging.x.descriptor,
                          staging.y.descriptor, 0, one, one});
    }
  }

  ElementBits run(const MatmulInputs& inputs) {
    ElementBits c(matmulShapes(plan_).c.count(), kUnwritten);
    for (const MatmulMap& map : matmulMaps(plan_)) {
      const bool stores = map.role == MatmulRole::Store;
      if (stores) emulateProduct(instruction_, staging_.form, plan_.selector, threads_, shared_);
      const ElementBits& source = sourceOf(map, inputs);
      for (const MatmulSite& site : matmulSites(instruction_, map.role, plan_.selector)) {
        const std::int64_t at = map.shape.offsetOf(map.table->at(site.thread, site.slot));
        if (stores) {
          c[at] = d_.get(site);
        } else {
          load(map, site, source[at]);
        }
      }
    }
    return c;
  }

 private:
  void load(const MatmulMap& map, const MatmulSite& site, std::uint64_t bits) {
    const auto stage = [&](const StagedOperand& staged) {
      writeBits(shared_.data(), staged.bits[site.thread * map.table->slots + site.slot],
                bitWidth(instruction_.aType), bits);
    };
    switch (map.role) {
      case MatmulRole::X: x_.put(site, bits); break;
      case MatmulRole::Y: y_.put(site, bits); break;
      case MatmulRole::SharedX: stage(staging_.x); break;
      case MatmulRole::SharedY: stage(staging_.y); break;
      case MatmulRole::ScaleX:
        writeBits(&threads_[site.thread].scaleA, 8 * site.slot, 8, bits);
        break;
      case MatmulRole::ScaleY:
        writeBits(&threads_[site.thread].scaleB, 8 * site.slot, 8, bits);
        break;
      case MatmulRole::Metadata:
        threads_[site.thread].metadata |= bits << site.slot * instruction_.sparsity->metadata.bits;
        break;
      default: c_.put(site, bits);
    }
  }

  const MatmulPlan& plan_;
  const Instruction& instruction_;
  const MatmulStaging& staging_;
  RegisterFile x_;
  RegisterFile y_;
  RegisterFile c_;
  RegisterFile d_;
  std::vector<std::uint8_t> shared_;
  std::vector<ThreadOperands> threads_;
};

}  // namespace

const ElementBits& sourceOf(const MatmulMap& map, const MatmulInputs& inputs) {
  if (map.role == MatmulRole::Metadata) return inputs.fieldOfA;
  if (map.array == "C") return inputs.oldC;
  if (map.array == "scaleA") return inputs.scaleA;
  if (map.array == "scaleB") return inputs.scaleB;
  return map.array == "A" ? inputs.a : inputs.b;
}

ElementBits emulateMatmul(const MatmulPlan& plan, const MatmulStaging& staging,
                          const MatmulInputs& inputs) {
  return MatmulEmulator(plan, staging).run(inputs);
}

}  // namespace layoutcheck
