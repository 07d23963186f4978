"""8-bit linear layers for x86 processors.

Stock dynamic quantisation ruins transformers, because a few huge activations set the scale for all.
Here each token has its own scale, and a Hadamard rotation first spreads the outliers over their
neighbours. The weights get the same rotation, so the product is unchanged and nothing is calibrated.
"""

import ctypes
import math
import mmap
import sys
import warnings
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import torch

BLOCK = 64
LARGE_TABLE_ROWS = 10_000
ROWS_AT_ONCE = 256  # keeps the float copy of a weight in the processor's cache


@cache
def _rotation(size: int) -> torch.Tensor:
    if size == 1:
        return torch.ones(1, 1)
    return torch.kron(torch.tensor([[1.0, 1.0], [1.0, -1.0]]) / math.sqrt(2), _rotation(size // 2))


def _rotated(rows: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """The rows rotated and scaled into [-1, 1], and each one's scale."""
    block = math.gcd(rows.shape[-1], BLOCK)
    turned = (rows.reshape(-1, block).float() @ _rotation(block)).view(-1, rows.shape[-1])
    scale = torch.maximum(turned.amax(1, keepdim=True), -turned.amin(1, keepdim=True)).clamp_min_(1e-12)
    return turned.div_(scale), scale


class Int8Linear(torch.nn.Module):
    def __init__(self, linear: torch.nn.Linear) -> None:
        super().__init__()
        weight = linear.weight.detach()
        whole = torch.empty(weight.shape, dtype=torch.int8)
        scales = torch.empty(len(weight), dtype=torch.float64)
        for start in range(0, len(weight), ROWS_AT_ONCE):
            rows = slice(start, start + ROWS_AT_ONCE)
            unit, scale = _rotated(weight[rows])
            whole[rows], scales[rows] = unit.mul_(127).round_(), scale[:, 0] / 127
        zeros = torch.zeros(len(weight), dtype=torch.long)
        quantised = torch._make_per_channel_quantized_tensor(whole, scales, zeros, 0)
        self.packed = torch.ops.quantized.linear_prepack(quantised, None)
        self.bias = None if linear.bias is None else linear.bias.detach().float().clone()

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        unit, scale = _rotated(inputs)
        # 7-bit activations: without VNNI the kernel's 16-bit sums would overflow.
        outputs = torch.ops.quantized.linear_dynamic(unit, self.packed, True)
        outputs = outputs.mul_(scale) if self.bias is None else torch.addcmul(self.bias, outputs, scale, out=outputs)
        return outputs.view(*inputs.shape[:-1], -1)


def quantise(model: torch.nn.Module) -> None:
    """Replaces the model's linear layers, and leaves the rest to compute in fp32."""
    owners = Counter(weight.data_ptr() for _, weight in model.named_parameters(remove_duplicate=False))

    def replace(place: tuple[torch.nn.Module, str]) -> None:
        linear = getattr(*place)
        setattr(*place, Int8Linear(linear))
        if owners[linear.weight.data_ptr()] == 1:
            _discard(linear.weight)

    places = [
        (parent, name)
        for parent in model.modules()
        for name, child in parent.named_children()
        if type(child) is torch.nn.Linear
    ]
    with warnings.catch_warnings(action="ignore"), ThreadPoolExecutor(torch.get_num_threads()) as pool:
        list(pool.map(replace, places))
    for module in model.modules():
        if isinstance(module, torch.nn.Embedding) and module.num_embeddings > LARGE_TABLE_ROWS:
            # Left in its file, where only the rows that are looked up take memory.
            module.register_forward_hook(lambda _module, _inputs, rows: rows.float())
        else:
            module._apply(lambda tensor: tensor.float() if tensor.is_floating_point() else tensor, recurse=False)


def _discard(weight: torch.Tensor) -> None:
    """Gives back a replaced weight's pages now. They are mapped from a file that other weights keep open."""
    start = -(-weight.data_ptr() // mmap.PAGESIZE) * mmap.PAGESIZE
    length = (weight.data_ptr() + weight.nbytes - start) // mmap.PAGESIZE * mmap.PAGESIZE
    if sys.platform == "linux" and length > 0 and weight.is_contiguous():
        ctypes.CDLL(None).madvise(ctypes.c_void_p(start), ctypes.c_size_t(length), mmap.MADV_DONTNEED)
