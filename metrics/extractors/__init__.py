"""Turn a stream of frames into the per-clip features that metrics are computed from."""
