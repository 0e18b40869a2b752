// What Triton leaves beside a kernel's code, in its cache or its dump folder.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <layoutcheck/program/kernel.h>

namespace layoutcheck::launching::triton {

/// One parameter of the compiled function. A descriptor or a tuple of the source makes several.
struct Parameter {
  std::string name;  ///< "a.shape.0", or empty before Triton 3.5
  std::string type;  ///< "i32", "!tt.ptr<f16>"
  std::int64_t divisibility = 1;

  /// "a"
  std::string sourceName() const { return name.substr(0, name.find('.')); }
};

struct Signature {
  std::string file;
  std::vector<Parameter> parameters;
  /// In order, without the constexprs. Where they come from the Python source, they include those
  /// that Triton has compiled in because they were 1 or None.
  std::optional<std::vector<std::string>> sourceNames;
};

struct Descriptor {
  std::vector<std::int64_t> box;
  int swizzleBytes = 0;
  bool padded = false;  ///< The box then counts bytes, each of two 4-bit elements.
  bool modelled = true;
};

struct Metadata {
  std::string file;
  std::int64_t threads = 0;
  std::int64_t sharedBytes = 0;
  program::Extent cluster = {1, 1, 1};
  std::int64_t scratchBytes = 0;  ///< of global memory, for each block
  std::vector<Descriptor> descriptors;
  std::string amdArch;  ///< empty for NVIDIA's GPUs
};

struct Files {
  std::optional<Signature> signature;  ///< from STEM.ttir, or Gluon's STEM.ttgir
  std::optional<Metadata> metadata;    ///< from STEM.json
};

/// A file that is not Triton's, or is about another kernel, counts as absent. `kernel` may be
/// empty. Throws Error for one that is Triton's and is damaged.
Files readFilesBeside(const std::string& code, const std::string& kernel);

// Each of these gives nothing where readFilesBeside takes the file for absent.
std::optional<Signature> readSignature(const std::string& path, const std::string& kernel);
std::optional<Metadata> readMetadata(const std::string& path, const std::string& kernel);

}  // namespace layoutcheck::launching::triton
