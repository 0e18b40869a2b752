// The Term of a Value: the number that its bits would mean if no operation rounded.
//
// Conversions between float types change nothing. Integers do wrap: the Term of an integer node
// has the node's low bits, and is cut down to them only where its upper bits would matter.
#pragma once

#include <layoutcheck/support/inline_vector.h>
#include <layoutcheck/tensors/algebra/algebra.h>
#include <layoutcheck/tensors/algebra/patience.h>
#include <layoutcheck/tensors/graph/graph.h>
#include <layoutcheck/tensors/terms/decoders.h>
#include <layoutcheck/tensors/terms/library_functions.h>
#include <layoutcheck/tensors/terms/literals.h>
#include <layoutcheck/tensors/terms/memory_terms.h>

#include <deque>
#include <functional>
#include <optional>
#include <tuple>
#include <unordered_map>
#include <utility>
#include <vector>

namespace layoutcheck::tensors {

/// Of an addition of f32s: which operand is a constant from 2^23 up, so that the sum is whole.
std::optional<int> rounderOf(const Node& node);

class ValueTerms {
 public:
  ValueTerms(const Graph& graph, Algebra& algebra, Literals& literals, MemoryTerms& memory,
             Patience& patience);
  /// With the graph, or with the algebra.
  void clear();

  /// Throws Undecided if those bits are tainted.
  Term of(ElementWords element, Scalar type);
  /// The same, of a Value as a node would hold it: 64 bits are one node.
  Term ofOperand(Value value, Scalar type);

 private:
  /// Thrown, in place of deeper recursion, to have this node done first.
  struct TooDeep {
    Code node = 0;
    Scalar type = Scalar::U32;
    int bit = -1;  ///< if only one bit of a Logic node is wanted
  };
  static constexpr int kDeepestRecursion = 200;

  // Nodes, in value_terms.cpp.

  /// What `make` gives, however deep the nodes lie.
  template <class Make>
  Term withShallowStack(const Make& make);

  /// A summand that is still to be opened: `factor` times the Value.
  struct Summand {
    Value value = 0;
    Scalar type = Scalar::F32;
    Term factor;
  };
  struct ProductOfTwo {
    Term factor, a, b;
  };
  struct Sum {
    std::vector<Summand> waiting;
    std::vector<Term> terms;
    std::vector<std::pair<Form, Term>> shifted;  ///< each a Shift or kUnit, times the Term
    std::vector<ProductOfTwo> products;
    std::vector<std::pair<Row, Row>> dots;
  };

  /// An integer that is not `exact` is right only in its type's bits.
  Term read(Value value, Scalar type, bool exact = true);
  Term nodeAs(Code code, Scalar type, bool exact);
  /// `type` matters only to a Select.
  Term termOf(Code code, Scalar type);
  Term derive(Code code, Scalar type);
  Term libraryCall(std::uint8_t function, Value a, Value b);
  Term selection(const Node& node, Scalar type);
  /// `arithmetic`, and then its clamps.
  Term result(const Node& node);
  Term arithmetic(const Node& node);
  Term integerArithmetic(const Operation& operation, const Node& node);

  Term clamped(Term x, Scalar type);
  Term extreme(const Node& root);
  const Node* privateNode(Value value, Scalar type) const;
  bool isSumLike(Value value, Scalar type) const;
  Term sumAt(const Node& root);
  Term exp2At(Value exponent, Scalar type);
  Sum& takeApart(const Node& root);
  void addSummand(Term factor, Term term, Sum& sum);
  void open(const Node& node, Term factor, Sum& sum);
  void openProduct(Value a, Value b, Scalar type, Term factor, Sum& sum);
  void addProducts(Sum& sum);
  /// Moves all of the sum into its `terms`.
  void gather(Sum& sum);

  // Rounding that matters, in value_rounding.cpp.

  /// Whether the device is known to compute it with no rounding. `steps` counts the nodes seen.
  bool isExact(Value value, Scalar type, int& steps);
  bool staysOnItsSide(Value value, Scalar type);
  Term rounded(Value value, Scalar type, program::Rounding rounding);
  Term whole(Term x, program::Rounding rounding);
  Term roundedByAdding(const Node& node);
  /// The Values that this one is a choice among, with no rounding. Sorted.
  const std::vector<Value>& sourcesOf(Value value);
  bool mayBreakTie(const Node& comparison, int side, Term own, Term other);
  Term threshold(const Node& comparison, int side, Term other);
  /// The operands of a comparison, and whether rounding may decide it.
  std::tuple<Term, Term, bool> compared(const Node& node);
  Term compare(const Node& node);
  Term unlessRoundedAway(Code code, Term exact);

  // Argmax, in value_places.cpp.

  /// Of a Select. `side` gives the Term of a Value that it may choose.
  Term chosenBy(const Node& select, Term condition, const std::function<Term(Value)>& side);
  /// If its choice between these two is a maximum or a minimum, or the place of one.
  std::optional<Term> winnerOf(const Node& select, std::pair<Value, Value> values, Term first,
                               Term second);

  // Dot products, in value_rows.cpp.

  struct TypedRow {
    Row row;
    bool isFloat = false;
  };
  /// A list of inputs in equal steps. A unit is an element, or a code of narrower ones.
  struct Stretch {
    Code first = 0;  ///< 0 for any other list
    Code step = 0;
    std::uint32_t units = 0;
    Scalar type = Scalar::F32;
  };
  Stretch extended(Stretch before, Item item) const;
  std::optional<TypedRow> evenRowOf(ListId list);
  Term accumulatorAs(Value accumulator, Scalar type, bool exact);
  TypedRow rowOfList(ListId list);
  TypedRow rowOfItems(std::span<const Item> items);
  /// The rows of the Dots from `node` down, and what they add to.
  std::tuple<Row, Row, Value> chainAt(const Node& node);
  void appendElements(const Vector& vector, std::vector<Term>& entries);
  /// Replaces the stored elements, at the end of `entries`, by the dense form.
  void expandSparse(const Vector& vector, std::vector<Term>& entries);
  Term elementAt(const Codes& codes, int index, Scalar type);

  // Bits, in value_bits.cpp.

  /// Neighbouring bits of one origin: an input's Form, a node's first code, or an accumulator.
  struct Run {
    std::uint64_t origin = 0;
    int at = 0;
    int count = 0;
    int to = 0;
    bool repeated = false;  ///< Each is bit `at`.
    bool inverted = false;
  };
  struct Bits {
    InlineVector<Run, 4> runs;
    std::uint64_t ones = 0;
  };
  /// The input that a code is the start of, if it is free and has this type, of 16 bits or more.
  std::optional<Term> freeInputAt(Code code, Scalar type) {
    if (code - buffer_.firstCode >= buffer_.codes) findBuffer(code);
    if (!buffer_.free || buffer_.type != type) return std::nullopt;
    return Term{kOne,
                buffer_.firstForm + (code - buffer_.firstCode) / (program::bitsOf(type) / 16)};
  }
  void findBuffer(Code code);
  /// Appends the bits of `words` that `place` names, but for its origin.
  void append(Bits& bits, WideValue words, Run place);
  void appendSource(Bits& bits, Code source, Run place);
  /// If the Value spells out a narrow float that lies in an input.
  std::optional<Term> decoded(Value value, Scalar type);
  Term readBits(WideValue words, int at, Scalar type);
  Term fromBits(Bits bits, Scalar type, int selects = 0);
  std::optional<Term> throughSelect(const Bits& bits, Scalar type, int selects);
  Term bitsOfLogic(Code code, int at, int count);
  Term wordOfLogic(Code code);
  Term integerOfBits(const Bits& bits, int width, bool isSigned);
  std::optional<Term> movedFloat(const Bits& bits, Scalar type);
  Run pastClearSign(Run sign, std::uint64_t positive);
  Term withSign(Term x, Run sign);
  Scalar typeOf(std::uint64_t origin);
  Term originAs(std::uint64_t origin, Scalar type, bool exact);
  Term reinterpret(Term term, Scalar from, Scalar to, bool exact);
  Term unsignedScale(Term x);

  const Graph& graph_;
  Algebra& algebra_;
  Literals& literals_;
  MemoryTerms& memory_;
  Patience& patience_;
  LibraryFunctions library_;
  Decoders decoders_;

  struct {
    BufferId id = 0;
    Code firstCode = 0;
    std::uint32_t codes = 0;
    Form firstForm = 0;
    Scalar type = Scalar::U1;
    bool free = false;
  } buffer_;  ///< the last one that a code was in

  std::vector<Conditional<Term>> nodes_;
  Memo<Conditional<Term>> selects_, logicBits_;
  Memo<Conditional<TypedRow>> lists_, chains_;
  std::vector<Stretch> stretches_;  ///< by list
  SequenceTable<Item> chainItems_;
  std::unordered_map<Value, std::vector<Value>> sources_;
  std::deque<Sum> sums_;  ///< one for each depth
  int depth_ = 0;
};

}  // namespace layoutcheck::tensors
