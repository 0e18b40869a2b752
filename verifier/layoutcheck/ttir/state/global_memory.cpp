#include <layoutcheck/ttir/state/global_memory.h>

#include <layoutcheck/machine/scalars.h>
#include <layoutcheck/tensors/agreement.h>
#include <layoutcheck/ttir/state/interpreter.h>

#include <fmt/format.h>

#include <bit>
#include <cstring>

namespace layoutcheck::ttir {
namespace {

using machine::FaultKind;

/// Each buffer lies in the middle of a range of addresses that no index of 32 bits leaves.
constexpr int kRangeBits = 44;
constexpr std::uint64_t kPageBytes = 1024;
constexpr std::uint64_t kMostWritableBytes = std::uint64_t{1} << 30;

std::uint16_t atomicKeyOf(const program::Operation& operation) {
  return static_cast<std::uint16_t>((static_cast<int>(operation.opcode) + 1) << 8 |
                                    static_cast<int>(operation.type));
}

}  // namespace

GlobalMemory::GlobalMemory(const tensors::Buffers& buffers, tensors::Store& store, int choice)
    : buffers_(buffers), store_(store) {
  for (tensors::BufferId id = 0; id < buffers.size(); ++id) {
    const tensors::Buffer& buffer = buffers[id];
    const std::uint64_t middle = (2 * std::uint64_t{id} + 3) << (kRangeBits - 1);
    regions_.push_back({.buffer = &buffer,
                        .id = id,
                        .hasGaps = buffer.hasGaps(),
                        .start = middle + std::uint64_t{0x1234500} * choice * (id + 1),
                        .bytes = static_cast<std::uint64_t>(buffer.bytes())});
  }
}

std::uint64_t GlobalMemory::admit(const machine::Pointer& pointer) {
  const tensors::Buffer& buffer = buffers_[pointer.buffer];
  if (buffer.role != tensors::Role::Input && regions_[pointer.buffer].bytes > kMostWritableBytes)
    throw Undecided{fmt::format("{} may be written, and takes over 1 GB. Prove a smaller launch.",
                                buffer.name)};
  regions_[pointer.buffer].admitted = true;
  return regions_[pointer.buffer].start + pointer.byteOffset;
}

void GlobalMemory::refuse(const Step& step, const Place& place, FaultKind kind,
                          const std::string& what) {
  std::optional<machine::ElementAt> element;
  if (place.byte < place.region.bytes)
    element = {place.region.id, place.region.elementAt(place.byte)};
  throw machine::Fault{kind, step.sentence(what), {step.site()}, element};
}

GlobalMemory::Place GlobalMemory::locate(const Step& step, std::uint64_t address, int bytes,
                                         std::string_view verb) {
  const std::uint64_t index = (address >> kRangeBits) - 1;
  if (index >= regions_.size() || !regions_[index].admitted)
    step.fail(FaultKind::OutOfBounds,
              fmt::format("{} {}", verb,
                          address >> 32 == 0 ? "through a null pointer" : "outside every tensor"));
  const Place place{regions_[index], address - regions_[index].start, bytes};
  const tensors::Buffer& buffer = *place.region.buffer;
  if (place.byte >= place.region.bytes || place.byte + bytes > place.region.bytes) {
    refuse(step, place, FaultKind::OutOfBounds,
           fmt::format("{} {} at offset {}, but its elements are 0 to {}", verb, buffer.name,
                       static_cast<std::int64_t>(place.byte) * 8 / bitsOf(buffer.type),
                       buffer.extent() - 1));
  }
  if ((place.byte & (bytes - 1)) != 0) {
    refuse(step, place, FaultKind::Misaligned,
           fmt::format("{} {} bytes at byte {} of {}", verb, bytes, place.byte, buffer.name));
  }
  return place;
}

GlobalMemory::Place GlobalMemory::locateWritable(const Step& step, std::uint64_t address, int bytes,
                                                 std::string_view verb) {
  const Place place = locate(step, address, bytes, verb);
  const tensors::Buffer& buffer = *place.region.buffer;
  const bool isInput = buffer.role == tensors::Role::Input;
  if (isInput || touchesPadding(place)) {
    refuse(step, place, FaultKind::OutOfBounds,
           fmt::format("{} {}{}", verb, buffer.describe(place.region.elementAt(place.byte)),
                       isInput ? ", which is an input" : ""));
  }
  makeWords(place.region);
  return place;
}

bool GlobalMemory::touchesPadding(const Place& place) {
  Region& region = place.region;
  if (!region.hasGaps) return false;
  const tensors::Buffer& buffer = *region.buffer;
  const std::int64_t last = region.elementAt(place.byte + place.bytes - 1);
  for (std::int64_t element = region.elementAt(place.byte); element <= last; ++element) {
    if (element >= region.runStart && element < region.runEnd) continue;
    const std::optional<Shape> at = buffer.coordinatesAt(element);
    if (!at) return true;
    region.runStart = region.runEnd = element;
    for (std::size_t d = 0; d < at->size(); ++d)
      if (buffer.strides[d] == 1)
        region.runEnd = std::max(region.runEnd, element + buffer.shape[d] - (*at)[d]);
  }
  return false;
}

Value GlobalMemory::initialWord(const Region& region, std::uint64_t index) const {
  const tensors::Buffer& buffer = *region.buffer;
  if (buffer.contents) {
    std::uint32_t word = 0;
    std::memcpy(&word, buffer.contents->data() + 4 * index,
                std::min<std::uint64_t>(4, region.bytes - 4 * index));
    return word;
  }
  if (buffer.role == tensors::Role::Output) return tensors::undefinedValue(kUnwritten);
  const auto code = static_cast<tensors::Code>(buffers_.firstCode(region.id) + 2 * index);
  return tensors::pack(code, code + 1);
}

void GlobalMemory::makeWords(Region& region) const {
  if (!region.words.empty()) return;
  region.words.resize((region.bytes + 3) / 4);
  for (std::size_t i = 0; i < region.words.size(); ++i) region.words[i] = initialWord(region, i);
}

WideValue GlobalMemory::read(const Place& place) {
  const auto word = [&](std::uint64_t index) {
    return place.region.words.empty() ? initialWord(place.region, index)
                                      : place.region.words[index];
  };
  if (place.bytes == 8) return {word(place.byte / 4), word(place.byte / 4 + 1)};
  return {machine::extractBits(store_, word(place.byte / 4), static_cast<int>(place.byte % 4 * 8),
                               8 * place.bytes)};
}

void GlobalMemory::write(const Place& place, WideValue value) {
  machine::setElementAt(store_, &place.region.words[place.byte / 4],
                        static_cast<int>(place.byte % 4 * 8), 8 * place.bytes, value);
  if ((store_.taintOf(value.low) | store_.taintOf(value.high)) != 0)
    doubts_.push_back({place.region.start + place.byte, place.bytes});
}

std::span<GlobalMemory::History> GlobalMemory::historiesOf(const Place& place) {
  Region& region = place.region;
  if (region.pages.empty()) region.pages.resize(region.bytes / kPageBytes + 1);
  Page& page = region.pages[place.byte / kPageBytes];
  if (page.histories.empty()) {
    page.cellBits = std::countr_zero<unsigned>(bytesOf(region.buffer->type));
    page.histories.resize(kPageBytes >> page.cellBits);
  }
  if (place.bytes >> page.cellBits == 0) {
    std::vector<History> bytes(kPageBytes);
    for (std::size_t i = 0; i < bytes.size(); ++i) bytes[i] = page.histories[i >> page.cellBits];
    page = {0, std::move(bytes)};
  }
  return std::span(page.histories)
      .subspan(place.byte % kPageBytes >> page.cellBits, place.bytes >> page.cellBits);
}

void GlobalMemory::note(const Step& step, Region& region, Access& access,
                        const Access& conflicting) const {
  const Interpreter& in = step.in;
  if (conflicting.program == in.program && conflicting.time > barrierTime_ &&
      conflicting.time != in.time)
    region.reused = true;
  if (access.program < 0 || access.program == in.program)
    access = {in.program, step.index, in.time};
}

void GlobalMemory::noteBarrier(const Step& step) { barrierTime_ = step.in.time; }

void GlobalMemory::race(const Step& step, const Place& place, std::string_view verb,
                        const Access& other, std::string_view otherVerb, std::string_view why,
                        bool isCertain) {
  const Interpreter& in = step.in;
  const machine::ElementAt element{place.region.id, place.region.elementAt(place.byte)};
  const program::Site there = in.siteOf(other.op);
  std::string text =
      step.sentence(fmt::format("{} {}", verb, place.region.buffer->describe(element.offset)));
  if (other.program != in.program) {
    text.back() = ',';
    text += fmt::format("\nand program {} {} it at line {}.", in.programName(other.program),
                        otherVerb, there.best().line);
  }
  text += fmt::format("\n{}", why);
  if (isCertain && in.hasOrderingAtomics && other.program != in.program) {
    text += " Atomics may, but that is not modelled.";
    isCertain = false;
  }
  if (!isCertain) throw machine::Note{text, step.site()};
  throw machine::Fault{FaultKind::Race, text, {step.site(), there}, element};
}

WideValue GlobalMemory::load(const Step& step, std::uint64_t address, Scalar type) {
  const Place place = locate(step, address, bytesOf(type), "reads");
  if (place.region.buffer->role != tensors::Role::Input) {
    for (History& history : historiesOf(place)) {
      if (history.write.program >= 0 && history.write.program != step.in.program)
        race(step, place, "reads", history.write, history.atomic != 0 ? "updates" : "writes",
             "Nothing orders two programs.");
      note(step, place.region, history.read, history.write);
    }
  }
  if (touchesPadding(place)) return step.undefined(type, "the padding of a tensor");
  const WideValue value = read(place);
  return type == Scalar::U1 ? WideValue{machine::extractBits(store_, value.low, 0, 1)} : value;
}

void GlobalMemory::store(const Step& step, std::uint64_t address, Scalar type, WideValue value) {
  const Place place = locateWritable(step, address, bytesOf(type), "writes");
  const Interpreter& in = step.in;
  for (History& history : historiesOf(place)) {
    if (history.read.program >= 0 && history.read.program != in.program)
      race(step, place, "writes", history.read, "reads", "Nothing orders two programs.");
    const bool isOther = history.write.program >= 0 && history.write.program != in.program;
    if (isOther && history.atomic != 0)
      race(step, place, "writes", history.write, "updates", "Nothing orders two programs.");
    if (isOther || (history.write.program >= 0 && history.write.time == in.time)) {
      const WideValue old = read(place);
      const bool agree = tensors::agreeOnSamples(store_, buffers_, old.low, value.low) &&
                         tensors::agreeOnSamples(store_, buffers_, old.high, value.high);
      if (old != value) {
        race(step, place, "writes", history.write, "writes",
             agree     ? "That is harmless if the values are equal, which was neither proved nor "
                         "refuted."
             : isOther ? "Nothing orders two programs, and their values may differ."
                       : "Two elements of this store go there, and their values may differ.",
             !agree);
      }
    }
    note(step, place.region, history.write,
         history.read.time > history.write.time ? history.read : Access(history.write));
    history.atomic = 0;
  }
  write(place, value);
}

void GlobalMemory::update(const Step& step, std::uint64_t address,
                          const program::Operation& operation, WideValue operand) {
  const Place place = locateWritable(step, address, bytesOf(operation.type), "updates");
  const std::uint16_t key = atomicKeyOf(operation);
  for (History& history : historiesOf(place)) {
    if (history.read.program >= 0 && history.read.program != step.in.program)
      race(step, place, "updates", history.read, "reads", "Nothing orders two programs.");
    const bool isOther = history.write.program >= 0 && history.write.program != step.in.program;
    if (isOther && history.atomic == 0)
      race(step, place, "updates", history.write, "writes", "Nothing orders two programs.");
    if (isOther && history.atomic != key)
      race(step, place, "updates", history.write, "updates",
           "Their order depends on the schedule, which is not modelled.", false);
    // What follows other accesses of its own program no longer commutes with those of others.
    const bool isMixed = history.write.program >= 0 && history.atomic != key;
    note(step, place.region, history.write, isMixed ? Access(history.write) : history.read);
    history.atomic = isMixed ? 0 : key;
  }
  write(place, machine::operate(store_, false, operation, read(place), operand));
}

void GlobalMemory::endProgram(const Step& step) {
  for (const auto& [address, bytes] : std::exchange(doubts_, {})) {
    const Place place = locate(step, address, bytes, "writes");
    const WideValue value = read(place);
    const tensors::Code taint =
        store_.taintOf(value.low) != 0 ? store_.taintOf(value.low) : store_.taintOf(value.high);
    if (taint == 0) continue;
    const machine::ElementAt element{place.region.id, place.region.elementAt(place.byte)};
    Step(step.in, step.strand, historiesOf(place)[0].write.op)
        .refuseTaint(
            taint,
            fmt::format("leaves in {} a value", place.region.buffer->describe(element.offset)),
            element);
  }
}

void GlobalMemory::handOver(Run& run, bool keepsAll) {
  for (Region& region : regions_) {
    if (!region.admitted) continue;
    run.arguments.insert(region.id);
    if (region.reused) run.reused.insert(region.id);
    const tensors::Role role = region.buffer->role;
    if (role == tensors::Role::Output || (keepsAll && role != tensors::Role::Input))
      makeWords(region);
    if (!region.words.empty()) run.memory.words[region.id] = std::move(region.words);
  }
}

}  // namespace layoutcheck::ttir
