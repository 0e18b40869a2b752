#include <layoutcheck/launching/detail/source_lines.h>

#include <layoutcheck/support/source.h>

#include <sstream>

namespace layoutcheck::launching {
namespace {

// A report quotes the line, so a line table must not lead to any file at all.
constexpr std::string_view kSourceExtensions[] = {".cu", ".cuh", ".h",   ".hpp", ".cpp",
                                                  ".cc", ".inl", ".hip", ".py"};

}  // namespace

std::optional<SourceLines::File> SourceLines::find(const std::filesystem::path& name) const {
  namespace fs = std::filesystem;
  if (!hasAnyExtension(name.string(), kSourceExtensions)) return std::nullopt;
  for (fs::path path : {folder_ / name, name, folder_ / name.filename()}) {
    std::error_code absent;
    if (!fs::is_regular_file(path, absent)) continue;
    path = path.lexically_normal();
    const fs::path relative = path.lexically_relative(fs::current_path(absent));
    File file{!relative.empty() && *relative.begin() != ".." ? relative : path, {}};
    try {
      std::istringstream text(Source::read(path).text());
      for (std::string line; std::getline(text, line);) file.lines.push_back(line);
    } catch (const Error&) {
      continue;
    }
    return file;
  }
  return std::nullopt;
}

KernelSite SourceLines::resolve(const program::Site& site) {
  KernelSite resolved{site.best(), site.instruction, site.code};
  const auto [known, isNew] = files_.try_emplace(site.source.file);
  if (isNew) known->second = find(site.source.file);
  if (!known->second) return resolved;
  const File& file = *known->second;
  const int line = site.source.line;
  resolved.location.file = file.path;
  if (line > 0 && line <= std::ssize(file.lines)) resolved.location.lineText = file.lines[line - 1];
  return resolved;
}

}  // namespace layoutcheck::launching
