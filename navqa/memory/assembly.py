"""Putting a memory together from what was gathered: text vectors, slots and the index."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from navqa.media.video import Video
from navqa.memory.edits import edited, saved_edits
from navqa.memory.memory import Memory, Script, moments_of_clips
from navqa.messages import track
from navqa.spans import CLIP_SECONDS
from navqa.storage import FORMAT_VERSION, key_of
from navqa.tasks import batched
from navqa.workspace import Workspace

TEXTS_AT_ONCE = 256
# Part of a memory's key: raise it when cluster_slots changes what it finds.
CLUSTERING_VERSION = 2


@dataclass(frozen=True)
class Material:
    fingerprint: str
    script: Script
    built_with: dict[str, Any]
    # The key of the frame vectors, and the encoder that made them.
    frames: str | None = None
    frame_encoder: dict[str, str] | None = None
    # A small model's captions of single frames, which tell what is in view and not what happens.
    stills: bool = False


def assemble(material: Material, video: Video | None, workspace: Workspace) -> Memory:
    settings, store = workspace.settings, workspace.store
    script = edited(material.script, saved_edits(store, material.fingerprint))
    encoder = workspace.text_encoder() if script.cues else None
    slotter = workspace.chat(settings.describer) if settings.slots == "model" else None
    manifest = {
        "version": FORMAT_VERSION,
        "fingerprint": material.fingerprint,
        "duration": script.duration,
        "descriptions": [cue.record() for cue in script.descriptions],
        "dialogue": [cue.record() for cue in script.dialogue],
        "unedited": None if script == material.script else [cue.record() for cue in material.script.descriptions],
        "stills": material.stills,
        "frame_encoder": material.frame_encoder,
        "text_encoder": encoder and {"name": encoder.name, "revision": encoder.revision},
        "built_with": material.built_with
        | {"text_encoder": encoder and encoder.name, "slots": slotter.name if slotter else "cluster"},
    }
    slotting = slotter and [
        slotter.backend.identity,
        workspace.prompts.text("assign_slot"),
        settings.max_images,
    ]
    key = key_of(manifest, material.frames, slotting or CLUSTERING_VERSION)
    if store.path("memories", key).exists():
        return Memory(store, key)

    vectors = _text_vectors(script, material.frames is None, workspace) if encoder else {}
    if material.frames:
        vectors["moments"] = material.frames
    moments = store.get_array("vectors", vectors["moments"])
    if slotter:
        from navqa.memory.model_slots import assign_slots

        most_frames = CLIP_SECONDS if slotter.strong or settings.every_frame else 1
        slots, titles = assign_slots(script.clips, video, slotter, workspace.prompts, most_frames)
    else:
        from navqa.memory.cluster_slots import cluster_slots

        seen = np.stack([moments[rows].mean(0) for rows in moments_of_clips(script, True)]) if material.frames else None
        read = store.get_array("vectors", vectors["clips"]) if encoder else None
        slots, titles = cluster_slots([clip.text for clip in script.clips], read, seen)

    from navqa.memory.index import MomentIndex

    MomentIndex(store, vectors["moments"], moments)
    # Written last: a memory that exists is whole.
    store.put("memories", key, manifest | {"vectors": vectors, "slots": slots, "titles": titles})
    return Memory(store, key)


def _text_vectors(script: Script, cues_as_moments: bool, workspace: Workspace) -> dict[str, str]:
    """Keys of the saved vectors. A text that is a cue, a clip and a passage at once is encoded once."""
    encoder, store = workspace.text_encoder(), workspace.store
    lists = {
        "clips": [clip.text for clip in script.clips],
        "passages": [one.span.text for one in script.passages],
    }
    if cues_as_moments:
        lists["moments"] = [cue.text for cue in script.cues]
    keys = {name: key_of(encoder.revision, texts) for name, texts in lists.items()}
    lists = {name: texts for name, texts in lists.items() if not store.has_array("vectors", keys[name])}
    distinct = sorted({text for texts in lists.values() for text in texts}, key=lambda text: (len(text), text))
    encoded: dict[str, np.ndarray] = {}
    for batch in track(list(batched(distinct, TEXTS_AT_ONCE)), "encoding text"):
        encoded |= zip(batch, encoder.passages(batch), strict=True)
    for name, texts in lists.items():
        store.put_array("vectors", keys[name], np.stack([encoded[text] * bool(text) for text in texts]))
    return keys
