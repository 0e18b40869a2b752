#include <layoutcheck/emulate/host_device.h>

#include <layoutcheck/emulate/instruction.h>
#include <layoutcheck/hardware/catalog.h>
#include <layoutcheck/hardware/scales.h>
#include <layoutcheck/toolchain/process.h>

#include <dlfcn.h>
#include <fmt/format.h>

#include <chrono>
#include <cstring>
#include <map>
#include <new>

namespace layoutcheck {
namespace {

constexpr unsigned kHostMaxThreads = 1024;
constexpr unsigned kHostSharedBytes = 227 << 10;
constexpr std::align_val_t kHostAlignment{256};

// These two are laid out as in emit/embedded/host_prelude.txt.
struct HostProduct {
  const char* name;
  const char* arch;
  const char* variant;
  int lanes;
  int threads;
  int selector;
  InstructionForm form;
  ScaleSelector ofA;
  ScaleSelector ofB;
};

struct HostLaunch {
  Extent grid;
  Extent block;
  unsigned sharedBytes;
  int lanes;
  void** arguments;
  void (*emulate)(HostLaunch*, const HostProduct*, const ThreadOperands*, const std::uint8_t*);
  const char* failure;
};

struct HostRun : HostLaunch {
  std::map<const HostProduct*, Instruction> instructions;
  std::string message;
};

void emulateForHost(HostLaunch* launch, const HostProduct* product, const ThreadOperands* threads,
                    const std::uint8_t* shared) {
  auto& run = static_cast<HostRun&>(*launch);
  // An exception could not unwind the kernel's fiber.
  try {
    auto known = run.instructions.find(product);
    if (known == run.instructions.end()) {
      Instruction found =
          findInstruction(product->name, product->arch, product->lanes, product->variant);
      known = run.instructions
                  .emplace(product, selectScales(std::move(found), product->ofA, product->ofB))
                  .first;
    }
    emulateProduct(known->second, product->form, product->selector,
                   {threads, static_cast<std::size_t>(product->threads)},
                   {shared, run.sharedBytes});
  } catch (const Error& error) {
    run.message = error.what();
    run.failure = run.message.c_str();
  }
}

/// For each kernel NAME in the source, a function host_NAME that runs a whole grid.
std::string hostLaunchers(std::string_view source) {
  std::string launchers;
  const std::string_view mark = "extern \"C\" __global__";
  for (std::size_t at = source.find(mark); at != std::string_view::npos;
       at = source.find(mark, at)) {
    std::string_view name = "__";
    // Attributes such as __launch_bounds__ also come before a parenthesis.
    while (name.starts_with("__") && (at = source.find('(', at + 1)) != std::string_view::npos) {
      const std::size_t start = source.find_last_of(" \n)", at) + 1;
      name = source.substr(start, at - start);
    }
    launchers += fmt::format(
        "extern \"C\" void host_{0}(void* launch) {{ "
        "host::run<{0}>(static_cast<host::Launch*>(launch)); }}\n",
        name);
  }
  return launchers;
}

class HostDevice final : public Device {
 public:
  explicit HostDevice(int lanes) : lanes_(lanes) {}

  const DeviceInfo& info() const override { return info_; }

  Binary compile(std::string_view source, CompileOptions options) const override {
    std::vector<std::string> command{"c++",   "-std=c++17",           "-shared",
                                     "-fPIC", "-fno-strict-aliasing", "-w"};
    command.insert(command.end(), options.flags.begin(), options.flags.end());
    return toolchain::compileInChild(std::move(command),
                                     fmt::format("{}\n{}", source, hostLaunchers(source)));
  }

  Module load(const Binary& binary) override {
    // The file stays while it is loaded: the loader would take a new one at its inode for the same.
    const auto folder = std::make_shared<toolchain::TemporaryFolder>();
    void* library =
        dlopen(folder->write("kernels.so", binary.image).c_str(), RTLD_NOW | RTLD_LOCAL);
    if (library == nullptr) throw DeviceError(fmt::format("dlopen failed: {}", dlerror()));
    return {{library, [folder](void* done) { dlclose(done); }}};
  }

  Kernel kernel(const Module& module, const std::string& name) override {
    void* launcher = dlsym(module.handle.get(), ("host_" + name).c_str());
    if (launcher == nullptr) throw DeviceError("the module has no kernel " + name);
    return {launcher, module};
  }

  Buffer allocate(std::size_t bytes) override {
    void* memory = operator new(bytes, kHostAlignment);
    return {reinterpret_cast<std::uint64_t>(memory),
            bytes,
            {memory, [](void* done) { operator delete(done, kHostAlignment); }}};
  }

  void fill(const Buffer& buffer, std::uint8_t value) override {
    std::memset(reinterpret_cast<void*>(buffer.address), value, buffer.bytes);
  }

  void launch(const Kernel& kernel, const LaunchShape& shape, const Arguments& arguments) override {
    if (shape.block.count() > kHostMaxThreads || shape.sharedBytes > kHostSharedBytes ||
        shape.cluster.count() > 1) {
      throw DeviceError("the host runs no clusters, and no larger blocks than a GPU does");
    }
    std::vector<void*> pointers = arguments.pointers();
    HostRun run{{shape.grid, shape.block, shape.sharedBytes, lanes_, pointers.data(),
                 emulateForHost, nullptr}};
    reinterpret_cast<void (*)(void*)>(kernel.handle)(static_cast<HostLaunch*>(&run));
    if (run.failure != nullptr) throw DeviceError(run.failure);
  }

  void synchronize() override {}

  double time(const std::function<void()>& work) override {
    const auto start = std::chrono::steady_clock::now();
    work();
    return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
        .count();
  }

 private:
  void copyIn(std::uint64_t address, const void* data, std::size_t bytes) override {
    std::memcpy(reinterpret_cast<void*>(address), data, bytes);
  }

  void copyOut(std::uint64_t address, void* data, std::size_t bytes) override {
    std::memcpy(data, reinterpret_cast<const void*>(address), bytes);
  }

  int lanes_;
  DeviceInfo info_{Dialect::Host, "the host", "host", "c++", 1, kHostSharedBytes, 0};
};

}  // namespace

std::unique_ptr<Device> openHostDevice(int lanes) { return std::make_unique<HostDevice>(lanes); }

}  // namespace layoutcheck
