"""Findings against the truth: outcomes, rates and confidence bounds."""
