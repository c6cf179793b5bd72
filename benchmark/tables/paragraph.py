"""The paragraph that states the protocol, for pasting into a paper."""

from collections import defaultdict

from worldreel.benchmark.results.records import Run
from worldreel.benchmark.tables.layout import NOT_SIGNIFICANT
from worldreel.metrics.metric import STATIC_BELOW


def protocol_paragraph(run: Run, static_style: str = "Grey") -> str:
    static = (
        f"{static_style} methods have a dynamic degree under {STATIC_BELOW} in that split and are not ranked."
    )
    if run.quoted:
        return (
            f"These figures are quoted from {run.quoted.source}. They were not measured here, "
            f"have no intervals, and are ranked only among themselves. "
            f"Bold is best and underlined second. {static}"
        )
    protocol = run.protocol
    splits = "; ".join(
        f"{name}: {len(split.clips)} clip{'s' * (len(split.clips) > 1)} of "
        + (" or ".join(split.formats) if len(split.formats) <= 3 else "several formats")
        for name, split in run.splits.items()
    )
    by_basis = defaultdict(list)
    for name, record in protocol.metrics.items():
        by_basis[record.basis].append(f"{name.replace('_', ' ')} ({run.known_metrics[name].heading})")
    sentences = [
        f"Scores are from worldreel {run.versions['worldreel']} under its {protocol.name} protocol "
        f"(fingerprint {protocol.fingerprint[:12]}, {protocol.precision}).",
        f"Splits, as frames x height x width @ fps: {splits}.",
        "Metrics: " + "; ".join(f"{', '.join(names)}: {basis}" for basis, names in by_basis.items()) + ".",
    ]
    if protocol.annotator:
        sentences.append(
            f"Reference geometry is reconstructed from each generated video by {protocol.annotator}."
        )
    if other := [name for name, record in protocol.weights.items() if record.published is False]:
        sentences.append(f"The weights of {', '.join(other)} are NOT the published ones.")
    if fitted := sorted({side for split in run.splits.values() for side in split.fitted}):
        sentences.append(
            f"The {' and '.join(fitted)} clips are cut to that format: "
            + (
                "frames spread over each clip's whole length"
                if any(reading.spread for reading in run.readings.values())
                else "nearest frames in time"
            )
            + ", cropped and resized."
        )
    sentences.append(
        "Brackets are 95% intervals over clips (Student; Wilson for shares; grouped jackknife for Fréchet "
        "distances, which compare only at equal sample size). Bold is best and underlined second; "
        f"{NOT_SIGNIFICANT} marks a lead that is not significant in paired tests at the 5% level, "
        f"corrected for all pairs of methods. {static}"
    )
    if run.controls or any(split.failed for split in run.splits.values()):
        sentences.append("Nor are controls and incomplete rows.")
    return " ".join(sentences)
