import hashlib
import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pooch
import pytest

from legged_amp import LeggedAmpError
from legged_amp.catalogue import downloads
from legged_amp.configs.catalogue import CATALOGUE, RATES_BY_SHA256, MotionSet
from legged_amp.motion_data.formats import native
from legged_amp.motion_data.formats.writing import encode
from legged_amp.training.assembly import experiment_clips
from tests.support import assert_same_motion, read_path, tiny_experiment


@pytest.fixture
def server(monkeypatch, trot):
    """On loopback, standing in for the origin of a set called 'demo'."""
    content = native.pack(trot)
    files = {"data/trot.npz": (len(content), hashlib.sha256(content).hexdigest())}
    monkeypatch.setitem(CATALOGUE, "demo", MotionSet("A trot", "CC0", "the tests", "owner/repo", "abc", files))

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            served.asked.append(self.path)
            status, body = served.replies.pop(0) if served.replies else (200, content)
            if status is None:
                time.sleep(0.3)
                return
            self.send_response(status)
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as served:
        served.asked, served.replies, served.content = [], [], content
        served.url = f"http://127.0.0.1:{served.server_port}"
        monkeypatch.setattr(downloads, "_ORIGIN", served.url)
        monkeypatch.setattr(pooch.core, "time", SimpleNamespace(sleep=lambda _: None))  # its pause between tries
        monkeypatch.delenv("LEGGED_AMP_MIRROR")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=served.serve_forever, args=(0.01,)).start()
        yield served
        served.shutdown()


def test_jobs_that_start_at_once_download_once_from_the_pinned_commit(server):
    with ThreadPoolExecutor(8) as pool:
        (folder,) = set(pool.map(downloads.fetch_set, ["demo"] * 8))
    assert server.asked == ["/owner/repo/abc/data/trot.npz"]
    assert (folder / "trot.npz").read_bytes() == server.content


def test_a_name_trains_shows_its_licence_and_mends_its_cache(server, robot, trot, caplog):
    caplog.set_level("INFO", "legged_amp")
    (downloads.fetch_set("demo") / "trot.npz").write_bytes(b"spoilt")
    (clip,) = experiment_clips(tiny_experiment(motions=["demo"]), robot)
    assert_same_motion(clip, trot)
    assert len(server.asked) == 2 and "by the tests. Licence: CC0" in caplog.text


def test_a_busy_server_is_asked_again(server):
    server.replies = [(503, b""), (200, server.content[:100])]
    assert (downloads.fetch_set("demo") / "trot.npz").read_bytes() == server.content


def test_a_silent_server_is_asked_again(server, monkeypatch):
    monkeypatch.setattr(downloads, "_SILENCE_S", 0.2)
    server.replies = [(None, b"")]
    assert (downloads.fetch_set("demo") / "trot.npz").read_bytes() == server.content and len(server.asked) > 1


@pytest.mark.parametrize(("reply", "message"), [((404, b""), "404"), ((200, b"x" * 100_000), "SHA-256")])
def test_a_failed_download_leaves_nothing_and_says_how_to_go_on(server, tmp_path, reply, message):
    server.replies = [reply] * 3
    with pytest.raises(LeggedAmpError, match=f"{message}.*LEGGED_AMP_MIRROR"):
        downloads.fetch_set("demo", into=tmp_path)
    assert not list(tmp_path.rglob("*.npz"))


def test_mirrors_serve_in_place_of_the_origin(server, tmp_path, run, monkeypatch):
    assert run("motions", "download", "demo", "--mirror", f"{server.url}/m/", "--out", tmp_path / "a b")[0] == 0
    assert server.asked == ["/m/demo/trot.npz"]
    monkeypatch.setenv("LEGGED_AMP_MIRROR", str(tmp_path / "empty"))
    assert "the mirror lacks demo/trot.npz" in run("motions", "download", "demo")[2]
    monkeypatch.setenv("LEGGED_AMP_MIRROR", (tmp_path / "a b").as_uri())
    assert run("motions", "download", "demo")[0] == 0 and len(server.asked) == 1


def test_the_list_gives_licence_and_credit(run):
    out = run("motions", "list")[1]
    assert all(words in out for words in ("Tencent", "MIT", "research purpose only", "Apache-2.0", "Mitch Chaiet"))
    assert list(json.loads(run("motions", "list", "--json")[1])) == list(CATALOGUE)
    assert "Did you mean 'twist2'" in run("motions", "download", "twist")[2]


def test_the_pins_match_the_real_files(corpus):
    sizes = {name: len(list(downloads.fetch_set(name, str(corpus)).glob("[!.]*"))) for name in CATALOGUE}
    of_people = {"accad": 19, "accad_more": 47, "cmu_walk_jog": 4, "g1_moves": 59, "twist2": 11}
    assert sizes == of_people | {"dog_lifelike": 6, "wmp": 4}
    assert read_path(min(downloads.fetch_set("g1_moves").glob("*.csv")), None).fps == 60


def test_no_two_files_of_a_set_share_a_name_nor_two_sets_a_motion():
    for entry in CATALOGUE.values():
        assert len({path.rpartition("/")[2].lower() for path in entry.files}) == len(entry.files)
    digests = [digest for entry in CATALOGUE.values() for _, digest in entry.files.values()]
    assert len(set(digests)) == len(digests)


def test_a_sets_rate_serves_files_that_state_none_wherever_they_lie(server, tmp_path, trot, robot, monkeypatch):
    content = encode(replace(trot, fps=30), robot, "unitree_csv")[1].split(b"\n", 1)[1]
    digest = hashlib.sha256(content).hexdigest()
    monkeypatch.setitem(CATALOGUE, "demo", replace(CATALOGUE["demo"], files={"a/b.csv": (len(content), digest)}))
    monkeypatch.setitem(RATES_BY_SHA256, digest, 100)
    server.replies = [(200, content)]
    (tmp_path / "copy").write_bytes(content)
    assert experiment_clips(tiny_experiment(motions=["demo"]), robot)[0].fps == 100
    assert (read_path(tmp_path / "copy", robot).fps, read_path(tmp_path / "copy", robot, fps=90).fps) == (100, 90)
