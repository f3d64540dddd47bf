"""These compiled layers speed networks up on a CPU. Their results differ only by rounding.

For acting, start with `inference.py`, which puts `convolutions.py` and `kernels.py` in the place of
torch's layers. `small_convolutions.py` is for training in the small profile.
"""
