"""Messages, signals, threads and Dask."""
