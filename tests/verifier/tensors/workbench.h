// Builds Values by hand, as an executor would, and compares them with formulas.
#pragma once

#include <layoutcheck/program/arithmetic.h>
#include <layoutcheck/tensors/comparison.h>
#include <layoutcheck/tensors/store.h>

#include <bit>
#include <deque>
#include <memory>
#include <string>
#include <vector>

namespace layoutcheck::testing {

class Workbench {
 public:
  using Value = tensors::Value;
  using Scalar = program::Scalar;
  using Opcode = program::Opcode;

  struct Tensor {
    tensors::BufferId id;
    tensors::Expression all;
  };

  std::shared_ptr<tensors::Buffers> buffers = std::make_shared<tensors::Buffers>();
  tensors::Store store{*buffers};
  tensors::Products products;

  Tensor input(const std::string& name, Scalar type, const tensors::Shape& shape) {
    const tensors::BufferId id = buffers->add({.name = name, .type = type, .shape = shape});
    return {id, tensors::input(buffers, id)};
  }

  Value word(const Tensor& tensor, std::int64_t index) const {
    const auto code = static_cast<tensors::Code>(buffers->firstCode(tensor.id) + 2 * index);
    return tensors::pack(code, code + 1);
  }
  Value load(const Tensor& tensor, std::int64_t offset) {
    const int width = program::bitsOf((*buffers)[tensor.id].type);
    const auto code =
        static_cast<tensors::Code>(buffers->firstCode(tensor.id) + offset * width / 16);
    return store.extract(tensors::pack(code, code + 1), static_cast<int>(offset * width % 16),
                         width);
  }

  static Value real(double value) {
    return std::bit_cast<std::uint32_t>(static_cast<float>(value));
  }
  Value apply(Opcode opcode, Scalar type, Value a, Value b = 0, Value c = 0) {
    return store.apply({opcode, type, type}, a, b, c);
  }
  Value single(Opcode opcode, Value a, Value b = 0, Value c = 0) {
    return apply(opcode, Scalar::F32, a, b, c);
  }
  Value add(Value a, Value b) { return single(Opcode::Add, a, b); }
  Value subtract(Value a, Value b) { return single(Opcode::Subtract, a, b); }
  Value times(Value a, Value b) { return single(Opcode::Multiply, a, b); }
  Value fma(Value a, Value b, Value c) { return single(Opcode::MultiplyAdd, a, b, c); }
  Value convert(Scalar to, Scalar from, Value a) {
    return store.apply({Opcode::Convert, to, from}, a);
  }
  Value compare(std::uint8_t outcomes, Scalar type, Value a, Value b) {
    return store.apply(
        {.opcode = Opcode::Compare, .type = Scalar::U1, .source = type, .outcomes = outcomes}, a,
        b);
  }
  Value select(Value predicate, Value a, Value b) {
    return apply(Opcode::Select, Scalar::U32, a, b, predicate);
  }

  /// Of 16-bit elements.
  tensors::VectorId vector(Scalar type, const std::vector<Value>& elements) {
    std::vector<Value> words;
    for (std::size_t i = 0; i < elements.size(); i += 2)
      words.push_back(store.insert(elements[i], elements[i + 1], 16, 16));
    return store.vector(type, words);
  }
  Value multiply(Value sum, tensors::VectorId row, tensors::VectorId column,
                 Scalar type = Scalar::F32) {
    store.multiply(type, {&row, 1}, {&column, 1}, {&sum, 1});
    return sum;
  }

  /// `values` are the elements of a new output, Y, of the formula's shape.
  tensors::Finding judge(Scalar type, const std::vector<Value>& values,
                         const tensors::Expression& formula) {
    const tensors::Shape shape = formula.rank() == 0 ? tensors::Shape{1} : formula.shape();
    const tensors::BufferId y =
        buffers->add({.name = "Y", .type = type, .shape = shape, .role = tensors::Role::Output});
    std::vector<tensors::FinalElement> elements;
    for (const Value value : values) elements.push_back({std::ssize(elements), {value}});
    tensors::Comparison comparison(*buffers, {{y, formula}}, products);
    comparison.startWorker(store)->take(y, elements);
    return comparison.finding();
  }

  /// The result of another run, which left these 32-bit Values.
  tensors::Expression resultOf(Scalar type, std::vector<Value> values) {
    const tensors::BufferId id = buffers->add(
        {.name = "T", .type = type, .shape = {std::ssize(values)}, .role = tensors::Role::Output});
    Run& run = runs_.emplace_back(*buffers, std::move(values));
    run.store.import(store, run.words);
    products[{run.producer.get(), id}] = {&run.store, run.words};
    return tensors::produced(run.producer, buffers, id);
  }

 private:
  struct Run {
    Run(const tensors::Buffers& table, std::vector<Value> values)
        : store(table), words(std::move(values)) {}
    tensors::Store store;
    std::vector<Value> words;
    std::shared_ptr<const tensors::Producer> producer = std::make_shared<tensors::Producer>();
  };
  std::deque<Run> runs_;
};

}  // namespace layoutcheck::testing
