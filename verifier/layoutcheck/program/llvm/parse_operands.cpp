// Types and values.
#include <layoutcheck/program/arithmetic.h>
#include <layoutcheck/program/llvm/parser.h>

#include <fmt/format.h>

#include <bit>
#include <charconv>
#include <utility>

namespace layoutcheck::program::llvm {
namespace {

constexpr std::int64_t kMostIntegerBits = 1 << 23;
constexpr std::int64_t kMostVectorElements = 1 << 16;

bool isDigit(char c) { return c >= '0' && c <= '9'; }

bool isIntegerType(std::string_view word) {
  return word.size() > 1 && word[0] == 'i' && std::ranges::all_of(word.substr(1), isDigit);
}

std::optional<Scalar> floatNamed(std::string_view word) {
  if (word == "half") return Scalar::F16;
  if (word == "bfloat") return Scalar::BF16;
  if (word == "float") return Scalar::F32;
  return word == "double" ? std::optional(Scalar::F64) : std::nullopt;
}

bool isOtherType(std::string_view word) {
  return word == "void" || word == "label" || word == "metadata" || word == "token" ||
         word == "opaque" || word == "fp128" || word == "x86_fp80" || word == "ppc_fp128" ||
         word == "target";
}

template <class Number, class Format>
bool parseWhole(std::string_view text, Number& number, Format format) {
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number, format);
  return error == std::errc{} && end == text.end();
}

/// The quiet NaN with no payload.
std::uint64_t quietNanOf(Scalar format) {
  const std::uint64_t infinity = roundTo(format, HUGE_VAL);
  return infinity | (infinity & -infinity) >> 1;
}

/// A literal of any format may be written as the double with its value, or with its payload.
std::uint64_t narrowedLiteral(Scalar format, std::uint64_t bits) {
  const auto value = std::bit_cast<double>(bits);
  if (format == Scalar::F64) return bits;
  if (value == value) return roundTo(format, value);
  const std::uint64_t infinity = roundTo(format, HUGE_VAL);
  return bits >> 63 << (bitsOf(format) - 1) | infinity |
         bits << 12 >> (64 - std::countr_zero(infinity));
}

}  // namespace

bool Parser::atType() const {
  const std::string_view word = in_.peek().text;
  if (!in_.at(Kind::Word)) return in_.at(Kind::Local) || in_.at("[") || in_.at("<") || in_.at("{");
  return word == "ptr" || isIntegerType(word) || floatNamed(word) || isOtherType(word);
}

int Parser::parseAddressSpace() {
  if (!in_.accept("addrspace")) return kFlat;
  in_.expect("(");
  const auto space = static_cast<int>(in_.takeCount("an address space", (1 << 24) - 1));
  in_.expect(")");
  return space;
}

std::int64_t Parser::parseAlignment() {
  const Position position = in_.peek().position;
  const std::int64_t alignment = in_.takeCount("an alignment", std::int64_t{1} << 32);
  if (!std::has_single_bit<std::uint64_t>(alignment))
    in_.fail(position, "an alignment is a power of two");
  return alignment;
}

const Type* Parser::namedType(const Token& name) {
  const auto entry = namedTypes_.find(name.text);
  if (entry == namedTypes_.end())
    in_.fail(name.position, fmt::format("there is no type %{:.40}", name.text));
  NamedType& named = entry->second;
  if (named.type == nullptr) {
    // Within itself, a type can only stand behind a pointer.
    named.type = module_.types.other();
    const Scanner resume = std::exchange(in_, Scanner(source_, named.definition));
    named.type = parseType();
    in_ = resume;
  }
  return named.type;
}

const Type* Parser::parseFields(bool packed) {
  std::vector<const Type*> fields;
  while (!in_.accept("}")) {
    if (!fields.empty()) in_.expect(",");
    fields.push_back(parseType());
  }
  if (packed) in_.expect(">");
  return module_.types.structure(std::move(fields), packed);
}

const Type* Parser::parseBaseType() {
  if (!atType()) in_.expected("a type");
  Types& types = module_.types;
  const Token first = in_.take();
  if (first.kind == Kind::Local) return namedType(first);
  if (first.text == "ptr") return types.pointer(parseAddressSpace());
  if (const std::optional<Scalar> format = floatNamed(first.text)) return types.real(*format);
  if (isOtherType(first.text)) return types.other();
  if (first.kind == Kind::Word) {
    std::int64_t bits = 0;
    if (!parseWhole(first.text.substr(1), bits, 10) || bits < 1 || bits > kMostIntegerBits)
      in_.fail(first.position, fmt::format("an integer has 1 to {} bits", kMostIntegerBits));
    return types.integer(bits);
  }
  const bool isVector = first.text == "<";
  if (first.text == "{" || (isVector && in_.accept("{"))) return parseFields(isVector);
  const std::int64_t count =
      in_.takeCount("a length", isVector ? kMostVectorElements : Type::kHuge);
  in_.expect("x");
  const Type* element = parseType();
  in_.expect(isVector ? ">" : "]");
  if (!isVector) return types.array(element, count);
  if (count == 0 || element->kind > Type::Kind::Pointer || element->is(Type::Kind::Other))
    in_.fail(first.position, "a vector has one or more numbers or pointers");
  return types.vector(element, count);
}

/// A function's type stands for that of its result, which is all that a call needs.
const Type* Parser::parseType() {
  const Nesting nesting(*this);
  const Type* type = parseBaseType();
  while (true) {
    if (in_.at("(")) {
      in_.skip();
    } else if (in_.at("*") || in_.at("addrspace")) {
      type = module_.types.pointer(parseAddressSpace());
      in_.expect("*");
      module_.hasTypedPointers = true;
    } else {
      return type;
    }
  }
}

std::vector<std::string_view> Parser::parseKeywords() {
  std::vector<std::string_view> keywords;
  while ((in_.at(Kind::Word) && !atType()) || in_.at(Kind::String)) {
    keywords.push_back(in_.take().text);
    if (in_.accept("=") || in_.at("(")) in_.skip();
  }
  return keywords;
}

bool Parser::atValue() const {
  if (!in_.at(Kind::Word)) return !in_.at(Kind::String);
  const std::string_view word = in_.peek().text;
  return isDigit(word[0]) || word[0] == '-' || word[0] == '+' || word.substr(1).starts_with("0x") ||
         word == "true" || word == "false" || word == "null" || word == "none" || word == "undef" ||
         word == "poison" || word == "zeroinitializer" || word == "splat" || word == "c" ||
         word == "getelementptr" || word == "icmp" || word == "select" || isCast(word) ||
         isBinary(word);
}

void Parser::parseParameterAttributes(Argument& argument) {
  while (!atValue()) {
    const std::string_view word = in_.take().text;
    if (word == "align" && !in_.at("(")) {
      argument.alignment = parseAlignment();
    } else if ((word == "byref" || word == "byval") && in_.accept("(")) {
      argument.referent = parseType();
      argument.byValue = word == "byval";
      in_.expect(")");
    } else if (in_.accept("=") || in_.at("(")) {
      in_.skip();
    }
  }
}

Operand Parser::parseOperand() { return parseValue(parseType()); }

Operand Parser::parseValue(const Type* type) {
  const Nesting nesting(*this);
  Operand value{.type = type, .name = in_.peek().text, .position = in_.peek().position};
  if (in_.at(Kind::Local)) {
    value.kind = Operand::Kind::Local;
    value.local = values_.use(in_.take());
  } else if (in_.at(Kind::Global)) {
    value.kind = Operand::Kind::Global;
    in_.take();
  } else if (in_.accept("undef") || in_.accept("poison")) {
    value.kind = Operand::Kind::Undefined;
  } else if (in_.accept("zeroinitializer") || in_.accept("null") || in_.accept("none") ||
             in_.accept("false")) {
    value.kind = Operand::Kind::Zero;
  } else if (in_.accept("c")) {
    value.kind = Operand::Kind::Text;
    value.name = in_.expect(Kind::String, "a string").text;
    if (std::ssize(unescaped(value.name)) != type->bytes)
      in_.fail(value.position, "this string is not as long as its type");
  } else if (in_.accept("splat")) {
    value.kind = Operand::Kind::Splat;
    in_.expect("(");
    value.items.push_back(parseOperand());
    in_.expect(")");
    if (value.items[0].type != &type->element())
      in_.fail(value.position, "this is no splat of " + type->text());
  } else if (in_.at("<") || in_.at("[") || in_.at("{")) {
    parseList(value);
  } else if (!in_.at(Kind::Word) || !atValue()) {
    in_.expected("a value");
  } else if (value.name[0] > '9' && value.name != "true" &&
             !value.name.substr(1).starts_with("0x")) {
    value.kind = Operand::Kind::Expression;
    value.expression = std::make_shared<const Statement>(parseExpression());
    if (value.expression->type != type) in_.fail(value.position, "this is no " + type->text());
  } else if (type->is(Type::Kind::Float)) {
    parseFloat(value);
  } else {
    parseInteger(value);
  }
  return value;
}

void Parser::parseList(Operand& list) {
  list.kind = Operand::Kind::List;
  const std::string_view opening = in_.take().text;
  const bool packed = opening == "<" && in_.accept("{");
  while (!in_.accept(opening == "[" ? "]" : opening == "{" || packed ? "}" : ">")) {
    if (!list.items.empty()) in_.expect(",");
    list.items.push_back(parseOperand());
  }
  if (packed) in_.expect(">");
  bool fits = list.type->kind >= Type::Kind::Vector && list.type->count == std::ssize(list.items);
  for (std::size_t i = 0; fits && i < list.items.size(); ++i)
    fits = list.items[i].type == &list.type->part(i);
  if (!fits) in_.fail(list.position, "these elements do not make up their " + list.type->text());
}

void Parser::parseInteger(Operand& number) {
  __extension__ using Wide = unsigned __int128;
  std::string_view digits = number.name == "true" ? "1" : number.name;
  const bool negative = digits.starts_with('-');
  digits.remove_prefix(negative ? 1 : 0);
  if (!number.type->is(Type::Kind::Integer) || digits.empty() ||
      !std::ranges::all_of(digits, isDigit))
    in_.expected("a value of type " + number.type->text());
  if (number.type->bits > 128 && digits.size() > 38) in_.expected("at most 38 digits");
  Wide value = 0;
  for (const char digit : digits) value = 10 * value + (digit - '0');
  if (negative) value = -value;
  number.kind = Operand::Kind::Number;
  number.low = static_cast<std::uint64_t>(value);
  number.high = static_cast<std::uint64_t>(value >> 64);
  if (number.type->bits < 64) number.low &= (std::uint64_t{1} << number.type->bits) - 1;
  in_.take();
}

void Parser::parseFloat(Operand& number) {
  const Scalar format = number.type->format;
  std::string_view text = number.name;
  const std::uint64_t sign = text.starts_with('-') ? std::uint64_t{1} << (bitsOf(format) - 1) : 0;
  if (text.starts_with('-') || text.starts_with('+')) text.remove_prefix(1);
  std::uint64_t bits = 0;
  double value = 0;
  bool valid = true;
  if (text.starts_with("f0x") || text.starts_with("0xH") || text.starts_with("0xR")) {
    valid = parseWhole(text.substr(3), bits, 16) && bits >> (bitsOf(format) - 1) <= 1;
  } else if (text.starts_with("0x") && parseWhole(text.substr(2), bits, 16)) {
    bits = narrowedLiteral(format, bits);
  } else if (text == "qnan") {
    bits = quietNanOf(format);
  } else if (text == "nan" || text == "snan") {
    in_.take();
    in_.expect("(");
    const std::string_view payload = in_.peek().text;
    valid = payload.starts_with("0x") && parseWhole(payload.substr(2), bits, 16) &&
            bits >> (bitsOf(format) - 1) == 0;
    bits |= text == "nan" ? quietNanOf(format) : roundTo(format, HUGE_VAL);
    in_.take();
    valid = valid && in_.at(")");
  } else {
    valid = text.starts_with("0x") ? parseWhole(text.substr(2), value, std::chars_format::hex)
                                   : parseWhole(text, value, std::chars_format::general);
    bits = roundTo(format, value);
  }
  if (!valid) in_.fail(number.position, "this is no " + number.type->text());
  number.kind = Operand::Kind::Number;
  number.low = bits | sign;
  in_.take();
}

}  // namespace layoutcheck::program::llvm
