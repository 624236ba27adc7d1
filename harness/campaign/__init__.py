"""Carrying out trials: surveys, their validity, the detectors' findings and the outcome."""
