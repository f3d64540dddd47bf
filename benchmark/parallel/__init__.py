"""Run jobs in this process, in local worker processes, or on a Dask cluster.

Start with `pool.py`, which defines a job, the queue and its retries. `local.py` runs a queue on
this machine, in the processes of `worker.py`. `dask_pool.py` runs it on the cluster that
`cluster.py` connects to, where `workspace.py` receives each job and its files.
"""
