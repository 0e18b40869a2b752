#include <layoutcheck/support/error.h>

#include <layoutcheck/support/source.h>

#include <algorithm>
#include <utility>

namespace layoutcheck {

std::string Location::toString() const {
  std::string text = file;
  if (line > 0) text += (text.empty() ? "" : ":") + std::to_string(line);
  if (line > 0 && column > 0) text += ":" + std::to_string(column);
  return text;
}

std::string Location::excerpt() const {
  if (lineText.empty() || column <= 0) return "";
  constexpr int kReach = 100;  // Characters kept on each side of the caret.
  const int first = std::max(1, column - kReach);
  std::string shown = first > 1 ? "..." : "";
  std::string padding(shown.size(), ' ');
  int at = 0;
  for (const char byte : lineText) {
    const bool starts = startsCharacter(byte);
    at += starts ? 1 : 0;
    if (at < first) continue;
    if (at > column + kReach) {
      shown += "...";
      break;
    }
    shown += byte;
    if (starts && at < column) padding += byte == '\t' ? '\t' : ' ';
  }
  return "    " + shown + "\n    " + padding + "^\n";
}

Error::Error(const std::string& message) : std::runtime_error(message), message_(message) {}

Error::Error(Location location, const std::string& message)
    : std::runtime_error(location.known() ? location.toString() + ": " + message : message),
      location_(std::move(location)),
      message_(message) {}

}  // namespace layoutcheck
