"""Every kind of method, held to the same promises."""

from dataclasses import replace

import numpy as np
import pytest

from tests.support.outside import command_method, four_dnex_method
from tests.support.pipelines import save_lora, save_pipeline
from tests.support.tiny_models import FORMAT
from worldreel.baselines.builtin import CONTROLS
from worldreel.baselines.generator import Generation, Request
from worldreel.baselines.registry import KINDS, generator_named
from worldreel.data.procedural.render import procedural_sample
from worldreel.errors import InputError, RunError
from worldreel.media.format import Format
from worldreel.scene import geometry_frames

QUICK = {"num_inference_steps": 2}
NATIVE = {
    "cogvideox": None,
    "wan": "17x32x48@16",
    "skyreels": "25x32x48@24",
    "hunyuan": "17x32x48@15",
    "ltx": "9x32x64@8",
    "svd": None,
}
UNSEEDED = {"4dnex", "folder", *CONTROLS} - {"shuffled", "flicker"} | {"class"}


def method(table):
    return KINDS[table["kind"]].checked("suite.toml", table)


def request_for(format):
    sample = procedural_sample(1, format, geometry_frames(format.frames))
    real = Generation(sample.video, sample.fps, sample.scene)
    return Request(sample.video[0], sample.caption, 5, format, real, clip="one")


@pytest.fixture(scope="module")
def cogvideox(tmp_path_factory):
    return {
        "kind": "diffusers",
        "model": str(save_pipeline("cogvideox", tmp_path_factory.mktemp("m"))),
        "options": QUICK,
    }


def table_of(name, folder, cogvideox):
    if name in CONTROLS:
        return {"kind": "control", "control": name}
    if name in NATIVE:
        return cogvideox | {"model": str(save_pipeline(name, folder)), "format": NATIVE[name]}
    match name:
        case "worldreel":
            return {"kind": name, "options": QUICK}
        case "dimensionx":
            return cogvideox | {"kind": name, "director": "T", "lora": save_lora(folder / "t.safetensors")}
        case "4dnex":
            return four_dnex_method(folder, FORMAT)
        case "command":
            return command_method(folder)
        case "folder":
            request_for(FORMAT).real.save(folder, "one")
            return {"kind": name, "folder": folder}
        case "class":
            return {"kind": name, "entry_point": "tests.support.outside:Slider", "options": {"speed": 0.5}}


# A trained method becomes a `worldreel` one.
@pytest.mark.parametrize(
    "name", [*CONTROLS, *NATIVE, *sorted(KINDS.keys() - {"control", "diffusers", "train"})]
)
def test_the_contract(name, cogvideox, tmp_path):
    format = Format(17, 64, 96, 24) if name == "worldreel" else FORMAT
    tested, request = method(table_of(name, tmp_path, cogvideox)), request_for(format)
    tested.check(format, online=False)
    assert all(need.present for need in tested.needs()) and tested.content() == tested.content()
    assert str(tmp_path) not in str(tested.choices())

    generator, image = tested.load(), request.image.copy()
    first, other, again = (
        generator.generate(replace(request, seed=seed)).fitted(format) for seed in (5, 6, 5)
    )
    assert first.format == format and first.video.dtype == np.uint8
    assert np.array_equal(first.video, again.video) and np.array_equal(image, request.image)
    assert name in UNSEEDED or not np.array_equal(first.video, other.video)
    if tested.makes_scenes:
        assert first.scene.frames.tolist() == geometry_frames(format.frames).tolist()
        assert np.array_equal(first.scene.depth, again.scene.depth)


def test_dimensionx_fuses_its_lora_at_one_256th(cogvideox, tmp_path):
    def weights(**changes):
        return method(cogvideox | changes).load().pipeline.transformer.transformer_blocks[0].attn1.to_q.weight

    plain, whole = weights(), weights(lora=save_lora(tmp_path / "a.safetensors"))
    director = {"kind": "dimensionx", "director": "orbit", "lora": save_lora(tmp_path / "b.safetensors", 256)}
    assert not plain.allclose(whole, atol=1e-3) and weights(**director).allclose(whole, atol=1e-6)
    assert method(cogvideox | director).choices()["director"] == "orbit"


@pytest.mark.parametrize(
    ("family", "format", "advice"),
    [
        ("cogvideox", "17x32x48@8", "trained on clips of 9x32x48"),
        ("wan", "49x480x720@8", 'format = "97x480x720@16"'),
        ("ltx", "49x480x720@8", 'format = "49x480x736@8"'),
    ],
)
def test_size_and_frame_rules_need_no_weights(family, format, advice, tmp_path):
    for file in save_pipeline(family, tmp_path).rglob("*.safetensors"):
        file.unlink()
    with pytest.raises(InputError, match=advice):
        method({"kind": "diffusers", "model": str(tmp_path)}).check(Format.parse(format), online=False)


def test_a_pipeline_by_name_and_a_mistyped_option(cogvideox):
    assert generator_named(cogvideox["model"]).family.usual == FORMAT
    with pytest.raises(InputError, match="did you mean `guidance_scale`"):
        method(cogvideox | {"options": {"guidance": 2}}).load()


def test_a_command_gets_its_prompt_as_text_and_has_a_time_limit(tmp_path):
    prompt = "$(touch pwned); {video} 'x' 猫"
    request = replace(request_for(FORMAT), prompt=prompt, log=tmp_path / "log")
    method(command_method(tmp_path)).generate(request)
    assert prompt in request.log.read_text() and not (tmp_path / "pwned").exists()
    (tmp_path / "hang").touch()
    with pytest.raises(RunError, match=r"stopped after 0\.5 s"):
        method(command_method(tmp_path) | {"time_limit": 0.5}).generate(request)


def test_a_class_by_entry_point(tmp_path, monkeypatch):
    (tmp_path / "other-1.dist-info").mkdir()
    (tmp_path / "other-1.dist-info/METADATA").write_text("Name: other\nVersion: 1\n")
    (tmp_path / "other-1.dist-info/entry_points.txt").write_text(
        "[worldreel.generators]\nslider = tests.support.outside:Slider\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    assert type(method({"kind": "class", "entry_point": "slider"}).load()).__name__ == "Slider"
    with pytest.raises(InputError, match="installed: slider"):
        method({"kind": "class", "entry_point": "glider"}).check(FORMAT, online=False)
