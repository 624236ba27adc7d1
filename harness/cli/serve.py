"""``canister-hil serve``."""

import time

from harness.cli.rig_options import RigOptions
from harness.cli.terminal import say

NI_PORT = 31763


def serve(
    *, host: str = "127.0.0.1", port: int = NI_PORT, options: RigOptions | None = None
) -> int:
    """Serve the virtual rig over NI's gRPC device protocol, until Ctrl-C.

    Parameters
    ----------
    host
        The address to listen on. Whoever can reach it can use the rig: there is no password.
    port
        0 picks a free one.
    """
    with (options or RigOptions()).build().serve(host, port) as address:
        try:
            say(f"Serving the virtual rig on {address}")
            while True:
                time.sleep(1)
        except KeyboardInterrupt:
            return 0
