// Runs kernels on symbolic data, and holds what they leave to Triton's own interpreter.
#include <layoutcheck/algebra/bits.h>
#include <layoutcheck/program/arithmetic.h>
#include <layoutcheck/ttir/run.h>

#include <cmath>

#include "support/reference.h"
#include "verifier/ttir/signature.h"

namespace layoutcheck::ttir {
namespace {

using program::Scalar;
using testing::Json;

/// As tests/oracles/sources/record.py makes them.
std::vector<std::uint8_t> contentsOf(const tensors::Buffer& buffer, const Json& values,
                                     int number) {
  std::vector<std::uint8_t> bytes;
  for (std::int64_t i = 0; i < buffer.elements(); ++i) {
    const std::int64_t steps = (i * 37 + number * 11) % 61 - 30;
    const std::uint64_t bits = !values.is_null()      ? values[i].get<std::int64_t>()
                               : isFloat(buffer.type) ? program::roundTo(buffer.type, steps / 16.0)
                                                      : steps * 3000017;
    for (int at = 0; at < bitsOf(buffer.type); at += 8) bytes.push_back(bits >> at & 0xff);
  }
  return bytes;
}

bool isAsRecorded(Scalar type, std::uint64_t bits, const std::string& recorded) {
  if (!isFloat(type)) return bits == (std::stoull(recorded) & lowMask(bitsOf(type)));
  const double got = program::numberOf(type, bits), wanted = std::stod(recorded);
  if (std::isnan(wanted)) return std::isnan(got);
  // The interpreter sums in another order, and divides halves otherwise.
  const double tolerance = bitsOf(type) == 16 ? 0x1p-8 : 0x1p-14;
  return got == wanted || std::abs(got - wanted) <= tolerance * std::max(std::abs(wanted), 1.0);
}

}  // namespace

TEST_CASE("a source leaves what Triton's interpreter does") {
  for (const Json& row : testing::referenceLines("triton/interpreter.jsonl")) {
    INFO(row["name"].get<std::string>());
    auto symbolic = std::make_shared<tensors::Buffers>();
    tensors::Buffers concrete;
    std::vector<machine::Argument> arguments;
    std::map<tensors::BufferId, Json> written;
    for (const Json& argument : row["arguments"]) {
      if (!argument.is_object()) {
        arguments.push_back(argument.is_number_float()
                                ? machine::Argument(argument.get<double>())
                                : machine::Argument(argument.get<std::int64_t>()));
        continue;
      }
      using tensors::Role;
      tensors::Buffer buffer{"T", *program::findScalar(argument["type"].get<std::string>()),
                             argument["shape"].get<std::vector<std::int64_t>>()};
      buffer.role = argument["role"] == "input"    ? Role::Input
                    : argument["role"] == "output" ? Role::Output
                                                   : Role::Writable;
      tensors::Buffer filled = buffer;
      filled.contents = contentsOf(buffer, argument["values"], static_cast<int>(arguments.size()));
      const tensors::BufferId id = symbolic->add(argument["values"].is_null() ? buffer : filled);
      concrete.add(filled);
      arguments.emplace_back(machine::Pointer{id});
      if (buffer.role != Role::Input) written[id] = argument;
    }
    machine::Extent grid{1, 1, 1};
    std::ranges::copy(row["grid"].get<std::vector<std::int64_t>>(), grid.begin());
    const machine::Launch launch = launchOf(row["kernel"], symbolic, arguments, grid);

    for (const Json& stage : row["stages"]) {
      const Source source("kernel.ttgir", stage);
      const Run run = execute(ttgir::stagesOf(source)[0].read(), launch);
      INFO((run.fault ? run.fault->message : run.unknown ? run.unknown->message : ""));
      REQUIRE((!run.fault && !run.unknown));
      for (const auto& [id, argument] : written) {
        const Scalar type = concrete[id].type;
        const std::vector<std::uint64_t> elements =
            tensors::replayElements(run.memory, concrete, id);
        std::string wrong;
        for (std::size_t i = 0; i < argument["after"].size() && wrong.empty(); ++i) {
          const std::size_t at = i * argument["step"].get<std::size_t>();
          if (!isAsRecorded(type, elements[at], argument["after"][i]))
            wrong = "element " + std::to_string(at) + " is " +
                    std::to_string(program::numberOf(type, elements[at])) + ", not " +
                    argument["after"][i].get<std::string>();
        }
        INFO(wrong);
        CHECK(wrong.empty());
      }
    }
  }
}

TEST_CASE("on NVIDIA, the f8E4M3FNUZ of Triton 3.0 is e4m3") {
  const Source source("k.ttir", R"(tt.func public @k(%y: !tt.ptr<f32>) {
  %bits = arith.constant 56 : i8
  %narrow = tt.bitcast %bits : i8 -> f8E4M3FNUZ
  %wide = tt.fp_to_fp %narrow : f8E4M3FNUZ -> f32
  tt.store %y, %wide : !tt.ptr<f32>
  tt.return
})");
  auto buffers = std::make_shared<tensors::Buffers>();
  const machine::Pointer y{
      buffers->add({.name = "Y", .shape = {1}, .role = tensors::Role::Output})};
  const Run run =
      execute(ttgir::stagesOf(source)[0].read(), launchOf("k", buffers, {y}, {1, 1, 1}));
  // With AMD's bias of 8 it would be a half.
  CHECK(program::numberOf(Scalar::F32,
                          tensors::replayElements(run.memory, *buffers, y.buffer)[0]) == 1);
}

}  // namespace layoutcheck::ttir
