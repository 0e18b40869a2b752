// Encodings that might have a layout's bases. Whoever asks for them tries each one out.
#pragma once

#include <layoutcheck/encodings/encoding.h>

#include <functional>

namespace layoutcheck::encodings {

/// How near a candidate came. `Exact` ends the search.
enum class Fit { None, Lanes, Exact };
using Offer = std::function<Fit(const Encoding&)>;

// Each offers its plainest candidates first, and returns whether one was taken.
bool offerBlocked(const Layout& layout, const BasisList& cga, const Offer& offer);
bool offerAccumulators(const Layout& layout, const BasisList& cga, TritonRelease release,
                       const Offer& offer);
bool offerOperands(const Layout& layout, const BasisList& cga, TritonRelease release,
                   const Offer& offer);
bool offerSwizzles(const Layout& layout, const BasisList& cga, const EncodingContext& context,
                   const Offer& offer);
bool offerTensorMemory(const Layout& layout, const BasisList& cga, const Offer& offer);

}  // namespace layoutcheck::encodings
