import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pandas as pd
import pytest

from tests.support.browser import chromium, opened
from tests.support.outside import controls, write_suite
from tests.support.records import made_up
from worldreel.benchmark.report.site import write_site
from worldreel.benchmark.results.aggregates import Results
from worldreel.benchmark.results.storage import load_results, save_results
from worldreel.benchmark.suites.run import run_suite
from worldreel.benchmark.suites.suite import load_suite

NAMES = ["<script>", "=1+1", "a_b & 50%", "_$x^$"]
METRICS = ("dynamic_degree", "subject_consistency", "video_fd", "label_depth_log_rmse", "label_ate_anchored")
PAPER = Path(__file__).parents[3] / "results/paper"
IN_STEP = """() => {
    const times = [...document.querySelectorAll("video")].map((video) => video.currentTime);
    return times.length > 1 && Math.min(...times) > 0.3 && Math.max(...times) - Math.min(...times) < 1 / 8;
}"""


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    methods = dict(
        zip(NAMES, controls("noisy-depth", "reversed-path", "flicker", "pan").values(), strict=True)
    )
    suite = write_suite(folder / "suite.toml", methods | controls("frozen"), 6, metrics=METRICS)
    results = run_suite(load_suite(suite), folder / "out").results
    run = results.run.but(controls=["frozen"], submitted_by={"=1+1": "Lab X"})
    save_results(Results.of(run, results.clips), folder / "out")
    return folder / "out"


@pytest.fixture(scope="module")
def site(out):
    return write_site([out, PAPER], out.parent / "site", "<b>Ours</b>", real_clips=True).parent


@pytest.fixture(scope="module")
def browser():
    with chromium() as own:
        yield own


@pytest.fixture
def page(browser, site):
    with opened(browser, (site / "index.html").as_uri()) as own:
        yield own


def names(page):
    return page.locator("table").first.locator(".name").all_text_contents()


def test_names_stay_text_and_rows_show_their_origin(page, site):
    assert names(page) == [*NAMES, "frozen"] and page.text_content("h1") == "<b>Ours</b>"
    assert page.locator("#shown label").all_text_contents() == ["real clip", *NAMES, "frozen"]
    assert page.locator(".origin").all_text_contents()[:2] == ["measured here", "submitted by Lab X"]
    assert page.locator("table").first.locator(".tag").all_text_contents() == ["control", "static"]
    assert "'=1+1" in set(pd.read_csv(site / "data/0.csv")["method"])
    assert r"{a\_b \& 50\%}" in (site / "data/0.tex").read_text()
    page.locator("nav a").nth(1).click()
    assert set(page.locator(".origin").all_text_contents()) == {"quoted"}


def test_a_click_sorts_best_first_and_another_reverses(page, out):
    values = load_results(out).summary.query("metric == 'video_fd'").set_index("method")["value"]
    for reverse in (False, True):
        page.click("button[title=video_fd]")
        assert values[names(page)].tolist() == sorted(values, reverse=reverse)


def test_one_click_shows_the_worst_clips_side_by_side_and_in_step(page, out):
    rows = load_results(out).clips.query("method == '<script>' and metric == 'label_depth_log_rmse'")
    page.locator("a[data-metric=label_depth_log_rmse]").first.click()
    listed = [text.split()[-1] for text in page.locator("#list option").all_text_contents()]
    assert listed == rows.sort_values("value", ascending=False)["clip"].tolist()
    page.wait_for_function(IN_STEP)
    panels = page.eval_on_selector_all("video", "all => all.map(v => v.videoHeight / 128)")
    assert panels == [3, 3, 3, 2, 2, 2]  # With depth, and without.
    page.fill("#frame", "6")
    assert (
        page.eval_on_selector_all("video", "all => all.map(v => v.paused && v.currentTime * 8)") == [6.5] * 6
    )


def test_it_works_from_a_subfolder_of_a_server_on_a_phone(browser, site):
    with ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=site.parent)
    ) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        with opened(browser, f"http://127.0.0.1:{server.server_port}/site/index.html", width=375) as page:
            page.locator("#stage").scroll_into_view_if_needed()
            page.wait_for_function(IN_STEP)
            assert page.evaluate("document.documentElement.scrollWidth") == 375
            assert page.eval_on_selector_all("img", "all => all.filter(i => i.naturalWidth).length") == 5
        server.shutdown()


def test_each_figure_has_a_pdf_and_no_file_names_this_machine(site):
    stems = ["camera-paths", "depth-errors", "differences", "motion", "sample-size"]
    assert sorted(path.stem[2:] for path in site.glob("figures/0-*.pdf")) == stems
    assert not any(
        str(site.parent).encode() in path.read_bytes() for path in site.rglob("*.*") if path.is_file()
    )


def test_records_alone_give_a_site_and_replace_the_old_one(out, site, cli, browser, tmp_path):
    again = shutil.copytree(site, tmp_path / "site")
    (again / "CNAME").touch()
    save_results(made_up({"a": 0.8, "b": 0.8}, ["general"], size=1), tmp_path / "records")
    assert cli("report", tmp_path / "records", "--out", again)[0] == 0
    assert (again / "CNAME").exists() and not [*again.glob("previews/*"), *again.glob("board-*")]
    with opened(browser, (again / "index.html").as_uri()) as page:
        assert page.locator("#stage p").all_text_contents() == ["no video"] * 2
    (tmp_path / "index.html").write_text("someone's page")
    assert cli("report", out, "--out", tmp_path)[0] == 2
    assert (tmp_path / "index.html").read_text() == "someone's page"
