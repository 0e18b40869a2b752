#include <layoutcheck/program/llvm/outline.h>

#include <numeric>
#include <ranges>

namespace layoutcheck::program::llvm {
namespace {

constexpr int kNone = Outline::kNowhere;

/// Each block comes before those that it leads to, unless that way leads back in a loop.
std::vector<int> reversePostorder(const Function& function) {
  std::vector<int> order;
  std::vector<bool> seen(function.blocks.size());
  seen[0] = true;
  for (std::vector<std::pair<int, std::size_t>> path = {{0, 0}}; !path.empty();) {
    auto& [block, taken] = path.back();
    const std::vector<int>& successors = function.blocks[block].back().blocks;
    if (taken == successors.size()) {
      order.push_back(block);
      path.pop_back();
    } else if (const int next = successors[successors.size() - ++taken]; !seen[next]) {
      seen[next] = true;
      path.emplace_back(next, 0);
    }
  }
  std::ranges::reverse(order);
  return order;
}

/// Loops are found innermost first, and each is then treated as its header alone (Tarjan 1974).
/// Blocks go by their rank in `blocks` here.
void orderBlocks(const Function& function, Outline& outline) {
  const std::vector<int> blocks = reversePostorder(function);
  const int count = static_cast<int>(blocks.size());
  std::vector<int> ranks(function.blocks.size());
  for (int rank = 0; rank < count; ++rank) ranks[blocks[rank]] = rank;
  std::vector<std::vector<int>> sources(count);
  for (int rank = 0; rank < count; ++rank)
    for (const int next : function.blocks[blocks[rank]].back().blocks)
      sources[ranks[next]].push_back(rank);

  std::vector<int> outermost(count);
  std::iota(outermost.begin(), outermost.end(), 0);
  const auto find = [&](int rank) {
    while (outermost[rank] != rank) rank = outermost[rank] = outermost[outermost[rank]];
    return rank;
  };
  std::vector<bool> isHeader(count);
  std::vector<std::vector<int>> members(count);
  for (int header = count - 1; header >= 0; --header) {
    std::vector<int> waiting = sources[header];
    std::erase_if(waiting, [&](int source) { return source < header; });
    isHeader[header] = !waiting.empty();
    while (!waiting.empty()) {
      const int member = find(waiting.back());
      waiting.pop_back();
      outline.irreducible = outline.irreducible || member < header;
      if (member <= header) continue;
      outermost[member] = header;
      members[header].push_back(member);
      waiting.insert(waiting.end(), sources[member].begin(), sources[member].end());
    }
    std::ranges::sort(members[header], std::greater{});
  }

  std::vector<Outline::Stop> waiting;
  for (int rank = count - 1; rank >= 0; --rank)
    if (outermost[rank] == rank) waiting.push_back({rank});
  outline.places.assign(function.blocks.size(), kNone);
  while (!waiting.empty()) {
    const auto [rank, endsLoop] = waiting.back();
    waiting.pop_back();
    if (!endsLoop) outline.places[blocks[rank]] = static_cast<int>(outline.order.size());
    outline.order.push_back({blocks[rank], endsLoop});
    if (endsLoop || !isHeader[rank]) continue;
    waiting.push_back({rank, true});
    for (const int member : members[rank]) waiting.push_back({member});
  }
}

void findUses(const Function& function, Outline& outline) {
  outline.definitions.resize(function.locals);
  outline.usedInOtherBlocks.resize(function.locals);
  std::vector<int> homes(function.locals);
  for (int block = 0; block < std::ssize(function.blocks); ++block)
    for (const Statement& statement : function.blocks[block])
      if (statement.result != Statement::kNoResult) {
        outline.definitions[statement.result] = &statement;
        homes[statement.result] = block;
      }
  for (int block = 0; block < std::ssize(function.blocks); ++block)
    for (const Statement& statement : function.blocks[block])
      for (const Operand& operand : statement.operands)
        if (operand.kind == Operand::Kind::Local && homes[operand.local] != block)
          outline.usedInOtherBlocks[operand.local] = true;
}

bool onlyCastsPointer(const Statement& statement) {
  return statement.opcode == "addrspacecast" || statement.opcode == "bitcast";
}

bool usesWholeVariable(const Statement& statement, std::size_t operand, const Type& variable) {
  if (statement.opcode == "load") return statement.type->bits == variable.bits;
  if (statement.opcode == "store")
    return operand == 1 && statement.operands[0].type->bits == variable.bits;
  return statement.callee.starts_with("llvm.lifetime.");
}

void findVariables(const Function& function, Outline& outline) {
  constexpr int kMostVariableBits = 2048;
  std::vector<int>& variables = outline.variables;
  variables.assign(function.locals, kNone);
  for (const Statement& statement : function.blocks[0])
    if (statement.opcode == "alloca" && statement.operands.empty() &&
        statement.pointee->bits <= kMostVariableBits)
      variables[statement.result] = statement.result;

  std::vector<bool> escapes(function.locals);
  const auto forEachUse = [&](auto visit) {
    for (const auto [block, endsLoop] : outline.order)
      for (const Statement& statement : function.blocks[block])
        for (std::size_t i = 0; !endsLoop && i < statement.operands.size(); ++i)
          if (const Operand& operand = statement.operands[i];
              operand.kind == Operand::Kind::Local && variables[operand.local] != kNone)
            visit(statement, i, variables[operand.local]);
  };
  forEachUse([&](const Statement& statement, std::size_t, int variable) {
    if (onlyCastsPointer(statement) && statement.result != Statement::kNoResult)
      variables[statement.result] = variable;
  });
  forEachUse([&](const Statement& statement, std::size_t operand, int variable) {
    if (!onlyCastsPointer(statement) &&
        !usesWholeVariable(statement, operand, *outline.definitions[variable]->pointee))
      escapes[variable] = true;
  });
  for (int& variable : variables)
    if (variable != kNone && escapes[variable]) variable = kNone;
}

}  // namespace

Outline::Outline(const Function& function) {
  orderBlocks(function, *this);
  findUses(function, *this);
  findVariables(function, *this);
}

}  // namespace layoutcheck::program::llvm
