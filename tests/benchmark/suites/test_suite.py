import contextlib
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from worldreel.benchmark.suites.suite import SHIPPED, load_suite
from worldreel.errors import InputError

FROZEN = '[methods.a]\nkind = "control"\ncontrol = "frozen"\n'


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('protocl = "lite"\n' + FROZEN, "protocl: not a key of that table; did you mean `protocol`"),
        (FROZEN.replace('"control"', '"contrl"'), "methods.a.kind: did you mean `control`"),
        (
            FROZEN.replace("frozen", "frosen"),
            "methods.a: there is no control 'frosen'; did you mean `frozen`",
        ),
        (FROZEN + "seed = 3", "methods.a.seed: not a key of that table; did you mean `seeds`"),
        (FROZEN + '[tables.t]\nagainst = "aa"', "tables.t.against: not one of its rows; did you mean `a`"),
        ('metrics = ["FVD "]\n' + FROZEN, "metrics: the paper protocol has no metric 'FVD '"),
        ('format = "480x720"\n' + FROZEN, "format: '480x720' is not a clip format"),
        ('splits.source = "videos"\n' + FROZEN, "needs a `root`"),
        ('[methods.a]\nkind = "command"\ncommand = "run.py {video}"', "methods.a.command: no shell runs it"),
        ('[methods.a]\nkind = "command"\ncommand = ["x", "{vidoe}"]', "did you mean `video`"),
        ('[methods.a]\nkind = "diffusers"\nlora = "a.ckpt"', "other formats can run code"),
        ('[methods.a]\nkind = "worldreel"', "methods.a: it was trained on clips of 17x64x96"),
        (FROZEN.replace("methods.a", 'methods."../a"'), "this names a file"),
        ('[methods.a]\nkind = "folder"\nfolder = "nowhere"', "nowhere: finished clips"),
    ],
)
def test_a_mistake_names_the_key_and_the_fix_before_any_work(text, message, cli, tmp_path):
    (tmp_path / "suite.toml").write_text(text)
    code, _, err = cli("run", tmp_path / "suite.toml", "--out", tmp_path / "out")
    assert code == 2 and message in err and not (tmp_path / "out").exists()


def test_a_file_saved_on_windows_reads_the_same(tmp_path):
    text = (SHIPPED / "nano.toml").read_text()
    (tmp_path / "suite.toml").write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert load_suite(tmp_path / "suite.toml").settings == load_suite("nano").settings


VALUES = st.sampled_from(
    ["1", "-1", "nan", "true", '""', '"\\u0000"', '"~x/y"', "[]", "[[1]]", "{}", "{a=1}", "1979-05-27"]
)


@given(data=st.data())
def test_any_value_anywhere_is_read_or_refused(data, tmp_path_factory):
    text = (SHIPPED / data.draw(st.sampled_from(["paper.toml", "demo.toml"]))).read_text()
    place = data.draw(st.sampled_from(list(re.finditer(r'(?<= = )("[^"]*"|\d+|\[.*\])', text))))
    path = tmp_path_factory.mktemp("suite") / "suite.toml"
    path.write_text(text[: place.start()] + data.draw(VALUES) + text[place.end() :])
    with contextlib.suppress(InputError):
        assert load_suite(path).methods


def test_the_full_scale_suite_lists_its_needs(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    code, out, _ = cli("run", "paper", "--dry-run")
    assert code == 0 and not any(tmp_path.iterdir())
    assert all(need in out for need in ("SpatialVID", "CogVideoX-5b-I2V", "4DNex-Lora", "t-director", "i3d"))
    # GeoVideo adds three jobs of its own to the seven of Table 3.
    assert "10 of 10 jobs to run" in out and out.count("for geovideo:") == 3
