"""Benchmarks. Each reports ratios within one run, since seconds depend on the machine."""
