"""Evaluation splits: choosing clips by motion, and the manifests that fix them."""
