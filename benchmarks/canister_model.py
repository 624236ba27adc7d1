"""The canister model's figures: its speed, its accuracy and its likeness to the published ones.

Run ``python benchmarks/canister_model.py [speed] [build] [direct] [published] [meshes]``.
SDynPy is timed if it is installed. ``build``, ``direct`` and ``meshes`` need pyfe3d, and minutes.
"""

import os
import subprocess
import sys
import tempfile
import time
from importlib.util import find_spec
from itertools import count

import numpy as np
from scipy import sparse
from timing import best_seconds

from virtual_rig.as_built.specimen import fine_drawings
from virtual_rig.canister.assembly import NOSE, assembly_matrices
from virtual_rig.canister.damage import Condition, Damage, conditions_of
from virtual_rig.canister.damping import complex_modulus
from virtual_rig.canister.design import Design
from virtual_rig.canister.drawings import load_drawings, preset_names
from virtual_rig.canister.fem.mesh import MIRRORS
from virtual_rig.canister.fem.structure import Structure
from virtual_rig.canister.layout import Layout
from virtual_rig.canister.modal import ModalData
from virtual_rig.canister.model import LINE_SPACING_HZ, Canister, Variation
from virtual_rig.canister.reduction import eigenvalue_at, factorise

LAYOUT = Layout()
CENTRES_M = LAYOUT.positions_m(list(LAYOUT.cells))
ALL_LINES_HZ = np.arange(1126) * LINE_SPACING_HZ
TO_2_KHZ, BAND_HZ = ALL_LINES_HZ[1:879], ALL_LINES_HZ[220:659]
PATTERNS = {
    "one": [(0, 0)],
    "two": [(0, 0), (-1, 0)],
    "three": [(0, 0), (-1, 0), (0, -1)],
    "four": [(0, 0), (-1, 0), (0, -1), (-1, -1)],
    "two apart": [(0, 0), (-3, -3)],
}
MIXED = [
    Damage("FA4"),
    Damage("FA21", "missing_grids"),
    Damage("FA21", "fractured_rods", 2),
    Damage("FA40", "missing_casing"),
    Damage("FA55", "missing_rods", 3),
]


def show(label, seconds):
    print(f"{label:62}{1e3 * seconds:8.1f} ms")


def speed():
    canister, fine = Canister(), Canister(fine_drawings(load_drawings()))
    random, numbers = np.random.default_rng(0), count()

    def new_case():
        first = next(numbers) % 64 + 1
        damage = [Damage(f"FA{first + n}") for n in range(4)]
        canister.accelerance(damage, canister.observation_points_m, BAND_HZ)

    def drifted(lines_hz):
        variation = Variation(nose=random.uniform(0.8, 1.2, 68))
        fine.accelerance([], random.uniform(-0.4, 0.4, (15, 2)), lines_hz, variation)

    def every_cell():
        canister.single_cell_accelerance("missing_assembly", "uniform-14", BAND_HZ)

    show("four damaged cells, 439 lines x 1,169 points", best_seconds(new_case, 20))
    show("all 68 single-cell cases, 439 lines x 14 sensors", best_seconds(every_cell, 10))
    for lines_hz in (BAND_HZ, ALL_LINES_HZ, np.linspace(0, 2560, 4097)):
        label = f"fine mesh, every nose different, {len(lines_hz):,} lines x 15 points"
        show(label, best_seconds(lambda lines_hz=lines_hz: drifted(lines_hz), 20))
    synthesis(canister.observation_points_m, random)


def synthesis(points_m, random):
    natural_hz, shapes = np.linspace(20, 2600, 1000), random.standard_normal((len(points_m), 1000))
    data = ModalData(natural_hz, np.full(1000, 0.01), "viscous", points_m, shapes)
    ours_s = best_seconds(lambda: data.accelerance(points_m, BAND_HZ), 10)
    show("modal synthesis, 1,000 modes x 439 lines x 1,169 points", ours_s)
    if not find_spec("sdynpy"):
        print("SDynPy is not installed, so it was not timed")
        return
    import sdynpy

    dofs = sdynpy.coordinate_array(np.arange(len(points_m)) + 1, "Z+")
    modes = sdynpy.shape_array(dofs, shapes.T, natural_hz, 0.01)
    peer_s = best_seconds(lambda: modes.compute_frf(BAND_HZ, dofs, dofs[:1]))
    ratio = modes.compute_frf(BAND_HZ, dofs, dofs[:1]).ordinate[:, 0] / data.accelerance(
        points_m, BAND_HZ
    )
    show(
        f"SDynPy: {peer_s / ours_s:.1f} times as long, alike to {np.median(abs(ratio - 1)):.0e}",
        peer_s,
    )


def build():
    with tempfile.TemporaryDirectory() as cache:
        start = time.perf_counter()
        command = [sys.executable, "-m", "harness", "model", "build"]
        subprocess.run(command, env=os.environ | {"CANISTER_HIL_CACHE": cache}, check=True)
    print(f"cold build: {time.perf_counter() - start:.1f} s")
    if sys.platform == "linux":
        import resource

        used = resource.getrusage(resource.RUSAGE_CHILDREN)
        print(f"{used.ru_utime + used.ru_stime:.1f} s of CPU, {used.ru_maxrss / 1e6:.2f} GB")


def direct():
    """Compare with sparse solves of the unreduced host and assemblies, joined at the noses."""
    design, conditions = Design(), conditions_of(MIXED)
    structure = Structure.of(design)
    ports = sparse.vstack([structure.noses, structure.shaker]).T.toarray().astype(complex)
    sensors = 6 * structure.mesh.nodes_at(np.insert(CENTRES_M, 2, 0, axis=1)) + 2
    present = [n for n, cell in enumerate(LAYOUT.cells) if cell != "FA4"]
    parts = [
        assembly_matrices(design.assembly, design.steel, conditions.get(f"FA{n + 1}", Condition()))
        for n in present
    ]
    reduced = Canister().accelerance(MIXED, CENTRES_M, np.arange(2001))
    for frequency_hz in (40, 380, 700, 1050, 1162, 1560, 1750, 1940, 2000):
        z = eigenvalue_at(frequency_hz) / complex_modulus(frequency_hz, design.damping_ratio)
        dynamic = structure.stiffness - z * structure.mass
        bases = map(structure.symmetry_basis, MIRRORS)
        motion = sum(b @ factorise(b.T @ dynamic @ b).solve(b.T @ ports) for b in bases)
        feet = np.array([np.linalg.inv((k - z * m).toarray())[NOSE, NOSE] for k, m in parts])
        at_noses = structure.noses[present] @ motion
        compliance = at_noses[:, present] + np.diag(feet + 1 / design.contact.nose_n_per_m)
        forces = np.linalg.solve(compliance, at_noses[:, -1])
        whole = -z * (motion[sensors, -1] - motion[sensors][:, present] @ forces)
        error_db = abs(20 * np.log10(abs(reduced[:, frequency_hz] / whole))).max()
        print(f"{frequency_hz:5} Hz: largest error under the 68 cells {error_db:.4f} dB")
    for name in preset_names():
        canister = Canister(name)
        by_modes = canister.modal_data(MIXED).accelerance(CENTRES_M, TO_2_KHZ)
        error_db = abs(
            20 * np.log10(abs(canister.accelerance(MIXED, CENTRES_M, TO_2_KHZ) / by_modes))
        )
        print(f"{name}: every line against the coupled modes, at most {error_db.max():.3f} dB")


def rmse_db(first, second):
    return np.sqrt(np.mean((20 * np.log10(abs(first / second))) ** 2, axis=1))


def signature(canister, pattern):
    """Return the median RMSE under the missing cells, and at cells over 200 mm from them all."""
    healthy = canister.accelerance([], CENTRES_M, TO_2_KHZ)
    under, far = [], []
    for anchor_m in CENTRES_M[np.all(CENTRES_M > 0, axis=1)]:
        missing_m = anchor_m + LAYOUT.pitch_m * np.array(pattern)
        damage = [Damage(LAYOUT.cell_at(*place)) for place in missing_m]
        change_db = rmse_db(healthy, canister.accelerance(damage, CENTRES_M, TO_2_KHZ))
        distance_m = np.linalg.norm(CENTRES_M[:, None] - missing_m, axis=2).min(axis=1)
        under.extend(change_db[distance_m < 0.01])
        far.extend(change_db[distance_m > 0.2])
    return np.array([np.median(under), np.median(far)])


def pair(values):
    return "{:.1f} / {:.1f}".format(*values)


def published():
    print("missing    mock-up     with scatter  published-fe")
    for name, pattern in PATTERNS.items():
        clean, idealised = (signature(Canister(m), pattern) for m in ("mock-up", "published-fe"))
        scattered = np.hypot(clean, 0.87 * 2**0.5)  # Two measurements of 0.87 dB rms each.
        print(f"{name:11}{pair(clean):12}{pair(scattered):14}{pair(idealised)}")


def meshes():
    standard = Canister()
    healthy = standard.accelerance([], CENTRES_M, TO_2_KHZ)
    others = {
        "25 mm across": fine_drawings(load_drawings()),
        "50 mm layers": Design(mesh={"layer_mm": 50}),
    }
    for name, canister in (
        {"standard": standard} | {k: Canister(v) for k, v in others.items()}
    ).items():
        response = canister.accelerance([], CENTRES_M, TO_2_KHZ)
        bands = np.split(np.arange(len(TO_2_KHZ)), np.searchsorted(TO_2_KHZ, (500, 1500)))
        apart = [np.median(rmse_db(healthy[:, band], response[:, band])) for band in bands]
        signatures = [pair(signature(canister, PATTERNS[key])) for key in ("one", "four")]
        print(f"{name:14}apart, low to high band: {np.round(apart, 1)}; one, four: {signatures}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (speed, build, direct, published, meshes)}
    for name in sys.argv[1:] or ["speed", "published"]:
        parts[name]()
