"""A program that maps the images of its working folder with COLMAP, and saves the largest model's cameras.

It is no library call, since pycolmap crashes a process that has loaded Triton, as torch may.
"""

import argparse
from pathlib import Path

import numpy as np
import pycolmap


def _models(camera: str) -> list[pycolmap.Reconstruction]:
    """One thread and fixed seeds make them repeatable."""
    pycolmap.logging.logtostderr = True  # Otherwise it leaves log files in the system's temporary folder.
    pycolmap.set_random_seed(0)
    database, images, cpu = Path("database.db"), Path("images"), pycolmap.Device.cpu
    reader = pycolmap.ImageReaderOptions(camera_model="SIMPLE_PINHOLE", camera_params=camera)
    # COLMAP shrinks longer images before it looks for features.
    extraction = pycolmap.FeatureExtractionOptions(num_threads=1, max_image_size=1600)
    pycolmap.extract_features(database, images, [], pycolmap.CameraMode.SINGLE, reader, extraction, cpu)
    verification = pycolmap.TwoViewGeometryOptions()
    verification.ransac.random_seed = 0
    matching = pycolmap.FeatureMatchingOptions(num_threads=1)
    pycolmap.match_sequential(database, matching, verification_options=verification, device=cpu)
    if not camera:
        pycolmap.calibrate_view_graph(database, pycolmap.ViewGraphCalibrationOptions(random_seed=0))
    options = pycolmap.GlobalPipelineOptions(num_threads=1, random_seed=0)
    options.mapper.global_positioning.use_gpu = options.mapper.bundle_adjustment.ceres.use_gpu = False
    options.mapper.bundle_adjustment.refine_focal_length = not camera
    return list(pycolmap.global_mapping(database, images, Path("models"), options).values())


def _save(model: pycolmap.Reconstruction, out: Path) -> None:
    images = [image for image in model.images.values() if image.has_pose]
    np.savez(
        out,
        frames=[int(Path(image.name).stem) for image in images],
        poses=[image.cam_from_world().inverse().matrix() for image in images],
        focals=[image.camera.focal_length for image in images],
        points=[point.xyz for point in model.points3D.values()],
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, help="Is not written if there is no model.")
    parser.add_argument("camera", nargs="?", default="", help="f,cx,cy in pixels, if they are known.")
    arguments = parser.parse_args()
    if models := _models(arguments.camera):
        _save(max(models, key=lambda model: model.num_reg_images()), arguments.out)
