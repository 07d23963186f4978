"""Narrative slots as in the paper (equation 1): a model sees each clip in turn, and picks a slot or opens one."""

from typing import Any

from pydantic import Field, create_model

from navqa.media.video import Video
from navqa.memory.memory import Clip, sampled_seconds
from navqa.messages import track
from navqa.models.chat import Chat
from navqa.models.requests import Request, one_of
from navqa.prompting import Prompts
from navqa.spans import spread
from navqa.tasks import run
from navqa.text import estimate_tokens, one_line, shortened

REPLY_TOKENS = 80
CLIP_WORDS = 400
LATEST_WORDS = 30


def assign_slots(
    clips: list[Clip], video: Video | None, chat: Chat, prompts: Prompts, most_frames: int
) -> tuple[list[int], list[str]]:
    slots: list[int] = []
    titles: list[str] = []
    latest: dict[int, str] = {}
    for clip in track(clips, "assigning slots"):
        if slots and not clip.text and not video:
            slots.append(slots[-1])
            continue
        # Titles alone, once the list would crowd out the clip.
        room = chat.abilities.context_tokens // 4 // max(1, len(titles))
        listed = [
            f"{n + 1}. {title}{latest[n] if estimate_tokens(latest[n]) < room else ''}"
            for n, title in enumerate(titles)
        ]
        description = shortened(clip.text, CLIP_WORDS) or "(none)"
        prompt = prompts.fill("assign_slot", slots="\n".join(listed) or "(none yet)", description=description)
        fitting = min(most_frames, chat.frames_that_fit(estimate_tokens(prompt) + 4 * REPLY_TOKENS))
        pictures = video.pictures(spread(sampled_seconds(clip.span), fitting)) if video else []
        [choice] = run(chat.parsed([Request((*pictures, prompt), REPLY_TOKENS)], _choice_among(len(titles))))
        slots.append(choice.slot - 1 if choice.slot else len(titles))
        if not choice.slot:
            titles.append(shortened(one_line(choice.title), 8) or f"Storyline {len(titles) + 1}")
        latest[slots[-1]] = f" (latest: {shortened(clip.text, LATEST_WORDS)})"
    return slots, titles


def _choice_among(count: int) -> Any:
    title = Field("", json_schema_extra={"maxLength": 60})
    return create_model("Choice", slot=(one_of(range(count + 1)), ...), title=(str, title))
