#include <layoutcheck/engines/detail/smt.h>

#include <layoutcheck/engines/detail/affine.h>
#include <layoutcheck/engines/detail/alarm.h>

#include <z3++.h>

#include <algorithm>
#include <atomic>
#include <bitset>
#include <cctype>
#include <memory>

namespace layoutcheck::engines {

using logic::Node;
using logic::Op;
using logic::Term;

namespace {

/// Counts itself for as long as it lives.
class Counted {
 public:
  explicit Counted(std::atomic<unsigned>& count) : count_(count) { ++count_; }
  ~Counted() { --count_; }
  Counted(const Counted&) = delete;
  Counted& operator=(const Counted&) = delete;

 private:
  std::atomic<unsigned>& count_;
};

std::atomic<unsigned> contextCount{0};
std::atomic<unsigned> runningQueries{0};

struct CountedContext {
  Counted counted{contextCount};
  z3::context context;
};

// One a thread, made on first use: a context costs more than most claims.
thread_local std::unique_ptr<CountedContext> contextOfThread;

z3::context& threadContext() {
  if (!contextOfThread) contextOfThread = std::make_unique<CountedContext>();
  return contextOfThread->context;
}

// Z3 holds a limit against all that it has allocated in the process. So a query gets its share on
// top of what is in use, and all together get a share for each thread.
unsigned megabytesForQuery() {
  constexpr std::uint64_t kShare = 2048;
  const std::uint64_t inUse = Z3_get_estimated_alloc_size() >> 20;
  return static_cast<unsigned>(std::min(inUse + kShare, contextCount * kShare));
}

// Z3 4.8.12's move assignment never releases the old value, so this one copies.
void overwrite(z3::expr& target, const z3::expr& value) { target = value; }

// Translates a goal. Comparisons and connectives become formulas, and all else numbers.
class Translation {
 public:
  explicit Translation(const Term& goal)
      : context_(threadContext()), goal_(goal), nodes_(logic::nodesUnder(goal)), facts_(context_) {}
  virtual ~Translation() = default;
  Translation(const Translation&) = delete;
  Translation& operator=(const Translation&) = delete;

  virtual const char* logicName() const = 0;
  virtual z3::solver solver() const = 0;

  z3::expr query() {
    if (goal_.isConstant()) return context_.bool_val(!goal_.is(0));
    values_.assign(goal_.node()->id + 1, z3::expr(context_));
    for (const Node* node : nodes_) values_[node->id] = translate(*node);
    addLemmas();
    facts_.push_back(formula(*goal_.node()));
    return facts_.size() == 1 ? facts_[0] : z3::mk_and(facts_);
  }

  logic::Model read(const z3::model& found) const {
    logic::Model model(goal_.node() ? goal_.node()->graph->variables().size() : 0);
    for (const Node* variable : logic::variablesAmong(nodes_)) {
      model[variable->variable] =
          Integer::parse(Z3_get_numeral_string(context_, found.eval(values_[variable->id], true)));
    }
    return model;
  }

 protected:
  virtual z3::expr number(const Node& node) = 0;
  virtual z3::expr compare(Op op, const Node& a, const Node& b) = 0;
  virtual z3::expr isOne(const z3::expr& value) = 0;
  virtual void addLemmas() {}

  virtual z3::expr translate(const Node& node) {
    if (node.op == Op::Less || node.op == Op::Equal)
      return compare(node.op, node.operand(0), node.operand(1));
    if (!node.isConnective()) return number(node);
    const z3::expr a = formula(node.operand(0));
    if (node.op == Op::Not) return !a;
    const z3::expr b = formula(node.operand(1));
    if (node.op == Op::Select) return z3::ite(a, b, formula(node.operand(2)));
    return node.op == Op::And ? a && b : a || b;
  }

  z3::expr formula(const Node& node) {
    const z3::expr& value = values_[node.id];
    return value.is_bool() ? value : isOne(value);
  }

  // The index keeps names apart, and away from SMT-LIB's own.
  static std::string symbolFor(const Node& variable) {
    std::string name = variable.graph->nameOf(variable);
    std::erase_if(name,
                  [](unsigned char letter) { return !std::isalnum(letter) && letter != '_'; });
    if (name.empty() || std::isdigit(name.front())) name.insert(0, 1, 'v');
    return name + "." + std::to_string(variable.variable);
  }

  z3::context& context_;
  const Term& goal_;
  std::vector<const Node*> nodes_;
  std::vector<z3::expr> values_;
  z3::expr_vector facts_;
};

class IntegerTranslation : public Translation {
 public:
  using Translation::Translation;
  // Strictly, QF_LIA has no div or mod.
  const char* logicName() const override { return "QF_NIA"; }
  // Z3's own tactics for the integers set timers.
  z3::solver solver() const override {
    const auto step = [&](const char* name) { return z3::tactic(context_, name); };
    return (step("simplify") & step("propagate-values") & step("solve-eqs") & step("smt"))
        .mk_solver();
  }

 private:
  z3::expr constant(const Integer& value) { return context_.int_val(value.toString().c_str()); }
  z3::expr isOne(const z3::expr& value) override { return value == 1; }

  z3::expr integer(const Node& node) {
    const z3::expr& value = values_[node.id];
    return value.is_bool() ? z3::ite(value, constant(1), constant(0)) : value;
  }

  z3::expr compare(Op op, const Node& a, const Node& b) override {
    return op == Op::Less ? integer(a) < integer(b) : integer(a) == integer(b);
  }

  // SMT-LIB's division rounds down only for a positive divisor.
  z3::expr divide(const Node& node, const z3::expr& a, const z3::expr& b) {
    const bool quotient = node.op == Op::Div;
    z3::expr positive = quotient ? a / b : z3::mod(a, b);
    if (node.operand(1).range.low > 0) return positive;
    const z3::expr negative = quotient ? -a / -b : -z3::mod(-a, -b);
    return z3::ite(b > 0, positive, z3::ite(b < 0, negative, constant(0)));
  }

  z3::expr number(const Node& node) override {
    if (node.op == Op::Constant) return constant(node.range.low);
    if (node.op == Op::Variable) {
      z3::expr variable = context_.int_const(symbolFor(node).c_str());
      facts_.push_back(variable >= 0 && variable <= constant(node.range.high));
      return variable;
    }
    const z3::expr a = integer(node.operand(0));
    const z3::expr b = integer(node.operand(1));
    switch (node.op) {
      case Op::Add: return a + b;
      case Op::Sub: return a - b;
      case Op::Mul: return a * b;
      case Op::Div:
      case Op::Mod: return divide(node, a, b);
      case Op::Min: return z3::ite(a < b, a, b);
      case Op::Max: return z3::ite(a < b, b, a);
      case Op::Select: return z3::ite(formula(node.operand(0)), b, integer(node.operand(2)));
      default: throw z3::exception("a bit operator has no meaning in the integers");
    }
  }
};

class SimplexTranslation : public IntegerTranslation {
 public:
  using IntegerTranslation::IntegerTranslation;
  z3::solver solver() const override {
    constexpr unsigned kSimplexSolver = 2;
    z3::solver made = IntegerTranslation::solver();
    made.set("arith.solver", kSimplexSolver);
    return made;
  }
};

class BitVectorTranslation : public Translation {
 public:
  using Translation::Translation;
  const char* logicName() const override { return "QF_BV"; }
  z3::solver solver() const override { return {context_, logicName()}; }

 protected:
  z3::expr constant(const Integer& value, int width) {
    return context_.bv_val(floorMod(value, Integer(1) << width).toString().c_str(), width);
  }

  z3::expr isOne(const z3::expr& value) override { return value == constant(1, 1); }

  static z3::expr resize(const z3::expr& value, bool isSigned, int width) {
    const int spare = width - static_cast<int>(value.get_sort().bv_size());
    if (spare <= 0) return spare == 0 ? value : value.extract(width - 1, 0);
    return isSigned ? z3::sext(value, spare) : z3::zext(value, spare);
  }

  // The node's value modulo 2^width.
  z3::expr bits(const Node& node, int width) {
    if (node.op == Op::Constant) return constant(node.range.low, width);
    const z3::expr& value = values_[node.id];
    if (value.is_bool()) return z3::ite(value, constant(1, width), constant(0, width));
    return resize(value, node.range.isSigned(), width);
  }

  static bool eitherSigned(const Node& a, const Node& b) {
    return a.range.isSigned() || b.range.isSigned();
  }

  static int commonWidth(const Node& a, const Node& b) {
    return eitherSigned(a, b) ? std::max(a.range.signedWidth(), b.range.signedWidth())
                              : std::max(a.range.width(), b.range.width());
  }

  z3::expr compare(Op op, const Node& a, const Node& b) override {
    const z3::expr x = bits(a, commonWidth(a, b));
    const z3::expr y = bits(b, commonWidth(a, b));
    return op == Op::Equal ? x == y : eitherSigned(a, b) ? x < y : z3::ult(x, y);
  }

  z3::expr divide(const Node& node) {
    const Node& a = node.operand(0);
    const Node& b = node.operand(1);
    const int wanted = node.range.width();
    if (b.range.single() && b.range.low.isPowerOfTwo()) {
      const int shift = static_cast<int>(b.range.low.bitLength()) - 1;
      if (node.op == Op::Div) return bits(a, shift + wanted).extract(shift + wanted - 1, shift);
      return shift == 0 ? constant(0, wanted) : resize(bits(a, shift), false, wanted);
    }
    const bool isSigned = eitherSigned(a, b);
    // One more bit holds the lowest value divided by -1.
    const int width = commonWidth(a, b) + (isSigned ? 1 : 0);
    const z3::expr x = bits(a, width);
    const z3::expr y = bits(b, width);
    const z3::expr zero = constant(0, width);
    z3::expr result =
        node.op == Op::Mod ? (isSigned ? z3::smod(x, y) : z3::urem(x, y))
        : isSigned ? x / y - z3::ite(z3::srem(x, y) == z3::smod(x, y), zero, constant(1, width))
                   : z3::udiv(x, y);
    if (b.range.contains(0)) overwrite(result, z3::ite(y == zero, zero, result));
    return resize(result, isSigned, wanted);
  }

  z3::expr shift(const Node& node) {
    const Node& a = node.operand(0);
    const Node& count = node.operand(1);
    const int width = std::max({node.range.width(), a.range.width(), count.range.width()});
    const z3::expr x = bits(a, width);
    const z3::expr y = bits(count, width);
    const z3::expr result = node.op == Op::Shl   ? z3::shl(x, y)
                            : a.range.isSigned() ? z3::ashr(x, y)
                                                 : z3::lshr(x, y);
    return resize(result, false, node.range.width());
  }

  z3::expr variable(const Node& node) {
    const int width = node.range.width();
    z3::expr value = context_.bv_const(symbolFor(node).c_str(), width);
    if (node.range.high + 1 != Integer(1) << width)
      facts_.push_back(z3::ule(value, constant(node.range.high, width)));
    return value;
  }

  // Each result fits its width, so arithmetic modulo that width is exact.
  z3::expr number(const Node& node) override {
    const int width = node.range.width();
    const auto operand = [&](int index) { return bits(node.operand(index), width); };
    switch (node.op) {
      case Op::Constant: return constant(node.range.low, width);
      case Op::Variable: return variable(node);
      case Op::Add: return operand(0) + operand(1);
      case Op::Sub: return operand(0) - operand(1);
      case Op::Mul: return operand(0) * operand(1);
      case Op::Div:
      case Op::Mod: return divide(node);
      case Op::Shl:
      case Op::Shr: return shift(node);
      case Op::And: return operand(0) & operand(1);
      case Op::Or: return operand(0) | operand(1);
      case Op::Xor: return operand(0) ^ operand(1);
      case Op::Min:
        return z3::ite(compare(Op::Less, node.operand(0), node.operand(1)), operand(0), operand(1));
      case Op::Max:
        return z3::ite(compare(Op::Less, node.operand(0), node.operand(1)), operand(1), operand(0));
      default: return z3::ite(formula(node.operand(0)), operand(1), operand(2));
    }
  }
};

// Z3 cancels equal operands of one-bit XORs, but does no elimination of its own.
class AffineTranslation : public BitVectorTranslation {
 public:
  explicit AffineTranslation(const Term& goal)
      : BitVectorTranslation(goal), affine_(AffineBits::analyse(nodes_)) {}

 private:
  z3::expr bitOf(const Form& form) {
    z3::expr sum = constant(form.constant() ? 1 : 0, 1);
    int unknown = 0;
    for (const auto& [variable, index] : affine_->unknowns()) {
      if (form.has(++unknown)) overwrite(sum, sum ^ values_[variable->id].extract(index, index));
    }
    return sum;
  }

  bool isSpelledByBits(const Node& node) const {
    return affine_ && node.op == Op::Xor && affine_->isAffine(node);
  }

  z3::expr translate(const Node& node) override {
    // Only the end of a chain of XORs is needed, so that is the only place to spend time.
    if (!isSpelledByBits(node) || !usedOutsideXor(node))
      return BitVectorTranslation::translate(node);
    z3::expr word = bitOf(affine_->bit(node, 0));
    for (int index = 1; index < node.range.width(); ++index)
      overwrite(word, z3::concat(bitOf(affine_->bit(node, index)), word));
    return word;
  }

  bool usedOutsideXor(const Node& node) {
    if (needed_.empty()) {
      needed_.resize(values_.size());
      for (const Node* user : nodes_) {
        for (const Node* operand : user->operands) {
          if (operand && !isSpelledByBits(*user)) needed_[operand->id] = true;
        }
      }
    }
    return needed_[node.id];
  }

  // The bits that the goal's top-level equalities force to 0.
  std::vector<Form> forcedBits() const {
    std::vector<Form> zeros;
    std::vector<bool> forced(values_.size());
    forced.back() = true;
    for (auto node = nodes_.rbegin(); node != nodes_.rend(); ++node) {
      if (!forced[(*node)->id] || ((*node)->op != Op::And && (*node)->op != Op::Equal)) continue;
      const Node& a = (*node)->operand(0);
      const Node& b = (*node)->operand(1);
      if ((*node)->isConnective()) forced[a.id] = forced[b.id] = true;
      for (int index = 0; (*node)->op == Op::Equal && index < commonWidth(a, b); ++index) {
        const Form difference = affine_->bit(a, index) ^ affine_->bit(b, index);
        if (!difference.isOpaque() && zeros.size() < kMaxRows) zeros.push_back(difference);
      }
    }
    return zeros;
  }

  // Elimination only chooses which of those bits to XOR. Z3 works out what each sum comes to.
  void addLemmas() override {
    if (!affine_) return;
    const std::vector<Form> zeros = forcedBits();
    std::vector<Form> rows = zeros;
    std::vector<std::bitset<kMaxRows>> recipes(rows.size());
    z3::expr_vector zeroBits(context_);
    for (std::size_t row = 0; row < rows.size(); ++row) {
      recipes[row].set(row);
      zeroBits.push_back(bitOf(zeros[row]));
    }
    for (std::size_t row = 0; row < rows.size(); ++row) {
      for (std::size_t other = 0; other < rows.size() && !rows[row].isConstant(); ++other) {
        if (other == row || !rows[other].has(rows[row].pivot())) continue;
        rows[other] = rows[other] ^ rows[row];
        recipes[other] ^= recipes[row];
      }
    }
    for (const auto& recipe : recipes) {
      z3::expr sum = constant(0, 1);
      for (std::size_t row = 0; row < zeros.size(); ++row) {
        if (recipe[row]) overwrite(sum, sum ^ zeroBits[static_cast<int>(row)]);
      }
      if (recipe.count() > 1) facts_.push_back(!isOne(sum));
    }
  }

  static constexpr std::size_t kMaxRows = 256;
  std::optional<AffineBits> affine_;
  std::vector<bool> needed_;
};

std::unique_ptr<Translation> translationFor(const Term& goal, Theory theory) {
  if (theory == Theory::Integers) return std::make_unique<IntegerTranslation>(goal);
  if (theory == Theory::Simplex) return std::make_unique<SimplexTranslation>(goal);
  if (theory == Theory::BitVectors) return std::make_unique<BitVectorTranslation>(goal);
  return std::make_unique<AffineTranslation>(goal);
}

// Z3 does not look at the clock while it builds a circuit, so one that is too large is not begun.
bool tooManyGates(const Term& goal) {
  constexpr std::int64_t kMaxGates = 1 << 21;
  std::int64_t gates = 0;
  for (const Node* node : logic::nodesUnder(goal)) {
    std::int64_t width = node->range.width();
    if (node->op == Op::Mul || node->op == Op::Div || node->op == Op::Mod) {
      const logic::Range& a = node->operand(0).range;
      const logic::Range& b = node->operand(1).range;
      const bool moves = (b.single() && b.low.isPowerOfTwo()) ||
                         (node->op == Op::Mul && a.single() && a.low.isPowerOfTwo());
      width = std::max<std::int64_t>({width, a.width(), b.width()});
      if (!moves) width *= node->op == Op::Mul ? std::min(a.width(), b.width()) : 4 * width;
    }
    gates += width;
  }
  return gates > kMaxGates;
}

struct Attempt {
  Answer answer = {};
  bool interrupted = false;
  bool outOfMemory = false;

  void giveUp(std::string_view reason) { outOfMemory = reason.find("memory") != reason.npos; }
};

// Z3's `timeout` is of no use: in 4.8.12 a timer that has rung is handed out again while it is
// still locked, and whoever gets it waits for ever.
void runZ3(Translation& translation, const Deadline& deadline, Attempt& attempt) {
  z3::context& context = threadContext();
  z3::solver solver = translation.solver();
  z3::params limits(context);
  limits.set("max_memory", megabytesForQuery());
  limits.set("ctrl_c", false);
  solver.set(limits);
  const Alarm alarm(deadline, [&] {
    attempt.interrupted = true;
    context.interrupt();
  });
  solver.add(translation.query());
  switch (solver.check()) {
    case z3::unsat: attempt.answer = {Answer::None}; break;
    case z3::sat: attempt.answer = {Answer::Found, translation.read(solver.get_model())}; break;
    default: attempt.giveUp(solver.reason_unknown());
  }
}

Attempt attemptWithZ3(const Term& goal, Theory theory, const Deadline& deadline) {
  const Counted running(runningQueries);
  Attempt attempt;
  try {
    runZ3(*translationFor(goal, theory), deadline, attempt);
  } catch (const z3::exception& failure) {
    attempt.interrupted = true;  // Z3 reports an interrupt or a full memory this way too.
    attempt.giveUp(failure.msg());
  }
  if (!attempt.interrupted) return attempt;
  // An interrupt may outlast the query that it was for, so trust neither the answer nor the
  // context.
  contextOfThread.reset();
  return {.outOfMemory = attempt.outOfMemory};
}

}  // namespace

Arithmetic arithmeticOf(std::span<const Node* const> nodes) {
  Arithmetic kind = Arithmetic::Linear;
  for (const Node* node : nodes) {
    const Op op = node->op;
    const bool bitwise =
        op == Op::And || op == Op::Or || op == Op::Xor || op == Op::Shl || op == Op::Shr;
    if (bitwise && !node->isConnective()) return Arithmetic::Bitwise;
    if (op != Op::Mul && op != Op::Div && op != Op::Mod) continue;
    const bool scales = op == Op::Mul && node->operand(0).op == Op::Constant;
    if (!scales && node->operand(1).op != Op::Constant) kind = Arithmetic::Nonlinear;
  }
  return kind;
}

Answer solveWithZ3(const Term& goal, Theory theory, const Deadline& deadline) {
  const bool makesGates = theory == Theory::BitVectors || theory == Theory::AffineBitVectors;
  if (deadline.passed() || (makesGates && tooManyGates(goal))) return {};
  while (true) {
    const bool beganAlone = runningQueries == 0;
    const Attempt attempt = attemptWithZ3(goal, theory, deadline);
    // Other queries may have taken this one's share while it ran.
    const bool alone = beganAlone && runningQueries == 0;
    if (!attempt.outOfMemory || alone || deadline.passed()) return attempt.answer;
  }
}

std::string toSmtLib(const Term& goal, Theory theory, bool satisfiable) {
  const auto translation = translationFor(goal, theory);
  const z3::expr query = translation->query();
  return Z3_benchmark_to_smtlib_string(threadContext(), "layout-check", translation->logicName(),
                                       satisfiable ? "sat" : "unsat", "", 0, nullptr, query);
}

}  // namespace layoutcheck::engines
