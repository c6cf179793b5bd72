import csv
import re

import pytest

from worldreel.benchmark.splits.manifest import Entry, Motion, Split, manifest_text, read_manifest
from worldreel.errors import InputError
from worldreel.media.format import PAPER_FORMAT, Crop, Window
from worldreel.plumbing.files import write_text

WINDOW = Window(3, 3.746, Crop(0, 100, 720, 1080), PAPER_FORMAT)
SPLIT = Split(
    "general",
    {
        "-1": Entry("-1.mp4", WINDOW, '=He said "go; now",\nthen 走', Motion(1.25, 0.00001, "proxy-masks")),
        "007": Entry("group/007.mp4", WINDOW, "NA", Motion(0.5, None, "camera-only")),
        "NA": Entry(),
    },
)


def test_a_manifest_comes_back(tmp_path):
    write_text(tmp_path / "general.csv", manifest_text(SPLIT))
    assert read_manifest(tmp_path / "general.csv") == SPLIT


@pytest.mark.parametrize("separator", ";\t")
def test_a_spreadsheet_may_save_it_again(tmp_path, separator):
    write_text(path := tmp_path / "general.csv", manifest_text(SPLIT))
    with path.open(encoding="utf-8", newline="") as file:
        header, *rows = csv.reader(file)
    rows = [[re.sub(r"^(\d+)\.(\d+)$", r"\1,\2", cell) for cell in row] for row in reversed(rows)]
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file, delimiter=separator).writerows([["Ours"], [], header, *rows, [""] * len(header)])
    split = read_manifest(path)
    assert split == SPLIT
    assert list(split.clips) == list(SPLIT.clips)


def test_ids_alone_are_enough_and_stay_text(tmp_path):
    (tmp_path / "mine.csv").write_text("Clip\n007\n\nNA\n1e3\n")
    assert read_manifest(tmp_path / "mine.csv") == Split("mine", dict.fromkeys(["007", "1e3", "NA"], Entry()))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "expected a header"),
        ("name\na\n", "expected a header"),
        ("clip\n", "lists no clips"),
        ("clip\na\na\n", "row 3: clip 'a' is listed twice"),
        ("clip\nfolder/a\n", "row 2: `clip`"),
        ("clip,prompt\na,one, two\n", "not a readable table"),
        ("clip,Caption\na,a dog\n", "column `caption` and none named `prompt`"),
        ("clip,clip\na,b\n", "same name"),
        ("clip,video\na,../a.mp4\n", "inside the data set's root"),
        ("clip,start\na,4\n", "row 2: `frames`"),
        ("clip;frames\na;1.000\n", "`frames` is '1.000'"),
    ],
)
def test_a_faulty_manifest_is_explained(tmp_path, text, message):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_manifest(tmp_path / "a.csv")
