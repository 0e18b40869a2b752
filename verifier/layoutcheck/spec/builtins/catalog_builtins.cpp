// `instruction`, and what reads Blackwell's descriptors.
#include <layoutcheck/hardware/catalog.h>
#include <layoutcheck/hardware/descriptors.h>
#include <layoutcheck/hardware/scales.h>
#include <layoutcheck/spec/builtins/builtins.h>

#include <fmt/format.h>

namespace layoutcheck::spec {
namespace {

ScaleSelector scaleSelectorOf(const Call& call, const Value& value) {
  if (!value.given()) return {};
  if (!value.isSequence() || value.items().size() != 2)
    throw Error("a scale selector is a pair (byte, thread)");
  return {call.smallInteger(value.items()[0]), call.smallInteger(value.items()[1])};
}

Value instruction(Call& call) {
  const auto [name, arch, lanes, variant, ofA, ofB] =
      call.take({"name", "arch", "lanes", "variant", "scale_a", "scale_b"}, 1);
  Instruction found =
      findInstruction(call.text(name), arch.given() ? call.text(arch) : "",
                      lanes.given() ? std::optional(call.smallInteger(lanes)) : std::nullopt,
                      variant.given() ? call.text(variant) : "");
  return box(Kind::Instruction, selectScales(std::move(found), scaleSelectorOf(call, ofA),
                                             scaleSelectorOf(call, ofB)));
}

Target blackwellOf(const Call& call, const Value& arch) {
  return findTarget(arch.given() ? call.text(arch) : "sm_100");
}

Value instructionDescriptor(Call& call) {
  const auto [opcode, bits, arch] = call.take({"opcode", "descriptor", "arch"}, 2);
  const InstructionDescriptor read =
      decodeInstructionDescriptor(parseTensorOpcode(call.text(opcode), blackwellOf(call, arch)),
                                  static_cast<std::uint32_t>(descriptorOf(call, bits, 32)));
  return record("InstructionDescriptor",
                {{"instruction", box(Kind::Instruction, describedInstruction(read))},
                 {"transpose_a", Value::boolean(read.transposeA)},
                 {"transpose_b", Value::boolean(read.transposeB)},
                 {"negate_a", Value::boolean(read.negateA)},
                 {"negate_b", Value::boolean(read.negateB)},
                 {"saturates", Value::boolean(read.saturates)},
                 {"selector", Value::integer(read.sparsitySelector)}});
}

Value describedOffsetOf(Call& call) {
  const auto [descriptor, mn, k, bits, mnMajor, arch] =
      call.take({"descriptor", "mn", "k", "bits", "mn_major", "arch"}, 4);
  const SharedDescriptor read =
      decodeSharedDescriptor(blackwellOf(call, arch), descriptorOf(call, descriptor, 64));
  return Value::integer(describedOffset(read, call.integer(bits),
                                        mnMajor.given() && call.integer(mnMajor) != 0,
                                        call.integer(mn), call.integer(k)));
}

constexpr Builtin kCatalog[] = {{"instruction", instruction},
                                {"instruction_descriptor", instructionDescriptor},
                                {"described_offset", describedOffsetOf}};

}  // namespace

std::uint64_t descriptorOf(const Call& call, const Value& value, int bits) {
  const Integer number = call.in.explorer().concretize(call.term(value));
  if (number < 0 || number >= (Integer(1) << bits))
    throw Error(fmt::format("{}() takes a descriptor of {} bits, not {}", call.name, bits,
                            number.toString()));
  return static_cast<std::uint64_t>((number >> 32).toInt64()) << 32 |
         static_cast<std::uint64_t>((number & 0xffff'ffff).toInt64());
}

Builtins catalogBuiltins() { return kCatalog; }

}  // namespace layoutcheck::spec
