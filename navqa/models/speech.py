"""Whisper, kept from inventing words over music and silence."""

import re
import zlib
from itertools import pairwise

import numpy as np
import torch
from transformers import AutoProcessor, WhisperForConditionalGeneration

from navqa.models.checkpoints import Checkpoint
from navqa.models.hardware import Hardware
from navqa.models.loading import load_model, load_part, without_int8
from navqa.models.runtime import inference
from navqa.spans import Span
from navqa.text import one_line, words

NO_SPEECH_ABOVE = 0.5
NO_SPEECH_ABOVE_IF_UNPLACED = 0.03
LANGUAGE_KNOWN_FROM = 0.7
UNSURE_BELOW = -0.7  # the mean log-probability of a line's tokens
LOOPING_ABOVE = 2.4  # how well the text compresses
MAX_TOKENS = 220
TIMESTAMP_SECONDS = 0.02
_SOUNDS = re.compile(r"\[[^]]*]|\([^)]*\)|\*[^*]*\*|[\u266a\u266b].*")


class Transcriber:
    def __init__(self, checkpoint: Checkpoint, hardware: Hardware) -> None:
        self._processor = load_part(AutoProcessor, checkpoint)
        # Whisper's encoder reads its own layers' weights, and its words suffer from rounding.
        self._model = load_model(WhisperForConditionalGeneration, checkpoint, without_int8(hardware))

    def lines(self, samples: np.ndarray, rate: int) -> list[Span]:
        """The speech in at most 30 s of sound."""
        model, config = self._model, self._model.generation_config
        with inference():
            features = self._processor(samples, sampling_rate=rate, return_tensors="pt")["input_features"]
            heard = model.get_encoder()(features.to(model.device, model.dtype))
            opening = torch.tensor([[config.decoder_start_token_id]], device=model.device)
            if not self._is_speech(model(encoder_outputs=heard, decoder_input_ids=opening).logits[0, -1].float()):
                return []
            made = model.generate(
                encoder_outputs=heard,
                return_timestamps=True,
                force_unique_generate_call=True,
                return_dict_in_generate=True,
                output_scores=True,
                max_new_tokens=MAX_TOKENS,
            )
            tokens = made.sequences[0, -len(made.scores) :].tolist()
            chances = [
                float(scores[0].float().log_softmax(-1)[token])
                for scores, token in zip(made.scores, tokens, strict=True)
            ]
            return self._trusted_lines(tokens, chances, len(samples) / rate)

    def _is_speech(self, logits: torch.Tensor) -> bool:
        """From the first token. Over music Whisper seldom says "no speech" outright, but cannot name the language."""
        config = self._model.generation_config
        no_speech = logits.softmax(-1)[config.no_timestamps_token_id - 1]
        languages = list((getattr(config, "lang_to_id", None) or {}).values())
        unplaced = bool(languages) and logits[languages].softmax(-1).max() < LANGUAGE_KNOWN_FROM
        return bool(no_speech <= (NO_SPEECH_ABOVE_IF_UNPLACED if unplaced else NO_SPEECH_ABOVE))

    def _trusted_lines(self, tokens: list[int], chances: list[float], length: float) -> list[Span]:
        first_stamp = self._model.generation_config.no_timestamps_token_id + 1
        stamps = [
            (at, (token - first_stamp) * TIMESTAMP_SECONDS) for at, token in enumerate(tokens) if token >= first_stamp
        ]
        lines: list[Span] = []
        for (opens, start), (closes, end) in pairwise([*stamps, (len(tokens), length)]):
            text = one_line(
                _SOUNDS.sub("", self._processor.decode(tokens[opens + 1 : closes], skip_special_tokens=True))
            )
            if not words(text) or start >= length or any(line.text == text for line in lines[-2:]):
                continue
            looping = len(text.encode()) / len(zlib.compress(text.encode())) > LOOPING_ABOVE
            if np.mean(chances[opens + 1 : closes]) > UNSURE_BELOW and not looping:
                lines.append(Span(start, min(end, length), text))
        return lines
