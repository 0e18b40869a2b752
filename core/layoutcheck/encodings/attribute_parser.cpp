// Reads the spellings of all releases at once: no two give one name different meanings.
#include <layoutcheck/encodings/attribute.h>

#include <layoutcheck/encodings/detail/fields.h>
#include <layoutcheck/encodings/detail/per_dim.h>
#include <layoutcheck/support/suggest.h>

#include <fmt/format.h>

namespace layoutcheck {

namespace {

using encodings::Fields;
using encodings::Scanner;

// The fields that place CTAs: the first from Triton 3.6, and the others before.
#define LAYOUTCHECK_CTA_FIELDS " CGALayout CTAsPerCGA CTASplitNum CTAOrder"

class AttributeParser {
 public:
  AttributeParser(std::string_view text, const AttributeScope& scope)
      : scanner_(text, "<encoding>", &scope.locate), scope_(scope) {}

  Encoding whole() {
    // An attribute that is cut off is malformed, even if what remains of it is unknown.
    scanner_.skipValue();
    scanner_.expectEnd();
    scanner_.moveTo(0);
    Encoding encoding = attribute();
    scanner_.expectEnd();
    return encoding;
  }

 private:
  static constexpr int kMaxNesting = 80;

  struct Kind {
    std::string_view name;
    std::string_view fields;
    Encoding (AttributeParser::*read)(Fields&);
  };
  static std::span<const Kind> kinds();

  Encoding attribute() {
    const std::size_t start = scanner_.position();
    scanner_.expect('#');
    const std::string_view name = scanner_.word();
    if (name.empty()) scanner_.failExpecting("the name of an encoding");
    if (name.find('.') == std::string_view::npos && scanner_.peek() != '<') {
      if (scope_.resolve) return scope_.resolve(name, start);
      scanner_.failAt(start, fmt::format("the alias #{} is not defined; write it out", name));
    }
    if (++nesting_ > kMaxNesting) scanner_.failAt(start, "encodings are nested too deeply");
    const std::size_t outerStart = std::exchange(start_, start);
    const std::string_view outerKind = kind_;
    Encoding encoding = named(name);
    start_ = outerStart;
    kind_ = outerKind;
    --nesting_;
    return encoding;
  }

  Encoding named(std::string_view name) {
    const std::string_view dialect = name.substr(0, name.find('.'));
    kind_ = name.substr(std::min(name.size(), dialect.size() + 1));
    if (dialect == "ttng" && kind_ == TensorMemoryEncoding::kName) return tensorMemory();
    if (dialect == "ttng" && kind_ == TensorMemoryScalesEncoding::kName) return memoryScales();
    const bool ours = dialect == "ttg" || dialect == "triton_gpu";
    for (const Kind& kind : kinds()) {
      if (ours && kind.name == kind_) return body(kind);
    }
    std::vector<std::string> names;
    for (const Kind& kind : kinds()) names.push_back(fmt::format("#ttg.{}", kind.name));
    const std::string written = fmt::format("#{}", name);
    throw UnknownEncoding(
        scanner_.locate(start_),
        fmt::format("the encoding {} is not known{}", written, didYouMean(written, names)));
  }

  Encoding body(const Kind& kind) {
    scanner_.expect('<');
    if (kind.name == PaddedSharedEncoding::kName) readPadding();
    scanner_.expect('{');
    Fields fields(scanner_, '}', kind.name, kind.fields);
    if (scanner_.accept(',')) {
      Fields trailing(scanner_, '>', kind.name,
                      kind.name == SharedLinearEncoding::kName ? "alignment" : "");
      alignment_ = trailing.number("alignment");
      trailing.finish();
    } else {
      scanner_.expect('>');
    }
    const std::size_t end = scanner_.position();
    Encoding encoding = (this->*kind.read)(fields);
    scanner_.moveTo(end);
    return encoding;
  }

  // Gives the attribute's location to what `build` throws.
  template <class Build>
  auto located(Build build) {
    try {
      return build();
    } catch (const UnknownEncoding& unknown) {
      throw UnknownEncoding(scanner_.locate(start_), unknown.message());
    } catch (const Error& error) {
      scanner_.failAt(start_, error.message());
    }
  }

  template <class Parameters>
  Encoding make(Parameters parameters) {
    return located([&] { return Encoding(std::move(parameters)); });
  }

  [[noreturn]] void impossible(std::string_view why) const {
    scanner_.failAt(start_, fmt::format("impossible {}: {}", kind_, why));
  }

  void exclude(const Fields& fields, std::string_view one, std::string_view other) const {
    if (fields.has(one) && fields.has(other)) impossible(fmt::format("{} excludes {}", one, other));
  }

  Encoding nested(Fields& fields, std::string_view name) {
    return fields.value(name, [&] { return attribute(); });
  }

  BasisList cga(Fields& fields) {
    if (!fields.has("CTAsPerCGA") && !fields.has("CTASplitNum") && !fields.has("CTAOrder")) {
      return fields.bases("CGALayout", BasisList{});
    }
    exclude(fields, "CGALayout", "CTAsPerCGA");
    const PerDim ctas = fields.list("CTAsPerCGA");
    const PerDim splits = fields.list("CTASplitNum");
    const PerDim order = fields.list("CTAOrder");
    return located([&] { return cgaFromSplit(ctas, splits, order); });
  }

  // A rank that is written out must agree with the bases.
  Encoding withRank(Fields& fields, Encoding encoding) {
    if (fields.number("rank", encoding.rank()) == encoding.rank()) return encoding;
    impossible(fmt::format("rank disagrees with the {} dimensions of its bases", encoding.rank()));
  }

  Encoding blocked(Fields& fields) {
    return make(BlockedEncoding{fields.list("sizePerThread"), fields.list("threadsPerWarp"),
                                fields.list("warpsPerCTA"), fields.list("order"), cga(fields)});
  }

  Encoding slice(Fields& fields) {
    const std::int64_t dim = fields.number("dim");
    return make(SliceEncoding{dim, nested(fields, "parent")});
  }

  Encoding linear(Fields& fields) {
    return make(LinearEncoding{fields.bases("register"), fields.bases("lane"), fields.bases("warp"),
                               fields.bases("block"), kind_ == "generic_linear"});
  }

  Encoding nvidiaMma(Fields& fields) {
    NvidiaMmaEncoding mma{fields.number("versionMajor"),
                          fields.number("versionMinor", 0),
                          fields.list("warpsPerCTA"),
                          {},
                          cga(fields)};
    // Volta's version 1 has no instrShape, and is to be reported as unknown.
    if (mma.versionMajor != 1) mma.instrShape = fields.list("instrShape");
    return make(std::move(mma));
  }

  Encoding amdMfma(Fields& fields) {
    exclude(fields, "version", "versionMajor");
    exclude(fields, "elementType", "elementBitWidth");
    fields.number("versionMinor", 0);
    const std::int64_t bits = fields.has("elementType")
                                  ? fields.value("elementType", [&] { return accumulatorBits(); })
                                  : fields.number("elementBitWidth", 32);
    return make(AmdMfmaEncoding{
        fields.number(fields.has("versionMajor") ? "versionMajor" : "version"),
        fields.list("warpsPerCTA"), fields.list("instrShape"), fields.flag("isTransposed", false),
        fields.list("tilesPerWarp", PerDim{}), bits, cga(fields)});
  }

  std::int64_t accumulatorBits() {
    if (scanner_.accept("f64")) return 64;
    if (scanner_.accept("f32") || scanner_.accept("i32")) return 32;
    scanner_.failExpecting("f64, f32 or i32");
  }

  Encoding amdWmma(Fields& fields) {
    exclude(fields, "ctaLayout", "warpsPerCTA");
    AmdWmmaEncoding wmma{.version = fields.number("version", 1),
                         .transposed = fields.flag("isTranspose", false),
                         .tilesPerWarp = fields.list("tilesPerWarp", PerDim{}),
                         .rank = fields.number("rank", 2),
                         .cga = cga(fields)};
    wmma.instrShape = fields.list("instrShape", wmma.instrShape);
    if (fields.has("ctaLayout")) {
      wmma.warps = fields.value("ctaLayout", [&] {
        scanner_.expect('{');
        Fields inputs(scanner_, '}', "ctaLayout", "register warp");
        wmma.registers = inputs.bases("register", BasisList{});
        BasisList warps = inputs.bases("warp", BasisList{});
        inputs.finish();
        return warps;
      });
    } else {
      wmma.warpsPerCta = fields.list("warpsPerCTA");
      if (wmma.warpsPerCta.empty()) impossible("warpsPerCTA is empty");
    }
    return withRank(fields, make(std::move(wmma)));
  }

  Encoding dotOperand(Fields& fields) {
    const std::int64_t opIdx = fields.number("opIdx"), kWidth = fields.number("kWidth", 0);
    return make(DotOperandEncoding{opIdx, nested(fields, "parent"), kWidth});
  }

  template <class Swizzled>
  Swizzled swizzleFields(Fields& fields) {
    return {fields.number("vec"), fields.number("perPhase"), fields.number("maxPhase"),
            fields.list("order"), cga(fields)};
  }

  template <class Swizzled>
  Encoding swizzled(Fields& fields) {
    return make(swizzleFields<Swizzled>(fields));
  }

  // With a leading offset it is today's nvmma_shared, where `vec` elements make 16 bytes.
  Encoding oldShared(Fields& fields) {
    Encoding plain = swizzled<SwizzledSharedEncoding>(fields);
    if (!fields.flag("hasLeadingOffset", false) || plain.rank() == 1) return plain;
    const auto& shared = *plain.as<SwizzledSharedEncoding>();
    if (plain.rank() != 2) {
      throw UnknownEncoding(scanner_.locate(start_), "hasLeadingOffset is known only for rank 2");
    }
    if (shared.maxPhase == 1 || shared.perPhase != 8 / shared.maxPhase) {
      impossible("with hasLeadingOffset, (perPhase, maxPhase) is (1, 8), (2, 4) or (4, 2)");
    }
    return make(NvmmaSharedEncoding{.swizzleBytes = 16 * shared.maxPhase,
                                    .transposed = shared.order[0] == 0,
                                    .elementBits = 128 / shared.vec,
                                    .cga = shared.cga,
                                    .leadingOffset = true});
  }

  Encoding nvmmaShared(Fields& fields) {
    const std::int64_t splitRank = fields.list("CTAOrder", PerDim(2)).size();
    return withRank(fields,
                    make(NvmmaSharedEncoding{
                        fields.number("swizzlingByteWidth"), fields.flag("transposed", false),
                        fields.number("elementBitWidth"), fields.flag("fp4Padded", false),
                        fields.number("rank", splitRank), cga(fields)}));
  }

  Encoding sharedLinear(Fields& fields) {
    return make(SharedLinearEncoding{fields.bases("offset"), fields.bases("block", BasisList{}),
                                     alignment_});
  }

  void readPadding() {
    scanner_.expect('[');
    do {
      const std::int64_t interval = scanner_.natural();
      scanner_.expect(':');
      scanner_.expect('+');
      padding_.push_back({interval, scanner_.natural()});
    } while (scanner_.accept(','));
    scanner_.expect(']');
  }

  Encoding paddedShared(Fields& fields) {
    return make(PaddedSharedEncoding{
        padding_, fields.bases("offset", BasisList{}), fields.bases("block", BasisList{}),
        fields.list("order", PerDim{}), fields.list("shape", PerDim{}), cga(fields)});
  }

  Encoding partitionedShared(Fields& fields) {
    const std::int64_t partitions = fields.number("numPartitions");
    const std::int64_t groups = fields.number("numGroups"), dim = fields.number("partitionDim");
    return make(
        PartitionedSharedEncoding{partitions, groups, dim, nested(fields, "partitionLayout")});
  }

  BasisList splits(Fields& fields) {
    if (fields.has("CGALayout")) {
      for (const char* split : {"CTASplitM", "CTASplitN"}) exclude(fields, "CGALayout", split);
      return fields.bases("CGALayout");
    }
    const std::int64_t m = fields.number("CTASplitM", 1), n = fields.number("CTASplitN", 1);
    if (!isPowerOfTwo(m) || !isPowerOfTwo(n)) impossible("a CTASplit must be a power of two");
    return encodings::cgaOfSplits(m, n);
  }

  // These have no braces around their fields.
  Encoding tensorMemory() {
    scanner_.expect('<');
    Fields fields(
        scanner_, '>', kind_,
        "blockM blockN colStride unpacked CTASplitM CTASplitN CGALayout twoCTAs fp4Padded");
    exclude(fields, "colStride", "unpacked");
    TensorMemoryEncoding memory{.blockM = fields.number("blockM"),
                                .blockN = fields.number("blockN"),
                                .cga = splits(fields),
                                .twoCtas = fields.flag("twoCTAs", false),
                                .fp4Padded = fields.flag("fp4Padded", false)};
    if (fields.has("unpacked")) {
      memory.unpacked = fields.flag("unpacked");
    } else {
      memory.colStride = fields.number("colStride");
    }
    fields.finish();
    return make(std::move(memory));
  }

  Encoding memoryScales() {
    scanner_.expect('<');
    Fields fields(scanner_, '>', kind_, "CTASplitM CTASplitN CGALayout blockRepOrder");
    TensorMemoryScalesEncoding scales{splits(fields)};
    scales.kFirst = fields.has("blockRepOrder") && fields.value("blockRepOrder", [&] {
      if (scanner_.accept("kThenMn")) return true;
      if (!scanner_.accept("mnThenK")) scanner_.failExpecting("mnThenK or kThenMn");
      return false;
    });
    fields.finish();
    return make(std::move(scales));
  }

  Scanner scanner_;
  const AttributeScope& scope_;
  int nesting_ = 0;
  // Of the innermost attribute that is open.
  std::size_t start_ = 0;
  std::string_view kind_;
  // What stands outside the braces. Only attributes without a parent have any.
  std::vector<Padding> padding_;
  std::int64_t alignment_ = SharedLinearEncoding{}.alignment;
};

std::span<const AttributeParser::Kind> AttributeParser::kinds() {
  using Self = AttributeParser;
  static constexpr Kind kKinds[] = {
      {"blocked", "sizePerThread threadsPerWarp warpsPerCTA order" LAYOUTCHECK_CTA_FIELDS,
       &Self::blocked},
      {"slice", "dim parent", &Self::slice},
      {"dot_op", "opIdx parent kWidth", &Self::dotOperand},
      {"linear", "register lane warp block", &Self::linear},
      {"generic_linear", "register lane warp block", &Self::linear},
      {"nvidia_mma", "versionMajor versionMinor warpsPerCTA instrShape" LAYOUTCHECK_CTA_FIELDS,
       &Self::nvidiaMma},
      {"amd_mfma",
       "version warpsPerCTA instrShape isTransposed tilesPerWarp elementBitWidth elementType "
       "versionMajor versionMinor" LAYOUTCHECK_CTA_FIELDS,
       &Self::amdMfma},
      {"amd_wmma",
       "version isTranspose warpsPerCTA tilesPerWarp ctaLayout instrShape "
       "rank" LAYOUTCHECK_CTA_FIELDS,
       &Self::amdWmma},
      {"swizzled_shared", "vec perPhase maxPhase order" LAYOUTCHECK_CTA_FIELDS,
       &Self::swizzled<SwizzledSharedEncoding>},
      {"amd_rotating_shared", "vec perPhase maxPhase order" LAYOUTCHECK_CTA_FIELDS,
       &Self::swizzled<AmdRotatingSharedEncoding>},
      {"shared", "vec perPhase maxPhase order hasLeadingOffset" LAYOUTCHECK_CTA_FIELDS,
       &Self::oldShared},
      {"nvmma_shared",
       "swizzlingByteWidth transposed elementBitWidth fp4Padded rank" LAYOUTCHECK_CTA_FIELDS,
       &Self::nvmmaShared},
      {"shared_linear", "offset block", &Self::sharedLinear},
      {"padded_shared", "offset block order shape" LAYOUTCHECK_CTA_FIELDS, &Self::paddedShared},
      {"partitioned_shared", "numPartitions numGroups partitionDim partitionLayout",
       &Self::partitionedShared},
  };
  return kKinds;
}

#undef LAYOUTCHECK_CTA_FIELDS

}  // namespace

Encoding parseEncoding(std::string_view text, const AttributeScope& scope) {
  return AttributeParser(text, scope).whole();
}

TritonRelease parseTritonRelease(std::string_view text) {
  for (int minor = TritonRelease::kOldest; minor <= TritonRelease::kNewest; ++minor) {
    const std::string name = fmt::format("3.{}", minor);
    if (text == name || text.starts_with(name + '.')) return {minor};
  }
  throw Error(fmt::format("'{}' is not one of the Triton releases 3.{} to 3.{}", text,
                          TritonRelease::kOldest, TritonRelease::kNewest));
}

}  // namespace layoutcheck
