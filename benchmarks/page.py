"""The view in Chromium, with the real server and networks, as a page and inside a chat host.

A 12-megapixel HEIC is dropped and measured. Then a point is dragged about, and each move is timed from the pointer's
event to the frame that shows its figure.
"""

import argparse
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image
from playwright.sync_api import expect, sync_playwright
from skimage.data import stereo_motorcycle

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from served import TOKEN, spawned
from viewing import CHROMIUM, DESKTOP, Person, chat_host, encoded, join_chat

SIZE, FULL_SIZE = (741, 500), (4224, 2850)
START, ENDS = (100, 470), [(330, 440), (640, 480)]
CARTON = [(530, 31), (593, 36), (589, 99), (527, 98)]
SURVEY = {
    "points": {
        "A": {"pixel": START, "away_m": 2.9},
        "B": {"pixel": ENDS[0], "away_m": 2.9},
        "rear": {"pixel": [205, 402], "away_m": 3.3},
        "foot": {"pixel": [688, 292], "away_m": 5.0},
        "shelf": {"pixel": [700, 108], "away_m": 4.7},
    },
    "planes": [{"kind": "floor", "points": ["A", "B", "rear", "foot"]}],
    "plumb": [["shelf", "foot"]],
}
PROGRAM = 'final_result = distance(image, {"point": "A"}, {"point": "B"})["distance_m"]'
TIME_THE_NEXT_MOVE = """(list) => {
  const figure = () => list.querySelector(".body .value")?.textContent;
  const before = figure();
  window.timed = new Promise((resolve) => addEventListener("pointermove", ({ timeStamp }) => {
    const look = () => (figure() === before ? requestAnimationFrame(look) : resolve(performance.now() - timeStamp));
    requestAnimationFrame(look);
  }, { once: true, capture: true }));
}"""


def unseen_photo(number):
    picture = Image.fromarray(stereo_motorcycle()[0][:, number:]).resize(FULL_SIZE)
    return encoded(picture, "HEIF", quality=80, enc_params={"preset": "ultrafast"})


def time_drags(me, name, moves):
    """Of the selected measurement's second point. The ends are far apart, so each move changes the figure."""
    me.value()
    rng, times = np.random.default_rng(0), []
    me.hold(ENDS[0], np.add(ENDS[0], 9))
    me.page.wait_for_timeout(1500)
    for number in range(1, moves + 1):
        me("#list").evaluate(TIME_THE_NEXT_MOVE)
        me.page.mouse.move(*me.on_screen(*(ENDS[number % 2] + rng.uniform(-15, 15, 2))))
        times.append(me("#list").evaluate("() => timed"))
    me.let_go()
    print(f"  {name}: median {statistics.median(times):.0f} ms, 95% within {np.quantile(times, 0.95):.0f} ms")
    me.press("Delete")
    expect(me(".measurement")).to_have_count(0)


def run(me, number, moves, call=None):
    content, start = unseen_photo(number), time.perf_counter()
    me.open(f"garage{number}.heic", content)
    shown = time.perf_counter()
    me.draw(START, ENDS[0])
    me.value()
    print(f"  {len(content) / 1e6:.1f} MB is shown in {shown - start:.1f} s, then measured in", end=" ")
    print(f"{time.perf_counter() - shown:.1f} s")
    time_drags(me, "A tape on any surface", moves)
    if call:
        call("run_program", {"program": PROGRAM, "known": {"survey": SURVEY}, "image_size": SIZE})
        time_drags(me, "A surveyed point of a model's program", moves)

    me.choose("Scale")
    me.draw((200, 318), (587, 379))
    me.enter("Its real length", "1.38 m")
    expect(me(".known .link")).to_be_visible()
    me.choose("Floor")
    me.draw(START, ENDS[0])
    time_drags(me, "A tape on the floor, with a known length", moves)
    me.choose("Area")
    me.mark(START, ENDS[0], (60, 340))
    me.press("Finish")
    time_drags(me, "An area on the floor", moves)

    me.choose("Scale", "Rectangle")
    me.mark(*CARTON)
    me("#rectangle").select_option("Other")
    me("#first-side").fill("38 cm")
    me.enter("Second side", "38 cm")
    expect(
        me("#on-reference, .refused").filter(visible=True).or_(me("[value=reference]:checked")).first
    ).to_be_visible()
    if me(".refused").count():
        me.press("It is right: use it")
    me.choose("Reference")
    me.draw(START, ENDS[0])
    time_drags(me, "A tape on a reference's plane", moves)


def main(url, browser, moves):
    print("As a page")
    (page := browser.new_page(**DESKTOP)).goto(url)
    me = Person(page, "mouse", SIZE)
    me.enter("Token", TOKEN)
    run(me, 0, moves)
    page.close()

    print("In a chat host, with the networks loaded")
    (folder := Path(__file__).with_name("out") / "chat_host").mkdir(parents=True, exist_ok=True)
    join_chat(page := browser.new_page(**DESKTOP), url, chat_host(folder))
    page.evaluate("chat.show({name: 'open_view', args: {}})")

    def call(name, arguments):
        image = page.evaluate("chat.messages[0]").removeprefix("The photo is ")
        page.evaluate("([name, args]) => chat.call(name, args)", [name, arguments | {"image": image}])

    run(Person(page, "mouse", SIZE, page.frame_locator("iframe")), 1, moves, call)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--moves", type=int, default=40)
    options = parser.parse_args()
    expect.set_options(timeout=300_000)
    with tempfile.TemporaryDirectory() as home, sync_playwright() as playwright:
        environment = os.environ | {"TVP_HOME": home, "TVP_TOKEN": TOKEN}
        with spawned(environment, "serve", "--http", program=["-m", "tvp_mcp"]) as (_, url, _):
            main(url, playwright.chromium.launch(executable_path=CHROMIUM), options.moves)
