"""Every path that runs on several threads. CI also runs this under TSan."""


def test_results_do_not_depend_on_the_threads(check):
    module = "A = [1, 3, 5]\n" + "".join(
        f"def f{n}(x): return x * A[x % 2] + {n}\n" for n in range(40)
    )
    spec = "import maps\nrows = [[0, 1], [2, 3]]\n" + "".join(
        f"assert injective(lambda x: maps.f{n}(x) % {n + 2} + rows[x % 2][0], (6,))\n"
        f"assert instruction('v_mfma_f32_16x16x16_f16').A.element({n}, 0)[0] < 8\n"
        f"assert linear(a_very_long_input_{n}=[[1]])(a_very_long_input_{n}=1) == (1,)\n"
        f"assert all(x * {n} // 3 != 2**35 + 1 for x in range(2**{33 + n % 8}))\n"
        for n in range(40)
    )
    alone = check(spec, "--jobs", "1", maps=module)
    together = check(spec, "--jobs", "6", maps=module)
    assert [(r["line"], r["verdict"]) for r in together] == [
        (r["line"], r["verdict"]) for r in alone
    ]
    assert [result["line"] for result in alone] == list(range(3, 163))
    assert {result["verdict"] for result in alone} == {"proved", "refuted"}


def test_dumps_beside_specs(cli, root):
    reports = [
        cli(root / "docs/examples", "--format", "json", "--jobs", jobs).json for jobs in (1, 4)
    ]
    assert reports[0]["summary"] == reports[1]["summary"]
    assert {result["file"].rsplit(".")[-1] for result in reports[0]["results"]} >= {
        "layout",
        "ttgir",
    }


def test_probes(cli):
    done = cli("conform", "--backend", "emulator", "--arch", "sm_75", "--format", "json")
    assert done.returncode == 0 and done.json["summary"]["passed"] > 4
