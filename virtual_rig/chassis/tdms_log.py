"""The TDMS file that NI's driver writes when logging is configured."""

from collections.abc import Sequence
from datetime import datetime
from itertools import count
from pathlib import Path

import numpy as np
from nidaqmx import constants as ni

from virtual_rig.chassis.channels import Channel
from virtual_rig.chassis.refusals import Code, DaqError
from virtual_rig.chassis.settings import TaskSettings

_MODES = {
    ni.LoggingOperation.OPEN.value: "r+b",
    ni.LoggingOperation.OPEN_OR_CREATE.value: "ab",
    ni.LoggingOperation.CREATE_OR_REPLACE.value: "wb",
    ni.LoggingOperation.CREATE.value: "xb",
}


class TdmsLog:
    """Holds scaled values, where NI's driver stores counts and their scaling."""

    def __init__(self, settings: TaskSettings, task_name: str, channels: Sequence[Channel]) -> None:
        from nptdms import TdmsFile, TdmsWriter  # Few tasks log.

        path = Path(settings.logging_file_path)
        try:
            self._file = path.open(_MODES[settings.logging_tdms_operation])
        except (OSError, ValueError) as error:
            raise DaqError(f"Cannot log to {path}: {error}", Code.FILE_PATH_INVALID) from None
        Path(f"{path}_index").unlink(missing_ok=True)  # Readers would trust a stale index.
        try:
            groups = list(TdmsFile.read_metadata(path)) if self._file.seek(0, 2) else []
        except (ValueError, EOFError):
            self._file.close()
            raise DaqError(f"{path} is not a TDMS file.", Code.FILE_VERSION_MISMATCH) from None
        base = settings.logging_tdms_group_name or task_name
        names = (f"{base} #{number}" if number else base for number in count())
        self._group = next(name for name in names if name not in groups)
        self._writer = TdmsWriter(self._file)
        self._properties: dict[str, dict[str, object]] = {
            channel.name: {
                "NI_ChannelName": channel.name,
                "unit_string": channel.unit_label,
                "NI_UnitDescription": channel.unit_label,
                "wf_increment": 1 / settings.rate_hz,
                "wf_start_offset": 0.0,
            }
            for channel in channels
        }

    def set_start(self, started_at: datetime) -> None:
        for properties in self._properties.values():
            properties["wf_start_time"] = np.datetime64(started_at.replace(tzinfo=None))

    def write(self, samples: np.ndarray) -> None:
        from nptdms import ChannelObject

        rows = zip(self._properties.items(), np.ascontiguousarray(samples), strict=True)
        self._writer.write_segment(
            [ChannelObject(self._group, name, row, properties) for (name, properties), row in rows]
        )
        self._file.flush()
        self._properties = {name: {} for name in self._properties}

    def close(self) -> None:
        self._file.close()
