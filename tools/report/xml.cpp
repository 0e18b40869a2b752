#include "report/xml.h"

#include <nlohmann/json.hpp>
#include <sstream>

#include "report/results.h"

namespace layoutcheck::report {
namespace {

std::string xmlCharacters(std::string_view text) {
  // The JSON writer replaces what is not UTF-8.
  std::string valid = nlohmann::ordered_json::parse(jsonText(printable(text))).get<std::string>();
  for (const std::string_view noncharacter : {"\uFFFE", "\uFFFF"}) {
    for (std::size_t at = 0; (at = valid.find(noncharacter, at)) != std::string::npos;)
      valid.replace(at, noncharacter.size(), "\uFFFD");
  }
  return valid;
}

}  // namespace

void setAttribute(pugi::xml_node node, const char* name, std::string_view value) {
  node.append_attribute(name) = xmlCharacters(value).c_str();
}

void setText(pugi::xml_node node, std::string_view text) {
  node.text() = xmlCharacters(text).c_str();
}

std::string xmlText(const pugi::xml_document& document) {
  std::ostringstream stream;
  document.save(stream, " ");
  return stream.str();
}

}  // namespace layoutcheck::report
