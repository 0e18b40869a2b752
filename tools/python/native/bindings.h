// What the parts of layout_check._native share.
#pragma once

#include <layoutcheck/spec/spec.h>

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <string>
#include <vector>

#include "pictures/picture.h"

namespace layoutcheck::python {

namespace nb = nanobind;
using namespace nb::literals;

/// The file name of the specs that the package writes.
inline constexpr const char* kSpecName = "<layout_check>";

/// Throws Error for anything but an integer of 64 bits.
std::int64_t integerOf(nb::handle value);
/// A CuTe layout that is all in its text is spelled by that, and not by how it was made.
AnyLayout spelledByValue(AnyLayout layout);
nb::tuple asTuple(const Coordinates& coordinates);

/// These two check a caller's `jobs` and `timeout`.
int threadCount(int jobs);
double secondsAllowed(double timeout);

/// Bytes that are not UTF-8, as in a file's name, become U+FFFD.
nb::str asText(std::string_view text);

void bindLayouts(nb::module_& module);
void bindHardware(nb::module_& module);
void bindClaims(nb::module_& module);
void bindFormulas(nb::module_& module);
void bindKernels(nb::module_& module);
void bindPlanning(nb::module_& module);

}  // namespace layoutcheck::python
