import os
import threading
import zipfile
from dataclasses import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest
import torch
from torch import nn

from worldreel.errors import InputError
from worldreel.plumbing.files import file_digest
from worldreel.weights.file import WeightFile
from worldreel.weights.load import load_strictly, read_state
from worldreel.weights.store import locate

pytestmark = pytest.mark.usefixtures("fresh_cache")


@pytest.fixture
def served(tmp_path):
    """A folder with a checkpoint, and that checkpoint as a download from it."""
    folder = tmp_path / "site"
    folder.mkdir()
    torch.save(nn.Linear(2, 3).state_dict(), folder / "net.pth")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield (
            folder,
            WeightFile("net", "net_model/net.pth", f"http://127.0.0.1:{server.server_port}/net.pth", "MIT"),
        )
        server.shutdown()


def test_first_use_downloads_and_later_uses_do_not(served):
    folder, file = served
    checksum = file_digest(folder / "net.pth")
    file = replace(file, sha256=checksum[:8])
    assert locate([file])[file].is_published
    (folder / "net.pth").unlink()
    assert locate([file])[file].sha256 == checksum


def test_only_the_wanted_member_of_an_archive_is_kept(served, fresh_cache):
    folder, file = served
    with zipfile.ZipFile(folder / "all.zip", "w") as archive:
        archive.write(folder / "net.pth", "models/net.pth")
        archive.writestr("models/other.pth", "unwanted")
    file = replace(file, path="net_model/models/net.pth", source=file.source.replace("net.pth", "all.zip"))
    assert [locate([file])[file].path] == [path for path in fresh_cache.rglob("*") if path.is_file()]


@pytest.mark.parametrize("fault", ["page", "half", "gone", "checksum"])
def test_a_bad_download_leaves_nothing(fault, served, fresh_cache):
    folder, file = served
    whole = (folder / "net.pth").read_bytes()
    (folder / "net.pth").write_bytes({"page": b"<html>Sign in</html>", "half": whole[:700]}.get(fault, whole))
    if fault == "gone":
        (folder / "net.pth").unlink()
    with pytest.raises(InputError, match=file.source):
        locate([replace(file, sha256="0" * 8) if fault == "checksum" else file])
    assert not [path for path in fresh_cache.rglob("*") if path.is_file()]


def test_a_folder_is_used_offline_in_either_layout(served, tmp_path):
    folder, file = served
    assert locate([file], folder)[file].path == folder / "net.pth"
    assert locate([file], tmp_path)[file].path == folder / "net.pth"
    with pytest.raises(InputError, match=f"missing; get it from {file.source}"):
        locate([file], tmp_path / "empty")


def test_a_pickle_does_not_run(served, tmp_path):
    folder, file = served

    class Payload:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    torch.save({"weight": Payload()}, folder / "net.pth")
    with pytest.raises(InputError, match="plain tensors"):
        read_state(locate([file], folder)[file])
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("network", "message"),
    [
        (nn.Linear(2, 4), r"weight is \(3, 2\)"),
        (nn.Linear(2, 3, bias=False), "unexpected bias"),
        (nn.GRUCell(2, 3), "no weight_ih"),
    ],
)
def test_keys_and_shapes_must_match(network, message, served):
    folder, file = served
    local = locate([file], folder)[file]
    with pytest.raises(InputError, match=message):
        load_strictly(network, read_state(local), local)


def test_a_file_in_the_old_format_loads_only_if_its_whole_digest_is_pinned(served):
    folder, file = served
    state = nn.Linear(2, 3).state_dict()
    torch.save(state, folder / "net.pth", _use_new_zipfile_serialization=False)
    pinned = replace(file, sha256=file_digest(folder / "net.pth"))
    assert torch.equal(read_state(locate([pinned])[pinned])["weight"], state["weight"])
    for unpinned in file, replace(file, sha256=pinned.sha256[:8]):
        with pytest.raises(InputError, match=r"old file format.*convert it"):
            read_state(locate([unpinned], folder)[unpinned])


def test_an_old_file_that_is_swapped_after_it_was_found_does_not_run(served, tmp_path):
    folder, file = served

    class Payload:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    pinned = replace(file, sha256=file_digest(folder / "net.pth"))
    local = locate([pinned], folder)[pinned]
    torch.save({"weight": Payload()}, folder / "net.pth", _use_new_zipfile_serialization=False)
    with pytest.raises(InputError, match="old file format"):
        read_state(local)
    assert not (tmp_path / "ran").exists()
