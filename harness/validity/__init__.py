"""Whether measurements can be trusted. A bad one is never called healthy or damaged."""

from harness.validity.clipping import why_at_rail
from harness.validity.pairs import check_pair
from harness.validity.samples import examine
from harness.validity.surveys import check_survey

__all__ = ["check_pair", "check_survey", "examine", "why_at_rail"]
