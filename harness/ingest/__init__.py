"""From a lab's files and run records to surveys in SI units that can be compared."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
