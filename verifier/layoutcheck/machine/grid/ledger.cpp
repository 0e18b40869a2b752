#include <layoutcheck/machine/grid/ledger.h>

#include <layoutcheck/machine/cluster/explain.h>
#include <layoutcheck/machine/scalars.h>
#include <layoutcheck/tensors/agreement.h>

#include <fmt/format.h>

#include <algorithm>

namespace layoutcheck::machine::LAYOUTCHECK_WIDTH {

namespace {

constexpr std::size_t kElementsAtOnce = 1 << 14;

std::size_t pagesOf(const Area& area) { return (area.bytes + kPageBytes - 1) / kPageBytes; }

/// The widest aligned field, of at most a word, that starts at `at` and lies within `bytes`.
int fieldBytesAt(const Bytes& bytes, int at) {
  if (at % 2 != 0 || !bytes[at + 1]) return 1;
  return at % 4 == 0 && bytes[at + 2] && bytes[at + 3] ? 4 : 2;
}

template <class Visit>
void forEachField(const Bytes& bytes, Visit visit) {
  for (int at = 0; at < kPageBytes;) {
    const int size = bytes[at] ? fieldBytesAt(bytes, at) : 1;
    if (bytes[at]) visit(at, size);
    at += size;
  }
}

}  // namespace

Ledger::Ledger(const Setting& setting, const Watch& watch, tensors::Store& store)
    : setting_(setting),
      watch_(watch),
      needed_(watch),
      store_(store),
      entries_(setting.globalAreas) {
  for (int i = 0; i < setting.globalAreas; ++i)
    if (setting.areas[i].kind == Area::Kind::Paged) entries_[i].resize(pagesOf(setting.areas[i]));
}

bool Ledger::isComplete() const {
  return needed_.values.size() == watch_.values.size() && needed_.witnesses == watch_.witnesses;
}

Ledger::Entry& Ledger::entryAt(const PageKey& key) {
  std::unique_ptr<Entry>& entry = entries_[key.first][key.second];
  if (!entry) entry = std::make_unique<Entry>();
  return *entry;
}

PageWords& Ledger::wordsOf(const PageKey& key) {
  std::unique_ptr<PageWords>& words = entryAt(key).words;
  if (!words) {
    words = std::make_unique<PageWords>();
    fillInitialWords(setting_.areas[key.first], key.second, *words);
  }
  return *words;
}

Bytes Ledger::conflicts(const Entry& entry, const Footprint& footprint,
                        const Footprint::Part& part) {
  const Claims& old = entry.claims;
  const Claims& claims = part.claims;
  const Bytes oldReduced = old.allReduced();
  Bytes clash = (claims.read & (old.set() | oldReduced)) |
                (claims.written & (old.read | old.exclusive | oldReduced)) |
                (claims.exclusive & (old.read | old.set() | oldReduced));
  for (const auto& [reduction, bytes] : claims.reduced) {
    clash |= bytes & (old.read | old.set());
    for (const auto& [other, otherBytes] : old.reduced)
      if (other != reduction) clash |= bytes & otherBytes;
  }
  const Bytes twice = claims.written & old.written;
  if (twice.none()) return clash;
  if (!part.words) {
    needed_.values.insert(part.key);
    return clash;
  }
  forEachField(twice, [&](int at, int size) {
    const Value value = elementAt(store_, entry.words->data(), 8 * at, 8 * size).low;
    if (value != elementAt(store_, &footprint.values[*part.words], 8 * at, 8 * size).low ||
        (!setting_.options.concrete && store_.taintOf(value) != 0))
      clash[at] = true;
  });
  return clash;
}

void Ledger::merge(Entry& entry, const Footprint& footprint, const Footprint::Part& part) {
  const Claims& claims = part.claims;
  const Bytes set = claims.set();
  if (part.words) {
    Value* const words = wordsOf(part.key).data();
    forEachField(set, [&](int at, int size) {
      setElementAt(store_, words, 8 * at, 8 * size,
                   elementAt(store_, &footprint.values[*part.words], 8 * at, 8 * size));
    });
  } else if (const Area& area = setting_.areas[part.key.first]; wholeElements(area, set) != set) {
    needed_.values.insert(part.key);
  }
  for (const auto& [at, operation, operand] : part.updates) {
    Value* const words = wordsOf(part.key).data();
    const int bits = bitsOf(operation.type);
    setElementAt(
        store_, words, 8 * at, bits,
        operateLoosely(store_, setting_.options, operation, elementAt(store_, words, 8 * at, bits),
                       {footprint.values[operand], footprint.values[operand + 1]}));
  }
  if (!part.witnesses.empty()) {
    entry.witnesses.resize(kPageBytes);
    const Bytes first = (set | claims.read | claims.allReduced()) &
                        ~(entry.claims.set() | entry.claims.read | entry.claims.allReduced());
    for (int at = 0; at < kPageBytes; ++at)
      if (first[at]) entry.witnesses[at] = part.witnesses[at];
  }
  entry.claims.read |= claims.read;
  entry.claims.written |= claims.written;
  entry.claims.exclusive |= claims.exclusive;
  for (const auto& [reduction, bytes] : claims.reduced) {
    auto& known = entry.claims.reduced;
    const auto same = std::ranges::find(known, reduction, &std::pair<std::uint16_t, Bytes>::first);
    (same == known.end() ? known.emplace_back(reduction, Bytes()) : *same).second |= bytes;
  }
}

bool Ledger::enter(const Footprint& footprint) {
  for (const Footprint::Part& part : footprint.parts) {
    Entry& entry = entryAt(part.key);
    const Bytes clash = conflicts(entry, footprint, part);
    if (clash.none()) {
      merge(entry, footprint, part);
      continue;
    }
    if (part.witnesses.empty()) {
      needed_.witnesses = part.key;
      return false;
    }
    int at = 0;
    while (!clash[at]) ++at;
    const auto agrees = [&](int byte) {
      return entry.claims.written[byte] && part.claims.written[byte] && part.words &&
             tensors::agreeOnSamples(store_, *setting_.launch.buffers, (*entry.words)[byte / 4],
                                     footprint.values[*part.words + byte / 4]);
    };
    reportRace(entry, part, at, agrees(at));
  }
  return true;
}

void Ledger::reportRace(const Entry& entry, const Footprint::Part& part, int at,
                        bool valuesAgree) const {
  const Area& area = setting_.areas[part.key.first];
  const ElementAt element = *elementAtAddress(area, area.start + part.key.second * kPageBytes + at);
  const Witness& first = entry.witnesses[at];
  const Witness& second = part.witnesses[at];
  const auto instructionOf = [&](const Witness& witness) -> auto& {
    return setting_.body.instructions[witness.pc];
  };
  const std::vector<Site> sites = {setting_.body.siteOf(instructionOf(second)),
                                   setting_.body.siteOf(instructionOf(first))};
  const std::string sides = sentence(fmt::format(
      "{} {} {} {},\nand {} {} it {}", describeThread(setting_, second.block, second.thread),
      verbOf(second.touch), area.buffer->describe(element.offset), describeSite(sites[0]),
      describeThread(setting_, first.block, first.thread), verbOf(first.touch),
      describeSite(sites[1])));
  const auto synchronises = [&](const Witness& witness) {
    return isSynchronising(setting_, instructionOf(witness)) &&
           instructionOf(witness).scope == program::Scope::Device;
  };
  if (synchronises(first) && synchronises(second))
    throw Unknown{
        {sides + "\nTheir order depends on the schedule, which is not modelled.", sites[0]}};
  if (valuesAgree)
    throw Unknown{
        {sides +
             "\nThat is harmless if their values are equal, which was neither proved nor refuted.",
         sites[0]}};
  const bool onlyWrites = entry.claims.written[at] && part.claims.written[at];
  throw Fault{
      FaultKind::Race,
      fmt::format("{}\nNothing orders two blocks{}.", sides,
                  onlyWrites ? ", and their values may differ"
                             : ": they can share an element only by atomics of the device's scope"),
      sites, element};
}

bool Ledger::deliverRest(tensors::SinkWorker& sink, const Area& area) {
  std::vector<tensors::FinalElement> elements;
  const std::size_t index = setting_.indexOf(area);
  for (std::size_t page = 0; page < pagesOf(area); ++page) {
    const Entry* entry = entries_[index].empty() ? nullptr : entries_[index][page].get();
    const Bytes rest = entry == nullptr || watch_.keepsValues({index, page}) ? Bytes().flip()
                                                                             : ~entry->claims.set();
    if (rest.none()) continue;
    PageWords initial;
    const bool kept = entry != nullptr && entry->words;
    if (!kept) fillInitialWords(area, page, initial);
    collectElements(store_, area, page, kept ? *entry->words : initial, rest, elements);
    if (elements.size() >= kElementsAtOnce && !sink.take(area.id, std::exchange(elements, {})))
      return false;
  }
  return elements.empty() || sink.take(area.id, elements);
}

std::vector<Value> Ledger::wordsOf(const Area& area) const {
  std::vector<Value> all;
  for (std::size_t page = 0; page < pagesOf(area); ++page) {
    const Entry* entry = entries_[setting_.indexOf(area)][page].get();
    PageWords words;
    fillInitialWords(area, page, words);
    if (entry != nullptr && entry->words) words = *entry->words;
    all.insert(all.end(), words.begin(), words.end());
  }
  all.resize((area.bytes + 3) / 4);
  return all;
}

}  // namespace layoutcheck::machine::LAYOUTCHECK_WIDTH
