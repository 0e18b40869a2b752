// Finds, in compiled code, the library functions that its source calls.
//
// A node is taken for f(x) if it depends on the data only through x, and if its steps, run on some
// hundreds of arguments of every size and sign, give f but for a few units. So which function is
// applied to which element is proved, and the library's own polynomial is only tested.
#pragma once

#include <layoutcheck/tensors/algebra/patience.h>
#include <layoutcheck/tensors/equivalence/rewriting.h>

#include <optional>
#include <set>
#include <vector>

namespace layoutcheck::tensors {

/// A library function of one argument. If it takes two, the other is a constant.
struct Callee {
  std::uint8_t function = 0;
  int varying = 0;     ///< which argument
  Value constant = 0;  ///< the bits of the other
  auto operator<=>(const Callee&) const = default;
};

/// Those that a graph calls, as far as there are few.
std::vector<Callee> calleesIn(const Graph& graph);

class InlinedCalls {
 public:
  struct Call {
    Callee callee;
    Value argument = 0;
    bool ofAbsolute = false;  ///< The function is applied to the argument's magnitude.
    bool isProduct = false;   ///< A multiply-add has fused its last step.
  };

  InlinedCalls(const Graph& graph, const Buffers& buffers, std::vector<Callee> callees,
               Patience& patience);
  /// The graph is about to be cleared.
  void forget() { nodes_.clear(); }

  /// The nodes below it must have been asked for before.
  std::optional<Call> at(Code node);
  /// The same for a word that is made of several nodes, as one with a copied sign is.
  std::optional<Call> inBitsOf(Value word);
  /// The functions that have been found.
  const std::set<std::uint8_t>& found() const { return found_; }

 private:
  static constexpr int kShapeDepth = 5;
  struct Known {
    std::array<std::uint32_t, kShapeDepth> shapes = {};  ///< hashes of its top so many levels
    bool seen = false;
    bool isConstant = false;
    bool isCall = false;
  };
  /// Where some steps give a callee.
  struct Agreement {
    std::optional<Callee> callee;  ///< for positive arguments
    bool atZero = false;
    bool belowZero = false;
    bool isEven = false;  ///< They give the same for -x as for x.
  };
  class Body;

  template <class Visit>
  void forEachSource(Value value, const Visit& visit) const;
  std::optional<Call> searchIfPromising(std::uint32_t shape, Value result, bool mayBeProduct);
  std::optional<Call> search(Value result, bool asProduct);
  Agreement agreementOf(Value body, Scalar type);

  const Graph& graph_;
  const Buffers& buffers_;
  std::vector<Callee> callees_;
  Patience& patience_;
  std::vector<Known> nodes_;
  Memo<bool> shapesOfCalls_;
  std::set<std::uint8_t> found_;

  Buffers argument_;
  Store bodies_;  ///< each as a function of `argument_`
  Memo<Agreement> agreements_;
};

/// Copies Values with a call in place of each that is inlined.
class WithCalls : public Rewriting {
 public:
  /// `calls` may be null, and is else of `from`.
  WithCalls(const Graph& from, Store& to, InlinedCalls* calls, Patience& patience)
      : Rewriting(from, to), calls_(calls), patience_(patience) {}

 protected:
  WideValue redo(Code code, const Node& node) final;
  Value word(Value value) override;
  virtual WideValue redoOther(Code code, const Node& node) { return Rewriting::redo(code, node); }
  virtual Value plus(Value call, Value addend);
  virtual Value absolute(Value x, Scalar type) {
    return to_.apply({Opcode::Absolute, type, type}, x);
  }

 private:
  Value called(const InlinedCalls::Call& call);

  InlinedCalls* calls_;
  Patience& patience_;
};

}  // namespace layoutcheck::tensors
