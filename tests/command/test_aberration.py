"""Screens, bad channels and wrong sound speeds are found from the recording alone."""

import h5py
import numpy as np
import pytest
from program import RF, ROW_COLUMN, run, same_result, score, simulate, table

SCREENED = {"elements": 16, "aberration": 2.5e-8, "bubbles": 4, "seed": 2}
SCREENED["region"] = [[-0.0012, 0.0012], [-0.0012, 0.0012], [0.0055, 0.008]]


def attribute(result, name):
    with h5py.File(result) as file:
        return file["aberration"].attrs[name]


@pytest.mark.parametrize(
    ("changes", "method"),
    [pytest.param({}, "fk", marks=pytest.mark.sanitized), (RF, "das")],
)
def test_a_screen_is_undone(changes, method, tmp_path):
    scene = simulate(tmp_path, **SCREENED | changes)
    result = run(scene, tmp_path / "auto", {"beamform.method": method})
    delays = table(result, "aberration")["delay"].reshape(16, 16)
    assert delays.std() == pytest.approx(2.5e-8, rel=0.15)
    tilt = np.arange(16) - 7.5
    assert np.abs([delays.mean(), delays.mean(0) @ tilt, delays.mean(1) @ tilt]).max() < 1e-10
    assert attribute(result, "gain_db") > 2
    assert score(result, scene)["jaccard"] > 0.8
    assert "ns RMS are undone" in (tmp_path / "auto/report.html").read_text()
    plain = run(scene, tmp_path / "none", {"aberration.method": "none"})
    assert score(plain, scene)["jaccard"] < 0.5


def test_one_screen_serves_every_team_and_a_resumed_run(tmp_path):
    scene = simulate(tmp_path, **SCREENED, frames=192)
    short = {"clutter.ensemble_frames": 64}
    run(scene, tmp_path / "one", short)
    run(scene, tmp_path / "teams", short | {"parallel.team_size": 2}, ranks=4)
    run(scene, tmp_path / "resumed", short | {"select.ensembles": [1, 1]})
    run(scene, tmp_path / "resumed", short)
    assert same_result(tmp_path / "one", tmp_path / "teams")
    assert same_result(tmp_path / "one", tmp_path / "resumed")


def test_lines_get_the_part_of_a_screen_that_is_even_along_them(tmp_path):
    scene = simulate(tmp_path, **ROW_COLUMN, aberration=2e-8, bubbles=4)
    corrected = score(run(scene, tmp_path / "auto"), scene)["jaccard"]
    plain = score(run(scene, tmp_path / "none", {"aberration.method": "none"}), scene)["jaccard"]
    assert corrected > plain + 0.1


def test_a_clear_path_is_left_alone(result):
    screen = table(result, "aberration")
    assert not screen["delay"].any()
    assert (screen["weight"] == 1).all()


def test_a_wrong_sound_speed_is_told_and_not_taken_for_a_screen(tmp_path):
    result = run(simulate(tmp_path, elements=16, stated_sound_speed=1480), tmp_path)
    assert attribute(result, "sound_speed") == pytest.approx(1540, abs=15)
    assert not table(result, "aberration")["delay"].any()


def test_dead_and_noisy_channels_are_muted(tmp_path):
    scene = simulate(tmp_path, dead_channels=0.06, noisy_channels=0.06)
    with h5py.File(scene / "channels.uff") as file:
        samples = file["channel_data/data/real"][:]
    level, change = (np.std(x, axis=(0, 1, 3)) for x in (samples, np.diff(samples, 3, axis=0)))
    bad = (level < 0.1 * np.median(level)) | (change > 10 * np.median(change))
    result = run(scene, tmp_path)
    assert bad.sum() > 8
    assert np.array_equal(table(result, "aberration")["weight"] == 0, bad)
    assert score(result, scene)["jaccard"] > 0.85
