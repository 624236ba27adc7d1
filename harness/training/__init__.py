"""Fitting detectors, thresholds and noise models."""
