import os
import shutil
from pathlib import Path

import av
import pytest

import navqa
from navqa.errors import NavqaError
from tests.support import QUESTIONS, cli, jsonl

BROWSER = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
MARKUP = "</script><img src=x onerror=alert(1)> %{pts} {\\b1}: 'a'"


@pytest.fixture(scope="module")
def records():
    judged = {"prediction": "So.", "scores": {"depth": 4}, "reasons": {"depth": MARKUP}, "judge": {"model": MARKUP}}
    rows = [row | judged | {"cited": row["evidence"][:2]} for row in navqa.read_records(QUESTIONS)]
    rows[0]["question"] += MARKUP
    return rows


@pytest.fixture
def page():
    from playwright.sync_api import sync_playwright

    if not BROWSER:
        pytest.skip("needs Chromium")
    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=BROWSER).new_page()
        tab.faults = []
        tab.on("console", lambda message: message.type == "error" and tab.faults.append(message.text))
        tab.on("pageerror", tab.faults.append)
        tab.on("request", lambda request: request.url.startswith(("file:", "data:")) or tab.faults.append(request.url))
        yield tab


def opened(page, records, store):
    assert cli("report", "--store", store, "-o", "report.html", stdin=jsonl(records)).returncode == 0
    page.goto(Path("report.html").resolve().as_uri())


def test_a_citation_plays_the_film_and_a_filter_narrows_the_list(page, records, film_store):
    opened(page, records, film_store)
    page.locator(".moment.cited").nth(1).click()
    player = page.locator("#player")
    page.wait_for_function("() => player.readyState > 1 && !player.paused")
    assert 128 <= player.evaluate("video => video.currentTime") < 135
    assert "unlit lighthouse" in page.inner_text("#now")

    assert MARKUP in page.inner_text("summary >> nth=0")
    assert page.locator("img[src=x]").count() == 0
    page.select_option("[name=reasoning_type]", "causal")
    assert (page.inner_text("#count"), page.locator("details").count()) == ("2 of 8 questions", 2)
    assert page.faults == []


def test_the_keyboard_reaches_a_clip_and_frames_stand_in_for_a_film_that_will_not_play(page, records, film_store):
    opened(page, records, film_store)
    page.locator("#player").evaluate("video => { video.src = 'report.html' }")
    page.wait_for_selector("#stills img")
    page.locator(".lane button").first.focus()
    for key in ("ArrowRight", "Enter"):
        page.keyboard.press(key)
    assert "picks red apples" in page.inner_text("#now")
    assert page.get_attribute("#stills img >> nth=0", "alt") == "The film near 1:08"


@pytest.mark.skipif(not shutil.which("ffmpeg"), reason="needs ffmpeg")
def test_a_reel_holds_the_cited_moments(records, film_store):
    cited = [{"start": 0, "end": 32, "moments": [{"start": 20, "end": 23, "text": MARKUP}]}, {"start": 213, "end": 216}]
    done = cli("reel", "--store", film_store, "-o", "-odd: name.mp4", stdin=jsonl([records[0] | {"cited": cited}]))
    assert done.returncode == 0, done.stderr
    with av.open("file:-odd: name.mp4") as container:
        brightness = [frame.to_ndarray(format="gray").mean() for frame in container.decode(video=0)]
    assert len(brightness) == pytest.approx(6 * 25, abs=5)
    # The garden by day, then the lighthouse at night.
    assert brightness[30] > 130 > brightness[120]


def test_without_ffmpeg_reel_says_how_to_get_it(records, monkeypatch):
    monkeypatch.setenv("PATH", os.devnull)
    with pytest.raises(NavqaError, match="apt install ffmpeg"):
        navqa.reel(records[0], "reel.mp4")
