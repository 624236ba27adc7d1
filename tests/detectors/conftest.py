"""A toy structure whose damage is plain to see, so that these tests need no simulation."""

import numpy as np
import pytest

from harness import Example, Survey, Truth
from virtual_rig import Damage
from virtual_rig.canister.layout import Layout

LINES_HZ = np.fft.rfftfreq(2250, 1 / 5120)[220:659]
CELLS = ("FA14", "FA11", "FA55", "FA58")


class Toy:
    """One sensor in each quarter. Damage raises every level, and most of all beneath itself."""

    damage = {
        "none": (),
        "slight": (Damage("FA11", "missing_casing"),),
        "moderate": (Damage("FA55"),),
        "severe": (Damage("FA14"), Damage("FA58")),
    }

    def survey(self, rng, rise_db=0.0, repeats=3):
        level_db = 0.3 * rng.standard_normal((repeats, len(CELLS), len(LINES_HZ))) + rise_db
        h = 0.01 * 10 ** (level_db / 20) + 0j
        sensors, layout = ("S1", "S2", "S3", "S4"), Layout()
        return Survey(sensors, LINES_HZ, h, None, layout.positions_m(CELLS), layout)

    def example(self, severity, seed):
        rng, truth = np.random.default_rng(seed), Truth(self.damage[severity])
        beneath = np.isin(CELLS, truth.cells)[:, None] * np.sin(LINES_HZ / 30)
        rise_db = list(self.damage).index(severity) + 2 * beneath
        return Example(self.survey(rng), self.survey(rng, rise_db), truth)

    def write(self, path, rng, rise_db=0.0, lines_hz=LINES_HZ):
        level_db = 10 * np.sin(lines_hz / 80) - 40 + 0.3 * rng.normal(size=len(lines_hz))
        level_db += rise_db * np.sin(lines_hz / 30)
        table = np.column_stack([lines_hz, level_db, 0 * lines_hz])
        header = "Frequency (Hz),Magnitude (dB),Phase (deg)"
        np.savetxt(path, table, "%.6f", ",", header=header, comments="")
        return path


@pytest.fixture(scope="session")
def toy():
    return Toy()


@pytest.fixture(scope="session")
def lab(toy, tmp_path_factory):
    """Ten specimens in three states, with their table of labels."""
    folder, rng = tmp_path_factory.mktemp("lab"), np.random.default_rng(0)
    rows = ["file,severity,canister"]
    for number in range(10):
        for severity, rise_db in (("none", 0), ("slight", 2), ("severe", 5)):
            path = toy.write(folder / f"{severity}-{number}.csv", rng, rise_db)
            rows.append(f"{path.name},{severity},{number}")
    (folder / "labels.csv").write_text("\n".join(rows))
    return folder
