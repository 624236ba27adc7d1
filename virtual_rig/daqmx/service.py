"""NI's gRPC device service, answered by the same interpreter as calls in process."""

import ctypes
import ipaddress
import queue
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any
from urllib.parse import unquote

import grpc
import numpy as np
from nidaqmx import constants as ni

from virtual_rig.chassis.chassis import Chassis
from virtual_rig.chassis.refusals import Code, DaqError, not_simulated
from virtual_rig.daqmx.hook import driver_calls, grpc_messages
from virtual_rig.daqmx.interpreter import Interpreter

MAX_SAMPLES_IN_MESSAGE = 2**25
_LOGGING_FILE_PATH = 0x2EC4
_MUST_BE_NEW, _MUST_EXIST = 1, 2

Peer = tuple[str, int]
Fields = dict[str, Any]


class _RemoteInterpreter(Interpreter):
    def warn(self, message: str, code: int) -> None:
        raise _Status(code)


class _Status(Exception):
    """A warning, which travels in the reply."""


class Service:
    def __init__(self, chassis: Chassis) -> None:
        self.interpreter = _RemoteInterpreter(chassis)
        self._clock = chassis.clock
        self._users: dict[int, set[Peer]] = defaultdict(set)
        self._heard: set[Peer] = set()
        self._calls = {name.replace("_", ""): (name, p) for name, p in driver_calls().items()}

    def handler(self) -> grpc.GenericRpcHandler:
        messages = grpc_messages()
        service = messages.DESCRIPTOR.services_by_name["NiDAQmx"]
        handlers = {}
        for method in service.methods:
            request = getattr(messages, method.input_type.name)
            reply = getattr(messages, method.output_type.name)
            if method.server_streaming:
                make, behaviour = grpc.unary_stream_rpc_method_handler, self._stream_events
            else:
                make, behaviour = grpc.unary_unary_rpc_method_handler, self._answer
            handlers[method.name] = make(
                partial(behaviour, method.name, reply), request.FromString, reply.SerializeToString
            )
        return grpc.method_handlers_generic_handler(service.full_name, handlers)

    def free_orphans(self, connected: Callable[[], set[Peer]]) -> None:
        """Clear the tasks whose every client has gone. One that has just called is still there."""
        with self._clock:
            silent = set().union(*self._users.values()) - self._heard
            self._heard = set()
        gone = silent - connected() if silent else silent
        with self._clock:
            for handle in list(self._users):
                self._users[handle] -= gone
                if not self._users[handle] and handle in self.interpreter.tasks:
                    self.interpreter.clear_task(handle)
                if handle not in self.interpreter.tasks:
                    del self._users[handle]

    def _answer(self, rpc: str, reply: Any, request: Any, context: Any) -> Any:
        special = {
            "CreateTask": self._create_task,
            "ReadAnalogF64": self._read,
            "WriteAnalogF64": self._write,
            "ReadAnalogWaveforms": self._read_waveforms,
            "WriteAnalogWaveforms": self._write_waveforms,
        }
        with _errors_sent(context):
            if rpc in special:
                return reply(**special[rpc](request, context))
            if rpc.lower() not in self._calls:
                raise not_simulated(f"The driver call {rpc}")
            name, parameters = self._calls[rpc.lower()]
            if not self.interpreter.simulates(name):
                raise not_simulated(f"The driver call {name}")
            _keep_files_local(rpc, request, context)
            arguments = [
                self._handle(request, context) if p == "task" else _field(request, p)
                for p in parameters
                if p != "size_hint"
            ]
            try:
                value = getattr(self.interpreter, name)(*arguments)
            except _Status as status:
                return reply(status=status.args[0])
            # An enumeration's number goes in the last field, value_raw; all else has one field.
            return reply() if value is None else reply(**{reply.DESCRIPTOR.fields[-1].name: value})

    def _stream_events(self, rpc: str, reply: Any, request: Any, context: Any) -> Iterator[Any]:
        events: queue.SimpleQueue[Any] = queue.SimpleQueue()

        def send(**fields: int) -> None:
            if context.is_active():
                events.put(reply(**fields))

        with _errors_sent(context):
            if rpc == "RegisterDoneEvent":
                self.interpreter.register_done_event(
                    self._handle(request, context), 0, lambda _, code, __: send(status=code), None
                )
            elif rpc == "RegisterEveryNSamplesEvent":
                kind, count = _field(request, "every_n_samples_event_type"), request.n_samples
                self.interpreter.register_every_n_samples_event(
                    self._handle(request, context),
                    kind,
                    count,
                    0,
                    lambda *_: send(every_n_samples_event_type_raw=kind, n_samples=count),
                    None,
                )
            else:
                raise not_simulated(f"The driver call {rpc}")
        if context.add_callback(lambda: events.put(None)):
            context.send_initial_metadata(())  # The client waits for this as the sign of success.
            yield from iter(events.get, None)

    def _find(self, name: str) -> int | None:
        tasks = self.interpreter.tasks.items()
        return next((handle for handle, task in tasks if task.name.lower() == name.lower()), None)

    def _handle(self, request: Any, context: Any) -> int:
        peer = _peer(context)
        with self._clock:
            handle = self._find(request.task.name)
            if handle is None:
                raise DaqError("Task specified is invalid or does not exist.", Code.INVALID_TASK)
            self._users[handle].add(peer)
            self._heard.add(peer)
            return handle

    def _create_task(self, request: Any, context: Any) -> Fields:
        name, behaviour = request.session_name, request.initialization_behavior
        with self._clock:
            handle = self._find(name)
            if handle and behaviour == _MUST_BE_NEW:
                context.abort(grpc.StatusCode.ALREADY_EXISTS, f"A task named {name} exists.")
            if not handle and behaviour == _MUST_EXIST:
                context.abort(grpc.StatusCode.FAILED_PRECONDITION, f"No task is named {name}.")
            handle, is_new = (handle, False) if handle else self.interpreter.create_task(name)
            self._users[handle].add(_peer(context))
            task = {"name": self.interpreter.tasks[handle].name}
        return {"task": task, "new_session_initialized": is_new}

    def _read(self, request: Any, context: Any) -> Fields:
        _check_size(request.array_size_in_samps)
        array, count = self.interpreter.read_analog_f64(
            self._handle(request, context),
            request.num_samps_per_chan,
            request.timeout,
            _field(request, "fill_mode"),
            np.zeros(request.array_size_in_samps),
        )
        return {"read_array": array.tolist(), "samps_per_chan_read": count}

    def _write(self, request: Any, context: Any) -> Fields:
        count = self.interpreter.write_analog_f64(
            self._handle(request, context),
            request.num_samps_per_chan,
            request.auto_start,
            request.timeout,
            _field(request, "data_layout"),
            np.array(request.write_array, float),
        )
        return {"samps_per_chan_written": count}

    def _read_waveforms(self, request: Any, context: Any) -> Fields:
        from ni.protobuf.types.waveform_conversion import float64_analog_waveform_to_protobuf
        from nitypes.waveform import AnalogWaveform

        handle, count = self._handle(request, context), request.num_samps_per_chan
        waveforms = [AnalogWaveform() for _ in self.interpreter.tasks[handle].channels]
        _check_size(count * len(waveforms))
        mode = ni.WaveformAttributeMode(_field(request, "waveform_attribute_mode"))
        read = self.interpreter.read_analog_waveforms(
            handle, count, request.timeout, waveforms, mode
        )
        sent = [float64_analog_waveform_to_protobuf(waveform) for waveform in waveforms]
        return {"waveforms": sent, "samps_per_chan_read": read}

    def _write_waveforms(self, request: Any, context: Any) -> Fields:
        from ni.protobuf.types.waveform_conversion import float64_analog_waveform_from_protobuf

        waveforms = [float64_analog_waveform_from_protobuf(sent) for sent in request.waveforms]
        count = self.interpreter.write_analog_waveforms(
            self._handle(request, context), waveforms, request.auto_start, request.timeout
        )
        return {"samps_per_chan_written": count}


def _field(request: Any, name: str) -> Any:
    """Return an argument, which an enumeration may carry by name or as a raw number."""
    raw = f"{name}_raw"
    return getattr(request, raw if hasattr(request, raw) and request.HasField(raw) else name)


def _peer(context: Any) -> Peer:
    host, _, port = unquote(context.peer()).partition(":")[2].rpartition(":")
    return host.strip("[]"), int(port)


def _check_size(samples: int) -> None:
    if samples > MAX_SAMPLES_IN_MESSAGE:
        raise DaqError(
            f"One reply holds {MAX_SAMPLES_IN_MESSAGE:,} samples at most; read in smaller blocks.",
            Code.PAL_MEMORY_FULL,
        )


def _keep_files_local(rpc: str, request: Any, context: Any) -> None:
    names_a_file = rpc == "ConfigureLogging" or (
        rpc.startswith("Set") and _field(request, "attribute") == _LOGGING_FILE_PATH
    )
    if names_a_file and not ipaddress.ip_address(_peer(context)[0]).is_loopback:
        raise not_simulated("Logging for a client on another machine")


@contextmanager
def _errors_sent(context: Any) -> Iterator[None]:
    """Put NI's error code, and the count of a partial read or write, where the client looks."""
    try:
        yield
    except DaqError as error:
        metadata = [("ni-error", str(error.error_code))]
        for done in ("read", "written"):
            if (count := getattr(error, f"samps_per_chan_{done}", None)) is not None:
                metadata.append((f"ni-samps-per-chan-{done}", str(count)))
        context.set_trailing_metadata(metadata)
        context.abort(grpc.StatusCode.UNKNOWN, str(error)[:2000])
    except (ValueError, ctypes.ArgumentError) as error:
        context.abort(grpc.StatusCode.INVALID_ARGUMENT, str(error)[:2000])
