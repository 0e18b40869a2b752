#include <layoutcheck/spec/builtins/tensor_values.h>
#include <layoutcheck/spec/eval/operations.h>

#include <fmt/format.h>

namespace layoutcheck::spec {
namespace {

constexpr std::size_t kBriefLength = 120;

class Printer {
 public:
  /// An exact text can become part of a claim, so it is Python's or it is an Error.
  Printer(Interpreter& in, bool exact) : in_(in), exact_(exact) {}

  std::string textOf(const Value& value) {
    print(value);
    return std::move(text_);
  }

 private:
  void print(const Value& value) {
    checkStack();
    in_.tick();
    checkLength(static_cast<std::int64_t>(text_.size()));
    if (value.isNumber()) return printNumber(value);
    if (value.kind == Kind::Text) return printText(value.string());
    if (value.isSequence()) return printSequence(value);
    if (value.kind == Kind::Float) {
      text_ += floatText(unbox<double>(value));
      return;
    }
    if (value.kind == Kind::Layout && !exact_ && layoutOf(value).cute()) {
      text_ += toString(*layoutOf(value).cute());
      return;
    }
    if (value.kind == Kind::Layout && !exact_ && layoutOf(value).isLinear()) {
      const std::string bases = layoutOf(value).linear().toString();
      text_ += bases.size() > kBriefLength ? bases.substr(0, kBriefLength) + "..." : bases;
      return;
    }
    if (value.kind != Kind::None && exact_)
      unsupported(fmt::format("turning a {} into text", typeName(value)));
    if (value.kind == Kind::Function) {
      text_ += value.as<Function>().code->name;
    } else {
      text_ += value.kind == Kind::None ? "None" : "<" + typeName(value) + ">";
    }
  }

  void printNumber(const Value& value) {
    if (exact_ && value.kind == Kind::IntOrBool) in_.explorer().splitOn(value.branch);
    const Integer number = exact_ ? in_.explorer().concretize(value.term) : value.term.low();
    text_ += value.kind != Kind::Bool ? number.toString() : number == 0 ? "False" : "True";
  }

  void printText(const std::string& text) {
    const auto needsEscape = [](char c) { return c < ' ' || c > '~' || c == '\\' || c == '\''; };
    if (exact_ && std::any_of(text.begin(), text.end(), needsEscape))
      unsupported("repr() of a text with quotes, escapes or letters beyond ASCII");
    text_ += "'" + text + "'";
  }

  void printSequence(const Value& value) {
    const Values& items = value.items();
    const bool isList = value.kind == Kind::List;
    text_ += isList ? "[" : "(";
    for (const Value& item : items) {
      if (&item != items.data()) text_ += ", ";
      if (!exact_ && text_.size() > kBriefLength) {
        text_ += "...";
        break;
      }
      print(item);
    }
    text_ += isList ? "]" : items.size() == 1 ? ",)" : ")";
  }

  Interpreter& in_;
  bool exact_;
  std::string text_;
};

// The formats that fmt and Python agree on: an optional '#', zeros, a width and a base.
bool isIntegerFormat(std::string_view format) {
  if (format.starts_with('#')) format.remove_prefix(1);
  if (format.find_last_of("dxXb") + 1 == format.size() && !format.empty()) format.remove_suffix(1);
  return format.size() <= 3 && !format.starts_with("00") &&
         format.find_first_not_of("0123456789") == std::string_view::npos;
}

}  // namespace

std::string reprOf(Interpreter& in, const Value& value) { return Printer(in, true).textOf(value); }

std::string briefOf(Interpreter& in, const Value& value) {
  return Printer(in, false).textOf(value);
}

std::string strOf(Interpreter& in, const Value& value) {
  return value.kind == Kind::Text ? value.string() : reprOf(in, value);
}

std::string formatField(Interpreter& in, const Value& value, std::string_view format) {
  if (format.empty() || format == "!s") return strOf(in, value);
  if (format == "!r") return reprOf(in, value);
  if (value.kind != Kind::Int || format[0] != ':' || !isIntegerFormat(format.substr(1)))
    unsupported(fmt::format("the format '{}' on a value of type {}", format, typeName(value)));
  return fmt::format(fmt::runtime(fmt::format("{{{}}}", format)),
                     in.explorer().concretize(value.term).toInt64());
}

Binding::Value bindingOf(Interpreter& in, const Value& value) {
  if (value.kind == Kind::Bool) return value.term.is(1);
  if (value.kind == Kind::Int) return symbolic::bindingValue(value.term.constant());
  if (value.kind == Kind::Text) return value.string();
  const auto isCoordinate = [](const Value& item) {
    return item.kind == Kind::Int && item.term.constant().fitsInt64();
  };
  if (!value.isSequence() || !std::all_of(value.items().begin(), value.items().end(), isCoordinate))
    return briefOf(in, value);
  Coordinates point;
  for (const Value& item : value.items()) point.push_back(item.term.constant().toInt64());
  return point;
}

}  // namespace layoutcheck::spec
