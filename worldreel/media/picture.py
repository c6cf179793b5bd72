"""One decoded video frame as a player shows it."""

from pathlib import Path

import av
import numpy as np
from av.video.reformatter import ColorTrc, VideoReformatter
from PIL import Image

from worldreel.errors import InputError
from worldreel.media.images import as_shown
from worldreel.media.resize import resize_image

_HDR = {ColorTrc.SMPTE2084: "PQ", ColorTrc.ARIB_STD_B67: "HLG"}


class Screen:
    """Converts the frames of one stream: to 8-bit RGB on white, with square pixels, turned and mirrored."""

    def __init__(self, path: Path, stream: av.VideoStream) -> None:
        self.path, self.reformatter = path, VideoReformatter()
        self.pixel_aspect = float(stream.sample_aspect_ratio or 1)

    def show(self, frame: av.VideoFrame) -> np.ndarray:
        if kind := _HDR.get(ColorTrc(frame.color_trc)):
            raise InputError(
                f"{self.path}: is HDR video ({kind}), which each player maps to an ordinary screen in its "
                "own way; convert it to SDR first, for example with FFmpeg's zscale and tonemap filters"
            )
        has_alpha = frame.format.has_palette or any(part.is_alpha for part in frame.format.components)
        layout = "rgba" if has_alpha else "rgb24"
        pixels = self.reformatter.reformat(frame, format=layout, interpolation="BICUBIC").to_ndarray()
        if has_alpha:
            pixels = as_shown(self.path, Image.fromarray(pixels))
        square = resize_image(pixels, (frame.height, round(frame.width * self.pixel_aspect)))
        return np.ascontiguousarray(self._oriented(square, frame))

    def _oriented(self, pixels: np.ndarray, frame: av.VideoFrame) -> np.ndarray:
        if (matrix := frame.side_data.get("DISPLAYMATRIX")) is None:
            return pixels
        # It takes the stored pixel (x, y) to (a x + c y, b x + d y).
        a, b, _, c, d = np.sign(np.frombuffer(matrix, np.int32)[:5]).tolist()
        if a and d and not (b or c):
            return pixels[::d, ::a]
        if b and c and not (a or d):
            return pixels.swapaxes(0, 1)[::b, ::c]
        raise InputError(f"{self.path}: is shown turned by no right angle; encode it again as it is shown")
