"""Comparisons, sweeps and resampling."""
