"""How often the gate is right about nano on 32 clips, and how long it takes."""

import itertools
from collections import Counter
from dataclasses import replace

from worldreel.baselines.controls import Blurred, Flicker, Frozen, Shuffled
from worldreel.baselines.generator import Generation, Request
from worldreel.baselines.geometry_controls import NoisyDepth, ReversedPath
from worldreel.baselines.worldreel_model import WorldReel
from worldreel.benchmark.gate.check import compare
from worldreel.benchmark.scoring.score import score
from worldreel.benchmark.suites.data import prepare_data
from worldreel.benchmark.suites.suite import load_suite
from worldreel.benchmark.workers.choose import workers_for
from worldreel.media.images import read_image
from worldreel.plumbing.files import seed_from

SEEDS, SPOILT = range(7), range(3)
FLAWS = {
    "frozen": Frozen(),
    "blur": Blurred(0.1),
    "flicker": Flicker(0.1),
    "shuffled": Shuffled(),
    "noisy depth": NoisyDepth(0.25),
    "reversed camera": ReversedPath(),
}


def test_the_whole_gate(fresh_cache, command, once, report, tmp_path):
    command("weights", "fetch", "--protocol", "lite")
    seconds, (_, checked) = once(
        lambda: (
            command("run", "gate", "--out", tmp_path / "out"),
            command("check", tmp_path / "out", "--against", "results/gate"),
        )
    )
    report(f"gate, from nothing: {seconds:.0f} s")
    assert b"PASS" in checked.stdout


def test_false_alarms_and_catches(report, tmp_path):
    """Each flawed run is checked against the sound run of every seed, its own among them."""
    suite, model = load_suite("gate"), WorldReel()
    data = prepare_data(suite, tmp_path)
    for seed in SEEDS:
        requests = [
            Request(read_image(data.image(clip)), prompt, seed_from(clip, seed), suite.format, clip=clip)
            for clip, prompt in data.prompts.items()
        ]
        for request, made in zip(requests, model.generate_all(requests), strict=True):
            made.save(tmp_path / f"videos/{seed}", request.clip, lossless=True)
            for name, flaw in FLAWS.items() if seed in SPOILT else ():
                flawed = flaw.generate(replace(request, image=made.video[0], real=made))
                flawed = Generation(flawed.video, made.fps, flawed.scene or made.scene)
                flawed.save(tmp_path / f"videos/{name} {seed}", request.clip, lossless=True)
    options = replace(suite.score_options, reference=data.folder / "reference")
    with workers_for(2) as workers:
        results = score(sorted((tmp_path / "videos").iterdir()), tmp_path / "out", options, workers)

    def tally(name, pairs):
        reports = [compare(results.only([new]), results.only([str(old)])) for new, old in pairs]
        verdicts = Counter(report.verdict for report in reports)
        failing = Counter(
            finding.metric for one in reports for finding in one.findings if finding.verdict == "fail"
        )
        report(f"{name}: {dict(verdicts)}; failed on {dict(failing.most_common(4))}")
        return verdicts["fail"] / len(reports)

    pairs = list(itertools.permutations(SEEDS, 2))
    alarms = tally("other seeds", [(str(new), old) for new, old in pairs])
    catches = [tally(name, [(f"{name} {new}", old) for new in SPOILT for old in SEEDS]) for name in FLAWS]
    assert alarms <= 0.05 and min(catches) >= 0.95
