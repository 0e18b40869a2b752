// MFMA, SMFMAC, WMMA and SWMMAC, with the catalog's layouts, and the dot products of single lanes.
#include <layoutcheck/hardware/catalog.h>
#include <layoutcheck/hardware/sparsity.h>
#include <layoutcheck/program/llvm/lowering.h>

#include <fmt/format.h>

namespace layoutcheck::program::llvm {

struct Lowering::KnownProduct {
  layoutcheck::Instruction instruction;
  Product product;  ///< without scales
};

namespace {

using Known = Lowering::KnownProduct;

/// The operands of a matrix instruction, as its fragments want them.
struct Factors {
  Bits a, b, c;
  Bits indices = {};
  Bits aScales = {};
  Bits bScales = {};
};

std::shared_ptr<const Fragment> intern(Lowering& code, Fragment fragment) {
  for (const std::shared_ptr<const Fragment>& known : code.knownFragments)
    if (*known == fragment) return known;
  return code.knownFragments.emplace_back(std::make_shared<const Fragment>(std::move(fragment)));
}

/// Its lines are the columns if `byColumns`. `run` elements that lie side by side count as one.
std::shared_ptr<const Fragment> fragmentOf(Lowering& code, const layoutcheck::Operand& operand,
                                           bool byColumns, int run = 1) {
  const int lines = byColumns ? operand.columns() : operand.rows();
  const int length = byColumns ? operand.rows() : operand.columns();
  return intern(
      code, makeFragment(run * operand.bits, operand.blocks() * lines, length / run, code.lanes(),
                         operand.slots / run, [&](int lane, int slot) -> Cell {
                           if (!operand.holds(lane, run * slot)) return {.row = -1};
                           const Cell cell = operand.cell(lane, run * slot);
                           return {.row = cell.block * lines + (byColumns ? cell.column : cell.row),
                                   .column = (byColumns ? cell.row : cell.column) / run};
                         }));
}

/// The first of an overloaded intrinsic's types is a vector's.
std::string_view withoutOverloads(std::string_view name) { return name.substr(0, name.find(".v")); }

const Known& lookUp(Lowering& code, const std::string& variant = {}) {
  const std::string name(withoutOverloads(code.name()));
  std::shared_ptr<const Known>& known = code.knownProducts[name + variant];
  if (known) return *known;
  layoutcheck::Instruction found;
  try {
    found = findInstruction(name, code.target().name, code.lanes(), variant);
  } catch (const Error&) {
    throw Unmodelled{fmt::format("'{:.100}' on {}", name, code.target().name)};
  }
  Product product{
      .m = found.m,
      .n = found.n,
      .k = found.k,
      .blocks = found.blocks,
      .aType = scalarOf(found.aType),
      .bType = scalarOf(found.bType),
      .cType = scalarOf(found.cType),
      .dType = scalarOf(found.dType),
      .a = fragmentOf(code, found.a(), false),
      .b = fragmentOf(code, found.b(), true),
      .c = fragmentOf(code, found.c(), false),
      .d = fragmentOf(code, found.d(), false),
      .metadata = found.sparse ? fragmentOf(code, found.sparsity->metadata, false, 4) : nullptr,
      .needsRisingIndices = found.sparse && needsRisingIndices(found)};
  return *(known = std::make_shared<const Known>(Known{std::move(found), std::move(product)}));
}

/// The numbers of CBSZ and BLGP, and of WMMA's formats.
std::string variantOf(std::uint64_t a, std::uint64_t b) {
  constexpr std::string_view kFormats[] = {"e4m3", "e5m2", "e2m3", "e3m2", "e2m1"};
  if (std::max(a, b) >= std::size(kFormats)) throw Unmodelled{};
  return fmt::format("{}.{}", kFormats[a], kFormats[b]);
}

/// RDNA 3 wants an operand in each 16 lanes, and leaves the result open if the copies differ.
Register matchCopies(Lowering& code, const layoutcheck::Operand& operand, Register source) {
  for (std::size_t bit = 0; bit < operand.threadBases.size(); ++bit) {
    if (operand.threadBases[bit] != Cell{}) continue;
    const auto [entry, isNew] = code.matched.try_emplace({source, 1 << bit});
    if (isNew) {
      const Register others = code.laneTable([&](int lane) { return lane ^ 1 << bit; });
      const Register copy = code.word(gather(code, Bits(source, 32), others, Absent::Poison));
      entry->second = code.word(code.produce(Action::Agreed, 32, {source, copy}));
    }
    source = entry->second;
  }
  return source;
}

Bits emitProduct(Lowering& code, const Known& known, const Product& product,
                 const Factors& factors) {
  std::vector<Register> inputs;
  // A format may leave some registers of its operand unused.
  const auto add = [&](const Bits& bits, const Fragment* fragment,
                       const layoutcheck::Operand* copied = nullptr) {
    if (fragment == nullptr) return;
    const std::vector<Register> registers = code.registers(bits);
    if (std::ssize(registers) < fragment->registers) throw Unmodelled{};
    for (const Register source : std::span(registers).first(fragment->registers))
      inputs.push_back(copied != nullptr ? matchCopies(code, *copied, source) : source);
  };
  add(factors.a, product.a.get(), &known.instruction.a());
  add(factors.b, product.b.get(), &known.instruction.b());
  add(factors.c, product.c.get());
  add(factors.indices, product.metadata.get());
  add(factors.aScales, product.aScales.fragment.get());
  add(factors.bScales, product.bScales.fragment.get());
  inputs.push_back(code.constant(1));
  code.body().products.push_back(product);
  return code.produce(
      Action::Multiply, 32 * product.d->registers, inputs,
      [&](Instruction& multiply) { multiply.immediate = std::ssize(code.body().products) - 1; });
}

/// One of the sets of indices that the operand holds.
Bits indicesOf(const Known& known, const Bits& operand, std::uint64_t selector) {
  const layoutcheck::Operand& metadata = known.instruction.sparsity->metadata;
  const std::int64_t size = metadata.slots * metadata.bits;
  return operand.slice(static_cast<std::int64_t>(selector & 0xff) * size, size);
}

/// BLGP: 1 and 2 broadcast a half of the lanes, 3 rotates them, and 4 to 7 broadcast a quarter.
int laneOfB(int pattern, int lane) {
  if (pattern == 3) return (lane + 16) % 64;
  return pattern < 3 ? lane % 32 + 32 * (pattern - 1) : lane % 16 + 16 * (pattern - 4);
}

Bits lowerMfma(Lowering& code) {
  const Known& known = lookUp(code);
  const Product& product = known.product;
  Factors factors{code.operand(0), code.operand(1), code.operand(2)};
  const std::uint64_t cbsz = code.immediate(3), abid = code.immediate(4), blgp = code.immediate(5);
  const bool isDouble = product.aType == Scalar::F64;
  if (cbsz != 0 || abid != 0) {
    // AMD's guides and its calculator agree only on a broadcast to all blocks.
    if (isDouble || cbsz > 4 || 1 << cbsz != product.blocks || abid >> cbsz != 0)
      throw Unmodelled{fmt::format("an MFMA with cbsz {} and abid {}", cbsz, abid)};
    const int group = 64 >> cbsz;
    factors.a = gather(code, factors.a, code.laneTable([&](int lane) {
      return lane % group + group * static_cast<int>(abid);
    }),
                       Absent::Poison);
  }
  if (blgp != 0) {
    if (isDouble || blgp > 7 || (product.blocks == 1 && product.aType != Scalar::F32))
      throw Unmodelled{fmt::format("this MFMA with blgp {}", blgp)};
    factors.b =
        gather(code, factors.b,
               code.laneTable([&](int lane) { return laneOfB(static_cast<int>(blgp), lane); }),
               Absent::Poison);
  }
  return emitProduct(code, known, product, factors);
}

Bits lowerSmfmac(Lowering& code) {
  const Known& known = lookUp(code);
  if (code.immediate(4) != 0) throw Unmodelled{"an SMFMAC whose cbsz is not 0"};
  return emitProduct(code, known, known.product,
                     {code.operand(0), code.operand(1), code.operand(2),
                      indicesOf(known, code.operand(3), code.immediate(5))});
}

/// The hardware reads a constant that fits into the instruction in a way of its own.
void refuseInlineScale(Lowering& code, const Bits& scale) {
  constexpr std::uint64_t kFloats[] = {0x3f000000, 0x3f800000, 0x40000000, 0x40800000, 0x3e22f983};
  const std::optional<std::uint64_t> known = code.valueOf(code.signExtended(scale, 64));
  if (known && (*known + 16 <= 80 || std::ranges::count(kFloats, *known & 0x7fffffff) != 0))
    throw Unmodelled{fmt::format("the constant {} as a scale", static_cast<std::int64_t>(*known))};
}

/// The byte of an operand that the one before it selects. Of the inline constant 1.0, which Triton
/// 3.4 passes for no scale, the hardware takes the exponent.
Bits mfmaScale(Lowering& code, int at) {
  const Bits operand = code.operand(at);
  const int byte = static_cast<int>(code.immediate(at - 1) & 3);
  if (byte == 0 && code.valueOf(operand) == 0x3f800000) return operand.slice(23, 8);
  refuseInlineScale(code, operand);
  return operand.slice(8 * byte, 8);
}

BlockScales scalesOf(Lowering& code, const Known& known, bool ofB, Scalar type = Scalar::E8M0) {
  return {type, fragmentOf(code, known.instruction.operand(ofB ? "scale_B" : "scale_A"), ofB)};
}

/// If both scales are the constant 0, LLVM emits the form that has none.
Bits lowerScaledMfma(Lowering& code) {
  const Known& known = lookUp(code, variantOf(code.immediate(3), code.immediate(4)));
  Product product = known.product;
  Factors factors{code.operand(0), code.operand(1), code.operand(2)};
  if (code.valueOf(code.operand(6) + code.operand(8)) != 0) {
    product.aScales = scalesOf(code, known, false);
    product.bScales = scalesOf(code, known, true);
    factors.aScales = mfmaScale(code, 6);
    factors.bScales = mfmaScale(code, 8);
  }
  return emitProduct(code, known, product, factors);
}

/// Three operands from `first` on: the half of the lanes, the format, and the scales.
void takeWmmaScales(Lowering& code, const Known& known, int first, bool ofB, BlockScales& scales,
                    Bits& bits) {
  const std::uint64_t half = code.immediate(first), format = code.immediate(first + 1);
  if (half > 1 || (format != 0 && format != 2)) throw Unmodelled{"a scale of that format or place"};
  const Bits operand = code.operand(first + 2);
  if (format == 0 && code.valueOf(operand) == 0) return;  // It stands for 1.
  refuseInlineScale(code, operand);
  scales = scalesOf(code, known, ofB, format == 0 ? Scalar::E8M0 : Scalar::UE4M3);
  bits = operand;
  if (!code.valueOf(operand))
    bits = code.produce(Action::LaneScales, operand.size(), code.registers(operand));
  if (half == 1 && scales.fragment->lines == 16)
    bits = gather(code, bits, code.laneTable([](int lane) { return lane ^ 16; }), Absent::Poison);
}

/// The operands of a WMMA's intrinsic differ by generation, and by release of LLVM. Their types
/// tell them apart: [format or sign] A [format or sign] B [modifier] C [indices] [scales] flags.
class WmmaOperands {
 public:
  explicit WmmaOperands(Lowering& code) : code_(code) {}

  std::optional<std::uint64_t> takeImmediate(int size) {
    if (next_ == code_.operandCount() || code_.typeOf(next_).bits != size) return std::nullopt;
    return code_.immediate(next_++);
  }
  Bits take() { return code_.operand(next_++); }
  int skip(int count) { return (next_ += count) - count; }
  int left() const { return code_.operandCount() - next_; }

 private:
  Lowering& code_;
  int next_ = 0;
};

Scalar withSign(Scalar type, bool isSigned) {
  if (bitsOf(type) == 4) return isSigned ? Scalar::S4 : Scalar::U4;
  return integerType(8, isSigned);
}

/// On RDNA 3, a result of 16 bits takes one half of each register.
Bits emitIntoHalves(Lowering& code, const Known& known, Factors factors, int half) {
  const Bits spread = std::exchange(factors.c, {});
  for (int at = 16 * half; at < spread.size(); at += 32) factors.c += spread.slice(at, 16);
  const Bits dense = emitProduct(code, known, known.product, factors);
  const bool tied = code.name().find(".tied") != std::string_view::npos;
  Bits result = tied ? spread : code.undefined(spread.size());
  for (int at = 0; at < spread.size(); at += 32)
    result = result.with(at + 16 * half, dense.slice(at / 2, 16));
  return result;
}

Bits lowerWmma(Lowering& code) {
  const bool hasFormats = code.name().find("f8f6f4") != std::string_view::npos;
  WmmaOperands operands(code);
  Factors factors;
  const std::uint64_t ofA = operands.takeImmediate(hasFormats ? 32 : 1).value_or(0);
  factors.a = operands.take();
  const std::uint64_t ofB = operands.takeImmediate(hasFormats ? 32 : 1).value_or(0);
  factors.b = operands.take();
  if (operands.takeImmediate(16).value_or(0) != 0) throw Unmodelled{"a WMMA that modifies its C"};
  factors.c = operands.take();

  const Known& known = lookUp(code, hasFormats ? variantOf(ofA, ofB) : "");
  Product product = known.product;
  if (product.metadata) factors.indices = indicesOf(known, operands.take(), 0);
  if (code.name().starts_with("llvm.amdgcn.wmma.scale")) {
    takeWmmaScales(code, known, operands.skip(3), false, product.aScales, factors.aScales);
    takeWmmaScales(code, known, operands.skip(3), true, product.bScales, factors.bScales);
  }
  // Two flags are hints on reuse. One more clamps an integer, or chooses a half.
  const bool lastFlag = operands.left() % 2 == 1 && code.immediate(code.operandCount() - 1) != 0;
  if (!isFloat(product.dType)) {
    product.aType = withSign(product.aType, ofA != 0);
    product.bType = withSign(product.bType, ofB != 0);
    product.saturates = lastFlag;
  } else if (const layoutcheck::Operand& d = known.instruction.d(); d.slotBits != d.bits) {
    return emitIntoHalves(code, known, std::move(factors), lastFlag ? 1 : 0);
  } else if (lastFlag) {
    throw Unmodelled{};
  } else {
    product.negated = !hasFormats && ofA != ofB;
  }
  return emitProduct(code, known, product, factors);
}

/// A fourth operand clamps.
template <Scalar kA, Scalar kB = kA>
Bits lowerDot(Lowering& code) {
  if (code.operandCount() > 3 && code.immediate(3) != 0)
    throw Unmodelled{"a dot product that clamps"};
  if (bitsOf(kA) == 8 && isFloat(kA) && code.target().series != Series::Rdna) throw Unmodelled{};
  const Scalar sum = !isFloat(kA) ? Scalar::S32 : code.type().bits == 32 ? Scalar::F32 : kA;
  return dotProduct(code, kA, code.operand(0), kB, code.operand(1), sum, code.operand(2));
}

template <Scalar kType>
Bits lowerMixedDot(Lowering& code) {
  if (code.immediate(5) != 0) throw Unmodelled{"a dot product that clamps"};
  return dotProduct(code, withSign(kType, code.immediate(0) != 0), code.operand(1),
                    withSign(kType, code.immediate(2) != 0), code.operand(3), Scalar::S32,
                    code.operand(4));
}

}  // namespace

Bits dotProduct(Lowering& code, Scalar aType, const Bits& a, Scalar bType, const Bits& b,
                Scalar sumType, Bits sum) {
  const Scalar wide = isFloat(sumType) ? Scalar::F32 : sumType;
  const auto widen = [&](Scalar type, const Bits& element) {
    if (isFloat(type)) return code.convert(wide, type, element);
    return isSigned(type) ? code.signExtended(element, 32) : code.resized(element, 32);
  };
  sum = code.convert(wide, sumType, sum);
  for (int at = 0, size = bitsOf(aType); at < 32; at += size) {
    const Bits left = widen(aType, a.slice(at, size));
    sum = code.apply(Opcode::MultiplyAdd, wide, left, widen(bType, b.slice(at, size)), sum);
  }
  return code.convert(sumType, wide, sum);
}

std::span<const Meaning> productMeanings() {
  using enum Scalar;
  static constexpr Meaning kRows[] = {{"llvm.amdgcn.mfma.", lowerMfma},
                                      {"llvm.amdgcn.mfma.scale.", lowerScaledMfma},
                                      {"llvm.amdgcn.smfmac.", lowerSmfmac},
                                      {"llvm.amdgcn.wmma.", lowerWmma},
                                      {"llvm.amdgcn.swmmac.", lowerWmma},
                                      {"llvm.amdgcn.fdot2", lowerDot<F16>},
                                      {"llvm.amdgcn.fdot2.f32.bf16", lowerDot<BF16>},
                                      {"llvm.amdgcn.fdot2c.f32.bf16", lowerDot<BF16>},
                                      {"llvm.amdgcn.fdot2.bf16.bf16", lowerDot<BF16>},
                                      {"llvm.amdgcn.sdot2", lowerDot<S16>},
                                      {"llvm.amdgcn.udot2", lowerDot<U16>},
                                      {"llvm.amdgcn.sdot4", lowerDot<S8>},
                                      {"llvm.amdgcn.udot4", lowerDot<U8>},
                                      {"llvm.amdgcn.sdot8", lowerDot<S4>},
                                      {"llvm.amdgcn.udot8", lowerDot<U4>},
                                      {"llvm.amdgcn.sudot4", lowerMixedDot<S8>},
                                      {"llvm.amdgcn.sudot8", lowerMixedDot<S4>},
                                      {"llvm.amdgcn.dot4.f32.fp8.fp8", lowerDot<E4M3>},
                                      {"llvm.amdgcn.dot4.f32.fp8.bf8", lowerDot<E4M3, E5M2>},
                                      {"llvm.amdgcn.dot4.f32.bf8.fp8", lowerDot<E5M2, E4M3>},
                                      {"llvm.amdgcn.dot4.f32.bf8.bf8", lowerDot<E5M2>},
                                      {"__ockl_fdot2", lowerDot<F16>},
                                      {"__ockl_sdot2", lowerDot<S16>},
                                      {"__ockl_udot2", lowerDot<U16>},
                                      {"__ockl_sdot4", lowerDot<S8>},
                                      {"__ockl_udot4", lowerDot<U8>}};
  return kRows;
}

}  // namespace layoutcheck::program::llvm
