// The Terms of accumulators. Each list becomes a Row once, however many accumulators share it.
#include <layoutcheck/support/error.h>
#include <layoutcheck/tensors/terms/value_terms.h>

#include <algorithm>

namespace layoutcheck::tensors {

namespace {

[[noreturn]] void refuseMixedProduct() {
  throw Undecided{"An accumulator takes products of both floats and integers."};
}

}  // namespace

Term ValueTerms::elementAt(const Codes& codes, int index, Scalar type) {
  const int width = program::bitsOf(type), at = index * width;
  const auto code = [&](int i) { return codes[at / 16 + i]; };
  if (width == 16) return read(pack(code(0)), type);
  if (width == 32) return read(pack(code(0), code(1)), type);
  return readBits({pack(code(0), code(1)), pack(code(2), code(3))}, at % 16, type);
}

void ValueTerms::appendElements(const Vector& vector, std::vector<Term>& entries) {
  const int width = program::bitsOf(vector.type);
  const std::size_t start = entries.size();
  entries.resize(start + vector.size());
  Term* next = entries.data() + start;
  if (width > 16 || 16 % width != 0) {
    for (int i = 0; i < vector.size(); ++i) *next++ = elementAt(vector.codes, i, vector.type);
  } else {
    const int each = 16 / width;
    for (int i = 0; i < vector.codes.count; ++i) {
      const Code code = vector.codes[i];
      if (isInput(code) && code - buffer_.firstCode >= buffer_.codes) findBuffer(code);
      if (isInput(code) && buffer_.free && buffer_.type == vector.type) {
        const Form first = buffer_.firstForm + (code - buffer_.firstCode) * each;
        for (int k = 0; k < each; ++k) *next++ = {kOne, first + k};
      } else {
        for (int k = 0; k < each; ++k) *next++ = elementAt(vector.codes, i * each + k, vector.type);
      }
    }
  }
  if (vector.kind == VectorKind::Sparse) expandSparse(vector, entries);
  for (int block = 0; block < vector.scales.count; ++block) {
    const Term scale = read(pack(vector.scales[block]), vector.scaleType);
    const std::size_t length = vector.denseSize() / vector.scales.count;
    for (Term& entry : std::span(entries).subspan(start + block * length, length))
      entry = algebra_.multiply(entry, scale);
  }
}

void ValueTerms::expandSparse(const Vector& vector, std::vector<Term>& entries) {
  const std::size_t start = entries.size() - vector.size();
  const std::vector<Term> stored(entries.begin() + static_cast<std::ptrdiff_t>(start),
                                 entries.end());
  entries.resize(start);
  Term metadata;
  for (int i = 0, group = -1; i < 2 * vector.size(); ++i) {
    const Vector::Choice choice = vector.choiceAt(i);
    if (choice.group / 4 >= vector.metadata.count) throw Undecided{"A sparse row lacks metadata."};
    if (std::exchange(group, choice.group) != choice.group)
      metadata = elementAt(vector.metadata, group, Scalar::U4);
    entries.push_back(algebra_.sparse(stored[choice.first],
                                      choice.second < 0 ? Term{} : stored[choice.second], metadata,
                                      choice.place));
  }
}

ValueTerms::TypedRow ValueTerms::rowOfItems(std::span<const Item> items) {
  std::vector<Term> entries;
  std::size_t floats = 0;

  for (const Item item : items) {
    if (item >= kNodeCodes) {
      entries.push_back(read(wholeWord(item), Scalar::F32));
      ++floats;
    } else {
      const Vector vector = graph_.vector(item);
      if (entries.empty()) entries.reserve(items.size() * vector.size());
      appendElements(vector, entries);
      floats += program::isFloat(vector.type) ? 1 : 0;
    }
  }
  patience_.spend(std::ssize(entries) / 8);
  if (floats != 0 && floats != items.size()) refuseMixedProduct();
  return {algebra_.row(entries), floats != 0};
}

ValueTerms::Stretch ValueTerms::extended(Stretch before, Item item) const {
  Stretch next{item, 0, 1, Scalar::F32};
  if (item < kNodeCodes) {
    const Vector vector = graph_.vector(item);
    const int width = program::bitsOf(vector.type), codes = std::max(width / 16, 1);
    if (vector.codes.stored != nullptr || vector.scales.count != 0 ||
        (width != 16 && vector.codes.step != 1))
      return {};
    next = {vector.codes.first, vector.codes.step * codes,
            static_cast<std::uint32_t>(vector.codes.count / codes), vector.type};
  }
  if (!isInput(next.first)) return {};
  if (before.first == 0) return next;
  if (before.units == 1) before.step = next.first - before.first;
  const bool continues = before.type == next.type &&
                         (next.units == 1 || next.step == before.step) &&
                         next.first == before.first + std::uint64_t{before.step} * before.units;
  return continues ? Stretch{before.first, before.step, before.units + next.units, next.type}
                   : Stretch{};
}

// Lists are visited in the order in which they were made, which is far quicker than along each.
std::optional<ValueTerms::TypedRow> ValueTerms::evenRowOf(ListId list) {
  for (auto id = static_cast<ListId>(stretches_.size()); id <= list; ++id) {
    const ListCell& cell = graph_.list(id);
    const bool even = id != 0 && (cell.before == 0 || stretches_[cell.before].first != 0);
    stretches_.push_back(even ? extended(stretches_[cell.before], cell.item) : Stretch{});
  }
  const auto [first, step, units, type] = stretches_[list];
  if (first == 0 || step == 0) return std::nullopt;
  if (first - buffer_.firstCode >= buffer_.codes) findBuffer(first);
  const std::int64_t start = first - buffer_.firstCode, width = program::bitsOf(type);
  if (!buffer_.free || buffer_.type != type ||
      start + std::int64_t{step} * (units - 1) >= buffer_.codes || start * 16 % width != 0 ||
      (width < 16 && 16 % width != 0))
    return std::nullopt;
  const auto form = static_cast<Form>(buffer_.firstForm + start * 16 / width);
  return TypedRow{width < 16 ? algebra_.evenRow(form, 1, units * 16 / width)
                             : algebra_.evenRow(form, step / (width / 16), units),
                  program::isFloat(type)};
}

ValueTerms::TypedRow ValueTerms::rowOfList(ListId list) {
  return algebra_.conditions.remember(lists_, list, [&] {
    if (const std::optional<TypedRow> even = evenRowOf(list)) return *even;
    std::vector<Item> items;
    graph_.appendItems(list, items);
    return rowOfItems(items);
  });
}

Term ValueTerms::accumulatorAs(Value accumulator, Scalar type, bool exact) {
  const TypedRow a = rowOfList(listOfA(accumulator)), b = rowOfList(listOfB(accumulator));
  if (a.isFloat != b.isFloat) refuseMixedProduct();
  return reinterpret(algebra_.dot(a.row, b.row), a.isFloat ? Scalar::F32 : Scalar::S32, type,
                     exact);
}

std::tuple<Row, Row, Value> ValueTerms::chainAt(const Node& node) {
  InlineVector<Item, 16> left, right;
  Value base = 0;
  for (const Node* at = &node; at != nullptr && at->label == node.label;
       at = privateNode(base, node.type())) {
    base = at->operands[0];
    left.push_back(static_cast<Item>(at->operands[1]));
    right.push_back(static_cast<Item>(at->operands[2]));
  }
  const auto row = [&](InlineVector<Item, 16>& items) {
    std::ranges::reverse(items);
    const std::uint32_t chain = chainItems_.intern({items.data(), items.size()});
    const TypedRow typed = algebra_.conditions.remember(
        chains_, chain, [&] { return rowOfItems(chainItems_[chain]); });
    if (typed.isFloat != program::isFloat(node.type())) refuseMixedProduct();
    return typed.row;
  };
  const Row first = row(left);
  return {first, row(right), base};
}

}  // namespace layoutcheck::tensors
