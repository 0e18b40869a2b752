#include <layoutcheck/emit/detail/printed_function.h>

#include <algorithm>
#include <cctype>
#include <charconv>

namespace layoutcheck::emit {

namespace {

using StackProgram = PrintedFunction::Program;

class FunctionReader {
 public:
  FunctionReader(std::string_view text, Language language)
      : rest_(text), python_(language == Language::Python) {
    advance();
  }

  StackProgram read() {
    readSignature();
    while (!token_.empty() && token_ != "}" && !returned_) readStatement();
    if (!python_) {
      expect("}");
      expect("\n");
    }
    if (!token_.empty() || returned_ == !references_.empty()) fail();
    for (const std::string_view name : references_) emit('v', variable(name));
    program_.variables = names_.size();
    return std::move(program_);
  }

 private:
  static bool inWord(char c) { return std::isalnum(static_cast<unsigned char>(c)) || c == '_'; }

  std::string_view advance() {
    rest_.remove_prefix(std::min(rest_.size(), rest_.find_first_not_of(' ')));
    std::size_t length = std::find_if_not(rest_.begin(), rest_.end(), inWord) - rest_.begin();
    if (length == 0 && !rest_.empty()) {
      length =
          rest_.starts_with("<<") || rest_.starts_with(">>") || rest_.starts_with("//") ? 2 : 1;
    }
    const std::string_view last = std::exchange(token_, rest_.substr(0, length));
    rest_.remove_prefix(length);
    return last;
  }

  bool accept(std::string_view token) {
    if (token_ != token) return false;
    advance();
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) fail();
  }

  [[noreturn]] void fail() const {
    throw Error("cannot read a printed function back, at '" + std::string(token_) + "'");
  }

  void emit(char kind, std::int64_t value = 0) { program_.steps.push_back({kind, value}); }

  std::size_t variable(std::string_view name) const {
    const auto found = std::find(names_.begin(), names_.end(), name);
    if (found == names_.end()) fail();
    return found - names_.begin();
  }

  // Each name is given one value.
  std::size_t declare(std::string_view name) {
    if (std::find(names_.begin(), names_.end(), name) != names_.end()) fail();
    names_.push_back(name);
    return names_.size() - 1;
  }

  // The narrowest type anywhere bounds every value.
  void readType() {
    if (accept("int")) {
      program_.valueBits = 31;
    } else {
      expect("long");
      expect("long");
    }
  }

  void readSignature() {
    if (python_) {
      expect("def");
    } else {
      for (const char* word : {"__host__", "__device__", "inline"}) expect(word);
      if (!accept("void")) readType();
    }
    advance();
    expect("(");
    while (!accept(")")) {
      if (!python_) readType();
      if (accept("&")) {
        references_.push_back(advance());
      } else {
        program_.arguments.push_back(declare(advance()));
      }
      if (token_ != ")") expect(",");
    }
    expect(python_ ? ":" : "{");
    expect("\n");
  }

  void readStatement() {
    returned_ = accept("return");
    if (returned_) {
      do readBinary(0);
      while (python_ && accept(","));
    } else {
      if (!python_ && accept("const")) readType();
      const std::string_view name = advance();
      expect("=");
      readBinary(0);
      emit('=', declare(name));
    }
    if (!python_) expect(";");
    expect("\n");
  }

  // From the loosest to the tightest. -1 for what is no operator.
  int precedence() const {
    if (token_ == "^") return 0;
    if (token_ == "&") return 1;
    if (token_ == "<<" || token_ == ">>") return 2;
    if (token_ == "+" || token_ == "-") return 3;
    return token_ == "*" || token_ == "%" || token_ == (python_ ? "//" : "/") ? 4 : -1;
  }

  void readBinary(int loosest) {
    readOperand();
    for (int level = precedence(); level >= loosest; level = precedence()) {
      const char kind = advance().front();
      readBinary(level + 1);
      emit(kind);
    }
  }

  void readOperand() {
    if (accept("(")) {
      readBinary(0);
      expect(")");
    } else if (accept("-")) {
      emit('n', 0);
      readOperand();
      emit('-');
    } else {
      const std::string_view word = advance();
      std::int64_t number = 0;
      const auto [end, fault] = std::from_chars(word.data(), word.data() + word.size(), number);
      const bool numeric = fault == std::errc{} && end == word.data() + word.size();
      emit(numeric ? 'n' : 'v', numeric ? number : static_cast<std::int64_t>(variable(word)));
    }
  }

  std::string_view rest_;
  std::string_view token_;
  bool python_;
  bool returned_ = false;
  std::vector<std::string_view> names_;
  std::vector<std::string_view> references_;
  StackProgram program_;
};

// Each kind of value has `operate`, which gives false where it has no answer, and `fits`.
struct PlainValue {
  std::int64_t constant = 0;

  bool operate(char kind, const PlainValue& other) {
    const std::int64_t right = other.constant;
    if (kind == '+') return !__builtin_add_overflow(constant, right, &constant);
    if (kind == '-') return !__builtin_sub_overflow(constant, right, &constant);
    if (kind == '*') return !__builtin_mul_overflow(constant, right, &constant);
    if (kind == '&' || kind == '^') {
      constant = kind == '&' ? constant & right : constant ^ right;
      return true;
    }
    const bool divides = kind == '/' || kind == '%';
    if (constant < 0 || right < (divides ? 1 : 0) || (!divides && right > Dim::kMaxBits))
      return false;
    if (kind == '<') return !__builtin_mul_overflow(constant, std::int64_t{1} << right, &constant);
    constant = kind == '>' ? constant >> right : kind == '/' ? constant / right : constant % right;
    return true;
  }

  bool fits(int bits) const { return constant >> bits == 0 || constant >> bits == -1; }
};

// A number, or else the XOR of a column for each argument bit that is set.
struct LinearValue {
  std::int64_t constant = 0;
  Words columns = {};

  Word reach() const {
    Word bits = constant;
    for (const Word column : columns) bits |= column;
    return bits;
  }

  bool operate(char kind, const LinearValue& other) {
    if (constant != 0) return false;
    if (kind == '^' || kind == '+') {
      const bool carries = kind == '+' && (reach() & other.reach()) != 0;
      if (carries || columns.size() != other.columns.size() || other.constant != 0) return false;
      for (std::size_t bit = 0; bit < columns.size(); ++bit) columns[bit] ^= other.columns[bit];
      return true;
    }
    if (!other.columns.empty() || (kind != '&' && kind != '<' && kind != '>')) return false;
    for (Word& column : columns) {
      PlainValue moved{static_cast<std::int64_t>(column)};
      if (!moved.operate(kind, {other.constant})) return false;
      column = moved.constant;
    }
    return true;
  }

  bool fits(int bits) const { return reach() >> bits == 0; }
};

template <class Value>
std::optional<std::vector<Value>> runProgram(const StackProgram& program,
                                             const std::vector<Value>& arguments) {
  if (arguments.size() != program.arguments.size()) return std::nullopt;
  std::vector<Value> variables(program.variables), stack;
  stack.reserve(8);
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (!arguments[i].fits(program.valueBits)) return std::nullopt;
    variables[program.arguments[i]] = arguments[i];
  }
  for (const PrintedFunction::Step& step : program.steps) {
    if (step.kind == 'n' || step.kind == 'v') {
      stack.push_back(step.kind == 'n' ? Value{step.value} : variables[step.value]);
    } else {
      const Value top = std::move(stack.back());
      stack.pop_back();
      if (step.kind == '=') {
        variables[step.value] = top;
      } else if (!stack.back().operate(step.kind, top)) {
        return std::nullopt;
      }
    }
    if (!stack.empty() && !stack.back().fits(program.valueBits)) return std::nullopt;
  }
  return stack;
}

}  // namespace

PrintedFunction::PrintedFunction(std::string_view text, Language language)
    : program_(FunctionReader(text, language).read()) {}

std::optional<Coordinates> PrintedFunction::operator()(const Coordinates& arguments) const {
  std::vector<PlainValue> values;
  for (const std::int64_t argument : arguments) values.push_back({argument});
  const auto results = runProgram(program_, values);
  if (!results) return std::nullopt;
  Coordinates numbers;
  for (const PlainValue& result : *results) numbers.push_back(result.constant);
  return numbers;
}

std::optional<std::vector<Words>> PrintedFunction::linearForm(const Shape& sizes) const {
  Words zero;
  for (const std::int64_t size : sizes) {
    for (std::int64_t bit = 1; bit < size; bit *= 2) zero.push_back(0);
  }
  std::vector<LinearValue> arguments;
  std::size_t next = 0;
  for (const std::int64_t size : sizes) {
    arguments.push_back({0, zero});
    for (std::int64_t bit = 1; bit < size; bit *= 2) arguments.back().columns[next++] = bit;
  }
  const auto results = runProgram(program_, arguments);
  if (!results) return std::nullopt;
  std::vector<Words> form;
  for (const LinearValue& result : *results) {
    if (result.constant != 0) return std::nullopt;
    form.push_back(result.columns.empty() ? zero : result.columns);
  }
  return form;
}

}  // namespace layoutcheck::emit
