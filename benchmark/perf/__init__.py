"""The benchmarks of `vigen bench`.

Each has a module of its name, with `add_arguments` and `run`. Start with `speed`, the default.
Where there is something to compare with, a benchmark reports a ratio within one run, since
seconds depend on the machine.
"""
