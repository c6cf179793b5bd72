"""Video files with the codecs and tags that other programs write."""

import av
import numpy as np

FINE = {"crf": "2"}
BT709 = 1


def encode(path, video, codec="libx264", pixels="yuv420p", options=FINE, muxing=None, **extras):
    with av.open(str(path), "w", options=muxing or {}) as container:
        stream = container.add_stream(codec, extras.get("fps", 8), options)
        stream.codec_context.height, stream.codec_context.width, stream.codec_context.pix_fmt = (
            *video.shape[1:3],
            pixels,
        )
        colour = {}
        if extras.get("bt709"):
            stream.codec_context.colorspace, colour["dst_colorspace"] = BT709, "ITU709"
        if extras.get("full_range"):
            stream.codec_context.color_range, colour["dst_color_range"] = 2, "JPEG"
        if "rotation" in extras:
            stream.set_display_rotation(extras["rotation"], hflip=extras.get("mirrored", False))
        if "transfer" in extras:
            stream.codec_context.color_trc = extras["transfer"]
        if "aspect" in extras:
            stream.codec_context.sample_aspect_ratio = extras["aspect"]
        if extras.get("audio"):  # It outlasts the pictures.
            sound = container.add_stream("aac", 8000)
            silence = av.AudioFrame.from_ndarray(np.zeros((1, 20000), np.float32), "fltp", "mono")
            silence.sample_rate, silence.pts = 8000, 0
            container.mux(sound.encode(silence) + sound.encode())
        for number, frame in enumerate(video):
            layout = "rgba" if frame.shape[2] == 4 else "rgb24"
            converted = av.VideoFrame.from_ndarray(np.ascontiguousarray(frame), layout).reformat(
                format=pixels, **colour
            )
            converted.pts = (
                extras["ticks"][number] if "ticks" in extras else number - extras.get("trimmed", 0)
            )
            container.mux(stream.encode(converted))
        container.mux(stream.encode())
    return path


def copy_packets(source, target, keep):
    """A cut without re-encoding. `keep` takes the packets in stored order, and returns those to copy."""
    with av.open(str(source)) as old, av.open(str(target), "w") as new:
        stream = new.add_stream_from_template(old.streams.video[0])
        for packet in keep([packet for packet in old.demux(video=0) if packet.size]):
            packet.stream = stream
            new.mux(packet)
    return target
