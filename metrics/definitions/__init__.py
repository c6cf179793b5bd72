"""The built-in metrics. Every file here is read, so a new one needs no entry elsewhere."""
