// What a spec computes with. Numbers are terms, and may depend on variables. All else is plain.
#pragma once

#include <layoutcheck/logic/memory.h>
#include <layoutcheck/spec/syntax/syntax.h>
#include <layoutcheck/symbolic/explorer.h>

#include <memory>

namespace layoutcheck::spec {

using logic::Term;
using logic::Terms;
using symbolic::Demand;
using symbolic::Guard;

enum class Kind : std::uint8_t {
  Unbound,
  Conflict,  ///< A variable that the two sides of `branch` left unlike. Reading it splits the run.
  None,
  Int,
  Bool,
  IntOrBool,  ///< One or the other, according to `branch`.
  Text,
  Tuple,
  List,
  Range,  ///< Its items are start, step and length.
  Grid,   ///< Its items are the extents.
  Iterator,
  Function,
  Builtin,
  Partial,
  Module,
  Record,
  Mapping,
  Layout,
  Instruction,
  Load,
  Float,
  Tensor,  ///< A formula over arrays, or a buffer of a launch.
  TensorMap,
  Pointer,  ///< An address within a buffer.
  Scalar,   ///< A number with a type of its own, for a kernel.
  Run,      ///< A launch of a kernel.
  Machine,  ///< A tensor of Triton's, or an expression of TVM's.
};

/// What a number was computed from, at the latest. It tells a host's indices from its settings.
enum class Origin : std::uint8_t {
  Constant,
  Constexpr,  ///< tl.constexpr(...)
  Counter,    ///< An element of a range or a grid.
  Point,      ///< A coordinate that a claim such as `bijective` gives its map.
};

/// Who gives a function its meaning.
enum class Host : std::uint8_t { Python, Triton, TritonConstexpr, Tvm };

struct Object;
struct Value;
using Values = MeteredVector<Value>;

struct Value {
  Kind kind = Kind::Unbound;
  Origin origin = Origin::Constant;
  int branch = -1;
  Term term = 0;
  std::shared_ptr<Object> object = {};

  static Value none() { return {Kind::None}; }
  static Value integer(Term term, Origin origin = Origin::Constant) {
    return {Kind::Int, origin, -1, std::move(term)};
  }
  static Value boolean(Term term) { return {Kind::Bool, {}, -1, std::move(term)}; }
  static Value text(std::string text);
  static Value of(Kind kind, std::shared_ptr<Object> object) {
    return {kind, {}, -1, 0, std::move(object)};
  }
  static Value tuple(Values items, Kind kind = Kind::Tuple);
  template <class Numbers>
  static Value integers(const Numbers& numbers, Origin origin = Origin::Constant) {
    Values items;
    for (const auto& number : numbers) items.push_back(integer(number, origin));
    return tuple(std::move(items));
  }

  bool given() const { return kind != Kind::Unbound && kind != Kind::None; }
  bool isNumber() const { return kind >= Kind::Int && kind <= Kind::IntOrBool; }
  bool isSequence() const { return kind == Kind::Tuple || kind == Kind::List; }
  template <class T>
  T& as() const {
    return static_cast<T&>(*object);
  }
  const Values& items() const;
  const std::string& string() const;
};

/// Every value that an object holds is among its items. Emptying them breaks a cycle, and a chain
/// of any length is destroyed without deep recursion.
struct Object {
  Object() = default;
  explicit Object(std::size_t bytes) : charge(bytes) {}
  Object(const Object&) = default;
  Object& operator=(const Object&) = delete;
  virtual ~Object();

  Values items;
  static constexpr std::size_t kUsualBytes = 64;
  MemoryCharge charge{kUsualBytes};  ///< For all but its items.
  /// Set for a tuple of numbers, texts and such tuples, which need not be searched for lists.
  bool holdsOnlyData = false;
};

inline const Values& Value::items() const { return object->items; }

/// Any C++ value as an object.
template <class T>
struct Boxed : Object {
  Boxed(T content, std::size_t heapBytes)
      : Object(sizeof(Boxed) + heapBytes), content(std::move(content)) {}
  T content;
};
/// `heapBytes` is about what the content owns. The default suits a layout or an instruction.
template <class T>
Value box(Kind kind, T content, std::size_t heapBytes = 2048) {
  return Value::of(kind, std::make_shared<Boxed<T>>(std::move(content), heapBytes));
}
template <class T>
const T& unbox(const Value& value) {
  return value.as<Boxed<T>>().content;
}

struct List : Object {
  symbolic::CreationTime created;  ///< Left empty for a list that can never change.
  std::uint64_t run = 0;           ///< The symbolic run that made it.
  int createdOn = -1;              ///< The latest branch on the path where it was made.
  int mergedOn = -1;  ///< If set, it may be an alias of another list, according to this branch.
  bool watched = false;
};

/// Its items are the locals.
struct Frame : Object {
  const Code* code = nullptr;
  std::shared_ptr<Frame> parent;
  bool enclosed = false;
};

class Globals;

/// Where names are looked up.
struct Scope {
  Globals* globals = nullptr;
  std::shared_ptr<Frame> frame = {};
};

/// Its items are the defaults.
struct Function : Object {
  const Code* code = nullptr;
  Scope scope;
  Host host = Host::Python;
  bool cached = false;
  bool typed = false;  ///< Whether the cache keeps True and 1 apart, outside of tuples.
};

/// Its items are what it draws from. First comes a Map's function, an Enumerate's start, or the
/// length at which a Reversed began.
struct Iterator : Object {
  enum Form : std::uint8_t { Generator, Zip, Enumerate, Reversed, Map };
  Form form = Generator;
  const Code* code = nullptr;
  Scope scope;
  symbolic::CreationTime created;
  bool used = false;
};

/// Named items: a Record's attributes, or a Mapping's keys. A Partial's first item is its callee,
/// and its last items have the names.
struct Named : Object {
  std::string type;
  std::vector<std::string> names;

  const Value* find(std::string_view name) const;
};
Value record(std::string type, std::vector<std::pair<std::string, Value>> fields,
             Kind kind = Kind::Record);

/// As Python names it: "int", "tuple".
std::string typeName(const Value& value);
/// Whether it is made of numbers, texts, tuples and None alone, so that nothing can change it.
bool isImmutableData(const Value& value);
/// The same, but lists are allowed.
bool isPlainData(const Value& value);
/// Itself, or at any depth of its tuples and lists.
bool mayHoldBool(const Value& value);

/// Of a tuple, a list or a text.
inline constexpr std::int64_t kMaxItems = 1 << 21;
void checkLength(const Integer& length);

}  // namespace layoutcheck::spec
