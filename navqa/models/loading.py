"""Putting transformers' weights on the device."""

from dataclasses import replace
from typing import Any

import torch
import transformers
from transformers.activations import GELUTanh
from transformers.integrations.sdpa_attention import sdpa_attention_forward
from transformers.masking_utils import sdpa_mask

from navqa.errors import NavqaError
from navqa.models import kernels
from navqa.models.checkpoints import Checkpoint
from navqa.models.hardware import Hardware
from navqa.models.int8 import quantise
from navqa.models.runtime import loading

# int8 is made from the weights as they are stored.
DTYPES = {"fp32": torch.float32, "fp16": torch.float16, "bf16": torch.bfloat16, "int8": "auto"}


def load_part(loader: Any, checkpoint: Checkpoint, **options: Any) -> Any:
    """A tokenizer, processor or model, from files that are already here."""
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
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


def without_int8(hardware: Hardware) -> Hardware:
    """The next fastest precision, for a model that cannot be int8."""
    if hardware.precision != "int8":
        return hardware
    return replace(hardware, precision="bf16" if kernels.has_bf16() else "fp32")


def placed(model: Any, hardware: Hardware) -> Any:
    if hardware.precision == "int8":
        quantise(model)
        _use_quicker_kernels(model)
    return model.to(hardware.device).eval()


def _use_quicker_kernels(model: Any) -> None:
    """Each differs from the stock one by far less than int8's own rounding."""
    for module in list(model.modules()):
        if isinstance(getattr(module, "activation_fn", None), GELUTanh):
            module.activation_fn = torch.nn.GELU()
        if isinstance(module, transformers.PreTrainedModel) and module.config._attn_implementation == "sdpa":
            module.config._attn_implementation = "navqa_bf16" if kernels.has_bf16() else "sdpa"


def _attention(
    module: Any, query: Any, key: Any, value: Any, attention_mask: Any, **options: Any
) -> tuple[torch.Tensor, None]:
    causal = options.get("is_causal") or getattr(module, "is_causal", True)
    if causal or attention_mask is not None or options.get("position_bias") is not None or query.shape != key.shape:
        return sdpa_attention_forward(module, query, key, value, attention_mask, **options)
    outputs = kernels.bf16_attention(query, key, value, options.get("scaling") or query.shape[-1] ** -0.5)
    return outputs.transpose(1, 2).to(query.dtype, memory_format=torch.contiguous_format), None


transformers.AttentionInterface.register("navqa_bf16", _attention)
transformers.AttentionMaskInterface.register("navqa_bf16", sdpa_mask)
