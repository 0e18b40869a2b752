#include <layoutcheck/ttir/run.h>

#include <layoutcheck/ttir/state/interpreter.h>

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

namespace layoutcheck::ttir {
namespace {

/// The pointers that Triton appends to a kernel's own parameters.
constexpr std::size_t kMostScratchPointers = 2;
/// Addresses of no tensor, for descriptors that the host made.
constexpr std::uint64_t kHostDescriptors = std::uint64_t{1} << 40;

/// Gives each of the source's parameters its value, from those of the compiled code.
class Binder {
 public:
  Binder(Interpreter& in, const Op& kernel)
      : in_(in), kernel_(kernel), launch_(in.launch), bound_(machine::bindArguments(launch_)) {}

  Data bind() {
    Data data;
    for (const std::string& type : kernel_.inputs)
      data.push_back(take(parseType(type, launch_.kernel.target.vendor())));
    const std::size_t left = launch_.arguments.size() - next_;
    const auto isScratch = [](const program::Parameter& each) { return each.bytes == 8; };
    if (left > kMostScratchPointers ||
        !std::ranges::all_of(std::span(launch_.kernel.parameters).last(left), isScratch))
      refuse("the code has more parameters");
    return data;
  }

 private:
  [[noreturn]] void refuse(std::string_view why) const {
    throw Error(kernel_.place,
                fmt::format("this is not the source of the compiled kernel: {}.\nThe signature of "
                            "the code is {}",
                            why, launch_.kernel.signature()));
  }

  const machine::Argument& peek() const {
    if (next_ == launch_.arguments.size()) refuse("the code has fewer parameters");
    return launch_.arguments[next_];
  }

  std::uint64_t takeBits(int bytes, std::string_view type) {
    const bool isAddress = std::holds_alternative<machine::Pointer>(peek()) ||
                           std::holds_alternative<machine::TensorMap>(peek());
    const program::Parameter& parameter = launch_.kernel.parameters[next_++];
    if (isAddress || static_cast<int>(parameter.bytes) != bytes)
      refuse(fmt::format("parameter {} of the code is no {}", next_, type));
    std::uint64_t bits = 0;
    std::memcpy(&bits, &bound_.bytes[parameter.offset], bytes);
    return bits;
  }

  Window windowOf(const machine::TensorMap& map) {
    const tensors::Buffer& buffer = (*launch_.buffers)[map.buffer];
    Window window{in_.memory.admit({map.buffer}), buffer.type, buffer.shape, buffer.strides};
    window.strides.back() = 1;
    if (bitsOf(buffer.type) >= 8) return window;
    const int packed = 8 / bitsOf(buffer.type);
    window.sizes.back() /= packed;
    for (std::size_t d = 0; d + 1 < window.strides.size(); ++d) window.strides[d] /= packed;
    return window;
  }

  std::uint64_t takeAddress() {
    if (const auto* pointer = std::get_if<machine::Pointer>(&peek())) {
      ++next_;
      return in_.memory.admit(*pointer);
    }
    const auto* map = std::get_if<machine::TensorMap>(&peek());
    if (map == nullptr) return takeBits(8, "pointer");
    const std::uint64_t address = kHostDescriptors + 128 * next_++;
    in_.descriptors[address] = windowOf(*map);
    return address;
  }

  /// Without TMA the code takes a pointer, the sizes, the strides, and up to two flags.
  Window takePlainDescriptor(std::size_t rank) {
    Window window{takeAddress()};
    for (Shape* part : {&window.sizes, &window.strides})
      while (part->size() < rank) part->push_back(static_cast<std::int64_t>(takeBits(8, "i64")));
    const std::vector<program::Parameter>& parameters = launch_.kernel.parameters;
    for (int flag = 0; flag < 2 && next_ < parameters.size() && parameters[next_].bytes == 1;
         ++flag)
      if (takeBits(1, "i1") != 0 && flag == 0) window.padding = Window::Padding::NaN;
    return window;
  }

  Datum take(const Type& type) {
    if (type.kind == Type::Kind::Window) {
      const auto* map = std::get_if<machine::TensorMap>(&peek());
      next_ += map != nullptr ? 1 : 0;
      Window window = map != nullptr ? windowOf(*map) : takePlainDescriptor(type.shape.size());
      if (window.sizes.size() != type.shape.size())
        refuse(fmt::format("parameter {} of the code is no {}", next_, type.text));
      window.block = type.shape;
      window.type = isFloat(type.element.type) ? type.element.type
                                               : integerType(type.element.bits(), type.isSigned);
      return window;
    }
    if (type.kind != Type::Kind::Tensor || !type.shape.empty())
      throw machine::Note{fmt::format(
          "The source has a parameter of the type {}, which is not modelled.", type.text)};
    if (type.element.pointee) return Tensor::filled(type.element, wordsOf(takeAddress()));
    const std::uint64_t bits = takeBits(bytesOf(type.element.type), type.text);
    return Tensor::filled(type.element, wordsOf(type.element.bits() == 1 ? bits & 1 : bits));
  }

  Interpreter& in_;
  const Op& kernel_;
  const machine::Launch& launch_;
  const machine::BoundArguments bound_;
  std::size_t next_ = 0;
};

const Op& kernelIn(const ttgir::Listing& listing, const program::Kernel& compiled) {
  const auto found = listing.functions.find(compiled.name);
  if (found != listing.functions.end() && !listing.ops[found->second].regions.empty())
    return listing.ops[found->second];
  throw Error(listing.ops.empty() ? Location{} : listing.ops[0].place,
              fmt::format("this is not the source of the compiled kernel: it has no function '{}'",
                          compiled.name));
}

}  // namespace

machine::Extent programsOf(const machine::Launch& launch) {
  const machine::Extent cluster = machine::bindArguments(launch).cluster;
  return {launch.grid[0] / cluster[0], launch.grid[1] / cluster[1], launch.grid[2] / cluster[2]};
}

Run execute(const ttgir::Listing& listing, const machine::Launch& launch,
            const RunOptions& options) {
  Run run;
  run.memory.store = std::make_shared<tensors::Store>(*launch.buffers);
  const Op& kernel = kernelIn(listing, launch.kernel);
  Interpreter in(listing, launch, options, run);
  const std::int64_t programs = in.grid[0] * in.grid[1] * in.grid[2];
  try {
    const Data arguments = Binder(in, kernel).bind();
    for (; run.programs < std::min<std::int64_t>(programs, INT32_MAX); ++run.programs)
      in.runProgram(kernel, arguments, static_cast<std::int32_t>(run.programs));
    run.stopped = run.programs < programs;
  } catch (machine::Fault& fault) {
    run.fault = std::move(fault);
  } catch (machine::Note& note) {
    run.unknown = std::move(note);
  } catch (const Undecided& undecided) {
    run.stopped = run.programs > 0;
    if (!run.stopped) run.unknown = {undecided.reason};
  } catch (const Interpreter::Stopped&) {
    run.stopped = true;
  }
  in.memory.handOver(run, options.keepsAll);
  return run;
}

}  // namespace layoutcheck::ttir
