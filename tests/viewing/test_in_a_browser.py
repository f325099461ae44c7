import io
import json
import re
import shutil
import signal
import subprocess
from contextlib import contextmanager

import numpy as np
import psutil
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from legged_amp.configs.yaml_files import format_yaml, parse_yaml
from legged_amp.runs.folder import RunFolder
from legged_amp.viewing import staging
from tests.mocap import walking_person
from tests.support import COMMAND, wait_for

PATIENCE_MS = 120_000
LOOPBACK_ALONE = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs Chromium")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=[LOOPBACK_ALONE, "--enable-unsafe-swiftshader"])


@pytest.fixture
def page(browser):
    page = browser.new_page(viewport={"width": 900, "height": 560})
    page.set_default_timeout(PATIENCE_MS)
    # Software would draw flat out, and starve the server and the page.
    page.add_init_script("window.requestAnimationFrame = draw => setTimeout(() => draw(performance.now()), 250)")
    yield page
    page.close()


@contextmanager
def viewer(page, *words):
    with subprocess.Popen([*COMMAND, "play", *words], stdout=subprocess.PIPE, text=True) as server:
        try:
            page.goto(server.stdout.readline().split()[1] + "?fixedDpr=0.5")
            listening = [c for c in psutil.Process(server.pid).net_connections() if c.status == psutil.CONN_LISTEN]
            assert {connection.laddr.ip for connection in listening} == {"127.0.0.1"}
            yield
            server.send_signal(signal.SIGINT)
            assert server.wait(60) == 0
        finally:
            server.kill()


def without_meshes(run, folder):
    """A copy that is drawn by its colliders, since software is slow to draw meshes. The G1's below are drawn."""
    spec = shutil.copytree(run, folder / "run") / "robot.json"
    spec.write_text(json.dumps(json.loads(spec.read_text()) | {"model_file": None}))
    return spec.parent


def control(page, label):
    """The box in a label's row. A slider's is its number."""
    labels = page.locator(f"xpath=//label[starts-with(., '{label}')]").filter(visible=True)
    return labels.locator("xpath=following::input[not(@type='hidden')]").first


def enter(page, label, value):
    control(page, label).fill(value)
    control(page, label).press("Enter")


def coloured_share(page, channel):
    """Of the stage's pixels below viser's notices, those in which red (0) or blue (2) stands out."""
    pixels = np.array(
        Image.open(io.BytesIO(page.screenshot(clip={"x": 0, "y": 200, "width": 500, "height": 360}))), dtype=int
    )
    return (pixels[..., channel] - pixels[..., 2 - channel] > 70).mean()


@pytest.mark.system
def test_a_policy_is_steered_pushed_and_moved_to_another_engine(page, walking_run, tmp_path):
    with viewer(page, without_meshes(walking_run, tmp_path)):
        expect(control(page, "State")).to_have_value(re.compile("upright in mujoco, at 0.0"))
        assert coloured_share(page, 2) < 0.001
        enter(page, "Forward", "0.8")
        expect(control(page, "Measured")).to_have_value(re.compile(r"^0\.[7-9]"))
        wait_for(lambda: coloured_share(page, 2) > 0.003)
        enter(page, "Forward", "8")
        expect(control(page, "Forward")).to_have_value("1.2")
        page.keyboard.press("k")  # with the focus still in the box
        expect(control(page, "Forward")).to_have_value("1.1")
        page.keyboard.press("Space")
        expect(control(page, "Forward")).to_have_value("0")
        enter(page, "Forward", "0.8")
        expect(control(page, "Measured")).to_have_value(re.compile(r"^0\.[7-9]"))
        control(page, "Forward").fill("")
        expect(control(page, "Measured")).to_have_value(re.compile(r"^-?0\.0"))
        assert page.title() == "run, on the a1: legged-amp" and control(page, "Push").input_value() == "0.5"
        for shown in ("Clips", "Policy"):
            control(page, "Show").click()
            page.get_by_role("option", name=shown).click()
            expect(control(page, "Frame" if shown == "Clips" else "State")).to_be_visible()
            page.keyboard.press("i")  # with the focus still in the list
            page.wait_for_timeout(500)
        expect(control(page, "Forward")).to_have_value("0.1")
        enter(page, "Push", "3")
        wait_for(
            lambda: page.get_by_role("button", name="Left").click() or "fallen" in control(page, "State").input_value()
        )
        control(page, "Engine").click()
        page.get_by_role("option", name="pybullet").click()
        expect(control(page, "State")).to_have_value(re.compile("upright in pybullet"))
        expect(page.get_by_text("Now in pybullet")).to_be_attached()


@pytest.mark.system
def test_terrain_is_drawn_and_a_narrow_page_shows_the_whole_robot(page, finished_run, tmp_path):
    page.set_viewport_size({"width": 390, "height": 800})
    with viewer(page, without_meshes(finished_run, tmp_path), "--terrain", "stairs-down", "--level", "2"):
        expect(control(page, "State")).to_have_value(re.compile("in mujoco, on stairs down 2"))

        page.add_style_tag(content=".mantine-Notification-root { display: none }")

        def is_in_view():
            above_the_panel = np.array(Image.open(io.BytesIO(page.screenshot())), dtype=int)[:310, :, :3]
            warmth = above_the_panel @ [1, 0, -1]
            rows, columns = np.nonzero((warmth < 3) & (above_the_panel[..., 0] < 170))
            return (warmth > 3).mean() > 0.2 and len(rows) > 500 and rows.max() < 300 and columns.min() > 10

        wait_for(is_in_view)


@pytest.mark.system
def test_a_style_is_chosen(page, styled_run, tmp_path):
    with viewer(page, without_meshes(styled_run, tmp_path)):
        expect(control(page, "State")).to_have_value(re.compile("pace$"))
        control(page, "Style").click()
        page.get_by_role("option", name="trot").click()
        expect(control(page, "State")).to_have_value(re.compile("trot$"))


@pytest.mark.system
def test_a_retargeted_clip_is_scrubbed_beside_its_source(page, tmp_path, run):
    (tmp_path / "walk.bvh").write_text(walking_person(seconds=1.5))
    assert run("retarget", tmp_path / "walk.bvh", "--robot", "g1", "--out", tmp_path / "walk.npz")[0] == 0
    with viewer(page, tmp_path / "walk.npz", "--source", tmp_path / "walk.bvh"):
        # A click that lands on the moving thumb changes nothing.
        wait_for(lambda: page.get_by_role("slider").locator("..").click() or not control(page, "Play").is_checked())
        fps = float(np.load(tmp_path / "walk.npz")["fps"])
        page.wait_for_timeout(1000)
        shown = float(control(page, "Time").input_value())
        assert 0.4 < shown < 0.9 and int(control(page, "Frame").input_value()) == round(shown * fps)
        enter(page, "Time", "1")
        expect(control(page, "Frame")).to_have_value(str(round(fps)))
        wait_for(lambda: coloured_share(page, 0) > 0.001)
        control(page, "Source").uncheck()
        wait_for(lambda: coloured_share(page, 0) == 0)


def drop(page, name, text):
    script = "([name, text]) => { const all = new DataTransfer(); all.items.add(new File([text], name)); return all }"
    page.dispatch_event("body", "drop", {"dataTransfer": page.evaluate_handle(script, [name, text])})


@pytest.mark.system
def test_a_dropped_file_is_performed_by_the_shipped_tracker_and_a_bad_one_is_refused(page, tmp_path):
    (tmp_path / "walk.bvh").write_text(text := walking_person(seconds=1.5))
    with viewer(page, tmp_path / "walk.bvh", "--robot", "g1"):
        frames = int(re.search(r"Frames: (\d+)", text)[1])
        enter(page, "Time", "9")
        expect(control(page, "Frame")).to_have_value(re.compile(f"^({frames - 1}|{frames - 2}|{frames - 3})$"))
        drop(page, "../<b>.bvh", "HIERARCHY")
        expect(page.get_by_text(re.compile(r"^__b_\.bvh: "))).to_be_attached()
        drop(page, "mine.bvh", text)
        expect(control(page, "Clip")).to_have_value("mine.bvh")
        expect(control(page, "Frame")).to_have_value(re.compile("lead-in|s$"))


@pytest.mark.system
def test_a_report_is_whole_by_itself_and_names_stay_text(page, finished_run, tmp_path, run, monkeypatch):
    monkeypatch.setattr(staging, "_USUAL_SECONDS", 0.2)
    monkeypatch.setenv("MUJOCO_GL", "disable")
    name = '<img src=x onerror="document.title=1"> $\\frac{$ {{ 7*7 }}'
    first, second = (shutil.copytree(finished_run, tmp_path / "runs" / own) for own in (name, "other"))
    settings = parse_yaml((first / "config.yaml").read_text(), "") | {"motions": ["<script>$x^$.npz"]}
    (first / "config.yaml").write_text(format_yaml(settings))
    monkeypatch.setattr(RunFolder, "check_matches", lambda *arguments: None)
    (second / "eval.json").unlink()
    assert run("report", first, second, "--out", tmp_path / "report.html")[0] == 0
    requests = []
    page.on("request", lambda request: requests.append(request.url[:5]))
    page.goto((tmp_path / "report.html").as_uri())
    text = page.inner_text("body")
    assert name in text and "<script>$x^$.npz" in text and page.title().startswith("2 runs")
    assert "stands still at (0.8, 0, 0)" in text and "unfinished" in text and "the clips score" in text
    assert page.evaluate("[...document.images].map(image => image.naturalWidth)") == [1300] * 10
    page.set_viewport_size({"width": 390, "height": 800})
    assert min(page.evaluate("[...document.images].map(image => image.width)")) > 1000
    assert page.locator("video").count() == 2 and set(requests) <= {"file:", "data:"} and requests.count("file:") == 1
    assert (
        page.evaluate("document.documentElement.scrollWidth") <= 390 and (tmp_path / "report.html").stat().st_size < 1e7
    )


def test_a_report_replaces_only_a_report(finished_run, tmp_path, run):
    (tmp_path / "index.html").write_text("<p>mine")
    code, _, said = run("report", finished_run, "--out", tmp_path / "index.html")
    assert code == 2 and "not an earlier report" in said and (tmp_path / "index.html").read_text() == "<p>mine"


def test_a_report_is_about_one_engine_and_names_it(moved_run, run):
    stored = json.loads((moved_run / "eval.json").read_text())
    for row in stored["per_command"]:
        row["speed_error"] = 43.21
    (moved_run / "eval.json").write_text(json.dumps(stored))
    for words, engine in (([], "mujoco"), (["--sim", "pybullet"], "pybullet")):
        assert run("report", moved_run, "--no-video", *words)[0] == 0
        page = (moved_run / "report.html").read_text()
        assert "Robot: a1" in page and f"<strong>{engine}<" in page and ("43.21" in page) == (engine == "mujoco")
