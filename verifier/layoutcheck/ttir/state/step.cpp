#include <layoutcheck/ttir/state/interpreter.h>

#include <layoutcheck/machine/scalars.h>

#include <fmt/format.h>

#include <algorithm>

namespace layoutcheck::ttir {

const Datum& Step::operand(int i) const {
  require(i >= 0 && i < count(), "it lacks an operand");
  return strand.values[op.operands[i].value];
}

Data Step::operands(int first) const {
  Data data;
  for (int i = first; i < count(); ++i) data.push_back(operand(i));
  return data;
}

std::optional<Tensor> Step::named(std::string_view keyword) const {
  for (int i = 0; i < count(); ++i)
    if (op.operands[i].keyword == keyword) return tensor(i);
  return std::nullopt;
}

std::uint64_t Step::bitsOf(WideValue value, std::string_view use) const {
  if (tensors::isNumber(value.low | value.high)) return value.high << 32 | value.low;
  const auto low = in.store.knownBits(value.low), high = in.store.knownBits(value.high);
  if (low && high) return std::uint64_t{*high} << 32 | *low;
  for (const Value word : {value.low, value.high})
    if (const tensors::Code taint = in.store.taintOf(word))
      refuseTaint(taint, fmt::format("computes {}", use));
  refuseData(fmt::format("computes {}", use));
}

void Step::refuseData(std::string_view use) const {
  throw machine::Note{sentence(fmt::format("{} from data", use)) +
                          "\nGive the tensors that hold indices, lengths or masks their values.",
                      site()};
}

std::int64_t Step::integer(const Tensor& scalar, std::string_view use) const {
  require(scalar.size() == 1 && !isFloat(scalar.element().type), "it needs one integer");
  const std::uint64_t bits = bitsOf(scalar[0], use);
  return scalar.element().bits() == 1 ? static_cast<std::int64_t>(bits)
                                      : signedValue(bits, scalar.element().bits());
}

Shape Step::integers(int first, std::size_t count, std::string_view use) const {
  Shape all;
  while (all.size() < count) all.push_back(integer(first++, use));
  return all;
}

void Step::give(Datum result, std::size_t which) {
  if (which < op.results.size()) strand.values[op.results[which]] = std::move(result);
}

void Step::giveAll(Data results) {
  require(results.size() == op.results.size(), "it gets another number of results than it names");
  for (std::size_t i = 0; i < results.size(); ++i) give(std::move(results[i]), i);
}

const Type& Step::resultType() const {
  require(!inputTypes().empty() || !outputTypes().empty(), "it lacks a type");
  const Type& type = outputTypes().empty() ? inputTypes().back() : outputTypes().front();
  if (type.kind == Type::Kind::Other) unmodelled(fmt::format("the type {}", type.text));
  return type;
}

bool Step::has(std::string_view attribute) const {
  const std::string* value = op.attribute(attribute);
  return value != nullptr && *value != "false";
}

Shape Step::numbers(std::string_view attribute) const {
  const std::string* value = op.attribute(attribute);
  if (value == nullptr) value = op.attribute("[]");
  return value == nullptr ? Shape{} : integersIn(*value);
}

std::int64_t Step::number(std::string_view attribute, std::optional<std::int64_t> otherwise) const {
  const std::string* value = op.attribute(attribute);
  if (value == nullptr && otherwise) return *otherwise;
  if (value == nullptr && !op.literals.empty()) value = &op.literals[0];
  const Shape found = value == nullptr ? Shape{} : integersIn(*value);
  if (found.size() != 1) malformed(fmt::format("it lacks the integer '{}'", attribute));
  return found[0];
}

std::optional<std::size_t> Step::choose(std::string_view attribute,
                                        std::span<const std::string_view> names) const {
  const auto placeOf = [&](std::string_view name) -> std::optional<std::size_t> {
    const auto found = std::ranges::find(names, name);
    return found == names.end() ? std::nullopt : std::optional(found - names.begin());
  };
  if (const std::string* value = op.attribute(attribute)) {
    if (const auto place = placeOf(*value)) return place;
    const Shape given = integersIn(*value);
    if (given.size() != 1 || value->front() > '9' || given[0] < 0 || given[0] >= std::ssize(names))
      unmodelled(fmt::format("'{}' with {} = {}", op.name, attribute, *value));
    return given[0];
  }
  for (const auto& [name, value] : op.attributes)
    if (const auto place = placeOf(name); place && name == value) return place;
  return std::nullopt;
}

int Step::axis(int rank) const {
  const std::int64_t given = number("axis");
  require(given >= 0 && given < rank, "its axis is out of range");
  return static_cast<int>(given);
}

int Step::region(std::size_t which) const {
  require(which < op.regions.size(), "it lacks a region");
  return op.regions[which];
}

WideValue Step::tainted(Scalar type, tensors::Code kind, std::string_view what) const {
  const auto [known, isNew] =
      in.originCodes_.try_emplace({index, what}, static_cast<tensors::Code>(in.origins_.size()));
  if (isNew) in.origins_.push_back(known->first);
  const Value word = tensors::pack(kind + known->second, kind + known->second);
  const int bits = program::bitsOf(type);
  return {machine::extractBits(in.store, word, 0, std::min(bits, 32)), bits == 64 ? word : 0};
}

WideValue Step::undefined(Scalar type, std::string_view what) const {
  return tainted(type, tensors::kUndefinedCodes, what);
}

WideValue Step::unknowable(Scalar type, std::string_view what) const {
  return tainted(type, tensors::kUnknownCodes, what);
}

int Step::choice(std::string_view what) const {
  if (!in.run.freedom) in.run.freedom = {std::string(what), site()};
  return in.options.choice;
}

std::string Step::sentence(std::string_view what) const {
  return fmt::format("At line {}, program {} {}.", site().best().line, in.programName(in.program),
                     what);
}

void Step::fail(machine::FaultKind kind, std::string_view what) const {
  throw machine::Fault{kind, sentence(what), {site()}};
}

void Step::refuseTaint(tensors::Code taint, std::string_view use,
                       std::optional<machine::ElementAt> element) const {
  const Interpreter::Origin& origin = in.origins_[taint % tensors::kOrigins];
  std::vector<program::Site> sites{site()};
  std::string from(origin.what);
  if (origin.op >= 0) {
    sites.push_back(in.siteOf(origin.op));
    from += fmt::format(", at line {}", sites[1].best().line);
  }
  if (!tensors::isUndefined(taint))
    throw machine::Note{
        sentence(fmt::format("{} that depends on {}", use, from)) + " That is not modelled.",
        site()};
  throw machine::Fault{machine::FaultKind::Uninitialised,
                       fmt::format("{}\nIt comes from {}.",
                                   sentence(fmt::format("{} that is undefined", use)), from),
                       sites, element};
}

void Step::unmodelled(std::string_view what) const {
  throw machine::Note{
      fmt::format("The source has {}, which is not modelled.",
                  what.empty() ? fmt::format("the op '{}'", op.name) : std::string(what)),
      site()};
}

void Step::malformed(std::string_view why) const {
  throw Error(op.place, fmt::format("this {} is malformed: {}", op.name, why));
}

}  // namespace layoutcheck::ttir
