"""Structure from motion on a CPU: corner tracks, bundle adjustment, then depth from dense flow."""
