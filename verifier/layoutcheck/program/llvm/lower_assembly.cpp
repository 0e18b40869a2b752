// Inline assembly: waits, barriers, and plain arithmetic on the statement's own operands.
//
// No access to memory is modelled. The backend does not wait for one that it cannot see, so its
// registers are in flight until a wait, wherever the backend has copied them by then.
#include <layoutcheck/program/llvm/lowering.h>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <charconv>

namespace layoutcheck::program::llvm {
namespace {

using Texts = std::vector<std::string_view>;

Texts splitAt(std::string_view text, std::string_view separators) {
  Texts parts;
  for (std::size_t at = 0; (at = text.find_first_not_of(separators, at)) != text.npos;) {
    parts.push_back(text.substr(at, text.find_first_of(separators, at) - at));
    at += parts.back().size();
  }
  return parts;
}

std::optional<std::int64_t> integerIn(std::string_view text) {
  const bool isHex = text.starts_with("0x");
  std::int64_t value = 0;
  const auto [end, error] =
      std::from_chars(text.begin() + (isHex ? 2 : 0), text.end(), value, isHex ? 16 : 10);
  return error == std::errc{} && end == text.end() ? std::optional(value) : std::nullopt;
}

/// An instruction that applies one operation to each element of its operands.
struct Elementwise {
  std::string_view mnemonic;
  Opcode opcode;
  Scalar type;
  int elements = 1;
  Rounding rounding = Rounding::NearestEven;
};

constexpr Elementwise kElementwise[] = {
    {"v_add_f32", Opcode::Add, Scalar::F32},
    {"v_sub_f32", Opcode::Subtract, Scalar::F32},
    {"v_mul_f32", Opcode::Multiply, Scalar::F32},
    {"v_fma_f32", Opcode::MultiplyAdd, Scalar::F32},
    {"v_min_f32", Opcode::Minimum, Scalar::F32},
    {"v_max_f32", Opcode::Maximum, Scalar::F32},
    {"v_exp_f32", Opcode::Exp2, Scalar::F32, 1, Rounding::Approximate},
    {"v_log_f32", Opcode::Log2, Scalar::F32, 1, Rounding::Approximate},
    {"v_rcp_f32", Opcode::Reciprocal, Scalar::F32, 1, Rounding::Approximate},
    {"v_rsq_f32", Opcode::ReciprocalSquareRoot, Scalar::F32, 1, Rounding::Approximate},
    {"v_pk_add_f32", Opcode::Add, Scalar::F32, 2},
    {"v_pk_mul_f32", Opcode::Multiply, Scalar::F32, 2},
    {"v_pk_fma_f32", Opcode::MultiplyAdd, Scalar::F32, 2},
    {"v_pk_add_f16", Opcode::Add, Scalar::F16, 2},
    {"v_pk_mul_f16", Opcode::Multiply, Scalar::F16, 2},
    {"v_pk_fma_f16", Opcode::MultiplyAdd, Scalar::F16, 2},
    {"v_pk_min_f16", Opcode::Minimum, Scalar::F16, 2},
    {"v_pk_max_f16", Opcode::Maximum, Scalar::F16, 2},
    {"v_add_u32", Opcode::Add, Scalar::S32},
    {"v_add_nc_u32", Opcode::Add, Scalar::S32},
    {"v_and_b32", Opcode::And, Scalar::U32},
    {"v_or_b32", Opcode::Or, Scalar::U32},
    {"v_xor_b32", Opcode::Xor, Scalar::U32}};

class Assembly {
 public:
  explicit Assembly(Lowering& code) : code_(code) {}

  Bits lower() {
    bindOperands();
    const std::string text = unescaped(*code_.statement().assembly);
    for (std::string_view line : splitAt(text, "\n")) {
      line = line.substr(0, std::min(line.find(';'), line.find("//")));
      words_ = splitAt(line, " \t\r,&()");
      if (!words_.empty()) lowerInstruction();
    }
    const Type& type = code_.type();
    Bits result = code_.undefined(static_cast<int>(type.bits));
    for (int i = 0; i < outputs_; ++i)
      result = result.with(outputs_ > 1 ? type.bitOf(i) : 0, operands_[i]);
    return result;
  }

 private:
  [[noreturn]] void refuse() const {
    throw Unmodelled{fmt::format("the assembly '{:.60}'", fmt::to_string(fmt::join(words_, " ")))};
  }

  /// Outputs come first. An input that is tied to one gives it its first value.
  void bindOperands() {
    const Type& type = code_.type();
    int input = 0;
    for (const std::string_view constraint : splitAt(code_.statement().constraints, ",")) {
      if (constraint[0] == '~') continue;
      if (constraint.find_first_of("*{") != std::string_view::npos)
        throw Unmodelled{"assembly with an operand in memory, or in a fixed register"};
      if (constraint[0] == '=') {
        const bool isField = type.is(Type::Kind::Struct);
        if (input != 0 || outputs_ >= (isField ? type.count : 1)) throw Unmodelled{};
        operands_.push_back(
            code_.undefined(static_cast<int>((isField ? type.part(outputs_) : type).bits)));
        ++outputs_;
        mayAliasInputs_ = mayAliasInputs_ || constraint.find('&') == std::string_view::npos;
        continue;
      }
      // A scalar register holds one value for the wave.
      operands_.push_back(constraint == "s" ? firstLane(code_, code_.operand(input))
                                            : code_.operand(input));
      ++input;
      if (const std::optional<std::int64_t> tied = integerIn(constraint)) {
        if (*tied < 0 || *tied >= outputs_) throw Unmodelled{};
        operands_[*tied] = code_.resized(operands_.back(), operands_[*tied].size());
        ties_[std::ssize(operands_) - 1] = *tied;
      }
    }
  }

  std::int64_t operandAt(std::size_t word) const {
    const std::optional<std::int64_t> index = word < words_.size() && words_[word][0] == '$'
                                                  ? integerIn(words_[word].substr(1))
                                                  : std::nullopt;
    if (!index || *index < 0 || *index >= std::ssize(operands_)) refuse();
    return ties_.contains(*index) ? ties_.at(*index) : *index;
  }

  std::uint32_t numberAt(std::size_t word) {
    if (word >= words_.size()) refuse();
    if (const std::optional<std::int64_t> number = integerIn(words_[word])) return *number;
    const std::optional<std::uint64_t> known = code_.valueOf(operands_[operandAt(word)]);
    if (!known) refuse();
    return *known;
  }

  /// The backend may give an output the register of an input, unless the output is marked with &.
  Bits source(std::size_t word, int size = 32) {
    const std::int64_t index = operandAt(word);
    if (operands_[index].size() != size || (index >= outputs_ && hasWritten_ && mayAliasInputs_))
      refuse();
    return operands_[index];
  }

  void lowerCounts() {
    for (std::size_t word = 1; word < words_.size(); word += 2) {
      const std::uint32_t count = numberAt(word + 1);
      if (words_[word] == "lgkmcnt")
        emitWait(code_, Counter::Lds, count);
      else if (words_[word] == "vmcnt")
        emitWait(code_, Counter::Memory, count);
      else if (words_[word] != "expcnt")
        refuse();
    }
  }

  /// Takes `count` sources. A modifier would be one more word.
  Lowering::Elements sources(int count, int size = 32) {
    if (std::ssize(words_) != 2 + count) refuse();
    Lowering::Elements all;
    for (int i = 0; i < count; ++i) all[i] = source(2 + i, size);
    return all;
  }

  Bits computeElementwise(const Elementwise& row) {
    const int size = bitsOf(row.type), count = operandCount(row.opcode);
    const Lowering::Elements all = sources(count, row.elements * size);
    Bits result;
    for (int at = 0; at < row.elements * size; at += size) {
      Lowering::Elements x;
      for (int i = 0; i < count; ++i) x[i] = all[i].slice(at, size);
      result += code_.apply(
          {.opcode = row.opcode, .type = row.type, .source = row.type, .rounding = row.rounding},
          x[0], x[1], x[2]);
    }
    return result;
  }

  Bits compute(std::string_view mnemonic) {
    if (const auto* row = std::ranges::find(kElementwise, mnemonic, &Elementwise::mnemonic);
        row != std::end(kElementwise))
      return computeElementwise(*row);
    if (mnemonic == "v_mov_b32") return sources(1)[0];
    if (mnemonic == "v_cvt_pk_bf16_f32") {
      const Lowering::Elements x = sources(2);
      const Bits low = code_.convert(Scalar::BF16, Scalar::F32, x[0]);
      return low + code_.convert(Scalar::BF16, Scalar::F32, x[1]);
    }
    // These add to their destination.
    const bool accumulates = mnemonic == "v_fmac_f32" || mnemonic == "v_dot2c_f32_f16";
    Lowering::Elements x = sources(accumulates ? 2 : 3);
    if (accumulates) x[2] = source(1);
    const auto twice = [&](Opcode first, Opcode second, Scalar type) {
      return code_.apply(second, type, code_.apply(first, type, x[0], x[1]), x[2]);
    };
    if (mnemonic == "v_fmac_f32")
      return code_.apply(Opcode::MultiplyAdd, Scalar::F32, x[0], x[1], x[2]);
    if (mnemonic == "v_max3_f32") return twice(Opcode::Maximum, Opcode::Maximum, Scalar::F32);
    if (mnemonic == "v_min3_f32") return twice(Opcode::Minimum, Opcode::Minimum, Scalar::F32);
    if (mnemonic == "v_and_or_b32") return twice(Opcode::And, Opcode::Or, Scalar::U32);
    if (mnemonic == "v_perm_b32") return permuteBytes(code_, x[0], x[1], x[2]);
    if (mnemonic == "v_dot2_f32_f16" || mnemonic == "v_dot2c_f32_f16")
      return dotProduct(code_, Scalar::F16, x[0], Scalar::F16, x[1], Scalar::F32, x[2]);
    if (mnemonic == "v_dot4_i32_i8")
      return dotProduct(code_, Scalar::S8, x[0], Scalar::S8, x[1], Scalar::S32, x[2]);
    refuse();
  }

  void lowerInstruction() {
    std::string_view mnemonic = words_[0];
    if (mnemonic == "s_waitcnt" && words_.size() > 2) return lowerCounts();
    if (mnemonic.starts_with("s_")) {
      const bool isNumber = words_.size() == 2 || mnemonic == "s_waitcnt_vscnt";
      if (words_.size() > 1 && !isNumber) refuse();
      return emitScalarInstruction(code_, mnemonic, isNumber ? numberAt(words_.size() - 1) : 0);
    }
    if (mnemonic.ends_with("_e32") || mnemonic.ends_with("_e64")) mnemonic.remove_suffix(4);
    const Bits result = compute(mnemonic);
    const std::int64_t target = operandAt(1);
    if (target >= outputs_ || operands_[target].size() != result.size()) refuse();
    operands_[target] = result;
    hasWritten_ = true;
  }

  Lowering& code_;
  std::vector<Bits> operands_;
  std::map<std::int64_t, std::int64_t> ties_;  ///< from an input to its output
  int outputs_ = 0;
  bool mayAliasInputs_ = false;
  bool hasWritten_ = false;
  Texts words_;  ///< of the instruction at hand
};

}  // namespace

Bits lowerAssembly(Lowering& code) { return Assembly(code).lower(); }

}  // namespace layoutcheck::program::llvm
