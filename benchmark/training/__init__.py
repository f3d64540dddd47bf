"""Training, from a user's request to checkpoints that can be scored.

Start with `loop`, the one loop that every algorithm runs in. `planning` turns a request into
`runs`; `study` trains them on this machine and `cluster` on Dask's workers. `recording` and
`datasets` make demonstrations.

A *run* trains one algorithm on one task with one seed. Its *learner* is the algorithm's object,
with the networks and optimisers. A *profile* is a set of default hyperparameters, `paper` or
`small`. A *slot* is one worker's share of a machine.
"""
