import shutil

import numpy as np
import pytest

from virtual_rig.as_built import specimen
from virtual_rig.canister import store
from virtual_rig.canister.design import Design
from virtual_rig.canister.drawings import load_drawings, preset_names
from virtual_rig.canister.fem import build
from virtual_rig.errors import InputError
from virtual_rig.progress import no_progress


@pytest.fixture
def builds(small, monkeypatch, tmp_path):
    """Start from an empty cache, and list the builds that are asked for."""
    host = store.cached_host(small.drawings.design, no_progress)
    asked = []
    monkeypatch.setenv("CANISTER_HIL_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(build, "build_host", lambda design, _: asked.append(design) or host)
    return asked


def test_the_default_preset_spells_out_the_defaults():
    assert load_drawings().fingerprint == Design().fingerprint


def test_the_package_ships_the_presets_hosts_and_no_others():
    standard = {store.host_file_name(load_drawings(name).design) for name in preset_names()}
    fine = {store.host_file_name(load_drawings().design.refined())}
    files = [*store.SHIPPED.iterdir(), *specimen.SHIPPED.iterdir()]

    assert {path.name for path in files} == standard | fine
    assert sum(path.stat().st_size for path in files) < 8.5e6


def test_only_inputs_of_the_host_ask_for_a_new_build():
    stamp = Design().host_stamp
    of_host = [
        {"shell": {"plate_mm": 44}},
        {"basket": {"inner_wall_mm": 9}},
        {"steel": {"poisson": 0.29}},
        {"contact": {"patch_sigma_mm": 10}},
        {"contact": {"frame_n_per_m": 1e8}},
        {"mesh": {"layer_mm": 90}},
    ]
    others = [
        {"damping_ratio": 0.02},
        {"assembly": {"rods": 5}},
        {"contact": {"nose_n_per_m": 1e8}},
    ]

    assert all(Design(**change).host_stamp != stamp for change in of_host)
    assert all(Design(**change).host_stamp == stamp for change in others)
    assert all(Design(**change).fingerprint != Design().fingerprint for change in of_host + others)


def test_a_built_folder_runs_with_no_cache_and_no_build(cli, small_model, builds, tmp_path):
    result = cli("model", "build", small_model, "--out", tmp_path / "built")
    shutil.rmtree(tmp_path / "cache")

    drawings = load_drawings(tmp_path / "built")
    store.find_host(drawings.design, drawings.folders, no_progress)

    assert (result.status, len(builds)) == (0, 1)
    assert "small: 5 cells" in result.out


def test_a_folder_in_use_is_refused_before_the_build(cli, small_model, builds, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")

    result = cli("model", "build", small_model, "--out", tmp_path)

    assert (result.status, builds) == (2, [])
    assert "is there already" in result.err


@pytest.mark.parametrize("kept", [0, 0.5, 0.999])
def test_a_cut_off_cache_file_is_built_again(small, builds, tmp_path, kept):
    design = small.drawings.design
    store.cached_host(design, no_progress)
    (path,) = (tmp_path / "cache" / "models").iterdir()
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])

    store.cached_host(design, no_progress)
    store.cached_host(design, no_progress)

    assert len(builds) == 2


def test_an_interrupted_build_leaves_nothing(small_model, builds, tmp_path, monkeypatch):
    def interrupted(file, **arrays):
        file.write(b"PK")
        raise KeyboardInterrupt

    monkeypatch.setattr(np, "savez_compressed", interrupted)

    with pytest.raises(KeyboardInterrupt):
        store.build_model(small_model, tmp_path / "built", fine=False, progress=no_progress)

    assert [path for path in tmp_path.rglob("*") if path.is_file()] == []
    assert not (tmp_path / "built").exists()


def test_a_host_renamed_to_fit_other_inputs_is_refused(tmp_path):
    other = Design(shell={"plate_mm": 40})
    shutil.copy(
        store.SHIPPED / store.host_file_name(Design()), tmp_path / store.host_file_name(other)
    )

    with pytest.raises(InputError, match="built from other inputs"):
        store.find_host(other, (tmp_path,), no_progress)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("shell: {plate_m: 0.04}", "did you mean 'plate_mm'"),
        ("shell: {plate_mm: 0.04}", "plate_mm is '0.04'"),
        ("basket: {rows: [2, 4]}", "same from both ends"),
        ("basket: {rows: [2, 3, 2]}", "all odd or all even"),
        ("basket: {pitch_mm: 150}", "need a shell of diameter_mm"),
        ("basket: {height_mm: 4000}", "lower than the shell"),
        ("assembly: {grids: 9}", "the grids span"),
        ("detailed: {cells: [FA69]}", "no cell 'FA69'"),
        ("contact: {nose_factors: {FA70: 2}}", "no cell"),
        ("mesh: {divisions: 3}", "multiple of 2"),
        ("mesh: {divisions: 16, layer_mm: 20}", "over the limit"),
        ("format: 2", "format 2 is not known"),
    ],
)
def test_a_wrong_model_file_is_refused_with_its_line(tmp_path, text, cause):
    path = tmp_path / "wrong.yaml"
    path.write_text(f"name: wrong\n{text}\n")

    with pytest.raises(InputError, match=rf"wrong\.yaml, line 2: .*{cause}"):
        load_drawings(path)


def test_an_unknown_model_is_refused_with_the_presets(tmp_path):
    with pytest.raises(InputError, match="presets mock-up"):
        load_drawings("mockup-2")
    with pytest.raises(InputError, match=r"holds no model\.yaml"):
        load_drawings(tmp_path)


def test_the_mock_ups_sensor_set_is_not_put_on_another_basket(small):
    with pytest.raises(InputError, match="list the sensors for this one"):
        small.layout.positions_m("uniform-14")
