"""Calls the kernels of Triton 3.6's tutorials at small sizes. $TUTORIALS names their folder."""

import ast
import functools
import os
from pathlib import Path
from types import ModuleType

import pytest
import torch
import triton


@functools.cache
def tutorial(number):
    """Its definitions, without the demonstrations and benchmarks that stand between them."""
    (path,) = Path(os.environ["TUTORIALS"]).glob(f"{number:02}-*.py")
    module = ModuleType(f"tutorial_{number}")
    module.__file__ = str(path)
    for statement in ast.parse(path.read_text()).body:
        text = ast.unparse(statement)
        if isinstance(statement, ast.Expr) and "manual_seed" in text:
            break
        if not isinstance(statement, ast.Expr) and not text.startswith(("output", "group_m")):
            exec(compile(ast.Module([statement], []), path, "exec"), vars(module))
        if text.startswith("def group_gemm_tma_fn"):
            break
    return module


def random(*shape, dtype=torch.float16):
    return torch.randn(shape, device="cuda").to(dtype)


def test_vector_add():
    x = random(3000, dtype=torch.float32)
    torch.testing.assert_close(tutorial(1).add(x, x + 1), x + (x + 1))


def test_softmax():
    x = random(23, 781, dtype=torch.float32)
    torch.testing.assert_close(tutorial(2).softmax(x), x.softmax(1))


@pytest.mark.parametrize("activation", ["", "leaky_relu"])
def test_matmul(activation):
    tutorial(3).matmul(random(208, 272), random(272, 144), activation)


def test_dropout():
    x = random(1500, dtype=torch.float32)
    tutorial(4).dropout(x, (x > 0).to(torch.int32), 0.5)
    tutorial(4).seeded_dropout(x, 0.5, 123)


def test_layer_norm():
    tutorial(5).test_layer_norm(19, 800, torch.float16)


@pytest.mark.parametrize("mode", ["fwd", "bwd"])
def test_attention(mode):
    tutorial(6).test_op(1, 2, 128, 64, True, False, mode, "triton-fp16")


def test_library_function():
    x = torch.rand(1500, device="cuda")
    tutorial(7).asin_kernel[(2,)](x, torch.empty_like(x), 1500, BLOCK_SIZE=1024)


@pytest.mark.parametrize("name", ["group_gemm_fn", "group_gemm_tma_fn"])
def test_grouped_gemm(name):
    allocate_scratch()
    matrices = [random(256, 256), random(128, 128)]
    getattr(tutorial(8), name)(matrices, [each.clone() for each in matrices])


def test_plain_matmul():
    tutorial(9).matmul(random(208, 272), random(144, 272).T)


def test_persistent_matmul():
    tutorial(9).matmul_persistent(random(208, 272), random(144, 272).T)


def test_tma_matmul():
    tutorial(9).matmul_tma(random(208, 272), random(144, 272), False)


def test_persistent_tma_matmul():
    tutorial(9).matmul_tma_persistent(random(208, 272), random(144, 272), False)


def test_matmul_that_makes_descriptors():
    tutorial(9).matmul_descriptor_persistent(random(208, 272), random(144, 272), False)


def test_dependent_launch():
    x = random(3000, dtype=torch.float32)
    tutorial(11).add(x, x + 1)


def allocate_scratch():
    triton.set_allocator(lambda size, *_: torch.empty(size, device="cuda", dtype=torch.int8))
