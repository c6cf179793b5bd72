"""RAFT lives in `worldreel`, since labelling uses it too."""

from worldreel.flow.raft import Raft

__all__ = ["Raft"]
