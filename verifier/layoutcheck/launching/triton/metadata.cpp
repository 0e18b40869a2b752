#include <layoutcheck/launching/triton/files.h>

#include <layoutcheck/launching/run.h>
#include <layoutcheck/support/source.h>

#define BOOST_BIND_GLOBAL_PLACEHOLDERS  // or Boost 1.74's parser prints a notice
#include <algorithm>
#include <boost/property_tree/json_parser.hpp>
#include <filesystem>
#include <sstream>

namespace layoutcheck::launching::triton {
namespace {

using Json = boost::property_tree::ptree;

/// Triton's file has about ten. The parser recurses.
constexpr std::ptrdiff_t kMostBrackets = 1000;

std::int64_t countAt(const Json& json, const char* key, std::int64_t otherwise) {
  const auto child = json.get_child_optional(key);
  if (!child || child->data() == "null") return otherwise;
  const auto count = child->get_value<std::int64_t>();
  if (count < 0 || count > INT32_MAX) throw Error(std::string(key) + " is out of range");
  return count;
}

std::vector<std::int64_t> integersOf(const Json& list) {
  std::vector<std::int64_t> integers;
  for (const auto& [key, item] : list) integers.push_back(item.get_value<std::int32_t>());
  return integers;
}

Metadata metadataOf(const Json& json, const std::string& path) {
  Metadata metadata{
      .file = path,
      .threads = countAt(json, "num_warps", 0) * countAt(json, "target.warp_size", 32),
      .sharedBytes = countAt(json, "shared", 0),
      .cluster = {countAt(json, "num_ctas", 1), 1, 1},
      .scratchBytes = countAt(json, "global_scratch_size", 0)};
  if (json.get("target.backend", "") == "hip") metadata.amdArch = json.get("target.arch", "");
  if (const auto sizes = json.get_child_optional("cluster_dims"); sizes && metadata.cluster[0] > 1)
    metadata.cluster = extentOf("cluster", integersOf(*sizes));
  if (const auto descriptors = json.get_child_optional("tensordesc_meta")) {
    for (const auto& [key, each] : *descriptors) {
      // A value of CUtensorMapSwizzle.
      const std::int64_t mode = countAt(each, "swizzle", 0);
      Descriptor descriptor{integersOf(each.get_child("block_size")),
                            mode == 0 || mode > 3 ? 0 : 16 << mode, each.get("fp4_padded", false),
                            mode <= 3 && !each.get("is_im2col", false)};
      if (descriptor.padded && !descriptor.box.empty()) descriptor.box.back() /= 2;
      metadata.descriptors.push_back(std::move(descriptor));
    }
  }
  return metadata;
}

}  // namespace

std::optional<Metadata> readMetadata(const std::string& path, const std::string& kernel) {
  const Source source = Source::read(path);
  const std::string& text = source.text();
  if (text.find("\"num_warps\"") == std::string::npos) return std::nullopt;
  const std::string damaged = "Triton's metadata is damaged: ";
  try {
    if (std::ranges::count(text, '[') + std::ranges::count(text, '{') > kMostBrackets)
      throw Error("it has too many brackets");
    Json json;
    std::istringstream stream(text);
    boost::property_tree::read_json(stream, json);
    const std::string name = json.get("name", "");
    if (json.count("shared") == 0 || (!kernel.empty() && name != kernel)) return std::nullopt;
    return metadataOf(json, path);
  } catch (const boost::property_tree::json_parser_error& error) {
    throw Error({path, static_cast<int>(error.line())}, damaged + error.message());
  } catch (const std::runtime_error& error) {
    throw Error({path}, damaged + error.what());
  }
}

Files readFilesBeside(const std::string& code, const std::string& kernel) {
  const auto sibling = [&](const char* extension) -> std::optional<std::string> {
    std::filesystem::path path = std::filesystem::path(code).replace_extension(extension);
    if (std::error_code absent; !std::filesystem::is_regular_file(path, absent))
      return std::nullopt;
    return path;
  };
  Files files;
  if (hasExtension(code, ".cu") || hasExtension(code, ".hip")) return files;
  if (const auto path = sibling(".json")) files.metadata = readMetadata(*path, kernel);
  for (const char* extension : {".ttir", ".ttgir"}) {
    if (const auto path = sibling(extension); path && !files.signature)
      files.signature = readSignature(*path, kernel);
  }
  return files;
}

}  // namespace layoutcheck::launching::triton
