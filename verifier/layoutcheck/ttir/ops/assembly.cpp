// Inline PTX. The executor runs it once, in a kernel of one thread whose inputs are symbolic. What
// that computes is then applied to each group of elements.
#include <layoutcheck/ttir/ops/elementwise.h>
#include <layoutcheck/ttir/ops/shapes.h>

#include <layoutcheck/machine/scalars.h>
#include <layoutcheck/program/ptx.h>

#include <fmt/format.h>

#include <charconv>

namespace layoutcheck::ttir {
namespace {

/// In the kernel's buffers, each register takes two words.
constexpr int kWordsEach = 2;

struct Snippet {
  std::vector<int> outputBits, inputBits;  ///< of each register
  std::shared_ptr<tensors::Store> store;
  std::vector<Value> outputs;
};

/// Whether one thread cannot stand for all: the text reads a special register, or has an
/// instruction that reaches memory or other threads.
bool reachesOutside(std::string_view text) {
  constexpr std::string_view kWords[] = {"%",         "[",     "shfl",       "vote", "match",
                                         "redux",     "elect", "activemask", "bar",  "mma",
                                         "movmatrix", "exit",  "trap",       "ret;"};
  return std::ranges::any_of(kWords,
                             [&](std::string_view word) { return text.find(word) != text.npos; });
}

/// With `$3` and `${3}` as `%a3`.
std::string withRegisters(std::string_view text) {
  std::string code;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] != '$') {
      code += text[at];
      continue;
    }
    const bool braced = text.substr(at + 1).starts_with('{');
    const std::size_t start = at + (braced ? 2 : 1);
    const std::size_t end = std::min(text.find_first_not_of("0123456789", start), text.size());
    code += fmt::format("%a{}", text.substr(std::min(start, end), end - std::min(start, end)));
    at = braced ? std::min(text.find('}', at), text.size()) : end - 1;
  }
  return code;
}

std::string kernelAround(const Step& step, std::string_view text, std::string_view constraints,
                         Snippet& snippet) {
  std::string before, after;
  int number = 0;
  for (std::size_t start = 0; start < constraints.size(); ++number) {
    const std::size_t end = std::min(constraints.find(',', start), constraints.size());
    const std::string_view each = constraints.substr(start, end - start);
    start = end + 1;
    if (each.starts_with('~')) continue;
    const char letter = each.empty() ? ' ' : each.back();
    std::size_t tied = snippet.outputBits.size();
    std::from_chars(each.data(), each.data() + each.size(), tied);
    const bool isTied = tied < snippet.outputBits.size();
    const int bits = isTied                           ? snippet.outputBits[tied]
                     : letter == 'h' || letter == 'c' ? 16
                     : letter == 'r' || letter == 'f' ? 32
                     : letter == 'l' || letter == 'd' ? 64
                                                      : 0;
    if (bits == 0) step.unmodelled(fmt::format("inline assembly with the constraint '{}'", each));
    before += fmt::format(".reg .b{} %a{};\n", bits, number);
    std::vector<int>& side = each.starts_with('=') ? snippet.outputBits : snippet.inputBits;
    const std::size_t offset = 4 * kWordsEach * side.size();
    side.push_back(bits);
    if (each.starts_with('=')) {
      after += fmt::format("st.global.b{} [%to + {}], %a{};\n", bits, offset, number);
      continue;
    }
    before += fmt::format("ld.global.b{} %a{}, [%from + {}];\n", bits, number, offset);
    if (isTied) before += fmt::format("mov.b{} %a{}, %a{};\n", bits, tied, number);
  }
  return fmt::format(
      ".version 8.8\n.target {}\n.address_size 64\n"
      ".visible .entry snippet(.param .u64 from, .param .u64 to) {{\n.reg .b64 %from, %to;\n"
      "ld.param.u64 %from, [from];\nld.param.u64 %to, [to];\n{}{{\n{}\n}}\n{}ret;\n}}\n",
      step.in.launch.kernel.arch, before, withRegisters(text), after);
}

Snippet readSnippet(const Step& step, std::string_view text) {
  const std::string* constraints = step.op.attribute("constraints");
  step.require(constraints != nullptr, "it lacks constraints");
  if (!step.in.isForNvidia()) step.unmodelled("inline assembly for AMD");
  if (reachesOutside(text))
    step.unmodelled("inline assembly that uses memory, other threads or special registers");
  Snippet snippet;
  const Source code("inline assembly", kernelAround(step, text, *constraints, snippet));
  auto buffers = std::make_shared<tensors::Buffers>();
  const auto words = [](const std::vector<int>& registers) {
    return Shape{kWordsEach * std::ssize(registers) + 1};
  };
  const machine::Pointer from{buffers->add({"its inputs", Scalar::U32, words(snippet.inputBits)})};
  const machine::Pointer to{buffers->add(
      {"its outputs", Scalar::U32, words(snippet.outputBits), {}, tensors::Role::Output})};
  machine::Run run;
  try {
    run = machine::execute(
        {.kernel = program::readPtx(code),
         .buffers = buffers,
         .arguments = {from, to},
         .block = machine::Extent{1, 1, 1}},
        {.jobs = 1, .shouldStop = step.in.options.shouldStop, .keepResults = true});
  } catch (const Error& error) {
    run.unknown = {error.message()};
  }
  if (!run.results) {
    throw machine::Note{"The source has inline assembly that is not modelled. " +
                            (run.fault ? run.fault->message : run.unknown->message),
                        step.site()};
  }
  snippet.store = run.results->store;
  snippet.outputs = run.results->words.at(to.buffer);
  for (std::size_t i = 0; i < snippet.outputBits.size(); ++i) {
    Value* const word = &snippet.outputs[kWordsEach * i];
    if (snippet.outputBits[i] < 64) word[1] = 0;
    if (snippet.outputBits[i] < 32) word[0] = snippet.store->extract(word[0], 0, 16);
    if ((snippet.store->taintOf(word[0]) | snippet.store->taintOf(word[1])) != 0)
      step.unmodelled("inline assembly whose result depends on the schedule");
  }
  snippet.outputs.pop_back();
  return snippet;
}

/// Calls `visit(tensor, element, bit)` for each element of a group, with its place in the words of
/// the registers. Elements narrower than 32 bits share one. Gives the number of registers.
template <class Visit>
std::size_t forEachPacked(const std::vector<Element>& elements, int pack, const Visit& visit) {
  std::size_t registers = 0;
  for (std::size_t tensor = 0; tensor < elements.size(); ++tensor) {
    const int bits = elements[tensor].bits(), share = std::clamp(32 / bits, 1, pack);
    for (int i = 0; i < pack; ++i)
      visit(tensor, i,
            static_cast<int>(32 * kWordsEach * (registers + i / share)) + i % share * bits);
    registers += (pack + share - 1) / share;
  }
  return registers;
}

void runAssembly(Step& step) {
  const std::string* given =
      step.op.literals.empty() ? step.op.attribute("asm_string") : step.op.literals.data();
  step.require(given != nullptr, "it lacks its text");
  std::vector<Element> inputs, outputs;
  for (const Type& type : step.outputTypes()) outputs.push_back(type.element);
  if (given->starts_with("griddepcontrol.") && std::ranges::count(*given, ';') == 1) {
    const Type& type = step.resultType();
    return step.give(Tensor::filled(
        type.element, step.undefined(type.element.type, "inline assembly that sets nothing"),
        type.shape));
  }
  const Snippet& snippet = step.memo([&] { return readSnippet(step, *given); });
  const std::int64_t pack = step.number("packed_element");
  std::vector<Tensor> tensors = step.all<Tensor>();
  Shape shape = step.resultType().shape;
  for (const Tensor& each : tensors)
    if (each.rank() > 0) shape = each.shape();
  const std::int64_t size = sizeOf(shape);
  step.require(pack >= 1 && pack <= 64, "its packing is out of range");
  const Reordering order(size, pack > 1 ? step.choice("pack any elements together") : 0);
  for (Tensor& each : tensors) {
    step.require(each.rank() == 0 || each.shape() == shape, "its operands have different shapes");
    inputs.push_back(each.element());
    each = each.broadcastTo(shape).dense();
  }
  const auto nothing = [](std::size_t, int, int) {};
  if (forEachPacked(inputs, pack, nothing) != snippet.inputBits.size() ||
      forEachPacked(outputs, pack, nothing) != snippet.outputBits.size())
    step.unmodelled("inline assembly whose registers are packed in another way");

  tensors::Store& store = step.in.store;
  std::vector<std::vector<WideValue>> results(outputs.size(), std::vector<WideValue>(size));
  std::vector<tensors::Code> codes;
  for (std::int64_t first = 0; first < size; first += pack) {
    std::vector<Value> words(kWordsEach * snippet.inputBits.size());
    forEachPacked(inputs, pack, [&](std::size_t tensor, int i, int bit) {
      machine::setElementAt(store, words.data(), bit, inputs[tensor].bits(),
                            tensors[tensor][order[(first + i) % size]]);
    });
    codes.clear();
    for (const Value word : words)
      codes.insert(codes.end(), {store.half(word, 0), store.half(word, 1)});
    words = snippet.outputs;
    store.substitute(*snippet.store, codes, words);
    forEachPacked(outputs, pack, [&](std::size_t tensor, int i, int bit) {
      if (first + i < size)
        results[tensor][order[first + i]] =
            machine::elementAt(store, words.data(), bit, outputs[tensor].bits());
    });
  }
  for (std::size_t i = 0; i < outputs.size(); ++i)
    step.give(Tensor::ofValues(outputs[i], shape, results[i]), i);
}

constexpr OpRow kAssemblyOps[] = {{"tt.elementwise_inline_asm", runAssembly, true}};

}  // namespace

OpRows assemblyOps() { return kAssemblyOps; }

}  // namespace layoutcheck::ttir
