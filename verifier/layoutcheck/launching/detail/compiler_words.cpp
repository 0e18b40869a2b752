#include <layoutcheck/launching/detail/compiler_words.h>

#include <layoutcheck/support/source.h>

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <optional>
#include <sstream>

namespace layoutcheck::launching {
namespace {

/// nvcc hands its words to a shell, in double quotes.
void checkStaysOneWord(const std::string& word) {
  const auto isSpecial = [](unsigned char c) {
    return c < ' ' ||
           std::string_view("$`\"\\").find(static_cast<char>(c)) != std::string_view::npos;
  };
  if (std::ranges::any_of(word, isSpecial))
    throw Error(fmt::format("a compiler cannot be given '{}': it has one of $ ` \" \\", word));
}

/// Of a line such as "k.cu(3): error: ..." or, from the preprocessor or Clang, "k.cu:3:10: fatal
/// error:
/// ...".
std::optional<Location> placeOfError(std::string_view line) {
  const std::string_view place = line.substr(0, line.find(": "));
  if (place.size() == line.size() ||
      line.substr(place.size(), 22).find("error") == std::string::npos)
    return std::nullopt;
  const std::size_t end = place.ends_with(')') ? place.rfind('(') : place.find(':');
  if (end == std::string::npos) return std::nullopt;
  Location location{std::string(place.substr(0, end))};
  std::from_chars(place.data() + end + 1, place.data() + place.size(), location.line);
  return location;
}

}  // namespace

void checkFlags(const std::vector<std::string>& flags, const AllowedFlags& allowed) {
  const auto isAmong = [](const auto& known, const std::string& flag) {
    return std::ranges::find(known, flag) != std::end(known);
  };
  for (std::size_t i = 0; i < flags.size(); ++i) {
    const std::string& flag = flags[i];
    checkStaysOneWord(flag);
    if (isAmong(allowed.withValues, flag)) {
      ++i;
      if (i == flags.size() || flags[i].starts_with('-'))
        throw Error(fmt::format("the flag {} needs a value", flag));
      checkStaysOneWord(flags[i]);
      continue;
    }
    const auto leads = [&](std::string_view known) {
      return flag.starts_with(known) && (known.size() == 2 || flag[known.size()] == '=');
    };
    if (isAmong(allowed.plain, flag) || std::ranges::any_of(allowed.withValues, leads)) continue;
    throw Error(fmt::format(
        "the flag '{}' is not passed on, since checking a spec must run nothing but the compiler. "
        "{}",
        flag,
        flag.find("arch") != std::string::npos ? "Give the launch an `arch`" : allowed.advice));
  }
}

std::string textToCompile(const std::string& path) {
  checkStaysOneWord(path);
  return fmt::format("#line 1 \"{}\"\n{}\n", path, Source::read(path).text());
}

std::string folderOfSource(const std::string& path) {
  const std::string folder = std::filesystem::path(path).parent_path();
  return folder.empty() ? "." : folder;
}

void refuseSource(const std::string& path, const std::string& log) {
  constexpr int kLinesShown = 20;
  std::optional<Location> place;
  std::string shown;
  std::istringstream lines(log);
  int count = 0;
  for (std::string line; std::getline(lines, line) && (!place || count < kLinesShown);) {
    if (!place && placeOfError(line)) {
      place = placeOfError(line);
      shown.clear();
      count = 0;
    }
    if (!line.empty() && count++ < kLinesShown) shown += "\n" + line;
  }
  throw Error(place.value_or(Location{path}), "it does not compile:" + shown);
}

}  // namespace layoutcheck::launching
