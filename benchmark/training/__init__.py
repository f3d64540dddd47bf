"""Training, from a user's request to checkpoints that can be scored.

Start with `loop`, the one loop that every algorithm runs in. `planning` turns a request into
`runs`; `study` trains them on this machine and `cluster` on Dask's workers. `recording` and
`datasets` make demonstrations.
"""
