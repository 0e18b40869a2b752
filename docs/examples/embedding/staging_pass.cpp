// A compiler pass in miniature. It stages a 64x64 tile in shared memory, with an address
// calculation of its own that it proves first, and then lowers one layout conversion.
#include <layoutcheck/claims/conversion_plan.h>
#include <layoutcheck/claims/prove.h>
#include <layoutcheck/emit/conversion.h>
#include <layoutcheck/encodings/attribute.h>

#include <iostream>

using namespace layoutcheck;

// The pass's own code. `auto` lets it run on integers in the compiler, and on Ints in a proof.
auto swizzled(int phases) {
  return [=](auto row, auto column) { return row * 64 + (column ^ row % phases * 8); };
}

int main() try {
  const Target h100 = findTarget("sm_90");
  const Encoding blocked(BlockedEncoding{
      .sizePerThread = {1, 8}, .threadsPerWarp = {4, 8}, .warpsPerCta = {4, 1}, .order = {1, 0}});
  const Encoding operandA = parseEncoding(
      "#ttg.dot_op<{opIdx = 0, kWidth = 2, parent = #ttg.nvidia_mma<{versionMajor = 2, "
      "versionMinor = 0, warpsPerCTA = [4, 1], instrShape = [16, 8]}>}>");
  const Layout rows = toLayout(blocked, {64, 64});
  const Layout operand = toLayout(operandA, {64, 64});

  for (const int phases : {1, 8, 16}) {
    const auto offset = swizzled(phases);
    const Result fits = proveBijective({offset, "offset", {"row", "column"}}, {64, 64}, {64 * 64});
    std::cout << "phases " << phases << ": " << toString(fits.verdict) << ", ";
    if (!fits) {
      std::cout << fits.message << '\n';
      continue;
    }
    const BankReport banks =
        bankConflicts(operand, [&](const Coordinates& at) { return offset(at[0], at[1]); },
                      {.target = h100, .bits = 16, .access = SharedAccess::LoadMatrix});
    std::cout << "ldmatrix is " << banks.ways << "-way\n";
  }

  const ProvedConversion move = provedConversion(rows, operand, {.bits = 16, .target = h100});
  std::cout << "rows to operand: " << toString(move.cost.kind) << '\n'
            << emitConversion(move.plan, Dialect::Cuda, "to_operand");
} catch (const Error& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
