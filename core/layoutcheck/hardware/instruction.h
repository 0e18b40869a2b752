#pragma once

#include <layoutcheck/hardware/element_type.h>
#include <layoutcheck/hardware/family.h>
#include <layoutcheck/hardware/operand.h>
#include <layoutcheck/hardware/target.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace layoutcheck {

/// What stands for the product of two elements. One-bit AND is plain multiplication.
enum class Product : std::uint8_t { Multiply, Xor };

/// PTX's `.kind`: the formats that a product of Blackwell may mix, and how it packs them.
enum class ProductKind : std::uint8_t { None, F16, TF32, F8F6F4, I8, MXF8F6F4, MXF4, MXF4NVF4 };

/// "mxf4nvf4", as after ".kind::".
std::string_view kindName(ProductKind kind);
std::optional<ProductKind> findProductKind(std::string_view name);

/// The lanes and bits of tensor memory that one step of tcgen05.ld, st or cp moves.
enum class TensorShape : std::uint8_t {
  None,
  Access32x32b,
  Access16x64b,
  Access16x128b,
  Access16x256b,
  Access16x32bx2,
  Copy128x256b,
  Copy128x128b,
  Copy64x128bWarps02,  ///< .warpx2::02_13
  Copy64x128bWarps01,  ///< .warpx2::01_23
  Copy32x128b,         ///< .warpx4
  Copy4x256b,
};

/// Which bytes of a word hold an instruction's scales, and for `mma` which lanes of each four.
struct ScaleSelector {
  int byte = 0;    ///< the first
  int thread = 0;  ///< A's pair of lanes, or B's lane

  bool operator==(const ScaleSelector&) const = default;
};

/// A line of the catalog: all about an instruction but its layouts, and so cheap to list.
struct CatalogEntry {
  std::string name;     ///< "v_mfma_f32_16x16x16_f16", "mma.m16n8k16.f32.f16.f16.f32"
  std::string variant;  ///< f8f6f4: the two formats, "e4m3.e2m1". mma.m8n8k4 on f16: "row.col"
  Target target;
  Family family = Family::Mma;

  int m = 0;  ///< Copies move `blocks` matrices of m x n. An atom is m x k.
  int n = 0;
  int k = 0;         ///< the dense K, even if A is sparse
  int blocks = 1;    ///< independent products
  int lanes = 32;    ///< threads in a warp: 1 for the Dot family
  int threads = 32;  ///< threads that issue the instruction together: 128 for wgmma

  /// RDNA's iu8 and iu4 are listed as signed. Copies and atoms give a type of their width.
  ElementType aType = ElementType::F16;
  ElementType bType = ElementType::F16;
  ElementType cType = ElementType::F32;  ///< `dType`, but for one form of mma.m8n8k4
  ElementType dType = ElementType::F32;
  Product product = Product::Multiply;

  bool sparse = false;
  bool scaled = false;        ///< takes a `scaleType` for each `elementsPerScale` of the dense K
  bool mixedFormats = false;  ///< f8f6f4: two modifiers choose A's and B's format
  bool transposed = false;    ///< a copy's .trans; an atom that is MN-major, not K-major
  int swizzleBytes = 0;       ///< of an atom: 0, 32, 64 or 128

  ElementType scaleType = ElementType::E8M0;
  int elementsPerScale = kElementsPerScale;
  ProductKind kind = ProductKind::None;
  int ctas = 1;                   ///< tcgen05's .cta_group
  bool weightStationary = false;  ///< tcgen05.mma.ws
  int swizzleUnitBytes = 16;      ///< what an atom's swizzle keeps together: 16, or 32
  /// A copy reads elements of this width, 6 or 4, sixteen to each 16 bytes, and widens them to
  /// bytes.
  int packedBits = 0;
  TensorShape tensorShape = TensorShape::None;
  int repeats = 1;  ///< of `tensorShape` along the columns: the .num of tcgen05.ld and st

  /// Whether it computes D = A * B + C, as opposed to moving data.
  bool multiplies() const { return traits().effect == Effect::Multiply; }
  /// Whether it is only a layout that instructions read, such as an atom of shared memory.
  bool isLayout() const { return traits().effect == Effect::None; }
  /// Whether B lies in shared memory, and A may. Otherwise both are in registers.
  bool readsDescriptors() const { return traits().readsDescriptors; }
  bool isAsynchronous() const { return traits().asynchronous; }
  /// Whether its target also has it in another wave size, with other layouts.
  bool variesByLanes() const;
  bool usesTensorMemory() const { return traits().usesTensorMemory; }
  const FamilyTraits& traits() const { return traitsOf(family); }
  /// Tells the entry from all others of its target: "v_wmma_f32_16x16x16_f16 (wave64)".
  std::string title() const;
};

/// How a sparse A is stored, and where the instruction finds the indices.
///
/// A row is cut into groups, and half of each group is stored. Most types keep 2 elements of 4.
/// NVIDIA's tf32 keeps 1 of 2, and its 4-bit types keep 2 pairs of 4 pairs. A field of the metadata
/// register places one element or pair. The selector picks which threads (NVIDIA) or which of the
/// register's fields (AMD: ABID or OPSEL) are read; `metadataFields` in sparsity.h lists them.
struct Sparsity {
  int groupSize = 4;         ///< dense elements in a group: 4, 2 or 8
  int elementsPerField = 1;  ///< 2 for pairs
  int selectors = 1;
  /// From (thread, field) to the stored element that the field places, or to a pair's first.
  /// Threads among which the selector chooses show as copies; fields are those of selector 0.
  Operand metadata;
};

/// Why an entry is believed, weakest first.
enum class Evidence : std::uint8_t {
  Manual,       ///< derived from the vendor's manual
  VendorTable,  ///< equal, element by element, to a table from the vendor's own tool or guide
  Measured,     ///< its probe has passed on a device
};

/// "manual", "vendor table", "measured".
std::string_view evidenceName(Evidence evidence);

struct Provenance {
  Evidence evidence = Evidence::Manual;
  std::string_view detail;  ///< a sentence that names the source or the device
};

Provenance provenanceOf(const CatalogEntry& entry);

/// An instruction with its layouts. A is indexed (m, k), B (k, n), and C and D (m, n), after the
/// block if there are several. A sparse A is the compressed m x k/2 matrix.
///
///     Instruction mfma = findInstruction("v_mfma_f32_16x16x16_f16", "gfx942");
///     mfma.a().element(17, 2); // {1, 6}
struct Instruction : CatalogEntry {
  /// A, B, C, D and any scale_A and scale_B. ldmatrix and stmatrix: R and memory, both indexed
  /// (matrix, row, col). movmatrix: A and D, in A's (row, col). An atom: memory, indexed (mn, k).
  std::vector<Operand> operands;
  std::optional<Sparsity> sparsity;

  std::string opcode;     ///< the full PTX opcode, or AMD's mnemonic; empty for an atom
  std::string intrinsic;  ///< AMD: "llvm.amdgcn.mfma.f32.16x16x16f16"
  std::string builtin;    ///< AMD: Clang's "__builtin_amdgcn_mfma_f32_16x16x16f16"
  int cbsz = 0;           ///< Modifiers that these layouts assume. All others are zero.
  int blgp = 0;           ///< gfx1250 calls the two matrix_a_fmt and matrix_b_fmt.
  ScaleSelector scaleSelectorA;
  ScaleSelector scaleSelectorB;
  Provenance provenance;

  /// By name, "metadata" (or "index") included. Throws Error, naming the operands that there are.
  const Operand& operand(std::string_view operandName) const;
  /// The same, or null.
  const Operand* findOperand(std::string_view operandName) const;

  const Operand& a() const { return operand("A"); }
  const Operand& b() const { return operand("B"); }
  const Operand& c() const { return operand("C"); }
  const Operand& d() const { return operand("D"); }
  /// What a copy reads and writes. They throw Error for a product or a layout.
  const Operand& source() const;
  const Operand& destination() const;
};

}  // namespace layoutcheck
