"""Repeat-to-repeat scatter: the models, and the causal filter that puts it into the samples."""
