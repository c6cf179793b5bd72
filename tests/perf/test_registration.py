"""Our fit of 4DNeX's point maps, beside the 1,500 Adam steps that its own script takes."""

import numpy as np
import torch
import torch.nn.functional as F
from scipy.spatial.transform import Rotation

from tests.support.outside import point_maps
from worldreel.baselines.four_dnex.registration import fit_scene
from worldreel.data.procedural.render import procedural_sample
from worldreel.media.format import Format
from worldreel.scene import geometry_frames
from worldreel.scene.cameras import pixel_grid


def adam(points):
    """A depth for each pixel, one lens, and a pose for each frame."""
    count, height, width, _ = points.shape
    pixels, target = torch.tensor(pixel_grid(height, width)).float(), torch.tensor(points).float()
    starts = target.norm(dim=-1), torch.tensor([1.2 * width, 1.2 * height, width / 2, height / 2])
    depth, lens, axes, shift = unknowns = [
        start.clone().requires_grad_()
        for start in (*starts, torch.eye(3)[:2].repeat(count, 1, 1), torch.zeros(count, 1, 3))
    ]
    optimizer = torch.optim.Adam(unknowns, 5e-3)
    for _ in range(1500):
        x = F.normalize(axes[:, 0])
        z = F.normalize(torch.linalg.cross(x, axes[:, 1]))
        seen = F.pad((pixels - lens[2:]) / lens[:2], (0, 1), value=1) * depth[..., None]
        world = seen.flatten(1, 2) @ torch.stack([x, torch.linalg.cross(z, x), z], 1) + shift
        optimizer.zero_grad()
        F.mse_loss(world, target.flatten(1, 2)).backward()
        optimizer.step()


def test_fit(once, timed, report):
    """Small maps favour Adam, whose time grows with their area."""
    exact = procedural_sample(77, Format(49, 120, 180, 8), geometry_frames(49)).scene
    points = point_maps(exact)
    seconds, found = once(lambda: fit_scene(points, exact.frames))
    theirs, _ = timed(adam, points)
    turns = [Rotation.from_matrix(scene.camera_to_world[:, :3, :3]) for scene in (found, exact)]
    degrees = np.degrees((turns[0].inv() * turns[1]).magnitude()).max()
    report(
        f"registration: {seconds:.2f} s, off by {degrees:.1e} degrees;",
        f"Adam {theirs:.1f} s: {theirs / seconds:.0f}x",
    )
    assert degrees < 0.5
