"""What a run leaves behind: a journal while it lasts, then one sealed HDF5 record."""

from harness.record.hdf5 import Record, is_record, write_record
from harness.record.journal import Journal

__all__ = ["Journal", "Record", "is_record", "write_record"]
