"""Making a decoded frame look as a player shows it: upright, in true aspect, progressive and SDR."""

from fractions import Fraction
from typing import Any

import av
import av.filter
from PIL import Image

LONG_SIDE = 1280
_HDR_TRANSFERS = {16, 18}  # PQ and HLG


class Display:
    def __init__(self, stream: Any, short_side: int) -> None:
        self._stream = stream
        self._short_side = short_side
        self._graph: Any = None
        self._made_for: Any = None

    def show(self, frame: Any) -> Image.Image:
        traits = (frame.width, frame.height, frame.format.name, frame.interlaced_frame, frame.color_trc)
        if traits != self._made_for:
            self._graph, self._made_for = self._filters(frame), traits
        self._graph.push(frame)
        image = Image.fromarray(self._graph.pull().to_ndarray())
        return image.rotate(frame.rotation, expand=True) if frame.rotation else image

    def _filters(self, frame: Any) -> Any:
        width, height = frame.width * (self._stream.sample_aspect_ratio or 1), frame.height
        shrink = min(1, self._short_side / min(width, height), LONG_SIDE / max(width, height))
        scale = f"w={max(1, round(width * shrink))}:h={max(1, round(height * shrink))}:flags=bicubic"
        graph = av.filter.Graph()
        nodes = [
            graph.add_buffer(width=frame.width, height=frame.height, format=frame.format, time_base=Fraction(1, 1000))
        ]
        if frame.interlaced_frame:
            nodes.append(graph.add("field", "top"))
        nodes.append(graph.add("scale", scale))
        if frame.color_trc in _HDR_TRANSFERS:
            # Tone mapping is slow, so it follows the shrinking.
            nodes.append(graph.add("format", "yuv444p10le"))
            nodes.append(graph.add("scale", "out_transfer=bt709:out_primaries=bt709:intent=perceptual"))
        graph.link_nodes(*nodes, graph.add("format", "rgb24"), graph.add("buffersink")).configure()
        return graph
