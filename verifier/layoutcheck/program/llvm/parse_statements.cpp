// Instructions and constant expressions, and the types of their results.
#include <layoutcheck/program/llvm/parser.h>

#include <fmt/format.h>

namespace layoutcheck::program::llvm {

bool isCast(std::string_view opcode) {
  constexpr std::string_view kCasts[] = {
      "trunc",  "zext",   "sext",     "fptrunc",   "fpext",    "fptoui",  "fptosi",
      "uitofp", "sitofp", "ptrtoint", "ptrtoaddr", "inttoptr", "bitcast", "addrspacecast"};
  return std::ranges::count(kCasts, opcode) != 0;
}

bool isBinary(std::string_view opcode) {
  constexpr std::string_view kBinaries[] = {"add",  "sub",  "mul",  "udiv", "sdiv", "urem",
                                            "srem", "shl",  "lshr", "ashr", "and",  "or",
                                            "xor",  "fadd", "fsub", "fmul", "fdiv", "frem"};
  return std::ranges::count(kBinaries, opcode) != 0;
}

bool Parser::continues(Statement& statement) {
  while (in_.accept(",")) {
    if (in_.accept("align")) {
      statement.alignment = parseAlignment();
    } else if (in_.at("addrspace")) {
      statement.type = module_.types.pointer(parseAddressSpace());
    } else if (in_.at(Kind::Metadata)) {
      const std::string_view key = in_.take().text;
      const std::string_view node = in_.expect(Kind::Metadata, "metadata").text;
      if (in_.at("(") || in_.at("{")) in_.skip();
      if (key == "dbg") statement.location = node;
      if (key == "mmra") statement.relaxation = node;
      if (key == "alias.scope") statement.aliasScope = node;
    } else {
      return true;
    }
  }
  return false;
}

void Parser::parseOperands(Statement& statement, int count) {
  for (int i = 0; i < count; ++i) {
    if (i > 0) in_.expect(",");
    statement.operands.push_back(parseOperand());
  }
}

void Parser::parseLabel(Statement& statement) {
  in_.expect("label");
  statement.blocks.push_back(labels_.use(in_.expect(Kind::Local, "a block")));
}

void Parser::parseSwitch(Statement& statement) {
  parseOperands(statement, 1);
  in_.expect(",");
  parseLabel(statement);
  in_.expect("[");
  while (!in_.accept("]")) {
    statement.operands.push_back(parseValue(parseType()));
    if (statement.operands.back().type != statement.operands[0].type)
      in_.fail(statement.operands.back().position, "a case has the type of its switch");
    in_.expect(",");
    parseLabel(statement);
  }
}

void Parser::parsePhi(Statement& statement) {
  statement.type = parseType();
  do {
    in_.expect("[");
    statement.operands.push_back(parseValue(statement.type));
    in_.expect(",");
    statement.blocks.push_back(labels_.use(in_.expect(Kind::Local, "a block")));
    in_.expect("]");
  } while (continues(statement));
}

void Parser::parseIndices(Statement& statement) {
  const Type* part = statement.operands[0].type;
  while (continues(statement)) {
    if (!part->isAggregate()) in_.fail(in_.peek().position, part->text() + " has no fields");
    statement.indices.push_back(in_.takeCount("an index", part->count - 1));
    part = &part->part(statement.indices.back());
  }
  if (statement.opcode == "insertvalue" && statement.operands[1].type != part)
    in_.fail(statement.operands[1].position, "that field has the type " + part->text());
  statement.type = statement.opcode == "insertvalue" ? statement.operands[0].type : part;
}

/// A load, a store or an atomic. A fence has only the end of one.
void Parser::parseAccess(Statement& statement) {
  const std::string_view opcode = statement.opcode;
  if (opcode == "load") {
    statement.type = parseType();
    in_.expect(",");
  }
  parseOperands(statement, opcode == "fence"     ? 0
                           : opcode == "load"    ? 1
                           : opcode == "cmpxchg" ? 3
                                                 : 2);
  if (opcode == "atomicrmw") statement.type = statement.operands[1].type;
  if (opcode == "cmpxchg")
    statement.type =
        module_.types.structure({statement.operands[1].type, module_.types.integer(1)}, false);
  if (in_.accept("syncscope")) {
    in_.expect("(");
    statement.scope = in_.expect(Kind::String, "a scope").text;
    in_.expect(")");
  }
  while (in_.at("unordered") || in_.at("monotonic") || in_.at("acquire") || in_.at("release") ||
         in_.at("acq_rel") || in_.at("seq_cst"))
    statement.keywords.push_back(in_.take().text);
}

void Parser::parseCall(Statement& statement) {
  statement.type = parseType();
  if (in_.accept("asm")) {
    while (in_.at(Kind::Word)) statement.keywords.push_back(in_.take().text);
    statement.assembly = in_.expect(Kind::String, "the assembly").text;
    in_.expect(",");
    statement.constraints = in_.expect(Kind::String, "the constraints").text;
  } else if (const Operand callee = parseValue(module_.types.pointer(kFlat));
             callee.kind == Operand::Kind::Global) {
    statement.callee = callee.name;
  }
  in_.expect("(");
  while (!in_.accept(")")) {
    if (!statement.operands.empty()) in_.expect(",");
    if (in_.accept("metadata")) {
      while (!in_.at(",") && !in_.at(")")) in_.skip();
      statement.operands.push_back({.type = module_.types.other()});
      continue;
    }
    Argument argument{.type = parseType()};
    parseParameterAttributes(argument);
    statement.operands.push_back(parseValue(argument.type));
    statement.operands.back().byValue = argument.byValue;
  }
  while (in_.onSameLine() && !in_.at(",") && !in_.at("}")) in_.skip();
}

/// What a constant expression can be too.
bool Parser::parseComputation(Statement& statement) {
  const std::string_view opcode = statement.opcode;
  std::vector<Operand>& operands = statement.operands;
  Types& types = module_.types;
  const auto require = [&](bool holds) {
    if (!holds) in_.fail(statement.position, fmt::format("these types do not fit '{}'", opcode));
  };
  if (isCast(opcode)) {
    parseOperands(statement, 1);
    in_.expect("to");
    statement.type = parseType();
    require(opcode == "bitcast" ? statement.type->bits == operands[0].type->bits
                                : statement.type->elements() == operands[0].type->elements());
  } else if (isBinary(opcode) || opcode == "icmp" || opcode == "fcmp") {
    parseOperands(statement, 1);
    in_.expect(",");
    // Only a constant expression, which is nested, repeats the type.
    operands.push_back(depth_ > 0 ? parseOperand() : parseValue(operands[0].type));
    require(operands[0].type == operands[1].type);
    statement.type =
        isBinary(opcode) ? operands[0].type : types.shapedAs(*operands[0].type, types.integer(1));
  } else if (opcode == "select") {
    parseOperands(statement, 3);
    statement.type = operands[1].type;
    require(operands[2].type == statement.type &&
            (operands[0].type == types.integer(1) ||
             operands[0].type == types.shapedAs(*statement.type, types.integer(1))));
  } else if (opcode == "getelementptr") {
    statement.pointee = parseType();
    while (continues(statement)) {
      in_.accept("inrange");
      operands.push_back(parseOperand());
    }
    require(!operands.empty() && operands[0].type->element().is(Type::Kind::Pointer));
    statement.type = operands[0].type;
    for (const Operand& index : operands)
      if (index.type->is(Type::Kind::Vector))
        statement.type = types.shapedAs(*index.type, &statement.type->element());
  } else if (opcode == "fneg" || opcode == "freeze") {
    parseOperands(statement, 1);
    statement.type = operands[0].type;
  } else if (opcode == "extractelement" || opcode == "insertelement" || opcode == "shufflevector") {
    parseOperands(statement, opcode == "extractelement" ? 2 : 3);
    const Type* vector = operands[0].type;
    require(vector->is(Type::Kind::Vector) &&
            (opcode == "extractelement" ||
             operands[1].type == (opcode == "insertelement" ? &vector->element() : vector)));
    statement.type = opcode == "insertelement"
                         ? vector
                         : types.shapedAs(*operands.back().type, &vector->element());
  } else {
    return false;
  }
  return true;
}

bool Parser::parseOperation(Statement& statement) {
  const std::string_view opcode = statement.opcode;
  if (opcode == "unreachable") return true;
  if (opcode == "fence") {
    parseAccess(statement);
    return true;
  }
  while (in_.onSameLine() && in_.at(Kind::Word) && !atType()) {
    statement.keywords.push_back(in_.take().text);
    if (in_.at("(")) in_.skip();
  }
  if (opcode == "load" || opcode == "store" || opcode == "atomicrmw" || opcode == "cmpxchg") {
    parseAccess(statement);
  } else if (opcode == "call") {
    parseKeywords();
    parseCall(statement);
  } else if (opcode == "phi") {
    parsePhi(statement);
  } else if (opcode == "alloca") {
    statement.pointee = parseType();
    statement.type = module_.types.pointer(kFlat);
    if (continues(statement)) parseOperands(statement, 1);
  } else if (opcode == "extractvalue" || opcode == "insertvalue") {
    parseOperands(statement, opcode == "insertvalue" ? 2 : 1);
    parseIndices(statement);
  } else if (opcode == "ret") {
    if (!in_.accept("void")) parseOperands(statement, 1);
  } else if (opcode == "switch") {
    parseSwitch(statement);
  } else if (opcode == "br") {
    if (in_.accept("i1")) {
      statement.operands.push_back(parseValue(module_.types.integer(1)));
      in_.expect(",");
      parseLabel(statement);
      in_.expect(",");
    }
    parseLabel(statement);
  } else {
    return parseComputation(statement);
  }
  return true;
}

Statement Parser::parseExpression() {
  Statement statement{.position = in_.peek().position};
  statement.opcode = in_.take().text;
  while (in_.at(Kind::Word)) {
    statement.keywords.push_back(in_.take().text);
    if (statement.keywords.back() == "inrange") in_.skip();
  }
  in_.expect("(");
  parseComputation(statement);
  in_.expect(")");
  return statement;
}

Statement Parser::parseStatement() {
  Statement statement{.type = module_.types.other(), .position = in_.peek().position};
  if (in_.at(Kind::Local)) {
    statement.result = define(values_, in_.take());
    in_.expect("=");
  }
  if (in_.at("tail") || in_.at("musttail") || in_.at("notail")) in_.take();
  statement.opcode = in_.expect(Kind::Word, "an instruction").text;
  if (!parseOperation(statement)) {
    in_.skipLine();
    return statement;
  }
  if (continues(statement)) in_.expected("metadata");
  if (statement.result == Statement::kNoResult &&
      (!statement.type->is(Type::Kind::Other) || statement.opcode == "alloca"))
    statement.result = define(values_, {.position = statement.position});
  return statement;
}

}  // namespace layoutcheck::program::llvm
