"""Launches as Triton itself makes them, compiled for a named GPU."""

import gc
import pickle
import subprocess
import sys
import threading
import weakref
from types import SimpleNamespace

import captured_kernels as kernels
import layout_check as lc
import pytest
import triton
from captured_kernels import integers, zeros


def captured(kernel, grid, *arguments, target="sm_80", **keywords):
    with lc.capture(target) as launches:
        kernel[grid](*arguments, **keywords)
    (launch,) = launches
    return launch


def checked(*arguments, **keywords):
    (result,) = lc.check(captured(*arguments, **keywords))
    return result


def test_each_launch_is_recorded_and_each_distinct_one_is_checked_once():
    with lc.capture("sm_80") as launches:
        for n in (200, 200, 202):
            kernels.scale[(2,)](zeros(200), zeros(200), n, 2.5)
        kernels.scale[(0,)](zeros(200), zeros(200), 200, 2.5)
    assert [(each.name, each.grid) for each in launches] == [("scale", (2,))] * 3
    report = lc.check(launches)
    assert [(r.verdict, r.fault) for r in report] == [
        ("proved", None),
        ("refuted", "out-of-bounds"),
    ]
    assert report.exit_status == 1 and report.results[0].file == __file__
    assert "x at offset 200" in report.results[1].message
    assert pickle.loads(pickle.dumps(launches)) == launches


def test_no_launch_is_no_pass():
    with lc.capture() as launches:
        pass
    assert lc.check(launches).exit_status == 2 and "no Triton launch" in str(lc.check(launches))


def test_bad_input():
    with pytest.raises(lc.Error, match="sm_91"), lc.capture("sm_91"):
        pass
    with pytest.raises(lc.Error, match="only of captured launches"):
        lc.check([3])
    with pytest.raises(lc.Error, match="leaves no time"):
        lc.check(captured(kernels.scale, (1,), zeros(8), zeros(8), 8, 2.5), timeout=0)


def test_arguments_that_triton_compiles_in_or_that_are_empty():
    assert checked(kernels.copy_rows, (1,), zeros(32), zeros(32), 1, None)
    assert checked(kernels.scale, (1,), zeros(8)[:0], zeros(8)[:0], 0, 2.5)
    assert checked(kernels.scale, (1,), zeros(8)[:0], zeros(8), 8, 2.5).fault == "out-of-bounds"


def test_tensors_that_overlap_share_a_buffer():
    x = zeros(400)
    assert checked(kernels.scale, (2,), x, x, 200, 2.5)
    assert checked(kernels.scale, (2,), x[:200], x[200:], 200, 2.5)
    assert checked(kernels.scale, (2,), x[:200], x[4:204], 200, 2.5).fault == "race"
    assert checked(kernels.scale, (2,), x, x[4:], 200, 2.5).fault == "race"
    assert checked(kernels.scale, (2,), x, x[4:].view("int32"), 200, 2.5).fault == "race"


def test_a_view_is_its_own_elements():
    both = zeros(4, 64)
    left, right = both[:, :32], both[:, 32:]
    launch = captured(kernels.copy_rows, (4,), left, right, 64, None)
    assert lc.check(launch) and [each.strides for each in launch.buffers] == [(64, 1)] * 2
    assert checked(kernels.copy_rows, (4,), left, right, 32, None).fault == "out-of-bounds"
    assert checked(kernels.copy_rows, (4,), left, both[:, 16:48], 64, None).fault == "race"


def test_a_tensor_keeps_its_alignment():
    x = zeros(516)
    assert checked(kernels.hinted, (1,), x[4:], zeros(512))
    assert checked(kernels.hinted, (1,), x[1:], zeros(512)).fault == "misaligned"


def sum_rows(rows, count=3, offset=0):
    table, offsets = zeros(4, 32, dtype="int32"), integers([offset] * 32)
    return table, integers(rows), integers([count]), offsets, zeros(32, dtype="int32")


def test_only_integers_that_reach_an_address_or_a_branch_keep_their_values():
    with lc.capture("sm_80") as launches:
        arguments = sum_rows([3, 0, 2, 4])
        kernels.sum_rows[(1,)](*arguments)
        arguments[2].array[0] = 4
    (result,) = lc.check(launches)
    assert result and result.details["values"] == "rows, count"
    assert checked(kernels.sum_rows, (1,), *arguments).fault == "out-of-bounds"

    others = [captured(kernels.sum_rows, (1,), *sum_rows([3, 0, 2, 4], offset=7))]
    assert launches != others and len(lc.check(launches, others).results) == 1


def test_other_integers_keep_theirs_if_the_launch_is_unknown_without():
    launches = [captured(kernels.calls, (1,), zeros(4), integers([i]), zeros(1)) for i in (3, 4)]
    right, wrong = lc.check(launches)
    assert right and right.details["values"] == "index"
    assert wrong.fault == "out-of-bounds"


def test_a_mask_of_floats_keeps_its_values_and_other_floats_do_not():
    def skips(mask):
        return checked(kernels.skips, (3,), zeros(2), integers(mask, "float32"), zeros(2))

    assert skips([1, 1, 0]).details["values"] == "mask"
    assert skips([1, 1, 0]) and skips([1, 0, 1]).fault == "out-of-bounds"
    assert skips([1, 2, 0]).verdict == "unknown"


def test_an_update_in_place_that_several_threads_hold():
    x = zeros(8)
    assert checked(kernels.scale, (1,), x, x, 8, 2.5, BLOCK=8)


def test_what_a_kernel_that_did_not_run_would_have_written_is_not_known():
    arguments = sum_rows([3, 0, 2, 4])
    with lc.capture("sm_80") as launches:
        kernels.scale[(1,)](integers([1, 1, 1, 1]), arguments[1], 4, 2)
        kernels.sum_rows[(1,)](*arguments)
        kernels.sum_rows[(1,)](*sum_rows([9, 9, 9]))
    _, direct, perhaps = lc.check(launches)
    for result in (direct, perhaps):
        assert result.verdict == "unknown" and "a kernel that did not run" in result.message


def test_what_cannot_be_recorded_is_unknown_and_breaks_nothing(tmp_path):
    x = zeros(8)
    opaque = SimpleNamespace(dtype=x.dtype, data_ptr=x.data_ptr)
    for launch, said in [
        (captured(kernels.through_table, (1,), integers([x.data_ptr()], "int64")), "of integers"),
        (captured(kernels.scale, (1,), opaque, x, 8, 2.5), "could not be recorded"),
        (captured(kernels.scale, (1,), x, x, 8, float("nan")), "factor is NaN"),
    ]:
        (result,) = lc.check(launch)
        assert result.verdict == "unknown" and said in result.message
        with pytest.raises(lc.Undecided, match=said):
            launch.save(tmp_path)


def test_every_configuration_of_an_autotuned_kernel():
    with lc.capture("sm_80") as launches:
        kernels.tuned[lambda meta: (triton.cdiv(192, meta["BLOCK"]),)](zeros(192), zeros(192), 192)
    assert [(each.grid, each.is_trial) for each in launches] == [
        ((3,), True),
        ((2,), True),
        ((3,), False),
    ]
    assert [result.verdict for result in lc.check(launches)] == ["proved", "refuted"]
    assert not kernels.tuned.cache


def test_an_amd_gpu(monkeypatch):
    monkeypatch.setenv("AMDGCN_USE_BUFFER_OPS", "0")  # for those, Triton imports PyTorch
    x = zeros(400)
    assert checked(kernels.scale, (2,), x[:200], x[200:], 200, 2.5, target="gfx942")
    assert checked(kernels.scale, (2,), x[:200], x[4:204], 200, 2.5, target="gfx942").refuted


def test_a_tuple():
    x = zeros(64)
    assert checked(kernels.add_pair, (1,), (x, 1, zeros(32)), zeros(32))
    assert checked(kernels.add_pair, (1,), (x, 2, x[32:]), zeros(32))
    assert checked(kernels.add_pair, (1,), (x, 3, x[32:]), zeros(32)).fault == "out-of-bounds"


@pytest.mark.parametrize("target", ["sm_80", "sm_90"])
def test_descriptors(target):
    from triton.tools.tensor_descriptor import TensorDescriptor

    def copy(source, destination):
        both = [TensorDescriptor(t, [24, 32], [64, 1], [16, 32]) for t in (source, destination)]
        return checked(kernels.copy_tile, (2,), *both, target=target)

    x = zeros(24, 64)
    assert copy(x, x[:, 32:]) and copy(x, x)
    assert "overlap" in copy(x, x[:, 16:]).message
    assert "more than its tensor has" in copy(x, zeros(20, 64)).message


def test_gluon():
    from triton.experimental import gluon
    from triton.experimental.gluon import language as gl

    @gluon.jit
    def pick(x, index, y):
        i = gl.arange(0, 128, gl.BlockedLayout([1], [32], [4], [0]))
        gl.store(y + i, gl.load(x + gl.load(index + i)))

    assert checked(pick, (1,), zeros(128), integers(range(128)[::-1]), zeros(128))
    assert checked(pick, (1,), zeros(127), integers(range(128)), zeros(128)).refuted


def test_a_saved_launch_has_the_same_verdict(tmp_path):
    x = zeros(400)
    launches = [
        captured(kernels.sum_rows, (1,), *sum_rows([3, 0, 2, 4])),
        captured(kernels.sum_rows, (1,), *sum_rows([3, 0, 2, 4], count=4)),
        captured(kernels.scale, (2,), x[:200], x[4:204], 200, 2.5),
        captured(kernels.scale, (2,), x[::2], x[1::2], 200, 2.5, STEP=2),
        captured(kernels.scale, (1,), x, x, 0, float("-inf")),
    ]
    verdicts = []
    for number, launch in enumerate(launches):
        (saved,), (live,) = lc.check(launch.save(tmp_path / str(number))), lc.check(launch)
        assert (saved.verdict, saved.fault, saved.message) == (
            live.verdict,
            live.fault,
            live.message,
        )
        verdicts.append(saved.verdict)
    assert verdicts == ["proved", "refuted", "refuted", "proved", "proved"]


def test_a_launch_that_is_too_large_names_a_smaller_one():
    launch = captured(kernels.long_sum, (1 << 18,), zeros(128), zeros(1 << 18), 3)
    (result,) = lc.check(launch, timeout=2)
    assert result.verdict == "unknown" and f"of {1 << 18} blocks" in result.message
    grid = result.details["smaller_grid"]
    assert grid[0] <= result.details["blocks_proved"] and lc.check(launch.with_grid(grid))


def test_the_program_is_left_as_it_was():
    from triton.compiler import CompiledKernel
    from triton.runtime import Autotuner, driver

    def state():
        return [dict(vars(each)) for each in (CompiledKernel, Autotuner, driver)], sys.meta_path[:]

    before, x = state(), zeros(8)
    with pytest.raises(ZeroDivisionError), lc.capture("sm_80") as outer:
        with lc.capture() as inner:
            thread = threading.Thread(target=kernels.scale[(1,)], args=(x, x, 8, 2.5))
            thread.start()
            thread.join()
        compiled = kernels.scale[(1,)](x, x, 8, 3.5)
        compiled[1, 1, 1](x, x, 8, 4.5, 1, 128)
        raise ZeroDivisionError
    assert (len(outer), len(inner), state()) == (3, 1, before)
    held = weakref.ref(x)
    del x
    gc.collect()
    assert held() is None


def test_triton_is_not_imported_before_the_program_does(root):
    program = """if True:
        import sys, layout_check as lc
        with lc.capture("sm_80") as launches:
            assert "triton" not in sys.modules
            from captured_kernels import scale, zeros
            scale[(1,)](zeros(8), zeros(8), 8, 2.5)
        assert lc.check(launches)
    """
    subprocess.run([sys.executable, "-B", "-c", program], cwd=root / "tests/python", check=True)
