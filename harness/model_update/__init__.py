"""Fit a model's stiffness, contact and damping, and one dimension if asked, to healthy FRFs."""
