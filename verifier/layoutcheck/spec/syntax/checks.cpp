#include <layoutcheck/spec/syntax/checks.h>

#include <algorithm>
#include <array>

namespace layoutcheck::spec {
namespace {

// Of a plain name, or of a module's member, as in `lc.injective`.
bool callsClaimBuiltin(const Expr& expr) {
  if (expr.kind != ExprKind::Call) return false;
  const Expr& callee = expr.operand(0);
  const bool isGlobal = callee.kind == ExprKind::Name && callee.slot < 0;
  return (isGlobal || callee.kind == ExprKind::Attribute) && isClaimBuiltin(callee.name);
}

bool isFalseLiteral(const Expr& expr) {
  return (expr.kind == ExprKind::Bool || expr.kind == ExprKind::Number) && expr.number == 0;
}

template <class Predicate>
bool anyStatement(const Block& block, Predicate holds) {
  return std::ranges::any_of(block, [&](const Stmt* stmt) {
    return holds(*stmt) || std::ranges::any_of(stmt->blocks, [&](const Block& inner) {
             return anyStatement(inner, holds);
           });
  });
}

template <class Predicate>
bool anyReturn(const Code& code, Predicate holds) {
  if (code.result) return holds(*code.result);
  return anyStatement(code.body, [&](const Stmt& stmt) {
    return stmt.kind == StmtKind::Return && holds(*stmt.exprs[0]);
  });
}

// `assert False` marks a place that must not be reached.
bool isCheck(const Stmt& stmt) {
  return (stmt.kind == StmtKind::Assert && !isFalseLiteral(*stmt.exprs[0])) ||
         (stmt.kind == StmtKind::Evaluate && looksLikeClaim(*stmt.exprs[0]));
}

bool fails(const Stmt& stmt) {
  return stmt.kind == StmtKind::Raise ||
         (stmt.kind == StmtKind::Assert && isFalseLiteral(*stmt.exprs[0]));
}

// A loop that looks for a point at which to give up, which is `all` spelled out.
bool isSearch(const Stmt& stmt) {
  return stmt.kind == StmtKind::For && anyStatement(stmt.blocks[0], [](const Stmt& inner) {
           return fails(inner) ||
                  (inner.kind == StmtKind::Return && inner.exprs[0]->kind == ExprKind::Bool &&
                   isFalseLiteral(*inner.exprs[0]));
         });
}

bool hasRun(const Stmt& stmt, const Reached& reached) {
  return reached.contains(stmt.span.text.data());
}

void addMissed(const Block& block, const Reached& reached, std::vector<const Stmt*>& missed) {
  for (const Stmt* stmt : block) {
    if (isCheck(*stmt) && !hasRun(*stmt, reached)) missed.push_back(stmt);
    const std::size_t before = missed.size();
    const bool choseCase = std::ranges::any_of(
        stmt->blocks, [&](const Block& arm) { return reachedAnyCheck(arm, reached); });
    for (const Block& arm : stmt->blocks) {
      if (!choseCase || hasRun(*arm.front(), reached)) addMissed(arm, reached, missed);
    }
    if (missed.size() == before && isSearch(*stmt) && !hasRun(*stmt->blocks[0].front(), reached))
      missed.push_back(stmt);
  }
}

}  // namespace

bool isClaimBuiltin(std::string_view name) {
  constexpr std::array<std::string_view, 13> kClaims{
      "all",    "any",          "equal", "injective", "bijective", "covers",   "inverse",
      "matmul", "thread_local", "safe",  "computes",  "preserves", "describes"};
  return std::ranges::count(kClaims, name) > 0;
}

bool looksLikeClaim(const Expr& expr) {
  const auto isClaim = [](const Expr* part) { return looksLikeClaim(*part); };
  switch (expr.kind) {
    case ExprKind::Chain:
    case ExprKind::Not: return true;
    case ExprKind::Call: return callsClaimBuiltin(expr);
    // In `x < 4 and found.append(x)` the comparison is only a condition.
    case ExprKind::And:
    case ExprKind::Or: return isClaim(expr.operands[1]);
    case ExprKind::Conditional: return isClaim(expr.operands[1]) || isClaim(expr.operands[2]);
    case ExprKind::Tuple:
    case ExprKind::List: return std::ranges::any_of(expr.operands, isClaim);
    case ExprKind::Generator:
    case ExprKind::ListOf: return looksLikeClaim(*expr.code->result);
    default: return false;
  }
}

const Expr* alwaysTruePart(const Expr& condition) {
  // A long run of `and` or `or` nests to the left, so that side is walked without recursion.
  const Expr* part = &condition;
  for (; part->kind == ExprKind::And || part->kind == ExprKind::Or; part = part->operands[0]) {
    const Expr& right = part->operand(1);
    const bool isTrueNumber =
        (right.kind == ExprKind::Number && right.number != 0) || right.real != 0;
    const bool lacksComparison =
        part->kind == ExprKind::Or && isTrueNumber && part->operand(0).kind == ExprKind::Chain;
    if (const Expr* found = lacksComparison ? &right : alwaysTruePart(right)) return found;
  }
  const auto isStarred = [](const Expr* item) { return item->kind == ExprKind::Starred; };
  const bool isDisplay = part->kind == ExprKind::Tuple || part->kind == ExprKind::List;
  const bool isFilled = (isDisplay && !std::ranges::all_of(part->operands, isStarred)) ||
                        part->kind == ExprKind::Format ||
                        (part->kind == ExprKind::Text && !part->name.empty());
  return isFilled ? part : nullptr;
}

bool computesValue(const Code& code) {
  return anyReturn(code, [](const Expr& value) {
    return value.kind != ExprKind::None && value.kind != ExprKind::Bool;
  });
}

bool isTestFunction(const Code& code) {
  const bool computes = computesValue(code);
  const bool checks = anyStatement(code.body, isCheck);
  const bool takesNothing = code.defaults.empty() && !code.hasRest;
  const bool isNamedSo = code.name == "test" || code.name.starts_with("test_");
  // `assert all(...)` is also how a list of arguments is guarded.
  const auto statesClaim = [](const Stmt& stmt) {
    if (!isCheck(stmt) || !callsClaimBuiltin(*stmt.exprs[0])) return false;
    const std::string_view builtin = stmt.exprs[0]->operand(0).name;
    return stmt.kind == StmtKind::Evaluate || (builtin != "all" && builtin != "any");
  };
  if ((checks && !computes) || anyStatement(code.body, statesClaim)) return true;
  if (isNamedSo) return checks || !computes || anyReturn(code, looksLikeClaim);
  return takesNothing &&
         (anyReturn(code, callsClaimBuiltin) || (checks && anyReturn(code, looksLikeClaim)) ||
          (!computes && (anyStatement(code.body, isSearch) || anyStatement(code.body, fails))));
}

std::vector<const Stmt*> missedChecks(const Block& block, const Reached& reached) {
  std::vector<const Stmt*> missed;
  addMissed(block, reached, missed);
  return missed;
}

bool reachedAnyCheck(const Block& block, const Reached& reached) {
  return anyStatement(block, [&](const Stmt& stmt) {
    return (isCheck(stmt) && hasRun(stmt, reached)) ||
           (isSearch(stmt) && hasRun(*stmt.blocks[0].front(), reached));
  });
}

}  // namespace layoutcheck::spec
