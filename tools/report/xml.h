// Users' text in XML documents.
#pragma once

#include <pugixml.hpp>
#include <string>
#include <string_view>

namespace layoutcheck::report {

/// XML has no way to write control characters, noncharacters or bytes that are not UTF-8. These
/// two spell out the first, and put U+FFFD for the others.
void setAttribute(pugi::xml_node node, const char* name, std::string_view value);
void setText(pugi::xml_node node, std::string_view text);

std::string xmlText(const pugi::xml_document& document);

}  // namespace layoutcheck::report
