"""`worldreel report` as a function."""

from collections.abc import Sequence
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from worldreel.benchmark.report.boards import Board, load_boards
from worldreel.benchmark.report.browser import browser_script
from worldreel.benchmark.report.figures.saving import save_figures
from worldreel.benchmark.report.leaderboard import sections
from worldreel.benchmark.tables.layout import ARROWS
from worldreel.benchmark.tables.paragraph import protocol_paragraph
from worldreel.benchmark.tables.render import render
from worldreel.plumbing.files import locked
from worldreel.plumbing.ledger import Ledger

_STATIC = Path(__file__).with_name("static")
_OURS = (
    "board-*.html",
    "figures/*.svg",
    "figures/*.pdf",
    "previews/*.mp4",
    "data/*.js",
    "data/*.csv",
    "data/*.tex",
)


def write_site(
    folders: Sequence[Path],
    out: Path,
    title: str = "Leaderboard",
    against: str | None = None,
    most_clips: int | None = None,
    real_clips: bool = False,
) -> Path:
    """Returns the first page. With `most_clips`, only that many of each split, the worst, get previews.

    Only with `real_clips` does it show the real clips, and the controls that are made from them.
    """
    boards = load_boards(folders, against)
    Ledger(out).require([board.page for board in boards] + [path.name for path in _STATIC.iterdir()])
    pages = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    with locked(out):
        texts = {path.name: path.read_text(encoding="utf-8") for path in _STATIC.iterdir()} | {
            ".nojekyll": ""
        }
        site, kept = Ledger(out), set()
        for board in boards:
            script, previews = (
                browser_script(board, site, most_clips, real_clips) if board.clips else ("", set())
            )
            figures = save_figures(board, site)
            kept |= previews
            kept |= {f"figures/{drawn.stem}.{suffix}" for drawn in figures for suffix in ("svg", "pdf")}
            texts |= _downloads(board) | {f"data/{board.number}.js": script}
            texts[board.page] = pages.get_template("board.html").render(
                title=title,
                board=board,
                boards=boards,
                run=board.results.run,
                sections=sections(board),
                figures=figures,
                arrows=ARROWS,
                paragraph=protocol_paragraph(board.results.run),
                has_browser=bool(board.clips)
                and any(column.metric.kind != "frechet" for column in board.columns.values()),
            )
        site.write(texts)
        site.remove_all_but({*kept, *texts}, _OURS)
    return out / boards[0].page


def _downloads(board: Board) -> dict[str, str]:
    formats = {"csv": "csv", "tex": "latex"}
    return {
        f"data/{board.number}.{suffix}": render(board.results, style) for suffix, style in formats.items()
    }
