#include <layoutcheck/gemm/run.h>
#include <layoutcheck/gemm/source.h>

#include <algorithm>

namespace layoutcheck {
namespace {

Buffer uploadMatrix(Device& device, const GemmMatrix& matrix) {
  Buffer buffer = device.allocate(matrix.bytes().size());
  device.write(buffer, matrix.bytes().data(), buffer.bytes);
  return buffer;
}

}  // namespace

GemmBuffers uploadGemm(Device& device, const GemmData& data) {
  return {uploadMatrix(device, data.a), uploadMatrix(device, data.b), uploadMatrix(device, data.c)};
}

GemmKernel::GemmKernel(Device& device, const Verified<GemmPlan>& plan)
    : GemmKernel(device, plan, device.compile(emitGemm(plan, device.info().dialect))) {}

GemmKernel::GemmKernel(Device& device, Verified<GemmPlan> plan, const Binary& binary)
    : device_(device), plan_(std::move(plan)), kernel_(device.kernel(device.load(binary), "gemm")) {
  const unsigned clusterBlocks = plan_->clusterBlocks();
  shape_.grid.x = plan_->clusterRows() * plan_->clusterColumns() * clusterBlocks;
  shape_.block.x = plan_->blockThreads();
  shape_.sharedBytes = plan_->sharedBytes;
  if (!plan_->isWarpSpecialized()) return;
  const bool host = device.info().dialect == Dialect::Host;
  if (host && clusterBlocks > 1) throw DeviceError("the host runs no clusters");
  const int resident = host ? 1 : device.maxActiveClusters(kernel_, shape_);
  if (resident < 1) throw DeviceError("the device cannot hold one cluster of this kernel");
  shape_.startsEarly = true;
  if (plan_->options.splitK > 1) return;
  // The fewest clusters that need no extra wave. More would only draw power and crowd the cache.
  const unsigned positions = shape_.grid.x / clusterBlocks;
  const unsigned waves = (positions + resident - 1) / resident;
  shape_.grid.x = (positions + waves - 1) / waves * clusterBlocks;
}

TensorMap GemmKernel::tensorMap(const Buffer& buffer, const GemmShape& shape,
                                const SharedTile& tile, int boxRows) const {
  const auto wide = [](std::int64_t value) { return static_cast<std::uint64_t>(value); };
  if (device_.info().dialect == Dialect::Host)  // As embedded/hopper_host.cuh lays it out.
    return {{buffer.address, wide(shape.rows), wide(shape.columns * tile.elementBytes),
             wide(shape.pitch()), wide(tile.elementBytes), wide(boxRows), wide(tile.panelBytes)}};
  return device_.encodeTensorMap(
      {.address = buffer.address,
       .elementBytes = tile.elementBytes,
       .extents = {wide(shape.columns), wide(shape.rows)},
       .strideBytes = {wide(shape.pitch())},
       .box = {static_cast<std::uint32_t>(tile.panelBytes / tile.elementBytes),
               static_cast<std::uint32_t>(boxRows)},
       .swizzleBytes = tile.swizzleBytes()});
}

void GemmKernel::bind(GemmBuffers buffers, const std::vector<std::uint32_t>& metadata) {
  buffers_ = std::move(buffers);
  metadata_ = metadata.empty() ? Buffer{} : device_.upload(metadata);
  const GemmPlan& plan = *plan_;
  if (!plan.isWarpSpecialized()) {
    arguments_ = Arguments(buffers_.a, buffers_.b, metadata_, buffers_.c);
    return;
  }
  const std::optional<StagedStore>& store = plan.stagedStore;
  arguments_ = Arguments(
      tensorMap(buffers_.a, gemmShapeA(plan.problem), plan.a.shared, plan.fetchedRows(plan.a)),
      tensorMap(buffers_.b, gemmShapeB(plan.problem), plan.b.shared, plan.fetchedRows(plan.b)),
      store ? tensorMap(buffers_.c, gemmShapeC(plan.problem), store->buffer, store->buffer.rows)
            : TensorMap{},
      metadata_, buffers_.c);
  if (plan.options.anyM) arguments_.add(plan.problem.m);
}

void GemmKernel::launch() const {
  if (buffers_.c.address == 0) throw Error("a GEMM kernel needs its buffers before it is launched");
  device_.launch(kernel_, shape_, arguments_);
}

GemmMatrix GemmKernel::run(const GemmData& data) {
  checkGemmData(plan_->problem, data);
  bind(uploadGemm(device_, data), packGemmMetadata(plan_, data.indices));
  launch();
  GemmMatrix result(data.c.shape());
  device_.read(buffers_.c, result.bytes().data(), result.bytes().size());
  return result;
}

}  // namespace layoutcheck
