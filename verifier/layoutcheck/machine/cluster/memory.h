// The writable memory of one cluster: its shared and local memory, and its own view of the outputs.
//
// Pages are made when they are first touched. A page's history has one cell for each 16 bytes, and
// is cut finer when a narrower access comes.
#pragma once

#include <layoutcheck/machine/cluster/history.h>
#include <layoutcheck/machine/cluster/setting.h>
#include <layoutcheck/program/scalar.h>
#include <layoutcheck/tensors/store.h>

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

namespace layoutcheck::machine::LAYOUTCHECK_WIDTH {

inline constexpr int kPageBits = 8;
inline constexpr int kPageBytes = 1 << kPageBits;
inline constexpr int kTensorCellBits = 6;
using PageWords = std::array<Value, kPageBytes / 4>;

struct Page {
  PageWords words;
  int cellBits = 0;  ///< A cell covers 2^cellBits bytes.
  std::vector<Shadow> cells;
  const Area* area = nullptr;
  std::uint64_t number = 0;  ///< within its area
};

/// An atomic's operand, for an output that other clusters may update too.
struct Contribution {
  const Page* page = nullptr;
  int at = 0;
  program::Operation operation;
  tensors::WideValue operand;
};

class Memory {
 public:
  Memory(const Setting& setting, History& history);
  void clear();
  std::size_t bytesUsed() const {
    return used_ * (sizeof(Page) + 16 * sizeof(Shadow)) + finerCells_ * sizeof(Shadow) +
           contributions.size() * sizeof(Contribution);
  }

  /// An entry for each page of a Paged area, null until `make` fills it.
  Page** tableOf(const Area& area) { return tables_[setting_.indexOf(area)].data(); }
  const Page& pageAt(const Area& area, std::uint64_t number) const {
    return *tables_[setting_.indexOf(area)][number];
  }
  Page& make(const Area& area, std::uint64_t number);
  /// Cuts the page's cells down to `bytes`.
  void refine(Page& page, int bytes);
  std::span<const std::unique_ptr<Page>> pages() const { return {pool_.data(), used_}; }

  std::vector<Contribution> contributions;

 private:
  const Setting& setting_;
  History& history_;
  std::vector<std::vector<Page*>> tables_;
  std::vector<std::unique_ptr<Page>> pool_;
  std::size_t used_ = 0;
  std::size_t finerCells_ = 0;
};

void fillInitialWords(const Area& area, std::uint64_t page, PageWords& words);

}  // namespace layoutcheck::machine::LAYOUTCHECK_WIDTH
