// Pictures as one page. All that varies is JSON, which the page's script reads and draws.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <nlohmann/json.hpp>

#include "pictures/grid.h"
#include "report/results.h"

namespace layoutcheck::report {
namespace {

using PageJson = nlohmann::ordered_json;

constexpr std::string_view kPageMarkup =
#include <embedded/pictures/page.html.inc>
    ;
constexpr std::string_view kPageScript =
#include <embedded/pictures/page.js.inc>
    ;

// A list in which [first, step, count] stands for an arithmetic run.
template <class Item, class Field>
PageJson runsOf(const std::vector<Item>& items, Field Item::*field) {
  constexpr std::size_t kShortestRun = 4;
  PageJson runs = PageJson::array();
  for (std::size_t at = 0; at < items.size();) {
    const auto stepAt = [&](std::size_t next) {
      return items[next].*field - items[next - 1].*field;
    };
    std::size_t end = at + 1;
    while (end < items.size() && stepAt(end) == stepAt(at + 1)) ++end;
    if (end - at < kShortestRun) {
      runs.push_back(items[at++].*field);
    } else {
      runs.push_back({items[at].*field, stepAt(at + 1), end - at});
      at = end;
    }
  }
  return runs;
}

PageJson axesJson(const std::vector<Picture::Axis>& axes) {
  PageJson list = PageJson::array();
  // An origin is text, as it may not fit a double.
  for (const Picture::Axis& axis : axes)
    list.push_back(
        {{"name", axis.name}, {"size", axis.size}, {"origin", std::to_string(axis.origin)}});
  return list;
}

PageJson gridJson(const Grid& grid) {
  return {{"view", viewNames()[std::size_t(grid.view)]},
          {"caption", grid.caption},
          {"rows", grid.rowLabels},
          {"columns", grid.columnLabels},
          {"cellWidth", grid.cellWidth()},
          {"rowLabelWidth", grid.rowLabelWidth()},
          {"elements", runsOf(grid.cells, &Grid::Cell::element)},
          {"colours", runsOf(grid.cells, &Grid::Cell::colour)}};
}

PageJson panelJson(const Panel& panel) {
  constexpr std::array kKinds{"threads", "memory", "indexed", "points"};
  const Picture& picture = *panel.picture;
  PageJson grids = PageJson::array();
  for (const Grid& grid : panel.grids) grids.push_back(gridJson(grid));
  // Text, as a value may not fit a double.
  std::vector<std::string> values;
  for (const Coordinates& value : picture.values)
    values.push_back(fmt::format("{}", fmt::join(value, ",")));
  return {{"title", picture.title},
          {"summary", panel.summary},
          {"kind", kKinds[std::size_t(picture.kind)]},
          {"tooLarge", picture.tooLarge},
          {"axes", axesJson(picture.axes)},
          {"groupAxes", axesJson(picture.groups)},
          {"indexName", picture.indexName},
          {"inTensorMemory", picture.inTensorMemory},
          {"bits", picture.memory.bits},
          {"banks", picture.memory.banks},
          {"groups", runsOf(picture.places, &Picture::Place::group)},
          {"indices", runsOf(picture.places, &Picture::Place::index)},
          {"elements", runsOf(picture.places, &Picture::Place::element)},
          {"values", values},
          {"marks", picture.marks},
          {"paintsMarks", picture.paintsMarks()},
          {"grids", std::move(grids)}};
}

// Without a '<', no text can end the script element that holds it.
std::string scriptSafe(std::string_view json) {
  std::string safe;
  for (const char byte : json) byte == '<' ? safe += "\\u003c" : safe += byte;
  return safe;
}

}  // namespace

std::string drawHtml(const std::vector<Figure>& figures) {
  PageJson data{{"palette", palette()}, {"figures", PageJson::array()}};
  for (const Figure& figure : figures) {
    PageJson panels = PageJson::array();
    for (const Panel& panel : panelsOf(figure)) panels.push_back(panelJson(panel));
    data["figures"].push_back(
        {{"title", figure.title}, {"caption", figure.caption}, {"panels", std::move(panels)}});
  }
  return fmt::format(
      "{}<script id=\"data\" type=\"application/json\">{}</script>\n<script>\n{}</script>\n",
      kPageMarkup, scriptSafe(jsonText(data)), kPageScript);
}

}  // namespace layoutcheck::report
