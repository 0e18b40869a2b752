// A refuted claim as a figure: all of its wrong points, where the result names only one.
//
//   ClaimRecord record{.keepMaps = true};
//   Result result = spec.check(index, &record);
//   print(drawHtml(figuresOfClaim(result, record)));
#pragma once

#include <layoutcheck/spec/spec.h>

#include <vector>

#include "report/picture.h"

namespace layoutcheck::report {

/// Never empty. The first has the result as its heading, and no picture if the record has no map.
std::vector<Figure> figuresOfClaim(const Result& result, const ClaimRecord& record);

}  // namespace layoutcheck::report
