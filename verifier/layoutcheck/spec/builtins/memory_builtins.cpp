// What an access to memory costs, and whether a descriptor finds what a layout has put there.
#include <layoutcheck/hardware/descriptors.h>
#include <layoutcheck/spec/builtins/builtins.h>

namespace layoutcheck::spec {
namespace {

OffsetFunction offsetFunction(Call& call, const Value& memory) {
  return [&call, f = call.map(memory, 1, "memory")](const Coordinates& point) {
    const Terms offset = f.call({point.begin(), point.end()});
    if (offset.size() != 1) throw Error(f.name + " must return one offset");
    return call.in.explorer().concretize(offset[0]).toInt64();
  };
}

Value countConflicts(Call& call) {
  const auto [layoutArgument, memory, bits, arch, access, vector, shape] =
      call.take({"layout", "memory", "bits", "arch", "access", "vector", "shape"}, 4);
  BankQuery query{findTarget(call.text(arch)), call.smallInteger(bits)};
  if (access.given()) query.access = parseSharedAccess(call.text(access));
  if (vector.given()) query.vector = call.smallInteger(vector);
  if (shape.given()) query.shape = call.integers(shape);
  const AnyLayout& layout = layoutOf(layoutArgument);
  const BankReport report = memory.kind == Kind::Layout
                                ? bankConflicts(layout, layoutOf(memory), query)
                                : bankConflicts(layout, offsetFunction(call, memory), query);
  if (report.ways > 1) call.in.remark(report.describe());
  return Value::integer(report.ways);
}

Value sectors(Call& call) {
  const auto [layoutArgument, memory, bits, vector, shape] =
      call.take({"layout", "memory", "bits", "vector", "shape"}, 3);
  SectorQuery query{call.smallInteger(bits)};
  if (vector.given()) query.vector = call.smallInteger(vector);
  if (shape.given()) query.shape = call.integers(shape);
  const AnyLayout& layout = layoutOf(layoutArgument);
  const SectorReport report = memory.kind == Kind::Layout
                                  ? countSectors(layout, layoutOf(memory), query)
                                  : countSectors(layout, offsetFunction(call, memory), query);
  const bool isCoalesced = report.sectors == report.leastSectors;
  call.in.remark(isCoalesced ? report.whyNoWider : report.whyNotCoalesced);
  return record("SectorReport", {{"vector", Value::integer(report.vector)},
                                 {"requests", Value::integer(report.requests)},
                                 {"sectors", Value::integer(report.sectors)},
                                 {"least_sectors", Value::integer(report.leastSectors)},
                                 {"lines", Value::integer(report.lines)},
                                 {"least_lines", Value::integer(report.leastLines)},
                                 {"coalesced", Value::boolean(isCoalesced)}});
}

Value describes(Call& call) {
  const auto [descriptor, memory, shape, bits, arch, mnMajor, origin, base] =
      call.take({"descriptor", "memory", "shape", "bits", "arch", "mn_major", "origin", "base"}, 5);
  const Coordinates size = call.integers(shape),
                    first = origin.given() ? call.integers(origin) : Coordinates{0, 0};
  if (size.size() != 2 || first.size() < 2)
    throw Error("describes() takes the shape as (mn, k), and the origin as (mn, k, stage...)");
  const std::int64_t width = call.integer(bits), start = base.given() ? call.integer(base) : 0;
  if (start < 0 || start >> 18 != 0 || start % 16 != 0)
    throw Error("a buffer's base is a multiple of 16 bytes, below 2^18");
  if (memory.kind == Kind::Layout) {
    layoutOf(memory).requireElementBits(width);
    if (layoutOf(memory).cute() && layoutOf(memory).cute()->swizzleMayCountBytes)
      throw Error(
          "the CuTe DSL prints a swizzle of bytes as it does one of elements: write 'Sw<...> o "
          "smem_ptr[..b](unset) o ...' or 'Sw<...> o _0 o ...'");
  }
  const OffsetFunction offsets = memory.kind == Kind::Layout ? memoryMapOf(layoutOf(memory)).offset
                                                             : offsetFunction(call, memory);
  const std::optional<std::string> mismatch = descriptorMismatch(
      decodeSharedDescriptor(findTarget(call.text(arch)), descriptorOf(call, descriptor, 64)),
      width, mnMajor.given() && call.integer(mnMajor) != 0, size[0], size[1],
      [&](std::int64_t mn, std::int64_t k) {
        Coordinates element = first;
        element[0] += mn;
        element[1] += k;
        return start * 8 / width + offsets(element);
      });
  if (mismatch && !call.in.explorer().symbolic())
    call.in.explorer().explanation() = {.text = *mismatch};
  return Value::boolean(!mismatch);
}

constexpr Builtin kMemory[] = {
    {"bank_conflicts", countConflicts}, {"sectors", sectors}, {"describes", describes}};

}  // namespace

Builtins memoryBuiltins() { return kMemory; }

}  // namespace layoutcheck::spec
