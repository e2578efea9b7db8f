"""Whole-process timings of `bd`, each as a ratio to a baseline measured in the same run."""
