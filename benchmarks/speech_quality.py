"""Word error on the fixture's lines, synthesised over music, and words invented in a film with no speech.

Needs the espeak-ng and ffmpeg programs.
"""

import subprocess
import tempfile
from pathlib import Path

import ffmpeg

import navqa
from benchmarks.common import FIXTURES, parser
from navqa.media.timed_text import read_cues
from navqa.media.video import Video
from navqa.memory.dialogue import find_dialogue
from navqa.text import words

MUSIC_VOLUME = 0.3


def word_error(said: list[str], heard: list[str]) -> float:
    costs = list(range(len(heard) + 1))
    for row, word in enumerate(said, start=1):
        above, costs = costs, [row]
        for column, other in enumerate(heard):
            costs.append(min(above[column + 1] + 1, costs[column] + 1, above[column] + (word != other)))
    return costs[-1] / len(said)


def main() -> None:
    given = parser(__doc__).parse_args()
    film = given.data / "films/big_buck_bunny.mp4"
    lines = [(cue.start, cue.text.partition(": ")[2]) for cue in read_cues(FIXTURES / "lighthouse.srt")]
    with tempfile.TemporaryDirectory() as scratch:
        voices = []
        for number, (start, text) in enumerate(lines):
            subprocess.run(["espeak-ng", "-v", "en-us", "-s", "155", "-w", f"{scratch}/{number}.wav", text], check=True)
            voices.append(ffmpeg.input(f"{scratch}/{number}.wav").filter("adelay", round(1000 * start)))
        music = ffmpeg.input(str(film)).audio.filter("volume", MUSIC_VOLUME)
        mixed = ffmpeg.filter([*voices, music], "amix", inputs=len(voices) + 1, normalize=0)
        spoken = Path(scratch, "spoken.mkv")
        picture = ffmpeg.input(str(FIXTURES / "lighthouse.mp4")).video
        ffmpeg.output(picture, mixed, str(spoken), vcodec="copy", acodec="aac", t=256).run(quiet=True, input=b"")

        workspace = navqa.Workspace(store=given.store or scratch)
        heard, invented = (
            find_dialogue(Video(one, workspace.store), None, None, workspace)[0] for one in (spoken, film)
        )
    error = word_error(words(" ".join(text for _, text in lines)), words(" ".join(cue.text for cue in heard)))
    print(f"word error: {error:.1%}\nlines heard in a film with no speech: {[cue.text for cue in invented]}")


if __name__ == "__main__":
    main()
