import html
import importlib.metadata
import pathlib
import pickle
import subprocess
import sysconfig

import pytest

import timertree


@pytest.fixture
def profile():
    def run():
        for _ in range(4):
            with timertree.scope("outer"), timertree.wait('=1 <b>"007"'):
                pass
        timertree.set_gauge("reward", 3)
        timertree.set_gauge("reward", 1.5)
        timertree.add_counter("steps", 2**40)

    timertree.set_metadata("seed", 7)
    return timertree.capture(run)[1]


def test_nodes_and_values_can_be_read(profile):
    outer = profile.find("outer")
    assert (outer.count, outer.is_parallel, outer.is_running) == (4, False, False)
    assert outer.self_time == pytest.approx(outer.total - outer.children[0].total)
    assert 0 < outer.quantile(0.5) <= outer.quantile(1)
    gauge = profile.gauge("reward")
    assert (gauge.value, gauge.min, gauge.max, gauge.count) == (1.5, 1.5, 3, 2)
    assert (profile.counter("steps"), profile.metadata("seed")) == (2**40, "7")
    assert profile.find("none") is profile.gauge("none") is profile.counter("none") is None
    assert all(finding.kind and str(finding) == finding.text for finding in profile.findings())


def test_a_profile_pickles_and_merges(profile):
    copy = pickle.loads(pickle.dumps(profile))
    assert copy == profile and copy is not profile
    assert timertree.Profile.parallel("all", [profile, copy]).find("all", "outer").count == 8
    _, merged = timertree.capture(timertree.merge, "env", copy)
    assert merged.find("env", "outer").count == 4
    with pytest.raises(timertree.Error, match="damaged"):
        timertree.Profile._from_bytes(b"\xff\xff")


def test_take_gives_only_what_is_new():
    timertree.take()
    with timertree.scope("taken"):
        pass
    assert timertree.take().find("taken").count == 1
    assert timertree.take().find("taken") is None and timertree.snapshot().find("taken")


def test_rows_have_plain_values_and_whole_names(profile):
    _, outer, inner = profile.rows()
    assert (outer["path"], outer["count"], outer["is_wait"]) == ("root > outer", 4, False)
    assert (inner["name"], inner["depth"], inner["is_wait"]) == ('=1 <b>"007"', 2, True)
    assert outer["total"] == pytest.approx(profile.find("outer").total) and outer["lost"] is None


def test_pandas_takes_the_rows(profile):
    frame = pytest.importorskip("pandas").DataFrame(profile.rows())
    assert frame["count"].tolist() == [1, 4, 4] and frame["total"].dtype.kind == "f"


def test_a_notebook_gets_the_page_in_a_frame(profile, tmp_path):
    profile.save(tmp_path / "t.html")
    start, _, page = profile._repr_html_().partition('srcdoc="')
    assert start.startswith("<iframe") and "<" not in page.removesuffix("</iframe>")
    assert html.unescape(page.removesuffix('"></iframe>')) == (tmp_path / "t.html").read_text()


def test_a_file_that_cannot_be_read_is_named(tmp_path):
    with pytest.raises(timertree.Error, match="missing.json"):
        timertree.Profile.load(tmp_path / "missing.json")


def test_a_mark_reaches_the_timeline(folder):
    folder.run('with timertree.start("t.pftrace", timeline_size=65536): timertree.mark("epoch 1")')
    assert b"epoch 1" in (folder.path / "t.pftrace").read_bytes()


def test_the_package_brings_the_command_and_its_types_and_needs_nothing(profile, tmp_path):
    profile.save(tmp_path / "t.json")
    command = pathlib.Path(sysconfig.get_path("scripts"), "timertree")
    assert "outer" in subprocess.check_output([command, "show", tmp_path / "t.json"], text=True)
    missing = subprocess.run(
        [command, "show", tmp_path / "no.json"], capture_output=True, check=False
    )
    assert missing.returncode == 2 and b"no.json" in missing.stderr
    assert not importlib.metadata.requires("timertree")
    assert {"py.typed", "_native.pyi"} <= {it.name for it in importlib.metadata.files("timertree")}


def test_a_type_checker_sees_the_signature_of_a_timed_function(folder):
    pytest.importorskip("mypy")
    folder.write(
        "typed.py",
        """
        import timertree

        @timertree.timed
        def plain(a: int) -> str: return ""

        @timertree.timed(name="n")
        class Env:
            @timertree.timed(wait=True)
            def step(self, b: float) -> int: return 0

        reveal_type(plain)
        reveal_type(Env().step)
        """,
    )
    report = folder.python("-m", "mypy", "--strict", "typed.py").stdout.replace("builtins.", "")
    assert "def (a: int) -> str" in report and "def (b: float) -> int" in report
