"""Finding a built host: in the package, beside its model file or in the cache, or else anew."""

from pathlib import Path

from virtual_rig.cache import cache_dir
from virtual_rig.canister.design import Design
from virtual_rig.canister.host import Host
from virtual_rig.errors import InputError
from virtual_rig.progress import Progress

SHIPPED = Path(__file__).parent / "data"


def host_file_name(design: Design) -> str:
    """The name holds the hash of the inputs, so a changed input never meets an old file."""
    return f"host-{design.host_stamp}.npz"


def find_host(design: Design, folders: tuple[Path, ...], progress: Progress) -> Host:
    name = host_file_name(design)
    for folder in (SHIPPED, *folders):
        if (folder / name).is_file():
            return Host.load(folder / name, design.host_stamp)
    cached = cache_dir("models") / name
    try:
        return Host.load(cached, design.host_stamp)
    except InputError:  # Absent or damaged; the cache is ours to mend.
        from virtual_rig.canister.fem.build import build_host

        host = build_host(design, progress)
        host.save(cached)
        return host
