import numpy as np
import pytest

from worldreel.errors import InputError
from worldreel.formats.reading import open_geometry, read_scene

TUM = "0.5 0 0 0 0 0 0 1\n1.5 1 2 3 0 0.7071 0 0.7071\n"
KITTI = "1 0 0 0 0 1 0 0 0 0 1 0\n0 0 1 1 0 1 0 2 -1 0 0 3e0\n"
SECOND_POSE = [[0, 0, 1, 1], [0, 1, 0, 2], [-1, 0, 0, 3], [0, 0, 0, 1]]
SPELLINGS = {
    "plain": lambda text: text,
    "tabs": lambda text: text.replace(" ", "\t"),
    "padded": lambda text: text.replace(" ", "  ").replace("\n", " \n ") + "\n\n",
    "commas": lambda text: text.replace(" ", ", "),
    "spreadsheet": lambda text: text.replace(" ", ";").replace("\n", ";\n;;;\n"),
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "comments": lambda text: "# título\n" + text.replace("\n", " # note\n\n"),
}


def read(tmp_path, text, encoding="utf-8"):
    (tmp_path / "path.txt").write_bytes(text.encode(encoding))
    return read_scene(tmp_path / "path.txt")


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_both_formats_give_the_same_poses(tmp_path, spelling):
    for text, stamps in (TUM, [0.5, 1.5]), (KITTI, None):
        poses = read(tmp_path, SPELLINGS[spelling](text)).camera_to_world
        np.testing.assert_allclose(poses, [np.eye(4), SECOND_POSE], atol=1e-12)
        assert np.array_equal(open_geometry(tmp_path / "path.txt").stamps, stamps)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("# nothing\n", "holds no poses"),
        ("0 0 0 0 0 1\n", r"line 1: has 6 columns; expected .* 8 \(TUM\)"),
        ("t x y z qw qx qy qz\n" + TUM, "line 1: .*start comments with #"),
        ("# a\n" + TUM + "2 0 0\n", "line 4: has 3 columns"),
        (TUM + "\n1.5 0 0 0 0 0 0 1\n", "line 4: the time stamp repeats"),
        (TUM + "2 0,5 0 0 0 0 0 1\n", "line 3: .*'0,5'"),
        (TUM + "2 nan 0 0 0 0 0 1\n", "line 3: holds NaN"),
        (TUM + "2 0 0 0 0 0 0 0\n", "line 3: .*no unit quaternion"),
        (KITTI + "\n-1 0 0 0 0 1 0 0 0 0 1 0\n", "line 4: .*determinant -1"),
        (KITTI + "2 0 0 0 0 2 0 0 0 0 2 0\n", "line 3: .*scaled"),
    ],
)
def test_faults_name_their_line(tmp_path, text, message):
    with pytest.raises(InputError, match=rf"path\.txt: {message}"):
        read(tmp_path, text)


def test_another_encoding_is_refused(tmp_path):
    with pytest.raises(InputError, match="save it as UTF-8"):
        read(tmp_path, TUM, "utf-16")
