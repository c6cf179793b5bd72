"""Files, processes, progress and settings: what any program needs."""
