"""Ready-made properties for any detector. A failure shrinks to a scenario file that replays it."""

from harness.properties.catalogue import PROPERTIES
from harness.properties.envelope import Envelope
from harness.properties.search import Properties, PropertyBroken

__all__ = ["PROPERTIES", "Envelope", "Properties", "PropertyBroken"]
