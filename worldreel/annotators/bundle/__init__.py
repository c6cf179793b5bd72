"""Structure from motion on a CPU: tracks from dense flow, bundle adjustment, then depth from dense flow."""
