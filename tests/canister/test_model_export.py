import numpy as np
import pytest
import pyuff

from virtual_rig.canister.damage import Damage
from virtual_rig.canister.model import Canister

DAMAGE = [Damage("FA1"), Damage("FA4", "missing_rods", 3)]
TYPED = ["--damage", "fa1", "--damage", "FA4:missing-rods:3"]
LINES_HZ = np.linspace(1, 2000, 300)


@pytest.mark.parametrize("suffix", [".uff", ".npz", ".mat"])
def test_exported_modes_come_back_with_the_same_response(
    cli, small, small_model, tmp_path, error_db, suffix
):
    path, points = tmp_path / f"modes{suffix}", [(0, 0), "FA1", "FA4", (0.03, -0.16)]

    cli("model", "export", small_model, "--out", path, *TYPED)
    cli("model", "import", path, "--out", tmp_path / "back")

    points_m = small.layout.positions_m(points)
    back = Canister(tmp_path / "back").accelerance([], points_m, LINES_HZ)
    assert error_db(back, small.accelerance(DAMAGE, points, LINES_HZ)) < 0.05


def test_another_program_finds_the_resonances_by_plain_viscous_synthesis(
    cli, small, small_model, tmp_path
):
    cli("model", "export", small_model, "--out", tmp_path / "modes.uff")

    _, nodes, *modes = pyuff.UFF(str(tmp_path / "modes.uff")).read_sets()

    centre = np.argmin(np.hypot(nodes["x"], nodes["y"]))
    response = sum(
        mode["r3"][centre] ** 2
        * LINES_HZ**2
        / (LINES_HZ**2 - mode["freq"] * (mode["freq"] + 2j * mode["modal_damp_vis"] * LINES_HZ))
        for mode in modes
    )
    change_db = 20 * np.log10(abs(response / small.accelerance([], [(0, 0)], LINES_HZ)[0]))
    assert np.median(abs(change_db)) < 0.5  # The two laws part between resonances.


def test_the_mock_ups_eigenproblem_and_its_interface_solve_agree(mock_up, error_db):
    damage = [Damage("FA14"), Damage("FA50", "missing_casing")]
    points_m = mock_up.layout.positions_m("uniform-14")

    by_modes = mock_up.modal_data(damage).accelerance(points_m, LINES_HZ)

    assert error_db(by_modes, mock_up.accelerance(damage, points_m, LINES_HZ)) < 0.05


@pytest.mark.parametrize(
    ("name", "damage", "cause"),
    [
        ("there.uff", "FA1", "is there already"),
        ("modes.csv", "FA1", "ends in .uff"),
        ("modes.uff", "FA1:missing_rods:five", "write it as"),
        ("modes.uff", "FA1:bent", "no damage mode 'bent'"),
    ],
)
def test_a_wrong_export_is_refused_and_nothing_is_lost(cli, tmp_path, name, damage, cause):
    (tmp_path / "there.uff").write_text("mine")

    result = cli("model", "export", "--out", tmp_path / name, "--damage", damage)

    assert result.status == 2
    assert cause in result.err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
