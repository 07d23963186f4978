"""The plain way to retrieve: load the stock encoders, then encode and score the questions one at a time.

Prints the seconds that its loop took.
"""

import argparse
import json
import time
from pathlib import Path


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    for name in ("questions", "frame_encoder", "text_encoder", "vectors"):
        arguments.add_argument(name)
    given = arguments.parse_args()

    import numpy as np
    import torch
    from transformers import AutoModel, AutoTokenizer

    torch.set_grad_enabled(False)
    (frame_words, frame_model), (text_words, text_model) = (
        (AutoTokenizer.from_pretrained(folder), AutoModel.from_pretrained(folder))
        for folder in (given.frame_encoder, given.text_encoder)
    )
    clips = np.load(given.vectors)
    began = time.perf_counter()
    for line in Path(given.questions).read_text().splitlines():
        text = json.loads(line)["question"]
        tokens = frame_words(text.lower(), padding="max_length", max_length=64, truncation=True, return_tensors="pt")
        seen = frame_model.get_text_features(**tokens).pooler_output[0]
        read = text_model(**text_words(f"query: {text}", return_tensors="pt")).last_hidden_state[0].mean(0)
        scores = [clips[name] @ vector.numpy() for name, vector in (("seen", seen), ("read", read))]
        np.argsort(-sum((one - one.mean()) / one.std() for one in scores))
    print(time.perf_counter() - began)


if __name__ == "__main__":
    main()
