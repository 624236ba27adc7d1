"""Validate damage detectors for sealed spent-fuel canisters, on a virtual or a physical rig."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
