"""Small models under torch.compile, forward and backward, on a GPU."""

import layout_check as lc
import pytest
import torch
import triton
import triton.language as tl
from torch import nn


class LanguageModel(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding = nn.Embedding(100, 64)
        self.layer = nn.TransformerEncoderLayer(64, 4, 128, 0.1, "gelu", batch_first=True)
        self.head = nn.Linear(64, 100)

    def forward(self, tokens):
        logits = self.head(self.layer(self.embedding(tokens[:, :-1])))
        return nn.functional.cross_entropy(logits.flatten(0, 1), tokens[:, 1:].flatten())


def test_language_model():
    tokens = torch.randint(100, (3, 25), device="cuda")
    torch.compile(LanguageModel().cuda())(tokens).backward()


def test_convolutions():
    layers = [nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten()]
    model = torch.compile(nn.Sequential(*layers, nn.Linear(8 * 49, 10), nn.Softmax(1)).cuda())
    model(torch.randn(2, 3, 16, 16, device="cuda")).square().sum().backward()


@pytest.mark.parametrize("static", [True, False])
def test_a_function_that_ran_before_the_capture(static):
    torch.compiler.reset()
    x, rows = torch.randn(40, 50, device="cuda"), torch.tensor([3, 39, 0], device="cuda")
    with torch._inductor.config.patch(use_static_cuda_launcher=static):
        function = torch.compile(lambda x, rows: x[rows].exp().sum(1) * (2 + static))
        expected = function(x, rows)
    with lc.capture() as launches:
        assert torch.equal(function(x, rows), expected)
    assert [[b.values for b in each.buffers if b.keeps_values] for each in launches] == [
        [[3, 39, 0]]
    ]


def test_cuda_graphs():
    x, rows = torch.randn(40, 50, device="cuda"), torch.tensor([3, 39, 0], device="cuda")
    function = torch.compile(lambda x, rows: x[rows] * 3, mode="reduce-overhead")
    for _ in range(3):
        assert torch.equal(function(x, rows), x[rows] * 3)


@triton.jit
def pick(x, rows, y):
    i = tl.arange(0, 32)
    tl.store(y + i, tl.load(x + tl.load(rows + i)))


@pytest.mark.parametrize("breaks_graph", [False, True])
def test_a_users_kernel_in_a_compiled_function(breaks_graph):
    def launch(x, rows, y):
        pick[(1,)](x, rows, y)

    launch = torch.compiler.disable(launch, recursive=False) if breaks_graph else launch

    @torch.compile
    def function(x, rows):
        y = torch.empty_like(x)
        launch(x + 1, rows, y)
        return y * 2

    torch.compiler.reset()
    x, rows = torch.randn(32, device="cuda"), torch.randperm(32, device="cuda")
    with lc.capture() as launches:
        assert torch.equal(function(x, rows), (x + 1)[rows] * 2)
    (own,) = [each for each in launches if each.name.startswith("pick")]
    assert [each.values for each in own.buffers if each.keeps_values] == [rows.tolist()]
