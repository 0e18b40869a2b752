#include <layoutcheck/machine/cluster/memory.h>

namespace layoutcheck::machine::LAYOUTCHECK_WIDTH {

namespace {

constexpr int kWidestCellBits = 4;

}  // namespace

void fillInitialWords(const Area& area, std::uint64_t page, PageWords& words) {
  if (area.firstCode == 0) return words.fill(area.initialWord(0));
  for (std::size_t i = 0; i < words.size(); ++i)
    words[i] = area.initialWord(page * kPageBytes + 4 * i);
}

Memory::Memory(const Setting& setting, History& history) : setting_(setting), history_(history) {
  for (const Area& area : setting.areas) {
    const std::uint64_t bytes =
        area.space != Space::Local
            ? area.bytes
            : setting.localStride * setting.warpsPerBlock * setting.blocksPerCluster * kLanes;
    // It may start and end in the middle of a page.
    tables_.emplace_back(area.kind == Area::Kind::Paged ? bytes / kPageBytes + 2 : 0);
  }
}

void Memory::clear() {
  for (const std::unique_ptr<Page>& page : pages()) tableOf(*page->area)[page->number] = nullptr;
  used_ = finerCells_ = 0;
  contributions.clear();
}

Page& Memory::make(const Area& area, std::uint64_t number) {
  if (used_ == pool_.size()) pool_.push_back(std::make_unique<Page>());
  Page& page = *pool_[used_++];
  page.area = &area;
  page.number = number;
  fillInitialWords(area, number, page.words);
  page.cellBits = area.space == Space::Tensor ? kTensorCellBits : kWidestCellBits;
  page.cells.assign(area.space == Space::Local ? 0 : kPageBytes >> page.cellBits, {});
  tableOf(area)[number] = &page;
  return page;
}

void Memory::refine(Page& page, int bytes) {
  const int bits = std::countr_zero<unsigned>(bytes);
  const int parts = 1 << (page.cellBits - bits);
  page.cells.resize(kPageBytes >> bits);
  finerCells_ += page.cells.size();
  for (int i = std::ssize(page.cells) - 1; i > 0; --i) {
    const Shadow& whole = page.cells[i / parts];
    const bool hasLists = whole.since != 0 || whole.formerSince != 0;
    page.cells[i] = hasLists && i % parts != 0 ? history_.copyOf(whole) : whole;
  }
  page.cellBits = bits;
}

}  // namespace layoutcheck::machine::LAYOUTCHECK_WIDTH
