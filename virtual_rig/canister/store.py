"""Finding a built host: in the package, beside its model file or in the cache, or else anew."""

from contextlib import suppress
from pathlib import Path

from virtual_rig.cache import cache_dir
from virtual_rig.canister.design import Design
from virtual_rig.canister.drawings import IMPORT_INDEX, MODEL_FILE, find_model_file, read_design
from virtual_rig.canister.fem import build
from virtual_rig.canister.files import new_folder, refuse_used_folder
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
    return cached_host(design, progress)


def cached_host(design: Design, progress: Progress) -> Host:
    """Return a host that was built on this machine, building it now if there is none."""
    cached = cache_dir("models") / host_file_name(design)
    with suppress(InputError):  # Absent or damaged; the cache is ours to mend.
        return Host.load(cached, design.host_stamp)
    host = build.build_host(design, progress)
    host.save(cached)
    return host


def build_model(
    model: str | Path, out: Path | None, *, fine: bool, progress: Progress
) -> list[tuple[Design, Host]]:
    """Build a model's meshes without the shipped data, and write them to a new folder if given."""
    path = find_model_file(model)
    if path.name == IMPORT_INDEX:
        raise InputError(f"{model} is an imported model, which needs no build")
    design, text = read_design(path), path.read_bytes()
    designs = [design, design.refined()] if fine else [design]
    if out:
        refuse_used_folder(out)
    built = [(design, cached_host(design, progress)) for design in designs]
    if out:
        with new_folder(out) as draft:
            (draft / MODEL_FILE).write_bytes(text)
            for design, host in built:
                host.save(draft / host_file_name(design))
    return built
