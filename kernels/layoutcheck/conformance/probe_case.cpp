#include <layoutcheck/conformance/probe_case.h>

#include <layoutcheck/conformance/detail/amd_load_probe.h>
#include <layoutcheck/conformance/detail/copy_probe.h>
#include <layoutcheck/conformance/detail/tensor_probes.h>
#include <layoutcheck/conformance/matmul_probe.h>
#include <layoutcheck/hardware/catalog.h>
#include <layoutcheck/hardware/descriptors.h>
#include <layoutcheck/hardware/scales.h>

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace layoutcheck {
namespace {

/// wgmma's other selectors, shared A and atoms do not depend on N, and are probed at this one.
constexpr int kTypicalN = 128;

using ProbeMaker = std::function<std::unique_ptr<Probe>()>;

std::unique_ptr<Probe> provedProbe(MatmulPlan plan, SharedTiling tiling = {}) {
  MatmulCheck check = checkMatmul(std::move(plan));
  if (!check.proved)
    throw Error("the catalog's own maps are refuted: " + check.refutation->message);
  return matmulProbe(std::move(*check.proved), std::move(tiling));
}

/// Neighbouring columns change places in odd rows, as under a stray swizzle. Metadata may name
/// either element of a pair, so there, and in a single column, neighbouring rows change places.
std::unique_ptr<Probe> spoiltProbe(const CatalogEntry& entry,
                                   CoordinateTable& (*tableOf)(MatmulPlan&)) {
  MatmulPlan plan = naturalPlan(makeInstruction(entry));
  CoordinateTable& table = tableOf(plan);
  for (const MatmulMap& map : matmulMaps(plan)) {
    if (map.table != &table) continue;
    for (Coordinate& at : table.entries) {
      if (map.role == MatmulRole::Metadata || map.shape.column == 1) {
        at.row ^= 1;
      } else if (at.row % 2 == 1 || map.shape.row == 1) {
        at.column ^= 1;
      }
    }
  }
  MatmulCheck check = checkMatmul(std::move(plan));
  if (!check.bounded) throw Error("the spoilt map is not both wrong and in bounds");
  return matmulProbe(std::move(*check.bounded));
}

class CaseList {
 public:
  void addEntry(const CatalogEntry& entry) {
    if (entry.multiplies()) {
      addProduct(entry);
    } else if (entry.isLayout()) {
      addAtom(entry);
    } else {
      const auto probe = entry.target.vendor() == Vendor::Amd ? conformance::amdLoadProbe
                         : entry.usesTensorMemory()           ? conformance::tensorCopyProbe
                                                              : conformance::copyProbe;
      add(entry, "", [entry, probe] { return probe(makeInstruction(entry), false); });
      if (isFirstOfItsKind(entry))
        addControl(entry, "result", [entry, probe] { return probe(makeInstruction(entry), true); });
    }
  }

  std::vector<ProbeCase> take() { return std::move(cases_); }

 private:
  void add(const CatalogEntry& entry, const std::string& detail, ProbeMaker make) {
    std::string group = entry.title();
    if (entry.traits().variableN) {
      const std::string n = fmt::format("n{}k", entry.n);
      group.replace(group.find(n), n.size(), "nNk");
    }
    cases_.push_back({.name = entry.title() + detail,
                      .target = entry.target,
                      .lanes = entry.lanes,
                      .make = std::move(make),
                      .instruction = entry.name,
                      .group = std::move(group),
                      .firstCuda = firstCudaRelease(entry)});
  }

  void addControl(const CatalogEntry& entry, std::string_view what, ProbeMaker make) {
    add(entry, fmt::format(", control with a wrong {}", what), std::move(make));
    cases_.back().expectation = Expectation::Control;
  }

  /// Each formula of the catalog gets its own controls.
  bool isFirstOfItsKind(const CatalogEntry& entry) {
    const std::string_view arch = entry.target.vendor() == Vendor::Amd ? entry.target.name : "";
    return kinds_
        .insert(fmt::format("{} {} {} {} {} {} {} {} {} {} {}", arch, familyName(entry.family),
                            bitWidth(entry.aType), entry.lanes, entry.sparse, entry.scaled,
                            entry.multiplies() && entry.blocks > 1, entry.transposed,
                            entry.swizzleBytes, entry.packedBits, entry.kind != ProductKind::None))
        .second;
  }

  /// Of the entries that differ only in their formats, and so lie alike.
  bool isFirstOfItsForm(const CatalogEntry& entry) {
    return kinds_
        .insert(fmt::format("{} {} {} {} {} {} {} {} {} {}", entry.target.name,
                            familyName(entry.family), kindName(entry.kind), entry.m, entry.k,
                            entry.ctas, entry.weightStationary, entry.sparse, entry.scaled,
                            entry.elementsPerScale))
        .second;
  }

  void addProduct(const CatalogEntry& entry) {
    const auto addForm = [&](const std::string& detail, int selector, bool sharedX) {
      add(entry, detail,
          [=] { return provedProbe(naturalPlan(makeInstruction(entry), selector, sharedX)); });
    };
    addForm("", 0, false);
    if (entry.traits().variableN && entry.n != kTypicalN) return;
    const bool firstOfForm = isFirstOfItsForm(entry);
    if (firstOfForm && entry.scaled) addScaleSelectors(entry);
    if (firstOfForm && entry.usesTensorMemory()) addOtherWidths(entry);
    if (isFirstOfItsKind(entry)) addProductControls(entry);
    if (!firstOfForm && entry.usesTensorMemory()) return;
    if (entry.readsDescriptors()) addForm(", A in shared memory", 0, true);
    const int selectors = entry.sparse ? makeInstruction(entry).sparsity->selectors : 1;
    for (int selector = 1; selector < selectors; ++selector)
      addForm(fmt::format(", selector {}", selector), selector, false);
    // Those with a kind take only rising indices.
    if (entry.sparse && entry.target.vendor() == Vendor::Nvidia && entry.kind == ProductKind::None)
      addIndexOrders(entry);
  }

  /// The catalog lists tcgen05.mma at one N. This adds the least, the greatest, and the least that
  /// is no power of two.
  void addOtherWidths(const CatalogEntry& entry) {
    const std::vector<CatalogEntry> all = productsOfEachN(entry);
    const auto uneven =
        std::ranges::find_if(all, [](const auto& each) { return !isPowerOfTwo(each.n); });
    for (const auto other : {all.begin(), uneven, all.end() - 1}) {
      if (other == all.end() || other->n == entry.n) continue;
      add(*other, "", [each = *other] { return provedProbe(naturalPlan(makeInstruction(each))); });
    }
  }

  /// Each value of each selector. B's rise while A's fall, so that neither can stand for the other.
  void addScaleSelectors(const CatalogEntry& entry) {
    if (!isPowerOfTwo(entry.k)) return;  // Its other selectors cross words, and have no operand.
    const auto selector = [&](bool ofB, int step) {
      const ScaleSelectorLimits limits = scaleSelectorLimits(entry, ofB);
      return ScaleSelector{step * limits.byteStep % 4, step % limits.threads};
    };
    std::set<std::string> seen;
    for (int step = 0; step < 4; ++step) {
      const ScaleSelector ofA = selector(false, 3 - step);
      const ScaleSelector ofB = selector(true, step);
      const std::string detail = fmt::format(", scale selectors ({}, {}) and ({}, {})", ofA.byte,
                                             ofA.thread, ofB.byte, ofB.thread);
      if ((ofA == ScaleSelector{} && ofB == ofA) || !seen.insert(detail).second) continue;
      add(entry, detail,
          [=] { return provedProbe(naturalPlan(selectScales(makeInstruction(entry), ofA, ofB))); });
    }
  }

  /// `matmul` lets a group's indices fall wherever PTX does, so the device has to agree.
  void addIndexOrders(const CatalogEntry& entry) {
    if (const std::optional<std::string> name = orderedMetadataName(entry)) {
      add(entry, ", ordered metadata", [name = *name, arch = entry.target.name] {
        return provedProbe(naturalPlan(findInstruction(name, arch)));
      });
    }
    if (entry.aType == ElementType::TF32) return;  // A group has one index.
    add(entry, ", falling indices", [entry] {
      MatmulPlan plan = naturalPlan(makeInstruction(entry));
      for (CoordinateTable* table : {&plan.x.table, &*plan.metadata}) {
        for (Coordinate& at : table->entries)
          at.column ^= plan.instruction.sparsity->elementsPerField;
      }
      return provedProbe(std::move(plan));
    });
  }

  void addProductControls(const CatalogEntry& entry) {
    const auto spoil = [&](std::string_view what, CoordinateTable& (*tableOf)(MatmulPlan&)) {
      addControl(entry, what, [entry, tableOf] { return spoiltProbe(entry, tableOf); });
    };
    spoil("A", [](MatmulPlan& plan) -> CoordinateTable& { return plan.x.table; });
    spoil("B", [](MatmulPlan& plan) -> CoordinateTable& { return plan.y.table; });
    if (entry.m * entry.n == 1) return;  // One result cannot be misplaced.
    spoil("C", [](MatmulPlan& plan) -> CoordinateTable& { return *plan.accumulate; });
    spoil("D", [](MatmulPlan& plan) -> CoordinateTable& { return plan.store; });
    if (entry.sparse)
      spoil("metadata", [](MatmulPlan& plan) -> CoordinateTable& { return *plan.metadata; });
    if (!entry.scaled) return;
    spoil("scale of A", [](MatmulPlan& plan) -> CoordinateTable& { return *plan.x.scales; });
    spoil("scale of B", [](MatmulPlan& plan) -> CoordinateTable& { return *plan.y.scales; });
  }

  void addAtom(const CatalogEntry& atom) {
    if (!isReadable(atom)) return;
    // A comes from registers, so that a fault in the atom cannot cancel out between A and B.
    const auto addRead = [&](const std::string& detail, bool sparse, bool sharedX, int kStep) {
      add(atom, detail, [=] {
        return provedProbe(naturalPlan(atomReader(atom, kTypicalN, sparse), 0, sharedX),
                           {makeInstruction(atom), kStep});
      });
    };
    const int bytesAlongK = 32;
    addRead("", false, false, 0);
    for (int step = 1; !atom.transposed && step < atom.swizzleBytes / bytesAlongK; ++step) {
      addRead(fmt::format(", from byte {} of a row", step * bytesAlongK), false, false, step);
    }
    addRead(", as A too", false, true, 0);
    // A sparse B has two steps of K, which a K-major row of 32 bytes cannot hold.
    if (atom.transposed || atom.swizzleBytes != bytesAlongK) addRead(", sparse", true, true, 0);
    if (!isFirstOfItsKind(atom)) return;
    addControl(atom, "swizzle", [atom] {
      Instruction spoilt = makeInstruction(atom);
      std::vector<Cell>& bases = spoilt.operands[0].slotBases;
      bases.back() = bases.back() ^ bases.front();
      return provedProbe(naturalPlan(atomReader(atom, kTypicalN, false)), {std::move(spoilt)});
    });
  }

  std::vector<ProbeCase> cases_;
  std::set<std::string> kinds_;
};

std::vector<ProbeCase> casesOf(const std::vector<CatalogEntry>& entries) {
  CaseList list;
  for (const CatalogEntry& entry : entries) list.addEntry(entry);
  return list.take();
}

}  // namespace

std::vector<ProbeCase> catalogCases(const std::string& arch) {
  return casesOf(entriesOfDevice(arch));
}
std::vector<ProbeCase> catalogCases() { return casesOf(catalogEntries()); }

ProbeCase matmulCase(std::string name, MatmulPlan plan) {
  const Instruction instruction = plan.instruction;
  ProbeCase result{
      .name = std::move(name),
      .target = instruction.target,
      .lanes = instruction.lanes,
      .runsOn = [instruction](const std::string& arch) { return deviceHas(arch, instruction); },
      .instruction = instruction.name,
      .firstCuda = firstCudaRelease(instruction)};
  const auto check = std::make_shared<const MatmulCheck>(checkMatmul(std::move(plan)));
  if (check->proved) {
    result.make = [check] { return matmulProbe(*check->proved); };
    return result;
  }
  result.expectation = Expectation::Refuted;
  result.refutation = check->refutation->message;
  if (check->bounded) {
    result.make = [check] { return matmulProbe(*check->bounded); };
  } else {
    result.obstacle = "it reaches out of bounds";
  }
  return result;
}

}  // namespace layoutcheck
