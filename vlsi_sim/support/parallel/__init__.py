"""Where tasks run: threads, an executor or a Dask cluster."""
