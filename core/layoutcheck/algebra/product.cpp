// The product of layouts, and the two divisions that undo it.
#include <layoutcheck/algebra/detail/dims.h>
#include <layoutcheck/algebra/layout.h>

namespace layoutcheck {
namespace {

// A dimension of a product, and where each factor keeps its part.
struct Joined {
  algebra::Field low;
  algebra::Field high;
};
using JoinedDims = InlineVector<Joined, 6>;

// Lists the dimensions of both factors in an order that agrees with each, `low` going first.
JoinedDims joinDims(const Dims& low, const Dims& high, Dims& dims) {
  JoinedDims parts;
  std::size_t nextHigh = 0;
  int lowShift = 0;
  int highShift = 0;
  const auto takeHighOnlyUpTo = [&](int end) {
    for (; static_cast<int>(nextHigh) < end; highShift += high[nextHigh++].bits) {
      if (algebra::findField(low, high[nextHigh].name).found()) continue;
      dims.push_back(high[nextHigh]);
      parts.push_back({{}, {static_cast<int>(nextHigh), highShift, high[nextHigh].bits}});
    }
  };
  for (std::size_t index = 0; index < low.size(); lowShift += low[index++].bits) {
    algebra::Field twin;
    if (nextHigh < high.size() && high[nextHigh].name == low[index].name) {
      twin = {static_cast<int>(nextHigh), highShift, high[nextHigh].bits};
      highShift += high[nextHigh++].bits;
    } else {
      twin = algebra::findField(high, low[index].name);
      takeHighOnlyUpTo(twin.index);
    }
    dims.push_back(low[index]);
    dims.back().bits += twin.bits;
    parts.push_back({{static_cast<int>(index), lowShift, low[index].bits}, twin});
  }
  takeHighOnlyUpTo(static_cast<int>(high.size()));
  return parts;
}

bool subtractDims(Dims& dims, const Dims& part) {
  for (const Dim& dim : part) {
    const algebra::Field field = algebra::findField(dims, dim.name);
    if (!field.found() || field.bits < dim.bits) return false;
    dims[field.index].bits -= dim.bits;
  }
  return true;
}

// Cuts out the only possible quotient, and multiplies back to see whether it is one.
std::optional<Layout> divide(const Layout& whole, const Layout& divisor, bool divisorIsLow) {
  Dims ins = whole.ins();
  Dims outs = whole.outs();
  if (!subtractDims(ins, divisor.ins()) || !subtractDims(outs, divisor.outs())) return std::nullopt;
  algebra::Repacker repack;
  int shift = 0;
  for (const Dim& dim : outs) {
    repack.add(whole.outShift(dim.name) + (divisorIsLow ? divisor.outBits(dim.name) : 0), dim.bits,
               shift);
    shift += dim.bits;
  }
  Words columns;
  for (const Dim& dim : ins) {
    const int first = divisorIsLow ? divisor.inBits(dim.name) : 0;
    for (const Word column : whole.columns(dim.name).subspan(first, dim.bits)) {
      columns.push_back(repack(column));
    }
  }
  Layout rest(ins, outs, columns);
  const Layout product = divisorIsLow ? divisor * rest : rest * divisor;
  if (product.transposeIns(whole.inNames()).transposeOuts(whole.outNames()) == whole) return rest;
  return std::nullopt;
}

}  // namespace

Layout operator*(const Layout& low, const Layout& high) {
  Layout result;
  const JoinedDims ins = joinDims(low.ins_, high.ins_, result.ins_);
  const JoinedDims outs = joinDims(low.outs_, high.outs_, result.outs_);
  const int inBits = low.inBits() + high.inBits();
  if (inBits > Dim::kMaxBits) algebra::validate(result.ins_, "input");
  if (result.outBits() > Dim::kMaxBits) algebra::validate(result.outs_, "output");

  algebra::Repacker placeLow, placeHigh;
  int shift = 0;
  for (const Joined& out : outs) {
    placeLow.add(out.low.shift, out.low.bits, shift);
    placeHigh.add(out.high.shift, out.high.bits, shift + out.low.bits);
    shift += out.low.bits + out.high.bits;
  }
  Word* column = result.columns_.extend(inBits);
  for (const Joined& in : ins) {
    for (int bit = 0; bit < in.low.bits; ++bit)
      *column++ = placeLow(low.columns_[in.low.shift + bit]);
    for (int bit = 0; bit < in.high.bits; ++bit)
      *column++ = placeHigh(high.columns_[in.high.shift + bit]);
  }
  return result;
}

std::optional<Layout> divideLeft(const Layout& whole, const Layout& divisor) {
  return divide(whole, divisor, true);
}

std::optional<Layout> divideRight(const Layout& whole, const Layout& divisor) {
  return divide(whole, divisor, false);
}

}  // namespace layoutcheck
