"""The geometry metrics, which both protocols share."""

import numpy as np

from worldreel.metrics.catalog import METRICS
from worldreel.metrics.recipe import Feature, Recipe

_ANNOTATED = Feature("geometry:AgainstAnnotation", also=("scene", "annotation"), needs_pixels=False)
_ALONE = Feature("geometry:OnItsOwn", also=("scene",), needs_pixels=False)
_LABELLED = Feature("geometry:AgainstLabels", also=("scene", "labels"), needs_pixels=False)
_FLOW = Feature("agreement:AgainstVideo", also=("scene",))


def _recipes(feature: Feature, basis: str, *names: str) -> list[Recipe]:
    def recipe(name: str) -> Recipe:
        def formula(_: object, scores: dict[str, np.ndarray]) -> tuple[float, str] | None:
            return (float(scores[name]), str(scores.get(f"{name} flag", ""))) if name in scores else None

        return Recipe(name, (feature,), formula, basis, min_frames=lambda _: 1)

    return [recipe(name) for name in names]


GEOMETRY_RECIPES = [
    *_recipes(_ANNOTATED, "one median scale a clip", "depth_log_rmse", "depth_delta1"),
    *_recipes(_ANNOTATED, "Sim(3) alignment, RMSE", "ate", "rte", "rre"),
    *_recipes(_ANNOTATED, "first cameras coincide, nothing fitted", "ate_anchored"),
    *_recipes(_ALONE, "of the method's own path", "trajectory_length", "trajectory_rotation"),
    *_recipes(_FLOW, "against DIS flow in the video", "rigid_flow_error", "scene_flow_error"),
    *_recipes(_ALONE, "within the method's own scene", "depth_reprojection_error", "point_map_error"),
    *_recipes(
        _LABELLED, "against the real clip's labels", *(n for n in METRICS if METRICS[n].group == "labels")
    ),
]
