// Where a thread stands in its launch.
#include <layoutcheck/program/llvm/lowering.h>

namespace layoutcheck::program::llvm {
namespace {

using PresetKind = Preset::Kind;

Bits along(Lowering& code, PresetKind kind, int axis) { return {code.preset(kind, axis), 32}; }

/// "llvm.amdgcn.workitem.id.y"
template <PresetKind kKind>
Bits lowerCoordinate(Lowering& code) {
  return along(code, kKind, code.name().back() - 'x');
}

Bits flatThread(Lowering& code) {
  Bits flat = along(code, PresetKind::ThreadIndex, 2);
  for (const int axis : {1, 0})
    flat =
        code.apply(Opcode::MultiplyAdd, Scalar::U32, flat, along(code, PresetKind::BlockSize, axis),
                   along(code, PresetKind::ThreadIndex, axis));
  return flat;
}

/// OCKL takes the axis as an argument, and has `beyond` for all after z.
Bits byAxis(Lowering& code, int beyond, const std::function<Bits(int)>& ofAxis) {
  const auto size = static_cast<int>(code.type().bits);
  Bits result = code.literal(beyond, size);
  for (int axis = 0; axis < 3; ++axis) {
    const Bits isAsked = code.test(kEqual, Scalar::U32, code.operand(0), code.literal(axis, 32));
    if (code.valueOf(isAsked) != 0)
      result = code.choose(isAsked, code.resized(ofAxis(axis), size), result);
  }
  return result;
}

template <PresetKind kKind, int kBeyond>
Bits lowerLibraryCoordinate(Lowering& code) {
  return byAxis(code, kBeyond, [&](int axis) { return along(code, kKind, axis); });
}

template <bool kOfThisThread>
Bits lowerGlobalCoordinate(Lowering& code) {
  return byAxis(code, kOfThisThread ? 0 : 1, [&](int axis) {
    return code.apply(
        Opcode::MultiplyAdd, Scalar::U32,
        along(code, kOfThisThread ? PresetKind::BlockIndex : PresetKind::GridSize, axis),
        along(code, PresetKind::BlockSize, axis),
        kOfThisThread ? along(code, PresetKind::ThreadIndex, axis) : code.zeros(32));
  });
}

Bits lowerUnknowable(Lowering& code) {
  return code.produce(Action::Unknowable, static_cast<int>(code.type().bits), {},
                      [&](Instruction& read) {
                        read.immediate = std::ssize(code.body().unmodelled);
                        code.body().unmodelled.emplace_back(code.name());
                      });
}

}  // namespace

std::span<const Meaning> geometryMeanings() {
  using enum Preset::Kind;
  static constexpr Meaning kRows[] = {
      {"llvm.amdgcn.workitem.id.x", lowerCoordinate<ThreadIndex>},
      {"llvm.amdgcn.workitem.id.y", lowerCoordinate<ThreadIndex>},
      {"llvm.amdgcn.workitem.id.z", lowerCoordinate<ThreadIndex>},
      {"llvm.amdgcn.workgroup.id.x", lowerCoordinate<BlockIndex>},
      {"llvm.amdgcn.workgroup.id.y", lowerCoordinate<BlockIndex>},
      {"llvm.amdgcn.workgroup.id.z", lowerCoordinate<BlockIndex>},
      {"llvm.amdgcn.cluster.id.x", lowerCoordinate<ClusterIndex>},
      {"llvm.amdgcn.cluster.id.y", lowerCoordinate<ClusterIndex>},
      {"llvm.amdgcn.cluster.id.z", lowerCoordinate<ClusterIndex>},
      {"llvm.amdgcn.cluster.workgroup.id.x", lowerCoordinate<IndexInCluster>},
      {"llvm.amdgcn.cluster.workgroup.id.y", lowerCoordinate<IndexInCluster>},
      {"llvm.amdgcn.cluster.workgroup.id.z", lowerCoordinate<IndexInCluster>},
      {"llvm.amdgcn.wave.id",
       [](Lowering& code) {
         return code.apply(Opcode::Divide, Scalar::U32, flatThread(code),
                           code.literal(code.lanes(), 32));
       }},
      {"llvm.amdgcn.wavefrontsize", [](Lowering& code) { return code.literal(code.lanes(), 32); }},
      {"llvm.amdgcn.dispatch.ptr",
       [](Lowering& code) { return code.packet(Variable::Packet::Dispatch); }},
      {"llvm.amdgcn.implicitarg.ptr",
       [](Lowering& code) { return code.packet(Variable::Packet::Implicit); }},
      {"llvm.amdgcn.kernarg.segment.ptr",
       [](Lowering& code) { return code.literal(windowOf(Space::Parameter), 64); }},
      {"__ockl_get_local_id", lowerLibraryCoordinate<ThreadIndex, 0>},
      {"__ockl_get_group_id", lowerLibraryCoordinate<BlockIndex, 0>},
      {"__ockl_get_local_size", lowerLibraryCoordinate<BlockSize, 1>},
      {"__ockl_get_num_groups", lowerLibraryCoordinate<GridSize, 1>},
      {"__ockl_get_global_id", lowerGlobalCoordinate<true>},
      {"__ockl_get_global_size", lowerGlobalCoordinate<false>},
      {"__ockl_get_local_linear_id",
       [](Lowering& code) { return code.resized(flatThread(code), 64); }},
      {"__ockl_lane_u32", [](Lowering& code) { return along(code, Lane, 0); }},
      {"llvm.readcyclecounter", lowerUnknowable},
      {"llvm.readsteadycounter", lowerUnknowable},
      {"llvm.amdgcn.s.memtime", lowerUnknowable},
      {"llvm.amdgcn.s.memrealtime", lowerUnknowable},
      {"llvm.amdgcn.s.getreg", lowerUnknowable}};
  return kRows;
}

}  // namespace layoutcheck::program::llvm
