"""Screens, bad channels and wrong sound speeds are found from the recording alone."""

import re

import h5py
import numpy as np
import pytest
from program import RF, ROW_COLUMN, WAVELENGTH, run, same_result, score, simulate, table, vasculum
from scipy.spatial import KDTree

SCREENED = {"elements": 16, "aberration": 2.5e-8, "bubbles": 4, "seed": 2}
SCREENED["region"] = [[-0.0012, 0.0012], [-0.0012, 0.0012], [0.0055, 0.008]]


def distortion(result, scene):
    """The tracks' median miss in wavelengths, but for the shift that a screen's tilt gives all."""
    found, true = (
        np.column_stack([rows["position"] / WAVELENGTH, 1000 * rows["frame"]])
        for rows in (table(result, "tracks"), table(scene / "truth.h5", "/"))
    )
    misses = found - true[KDTree(true).query(found)[1]]
    return np.median(np.linalg.norm(misses - np.median(misses, axis=0), axis=1))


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


def test_lines_get_a_screen_that_varies_along_them(tmp_path):
    scene = simulate(tmp_path, **ROW_COLUMN, aberration=2e-8, bubbles=4)
    by_region = score(run(scene, tmp_path / "auto"), scene)["jaccard"]
    by_line = score(run(scene, tmp_path / "one", {"aberration.method": "bubbles"}), scene)[
        "jaccard"
    ]
    assert by_region > by_line + 0.5


def test_a_screen_below_the_probe_is_found_at_its_depth_on_any_ranks(tmp_path):
    scene = simulate(tmp_path, aberration=3e-8, screen_depth=0.0015, bubbles=4, frames=128)
    short = {"clutter.ensemble_frames": 64}
    command = ("run", scene / "config.yaml", "-o", tmp_path / "resumed")
    said = vasculum(*command, settings=short | {"select.ensembles": [0, 0]}).stderr
    assert float(re.search(r"sheet (\S+) mm", said)[1]) == pytest.approx(1.5, abs=0.4)
    vasculum(*command, settings=short)
    result = run(scene, tmp_path / "team", short | {"parallel.team_size": 2}, ranks=2)
    assert same_result(tmp_path / "team", tmp_path / "resumed")
    one_screen = run(scene, tmp_path / "one", short | {"aberration.method": "bubbles"})
    assert distortion(result, scene) < min(0.15, 0.6 * distortion(one_screen, scene))


def test_weights_follow_an_uneven_skull(tmp_path):
    scene = simulate(tmp_path, amplitude_screen_db=6)
    with h5py.File(scene / "channels.uff") as file:
        level = np.std(file["channel_data/data/real"][0], axis=(0, 2))
    result = run(scene, tmp_path)
    assert np.corrcoef(np.log(table(result, "aberration")["weight"]), np.log(level))[0, 1] > 0.8
    assert attribute(result, "gain_db") > 0.4


def test_ensembles_with_too_few_bubbles_find_the_screen_together(tmp_path):
    scene = simulate(tmp_path, **SCREENED | {"bubbles": 1.5}, frames=48, tissue_db=-300)
    chosen = {"clutter": {"ensemble_frames": 12, "rank": 0}}
    result = run(scene, tmp_path, chosen)
    found, truth = table(result, "localizations"), table(scene / "truth.h5", "/")
    offsets = found["position"][:, None] - truth["position"]
    near = np.linalg.norm(offsets, axis=2) < WAVELENGTH / 4
    right = (near & (found["frame"][:, None] == truth["frame"])).any(axis=1)
    assert right[found["frame"] < 12].mean() < 0.6
    assert right[found["frame"] >= 36].mean() > 0.9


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
