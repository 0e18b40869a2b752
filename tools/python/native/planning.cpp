// Conversions, bank conflicts and swizzles. Records cross as the JSON that the command prints.
#include <layoutcheck/emit/conversion.h>

#include <nanobind/stl/function.h>

#include <nlohmann/json.hpp>

#include "python/native/bindings.h"
#include "report/banks.h"
#include "report/conversion.h"
#include "report/results.h"

namespace layoutcheck::python {
namespace {

std::pair<std::string, std::string> countConflicts(const AnyLayout& layout, nb::handle memory,
                                                   int bits, std::string_view arch,
                                                   std::string_view access,
                                                   std::optional<int> vector, const Shape& shape) {
  const BankQuery query{findTarget(arch), bits, parseSharedAccess(access), vector, shape};
  const auto offset = [&](const Coordinates& at) { return integerOf(memory(*asTuple(at))); };
  const BankReport report = nb::isinstance<AnyLayout>(memory)
                                ? bankConflicts(layout, nb::cast<const AnyLayout&>(memory), query)
                                : bankConflicts(layout, offset, query);
  return {report::jsonText(report::bankJson(query.access, report)),
          report::bankText(query.access, report)};
}

std::pair<std::string, std::string> sectorsOf(const AnyLayout& layout, nb::handle memory, int bits,
                                              std::optional<int> vector, const Shape& shape) {
  const SectorQuery query{bits, vector, shape};
  const auto offset = [&](const Coordinates& at) { return integerOf(memory(*asTuple(at))); };
  const SectorReport report = nb::isinstance<AnyLayout>(memory)
                                  ? countSectors(layout, nb::cast<const AnyLayout&>(memory), query)
                                  : countSectors(layout, offset, query);
  return {report::jsonText(report::sectorJson(report)), report::sectorText(report)};
}

AnyLayout bestMemory(const std::vector<std::pair<AnyLayout, std::string>>& accesses, int bits,
                     std::string_view arch, const Shape& shape, std::string_view addressing) {
  std::vector<MemoryAccess> patterns;
  for (const auto& [layout, access] : accesses)
    patterns.push_back({layout, parseSharedAccess(access)});
  return spelledByValue(
      findMemory(patterns, {findTarget(arch), bits, shape, parseAddressing(addressing)}).memory);
}

}  // namespace

void bindPlanning(nb::module_& module) {
  using Self = const ProvedConversion&;
  using Unlocked = nb::call_guard<nb::gil_scoped_release>;
  nb::class_<ProvedConversion>(module, "Conversion")
      .def(
          "__init__",
          [](ProvedConversion* self, const AnyLayout& source, const AnyLayout& destination,
             int bits, std::string_view arch, std::optional<std::int64_t> maxShared) {
            source.requireElementBits(bits);
            destination.requireElementBits(bits);
            new (self) ProvedConversion(provedConversion(source.linear(), destination.linear(),
                                                         {bits, findTarget(arch), maxShared}));
          },
          "source"_a, "destination"_a, "bits"_a, "arch"_a, "max_shared"_a.none(), Unlocked())
      .def("json", [](Self self) { return report::jsonText(report::conversionJson(self)); })
      .def("text", &report::conversionText)
      .def(
          "emit",
          [](Self self, std::string_view name) {
            return emitConversion(self.plan, dialectOf(self.plan->target), name);
          },
          "name"_a);
  module.def("count_conflicts", &countConflicts, "layout"_a, "memory"_a, "bits"_a, "arch"_a,
             "access"_a, "vector"_a.none(), "shape"_a);
  module.def("find_swizzle", &bestMemory, "accesses"_a, "bits"_a, "arch"_a, "shape"_a,
             "addressed_by"_a, Unlocked());
  module.def("count_sectors", &sectorsOf, "layout"_a, "memory"_a, "bits"_a, "vector"_a.none(),
             "shape"_a);
}

}  // namespace layoutcheck::python
