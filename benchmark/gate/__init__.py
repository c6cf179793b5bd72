"""The regression gate: one run against another, clip by clip."""
