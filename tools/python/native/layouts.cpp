// Layouts: their algebra, translations and pictures.
#include <layoutcheck/emit/translation.h>
#include <layoutcheck/encodings/attribute.h>
#include <layoutcheck/encodings/cute_algebra.h>
#include <layoutcheck/encodings/pasted.h>

#include <fmt/format.h>

#include "python/native/bindings.h"

namespace layoutcheck::python {
namespace {

Coordinates integersOf(const nb::args& values) {
  Coordinates numbers;
  for (const nb::handle value : values) numbers.push_back(integerOf(value));
  return numbers;
}

Names namesOf(const std::vector<std::string>& texts) { return {texts.begin(), texts.end()}; }

cute::Coordinate coordinateOf(nb::handle value, int depth = 0) {
  if (value.is_none()) return {};
  if (!nb::isinstance<nb::tuple>(value) && !nb::isinstance<nb::list>(value))
    return integerOf(value);
  if (nb::len(value) == 0 || depth > 64)
    throw Error("a coordinate has at least one number, and is nested as a shape is");
  cute::Coordinate coordinate;
  for (const nb::handle item : value) coordinate.modes.push_back(coordinateOf(item, depth + 1));
  return coordinate;
}

std::string coordinateText(const cute::Coordinate& coordinate) {
  if (coordinate.modes.empty())
    return coordinate.index ? std::to_string(*coordinate.index) : "None";
  std::string text;
  for (const cute::Coordinate& mode : coordinate.modes) text += coordinateText(mode) + ", ";
  return '(' + text + ')';
}

nb::object applyCute(const AnyLayout& self, nb::handle given) {
  if (!self.cute()) throw Error("only a CuTe layout takes coordinates by position");
  const cute::Coordinate coordinate = coordinateOf(given);
  const CuteLayout part = cute::slice(*self.cute(), coordinate);
  if (coordinate.hasOpenMode()) {
    AnyLayout open(part);
    open.setSpelling(fmt::format("{}[{}]", self.spelling(), coordinateText(coordinate)));
    return nb::cast(spelledByValue(std::move(open)));
  }
  const Coordinates value = part.valueAt(0);
  return foldNesting(
      part.origin.empty() ? "." : part.originNesting,
      [&](std::size_t axis) { return nb::cast(value[axis]); },
      [](const std::vector<nb::object>& items) -> nb::object {
        return nb::tuple(nb::cast(items));
      });
}

nb::object applyLayout(const AnyLayout& self, const nb::args& indices, const nb::kwargs& inputs) {
  if (self.cute() && inputs.size() == 0)
    return applyCute(self, indices.size() == 1 ? nb::handle(indices[0]) : nb::handle(indices));
  if (indices.size() != 0) throw Error("name a layout's inputs, as in L(register=1, lane=2)");
  std::vector<std::pair<Name, std::int64_t>> point;
  for (const auto [name, value] : inputs)
    point.emplace_back(Name(nb::cast<std::string_view>(name)), integerOf(value));
  return asTuple(self.exactly().apply(point));
}

nb::tuple holderOf(const AnyLayout& self, const nb::args& coordinates) {
  const Coordinates point = integersOf(coordinates);
  const std::optional<Holder> holder = self.holder(point);
  if (!holder) throw Error("no thread holds " + toString(point));
  return asTuple({holder->thread, holder->slot});
}

nb::dict basesOf(const AnyLayout& self) {
  nb::dict bases;
  for (const auto& [input, columns] : self.linear().bases()) bases[input.c_str()] = columns;
  return bases;
}

std::string drawLayouts(const std::vector<std::pair<std::string, AnyLayout>>& layouts,
                        const std::vector<std::string>& views, int bits,
                        const std::optional<std::string>& arch, const std::string& format) {
  report::MemoryStyle style{.bits = bits};
  if (arch) style.banks = bankPhases(findTarget(*arch), SharedAccess::Load, 16).banks;
  std::vector<report::Figure> figures(1);
  std::vector<report::Picture>& pictures = figures[0].pictures;
  for (const auto& [title, layout] : layouts)
    pictures.push_back(report::pictureOf(title, layout, style));
  if (pictures.size() == 2)
    figures[0] = report::compare(std::move(pictures[0]), std::move(pictures[1]));
  for (const std::string& view : views) figures[0].views.push_back(report::parseView(view));
  return report::draw(figures, format);
}

AnyLayout evaluateLayout(const std::string& definitions, const std::string& expression) {
  AnyLayout layout = Spec(Source(kSpecName, definitions)).layout(expression);
  // What needed definitions, as fragment() does, is spelled by its bases.
  if (layout.table()) return layout;
  if (!definitions.empty()) return layout.exactly();
  layout.setSpelling(expression);
  return expression.starts_with("cute(") ? layout : spelledByValue(std::move(layout));
}

constexpr int kPickleVersion = 2;

/// Version 1 is a bare spelling, whose defaults have since changed. Where it would now mean another
/// layout, or none, the stored one is spelled by its bases.
AnyLayout migrateVersion1(const std::string& spelling) {
  const AnyLayout stored = Spec(Source(kSpecName, ""), {.storedVersion1 = true}).layout(spelling);
  try {
    if (AnyLayout today = evaluateLayout("", spelling); today == stored) return today;
  } catch (const Error&) {
    return stored.exactly();
  } catch (const Undecided&) {
    return stored.exactly();
  }
  return stored.exactly();
}

void bindAlgebra(nb::class_<AnyLayout>& type) {
  using Self = const AnyLayout&;
  using Texts = const std::vector<std::string>&;
  type.def(
      "__mul__", [](Self low, Self high) -> AnyLayout { return low.exactly() * high.exactly(); },
      nb::is_operator());
  type.def(
      "compose",
      [](Self self, Self outer) -> AnyLayout { return self.exactly().compose(outer.exactly()); },
      "outer"_a, "Applies this layout first, then `outer`.");
  type.def(
      "invert", [](Self self) -> AnyLayout { return self.exactly().invert(); },
      "The inverse of a bijection.");
  type.def(
      "pseudoinvert", [](Self self) -> AnyLayout { return self.exactly().pseudoinvert(); },
      "For a surjection: from each output to the lowest input that reaches it.");
  type.def(
      "invert_and_compose",
      [](Self self, Self other) -> AnyLayout {
        return self.exactly().invertAndCompose(other.exactly());
      },
      "other"_a, "From this layout's inputs to inputs of `other` that hold the same element.");
  type.def(
      "sublayout",
      [](Self self, Texts ins, Texts outs) -> AnyLayout {
        return self.exactly().sublayout(namesOf(ins), namesOf(outs));
      },
      "ins"_a, "outs"_a, "Keeps these inputs and outputs.");
  type.def("is_injective", [](Self self) { return self.linear().isInjective(); });
  type.def("is_surjective", [](Self self) { return self.linear().isSurjective(); });
}

}  // namespace

std::int64_t integerOf(nb::handle value) {
  std::int64_t number = 0;
  if (nb::try_cast(value, number)) return number;
  throw Error(fmt::format("expected an integer of 64 bits, not {}", nb::repr(value).c_str()));
}

AnyLayout spelledByValue(AnyLayout layout) {
  if (layout.isCuteMemory() && !layout.cute()->pointer && !layout.cute()->swizzleMayCountBytes)
    layout.setSpelling(fmt::format("cute('{}')", toString(*layout.cute())));
  return layout;
}

nb::tuple asTuple(const Coordinates& coordinates) { return nb::tuple(nb::cast(coordinates)); }

void bindLayouts(nb::module_& module) {
  using Self = const AnyLayout&;
  nb::class_<AnyLayout> type(module, "Layout",
                             "A map from hardware indices to tensor coordinates. It is immutable.");
  type.def(
      "__call__", &applyLayout,
      "L(register=1, lane=2) is a tuple of coordinates. A CuTe layout takes an index, or a "
      "coordinate for each mode, and gives an offset. A None in the coordinate gives a slice.");
  type.def("__getitem__", &applyCute, "coordinate"_a.none(),
           "Of a CuTe layout, the same as a call.");
  // Python would otherwise iterate by __getitem__.
  type.attr("__iter__") = nb::none();
  type.def(
      "element",
      [](Self self, std::int64_t thread, std::int64_t slot) {
        return asTuple(self.element(thread, slot));
      },
      "thread"_a, "slot"_a, "The coordinates that a slot of a thread holds.");
  type.def("holds", &AnyLayout::holds, "thread"_a, "slot"_a,
           "Whether that slot of that thread has an element.");
  type.def("holder", &holderOf, "The lowest (thread, slot) that holds these coordinates.");
  type.def_prop_ro("bases", &basesOf, "For each input, the coordinates that each bit reaches.");
  type.def_prop_ro("shape", [](Self self) { return asTuple(self.shape()); });
  type.def_prop_ro("threads", &AnyLayout::threads);
  type.def_prop_ro("slots", &AnyLayout::slots);
  type.def_prop_ro("is_linear", &AnyLayout::isLinear);
  type.def_prop_ro(
      "encoding",
      [](Self self) {
        return self.encoding() ? std::optional(toString(*self.encoding())) : std::nullopt;
      },
      "The Triton attribute that it was made from, if any.");
  type.def(
      "translate", [](Self self, std::string_view notation) { return translate(self, notation); },
      "notation"_a, "In the notation 'triton', 'cute', 'python' or 'cuda', proved equal.");
  type.def(
      "__eq__", [](Self a, Self b) { return a == b; }, nb::is_operator());
  type.def("__hash__", &AnyLayout::hash);
  type.def("__repr__", &AnyLayout::spelling);
  type.def("_repr_svg_", [](Self self) -> std::optional<std::string> {
    const bool placed = self.isLinear() || self.table() ||
                        (self.cute() && self.cute()->origin.empty()) ||
                        (self.operand() && self.slots() > 0);
    if (!placed) return std::nullopt;
    return drawLayouts({{"", self}}, {"tensor"}, report::MemoryStyle{}.bits, {}, "svg");
  });
  type.def("__getstate__", [](Self self) { return std::pair(kPickleVersion, self.spelling()); });
  type.def("__setstate__", [](AnyLayout& self, const std::pair<int, std::string>& state) {
    if (state.first != kPickleVersion)
      throw Error(
          fmt::format("this layout was pickled in version {}, by a later release", state.first));
    new (&self) AnyLayout(evaluateLayout("", state.second));
  });
  type.def("__setstate__", [](AnyLayout& self, const std::string& spelling) {
    new (&self) AnyLayout(migrateVersion1(spelling));
  });
  bindAlgebra(type);

  module.def("evaluate", &evaluateLayout, nb::call_guard<nb::gil_scoped_release>());
  module.def("evaluate_text", [](const std::string& expression) {
    return Spec(Source(kSpecName, "")).repr(expression);
  });
  module.def("is_gluon_layout", &isGluonLayout);
  module.def("gluon_attribute", [](std::string_view text) { return parseGluon(text).attribute; });
  module.def("draw_layouts", &drawLayouts, "layouts"_a, "views"_a, "bits"_a, "arch"_a.none(),
             "format"_a, nb::call_guard<nb::gil_scoped_release>());
}

}  // namespace layoutcheck::python
