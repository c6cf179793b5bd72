"""Giving cases the camera paths that their videos were asked to follow."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from worldreel.benchmark.declarations import CAMERAS, scoped
from worldreel.benchmark.scoring.cases import Case
from worldreel.benchmark.scoring.options import Cameras
from worldreel.errors import Faults, InputError
from worldreel.formats.conventions import Conventions
from worldreel.formats.finding import find_geometry, is_geometry_folder
from worldreel.formats.reading import geometry_digest
from worldreel.formats.requested_paths import read_requested_path
from worldreel.metrics.recipe import SceneSource
from worldreel.plumbing.files import arrays_digest, digest
from worldreel.scene import Scene


def with_requests(
    cases: list[Case], given: Cameras | Mapping[str, Cameras] | None, conventions: Conventions, faults: Faults
) -> list[Case]:
    """`given` takes the place of the paths that a manifest names. All clips need one, or none."""
    if given is None and not any(case.cameras for case in cases):
        return cases
    if isinstance(given, Path) and not given.exists():
        faults.append(f"{given}: no such file or folder of camera paths")
        return cases
    attached = []
    for case in cases:
        with faults.collect(), scoped(CAMERAS):
            attached.append(_with_request(case, _source(case, given), conventions))
    return attached


def _source(case: Case, given: Cameras | Mapping[str, Cameras] | None) -> Cameras:
    found: Cameras | None = case.cameras
    if isinstance(given, Mapping):
        found = given.get(case.clip)
    elif isinstance(given, Path) and given.is_dir() and not is_geometry_folder(given):
        found = find_geometry(given / case.split, case.clip) or find_geometry(given, case.clip)
    elif given is not None:
        found = given
    if found is None:
        place = given if isinstance(given, Path) else f"the split {case.split!r}"
        raise InputError(f"{place}: no camera path for clip {case.clip!r}")
    return found


def _with_request(case: Case, source: Cameras, conventions: Conventions) -> Case:
    """The path is for the video as it was generated, so it is cut as that is."""
    stored, window = case.video.stored, case.video.window
    path = read_requested_path(source, stored.frames, stored.size, conventions)
    path = path.through(window, stored.size) if window else path
    poses, focal = path.camera_to_world, path.focal
    content = (
        geometry_digest(source, conventions) if isinstance(source, Path) else arrays_digest({"": source})
    )
    request = SceneSource(arrays_digest({"poses": poses}), partial(Scene, np.arange(len(poses)), poses))
    return replace(
        case.with_scenes({"cameras": request}), focal=focal, request_digest=digest(content, str(conventions))
    )
