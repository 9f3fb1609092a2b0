"""Points go back to where their tissue was, and only where tissue shows that they should."""

import h5py
import numpy as np
import pytest
from program import WAVELENGTH, agreement, run, same_result, score, simulate, table

ROOMY = {"region": [[-0.0016, 0.0016], [-0.0016, 0.0016], [0.003, 0.006]], "elements": 14}
ROOMY |= {"tissue_scatterers": 300, "frames": 80}
BREATH = np.array([0.4, -0.3, 0.866]) * WAVELENGTH


@pytest.fixture(scope="module")
def still(tmp_path_factory):
    return simulate(tmp_path_factory.mktemp("still"), **ROOMY)


def run_after(first, second, out, ranks=1):
    files = [first / "channels.uff", second / "channels.uff"]
    return run(first, out, {"input.files": files}, ranks=ranks)


@pytest.mark.parametrize("wavelengths", [[0.3, -0.2, 0.45], [-1.2, 0.8, 1.4]])
def test_a_shifted_file_lands_on_the_first(wavelengths, still, tmp_path):
    shift = np.array(wavelengths) * WAVELENGTH
    result = run_after(still, simulate(tmp_path, **ROOMY, shift=list(shift)), tmp_path)
    saved = table(result, "motion")["shift"]
    assert np.abs(saved[80:].mean(0) - saved[:80].mean(0) - shift).max() < 0.03 * WAVELENGTH
    tracks = table(result, "tracks")
    first = tracks["frame"] < 80
    misses = []
    for frame, position in zip(tracks["frame"][~first], tracks["position"][~first], strict=True):
        near = position - tracks["position"][tracks["frame"] == frame - 80]
        misses += list(near[np.linalg.norm(near, axis=1) < WAVELENGTH / 4])
    low, high = np.array(ROOMY["region"]).T + np.array([[WAVELENGTH], [-WAVELENGTH]])
    moved = tracks["position"][first] + shift
    assert len(misses) > 0.9 * ((moved > low) & (moved < high)).all(1).sum() > 50
    assert np.linalg.norm(np.mean(misses, axis=0)) < 0.03 * WAVELENGTH


def test_drift_is_found_from_the_vessels_alone(tmp_path):
    shift = np.array([1.1, -0.6, 0.4]) * WAVELENGTH
    busy = {"tissue_scatterers": 0, "vessels": 6, "bubbles": 12, "frames": 320}
    scene = simulate(tmp_path / "1", **ROOMY | busy)
    moved = simulate(tmp_path / "2", **ROOMY | busy, shift=list(shift))
    settings = {"input.files": [scene / "channels.uff", moved / "channels.uff"]}
    settings |= {"motion.method": "vessels", "clutter.ensemble_frames": 160}
    saved = table(run(scene, tmp_path, settings), "motion")["shift"][::160]
    assert np.abs(saved - np.outer([0, 0, 1, 1], shift)).max() < 0.1 * WAVELENGTH


def test_other_tissue_is_not_taken_for_a_shift(still, tmp_path):
    motion = table(run_after(still, simulate(tmp_path, **ROOMY, seed=9), tmp_path), "motion")
    assert motion["registered"][:80].all()
    assert not motion["registered"][80:].any()
    assert not motion["corrected"].any()


@pytest.mark.sanitized
def test_breathing_is_followed_on_any_number_of_ranks(tmp_path):
    turn = [1.0, -1.5, 2.0]
    scene = simulate(
        tmp_path, **ROOMY, breathing=list(BREATH), breathing_turn_deg=turn, breathing_rate=4
    )
    result = run(scene, tmp_path / "one")
    motion, breath = table(result, "motion"), np.sin(np.pi * 4 * np.arange(80) / 500) ** 4
    misses = motion["shift"] - np.outer(breath, BREATH)
    assert np.sqrt((misses**2).sum(1).mean()) < 0.05 * WAVELENGTH
    assert np.degrees(motion["rotation"][62]) == pytest.approx(turn, abs=0.5)
    assert score(result, scene)["recall"] > 0.6
    assert "80 frames corrected and 0 left out" in (tmp_path / "one/report.html").read_text()
    run(scene, tmp_path / "three", ranks=3)
    assert same_result(tmp_path / "one", tmp_path / "three")


def test_frames_that_move_too_far_are_left_out(tmp_path):
    scene = simulate(tmp_path, **ROOMY, breathing=list(BREATH), breathing_rate=6.25)
    result = run(scene, tmp_path, {"motion.max_wavelengths": 0.5})
    used = table(result, "frames")["used"].astype(bool)
    assert not used[35:46].any()
    assert used[:25].all()
    assert used[table(result, "localizations")["frame"]].all()
    assert f"and {(~used).sum()} left out" in (tmp_path / "report.html").read_text()
    assert "Many frames left out" in (tmp_path / "report.html").read_text()


def test_a_faint_heartbeat_is_left_alone(scene, result, tmp_path):
    assert agreement(result, run(scene, tmp_path, {"motion.method": "none"}), wavelengths=1e-9) == 1


def test_bubbles_alone_are_not_taken_for_tissue(tmp_path):
    bare = {"tissue_scatterers": 0, "noise_db": -40, "vessels": 1, "bubbles": 8}
    with h5py.File(run(simulate(tmp_path, **ROOMY | bare), tmp_path)) as file:
        assert len(file["tracks/frame"]) > 50
        assert not file["motion/corrected"][:].any()
