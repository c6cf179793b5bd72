"""COLMAP's global mapper, through pycolmap: the estimator behind most published camera errors."""

import tempfile
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from worldreel.annotators.base import Unsolved, check_frames
from worldreel.media.clip import Clip
from worldreel.plumbing.extras import require_extra
from worldreel.plumbing.parallel import stop_if_abandoned
from worldreel.scene import Scene

if TYPE_CHECKING:
    import pycolmap

_MAX_SIDE = 1600  # Pixels. COLMAP shrinks longer images before it looks for features.


class ColmapAnnotator:
    """Gives cameras and intrinsics alone, since COLMAP's dense stage needs CUDA."""

    @property
    def identity(self) -> str:
        require_extra("colmap", "the `colmap` annotator")
        return f"colmap 1, global mapper, pycolmap {version('pycolmap')}"

    def key(self, clip: Clip) -> str:
        require_extra("colmap", "the `colmap` annotator")
        return clip.pixel_key

    def annotate(
        self, clip: Clip, frames: Sequence[int], *, focal: float | None = None, maps: bool = True
    ) -> Scene:
        from worldreel.media.images import write_image
        from worldreel.scene.cameras import centred_pinhole, from_first_camera, pose_matrix

        require_extra("colmap", "the `colmap` annotator")
        check_frames(clip, frames)
        with tempfile.TemporaryDirectory(prefix="worldreel-colmap-") as scratch:
            # The frames between the wanted ones are mapped too, since they connect them.
            for frame, rgb in zip(range(max(frames) + 1), clip.frames(), strict=False):
                if frame >= min(frames):
                    write_image(Path(scratch, "images", _name(frame)), rgb)
            models = _map(Path(scratch), clip.format.size, focal)
        if not models:
            raise Unsolved("COLMAP found no model")
        model = max(models, key=lambda model: model.num_reg_images())
        images = {image.name: image for image in model.images.values() if image.has_pose}
        if missing := [frame for frame in frames if _name(frame) not in images]:
            raise Unsolved(f"COLMAP found no camera for frame {missing[0]}")
        wanted = [images[_name(frame)] for frame in frames]
        poses = np.array([image.cam_from_world().inverse().matrix() for image in wanted])
        focals = np.array([image.camera.focal_length for image in wanted])
        points = np.array([point.xyz for point in model.points3D.values()]).reshape(-1, 3)
        if not (np.isfinite(poses).all() and (focals > 0).all() and len(points)):
            raise Unsolved("COLMAP's cameras are degenerate")
        # COLMAP's scale is arbitrary. The points' median depth in the first frame gives it `bundle`'s.
        poses[..., 3] /= np.median(np.abs((points - poses[0, :, 3]) @ poses[0, :, 2]))
        return Scene(
            np.asarray(frames),
            from_first_camera(pose_matrix(poses[..., :3], poses[..., 3])),
            intrinsics=np.array([centred_pinhole(length, clip.format.size) for length in focals]),
        )


def _name(frame: int) -> str:
    return f"{frame:08d}.png"  # The sequential matcher orders images by name.


def _map(folder: Path, size: tuple[int, int], focal: float | None) -> list[pycolmap.Reconstruction]:
    """The models of the images in `folder`. One thread and fixed seeds make them repeatable."""
    import pycolmap

    pycolmap.logging.logtostderr = True  # Otherwise it leaves log files in the system's temporary folder.
    pycolmap.logging.minloglevel = pycolmap.logging.FATAL.value
    pycolmap.set_random_seed(0)
    database, images, cpu = folder / "database.db", folder / "images", pycolmap.Device.cpu
    reader = pycolmap.ImageReaderOptions(camera_model="SIMPLE_PINHOLE")
    if focal is not None:
        reader.camera_params = f"{focal * size[1]},{size[1] / 2},{size[0] / 2}"
    extraction = pycolmap.FeatureExtractionOptions(num_threads=1, max_image_size=_MAX_SIDE)
    pycolmap.extract_features(database, images, [], pycolmap.CameraMode.SINGLE, reader, extraction, cpu)
    stop_if_abandoned()
    verification = pycolmap.TwoViewGeometryOptions()
    verification.ransac.random_seed = 0
    pycolmap.match_sequential(
        database,
        pycolmap.FeatureMatchingOptions(num_threads=1),
        verification_options=verification,
        device=cpu,
    )
    stop_if_abandoned()
    if focal is None:
        pycolmap.calibrate_view_graph(database, pycolmap.ViewGraphCalibrationOptions(random_seed=0))
    options = pycolmap.GlobalPipelineOptions(num_threads=1, random_seed=0)
    options.mapper.global_positioning.use_gpu = options.mapper.bundle_adjustment.ceres.use_gpu = False
    options.mapper.bundle_adjustment.refine_focal_length = focal is None
    return list(pycolmap.global_mapping(database, images, folder / "models", options).values())
