"""RAFT's checkpoint, described apart from the network so that naming it does not load torch."""

from worldreel.weights.file import WeightFile

RAFT_THINGS = WeightFile(
    "raft-things",
    "raft_model/models/raft-things.pth",
    "https://dl.dropboxusercontent.com/s/4j4z58wuv8o0mfz/models.zip",
    "BSD-3-Clause",
)
