"""The gRPC server's life: its port, its threads and the watch on its clients."""

import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial

import grpc
import psutil

from virtual_rig.chassis.chassis import Chassis
from virtual_rig.daqmx.service import MAX_SAMPLES_IN_MESSAGE, Peer, Service
from virtual_rig.errors import InputError, RigError

_WATCH_S = 0.25
_THREADS = 128
"""Every waiting call and every registered event holds one."""
_OPTIONS = (
    ("grpc.so_reuseport", 0),  # Two rigs on one port would share its clients between them.
    ("grpc.max_receive_message_length", 9 * MAX_SAMPLES_IN_MESSAGE),
    ("grpc.keepalive_time_ms", 30_000),  # Finds a client whose cable was pulled.
    ("grpc.keepalive_permit_without_calls", 1),
    ("grpc.http2.max_pings_without_data", 0),
)


@contextmanager
def serving(chassis: Chassis, host: str, port: int) -> Iterator[str]:
    if not 0 <= port <= 65_535:
        raise InputError(f"the port is {port}; give 1 to 65535, or 0 for any free one")
    if not host.strip():
        raise InputError("the host is empty; give an address such as 127.0.0.1")
    host = f"[{host.strip('[]')}]" if ":" in host else host
    service, stopping = Service(chassis), threading.Event()
    with ThreadPoolExecutor(_THREADS, "virtual rig rpc") as threads:
        server = grpc.server(threads, [service.handler()], options=_OPTIONS)
        try:
            port = server.add_insecure_port(f"{host}:{port}")
        except RuntimeError:
            raise RigError(
                f"cannot listen on {host}:{port}; the port is taken, or it is not this machine"
            ) from None

        def watch() -> None:
            while not stopping.wait(_WATCH_S):
                service.free_orphans(partial(_connected, port))

        server.start()
        threads.submit(watch)
        try:
            yield f"{host}:{port}"
        finally:
            stopping.set()
            server.stop(None).wait()
            service.interpreter.close()


def _connected(port: int) -> set[Peer]:
    """Ask the operating system, since gRPC does not tell a Python server of closed connections."""
    return {
        (connection.raddr.ip.removeprefix("::ffff:"), connection.raddr.port)
        for connection in psutil.Process().net_connections("tcp")
        if connection.status == psutil.CONN_ESTABLISHED and connection.laddr.port == port
    }
