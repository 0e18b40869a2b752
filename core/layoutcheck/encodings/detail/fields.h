// The `name = value, ...` inside an attribute. Values are only skipped until one is asked for, so a
// field that is not known is reported as such, whatever else is amiss.
#pragma once

#include <layoutcheck/encodings/detail/scanner.h>
#include <layoutcheck/encodings/encoding.h>

namespace layoutcheck::encodings {

class Fields {
 public:
  /// Scans up to and over `closer`, and throws UnknownEncoding for a name outside `known`.
  /// Asking for a value moves `scanner`, and `finish` moves it back.
  Fields(Scanner& scanner, char closer, std::string_view owner, std::string_view known);

  bool has(std::string_view name) const { return find(name) != nullptr; }

  // Without a fallback, a missing field is an error.
  std::int64_t number(std::string_view name, std::optional<std::int64_t> fallback = {});
  bool flag(std::string_view name, std::optional<bool> fallback = {});
  PerDim list(std::string_view name, std::optional<PerDim> fallback = {});
  BasisList bases(std::string_view name, std::optional<BasisList> fallback = {});

  /// What `read` makes of a field's value, all of which it must take from the scanner.
  template <class Read>
  auto value(std::string_view name, Read read) {
    const Field& field = open(name);
    auto result = read();
    close(field);
    return result;
  }

  void finish() { scanner_.moveTo(end_); }

 private:
  struct Field {
    std::string_view name;
    std::string_view value;
    std::size_t nameStart = 0;
    std::size_t valueStart = 0;
  };

  void scanField();
  void requireKnown(std::string_view known) const;
  const Field* find(std::string_view name) const;
  const Field& open(std::string_view name);
  void close(const Field& field);

  Scanner& scanner_;
  std::string_view owner_;
  std::size_t start_;
  std::size_t end_ = 0;
  InlineVector<Field, 10> fields_;
};

}  // namespace layoutcheck::encodings
