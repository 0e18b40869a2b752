// Reading LLVM IR: its declarations, its source lines, and its errors.
#include <layoutcheck/program/body.h>
#include <layoutcheck/program/llvm.h>

#include "support/testing.h"

#include <algorithm>

namespace layoutcheck::program::of_llvm {
namespace {

using testing::contains;

Kernel read(const std::string& text, std::string_view arch = "gfx942", std::string_view name = {}) {
  return readLlvm(Source("k.ll", text), name, arch);
}

/// The code stands on line 2.
std::string kernelWith(const std::string& code) {
  return "define amdgpu_kernel void @k(i32 %n) {\n" + code + "\nret void\n}\n";
}

std::string errorIn(const std::string& text, std::string_view arch = "gfx942") {
  return testing::errorOf([&] { read(text, arch); });
}

TEST_CASE("LLVM's parameters lie as in the kernel's segment") {
  const Kernel kernel = read(
      "%S = type { i16, %T }\n%T = type { ptr, float }\n"
      "define amdgpu_kernel void @k(i8 signext %c, half %h, float addrspace(1)* noalias %p,\n"
      "  ptr addrspace(4) byref(%S) align 16 %0, <2 x i32> %v.coerce) #0 { ret void }\n"
      "attributes #0 = { nounwind \"amdgpu-flat-work-group-size\"=\"1,256\" }");
  CHECK(kernel.signature() == "k(u8 c, f16 h, pointer p, 24 bytes, 8 bytes v)");
  std::vector<std::uint32_t> offsets;
  for (const Parameter& parameter : kernel.parameters) offsets.push_back(parameter.offset);
  for (const ParameterRead& field : kernel.parameters[3].reads) offsets.push_back(field.offset);
  CHECK(offsets == std::vector<std::uint32_t>{0, 2, 8, 16, 40, 0, 8, 16});
  CHECK(kernel.largestBlock == Extent{256, 1, 1});
}

TEST_CASE("the target of LLVM IR is the file's, or else the launch's") {
  const std::string body = "define amdgpu_kernel void @k() #0 { ret void }\n";
  const std::string wave64 =
      body + R"(attributes #0 = { "target-cpu"="gfx1101" "target-features"="+wavefrontsize64" })";
  CHECK(read(wave64, "").target.name == "gfx1100");
  CHECK(read(wave64, "").body->lanes == 64);
  CHECK(read(body, "gfx1100").body->lanes == 32);
  CHECK(read("target triple = \"amdgpu9.0a-amd-amdhsa\"\n" + body, "").target.name == "gfx90a");
  CHECK(contains(errorIn(wave64), "is for gfx1101, which gfx942 cannot run"));
  CHECK(contains(errorIn(body, ""), "Give an `arch`"));
  CHECK(contains(errorIn(body, "sm_90"), "is NVIDIA's"));
  CHECK(contains(errorIn("target triple = \"nvptx64-nvidia-cuda\"\n" + body), "Give its PTX"));
}

TEST_CASE("a line of LLVM IR is that of the kernel's own file") {
  const Kernel kernel = read(R"(define amdgpu_kernel void @k() !dbg !0 {
  call void @llvm.trap(), !dbg !4
  ret void
}
!0 = distinct !DISubprogram(name: "k", file: !1, flags: DIFlagA | DIFlagB)
!1 = !DIFile(filename: "k.hip", directory: "/src")
!2 = distinct !DISubprogram(name: "helper", file: !3)
!3 = !DIFile(filename: "/include/helper.h", directory: "/src")
!4 = !DILocation(line: 90, column: 2, scope: !2, inlinedAt: !5)
!5 = distinct !DILocation(line: 7, column: 3, scope: !0))");
  const Site site = kernel.body->siteOf(kernel.body->instructions[0]);
  CHECK(site.source.toString() == "/src/k.hip:7:3");
  CHECK(site.code.line == 2);
}

TEST_CASE("each spelling of a float has its bits") {
  const auto has = [](const std::string& literal, std::uint32_t bits) {
    const Kernel kernel = read(kernelWith("store " + literal + ", ptr addrspace(3) null"));
    const Body& body = *kernel.body;
    const Register stored =
        body.inputs(*std::ranges::find(body.instructions, Action::WaveStore, &Instruction::action))
            .back();
    return std::ranges::find(body.presets, stored, &Preset::target)->value == bits;
  };
  CHECK(has("float -1.500000e+00", 0xbfc00000));
  CHECK(has("float 0x3FF7154760000000", 0x3fb8aa3b));
  CHECK(has("float f0x3FB8AA3B", 0x3fb8aa3b));
  CHECK(has("float 0x7FF8000020000000", 0x7fc00001));
  CHECK(has("float -inf", 0xff800000));
  CHECK(has("float +qnan", 0x7fc00000));
  CHECK(has("bfloat +nan(0x3F)", 0x7fff));
  CHECK(has("half 0xH3C00", 0x3c00));
  CHECK(has("<2 x bfloat> splat (bfloat 0xR3F80)", 0x3f803f80));
}

TEST_CASE("malformed LLVM IR is an error at its place") {
  const auto fails = [](const std::string& code, const std::string& said) {
    const std::string error = errorIn(kernelWith(code));
    INFO(error);
    CHECK(error.starts_with("k.ll:2:"));
    CHECK(contains(error, said));
  };
  fails("%a = add i32 %m, 1", "no value %m");
  fails("%n = add i32 1, 1", "defined twice");
  fails("%a = add i64 %n, 1", "has the type i32");
  fails("%a = add i32 %a, 1", "before it has a value");
  fails("%a = add i32 1.5, 1", "a value of type i32");
  fails("%a = bitcast i32 %n to i64", "do not fit");
  fails("%a = load %none, ptr null", "no type %none");
  fails("%a = load i32, ptr @none", "there is no @none");
  fails("%a = load i32, ptr null, align 3", "power of two");
  fails("%a = add <2 x i32> <i32 1>, zeroinitializer", "do not make up");
  fails("br label %nowhere", "no block %nowhere");
  fails("%a = load " + std::string(300, '{'), "nested");
  fails("call void asm \"s_nop", "does not end");
  CHECK(contains(errorIn("define amdgpu_kernel void @k() {\n"), "the file ends"));
  CHECK(contains(errorIn("BC\xc0\xde"), "llvm-dis"));
  CHECK(contains(errorIn(""), "no kernel"));
}

TEST_CASE("calls that double at each level are refused") {
  std::string text = kernelWith("call void @f0()") + "define void @f40() { ret void }\n";
  for (int level = 0; level < 40; ++level) {
    const std::string call = "call void @f" + std::to_string(level + 1) + "()\n";
    text += "define void @f" + std::to_string(level) + "() {\n%a = freeze <1024 x i32> undef\n" +
            call + call + "ret void }\n";
  }
  CHECK(contains(errorIn(text), "too large"));
}

}  // namespace
}  // namespace layoutcheck::program::of_llvm
