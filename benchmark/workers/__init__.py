"""Where clips are generated and scored: in this process, or on a Dask cluster."""
