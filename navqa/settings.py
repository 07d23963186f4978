"""Settings. Flags override NAVQA_* variables, which override navqa.toml, which overrides the profile."""

import difflib
import os
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    ValidationError,
)

from navqa.errors import UsageError

Share = Annotated[float, Field(ge=0, le=1)]
Method = Literal["story", "nara", "titles", "uniform", "captions", "blind"]

SETTINGS_FILE = Path("navqa.toml")
LOCAL_JUDGE = "local"
MODEL_ROLES = ("frame_encoder", "text_encoder", "describer", "reasoner", "checker", "transcriber", "writer", "judge")


class Settings(BaseModel):
    """The defaults are the `local` profile. docs/settings.md explains each."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    profile: Literal["local", "paper"] = "local"
    store: Path = Path(".navqa")
    prompts: Path | None = None

    frame_encoder: str = "hf:google/siglip2-base-patch16-224"
    text_encoder: str = "hf:intfloat/e5-small-v2"
    describer: str = "hf:HuggingFaceTB/SmolVLM2-500M-Video-Instruct"
    reasoner: str = "hf:HuggingFaceTB/SmolLM3-3B"
    checker: str = "hf:MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"
    transcriber: str = "hf:openai/whisper-base"
    writer: str = "hf:HuggingFaceTB/SmolLM3-3B"
    judge: str = LOCAL_JUDGE

    device: str = "auto"
    precision: Literal["auto", "fp32", "fp16", "bf16", "int8"] = "auto"
    batch_size: PositiveInt = 8

    api_base: str | None = None
    concurrency: Annotated[int, Field(ge=1, le=512)] = 16
    timeout: PositiveFloat = 180
    attempts: PositiveInt = 8
    max_cost: NonNegativeFloat | None = None

    # What a chat model takes; None asks the back end.
    context_tokens: PositiveInt | None = None
    max_images: Annotated[int, Field(ge=0)] | None = None
    strong: bool | None = None

    describe: bool = True
    speech: bool = True
    dialogue: bool = True
    every_frame: bool = False
    frames_per_clip: Annotated[int, Field(ge=1, le=32)] = 3
    slots: Literal["cluster", "model"] = "cluster"

    method: Method = "story"
    top_k: PositiveInt = 20
    alpha: Share = 0.5
    slot_weight: NonNegativeFloat = 0.5
    frames: PositiveInt = 128
    evidence_tokens: PositiveInt | None = None
    reply: Literal["auto", "steps", "plain"] = "auto"
    check: bool = True

    short_below: Share = 0.10
    far_from: Share = 0.35


_QWEN = "hf:Qwen/Qwen2.5-VL-7B-Instruct"
_CLAUDE = "anthropic/claude-sonnet-5-5"
PROFILES: dict[str, dict[str, Any]] = {
    "local": {},
    "paper": {
        "frame_encoder": "open_clip:ViT-L-14-quickgelu/openai",
        "describer": _QWEN,
        "reasoner": _QWEN,
        "writer": _CLAUDE,
        "judge": _CLAUDE,
        "batch_size": 1,
        "dialogue": False,
        "every_frame": True,
        "slots": "model",
        "method": "nara",
        "reply": "steps",
        "check": False,
    },
}


def load_settings(**flags: Any) -> Settings:
    """Settings from every source. A flag that is None was not given."""
    variables = {name: os.environ.get(f"NAVQA_{name.upper()}") or None for name in Settings.model_fields}
    chosen: dict[str, Any] = {}
    origin: dict[str, str] = {}
    for source, values in ((str(SETTINGS_FILE), _read_file()), ("NAVQA_{}", variables), ("option", flags)):
        for name, value in values.items():
            if value is not None:
                chosen[name], origin[name] = value, source.format(name.upper())
    try:
        settings = Settings(**PROFILES.get(str(chosen.get("profile")), {}) | chosen)
    except ValidationError as error:
        fault = error.errors()[0]
        name = str(fault["loc"][0])
        if fault["type"] == "extra_forbidden":
            near = difflib.get_close_matches(name, Settings.model_fields, n=1)
            hint = f"; did you mean {near[0]}?" if near else ""
            raise UsageError(f"{origin[name]}: there is no setting {name}{hint}") from None
        raise UsageError(f"{origin[name]}: {name} is {chosen[name]!r}. {fault['msg']}") from None
    if settings.short_below > settings.far_from:
        raise UsageError("short_below must not be above far_from")
    return settings


def _read_file() -> dict[str, Any]:
    if not SETTINGS_FILE.is_file():
        return {}
    try:
        values = tomllib.loads(SETTINGS_FILE.read_text("utf-8-sig"))
    except ValueError as error:
        raise UsageError(f"{SETTINGS_FILE}: {error}") from None
    return {name.lower().replace("-", "_"): value for name, value in values.items()}


def is_chosen(name: str, settings: Settings) -> bool:
    """Whether the user changed a setting from what the profile gives."""
    return getattr(settings, name) != getattr(Settings(**PROFILES[settings.profile]), name)
