#include <layoutcheck/program/llvm/bits.h>

#include <algorithm>
#include <array>

namespace layoutcheck::program::llvm {

Bits::Bits(std::span<const Register> registers, int size) {
  if (size > 32 * std::ssize(registers)) throw Unmodelled{};
  for (int at = 0; at < size; at += 32)
    append({registers[at / 32], 0, static_cast<std::uint8_t>(std::min(size - at, 32))});
}

void Bits::append(Run run) {
  size_ += run.size;
  if (!runs_.empty() && runs_.back().source == run.source &&
      runs_.back().at + runs_.back().size == run.at) {
    runs_.back().size += run.size;
    runs_.back().isTop = run.isTop;
  } else {
    runs_.push_back(run);
  }
}

Bits& Bits::operator+=(const Bits& more) {
  for (const Run run : more.runs_) append(run);
  return *this;
}

Bits Bits::slice(std::int64_t at, std::int64_t size) const {
  if (at < 0 || size < 0 || at + size > size_) throw Unmodelled{};
  Bits part;
  for (const Run& run : runs_) {
    const std::int64_t first = std::max<std::int64_t>(at, 0);
    const std::int64_t end = std::min<std::int64_t>(at + size, run.size);
    if (end <= 0) break;
    if (first < end)
      part.append({run.source, static_cast<std::uint8_t>(run.at + first),
                   static_cast<std::uint8_t>(end - first), run.isTop && end == run.size});
    at -= run.size;
  }
  return part;
}

Bits Bits::with(std::int64_t at, const Bits& part) const {
  return (slice(0, at) += part) += from(at + part.size());
}

Packer::Packer() : Emitter(Temporaries::Last), undefined_(temporary()) {}

Bits Packer::repeated(Register source, int size) {
  const int words = (size + 31) / 32;
  return Bits(std::vector(words, source), 32 * words).slice(0, size);
}

Bits Packer::literal(std::uint64_t value, int size) {
  if (size < 64) value &= (std::uint64_t{1} << size) - 1;
  return resized(Bits(constantWords(value), std::min(size, 64)), size);
}

Bits Packer::resized(const Bits& bits, int size) {
  return size <= bits.size() ? bits.slice(0, size) : bits + zeros(size - bits.size());
}

Bits Packer::signExtended(const Bits& bits, int size) {
  if (size <= bits.size()) return bits.slice(0, size);
  if (size > 64)
    return bits + signExtended(bits.from(bits.size() - 1), 64).slice(0, size - bits.size());
  if (const std::optional<std::uint64_t> value = valueOf(bits)) {
    const std::uint64_t sign = std::uint64_t{1} << (bits.size() - 1);
    return literal((*value ^ sign) - sign, size);
  }
  if (bits.size() > 32) return bits.slice(0, 32) + signExtended(bits.from(32), size - 32);
  const int inWord = std::min(size, 32);
  const Register low = signExtend(word(bits), bits.size(), inWord);
  return size <= 32 ? Bits(low, size)
                    : Bits(resize(words(low), Scalar::S32, 64), 64).slice(0, size);
}

Packer::Parts Packer::partsOf(const Bits& bits) {
  Parts parts;
  int at = 0;
  for (const Bits::Run& run : bits.runs()) {
    if (const std::optional<std::uint64_t> value = constantOf(run.source))
      parts.known |= (*value >> run.at & ((std::uint64_t{1} << run.size) - 1)) << at;
    else
      parts.others.emplace_back(at, run);
    at += run.size;
  }
  return parts;
}

std::optional<std::uint64_t> Packer::valueOf(const Bits& bits) {
  if (bits.size() > 64) return std::nullopt;
  const Bits whole = resized(bits, 64);
  const Parts low = partsOf(whole.slice(0, 32));
  const Parts high = partsOf(whole.from(32));
  if (!low.others.empty() || !high.others.empty()) return std::nullopt;
  return std::uint64_t{high.known} << 32 | low.known;
}

/// One permutation for each register after the first.
Register Packer::packBytes(const Parts& parts) {
  std::array<std::pair<Register, int>, 4> bytes;
  for (int i = 0; i < 4; ++i) bytes[i] = {constant(parts.known), i};
  for (const auto& [at, run] : parts.others)
    for (int i = 0; i < run.size / 8; ++i) bytes[at / 8 + i] = {run.source, run.at / 8 + i};
  for (Register result = bytes[0].first;;) {
    const auto* const other =
        std::ranges::find_if(bytes, [&](const auto& byte) { return byte.first != result; });
    const Register second = other == bytes.end() ? result : other->first;
    const Register next = temporary();
    std::uint32_t selector = 0;
    for (int i = 0; i < 4; ++i) {
      auto& [source, index] = bytes[i];
      selector |= (source == result ? index : source == second ? 4 + index : i) << 4 * i;
      if (source == result || source == second) bytes[i] = {next, i};
    }
    emit(Action::Permute, {next}, {result, second, constant(selector)});
    result = next;
    if (std::ranges::all_of(bytes, [&](const auto& byte) { return byte.first == next; }))
      return next;
  }
}

Register Packer::packRuns(const Parts& parts) {
  Register result = constant(parts.known);
  for (const auto& [at, run] : parts.others) {
    const bool isAlone = at == 0 && parts.known == 0;
    const Register field =
        run.at == 0 && (run.isTop || !isAlone) ? run.source : extract(run.source, run.at, run.size);
    result = isAlone ? field : insert(result, field, at, run.size);
  }
  return result;
}

Register Packer::word(const Bits& bits) {
  if (bits.size() > 32) throw Unmodelled{};
  const std::span<const Bits::Run> runs = bits.runs();
  if (runs.size() == 1 && runs[0].at == 0 && runs[0].isTop) return runs[0].source;
  std::vector<Bits::Run> key(runs.begin(), runs.end());
  if (const auto known = packed_.find(key); known != packed_.end()) return known->second;
  const Parts parts = partsOf(bits);
  const bool inBytes = std::ranges::all_of(parts.others, [](const auto& part) {
    return (part.first | part.second.at | part.second.size) % 8 == 0;
  });
  return packed_[std::move(key)] =
             inBytes && parts.others.size() > 1 ? packBytes(parts) : packRuns(parts);
}

Words Packer::scalar(const Bits& bits) {
  if (bits.size() <= 32) return words(word(bits));
  const Register low = word(bits.slice(0, 32));
  return {low, word(bits.from(32))};
}

std::vector<Register> Packer::registers(const Bits& bits) {
  std::vector<Register> all;
  for (int at = 0; at < bits.size(); at += 32)
    all.push_back(word(bits.slice(at, std::min(bits.size() - at, 32))));
  return all;
}

}  // namespace layoutcheck::program::llvm
