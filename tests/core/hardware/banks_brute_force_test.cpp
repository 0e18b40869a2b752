// The bank model against a count that visits every word of every lane, in every block of a tile.
#include <layoutcheck/hardware/banks.h>
#include <layoutcheck/support/error.h>

#include <algorithm>
#include <array>
#include <map>
#include <random>
#include <set>

#include "support/testing.h"

namespace layoutcheck {
namespace {

struct PublishedRow {
  const char* arch;
  SharedAccess access;
  int bytes;
  int banks;
  int consecutiveLanes;                // In a phase, or else
  std::string_view phaseOfEachQuad{};  // the phase of lanes 0-3, 4-7, ... in each half of a wave.
};

// From the sources that docs/reference/banks.md names.
constexpr PublishedRow kPublishedRows[] = {
    {"sm_90", SharedAccess::Load, 4, 32, 32},
    {"sm_90", SharedAccess::Load, 8, 32, 16},
    {"sm_90", SharedAccess::Store, 16, 32, 8},
    {"gfx90a", SharedAccess::Load, 16, 32, 0, "01231032"},
    {"gfx942", SharedAccess::Load, 2, 32, 32},
    {"gfx942", SharedAccess::Load, 8, 32, 16},
    {"gfx942", SharedAccess::LoadPaired, 8, 32, 16},
    {"gfx942", SharedAccess::Load, 16, 32, 0, "01231032"},
    {"gfx942", SharedAccess::Store, 16, 32, 8},
    {"gfx950", SharedAccess::LoadSingle, 8, 64, 32},
    {"gfx950", SharedAccess::LoadPaired, 4, 32, 32},
    {"gfx950", SharedAccess::LoadPaired, 8, 32, 16},
    {"gfx950", SharedAccess::Load, 16, 64, 0, "01101001"},
    {"gfx950", SharedAccess::Store, 4, 32, 32},
    {"gfx950", SharedAccess::Store, 8, 32, 16},
    {"gfx950", SharedAccess::Store, 16, 32, 8},
    {"gfx1100", SharedAccess::Load, 8, 32, 16},
    {"gfx1100", SharedAccess::Load, 16, 32, 0, "01231032"},
    {"gfx1201", SharedAccess::Load, 4, 32, 32},
    {"gfx1201", SharedAccess::Load, 16, 32, 8},
};

int publishedPhase(const PublishedRow& row, int lane) {
  if (row.consecutiveLanes != 0) return lane / row.consecutiveLanes;
  return lane / 32 * 4 + row.phaseOfEachQuad[lane % 32 / 4] - '0';
}

struct BruteCount {
  int ways = 1;
  std::int64_t wavefronts = 0;
  bool impossible = false;
};

// Counts for 16-bit elements, of which the lowest slots make a vector.
class BruteForce {
 public:
  BruteForce(const PublishedRow& row, const Layout& layout, const MemoryMap& memory)
      : row_(row), layout_(layout), memory_(memory), lanes_(int(layout.inSize(kLane))) {}

  BruteCount run() {
    const Shape block = layout_.shape();
    for (std::int64_t top = 0; top < memory_.shape[0]; top += block[0])
      for (std::int64_t left = 0; left < memory_.shape[1]; left += block[1])
        for (int first = 0; first < layout_.threads(); first += lanes_) {
          std::int64_t wavefronts = 0;
          for (int slot = 0; slot < layout_.slots(); slot += row_.bytes / 2)
            wavefronts += countInstruction({top, left}, first, slot);
          count_.wavefronts = std::max(count_.wavefronts, wavefronts);
        }
    return count_;
  }

 private:
  // The byte at which a lane's vector starts, or -1 beyond the tile.
  std::int64_t startOf(const Coordinates& origin, int thread, int firstSlot) {
    std::int64_t start = -1;
    for (int i = 0; i < row_.bytes / 2; ++i) {
      const Coordinates held = layout_.element(thread, firstSlot + i);
      const Coordinates at{origin[0] + held[0], origin[1] + held[1]};
      if (at[0] >= memory_.shape[0] || at[1] >= memory_.shape[1]) continue;
      const std::int64_t byte = memory_.base + 2 * memory_.offset(at);
      if (i == 0) start = byte;
      count_.impossible |= start % row_.bytes != 0 || byte != start + 2 * i;
      count_.impossible |= isStore(row_.access) && stored_.emplace(byte, at).first->second != at;
    }
    return start;
  }

  bool mergesPhases(const std::vector<std::int64_t>& starts) const {
    const auto allShareWith = [&](int distance) {
      int unlike = 0;
      for (int lane = 0; lane < lanes_; ++lane) {
        const std::int64_t own = starts[lane], other = starts[lane ^ distance];
        unlike += own >= 0 && other >= 0 && own != other;
      }
      return unlike == 0;
    };
    return row_.arch[0] == 's' && !isStore(row_.access) && row_.bytes > 4 &&
           (allShareWith(1) || allShareWith(2));
  }

  int countInstruction(const Coordinates& origin, int firstThread, int firstSlot) {
    std::vector<std::int64_t> starts;
    for (int lane = 0; lane < lanes_; ++lane)
      starts.push_back(startOf(origin, firstThread + lane, firstSlot));
    const int merged = mergesPhases(starts) ? 2 : 1;
    std::map<int, std::map<std::int64_t, std::set<std::int64_t>>> wordsByPhaseAndBank;
    for (int lane = 0; lane < lanes_; ++lane) {
      auto& banks = wordsByPhaseAndBank[publishedPhase(row_, lane) / merged];
      for (int byte = 0; starts[lane] >= 0 && byte < row_.bytes; ++byte)
        banks[(starts[lane] + byte) / 4 % row_.banks].insert((starts[lane] + byte) / 4);
    }
    int wavefronts = 0;
    for (const auto& [phase, banks] : wordsByPhaseAndBank) {
      int ways = 1;
      for (const auto& [bank, words] : banks) ways = std::max(ways, int(words.size()));
      count_.ways = std::max(count_.ways, ways);
      wavefronts += ways;
    }
    return wavefronts;
  }

  const PublishedRow& row_;
  const Layout& layout_;
  const MemoryMap& memory_;
  int lanes_;
  std::map<std::int64_t, Coordinates> stored_;
  BruteCount count_;
};

// Of 16 rows, with `vector` neighbours of a row in the lowest slots, and one more slot bit.
Layout randomRowVectors(int vector, int lanes, std::mt19937_64& random) {
  const int vectorBits = floorLog2(vector), bits = vectorBits + floorLog2(lanes) + 2;
  Words columns;
  for (int bit = 0; bit < bits; ++bit) columns.push_back(Word{1} << (bit + 4) % bits);
  std::shuffle(columns.begin() + vectorBits, columns.end(), random);
  return {{{kRegister, vectorBits + 1}, {kLane, floorLog2(lanes)}, {kWarp, 1}},
          axesOf({16, std::int64_t{1} << (bits - 4)}),
          columns};
}

// Padded and swizzled rows. Now and then the rows overlap, or a pitch or the base is not aligned.
MemoryMap randomPaddedTile(const Shape& block, int vector, std::mt19937_64& random) {
  const auto below = [&](std::int64_t limit) { return std::int64_t(random() % limit); };
  const Shape shape{block[0] + below(20), block[1] + vector * below(block[1] / vector + 2)};
  const std::int64_t pitch = shape[1] + vector * (below(6) - 1) + (below(8) == 0 ? 1 : 0);
  const std::int64_t mask = ((1 << below(4)) - 1) * vector, shift = 3 + below(3);
  const auto offset = [=](const Coordinates& at) {
    const std::int64_t plain = pitch * at[0] + at[1];
    return plain ^ (plain >> shift & mask);
  };
  return {.offset = offset, .shape = shape, .base = 2 * below(300) * (below(8) == 0 ? 1 : vector)};
}

}  // namespace

TEST_CASE("each published row of the model gives the count of visiting every word of a tile") {
  std::mt19937_64 random(1);
  int counted = 0, refused = 0;
  for (const PublishedRow& row : kPublishedRows) {
    const Target target = findTarget(row.arch);
    const int vector = row.bytes / 2;
    for (int trial = 0; trial < 8; ++trial) {
      const Layout layout = randomRowVectors(vector, target.lanes, random);
      const MemoryMap memory = randomPaddedTile(layout.shape(), vector, random);
      const BankQuery query{target, 16, row.access, vector};
      const BruteCount expected = BruteForce(row, layout, memory).run();
      INFO(row.arch << " " << toString(row.access) << " " << row.bytes << ", trial " << trial);
      if (expected.impossible) {
        CHECK_THROWS_AS(bankConflicts(layout, memory, query), Error);
        ++refused;
        continue;
      }
      const BankReport report = bankConflicts(layout, memory, query);
      CHECK(report.ways == expected.ways);
      CHECK(report.wavefronts == expected.wavefronts);
      ++counted;
    }
  }
  CHECK(counted > 80);
  CHECK(refused > 15);
}

TEST_CASE("ldmatrix is counted in every 8x8 matrix of a tile") {
  const Layout atom = Layout::fromBases(
      {{"register", {{0, 1}, {8, 0}, {0, 8}}}, {"lane", {{0, 2}, {0, 4}, {1, 0}, {2, 0}, {4, 0}}}},
      {16, 16});
  int beyondTheCorner = 0;
  for (std::int64_t pitch = 16; pitch <= 168; pitch += 8) {
    for (const int shift : {3, 4}) {
      const auto offset = [=](const Coordinates& at) {
        const std::int64_t plain = pitch * at[0] + at[1];
        return plain ^ (plain >> shift & 24);
      };
      int ways = 1;
      for (int top = 0; top < 24; top += 8) {
        for (int left = 0; left < pitch; left += 8) {
          std::array<int, 8> rowsInBanks{};
          for (int row = top; row < top + 8; ++row)
            ways = std::max(ways, ++rowsInBanks[offset({row, left}) / 8 % 8]);
        }
      }
      BankQuery query{findTarget("sm_80"), 16, SharedAccess::LoadMatrix};
      beyondTheCorner += bankConflicts(atom, offset, query).ways < ways;
      query.shape = {24, pitch};
      INFO("pitch " << pitch << ", shift " << shift);
      CHECK(bankConflicts(atom, offset, query).ways == ways);
    }
  }
  CHECK(beyondTheCorner > 0);
}

}  // namespace layoutcheck
