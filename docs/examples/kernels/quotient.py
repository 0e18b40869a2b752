import triton
import triton.language as tl


@triton.jit
def quotient(x, out):
    i = tl.arange(0, 256)
    tl.store(out + i, tl.load(x + ((i - 128) // 32 + 4)))
