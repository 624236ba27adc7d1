"""A small grid of masses and springs, saved as other programs would, must answer as it should."""

from pathlib import Path

import numpy as np
import pytest
import pyuff
import scipy.io
from hypothesis import given
from hypothesis import strategies as st
from scipy import linalg, sparse

from virtual_rig.as_built import Specimen
from virtual_rig.canister.damage import Damage
from virtual_rig.canister.exchange.conditions import read_modes
from virtual_rig.canister.exchange.matrix_files import read_pair
from virtual_rig.canister.exchange.tables import read_nodes
from virtual_rig.canister.model import Canister, Variation
from virtual_rig.errors import InputError
from virtual_rig.protocols import PROTOCOLS

pytestmark = pytest.mark.filterwarnings("ignore::ResourceWarning")  # From pyuff's writer.

XY_M = np.array([(x, y) for y in (-0.2, 0, 0.2) for x in (-0.3, 0, 0.3)])
NUMBERS = np.array([31, 12, 13, 24, 15, 16, 7, 18, 19])
CENTRE = 4
MASS = np.diag(np.linspace(2, 4, 9))
_JOINED = np.linalg.norm(XY_M[:, None] - XY_M, axis=2) < 0.31
STIFFNESS = 4e7 * (np.diag(_JOINED.sum(axis=1) + 0.1) - _JOINED)
EIGENVALUES, SHAPES = linalg.eigh(STIFFNESS, MASS)
NATURAL_HZ = np.sqrt(EIGENVALUES) / (2 * np.pi)
DAMPING = MASS @ SHAPES * 0.02 * np.sqrt(EIGENVALUES) @ SHAPES.T @ MASS
LINES_HZ = np.linspace(20, 1500, 37)
SOLID_K = np.kron(STIFFNESS, np.diag([2, 3, 1]))
SOLID_M = np.kron(MASS, np.eye(3))


def exact(damping=DAMPING, mass=MASS):
    w = 2 * np.pi * LINES_HZ[:, None, None]
    return (-(w**2) * np.linalg.inv(STIFFNESS + 1j * w * damping - w**2 * mass))[:, :, CENTRE].T


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def imported(cli):
    def response(*arguments):
        result = cli("model", "import", *arguments, "--out", "model")
        assert result.status == 0, result.err
        return Canister("model").accelerance([], XY_M, LINES_HZ)

    return response


@pytest.fixture
def refused(cli, tmp_path):
    def message(*arguments):
        result = cli("model", "import", *arguments, "--out", "model")
        assert result.status == 2, result.err
        assert not any(path.is_dir() for path in tmp_path.iterdir())
        return result.err

    return message


def write(name, text):
    Path(name).write_bytes(text.encode())
    return name


def node_table(per_m=1, order=range(9)):
    rows = [f"{NUMBERS[n]},{XY_M[n, 0] * per_m},{XY_M[n, 1] * per_m},0" for n in order]
    return write("nodes.csv", "\n".join(["node,x,y,z", *rows]))


def matrix_market(name, matrix):
    scipy.io.mmwrite(name, sparse.coo_array(matrix))
    return name


def labelled(matrix):
    return [
        (NUMBERS[i // 3], i % 3 + 1, NUMBERS[j // 3], j % 3 + 1, matrix[i, j])
        for i, j in zip(*np.nonzero(np.tril(matrix)), strict=True)
    ]


def abaqus(name, matrix):
    return write(name, "".join("{},{}, {},{}, {:.15e}\n".format(*e) for e in labelled(matrix)))


def dmig(name, matrix, form):
    if form == "large":
        lines = [f"DMIG    {name:8}{0:8}{6:8}{2:8}"]
        for g, c, gj, cj, value in labelled(matrix):
            lines += [f"DMIG*   {name:16}{gj:16}{cj:16}", f"*       {g:16}{c:16}{value:16.9E}"]
        return "\n".join(lines).replace("E+", "D+") + "\n"
    lines = ["$ a comment", f"dmig,{name},0,6,1"]
    for g, c, gj, cj, value in labelled(matrix):
        lines += [f"DMIG,{name},{gj},{cj},,{g},{c},{value:.9E}".replace("E+", "+")]
    return "\n".join(lines) + "\n"


def modal_arrays(**changes):
    arrays = {"natural_hz": NATURAL_HZ, "shapes": SHAPES, "coordinates": XY_M, "units": "SI"}
    return {key: value for key, value in (arrays | changes).items() if value is not None}


def npz(name="modes.npz", **changes):
    np.savez(name, **modal_arrays(**changes))
    return name


def uff(modes, per_m=1.0, **nodes):
    x, y = XY_M.T * per_m
    units = {"units_code": 9, "length": per_m, "force": 1, "temp": 1, "temp_offset": 0}
    sets = [{"type": 164, **units}]
    sets += [{"type": 15, "node_nums": NUMBERS, "x": x, "y": y, "z": 0 * x, **nodes}]
    for number, (shape, header) in enumerate(modes, start=1):
        common = {"type": 55, "data_ch": 2, "spec_data_type": 8, "load_case": 1, "mode_n": number}
        sets += [common | {"node_nums": NUMBERS, "r1": 0 * shape, "r2": 0 * shape, "r3": shape}]
        sets[-1] |= header
    pyuff.UFF("modes.uff").write_sets(sets, mode="add")
    return "modes.uff"


def peak_scaled_modes(per_kg=1.0):
    for natural_hz, shape in zip(NATURAL_HZ, SHAPES.T, strict=True):
        peak = abs(shape).max()
        header = {"analysis_type": 2, "freq": natural_hz, "modal_m": per_kg / peak**2}
        yield shape / peak, header | {"modal_damp_vis": 0.01}


def test_matrix_market_with_a_node_order_in_millimetres_and_tonnes(imported):
    files = matrix_market("k.mtx", SOLID_K / 1e3), matrix_market("m.mtx", SOLID_M / 1e3)
    scipy.io.mmwrite("order.mtx", NUMBERS[:, None])
    nodes = node_table(1e3, np.argsort(NUMBERS))

    response = imported(*files, "--units", "N mm s", "--nodes", nodes, "--node-order", "order.mtx")

    assert response == pytest.approx(exact(), rel=1e-4)


def test_abaqus_half_matrices_in_milliseconds(imported):
    files = abaqus("k.mtx", SOLID_K / 1e6), abaqus("m.mtx", SOLID_M)
    rows = [f"{n}, {x * 1e3}, {y * 1e3}, 0." for n, (x, y) in zip(NUMBERS, XY_M, strict=True)]
    deck = write("job.inp", "\n".join(["*Heading", "1 job", "*Node", *rows, "*Element", "1, 2, 3"]))

    response = imported(*files, "--units", "mm-kg-ms", "--nodes", deck)

    assert response == pytest.approx(exact(), rel=1e-4)


@pytest.mark.parametrize("form", ["large", "free"])
def test_nastran_dmig_in_inches(imported, form):
    slinch_kg = 175.126835
    text = dmig("KAAX", SOLID_K / slinch_kg, form) + dmig("MAAX", SOLID_M / slinch_kg, form)
    for number, (x, y) in zip(NUMBERS, XY_M / 0.0254, strict=True):
        text += f"GRID    {number:8}{'':8}{x:8.4f}{y:8.4f}      0.\n"

    response = imported(write("a.pch", text), "--units", "in-lbf-s", "--nodes", "a.pch")

    assert response == pytest.approx(exact(), rel=1e-3)


def test_a_model_with_y_up_and_nodes_above_the_plate(imported):
    above = [(y, 0.5, x) for x, y in XY_M]
    coordinates = np.array([*above, *((y, -1.0, x) for x, y in XY_M)])
    shapes = np.ones((18, 3, 9))
    shapes[9:, 1] = SHAPES

    response = imported(npz(coordinates=coordinates, shapes=shapes), "--vertical", "y")

    assert response == pytest.approx(exact(), rel=1e-4)


def test_a_matlab_structure_with_its_own_names(imported):
    stored = {"Freq_Hz": NATURAL_HZ, "Phi": 2 * SHAPES, "zeta": 0.01, "ModalMass": 4, "xy": XY_M.T}
    scipy.io.savemat("modes.mat", {"test": stored})

    assert imported("modes.mat", "--units", "si") == pytest.approx(exact(), rel=1e-4)


def test_uff_55_with_modal_masses_in_its_own_units(imported):
    assert imported(uff(peak_scaled_modes(1e-3), per_m=1e3)) == pytest.approx(exact(), rel=5e-3)


def test_uff_55_complex_modes_of_a_structure_with_one_dashpot(imported):
    damping = DAMPING + np.diag(np.arange(9) == 1) * 3000.0
    a = np.block([[damping, MASS], [MASS, 0 * MASS]])
    poles, vectors = linalg.eig(linalg.block_diag(-STIFFNESS, MASS), a)
    modes = [
        (vector[:9], {"analysis_type": 3, "eig": pole, "modal_a": vector @ a @ vector})
        for pole, vector in zip(poles, vectors.T, strict=True)
    ]

    assert imported(uff(modes)) == pytest.approx(exact(damping), rel=5e-3)


def two_conditions(second="{damage: {cell: fa 14}, modes: light.npz}"):
    npz("light.npz", natural_hz=NATURAL_HZ * 2**0.5, shapes=SHAPES * 2**0.5)
    return write("lab.yaml", f"name: lab\nconditions:\n  - modes: {npz()}\n  - {second}\n")


def test_each_condition_has_its_own_modes_and_no_other_is_made_up(imported):
    imported(two_conditions())
    canister = Canister("model")

    lighter = canister.accelerance([Damage("FA14")], XY_M, LINES_HZ)

    assert lighter == pytest.approx(exact(DAMPING / 2**0.5, MASS / 2), rel=1e-4)
    assert "damping assumed to be 1 %" in canister.description
    assert canister.max_frequency_hz == pytest.approx(NATURAL_HZ[-1])
    with pytest.raises(InputError, match=r"no modes for FA15.*it has: healthy; FA14"):
        canister.accelerance([Damage("FA15")], XY_M, LINES_HZ)


def test_an_imported_model_drifts_and_keeps_to_its_nodes(imported):
    imported(npz())
    canister = Canister("model")
    specimen = Specimen(PROTOCOLS["blind"], 1, XY_M, "model")

    drifted, _ = specimen.accelerance([], [0, *LINES_HZ], survey=0)
    stiffer = canister.accelerance([], XY_M, 1.1 * LINES_HZ, Variation(modulus=1.21))

    assert 1e-3 < np.median(abs(drifted[:, 1:] / exact() - 1)) < 0.2
    assert stiffer == pytest.approx(exact(), rel=1e-4)
    assert np.all(abs(canister.observation_points_m) <= (0.31, 0.21))
    with pytest.raises(InputError, match="outside the nodes"):
        canister.accelerance([], [(0, 0.3)], LINES_HZ)


def test_a_condition_file_that_was_swapped_is_refused(imported, tmp_path):
    imported(two_conditions())
    folder = tmp_path / "model"
    (folder / "condition-2.npz").write_bytes((folder / "condition-1.npz").read_bytes())

    with pytest.raises(InputError, match="changed since it was imported"):
        Canister("model").accelerance([Damage("FA14")], XY_M, LINES_HZ)


@pytest.mark.parametrize(
    ("second", "cause"),
    [
        ("{modes: light.npz}", "'healthy' is listed twice"),
        ("{damage: {cell: FA1}, modes: modes.npz}", "those of condition 1"),
        ("{damage: {cell: FA1}, modes: wide.npz}", "other nodes than the first"),
        ("{damage: {cell: FA1}, modes: absent.npz}", "absent.npz: No such file"),
        ("{damage: {cell: FA99}, modes: light.npz}", "no cell 'FA99'"),
        ("{damage: {cell: FA1}, stiffness: k.mtx}", "both 'stiffness' and 'mass'"),
    ],
)
def test_a_wrong_import_file_is_refused_with_its_line(refused, second, cause):
    npz("wide.npz", coordinates=1.1 * XY_M)

    message = refused(two_conditions(second))

    assert "lab.yaml, line 4" in message
    assert cause in message


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"units": None}, "units are unknown"),
        ({"units": "furlongs"}, "'furlongs' are unknown"),
        ({"coordinates": 1e3 * XY_M}, "are the units right"),
        ({"units": "mm-t-s"}, "are the units right"),
        ({"coordinates": XY_M + 0.7}, "give shaker_node"),
        ({"coordinates": XY_M * (1, 0)}, "do not span a plate"),
        ({"coordinates": None}, "no coordinates"),
        ({"shapes": SHAPES[:7]}, "does not fit 9 frequencies and 9 nodes"),
        ({"shapes": np.where(np.arange(9) == 2, np.nan, SHAPES)}, "shapes of mode 3 is nan"),
        ({"shapes": 0 * SHAPES}, "moves vertically in none"),
        ({"natural_hz": -NATURAL_HZ}, "natural_hz of mode 1 is -"),
        ({"natural_hz": None}, "no array 'natural_hz'"),
        ({"zeta": 1.5}, "looks like per cent"),
        ({"freq_unit": "rad/s"}, "frequencies are in 'rad/s'"),
        ({"phi": SHAPES}, "keep one"),
        ({"notes": np.array([{}])}, "plain arrays"),
    ],
)
def test_wrong_modes_are_refused_with_the_cause(refused, changes, cause):
    assert cause in refused(npz(**changes))


def test_a_universal_file_is_not_read_against_its_own_word(refused, tmp_path):
    path = tmp_path / uff(peak_scaled_modes())
    assert "are not mm-t-s" in refused(path, "--units", "mm-t-s")

    path.write_bytes(path.read_bytes()[:-200])
    assert "cut short" in refused(path)

    path.unlink()
    assert "local axes" in refused(uff(peak_scaled_modes(), disp_cs=np.arange(9)))


@pytest.mark.parametrize(
    ("stiffness", "mass", "cause"),
    [
        (STIFFNESS + 1e4 * np.eye(9, k=2), MASS, "not symmetric: (1, 3) is 10000 but (3, 1) is 0"),
        (np.tril(STIFFNESS), MASS, "not symmetric"),
        (STIFFNESS, MASS[:8, :8], "do not match in size: k.mtx is 9 x 9 and m.mtx is 8 x 8"),
        (STIFFNESS[:8], MASS, "it is 8 x 9"),
        (STIFFNESS[:8, :8], MASS[:8, :8], "8 rows are not 1, 3 or 6 for each of 9 nodes"),
        (MASS, STIFFNESS, "swapped"),
        (STIFFNESS - 2e7 * np.eye(9), MASS, "no stable structure"),
        (STIFFNESS, -MASS, "diagonal is negative"),
        (STIFFNESS * (1 + 0.02j), MASS, "give a real matrix"),
        (STIFFNESS + np.diag(np.arange(9) == CENTRE) * 1e36, MASS, "shaker's node is held"),
    ],
)
def test_wrong_matrices_are_refused_with_the_cause(refused, stiffness, mass, cause):
    files = matrix_market("k.mtx", stiffness), matrix_market("m.mtx", mass)

    assert cause in refused(*files, "--units", "SI", "--nodes", node_table())


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffnode,x,y,z\r\n7,0.5,-1.25,0\r\n8,2,0,3\r\n\r\n",
        "Plate nodes\nNode;X [m];Y [m];Z [m]\n7;0,5;-1,25;0\n;;;\n8;2;0;3\n",
        "7\t0,5\t-1,25\t0\n8\t2\t0\t3",
        '"7","0.5","-1.25","0"\n"8","2","0","3"\n',
        "Z Location (m),Y,X,Node Number,remark\n0,-1.25,0.5,7,ok\n3,0,2,8,moved\n",
        "# from the mesher\n  7  5.0D-01 -1.25  0.\n  8  2.  0.  3.\n",
        " LIST NODES\n\n NODE X Y Z THXY\n 7 0.5 -1.25 0 0\n\n NODE X Y Z THXY\n 8 2 0 3 0",
    ],
)
def test_node_tables_as_people_save_them(tmp_path, text):
    nodes = read_nodes(tmp_path / write("nodes.txt", text))

    assert nodes.numbers.tolist() == [7, 8]
    assert nodes.coordinates.tolist() == [[0.5, -1.25, 0], [2, 0, 3]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1,,0,0\n", "line 1 is '1,,0,0'"),
        ("x,y,z\n1,0,0\n", "add one headed node"),
        ("1,0,0\n2,0\n", "line 2 is '2,0'"),
        ("1,0,0\n1,1,0\n", "node 1 is listed twice"),
    ],
)
def test_a_doubtful_node_table_is_refused(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read_nodes(tmp_path / write("nodes.csv", text))


@pytest.mark.parametrize("kind", ["uff", "npz", "mat", "market", "abaqus", "dmig"])
def test_a_damaged_file_is_read_or_refused_and_never_crashes(tmp_path, kind):
    scipy.io.savemat("modes.mat", modal_arrays())
    path = (
        tmp_path
        / {
            "uff": lambda: uff(peak_scaled_modes()),
            "npz": npz,
            "mat": lambda: "modes.mat",
            "market": lambda: matrix_market("k.mtx", STIFFNESS),
            "abaqus": lambda: abaqus("k.mtx", SOLID_K),
            "dmig": lambda: write("k.pch", dmig("KAAX", SOLID_K, "large")),
        }[kind]()
    )
    whole = path.read_bytes()

    @given(
        st.integers(0, len(whole)), st.integers(0, 40), st.sampled_from([b"", b"9", b"\n", b"x"])
    )
    def read(start, length, filler):
        path.write_bytes(whole[:start] + filler + whole[start + length :])
        try:
            read_modes(path) if path.stem == "modes" else read_pair(path, path)
        except InputError as error:
            assert path.name in str(error)  # noqa: PT017

    read()


@pytest.mark.parametrize(
    ("files", "rigid", "listed_hz"),
    [
        (
            [
                "matrices/rotorAnsysStiffnessMatrixSparse.txt",
                "matrices/rotorAnsysMassMatrixSparse.txt",
            ],
            6,
            [104.637, 104.637, 187.824, 212.330],
        ),
        (
            ["matrices/rotorDiscTestSTIF1.mtx", "matrices/rotorDiscTestMASS1.mtx"],
            6,
            [1046.370, 1046.370, 1878.241],
        ),
        (["matrices/sol103_swept_plane.pch1"], 3, [1.339207, 3.406026, 5.610046]),
        (["uff/uff55_translation.uff"], 0, [10, 12, 13]),
        (["uff/2411 and 2414.uff"], 0, [0.956363, 2.34163, 5.88075]),
    ],
)
def test_other_programs_files_give_their_listed_frequencies(
    cli, shared_data, files, rigid, listed_hz
):
    result = cli("model", "modes", *(shared_data / name for name in files))

    found_hz = [float(line.split()[1]) for line in result.out.splitlines()[1:-1]]
    assert found_hz[:rigid] == pytest.approx([0] * rigid, abs=0.01)
    assert found_hz[rigid : rigid + len(listed_hz)] == pytest.approx(listed_hz, rel=3e-6)


def test_a_matrix_market_file_without_its_banner_is_not_taken_for_abaqus(refused):
    path = Path(matrix_market("k.mtx", STIFFNESS))
    path.write_text(path.read_text().partition("\n")[2])

    assert "an entry twice" in refused(path, matrix_market("m.mtx", MASS), "--units", "SI")


def test_blanks_at_the_ends_of_a_universal_files_lines_do_not_matter(imported):
    path = Path(uff(peak_scaled_modes()))
    path.write_bytes(path.read_bytes().replace(b"\n", b"  \r\n"))

    assert imported(path) == pytest.approx(exact(), rel=5e-3)
