#include <fmt/format.h>
#include <layoutcheck/encodings/attribute.h>
#include <layoutcheck/encodings/placement.h>
#include <layoutcheck/transforms/transformed.h>
#include <layoutcheck/ttgir/read/op_text.h>
#include <layoutcheck/ttgir/read/types.h>

#include <algorithm>
#include <charconv>
#include <unordered_set>

namespace layoutcheck::ttgir {
namespace {

constexpr std::string_view kIm2col = "!ttng.tensordesc_im2col";

std::string_view trimmed(std::string_view text) {
  const std::size_t first = text.find_first_not_of(" \t\n");
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(" \t\n") + 1 - first);
}

/// What stands between a type's angle brackets, cut at its own commas.
std::vector<std::string_view> parametersOf(std::string_view type) {
  std::vector<std::string_view> parameters;
  std::size_t start = type.find('<') + 1;
  int depth = 0;
  for (std::size_t at = start; at < type.size(); ++at) {
    const char c = type[at];
    depth += (c == '<' || c == '[' || c == '{' || c == '(') - (c == ']' || c == '}' || c == ')');
    depth -= c == '>' && type[at - 1] != '-';
    if ((c == ',' && depth == 0) || at + 1 == type.size()) {
      parameters.push_back(trimmed(type.substr(start, at - start)));
      start = at + 1;
    }
  }
  return parameters;
}

/// Takes "64x32x" off the front of `text`.
Shape takeShape(std::string_view& text) {
  Shape shape;
  while (!text.empty() && isDigit(text[0])) {
    std::int64_t size = 0;
    const auto read = std::from_chars(text.data(), text.data() + text.size(), size);
    if (read.ec != std::errc()) throw Error("a size does not fit 64 bits");
    shape.push_back(size);
    text = trimmed(text.substr(read.ptr - text.data()));
    if (!text.empty() && text[0] != 'x') throw Error("expected 'x' after a size");
    if (!text.empty()) text = trimmed(text.substr(1));
  }
  if (text.starts_with('?') || text.starts_with('*')) {
    throw Undecided{"the shape is not known until run time"};
  }
  return shape;
}

int bitsOf(std::string_view element) {
  if (element.starts_with("!tt.ptr") || element == "index") return 64;
  int bits = 0;
  const std::size_t digits = element.find_first_of("0123456789");
  if (isScalarType(element) && digits != std::string_view::npos) {
    std::from_chars(element.data() + digits, element.data() + element.size(), bits);
  }
  return bits;
}

Type::Kind kindOf(std::string_view text) {
  if (!text.ends_with('>')) return Type::Kind::Other;
  if (isTensorType(text)) return Type::Kind::Tensor;
  const std::string_view name = text.substr(0, text.find('<'));
  if (name == "!tt.tensordesc" || name == kIm2col) return Type::Kind::Descriptor;
  if (name == "!nvws.aref") return Type::Kind::Ring;
  const bool memory = name.empty() || name.ends_with(".memdesc");
  return memory ? Type::Kind::Memory : Type::Kind::Other;
}

Layout tensorLayout(const Type& type) {
  if (type.encoding->isShared()) throw Error("a tensor in registers cannot have a shared encoding");
  if (!type.encoding->isDistributed()) throw Error("only a descriptor can be in tensor memory");
  if (type.encoding->rank() != static_cast<int>(type.shape.size())) {
    throw Error(fmt::format("the encoding has rank {}, but the tensor is {}", type.encoding->rank(),
                            shapeText(type.shape)));
  }
  return toLayout(*type.encoding, type.shape, type.context);
}

Layout placementInLanes(const Type& type, const Shape& shape) {
  const auto* blocks = type.encoding->as<TensorMemoryEncoding>();
  const std::size_t mostAxes = blocks ? 3 : 2;
  if (type.shape.size() < 2 || type.allocation.size() > mostAxes) {
    throw Error(blocks ? "tensor memory holds a matrix, or a row of them"
                       : "scales are one matrix");
  }
  if (!std::ranges::all_of(std::span(type.shape).last(2), isPowerOfTwo)) {
    throw Error("the sizes of a matrix in tensor memory are powers of two");
  }
  if (!blocks && type.bits != 8) throw Error("a scale in tensor memory has 8 bits");
  if (blocks &&
      (type.bits < 8 || !isPowerOfTwo(type.bits) || type.bits * blocks->colStride > kColumnBits)) {
    throw Error(fmt::format("a column of 32 bits has no room for {} with a stride of {}",
                            type.element, blocks->colStride));
  }
  return placementOf(*type.encoding, shape, type.context);
}

Layout memoryLayout(const Type& type, const Shape& allocation) {
  if (type.encoding->isDistributed()) throw Error("a descriptor needs a shared encoding");
  const auto rank = static_cast<std::size_t>(type.encoding->rank());
  if (allocation.size() < type.shape.size() ||
      !std::equal(type.shape.rbegin(), type.shape.rend(), allocation.rbegin(), std::less_equal())) {
    throw Error(fmt::format("a view of {} does not lie in an allocation of {}",
                            shapeText(type.shape), shapeText(allocation)));
  }
  if (rank > allocation.size()) {
    throw Error(fmt::format("the encoding has rank {}, but the descriptor is {}", rank,
                            shapeText(allocation)));
  }
  Shape shape(allocation.end() - rank, allocation.end());
  if (type.encoding->isInTensorMemory()) return placementInLanes(type, shape);
  // The first axis may count a pipeline's buffers, of which there can be three.
  if (rank > 0 && rank == allocation.size() && shape[0] > 0 && shape[0] >> Dim::kMaxBits == 0) {
    shape[0] = static_cast<std::int64_t>(std::bit_ceil(Word(shape[0])));
  }
  return toLayout(*type.encoding, shape, type.context);
}

/// A pointer to global memory may name its address space or not.
std::string normalElement(std::string_view text) {
  std::string element(text);
  std::erase_if(element, [](char c) { return c == ' ' || c == '\t' || c == '\n'; });
  if (element.starts_with("!tt.ptr<") && element.ends_with(",1>"))
    element.erase(element.size() - 3, 2);
  return element;
}

/// The rest of a memdesc's parameters: its memory space, whether it is mutable, and its allocation.
void fillMemory(Type& type, std::span<const std::string_view> parameters) {
  for (std::string_view parameter : parameters) {
    if (parameter == "mutable") {
      type.isMutable = true;
    } else if (!parameter.empty() && isDigit(parameter[0])) {
      type.allocation = takeShape(parameter);
    } else if (parameter.ends_with(".tensor_memory")) {
      if (type.encoding->isShared()) throw Error("a shared encoding needs shared memory");
    } else if (parameter.ends_with(".shared_memory")) {
      if (type.encoding->isInTensorMemory()) throw Error("this encoding needs tensor memory");
    } else {
      throw UnknownEncoding(fmt::format("'{}' is not known in a memdesc", parameter));
    }
  }
}

/// A gather's block is one row, of which a swizzle says nothing. Then there is no layout.
void fillDescriptor(Type& type) {
  if (!type.encoding->isShared()) throw Error("a tensor descriptor needs a shared encoding");
  if (!type.encoding->as<NvmmaSharedEncoding>()) type.layout = memoryLayout(type, type.shape);
}

void fillType(Type& type, std::string_view text) {
  std::vector<std::string_view> parameters = parametersOf(text);
  if (type.kind == Type::Kind::Ring) {
    const std::string_view list = parameters.front();
    if (!list.starts_with('[') || !list.ends_with(']')) throw Error("an aref lists its buffers");
    const std::string bracketed = fmt::format("<{}>", list.substr(1, list.size() - 2));
    for (const std::string_view buffer : parametersOf(bracketed)) type.buffers.emplace_back(buffer);
    type.encodingText = list;
    type.state = Type::State::Known;
    return;
  }
  // Until Triton 3.6 a descriptor has its block as a tensor.
  if (type.kind == Type::Kind::Descriptor && kindOf(parameters.front()) == Type::Kind::Tensor) {
    parameters = parametersOf(parameters.front());
  }
  std::string_view element = parameters.front();
  type.allocation = type.shape = takeShape(element);
  if (!isScalarType(element) && !element.starts_with('!') && !element.ends_with('>')) {
    throw Error(element.empty() ? "the element type is missing"
                                : fmt::format("'{}' is no element type", element));
  }
  type.element = normalElement(element);
  type.context.elementBits = type.bits = bitsOf(element);
  if (parameters.size() == 1) return;
  type.encodingText = parameters[1];
  if (type.isTensor() && parameters.size() > 2) throw Error("a tensor has only one encoding");
  if (parameters[1] == "#gluon.auto_encoding" || parameters[1] == "#gluon.coalesced_encoding") {
    type.state = Type::State::Open;
    return;
  }
  type.encoding = parseEncoding(parameters[1]);
  if (type.kind == Type::Kind::Descriptor) {
    fillDescriptor(type);
  } else if (type.isMemory()) {
    fillMemory(type, std::span(parameters).subspan(2));
    type.layout = memoryLayout(type, type.allocation);
  } else {
    type.layout = tensorLayout(type);
  }
  if (type.layout && !type.layout->isSurjective())
    throw Error("the layout does not cover the tensor");
  type.state = Type::State::Known;
}

/// Any attribute may be an encoding, but for those of the dialects that Triton lowers to.
bool mayHoldEncoding(std::string_view type) {
  constexpr std::string_view kLowered[] = {"#llvm.", "#nvvm.", "#rocdl.", "#gpu."};
  for (std::size_t at = 0; (at = type.find('#', at)) != std::string_view::npos; ++at) {
    const auto opens = [&](std::string_view dialect) {
      return type.substr(at).starts_with(dialect);
    };
    if (std::ranges::none_of(kLowered, opens)) return true;
  }
  return false;
}

Type parseType(std::string_view text, const EncodingContext& encodings) {
  Type type;
  type.context = encodings;
  type.text = text;
  type.kind = kindOf(text);
  type.im2col = text.starts_with(kIm2col);
  if (type.kind == Type::Kind::Other) {
    type.element = normalElement(text);
    type.bits = bitsOf(text);
    if (mayHoldEncoding(text)) {
      type.state = Type::State::Unknown;
      type.problem = "this kind of type is not known, and has an encoding";
    }
    return type;
  }
  try {
    fillType(type, text);
  } catch (const Undecided& unknown) {
    type.state = Type::State::Unknown;
    type.problem = unknown.reason;
  } catch (const Error& error) {
    type.state = type.encoding ? Type::State::Misfit : Type::State::Impossible;
    type.problem = error.message();
    type.layout.reset();
  }
  return type;
}

bool mayBeEncoding(std::string_view text) {
  return (text.starts_with("#ttg.") || text.starts_with("#triton_gpu.")) && text.ends_with('>');
}

}  // namespace

bool isTensorType(std::string_view text) { return text.starts_with("tensor"); }

void TypeTable::enter(const Module& module) {
  module_ = &module;
  bySpelling_ = decltype(bySpelling_)();
}

const Type& TypeTable::of(const Token& token) {
  const Type*& known = bySpelling_[token.text];
  if (!known) {
    const std::string text = module_->aliases.expand(token);
    // Without its name, a type that begins with a size is a memdesc, one that begins with a list an
    // aref, and any other a pointer.
    const bool nameless = text.size() > 1 && text[0] == '<' && !isDigit(text[1]);
    known = &named(!nameless ? text : (text[1] == '[' ? "!nvws.aref" : "!tt.ptr") + text);
  }
  return *known;
}

const Type& TypeTable::named(const std::string& text) {
  const auto [entry, added] = byText_.try_emplace(text);
  if (added) entry->second = parseType(entry->first, encodings_);
  return entry->second;
}

const Type& TypeTable::withElement(const Type& type, const std::string& element) {
  if (type.isUntold()) return type;
  if (!type.isTensor()) return named(element);
  const std::string_view sizes = parametersOf(type.text).front();
  return named(fmt::format("tensor<{}{}{}{}>",
                           sizes.substr(0, sizes.find_first_not_of("0123456789x? ")), element,
                           type.encodingText.empty() ? "" : ", ", type.encodingText));
}

const Type& TypeTable::pointeeOf(const Type& pointers) {
  if (!pointers.holdsPointers()) return pointers;
  const Type*& pointee = pointees_[&pointers];
  if (!pointee)
    pointee = &withElement(pointers, std::string(parametersOf(pointers.element).front()));
  return *pointee;
}

const Type& TypeTable::asDescriptor(const Token& token) {
  return token.text.starts_with('<') ? named("!tt.tensordesc" + module_->aliases.expand(token))
                                     : of(token);
}

const std::string& TypeTable::faultOfEncoding(const std::string& text) {
  const auto [entry, added] = encodingFaults_.try_emplace(text);
  try {
    if (added) parseEncoding(text);
  } catch (const UnknownEncoding&) {
    entry->second.clear();  // It may well be valid, and the ops that have it say so.
  } catch (const Error& error) {
    entry->second = error.message();
  }
  return entry->second;
}

std::vector<Error> TypeTable::findImpossible(std::size_t limit) {
  std::vector<Error> errors;
  // Whatever is built on an impossible alias fails with the same words, and is not news.
  std::unordered_set<std::string_view> said;
  const auto report = [&](const Token& token, const std::string& fault) {
    if (errors.size() < limit && said.insert(fault).second) {
      errors.emplace_back(locate(*module_->source, token), fault);
    }
  };
  for (const std::string_view name : module_->aliases.names()) {
    const Token& value = *module_->aliases.find(name);
    if (!mayBeEncoding(value.text)) continue;
    const std::string& fault = faultOfEncoding(module_->aliases.expand(value));
    if (!fault.empty()) report(value, fault);
  }
  for (const Token& token : module_->types) {
    if (kindOf(token.text) == Type::Kind::Other && !module_->aliases.find(token.text)) continue;
    const Type& type = of(token);
    if (type.state == Type::State::Impossible) report(token, type.problem);
  }
  return errors;
}

}  // namespace layoutcheck::ttgir
