// layout-check show: draws a layout, compares two, or translates one into another notation.
#include <layoutcheck/emit/translation.h>
#include <layoutcheck/hardware/banks.h>

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "cli/command.h"
#include "cli/layout_argument.h"
#include "pictures/picture.h"
#include "report/results.h"

namespace layoutcheck::cli {
namespace {

std::vector<std::int64_t> cuteOffsets(const CuteLayout& cute) {
  std::vector<std::int64_t> offsets(cute.size());
  for (std::size_t index = 0; index < offsets.size(); ++index) offsets[index] = cute.at(index);
  return offsets;
}

/// A slot that holds nothing has no coordinates.
std::vector<std::vector<Coordinates>> heldElements(const Operand& operand) {
  std::vector threads(operand.activeThreads, std::vector<Coordinates>(operand.slots));
  operand.forEachSlot([&](int thread, int slot, const Cell& cell) {
    threads[thread][slot] = operand.coordinates(cell);
  });
  return threads;
}

nlohmann::ordered_json shownJson(const AnyLayout& layout) {
  nlohmann::ordered_json json{{"bases", nullptr}, {"shape", layout.shape()}};
  if (layout.isLinear()) {
    json["bases"] = nlohmann::ordered_json::object();
    for (const auto& [input, bases] : layout.linear().bases()) json["bases"][input] = bases;
  } else {
    json["why_not_linear"] = layout.whyNotLinear();
    if (layout.operand()) json["elements"] = heldElements(*layout.operand());
    for (std::int64_t thread = 0; layout.table() && thread < layout.threads(); ++thread)
      for (std::int64_t slot = 0; slot < layout.slots(); ++slot)
        json["elements"][thread][slot] =
            layout.table()->element(thread, slot).value_or(Coordinates{});
  }
  for (const Padding& pad : layout.padding()) {
    json["padding"].push_back({{"interval", pad.interval}, {"elements", pad.elements}});
  }
  if (const CuteLayout* cute = layout.cute()) {
    json["offsets"] = nullptr;
    if (cute->origin.empty() && cute->size() <= kMaxTranslatedPoints)
      json["offsets"] = cuteOffsets(*cute);
  }
  return json;
}

std::vector<report::View> parseViews(const std::vector<std::string>& lists) {
  std::vector<report::View> views;
  for (const std::string& list : lists) {
    for (std::size_t start = 0; start <= list.size();) {
      const std::size_t comma = std::min(list.find(',', start), list.size());
      views.push_back(report::parseView(list.substr(start, comma - start)));
      start = comma + 1;
    }
  }
  return views;
}

struct ShowCommand : Command {
  std::string first;
  std::optional<std::string> second;
  LayoutOptions reading;
  std::optional<int> bits;
  std::vector<std::string> viewLists;
  std::string cuteMeaning;
  std::string format;

  void declare(Options& options) override {
    options.example("Draw which thread holds each element of an operand",
                    "layout-check show mma.m16n8k16.f32.f16.f16.f32:A --view tensor");
    options.example("Translate from CuTe to Triton",
                    "layout-check show 'Sw<3,3,3> o _0 o (_8,_64):(_64,_1)' --format triton");
    options.add("LAYOUT", first, kLayoutForms).required();
    options.add("OTHER", second, "A second layout, to compare with the first");
    reading.addTo(options);
    options.add("--bits", bits, "The width of an element, for banks (16, or the layout's own)")
        .oneOf({"1", "2", "4", "8", "16", "32", "64", "128"});
    options.add("--view", viewLists, "What to draw, of tensor,threads,banks,bits")
        .valueName("VIEWS");
    options.add("--as", cuteMeaning, "What a CuTe layout maps: coordinates, or (thread, value)")
        .oneOf({"memory", "threads"});
    options.format(format, {"svg", "html", "triton", "cute", "python", "cuda"});
  }

  int run() override {
    const std::vector<report::View> views = parseViews(viewLists);
    const std::vector<AnyLayout> layouts = read();
    if (format == "json") {
      print(report::jsonText(second ? comparisonJson(layouts) : shownJson(layouts[0])));
    } else if (format == "text" || format == "svg" || format == "html") {
      print(drawing(layouts, views));
    } else if (second) {
      throw Error(fmt::format("--format {} translates one layout, but two were given", format));
    } else {
      const std::string text = translate(layouts[0], format, reading.context());
      print(text.ends_with('\n') ? text : text + '\n');
    }
    return kHolds;
  }

  std::vector<AnyLayout> read() {
    reading.elementBits = bits;
    std::vector<std::string> texts = {first};
    if (second) texts.push_back(*second);
    LayoutArguments arguments = readLayoutArguments(texts, reading);
    for (AnyLayout& layout : arguments.layouts) {
      if (layout.isCuteMemory() && meansThreads(layout, arguments.tensor))
        layout = arguments.asThreads(layout);
    }
    return std::move(arguments.layouts);
  }

  // Modes that are not the tensor's dimensions can only be its threads and values.
  bool meansThreads(const AnyLayout& cute, const Shape& tensor) const {
    const bool otherShape = !tensor.empty() && tensor != cute.shape();
    if (cuteMeaning.empty() ? !otherShape : cuteMeaning == "memory") return false;
    if (tensor.empty()) throw Error("--as threads needs the tile's --shape");
    if (cute.shape().size() == 2) return true;
    throw Error(fmt::format(
        "the modes of {} have the sizes {}, which are neither the tensor's {} nor (thread, value)",
        cute.spelling(), toString(cute.shape()), toString(tensor)));
  }

  report::Picture picture(const AnyLayout& layout) const {
    report::MemoryStyle style;
    if (const auto stated = layout.elementBits(); stated && isPowerOfTwo(*stated) && *stated <= 128)
      style.bits = static_cast<int>(*stated);
    style.bits = bits.value_or(style.bits);
    if (!reading.arch.empty()) {
      style.banks = bankPhases(findTarget(reading.arch), SharedAccess::Load, 16).banks;
    }
    return report::pictureOf(layout.spelling(), layout, style);
  }

  report::Figure figure(const std::vector<AnyLayout>& layouts) const {
    if (layouts.size() == 2) return report::compare(picture(layouts[0]), picture(layouts[1]));
    const std::string why = layouts[0].whyNotLinear();
    return {.pictures = {picture(layouts[0])},
            .caption = why.empty() ? "" : fmt::format("Not linear: {}.", why)};
  }

  std::string drawing(const std::vector<AnyLayout>& layouts,
                      const std::vector<report::View>& views) const {
    std::vector<report::Figure> figures;
    figures.push_back(figure(layouts));
    figures[0].views = views;
    return report::draw(figures, format, {useColour(), report::terminalWidth()});
  }

  nlohmann::ordered_json comparisonJson(const std::vector<AnyLayout>& layouts) const {
    nlohmann::ordered_json json{{"layouts", nullptr}, {"different_elements", nullptr}};
    for (const AnyLayout& layout : layouts) json["layouts"].push_back(shownJson(layout));
    // Only pictures that can be compared get a caption.
    const report::Figure both = figure(layouts);
    if (!both.caption.empty()) json["different_elements"] = both.pictures[0].marks.size();
    return json;
  }
};

const Registration<ShowCommand> kShow("show", "Draw, compare or translate a layout");

}  // namespace
}  // namespace layoutcheck::cli
