"""The manual's commands, files and links."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
import typer

from tests.support.footage import footage, shots, write_clips
from tests.support.outside import command_method
from worldreel.benchmark.cli.app import app
from worldreel.benchmark.suites.suite import load_suite
from worldreel.media.images import write_image
from worldreel.training.config import load_config

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "results/README.md", *sorted(ROOT.glob("docs/*.md"))]
# These take from minutes to days, or need what cannot be had everywhere. Their options are still parsed.
PARSED_ONLY = re.compile(
    r"worldreel (train|prepare|weights (fetch|verify)|run (nano|gate|paper|suite)(?!.*dry-run))"
)


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


def commands(page):
    text = "".join(blocks(page, "(?:sh|yaml)")).replace("\\\n", " ")
    return [command.strip() for command in re.findall(r"(?<![\w@/-])worldreel [^\n#&|>;]*", text)]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_commands_parse_and_links_lead_somewhere(page):
    for line in commands(page):
        command, arguments = typer.main.get_command(app), shlex.split(line)[1:]
        while hasattr(command, "commands"):
            command = command.commands[arguments.pop(0)]
        assert command.make_context("worldreel", arguments)
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings
            ]


def test_the_recipes_run(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    real = shots(3, frames=5)
    for name in ("real", "ours", "baseline"):
        write_clips(tmp_path / "videos" / name, real)
    write_image(tmp_path / "room.png", footage()[0])
    command_method(tmp_path)
    for page in PAGES:
        for text in blocks(page, "toml"):
            if name := re.match(r"# (\w+\.toml)\n", text):
                Path(name[1]).write_text(text)
    assert load_config("tuning.toml").checkpoint and len(load_suite("suite.toml").methods) == 3

    def run(page, expected=(0,)):
        for line in commands(ROOT / page):
            if not PARSED_ONLY.match(line) and "$" not in line and not re.search(r"\b(results|runs)/", line):
                code, _, err = cli(*shlex.split(line)[1:])
                assert code in expected, f"{line}: {err}"
        for text in blocks(ROOT / page, "python"):
            exec(text, {})

    for page in ("README.md", "docs/scoring.md", "docs/model.md", "docs/suites.md", "docs/baselines.md"):
        run(page)
    shutil.copytree("out", "base")
    run("docs/gate.md")
    run("docs/leaderboard.md")
    assert Path("site/index.html").exists() and Path("clips/room-0.rrd").exists()


def test_the_manual_lists_the_metrics_as_they_are_declared(cli):
    assert cli("metrics", "--format", "markdown")[1].strip() in (ROOT / "docs/metrics.md").read_text("utf-8")
