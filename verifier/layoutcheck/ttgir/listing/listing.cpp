#include <layoutcheck/ttgir/listing.h>

#include <layoutcheck/ttgir/read/parser.h>

#include <charconv>
#include <utility>

namespace layoutcheck::ttgir {
namespace {

int numberIn(std::string_view digits) {
  int number = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), number);
  return number;
}

class Lister {
 public:
  explicit Lister(const Section& section)
      : section_(section), module_(parseModule(*section.source, section)) {
    requireOps(module_, section);
  }

  Listing list() {
    Listing listing{.values = static_cast<int>(module_.values.size())};
    for (const Block& block : module_.blocks)
      listing.blocks.push_back({{block.arguments.begin(), block.arguments.end()}, {}});
    for (int index = 0; index < std::ssize(module_.ops); ++index) {
      const Operation& op = module_.ops[index];
      listing.ops.push_back(listed(op));
      if (op.block != kNoIndex) listing.blocks[op.block].ops.push_back(index);
      if (isFunction(op)) {
        listing.functions[functionName(op)] = index;
      } else if (!op.generic) {
        readHead(index, listing.ops.back());
      }
    }
    return listing;
  }

 private:
  std::string typeText(const Token& type) const {
    const Token* defined = module_.aliases.find(type.text);
    return defined != nullptr ? typeText(*defined) : std::string(type.text);
  }

  Listing::Op listed(const Operation& op) {
    Listing::Op plain{.name = canonicalName(op.name), .generic = op.generic};
    for (const Index operand : op.operands) plain.operands.push_back({operand});
    plain.results.assign(op.results.begin(), op.results.end());
    for (const Index region : op.regions) plain.regions.push_back(module_.regions[region].entry);
    for (const Successor& next : op.successors)
      plain.successors.push_back({next.block, {next.operands.begin(), next.operands.end()}});
    for (const auto& [name, value] : op.attributes)
      plain.attributes.emplace_back(name, unescape(value.text));
    for (const Token& type : op.inputs) plain.inputs.push_back(typeText(type));
    for (const Token& type : op.outputs) plain.outputs.push_back(typeText(type));
    plain.place = {module_.source->name(), op.start.line};
    if (const auto line = module_.aliases.sourceLine(op.loc))
      plain.source = {unescape(line->file), numberIn(line->line), numberIn(line->column)};
    return plain;
  }

  /// What the parser passes over, between an op's name and its signature or first region.
  void readHead(int index, Listing::Op& plain) const {
    const Operation& op = module_.ops[index];
    const char* const start = op.name.data() + op.name.size();
    const char* const end = index + 1 < std::ssize(module_.ops)
                                ? module_.ops[index + 1].start.text.data()
                                : section_.text.data() + section_.text.size();
    if (!op.regions.empty() || !op.successors.empty()) return;
    Lexer lexer(*module_.source, {start, end}, op.start.line);
    std::size_t operand = 0;
    std::string_view keyword;
    const char* endOfLiteral = nullptr;
    for (int braces = 0, lists = 0, list = -1; braces >= 0;) {
      const Token token = lexer.next();
      if (token.kind == TokenKind::End) break;
      braces += token.is('{') - token.is('}');
      if (braces != 0) continue;
      if (token.is(':') || token.kind == TokenKind::Loc || token.kind == TokenKind::Label) break;
      if (token.is('[') || token.is(']')) list = token.is('[') ? lists++ : -1;
      if (token.kind == TokenKind::Word) keyword = token.text;
      if (token.kind == TokenKind::Value && operand < plain.operands.size()) {
        plain.operands[operand].keyword = std::exchange(keyword, {});
        plain.operands[operand++].list = list;
      }
      // The lexer cuts 1.5e+00 at its sign.
      const bool continues =
          token.text.data() == endOfLiteral && (token.is('+') || token.kind == TokenKind::Number);
      if (continues) {
        plain.literals.back() += token.text;
      } else if (token.kind == TokenKind::Number || token.kind == TokenKind::String ||
                 token.kind == TokenKind::Attribute) {
        plain.literals.push_back(unescape(token.text));
      } else {
        continue;
      }
      endOfLiteral = token.text.data() + token.text.size();
    }
  }

  const Section& section_;
  Module module_;
};

}  // namespace

const std::string* Listing::Op::attribute(std::string_view key) const {
  for (const auto& [given, value] : attributes)
    if (given == key) return &value;
  return nullptr;
}

std::vector<Stage> stagesOf(const Source& source) {
  std::vector<Stage> stages;
  for (const Section& section : splitSections(source)) {
    if (section.unread.empty())
      stages.push_back({section.text, section.after, section.before, section.line,
                        [section] { return Lister(section).list(); }});
  }
  return stages;
}

}  // namespace layoutcheck::ttgir
