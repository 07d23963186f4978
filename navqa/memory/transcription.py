"""Transcribing a film window by window, each saved as it is done."""

import math
from collections.abc import Iterable, Iterator
from functools import partial

import numpy as np

from navqa.media.isolation import streamed
from navqa.media.tracks import SAMPLE_RATE, sound
from navqa.media.video import Video
from navqa.messages import track
from navqa.models.checkpoints import Checkpoint
from navqa.spans import Span
from navqa.storage import key_of
from navqa.workspace import Workspace

WINDOW = 30 * SAMPLE_RATE
# A window ends at the quietest instant of its last seconds, so that no word is cut in two.
PAUSE_WITHIN = 6 * SAMPLE_RATE
INSTANT = SAMPLE_RATE // 5
SILENT_BELOW = 0.003


def transcribe_film(
    video: Video, origin: float, checkpoint: Checkpoint, key: str, workspace: Workspace
) -> Iterator[Span]:
    def hear(samples: np.ndarray) -> list[dict]:
        from navqa.models.speech import Transcriber

        if np.abs(samples).max() < SILENT_BELOW:
            return []
        transcriber = workspace.once(("transcriber", checkpoint), lambda: Transcriber(checkpoint, workspace.hardware))
        return [line.record() for line in transcriber.lines(samples, SAMPLE_RATE)]

    expected = math.ceil(video.duration * SAMPLE_RATE / (WINDOW - PAUSE_WITHIN / 2))
    for start, samples in track(windows(streamed(sound, video.path, origin)), "listening", expected):
        for line in workspace.store.cached("speech", key_of(key, start), partial(hear, samples)):
            yield Span(round(start + line["start"], 2), round(start + line["end"], 2), line["text"])


def windows(pieces: Iterable[np.ndarray]) -> Iterator[tuple[float, np.ndarray]]:
    held: list[np.ndarray] = []
    size = start = 0
    for piece in pieces:
        held.append(piece)
        size += len(piece)
        while size >= WINDOW:
            samples = np.concatenate(held)
            loudness = (samples[WINDOW - PAUSE_WITHIN : WINDOW].reshape(-1, INSTANT) ** 2).sum(1)
            cut = WINDOW - PAUSE_WITHIN + int(loudness.argmin()) * INSTANT + INSTANT // 2
            yield start / SAMPLE_RATE, samples[:cut]
            held, size, start = [samples[cut:]], size - cut, start + cut
    if size > INSTANT:
        yield start / SAMPLE_RATE, np.concatenate(held)
