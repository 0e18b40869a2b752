// The Terms of bits that were moved, masked or put together.
//
// An integer is the sum of its fields. A float is known if it is another float's bits in a new
// place, or if its sign and exponent are fixed: it is then linear in its fraction, which is how
// kernels turn small integers into floats.
#include <layoutcheck/support/error.h>
#include <layoutcheck/tensors/terms/value_terms.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

namespace layoutcheck::tensors {

using program::bitsOf;
using program::isFloat;

namespace {

constexpr int kMostNestedSelects = 6;

Scalar signedOf(int width) {
  return width > 32   ? Scalar::S64
         : width > 16 ? Scalar::S32
         : width > 8  ? Scalar::S16
         : width > 1  ? Scalar::S8
                      : Scalar::U1;
}

bool isSingle(Scalar type) { return type == Scalar::F32 || type == Scalar::TF32; }

bool isNodeOrigin(std::uint64_t origin) { return origin < kFirstInputForm; }

int exponentBitsOf(Scalar type) { return bitsOf(type) - 1 - formatOf(type).fractionBits; }

}  // namespace

void ValueTerms::findBuffer(Code code) {
  const BufferId id = algebra_.buffers().ownerOf(code);
  const Buffer& buffer = algebra_.buffers()[id];
  buffer_ = {id,
             algebra_.buffers().firstCode(id),
             static_cast<std::uint32_t>((buffer.bytes() + 15) / 16 * 8),
             algebra_.input(id, 0).form,
             buffer.type,
             isFree(buffer)};
}

void ValueTerms::appendSource(Bits& bits, Code source, Run place) {
  if (isTaint(source))
    throw Undecided{"An earlier launch leaves undefined values that this claim reads."};
  if (isNode(source)) {
    const Node& node = graph_.node(source);
    place.at += static_cast<int>(source % 2) * 16;
    place.origin = source & ~Code{1};
    if (node.kind() == NodeKind::HighWord) {
      place.origin = lowCode(node.operands[0]);
      place.at += 32;
    } else if (node.kind() == NodeKind::Accumulator) {
      place.origin = node.operands[0];
    }
    return bits.runs.push_back(place);
  }
  if (source - buffer_.firstCode >= buffer_.codes) findBuffer(source);
  const int width = bitsOf(buffer_.type);
  std::int64_t bit = std::int64_t{source - buffer_.firstCode} * 16 + place.at;
  while (place.count > 0) {
    Run run = place;
    run.origin = buffer_.firstForm + bit / width;
    run.at = static_cast<int>(bit % width);
    run.count = place.repeated ? place.count : std::min(place.count, width - run.at);
    bits.runs.push_back(run);
    bit += run.count;
    place.to += run.count;
    place.count -= run.count;
  }
}

void ValueTerms::append(Bits& bits, WideValue words, Run place) {
  const int end = place.at + (place.repeated ? 1 : place.count);
  for (int half = place.at / 16; 16 * half < end; ++half) {
    const int first = std::max(place.at - 16 * half, 0), last = std::min(end - 16 * half, 16);
    // The run for so many bits of this half, from bit i.
    const auto runAt = [&](int i, int count) {
      Run run = place;
      if (!place.repeated) run.to += 16 * half + i - place.at;
      if (!place.repeated) run.count = count;
      return run;
    };
    const Value word = half < 2 ? words.low : words.high;
    if (isAccumulator(word)) {
      Run run = runAt(first, last - first);
      run.origin = word;
      run.at = half % 2 * 16 + first;
      bits.runs.push_back(run);
      continue;
    }
    const Mix mix = graph_.mixOf(half % 2 == 0 ? lowCode(word) : highCode(word));
    const auto window = static_cast<std::uint32_t>(lowMask(last) & ~lowMask(first));
    const std::uint64_t ones = (place.inverted ? ~(mix.ones | mix.dataMask()) : mix.ones) & window;
    bits.ones |= (place.repeated && ones != 0 ? lowMask(place.count) : ones >> first)
                 << runAt(first, 0).to;
    for (const Piece& piece : mix.pieces()) {
      for (std::uint32_t mask = piece.mask & window; mask != 0;) {
        const int i = std::countr_zero(mask), count = std::countr_one(mask >> i);
        mask &= ~lowMask(i + count);
        Run run = runAt(i, count);
        run.at = piece.sourceBit(i);
        run.repeated = run.repeated || piece.repeated();
        run.inverted = run.inverted != piece.inverted();
        appendSource(bits, piece.source, run);
      }
    }
  }
}

std::optional<Term> ValueTerms::decoded(Value value, Scalar type) {
  const std::optional<Decoding> decoding = decoders_.of(value, type);
  if (!decoding) return std::nullopt;
  return algebra_.multiply(algebra_.exactly(decoding->factor),
                           readBits({pack(decoding->input)}, decoding->at, decoding->type));
}

Term ValueTerms::readBits(WideValue words, int at, Scalar type) {
  Bits bits;
  append(bits, words, {.at = at, .count = bitsOf(type)});
  return fromBits(std::move(bits), type);
}

Term ValueTerms::fromBits(Bits bits, Scalar type, int selects) {
  if (type == Scalar::UE4M3) return unsignedScale(fromBits(std::move(bits), Scalar::E4M3, selects));
  if (bits.runs.empty()) return literals_.read(type, bits.ones);
  std::ranges::sort(bits.runs, {}, &Run::to);
  Bits merged{.ones = bits.ones};
  for (const Run& run : bits.runs) {
    Run* last = merged.runs.empty() ? nullptr : &merged.runs.back();
    if (last != nullptr && last->origin == run.origin && last->to + last->count == run.to &&
        last->repeated == run.repeated && last->inverted == run.inverted &&
        run.at == last->at + (run.repeated ? 0 : last->count)) {
      last->count += run.count;
    } else {
      merged.runs.push_back(run);
    }
  }

  const Run& first = merged.runs[0];
  if (first.count == bitsOf(type) && first.at == 0 && !first.repeated && !first.inverted &&
      bitsOf(typeOf(first.origin)) == bitsOf(type))
    return originAs(first.origin, type, true);
  if (const std::optional<Term> chosen = throughSelect(merged, type, selects)) return *chosen;
  if (!isFloat(type)) return integerOfBits(merged, bitsOf(type), program::isSigned(type));
  if (const std::optional<Term> moved = movedFloat(merged, type)) return *moved;
  return algebra_.floatOf(integerOfBits(merged, bitsOf(type), false), type);
}

/// Bits of a choice are a choice of bits, which keeps the types of both sides in view.
std::optional<Term> ValueTerms::throughSelect(const Bits& bits, Scalar type, int selects) {
  const std::uint64_t origin = bits.runs[0].origin;
  if (!isNodeOrigin(origin) || selects == kMostNestedSelects ||
      std::ranges::count(bits.runs, origin, &Run::origin) != std::ssize(bits.runs))
    return std::nullopt;
  const Node& node = graph_.node(static_cast<Code>(origin));
  if (node.kind() != NodeKind::Arithmetic || node.opcode() != Opcode::Select ||
      bitsOf(node.type()) == 64)
    return std::nullopt;
  return chosenBy(node, read(node.operands[2], Scalar::U1), [&](Value side) {
    Bits chosen{.ones = bits.ones};
    for (const Run& run : bits.runs) append(chosen, {side}, run);
    return fromBits(std::move(chosen), type, selects + 1);
  });
}

Term ValueTerms::bitsOfLogic(Code code, int at, int count) {
  const Node& node = graph_.node(code);
  Terms bits;
  for (int i = at; i < at + count; ++i) {
    const Term bit = algebra_.conditions.remember(logicBits_, keyOf(code, i), [&] {
      if (depth_ == kDeepestRecursion) throw TooDeep{code, Scalar::U16, i};
      patience_.spend(4);
      ++depth_;
      const auto operand = [&](int which) {
        return readBits({node.operands[which]}, i, Scalar::U1);
      };
      const Term a = operand(0), b = operand(1), c = operand(2);
      --depth_;
      return algebra_.logic(node.table(), a, b, c);
    });
    bits.push_back(algebra_.shiftLeft(bit, i - at));
  }
  return algebra_.sum({bits.data(), bits.size()});
}

// Hashes and random numbers mix whole words, which are far cheaper to follow than their bits.
Term ValueTerms::wordOfLogic(Code code) {
  const Node& node = graph_.node(code);
  const std::uint8_t table = node.table();
  const auto isWide = [&](Value operand) {
    return std::popcount(graph_.mixOf(lowCode(operand)).dataMask()) >= 8;
  };
  if ((table != kAndTable && table != kOrTable && table != kXorTable) ||
      !isWide(node.operands[0]) || !isWide(node.operands[1]))
    return bitsOfLogic(code, 0, 16);
  std::uint64_t flipped = 0;  // by constants, which may come at any place in a chain of XORs
  const auto word = [&](Value operand) {
    Bits bits;
    append(bits, {operand}, {.count = 16});
    if (table == kXorTable) {
      flipped ^= std::exchange(bits.ones, 0);
      for (Run& run : bits.runs)
        if (std::exchange(run.inverted, false)) flipped ^= lowMask(run.count) << run.to;
    }
    return fromBits(std::move(bits), Scalar::U16);
  };
  const Term a = word(node.operands[0]), b = word(node.operands[1]);
  const Term all = algebra_.bitwiseWords(table == kAndTable  ? 0b1000
                                         : table == kOrTable ? 0b1110
                                                             : 0b0110,
                                         a, b);
  return flipped == 0 ? all
                      : algebra_.bitwiseWords(0b0110, all, algebra_.ofBits(Scalar::U16, flipped));
}

Term ValueTerms::integerOfBits(const Bits& bits, int width, bool isSigned) {
  const std::size_t count = bits.runs.size();
  const Run &top = bits.runs[count - 1],
            &below = bits.runs[count - std::min<std::size_t>(count, 2)];
  const bool extendsSign = count > 1 && !below.repeated && (top.repeated || top.count == 1) &&
                           top.origin == below.origin && top.inverted == below.inverted &&
                           top.at == below.at + below.count - 1 &&
                           top.to == below.to + below.count && top.to + top.count == width;
  if (extendsSign && !isSigned) return algebra_.lowBits(integerOfBits(bits, width, true), width);
  Terms fields{algebra_.ofBits(Scalar::U64, bits.ones)};
  if (isSigned && (bits.ones >> (width - 1) & 1) != 0)
    fields.push_back(algebra_.shiftLeft({kMinusOne}, width));
  for (const Run& run : std::span(bits.runs.data(), count - (extendsSign ? 1 : 0))) {
    const bool hasSign = extendsSign ? &run == &below : isSigned && run.to + run.count == width;
    const Scalar type = typeOf(run.origin);
    const Node* node = isNodeOrigin(run.origin) ? &graph_.node(Code(run.origin)) : nullptr;
    const bool isSelect = node != nullptr && node->opcode() == Opcode::Select;
    const int taken = run.repeated ? 1 : run.count;
    const bool fewOfLogic = node != nullptr && node->kind() == NodeKind::Logic && taken < 8;
    const Scalar as = isSelect ? signedOf(bitsOf(type)) : isFloat(type) ? Scalar::U64 : type;
    const auto allOnes = [&] {
      return hasSign ? Term{kMinusOne} : algebra_.ofBits(Scalar::U64, lowMask(run.count));
    };
    Term field = fewOfLogic ? bitsOfLogic(Code(run.origin), run.at, taken)
                            : algebra_.shiftRight(originAs(run.origin, as, false), run.at);
    field = run.repeated ? algebra_.multiply(algebra_.lowBits(field, 1), allOnes())
                         : algebra_.wrap(field, run.count, hasSign);
    fields.push_back(
        algebra_.shiftLeft(run.inverted ? algebra_.subtract(allOnes(), field) : field, run.to));
  }
  return algebra_.sum({fields.data(), fields.size()});
}

// With its point in the right place and zeros around it, a float's magnitude keeps its value but
// for the difference of the biases. That holds for subnormal numbers too.
std::optional<Term> ValueTerms::movedFloat(const Bits& bits, Scalar type) {
  const int signBit = bitsOf(type) - 1;
  Run magnitude = bits.runs[0];
  const Scalar source = typeOf(magnitude.origin);
  if (!isFloat(source) || source == Scalar::E8M0 || type == Scalar::E8M0 || magnitude.repeated ||
      magnitude.inverted || (bits.ones & lowMask(signBit)) != 0 || bits.runs.size() > 2)
    return std::nullopt;
  std::optional<Run> sign;
  if (bits.runs.size() == 2) {
    sign = bits.runs[1];
    if (sign->to != signBit) return std::nullopt;
  } else if (magnitude.to + magnitude.count > signBit) {
    --magnitude.count;
    sign = {magnitude.origin, magnitude.at + magnitude.count, 1};
  }
  const FloatFormat &from = formatOf(source), &to = formatOf(type);
  // Cutting an f32 down to a bf16 or a tf32 is a way to round it.
  const int cut = !isSingle(source) ? 0 : type == Scalar::BF16 ? 16 : type == Scalar::TF32 ? 13 : 0;
  const bool fits = exponentBitsOf(source) < exponentBitsOf(type) ||
                    (from.leastExponent == to.leastExponent &&
                     std::ilogb(from.largest) == std::ilogb(to.largest));
  if (!fits || magnitude.at > cut || magnitude.at + magnitude.count != bitsOf(source) - 1 ||
      magnitude.to - magnitude.at != to.fractionBits - from.fractionBits)
    return std::nullopt;
  // Where NaN takes the place of -0, a sign cannot be put on just any magnitude.
  if (std::isnan(program::numberOf(type, Value{1} << signBit)) && (sign || bits.ones != 0))
    return std::nullopt;

  Term x = originAs(magnitude.origin, source, true);
  if (!algebra_.isBounded(x) && from.leastExponent != to.leastExponent) return kNoNumberTerm;
  x = algebra_.shiftLeft(x, to.leastExponent - from.leastExponent);
  if (!sign)
    return algebra_.scaled(algebra_.absolute(x), bits.ones >> signBit != 0 ? kMinusOne : kOne);
  if (algebra_.factsOf(x).low >= 0) sign = pastClearSign(*sign, magnitude.origin);
  return withSign(x, *sign);
}

/// The bit that `sign` is, given that the float `positive` has no sign. If that is -0, the sign of
/// the result does not matter.
ValueTerms::Run ValueTerms::pastClearSign(Run sign, std::uint64_t positive) {
  if (!isNodeOrigin(sign.origin) || graph_.node(Code(sign.origin)).kind() != NodeKind::Logic)
    return sign;
  const Node& node = graph_.node(Code(sign.origin));
  std::optional<Run> data;
  std::array<std::uint64_t, 3> cases{};  // Bit 0 is with the data bit clear, and bit 1 with it set.
  for (int i = 0; i < 3; ++i) {
    Bits bit;
    append(bit, {node.operands[i]}, {.at = sign.at, .count = 1});
    if (bit.runs.empty()) {
      cases[i] = bit.ones * 3;
    } else if (bit.runs[0].origin == positive && bit.runs[0].at == bitsOf(typeOf(positive)) - 1) {
      cases[i] = bit.runs[0].inverted ? 3 : 0;
    } else if (std::exchange(data, bit.runs[0])) {
      return sign;
    } else {
      cases[i] = 2;
    }
  }
  const std::uint64_t results = logicOf(node.table(), cases[0], cases[1], cases[2]) & 3;
  if (results == 0 || results == 3) return sign;
  data->inverted = data->inverted != (sign.inverted != (results == 1));
  return *data;
}

/// The magnitude of x, made negative if the bit is set.
Term ValueTerms::withSign(Term x, Run sign) {
  const Scalar type = typeOf(sign.origin);
  if (isFloat(type) && type != Scalar::E8M0 && sign.at == bitsOf(type) - 1) {
    const Term owner = originAs(sign.origin, type, true);
    const Term like = x.form == owner.form ? owner : algebra_.absolute(owner);
    if (x.form == like.form && !like.isZero()) {
      Numbers& numbers = algebra_.numbers;
      const Number ratio =
          numbers.absolute(numbers.multiply(x.scale, numbers.reciprocal(like.scale)));
      return algebra_.scaled(owner, sign.inverted ? numbers.negate(ratio) : ratio);
    }
  }
  sign.to = 0;
  const Term size = algebra_.absolute(x);
  return algebra_.select(fromBits({{sign}}, Scalar::U1), algebra_.negate(size), size);
}

Scalar ValueTerms::typeOf(std::uint64_t origin) {
  if (isAccumulator(origin)) return rowOfList(listOfA(origin)).isFloat ? Scalar::F32 : Scalar::S32;
  if (isNodeOrigin(origin)) return graph_.node(static_cast<Code>(origin)).type();
  return algebra_.buffers()[algebra_.elementOf(static_cast<Form>(origin)).buffer].type;
}

Term ValueTerms::originAs(std::uint64_t origin, Scalar type, bool exact) {
  if (isAccumulator(origin)) return accumulatorAs(origin, type, exact);
  if (isNodeOrigin(origin)) return nodeAs(static_cast<Code>(origin), type, exact);
  const InputElement element = algebra_.elementOf(static_cast<Form>(origin));
  return reinterpret(memory_.before(element.buffer, element.offset), typeOf(origin), type, exact);
}

Term ValueTerms::reinterpret(Term term, Scalar from, Scalar to, bool exact) {
  if (to == Scalar::UE4M3) return unsignedScale(reinterpret(term, from, Scalar::E4M3, exact));
  if (from == Scalar::UE4M3) from = Scalar::E4M3;
  if (isFloat(from)) {
    if (from == to || (isSingle(from) && isSingle(to))) return term;
    term = algebra_.bitsOf(term, from);
  }
  if (isFloat(to)) return algebra_.floatOf(algebra_.lowBits(term, bitsOf(to)), to);
  return exact ? algebra_.wrap(term, bitsOf(to), program::isSigned(to)) : term;
}

Term ValueTerms::unsignedScale(Term x) {
  algebra_.require({Condition::Unsigned, x});
  return x;
}

}  // namespace layoutcheck::tensors
