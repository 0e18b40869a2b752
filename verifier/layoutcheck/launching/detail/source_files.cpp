#include <layoutcheck/launching/detail/source_files.h>

#include <fmt/format.h>

#include <filesystem>

namespace layoutcheck::launching {
namespace {

std::optional<Source> readBeside(const std::string& code,
                                 std::initializer_list<std::string_view> extensions) {
  for (const std::string_view extension : extensions) {
    const auto path = std::filesystem::path(code).replace_extension(extension);
    if (std::error_code absent; std::filesystem::is_regular_file(path, absent))
      return Source::read(path);
  }
  return std::nullopt;
}

Source readNamed(const std::string& name, const std::vector<std::string>& folders) {
  for (const std::string& folder : folders) {
    const auto path = std::filesystem::path(folder) / name;
    if (std::error_code absent; std::filesystem::exists(path, absent)) return Source::read(path);
  }
  return Source::read(name);
}

}  // namespace

SourceFiles readSourceFiles(const std::string& code, const std::optional<std::string>& named,
                            const std::vector<std::string>& folders) {
  if (!named) {
    // Gluon has no .ttir. Its .source is its first TTGIR.
    if (auto beside = readBeside(code, {".ttir", ".source", ".ttgir"})) return {std::move(*beside)};
    throw Error(fmt::format(
        "preserves needs Triton's IR, and no .ttir, .source or .ttgir lies beside {}. Name one as "
        "its source",
        code));
  }
  SourceFiles files{readNamed(*named, folders)};
  for (const std::string_view extension : {".ttir", ".source", ".ttgir"}) {
    if (!hasExtension(*named, extension)) continue;
    files.saved = readBeside(code, {extension});
    return files;
  }
  if (files.source.text().find("IR Dump") != std::string::npos)
    files.saved = readBeside(code, {".ttgir", ".ttir"});
  return files;
}

}  // namespace layoutcheck::launching
