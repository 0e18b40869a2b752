#include <layoutcheck/support/source.h>

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>
#include <utility>

namespace layoutcheck {
namespace {

void unifyLineEndings(std::string& text) {
  std::size_t kept = text.find('\r');
  if (kept == std::string::npos) return;
  for (std::size_t at = kept; at < text.size(); ++at) {
    if (text[at] == '\r' && text[at + 1] == '\n') continue;
    text[kept++] = text[at] == '\r' ? '\n' : text[at];
  }
  text.resize(kept);
}

Error readFailure(const std::string& name) {
  return Error({name}, "cannot read it: " + std::generic_category().message(errno));
}

std::string readAll(std::FILE* file, const std::string& name) {
  std::string text;
  std::array<char, 1 << 16> buffer;
  while (const std::size_t count = std::fread(buffer.data(), 1, buffer.size(), file)) {
    if (text.size() + count > Source::kMaxBytes) {
      throw Error({name},
                  fmt::format("the file is over the limit of {} MiB", Source::kMaxBytes >> 20));
    }
    text.append(buffer.data(), count);
  }
  if (std::ferror(file)) throw readFailure(name);
  return text;
}

struct FileCloser {
  void operator()(std::FILE* file) const { std::fclose(file); }
};

}  // namespace

Source::Source(std::string name, std::string text)
    : name_(std::move(name)), text_(std::move(text)) {
  if (text_.starts_with("\xFF\xFE") || text_.starts_with("\xFE\xFF")) {
    throw Error({name_, 1, 1}, "the file is UTF-16; save it as UTF-8");
  }
  if (text_.starts_with("\xEF\xBB\xBF")) text_.erase(0, 3);
  unifyLineEndings(text_);
}

Source Source::read(const std::string& path) {
  if (path == "-") return {"<stdin>", readAll(stdin, "<stdin>")};
  const std::unique_ptr<std::FILE, FileCloser> file(std::fopen(path.c_str(), "rb"));
  if (!file) throw readFailure(path);
  return {path, readAll(file.get(), path)};
}

Location Source::locate(std::size_t offset) const {
  offset = std::min(offset, text_.size());
  return locate(offset,
                1 + static_cast<int>(std::count(text_.data(), text_.data() + offset, '\n')));
}

Location Source::locate(std::size_t offset, int line) const {
  offset = std::min(offset, text_.size());
  const std::size_t start = offset == 0 ? 0 : text_.rfind('\n', offset - 1) + 1;
  const auto column = std::count_if(text_.data() + start, text_.data() + offset, startsCharacter);
  return {name_, line, 1 + static_cast<int>(column),
          text_.substr(start, text_.find('\n', offset) - start)};
}

}  // namespace layoutcheck
