#include <layoutcheck/support/suggest.h>

#include <algorithm>
#include <cctype>
#include <numeric>
#include <set>
#include <utility>

namespace layoutcheck {
namespace {

bool sameLetter(unsigned char a, unsigned char b) { return std::tolower(a) == std::tolower(b); }

// Insertions, deletions, replacements and swaps of neighbours each count as one.
std::size_t editDistance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> older(b.size() + 1), previous(b.size() + 1), row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (std::size_t i = 1; i <= a.size(); ++i) {
    older.swap(previous);
    previous.swap(row);
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const std::size_t replace = previous[j - 1] + (sameLetter(a[i - 1], b[j - 1]) ? 0 : 1);
      row[j] = std::min({replace, previous[j] + 1, row[j - 1] + 1});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        row[j] = std::min(row[j], older[j - 2] + 1);
      }
    }
  }
  return row.back();
}

}  // namespace

std::vector<std::string> nearNames(std::string_view name,
                                   const std::vector<std::string>& candidates, std::size_t limit) {
  constexpr std::size_t kLongestName = 200;
  if (name.size() > kLongestName) return {};
  const std::size_t allowed = (name.size() + 1) / 3;
  std::set<std::pair<std::size_t, std::string>> near;
  for (const std::string& candidate : candidates) {
    if (candidate == name || candidate.size() > name.size() + allowed) continue;
    const std::size_t distance = editDistance(name, candidate);
    if (distance <= allowed) near.emplace(distance, candidate);
  }
  std::vector<std::string> names;
  for (const auto& entry : near) {
    if (names.size() < limit) names.push_back(entry.second);
  }
  return names;
}

std::string didYouMean(std::string_view name, const std::vector<std::string>& candidates) {
  const auto near = nearNames(name, candidates, 1);
  return near.empty() ? "" : "; did you mean '" + near.front() + "'?";
}

}  // namespace layoutcheck
