#include "pictures/claim_picture.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <map>

#include "report/results.h"

namespace layoutcheck::report {
namespace {

std::string valueText(const Coordinates& value) {
  return value.size() == 1 ? std::to_string(value[0]) : toString(value);
}

std::string mapCallText(const TabulatedMap& map, const Coordinates& point) {
  return fmt::format("{}({})", map.name, fmt::join(point, ", "));
}

std::vector<Picture::Axis> namedAxes(const Shape& shape, const std::vector<std::string>& names) {
  std::vector<Picture::Axis> axes;
  for (const std::int64_t size : shape) {
    const std::size_t axis = axes.size();
    axes.push_back({axis < names.size() ? names[axis] : axisName(axis).str(), size});
  }
  return axes;
}

bool hasPoints(const Shape& shape) {
  return std::all_of(shape.begin(), shape.end(), [](std::int64_t size) { return size > 0; });
}

// The function's value at each point. A point where it raises is marked.
Picture domainPicture(const TabulatedMap& map) {
  Picture picture = pictureOfPoints(map.name, namedAxes(map.shape, map.parameters));
  picture.indexName = "The value at each point.";
  picture.values = map.values;
  for (std::size_t at = 0; at < map.values.size(); ++at) {
    if (map.values[at].empty())
      picture.marks[at] = mapCallText(map, picture.coordinates(at)) + " raises an exception";
  }
  return picture;
}

std::vector<Picture> differencePictures(const TabulatedMap& f, const TabulatedMap& g) {
  std::vector<Picture> pictures{domainPicture(f), domainPicture(g)};
  for (std::size_t at = 0; at < f.values.size(); ++at) {
    if (f.values[at] == g.values[at] || f.values[at].empty() || g.values[at].empty()) continue;
    pictures[0].marks[at] = fmt::format("{} has {} here", g.name, valueText(g.values[at]));
    pictures[1].marks[at] = fmt::format("{} has {} here", f.name, valueText(f.values[at]));
  }
  return pictures;
}

Picture roundTripPicture(const TabulatedMap& there, const TabulatedMap& back) {
  Picture picture = domainPicture(there);
  const Picture range = pictureOfPoints("", namedAxes(back.shape, {}));
  for (std::size_t at = 0; at < there.values.size(); ++at) {
    const Coordinates& value = there.values[at];
    const std::optional<std::int64_t> image = range.elementAt(value);
    if (!image) {
      picture.marks.try_emplace(at, "this is outside " + toString(back.shape));
    } else if (const Coordinates& again = back.values[*image]; again != picture.coordinates(at)) {
      picture.marks[at] = mapCallText(back, value) +
                          (again.empty() ? " raises an exception" : " is " + valueText(again));
    }
  }
  return picture;
}

using Preimages = std::map<Coordinates, std::vector<std::int64_t>>;

// The first point that reaches each point of the range.
Picture rangePicture(const TabulatedMap& map, const Picture& domain, const Preimages& preimages,
                     std::size_t copies) {
  Picture range = pictureOfPoints("the range of " + map.name, namedAxes(map.to, {}));
  range.indexName = "The first point that reaches each.";
  for (std::int64_t at = 0; !range.tooLarge && at < range.elements(); ++at) {
    const auto found = preimages.find(range.coordinates(at));
    const std::size_t times = found == preimages.end() ? 0 : found->second.size();
    range.values.push_back(times == 0 ? Coordinates{} : domain.coordinates(found->second[0]));
    if (times == copies) continue;
    range.marks[at] =
        times == 0 ? "never reached"
                   : fmt::format("reached {} time{}, not {}", times, times == 1 ? "" : "s", copies);
  }
  return range;
}

std::vector<Picture> crowdingPictures(const TabulatedMap& map, std::size_t copies) {
  std::vector<Picture> pictures{domainPicture(map)};
  Preimages preimages;
  for (std::size_t at = 0; at < map.values.size(); ++at)
    if (!map.values[at].empty()) preimages[map.values[at]].push_back(at);
  if (!map.to.empty() && hasPoints(map.to))
    pictures.push_back(rangePicture(map, pictures[0], preimages, copies));

  Picture& domain = pictures[0];
  for (const auto& [value, points] : preimages) {
    const auto inside = [](std::int64_t x, std::int64_t size) { return x >= 0 && x < size; };
    const bool outside = !map.to.empty() && !std::ranges::equal(value, map.to, inside);
    if (!outside && points.size() <= copies) continue;
    for (const std::int64_t at : points) {
      const std::int64_t other = at == points.front() ? points.back() : points.front();
      domain.marks[at] = outside ? "this is outside " + toString(map.to)
                                 : mapCallText(map, domain.coordinates(other)) + " is the same";
    }
  }
  return pictures;
}

std::vector<Picture> mapPictures(const ClaimRecord& record) {
  const std::vector<TabulatedMap>& maps = record.maps;
  const auto drawable = [](const TabulatedMap& map) { return hasPoints(map.shape); };
  if (maps.empty() || !std::all_of(maps.begin(), maps.end(), drawable)) return {};
  if (maps.size() == 1) return crowdingPictures(maps[0], record.copies);
  if (record.mapClaim == "equal") return differencePictures(maps[0], maps[1]);
  return {roundTripPicture(maps[0], maps[1]), roundTripPicture(maps[1], maps[0])};
}

TabulatedMap tabulatedMap(std::string name, const MatmulMap& map, const char* holder) {
  const bool shared = map.role == MatmulRole::SharedX || map.role == MatmulRole::SharedY;
  TabulatedMap result{.name = std::move(name),
                      .parameters = {shared ? "row" : holder, shared ? "column" : "slot"},
                      .shape = {map.table->threads, map.table->slots}};
  for (const auto [block, row, column] : map.table->entries) {
    result.values.push_back(map.shape.block > 1 ? Coordinates{block, row, column}
                                                : Coordinates{row, column});
  }
  return result;
}

// No one map is to blame in a matmul, so each is set beside the instruction's own.
void addMatmulFigures(std::vector<Figure>& figures, const MatmulPlan& plan) {
  const MatmulPlan natural = naturalPlan(plan.instruction, plan.selector, plan.x.shared);
  const char* holder = plan.instruction.usesTensorMemory() ? "lane" : "thread";
  for (const MatmulMap& map : matmulMaps(plan)) {
    for (const MatmulMap& own : matmulMaps(natural)) {
      if (own.role != map.role) continue;
      if (own.array == map.array && own.table->entries == map.table->entries) continue;
      figures.push_back(
          {.pictures = differencePictures(
               tabulatedMap(fmt::format("the claim's map into {}", map.array), map, holder),
               tabulatedMap(fmt::format("the instruction's map into {}", own.array), own, holder)),
           .caption = "Marks show differences. A K order that both operands share is no fault, "
                      "nor are swapped operands with a transposed store."});
    }
  }
}

// A tensor that is too large is drawn around its first faulty element.
Picture tensorPicture(const FaultyElements& faulty) {
  constexpr std::int64_t kMostDrawn = 1 << 16;
  const auto coordinatesOf = [&](std::int64_t index) {
    Coordinates at(faulty.shape.size());
    for (std::size_t d = at.size(); d-- > 0; index /= faulty.shape[d])
      at[d] = index % faulty.shape[d];
    return at;
  };
  std::vector<Picture::Axis> axes = namedAxes(faulty.shape, {});
  const auto isTooLarge = [&] {
    std::int64_t elements = 1;
    for (const Picture::Axis& axis : axes) elements *= axis.size;
    return elements > kMostDrawn;
  };
  const bool isCut = isTooLarge();
  while (isTooLarge()) {
    std::int64_t& longest = std::ranges::max_element(axes, {}, &Picture::Axis::size)->size;
    longest = static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(longest - 1)));
  }
  const Coordinates first = coordinatesOf(faulty.indices.front());
  for (std::size_t d = 0; d < axes.size(); ++d) {
    axes[d].origin = first[d] / axes[d].size * axes[d].size;
    axes[d].size = std::min(axes[d].size, faulty.shape[d] - axes[d].origin);
  }
  Picture picture = pictureOfPoints((isCut ? "a part of " : "") + faulty.tensor, std::move(axes));
  picture.indexName = "The elements that were seen to be at fault are marked.";
  for (const std::int64_t index : faulty.indices) {
    const Coordinates at = coordinatesOf(index);
    picture.mark(at, fmt::format("{}[{}] is at fault", faulty.tensor, fmt::join(at, ", ")));
  }
  return picture;
}

}  // namespace

ClaimRecord recordForPicture(const Spec& spec, std::size_t index) {
  ClaimRecord record{.keepMaps = true};
  const Verdict verdict = spec.check(index, &record).verdict;
  // A time-out or an error leaves half a table.
  return verdict == Verdict::Proved || verdict == Verdict::Refuted ? record : ClaimRecord{};
}

std::vector<Figure> figuresOfClaim(const Result& result, const ClaimRecord& record) {
  const std::string text = resultText(result);
  const std::size_t lineEnd = text.find('\n');
  std::vector<Figure> figures;
  figures.push_back({.pictures = mapPictures(record),
                     .title = text.substr(0, lineEnd),
                     .caption = result.message});
  if (!result.counterexample.empty())
    figures[0].caption =
        fmt::format("at {}\n{}", bindingsText(result.counterexample), result.message);
  if (result.elements && !result.elements->indices.empty() && !result.elements->shape.empty())
    figures[0].pictures = {tensorPicture(*result.elements)};
  if (!record.matmuls.empty()) addMatmulFigures(figures, record.matmuls.back());
  return figures;
}

}  // namespace layoutcheck::report
