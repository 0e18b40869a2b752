"""`matmul` claims, as a spec writes them, on every form of multiply in the catalog."""

MULTIPLIES = {"mfma", "wmma", "mma", "wgmma", "dot", "tcgen05.mma"}

PRELUDE = """
def first_slots_swapped(f):
    return lambda thread, slot: f(thread, slot ^ 1 if thread == 0 and slot < 2 else slot)

def multiplies(instr, in_shared, sparse, change):
    b = shared("B", lambda k, n: (k, n)) if in_shared else load("B", instr.B.element)
    return matmul(
        instr,
        load("A", instr.A.element),
        b,
        store=instr.D.element,
        accumulate=change(instr.C.element),
        metadata=instr.metadata.element if sparse else None,
    )
"""


def forms(cli):
    """An entry for each shape, wave size and variant of each architecture."""
    chosen = {}
    for entry in cli("catalog", "--format", "json").json["instructions"]:
        if entry["family"] in MULTIPLIES and (entry["family"] != "wgmma" or entry["n"] in (8, 200)):
            keys = ("arch", "family", "m", "n", "k", "blocks", "lanes", "sparse", "variant")
            if entry["family"] == "tcgen05.mma":  # large, and alike but for these
                keys = ("family", "m", "ctas", "sparse")
            chosen.setdefault(tuple(entry.get(key) for key in keys), entry)
    return list(chosen.values())


def claim(entry, change):
    arguments = [repr(entry["name"]), repr(entry["arch"])]
    arguments += [f"lanes={entry['lanes']}"] if entry["family"] == "wmma" else []
    arguments += [f"variant={entry['variant']!r}"] if "variant" in entry else []
    instr = f"instruction({', '.join(arguments)})"
    in_shared = entry["family"] in ("wgmma", "tcgen05.mma")
    return f"assert multiplies({instr}, {in_shared}, {entry['sparse']}, {change})\n"


def verdicts(cli, entries, change):
    spec = PRELUDE + "".join(claim(entry, change) for entry in entries)
    results = cli("check", "-", "--format", "json", stdin=spec).json["results"]
    assert len(results) == len(entries) > 100
    return {(result["verdict"], result.get("message", "")[:200]) for result in results}


def test_the_catalogs_own_maps_multiply(cli):
    assert verdicts(cli, forms(cli), "lambda f: f") == {("proved", "")}


def test_two_swapped_accumulators_do_not(cli):
    several = [entry for entry in forms(cli) if entry["m"] * entry["n"] * entry["blocks"] > 64]
    assert {verdict for verdict, _ in verdicts(cli, several, "first_slots_swapped")} == {"refuted"}
