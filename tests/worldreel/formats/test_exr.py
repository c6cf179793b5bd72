import numpy as np
import pytest

from tests.worldreel.formats.vipe_output import exr_bytes, write_zip
from worldreel.errors import InputError
from worldreel.formats.exr import read_exr, read_exr_zip


def flat(value, size=(2, 3)):
    return exr_bytes({"Z": np.full(size, value, np.float16)})


def test_a_named_channel_comes_as_stored(tmp_path):
    values = np.array([[0.5, 0, -1, np.nan]], np.float32)
    (tmp_path / "a.exr").write_bytes(exr_bytes({"Depth": values, "R": values + 1}))
    np.testing.assert_array_equal(read_exr(tmp_path / "a.exr", "Depth"), values)
    with pytest.raises(InputError, match="no channel 'Z', only Depth, R"):
        read_exr(tmp_path / "a.exr")


def test_a_zip_is_read_in_name_order_without_its_litter(tmp_path):
    write_zip(tmp_path / "a.zip", {"1.exr": flat(2), "0.exr": flat(1), "__MACOSX/._0.exr": b"", "a.txt": b""})
    assert read_exr_zip(tmp_path / "a.zip")[:, 0, 0].tolist() == [1, 2]
    assert read_exr_zip(tmp_path / "a.zip", ["1.exr"])[:, 0, 0].tolist() == [2]


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({}, "holds no frames"),
        ({"0.exr": b"<html>"}, "0.exr: not a readable EXR"),
        ({"0.exr": flat(1)[:-5]}, "0.exr: not a readable EXR"),
        ({"0.exr": flat(1), "1.exr": flat(1, (3, 3))}, "1.exr has shape"),
    ],
)
def test_faulty_members_are_named(tmp_path, members, message):
    write_zip(tmp_path / "a.zip", members)
    with pytest.raises(InputError, match=message):
        read_exr_zip(tmp_path / "a.zip")


def test_half_a_zip_is_refused(tmp_path):
    path = tmp_path / "a.zip"
    write_zip(path, {"0.exr": flat(1)})
    path.write_bytes(path.read_bytes()[:100])
    with pytest.raises(InputError, match="not a readable zip"):
        read_exr_zip(path)
