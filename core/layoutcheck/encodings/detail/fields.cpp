#include <layoutcheck/encodings/detail/fields.h>

#include <layoutcheck/support/suggest.h>

#include <fmt/format.h>

namespace layoutcheck::encodings {

namespace {

constexpr std::size_t kMaxFields = 64;
// No layout has more bases, or dimensions, than a word has bits.
constexpr std::size_t kMaxListLength = kWordBits;

// Takes the first of some names that spaces separate.
std::string_view takeName(std::string_view& names) {
  const std::string_view name = names.substr(0, names.find(' '));
  names.remove_prefix(std::min(names.size(), name.size() + 1));
  return name;
}

bool isAmong(std::string_view name, std::string_view names) {
  while (!names.empty()) {
    if (takeName(names) == name) return true;
  }
  return false;
}

// MLIR lets a number carry its type: 4 : i32.
std::int64_t readNumber(Scanner& scanner) {
  const std::int64_t number = scanner.natural();
  if (scanner.accept(':') && scanner.word().empty()) scanner.failExpecting("a type");
  return number;
}

template <class Read>
auto readList(Scanner& scanner, Read read) {
  std::vector<decltype(read(scanner))> items;
  scanner.expect('[');
  if (scanner.accept(']')) return items;
  items.reserve(4);
  do {
    if (items.size() == kMaxListLength) {
      scanner.failAt(scanner.position(), fmt::format("a list has {} items at most", items.size()));
    }
    items.push_back(read(scanner));
  } while (scanner.accept(','));
  if (!scanner.accept(']')) scanner.failExpecting("',' or ']'");
  return items;
}

PerDim readNumbers(Scanner& scanner) { return readList(scanner, readNumber); }

}  // namespace

Fields::Fields(Scanner& scanner, char closer, std::string_view owner, std::string_view known)
    : scanner_(scanner), owner_(owner), start_(scanner.position()) {
  if (!scanner.accept(closer)) {
    do scanField();
    while (scanner.accept(','));
    scanner.expect(closer);
  }
  end_ = scanner.position();
  requireKnown(known);
}

void Fields::scanField() {
  Field field;
  field.nameStart = scanner_.position();
  field.name = scanner_.word();
  if (field.name.empty()) scanner_.failExpecting("the name of a field");
  if (has(field.name)) scanner_.failAt(field.nameStart, fmt::format("{} repeats", field.name));
  if (fields_.size() == kMaxFields) scanner_.failAt(field.nameStart, "there are too many fields");
  const bool hasValue = scanner_.accept('=');
  field.valueStart = scanner_.position();
  if (hasValue) {
    scanner_.skipValue();
    field.value = scanner_.textFrom(field.valueStart);
    if (field.value.empty()) scanner_.failExpecting("a value");
  }
  fields_.push_back(field);
}

void Fields::requireKnown(std::string_view known) const {
  for (const Field& field : fields_) {
    if (isAmong(field.name, known)) continue;
    std::vector<std::string> names;
    while (!known.empty()) names.emplace_back(takeName(known));
    throw UnknownEncoding(scanner_.locate(field.nameStart),
                          fmt::format("{} has the unknown field '{}'{}", owner_, field.name,
                                      didYouMean(field.name, names)));
  }
}

const Fields::Field* Fields::find(std::string_view name) const {
  for (const Field& field : fields_) {
    if (field.name == name) return &field;
  }
  return nullptr;
}

const Fields::Field& Fields::open(std::string_view name) {
  const Field* field = find(name);
  if (field == nullptr) scanner_.failAt(start_, fmt::format("{} lacks the field {}", owner_, name));
  scanner_.moveTo(field->valueStart);
  return *field;
}

void Fields::close(const Field& field) {
  if (scanner_.position() != field.valueStart + field.value.size()) scanner_.failExpecting("','");
}

std::int64_t Fields::number(std::string_view name, std::optional<std::int64_t> fallback) {
  if (fallback && !has(name)) return *fallback;
  return value(name, [&] { return readNumber(scanner_); });
}

bool Fields::flag(std::string_view name, std::optional<bool> fallback) {
  if (fallback && !has(name)) return *fallback;
  return value(name, [&] {
    if (scanner_.accept("true")) return true;
    if (!scanner_.accept("false")) scanner_.failExpecting("true or false");
    return false;
  });
}

PerDim Fields::list(std::string_view name, std::optional<PerDim> fallback) {
  if (fallback && !has(name)) return std::move(*fallback);
  return value(name, [&] { return readNumbers(scanner_); });
}

BasisList Fields::bases(std::string_view name, std::optional<BasisList> fallback) {
  if (fallback && !has(name)) return std::move(*fallback);
  return value(name, [&] { return readList(scanner_, readNumbers); });
}

}  // namespace layoutcheck::encodings
