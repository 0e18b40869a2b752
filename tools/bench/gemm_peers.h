// cuBLAS and cuSPARSELt, opened at run time, as contenders for C = A times B transposed with sums
// of 32 bits. All work on the default stream of the primary context.
#pragma once

#include <layoutcheck/gemm/run.h>
#include <layoutcheck/toolchain/library.h>

#include <fmt/format.h>

#include <array>

namespace layoutcheck::bench {

class Peer {
 public:
  Peer(const Peer&) = delete;
  Peer& operator=(const Peer&) = delete;
  virtual ~Peer() = default;

  virtual void launch() = 0;
  const std::string& name() const { return name_; }

 protected:
  // The libraries' enumerators.
  static constexpr int kHalf = 2;
  static constexpr int kBlasComputeF32 = 68;
  static constexpr int kPlain = 0;
  static constexpr int kTransposed = 1;
  static constexpr float kOne = 1;
  static constexpr float kZero = 0;

  Peer(const char* name, std::initializer_list<const char*> files, GemmBuffers buffers)
      : name_(name), buffers_(std::move(buffers)), library_(name, files) {}

  template <class... Values>
  void call(const char* function, Values... values) const {
    if (const int status = library_.invoke(function, values...); status != 0)
      throw DeviceError(fmt::format("{} failed with status {}", function, status));
  }

  std::string name_;
  GemmBuffers buffers_;

 private:
  toolchain::Library library_;
};

class Cublas final : public Peer {
 public:
  Cublas(const GemmProblem& problem, GemmBuffers buffers)
      : Peer("cuBLAS", {"libcublas.so.13", "libcublas.so.12"}, std::move(buffers)),
        problem_(problem) {
    int version = 0;
    call("cublasCreate_v2", &handle_);
    call("cublasGetVersion_v2", handle_, &version);
    name_ += fmt::format(" {}.{}.{}", version / 10000, version / 100 % 100, version % 100);
  }

  /// cuBLAS is column-major, so it computes C transposed, from B and A.
  void launch() override {
    constexpr int kDefaultAlgorithm = -1;
    constexpr int kInt8 = 3, kInt32 = 10, kComputeI32 = 72;
    static constexpr int kIntegerOne = 1;
    const bool isInteger = problem_.aType == ElementType::I8;
    const void* one = isInteger ? static_cast<const void*>(&kIntegerOne) : &kOne;
    const int input = isInteger ? kInt8 : kHalf;
    call("cublasGemmEx", handle_, kTransposed, kPlain, problem_.n, problem_.m, problem_.k, one,
         buffers_.b.address, input, problem_.k, buffers_.a.address, input, problem_.k, &kZero,
         buffers_.c.address, isInteger ? kInt32 : kHalf, problem_.n,
         isInteger ? kComputeI32 : kBlasComputeF32, kDefaultAlgorithm);
  }

 private:
  GemmProblem problem_;
  void* handle_ = nullptr;
};

/// For e4m3, with the algorithm of its heuristic. Its sums are left to the tensor cores, as ours
/// are.
class CublasLt final : public Peer {
 public:
  CublasLt(Device& device, const GemmProblem& problem, GemmBuffers buffers)
      : Peer("cuBLASLt", {"libcublasLt.so.13", "libcublasLt.so.12"}, std::move(buffers)),
        workspace_(device.allocate(std::size_t{32} << 20)) {
    constexpr int kFloat = 0, kE4m3 = 28, kTransposesA = 3, kFastAccumulation = 25;
    constexpr std::int8_t kYes = 1;
    const std::int64_t m = problem.m, n = problem.n, k = problem.k;
    call("cublasLtCreate", &handle_);
    call("cublasLtMatmulDescCreate", &product_, kBlasComputeF32, kFloat);
    call("cublasLtMatmulDescSetAttribute", product_, kTransposesA, &kTransposed,
         sizeof kTransposed);
    call("cublasLtMatmulDescSetAttribute", product_, kFastAccumulation, &kYes, sizeof kYes);
    call("cublasLtMatrixLayoutCreate", &b_, kE4m3, k, n, k);
    call("cublasLtMatrixLayoutCreate", &a_, kE4m3, k, m, k);
    call("cublasLtMatrixLayoutCreate", &c_, kHalf, n, m, n);
  }

  void launch() override {
    call("cublasLtMatmul", handle_, product_, &kOne, buffers_.b.address, b_, buffers_.a.address, a_,
         &kZero, buffers_.c.address, c_, buffers_.c.address, c_, nullptr, workspace_.address,
         workspace_.bytes, nullptr);
  }

 private:
  Buffer workspace_;
  void *handle_ = nullptr, *product_ = nullptr, *a_ = nullptr, *b_ = nullptr, *c_ = nullptr;
};

/// Compresses A into its own format, and searches its algorithms for the fastest.
class Cusparselt final : public Peer {
 public:
  Cusparselt(Device& device, const GemmProblem& problem, GemmBuffers buffers, const GemmData& data)
      : Peer("cuSPARSELt", {"libcusparseLt.so.0"}, std::move(buffers)) {
    call("cusparseLtInit", &handle_);
    describe(problem);
    std::size_t compressedBytes = 0;
    std::size_t scratchBytes = 0;
    std::size_t workspaceBytes = 0;
    call("cusparseLtSpMMACompressedSize", &handle_, &plan_, &compressedBytes, &scratchBytes);
    call("cusparseLtMatmulGetWorkspace", &handle_, &plan_, &workspaceBytes);
    buffers_.a = device.allocate(compressedBytes);
    // The search may settle on a split K, which needs more than the default algorithm.
    workspace_ = device.allocate(std::max({workspaceBytes, scratchBytes, std::size_t{1} << 30}));
    const Buffer dense = device.upload(expand(problem, data));
    call("cusparseLtSpMMACompress", &handle_, &plan_, dense.address, buffers_.a.address,
         workspace_.address, nullptr);
    multiply("cusparseLtMatmulSearch");
    device.synchronize();

    constexpr int kConfiguration = 0;
    int version = 0;
    int algorithm = 0;
    call("cusparseLtGetVersion", &handle_, &version);
    call("cusparseLtMatmulAlgGetAttribute", &handle_, &selection_, kConfiguration, &algorithm,
         sizeof algorithm);
    name_ += fmt::format(" {}.{}.{}, algorithm {}", version / 1000, version / 100 % 10,
                         version % 100, algorithm);
  }

  void launch() override { multiply("cusparseLtMatmul"); }

 private:
  /// Large enough for the library's structures in every release.
  struct alignas(16) Opaque {
    std::array<std::uint8_t, 16384> bytes{};
  };

  static std::vector<std::uint16_t> expand(const GemmProblem& problem, const GemmData& data) {
    std::vector<std::uint16_t> dense(2 * data.indices.size());
    std::size_t at = 0;
    for (int row = 0; row < problem.m; ++row)
      for (int column = 0; column < problem.k / 2; ++column, ++at)
        dense[at / 2 * 4 + data.indices[at]] = data.a.bits(row, column);
    return dense;
  }

  void describe(const GemmProblem& problem) {
    constexpr int kRowMajor = 2;
    constexpr int kHalfSparse = 0;
    constexpr int kComputeF32 = 2;
    constexpr int kDefaultAlgorithm = 0;
    constexpr std::uint32_t kAlignment = 16;
    const std::int64_t m = problem.m;
    const std::int64_t n = problem.n;
    const std::int64_t k = problem.k;
    call("cusparseLtStructuredDescriptorInit", &handle_, &a_, m, k, k, kAlignment, kHalf, kRowMajor,
         kHalfSparse);
    call("cusparseLtDenseDescriptorInit", &handle_, &b_, n, k, k, kAlignment, kHalf, kRowMajor);
    call("cusparseLtDenseDescriptorInit", &handle_, &c_, m, n, n, kAlignment, kHalf, kRowMajor);
    call("cusparseLtMatmulDescriptorInit", &handle_, &product_, kPlain, kTransposed, &a_, &b_, &c_,
         &c_, kComputeF32);
    call("cusparseLtMatmulAlgSelectionInit", &handle_, &selection_, &product_, kDefaultAlgorithm);
    call("cusparseLtMatmulPlanInit", &handle_, &plan_, &product_, &selection_);
  }

  void multiply(const char* function) {
    call(function, &handle_, &plan_, &kOne, buffers_.a.address, buffers_.b.address, &kZero,
         buffers_.c.address, buffers_.c.address, workspace_.address, nullptr, 0);
  }

  Opaque handle_, a_, b_, c_, product_, selection_, plan_;
  Buffer workspace_;
};

}  // namespace layoutcheck::bench
