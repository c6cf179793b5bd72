import shutil

from worldreel.metrics.weights import DINOV2_SMALL


def test_the_list_gives_sources_and_licences(cli, tmp_path):
    code, out, _ = cli("weights", "list", "--weights", tmp_path)
    assert code == 0 and out.count("missing") == out.count("https://") == out.count("licence") == 11
    assert "non-commercial" in out


def test_fetch_then_verify_then_damage(cli, tmp_path):
    options = "--protocol", "lite", "--weights", tmp_path / "weights"
    assert cli("weights", "verify", *options)[0] == 2
    assert cli("weights", "fetch", *options)[0] == 0
    code, out, _ = cli("weights", "verify", *options)
    assert code == 0 and "as published" in out
    with (tmp_path / "weights" / DINOV2_SMALL.path).open("r+b") as file:
        file.seek(-4, 2)
        file.write(b"\0\0\0\0")
    code, _, err = cli("weights", "verify", *options)
    assert code == 2 and "SHA-256" in err
    shutil.rmtree(tmp_path / "weights")
