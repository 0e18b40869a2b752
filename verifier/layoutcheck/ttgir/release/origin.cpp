#include <layoutcheck/ttgir/release/origin.h>

#include <layoutcheck/encodings/attribute.h>
#include <layoutcheck/ttgir/release/spelling.h>

#include <fmt/format.h>

#define BOOST_BIND_GLOBAL_PLACEHOLDERS  // or Boost 1.74's parser prints a notice
#include <algorithm>
#include <boost/property_tree/json_parser.hpp>
#include <filesystem>
#include <sstream>

namespace layoutcheck::ttgir {
namespace {

/// A kernel's metadata takes about 1 KiB. A large file of that name is someone else's.
constexpr std::uintmax_t kMaxMetadataBytes = 1 << 20;

/// It has about ten, and the parser recurses.
constexpr std::ptrdiff_t kMaxBrackets = 1000;

/// Throws Error for a damaged file that may have named a release.
std::optional<std::string> versionIn(std::string_view text) {
  if (text.find("triton_version") == std::string_view::npos) return std::nullopt;
  if (std::ranges::count(text, '[') + std::ranges::count(text, '{') > kMaxBrackets)
    throw Error("it has too many brackets");
  boost::property_tree::ptree json;
  try {
    std::istringstream stream{std::string(text)};
    boost::property_tree::read_json(stream, json);
  } catch (const boost::property_tree::json_parser_error& error) {
    throw Error("it is not JSON: " + error.message());
  }
  const auto version = json.get_optional<std::string>("triton_version");
  return version ? std::optional(*version) : std::nullopt;
}

std::string ownersOf(const Clue& clue) {
  if (clue.releases.empty()) {
    return fmt::format("no release from {} has {}", toString(TritonReleases::all()), clue.what);
  }
  return fmt::format("{} is the spelling of Triton {}", clue.what, toString(clue.releases));
}

// A build from between two releases may mix their spellings. Both sides then count.
Candidates spelledBy(const Module& module, const std::vector<Clue>& clues) {
  TritonReleases open = TritonReleases::all();
  for (const Clue& clue : clues) {
    if (!(open & clue.releases).empty()) {
      open = open & clue.releases;
      continue;
    }
    std::string reason = ownersOf(clue);
    const auto other = std::ranges::find_if(
        clues, [&](const Clue& earlier) { return (earlier.releases & clue.releases).empty(); });
    if (!clue.releases.empty() && other != clues.end()) {
      reason = fmt::format("no one release spells this dump: {}, but {}", reason, ownersOf(*other));
    }
    return {open | clue.releases, Doubt{locate(*module.source, clue.where), reason}};
  }
  return {open};
}

// Until 3.7 Triton's front end puts a kernel in column 0 of its Python file. Any release reads
// either, so this only chooses among those that spell the dump.
Candidates narrowedByLocations(const Module& module, Candidates candidates) {
  const TritonReleases later = candidates.releases & TritonReleases::from(8);
  const auto kernel = std::ranges::find_if(module.ops, isFunction);
  if (candidates.doubt || later.empty() || kernel == module.ops.end()) return candidates;
  std::string_view place = kernel->loc.text;
  if (place.starts_with("loc(#")) {
    const Token* defined = module.aliases.find(place.substr(4, place.size() - 5));
    place = defined ? defined->text : "";
  }
  const bool inPython =
      place.starts_with("loc(\"") && place.find(".py\":") != std::string_view::npos;
  if (inPython && !place.ends_with(":0)")) candidates.releases = later;
  return candidates;
}

}  // namespace

Origin::Origin(const Source& file, std::optional<TritonRelease> named) : stated_(named) {
  if (!named) {
    readMetadata(file.name());
  } else if (!TritonReleases::all().contains(*named)) {
    unmodelled_ = {{file.name()},
                   fmt::format("Triton {} is not modelled; {} are", toString(*named),
                               toString(TritonReleases::all())),
                   true};
  }
}

void Origin::readMetadata(const std::string& dumpPath) {
  const std::filesystem::path path = std::filesystem::path(dumpPath).replace_extension(".json");
  std::error_code missing;
  if (std::filesystem::file_size(path, missing) > kMaxMetadataBytes || missing ||
      !std::filesystem::is_regular_file(dumpPath, missing)) {
    return;
  }
  try {
    const Source metadata = Source::read(path.string());
    const std::optional<std::string> version = versionIn(metadata.text());
    if (!version) return;  // Triton 3.1 and 3.2 write none.
    stated_ = parseTritonRelease(*version);
    metadataPath_ = path.string();
  } catch (const Error& error) {
    unmodelled_ = {
        {dumpPath},
        fmt::format("{}: {}; name a release with --triton", path.string(), error.message()),
        true};
  }
}

Candidates Origin::of(const Module& module) const {
  const std::vector<Clue> clues = findClues(module);
  if (unmodelled_) return {spelledBy(module, clues).releases, unmodelled_};
  if (!stated_) return narrowedByLocations(module, spelledBy(module, clues));

  Candidates candidates{TritonReleases::only(stated_->minor)};
  const auto foreign = std::ranges::find_if(
      clues, [&](const Clue& clue) { return !clue.releases.contains(*stated_); });
  if (foreign == clues.end()) return candidates;
  candidates.doubt = {
      locate(*module.source, foreign->where),
      fmt::format("{} says {}, but {}", metadataPath_.empty() ? "--triton" : metadataPath_,
                  toString(*stated_), ownersOf(*foreign))};
  // A build from between two releases bears the number of either.
  if (!metadataPath_.empty()) {
    candidates.releases = candidates.releases | spelledBy(module, clues).releases;
  }
  return candidates;
}

}  // namespace layoutcheck::ttgir
