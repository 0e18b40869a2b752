// `launch`, and the values that are its arguments.
#include <layoutcheck/spec/builtins/kernel_values.h>

#include <layoutcheck/spec/builtins/tensor_values.h>
#include <layoutcheck/spec/eval/operations.h>
#include <layoutcheck/tensors/formula.h>

#include <fmt/format.h>

#include <climits>
#include <filesystem>

namespace layoutcheck::spec {
namespace {

struct MappedTensor {
  launching::Tensor tensor;
  machine::TensorMap map;
};

std::vector<std::int64_t> sizesOf(const Call& call, const Value& value) {
  const Coordinates sizes = call.integers(value);
  return {sizes.begin(), sizes.end()};
}

/// From 2^63 up, an integer is given by its 64 bits.
std::int64_t wordOf(const Call& call, const Value& value, bool isWide) {
  const Integer number = call.in.explorer().concretize(call.term(value));
  const Integer wrapped = number - (Integer(1) << 64);
  if (number.fitsInt64()) return number.toInt64();
  if (isWide && wrapped < 0 && wrapped.fitsInt64()) return wrapped.toInt64();
  throw Error(fmt::format("{} is too large for {}()", number.toString(), call.name));
}

void appendValues(const Call& call, const Value& value, tensors::Scalar type,
                  std::vector<launching::Number>& numbers) {
  checkStack();
  call.in.tick();
  if (value.isNumber()) {
    numbers.emplace_back(wordOf(call, value, type == tensors::Scalar::U64));
  } else if (value.kind == Kind::Float) {
    numbers.emplace_back(floatOf(call.in, value));
  } else if (value.kind == Kind::Tensor) {
    const auto known = arrayOf(call.in, value).values();
    if (!known) throw Error("a tensor's values cannot depend on a tensor of any values");
    numbers.insert(numbers.end(), known->begin(), known->end());
  } else if (value.isSequence() || value.kind == Kind::Range || value.kind == Kind::Iterator) {
    for (const Value& item : collect(call.in, value)) appendValues(call, item, type, numbers);
  } else {
    call.wrongType(value, "numbers as its values");
  }
  checkLength(std::ssize(numbers) / 16);
}

tensors::Scalar typeOf(const Call& call, const Value& type) {
  if (type.kind != Kind::Builtin) return launching::typeNamed(call.text(type));
  const std::string_view name = unbox<const Builtin*>(type)->name;  // np.float16
  return launching::typeNamed(name.substr(name.rfind('.') + 1));
}

tensors::Buffer layoutOfBuffer(const Call& call, const Value& type, const Value& shape,
                               const Value& strides, tensors::Role role) {
  tensors::Buffer buffer{.type = typeOf(call, type), .shape = sizesOf(call, shape), .role = role};
  if (strides.given()) buffer.strides = sizesOf(call, strides);
  return buffer;
}

Value newTensor(Interpreter& in, const launching::Tensor& tensor) {
  in.kernels().namedAtDepth[tensor.buffers.get()] = INT_MAX;
  TensorValue value{.buffers = tensor.buffers, .buffer = tensor.id};
  if (tensor.buffer().role != tensors::Role::Output) value.expression = launching::valueOf(tensor);
  return tensorValue(std::move(value));
}

Value inputTensor(Call& call) {
  const auto [type, shape, strides, values, writable] =
      call.take({"type", "shape", "strides", "values", "writable"}, 2);
  const bool isWritable = writable.given() && call.integer(writable) != 0;
  tensors::Buffer buffer = layoutOfBuffer(
      call, type, shape, strides, isWritable ? tensors::Role::Writable : tensors::Role::Input);
  if (!values.given()) return newTensor(call.in, launching::makeTensor(std::move(buffer)));
  std::vector<launching::Number> numbers;
  appendValues(call, values, buffer.type, numbers);
  return newTensor(call.in, launching::makeTensor(std::move(buffer), numbers));
}

Value outputTensor(Call& call) {
  const auto [type, shape, strides] = call.take({"type", "shape", "strides"}, 2);
  return newTensor(call.in, launching::makeTensor(
                                layoutOfBuffer(call, type, shape, strides, tensors::Role::Output)));
}

Value tensorMap(Call& call) {
  const auto [tensor, sizes, swizzle, atom, padded, nibbles] =
      call.take({"tensor", "box", "swizzle", "atom", "padded", "nibbles"}, 2);
  MappedTensor mapped{bufferOf(call, tensor),
                      {0, sizesOf(call, sizes), swizzle.given() ? call.smallInteger(swizzle) : 0}};
  if (atom.given()) mapped.map.atomBytes = call.smallInteger(atom);
  mapped.map.padded = padded.given() && call.smallInteger(padded) != 0;
  mapped.map.nibbles = nibbles.given() && call.smallInteger(nibbles) != 0;
  machine::checkTensorMap(mapped.map, mapped.tensor.buffer());
  return box(Kind::TensorMap, std::move(mapped), 0);
}

Value pointerInto(Call& call) {
  const auto [tensor, offset] = call.take({"tensor", "offset"});
  return box(Kind::Pointer, launching::PointerInto(bufferOf(call, tensor), call.integer(offset)),
             0);
}

Value typedScalar(Call& call) {
  const auto [name, number] = call.take({"type", "value"});
  const tensors::Scalar type = typeOf(call, name);
  return box(
      Kind::Scalar,
      number.kind == Kind::Float
          ? machine::TypedBits::ofFloat(type, floatOf(call.in, number))
          : machine::TypedBits::ofInteger(type, wordOf(call, number, type == tensors::Scalar::U64)),
      0);
}

machine::Argument argumentOf(const Call& call, const Value& value,
                             launching::LaunchRequest& request) {
  checkStack();
  call.in.tick();
  if (value.isNumber()) return wordOf(call, value, true);
  switch (value.kind) {
    case Kind::None: return machine::NullPointer{};
    case Kind::Float: return floatOf(call.in, value);
    case Kind::Scalar: return unbox<machine::TypedBits>(value);
    case Kind::Tensor:
      if (!tensorOf(value).buffer && arrayOf(call.in, value).rank() == 0 &&
          arrayOf(call.in, value).formula().known)
        return argumentOf(call, plainNumberOf(value), request);
      return machine::Pointer{request.add(bufferOf(call, value))};
    case Kind::Pointer: return request.add(unbox<launching::PointerInto>(value));
    case Kind::TensorMap: {
      machine::TensorMap map = unbox<MappedTensor>(value).map;
      map.buffer = request.add(unbox<MappedTensor>(value).tensor);
      return map;
    }
    case Kind::Tuple:
    case Kind::List: {
      machine::Fields fields;
      for (const Value& item : value.items()) fields.push_back(argumentOf(call, item, request));
      return fields;
    }
    default: call.wrongType(value, "tensors, tensor maps, numbers, None or tuples as arguments");
  }
}

Value launchKernel(Call& call) {
  const auto [file, arguments, grid, block, shared, cluster, kernel, arch, flags] = call.take(
      {"file", "args", "grid", "block", "shared", "cluster", "kernel", "arch", "flags"}, 3);
  launching::LaunchRequest request{.file = call.text(file), .folders = foldersOfCall(call.in)};
  if (arguments.kind == Kind::Mapping) {
    request.names = arguments.as<Named>().names;
  } else if (!arguments.isSequence()) {
    call.wrongType(arguments, "a tuple of arguments, as in (X,), or a dict of them");
  }
  for (const Value& item : arguments.items())
    request.arguments.push_back(argumentOf(call, item, request));

  request.grid = launching::extentOf("grid", sizesOf(call, grid));
  if (block.given()) request.block = launching::extentOf("block", sizesOf(call, block));
  if (cluster.given()) request.cluster = launching::extentOf("cluster", sizesOf(call, cluster));
  if (shared.given()) request.sharedBytes = call.integer(shared);
  if (kernel.given()) request.kernel = call.text(kernel);
  if (arch.given()) request.arch = call.text(arch);
  if (flags.given()) {
    if (!flags.isSequence()) call.wrongType(flags, R"(a tuple of flags, as in ("-DN=4",))");
    for (const Value& flag : flags.items()) request.flags.push_back(call.text(flag));
  }
  KernelContext* context = call.in.kernels().context;
  call.in.kernels().hasLaunched = true;
  request.shouldStop = [&deadline = call.in.explorer().solver().deadline()] {
    return deadline.passed();
  };
  std::shared_ptr<const launching::Run> run =
      launching::prepareLaunch(std::move(request), context ? &context->cache : nullptr);
  call.in.specState().noteLaunch(run, call.in.site().locate());
  return runValue(std::move(run));
}

constexpr Builtin kLaunching[] = {{"tensor", inputTensor},   {"output", outputTensor},
                                  {"tensor_map", tensorMap}, {"pointer", pointerInto},
                                  {"scalar", typedScalar},   {"launch", launchKernel}};

}  // namespace

std::vector<std::string> foldersOfCall(Interpreter& in) {
  std::vector<std::string> folders{std::filesystem::path(in.site().source->name()).parent_path()};
  if (const KernelContext* context = in.kernels().context) {
    for (const std::string& folder : context->folders)
      if (std::ranges::count(folders, folder) == 0) folders.push_back(folder);
  }
  return folders;
}

Builtins launchBuiltins() { return kLaunching; }

launching::Tensor bufferOf(const Call& call, const Value& value) {
  const TensorValue& held = tensorOf(call.ofKind(value, Kind::Tensor, "a tensor"));
  if (!held.buffer)
    throw Error(
        fmt::format("{}() needs a tensor(), an output() or a run.result(), not a formula or a "
                    "slice. For another order in memory, give the tensor strides",
                    call.name));
  const auto* leaf =
      held.expression
          ? tensors::originOf(held.expression->formula(), 0).formula->as<tensors::node::Memory>()
          : nullptr;
  return launching::tensorOf(held.buffers, *held.buffer, leaf ? leaf->producer.get() : nullptr);
}

void nameTensor(Interpreter& in, const Value& tensor, std::string_view name) {
  const TensorValue& held = tensorOf(tensor);
  const auto own = in.kernels().namedAtDepth.find(held.buffers.get());
  if (own == in.kernels().namedAtDepth.end() || in.callDepth() >= own->second) return;
  own->second = in.callDepth();
  (*held.buffers)[*held.buffer].name = name;
}

}  // namespace layoutcheck::spec
