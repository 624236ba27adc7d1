"""A simulated canister, shaker and cDAQ chassis beneath the official nidaqmx package."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
