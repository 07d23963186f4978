"""Putting transformers' weights on the device."""

import contextlib
import ctypes
import threading
from collections.abc import Iterator
from functools import cache
from typing import Any

import torch
import transformers

from navqa.errors import NavqaError, first_line
from navqa.models.checkpoints import Checkpoint
from navqa.models.hardware import Hardware, allotted_cpus
from navqa.models.int8 import quantise

# int8 is made from the weights as they are stored.
DTYPES = {"fp32": torch.float32, "fp16": torch.float16, "bf16": torch.bfloat16, "int8": "auto"}

_one_at_a_time = threading.RLock()


@contextlib.contextmanager
def inference() -> Iterator[None]:
    """Workers that wait on a remote model share the local ones, whose tokenizers are not thread-safe."""
    with _one_at_a_time, torch.inference_mode():
        yield


@contextlib.contextmanager
def loading(name: str) -> Iterator[None]:
    _prepare_process()
    try:
        yield
    except NavqaError:
        raise
    except Exception as error:
        raise NavqaError(f"cannot load {name}: {first_line(error)}") from error


def load_part(loader: Any, checkpoint: Checkpoint, **options: Any) -> Any:
    """A tokenizer, processor or model, from files that are already here."""
    with loading(checkpoint.name):
        return loader.from_pretrained(checkpoint.folder, local_files_only=True, **options)


def load_weights(loader: Any, checkpoint: Checkpoint, dtype: Any, **options: Any) -> Any:
    model, report = load_part(loader, checkpoint, dtype=dtype, output_loading_info=True, **options)
    # transformers would fill these with random numbers. Poolers go unused, and many checkpoints omit them.
    if missing := sorted(name for name in report["missing_keys"] if not name.startswith("pooler.")):
        raise NavqaError(f"cannot load {checkpoint.name} for this role: it has no weights for {missing[0]}")
    return model


def load_model(loader: Any, checkpoint: Checkpoint, hardware: Hardware, **options: Any) -> Any:
    return placed(load_weights(loader, checkpoint, DTYPES[hardware.precision], **options), hardware)


def placed(model: Any, hardware: Hardware) -> Any:
    if hardware.precision == "int8":
        quantise(model)
    return model.to(hardware.device).eval()


@cache
def _prepare_process() -> None:
    torch.set_num_threads(min(torch.get_num_threads(), allotted_cpus()))
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    with contextlib.suppress(OSError, AttributeError):
        # glibc hands each freed activation back to the kernel, and then faults it in again.
        trim_threshold, mmap_threshold = -1, -3
        glibc = ctypes.CDLL("libc.so.6")
        glibc.mallopt(mmap_threshold, 32 * 1024**2)
        glibc.mallopt(trim_threshold, 256 * 1024**2)
