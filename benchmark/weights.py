"""`worldreel weights` as functions."""

from pathlib import Path

from worldreel.errors import Faults
from worldreel.metrics.catalog import recipes_of
from worldreel.metrics.extraction import Extraction
from worldreel.metrics.protocols import Protocol, ProtocolName
from worldreel.metrics.recipe import Feature
from worldreel.weights.file import LocalWeights, WeightFile
from worldreel.weights.store import locate


def _features(name: ProtocolName | None) -> list[Feature]:
    """One feature for each network of that protocol, or of both."""
    protocols = [Protocol(name)] if name else [Protocol("paper"), Protocol("lite")]
    recipes = [recipe for protocol in protocols for recipe in recipes_of(protocol).values()]
    return list(
        {
            feature.backbone: feature for recipe in recipes for feature in recipe.features if feature.weights
        }.values()
    )


def weight_files(protocol: ProtocolName | None = None) -> list[WeightFile]:
    return list(dict.fromkeys(file for feature in _features(protocol) for file in feature.weights))


def verify(folder: Path, protocol: ProtocolName | None = None) -> list[LocalWeights]:
    """Check every file's checksum, where one is known, and load it into its network."""
    faults = Faults()
    found: dict[WeightFile, LocalWeights] = {}
    for file in weight_files(protocol):
        with faults.collect():
            found |= locate([file], folder)
    for local in found.values():
        if local.is_published is False:
            faults.append(f"{local.path}: its SHA-256 is not that of {local.file.source}")
    for feature in _features(protocol):
        if found.keys() >= set(feature.weights):
            with faults.collect():
                Extraction("cpu").load([feature], found)
    faults.raise_if_any()
    return list(found.values())
