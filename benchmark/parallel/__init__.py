"""The job pool: in this process, in local processes, or on Dask."""
