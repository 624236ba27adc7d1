import zipfile
from dataclasses import dataclass

import numpy as np
import pytest

from harness import Finding, analyze, run


@dataclass
class SeesNothing:
    def assess(self, baseline, inspection):
        return Finding(damaged=False)


def named(trial):
    return {(problem.kind, problem.channel) for problem in trial.problems}


def test_every_bad_cable_is_named_and_no_detector_is_asked():
    trials = {t.case: t for t in run("bad-cables", detector=SeesNothing()).trials}

    assert {case: named(trial) for case, trial in trials.items()} == {
        "sound cables, assemblies missing": set(),
        "unplugged": {("unplugged", "S3")},
        "clipping": {("clipping", "S1")},
        "reversed force": {("reversed", "force")},
        "swapped": {("swapped", "S1"), ("swapped", "S3")},
        "loose mount": {("loose_mount", "S4")},
        "mains hum": {("mains_hum", "S5")},
        "dropout": {("dropout", "S2")},
        "rattling stinger": {("rattling_stinger", "force")},
        "wrong sensitivity in the baseline": {("gain", "S2")},
    }
    assert not any(trial.findings for trial in trials.values() if trial.problems)


def test_bad_cables_passes_as_shipped(cli, tmp_path):
    assert cli("run", "bad-cables", "--out", tmp_path / "out").status == 0


def test_a_cable_pulled_during_a_measurement_is_called_unplugged(tmp_path):
    scenario = tmp_path / "pulled.yaml"
    scenario.write_text(
        "name: pulled\nsensors: [FA5, FA30]\nmeasurement: {duration_s: 4, repeats: 1}\n"
        "cases: [{name: a, faults: [{kind: unplugged, channel: S2, start_s: 3}]}]"
    )

    [trial] = run(scenario, detector=SeesNothing()).trials

    assert (trial.outcome, named(trial)) == ("invalid", {("unplugged", "S2")})


def test_another_labs_beam_is_valid_healthy_or_damaged(shared_data, tmp_path):
    for name in ("Beam_healthy", "Beam_damage_8.87"):
        with zipfile.ZipFile(shared_data / "beam" / f"{name}.zip") as archive:
            archive.extractall(tmp_path)
    files = sorted(tmp_path.glob("Beam_healthy/*.txt"))
    damaged = sorted(tmp_path.glob("Beam_damage*/*.txt"))

    result = analyze(files[:20], files[20:] + damaged[:10], each=True, detector=SeesNothing())

    assert [trial.outcome for trial in result.trials] == ["pass"] * 30


@pytest.mark.parametrize(
    ("spoil", "kind"),
    [
        (lambda response: response, None),
        (np.zeros_like, "unplugged"),
        (lambda response: np.random.default_rng(0).normal(0, 0.01, len(response)), "unplugged"),
        (lambda response: response.clip(-300, 300), "clipping"),
        (np.negative, "reversed"),
        (
            lambda response: np.where(np.arange(len(response)) == 900, np.nan, response),
            "non_finite",
        ),
        (lambda response: response * (np.arange(len(response)) // 1000 != 4), "dropout"),
    ],
)
def test_a_spoiled_channel_in_another_labs_hammer_test(shared_data, tmp_path, spoil, kind):
    *baseline, last = sorted((shared_data / "hammer").glob("*.npy"))
    record = np.load(last)
    record[2] = spoil(record[2])
    np.save(tmp_path / "hit.npy", record)

    [trial] = analyze(baseline, tmp_path / "hit.npy", force="1", detector=SeesNothing()).trials

    assert [(p.kind, p.channel) for p in trial.problems[:1]] == ([(kind, "ch2")] if kind else [])
