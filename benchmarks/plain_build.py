"""The plain way to build a memory: stock fp32 calls, every frame embedded, each clip described from 32 frames.

Saves the frame vectors, and prints the seconds that the whole film would take.
"""

import argparse
import json
import math
import time

BEGAN = time.perf_counter()
CLIP_SECONDS = 32
NEW_TOKENS = 96
PROMPT = "Provide a detailed visual summary including key scenes, objects, people, and their interactions."


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    for name in ("film", "encoder", "describer", "vectors"):
        arguments.add_argument(name)
    arguments.add_argument("--clips", type=int, default=2, help="how many clips to describe; the rest are scaled")
    given = arguments.parse_args()

    import av
    import numpy as np
    import torch
    from transformers import AutoImageProcessor, AutoModel, AutoModelForImageTextToText, AutoProcessor

    torch.set_grad_enabled(False)
    frames = []
    with av.open(given.film) as container:
        first = None
        for frame in container.decode(video=0):
            first = frame.time if first is None else first
            if frame.time - first >= len(frames):
                frames.append(frame.to_image())
    clips = [frames[at : at + CLIP_SECONDS] for at in range(0, len(frames), CLIP_SECONDS)]

    prepare = AutoImageProcessor.from_pretrained(given.encoder)
    encoder = AutoModel.from_pretrained(given.encoder, dtype=torch.float32)
    rows = [encoder.get_image_features(**prepare(clip, return_tensors="pt")).pooler_output for clip in clips]
    np.save(given.vectors, torch.nn.functional.normalize(torch.cat(rows)).numpy())
    embedding = time.perf_counter() - BEGAN

    processor = AutoProcessor.from_pretrained(given.describer)
    describer = AutoModelForImageTextToText.from_pretrained(given.describer, dtype=torch.float32)
    loaded = time.perf_counter()
    timed = clips[math.ceil(len(clips) / 3) :][: given.clips] or clips
    for clip in timed:
        content = [*({"type": "image"} for _ in clip), {"type": "text", "text": PROMPT}]
        prompt = processor.apply_chat_template([{"role": "user", "content": content}], add_generation_prompt=True)
        inputs = processor(text=[prompt], images=[clip], do_image_splitting=False, return_tensors="pt")
        describer.generate(**inputs, max_new_tokens=NEW_TOKENS, do_sample=False)
    describing = (time.perf_counter() - loaded) * len(frames) / sum(map(len, timed))
    print(json.dumps({"embedding": embedding, "total": loaded - BEGAN + describing}))


if __name__ == "__main__":
    main()
