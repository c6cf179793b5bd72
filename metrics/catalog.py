"""Every metric by name: what a table or a test needs to know without computing it."""

import math
from dataclasses import dataclass
from typing import Literal

Group = Literal["video", "geometry", "agreement", "labels"]


@dataclass(frozen=True)
class Metric:
    name: str
    heading: str
    better: Literal["higher", "lower"] | None  # None describes a video without judging it.
    digits: int
    group: Group = "video"  # The table that it belongs in.
    kind: Literal["mean", "share", "frechet"] = "mean"
    most: float = math.inf  # No metric is negative.

    @property
    def title(self) -> str:
        """The heading, spelt out where it is an abbreviation."""
        return self.name.replace("_", " ") if "." in self.heading and self.group == "video" else self.heading


STATIC_BELOW = 0.25  # A method with a lower dynamic degree wins on consistency by standing still.
STILL_REFERENCE = "still reference path"  # A flag of `ate` and `rte`.

METRICS = {
    metric.name: metric
    for metric in (
        Metric("dynamic_degree", "d.d.", "higher", 2, kind="share", most=1),
        Metric("motion_smoothness", "m.s.", "higher", 3, most=1),
        Metric("i2v_subject", "i2v-s.", "higher", 3, most=1),
        Metric("i2v_background", "i2v-b.", "higher", 3, most=1),
        Metric("subject_consistency", "s.c.", "higher", 3, most=1),
        Metric("fvd", "FVD", "lower", 1, kind="frechet"),
        Metric("fid", "FID", "lower", 2, kind="frechet"),
        Metric("video_fd", "video FD", "lower", 1, kind="frechet"),
        Metric("frame_fd", "frame FD", "lower", 1, kind="frechet"),
        Metric("lpips", "LPIPS", "lower", 3),
        Metric("camera_motion", "cam. motion", None, 1),
        Metric("object_motion", "obj. motion", None, 1),
        Metric("depth_log_rmse", "log-RMSE", "lower", 3, "geometry"),
        Metric("depth_delta1", "δ1", "higher", 1, "geometry", most=100),
        Metric("ate", "ATE", "lower", 4, "geometry"),
        Metric("rte", "RTE", "lower", 4, "geometry"),
        Metric("rre", "RRE", "lower", 3, "geometry", most=180),
        Metric("ate_anchored", "anch. ATE", "lower", 4, "geometry"),
        Metric("trajectory_length", "length", None, 3, "geometry"),
        Metric("trajectory_rotation", "rotation", None, 2, "geometry"),
        Metric("rigid_flow_error", "rigid flow", "lower", 3, "agreement"),
        Metric("scene_flow_error", "scene flow", "lower", 3, "agreement"),
        Metric("depth_reprojection_error", "reprojection", "lower", 4, "agreement"),
        Metric("point_map_error", "points", "lower", 4, "agreement"),
        Metric("label_first_log_rmse", "1st log-RMSE", "lower", 3, "labels"),
        Metric("label_depth_log_rmse", "log-RMSE", "lower", 3, "labels"),
        Metric("label_depth_delta1", "δ1", "higher", 1, "labels", most=100),
        Metric("label_ate_anchored", "anch. ATE", "lower", 4, "labels"),
        Metric("label_point_error", "points", "lower", 4, "labels"),
        Metric("label_scene_flow_error", "scene flow", "lower", 4, "labels"),
        Metric("label_mask_iou", "mask IoU", "higher", 3, "labels", most=1),
    )
}
