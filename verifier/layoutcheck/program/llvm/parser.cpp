// What stands at the top of a module: variables, functions and attributes.
#include <layoutcheck/program/llvm/parser.h>

#include <fmt/format.h>

#include <charconv>
#include <map>
#include <utility>

namespace layoutcheck::program::llvm {
namespace {

constexpr int kMostNesting = 200;

bool leavesBlock(std::string_view opcode) {
  return opcode == "br" || opcode == "ret" || opcode == "switch" || opcode == "unreachable" ||
         opcode == "indirectbr" || opcode == "invoke" || opcode == "callbr" || opcode == "resume";
}

/// LLVM drops the source line of a load that it hoists. It takes that of its first reader.
void placeHoistedLoads(Function& function) {
  std::map<int, Statement*> unplaced;
  for (Block& block : function.blocks) {
    for (Statement& statement : block) {
      if (statement.location.empty()) {
        if (statement.opcode == "load") unplaced[statement.result] = &statement;
        continue;
      }
      for (const Operand& operand : statement.operands) {
        if (operand.kind != Operand::Kind::Local) continue;
        if (const auto load = unplaced.extract(operand.local))
          load.mapped()->location = statement.location;
      }
    }
  }
}

}  // namespace

Parser::Nesting::Nesting(Parser& parser) : parser_(parser) {
  if (++parser.depth_ > kMostNesting)
    parser.in_.fail(parser.in_.peek().position,
                    fmt::format("this is nested over {} deep", kMostNesting));
}

int Parser::Names::use(const Token& name) {
  const auto [entry, isNew] = numbers.try_emplace(name.text, entries.size());
  if (isNew) entries.push_back({name});
  return entry->second;
}

/// An empty name takes the next number.
int Parser::define(Names& names, Token name) {
  if (name.text.empty()) name.text = numberTexts_.emplace_back(std::to_string(nextNumber_));
  std::int32_t number = 0;
  if (const auto [end, error] = std::from_chars(name.text.begin(), name.text.end(), number);
      error == std::errc{} && end == name.text.end())
    nextNumber_ = std::int64_t{number} + 1;
  const int index = names.use(name);
  if (std::exchange(names.entries[index].defined, true))
    in_.fail(name.position, fmt::format("%{:.40} is defined twice", name.text));
  return index;
}

void Parser::requireDefined(const Names& names, std::string_view what) const {
  for (const auto& [use, defined] : names.entries)
    if (!defined)
      in_.fail(use.position, fmt::format("this function has no {} %{:.40}", what, use.text));
}

/// A type may be used before the line that defines it.
void Parser::findNamedTypes() {
  const std::string_view text = source_.text();
  for (Position start; start.offset < text.size(); ++start.line) {
    const std::size_t end = std::min(text.find('\n', start.offset), text.size());
    const std::string_view line = text.substr(start.offset, end - start.offset);
    if (line.find(" type ") != std::string_view::npos) {
      Scanner in(source_, start);
      if (const Token name = in.take(); name.kind == Kind::Local &&
                                        name.position.line == start.line && in.accept("=") &&
                                        in.accept("type"))
        namedTypes_[name.text] = {in.peek().position};
    }
    start.offset = end + 1;
  }
}

Module Parser::parseModule() && {
  findNamedTypes();
  while (!in_.at(Kind::End)) {
    if (in_.at("define") || in_.at("declare")) {
      parseFunction(in_.take().text == "define");
    } else if (in_.at(Kind::Global)) {
      parseGlobal();
    } else if (in_.accept("attributes")) {
      Attributes& group = attributeGroups_[in_.expect(Kind::Attributes, "a group such as #0").text];
      in_.expect("=");
      in_.expect("{");
      while (!in_.accept("}")) parseAttribute(group);
    } else if (in_.accept("target")) {
      const bool isTriple = in_.take().text == "triple";
      in_.expect("=");
      const Token value = in_.expect(Kind::String, "a string");
      if (isTriple) module_.triple = value;
    } else if (in_.at(Kind::Metadata) || in_.at(Kind::Local)) {
      const Token name = in_.take();
      in_.expect("=");
      if (name.kind == Kind::Metadata) module_.metadata[name.text] = in_.peek().position;
      if (name.kind == Kind::Local && !in_.at("type")) in_.expected("'type'");
      in_.skipLine();
    } else if (in_.accept("source_filename") || in_.accept("module") ||
               in_.accept("uselistorder") || in_.accept("uselistorder_bb") || in_.accept("^") ||
               (in_.peek().text.starts_with('$') && in_.accept(in_.peek().text))) {
      in_.skipLine();
    } else {
      in_.expected("a definition or a declaration of LLVM IR");
    }
  }
  for (auto& [name, function] : module_.functions)
    for (const std::string_view group : function.attributeGroups)
      if (!function.blocks.empty()) function.attributes.merge(Attributes(attributeGroups_[group]));
  return std::move(module_);
}

void Parser::parseAttribute(Attributes& attributes) {
  if (!in_.at(Kind::String)) return in_.skip();
  const std::string_view key = in_.take().text;
  attributes[key] = in_.accept("=") ? in_.expect(Kind::String, "a string").text : "";
}

void Parser::parseGlobal() {
  const Token name = in_.take();
  Global global{.name = name.text, .position = name.position};
  in_.expect("=");
  bool external = false;
  bool hostSets = false;
  while (!in_.at("global") && !in_.at("constant")) {
    if (!in_.onSameLine()) in_.expected("'global' or 'constant'");
    if (in_.accept("alias") || in_.accept("ifunc")) {
      for (; in_.onSameLine(); in_.skip())
        if (in_.at(Kind::Global)) module_.aliases[name.text] = in_.peek().text;
      return;
    }
    external = external || in_.at("external") || in_.at("extern_weak");
    hostSets = hostSets || in_.at("externally_initialized");
    if (in_.at("addrspace"))
      global.space = parseAddressSpace();
    else
      in_.skip();
  }
  global.constant = in_.take().text == "constant" && !hostSets;
  global.type = parseType();
  global.alignment = global.type->alignment;
  if (!external) global.initialiser = parseValue(global.type);
  while (in_.onSameLine())
    if (in_.accept("align"))
      global.alignment = parseAlignment();
    else
      in_.skip();
  if (!module_.globals.emplace(name.text, std::move(global)).second)
    in_.fail(name.position, fmt::format("@{:.40} is defined twice", name.text));
}

void Parser::parseArguments(Function& function) {
  in_.expect("(");
  while (!in_.accept(")")) {
    if (!function.arguments.empty()) in_.expect(",");
    if (in_.accept("...")) continue;
    Argument& argument = function.arguments.emplace_back();
    argument.type = parseType();
    parseParameterAttributes(argument);
    const Token name = in_.at(Kind::Local) ? in_.take() : Token{.position = in_.peek().position};
    argument.name = name.text;
    define(values_, name);
  }
}

void Parser::parseFunction(bool defined) {
  values_ = labels_ = {};
  nextNumber_ = 0;
  Function function;
  while (in_.at(Kind::Metadata)) in_.take();
  function.isKernel = std::ranges::count(parseKeywords(), "amdgpu_kernel") != 0;
  function.type = parseType();
  const Token name = in_.expect(Kind::Global, "the function's name");
  function.name = name.text;
  function.position = name.position;
  parseArguments(function);
  while (defined ? !in_.at("{") : in_.onSameLine()) {
    if (in_.at(Kind::Attributes)) {
      function.attributeGroups.push_back(in_.take().text);
    } else if (in_.at(Kind::Metadata)) {
      const std::string_view key = in_.take().text;
      function.metadata[key] = in_.expect(Kind::Metadata, "metadata").text;
    } else {
      parseAttribute(function.attributes);
    }
  }
  if (defined) parseBlocks(function);
  placeHoistedLoads(function);
  if (!module_.functions.emplace(name.text, std::move(function)).second)
    in_.fail(name.position, fmt::format("@{:.40} is defined twice", name.text));
}

void Parser::parseBlocks(Function& function) {
  in_.expect("{");
  do {
    const int number =
        define(labels_, in_.at(Kind::Label) ? in_.take() : Token{.position = in_.peek().position});
    Block block;
    while (block.empty() || !leavesBlock(block.back().opcode)) {
      if (in_.at(Kind::Attributes)) {
        in_.take();
        in_.skip();
        continue;
      }
      Statement statement = parseStatement();
      if (statement.opcode == "phi" &&
          (number == 0 || (!block.empty() && block.back().opcode != "phi")))
        in_.fail(statement.position, "a phi stands at the start of a block that is not the first");
      block.push_back(std::move(statement));
    }
    function.blocks.resize(labels_.entries.size());
    function.blocks[number] = std::move(block);
    while (in_.accept("uselistorder")) in_.skipLine();
  } while (!in_.accept("}"));
  requireDefined(values_, "value");
  requireDefined(labels_, "block");
  function.locals = static_cast<int>(values_.entries.size());
}

Module parse(const Source& source) {
  if (source.text().starts_with("BC\xc0\xde"))
    throw Error({source.name()}, "this is LLVM's bitcode. Make text of it with llvm-dis");
  return Parser(source).parseModule();
}

}  // namespace layoutcheck::program::llvm
