"""From a lab's files and run records to surveys in SI units that can be compared."""

from harness.ingest.comparison import Comparison, Group, read_comparison, read_groups
from harness.ingest.description import describe
from harness.ingest.export import convert
from harness.ingest.options import ReadOptions
from harness.ingest.paths import Paths

__all__ = [
    "Comparison",
    "Group",
    "Paths",
    "ReadOptions",
    "convert",
    "describe",
    "read_comparison",
    "read_groups",
]
