"""The localizers, the refit and the thresholds, on simulated recordings."""

import json

import h5py
import numpy as np
import pytest
from program import ROOT, agreement, refusal, run, score, simulate, table, vasculum


@pytest.fixture(scope="module")
def crowded(tmp_path_factory):
    return simulate(tmp_path_factory.mktemp("crowded"), bubbles=14, frames=160, noise_db=-5, seed=2)


@pytest.mark.parametrize("method", ["fit", "network"])
def test_the_refit_finds_merged_bubbles(method, crowded, tmp_path):
    settings = {"localize.method": method}
    alone = score(run(crowded, tmp_path, settings | {"localize.refit": False}), crowded)
    refitted = score(run(crowded, tmp_path, settings), crowded)
    print(alone, refitted)
    assert 1 - refitted["jaccard"] < 0.7 * (1 - alone["jaccard"])
    assert refitted["rmse_wavelengths"] < alone["rmse_wavelengths"]


def test_either_sign_of_the_doppler_phase_serves(crowded, tmp_path):
    vasculum("beamform", crowded / "config.yaml", "-o", tmp_path / "v.h5")
    settings = {"input.files": tmp_path / "v.h5"}
    result = run(crowded, tmp_path / "as made", settings)
    with h5py.File(tmp_path / "v.h5", "r+") as file:
        file["iq"][:] = file["iq"][:].conj()
    mirrored = run(crowded, tmp_path / "mirrored", settings)
    assert agreement(result, mirrored, wavelengths=0.05) > 0.95


@pytest.mark.sanitized
@pytest.mark.parametrize(
    "settings",
    [
        {"method": "network"},
        {"method": "gaussian"},
        {"method": "correlation"},
        {"method": "radial", "denoise": True},
        {"method": "radial", "doppler_bands": 3},
        {"follow_density": True},
    ],
    ids=str,
)
def test_every_option_finds_most_bubbles(settings, scene, tmp_path):
    figures = score(run(scene, tmp_path, {"localize": settings}), scene)
    print(figures)
    assert figures["jaccard"] > 0.7
    assert figures["rmse_wavelengths"] < 0.1


@pytest.mark.parametrize(
    "settings", [{"method": "network"}, {"doppler_bands": 2, "follow_density": True}], ids=str
)
def test_ranks_agree(settings, scene, tmp_path):
    alone = run(scene, tmp_path / "1", {"localize": settings})
    assert agreement(alone, run(scene, tmp_path / "3", {"localize": settings}, ranks=3)) == 1


@pytest.fixture(scope="module")
def noise(tmp_path_factory):
    return simulate(tmp_path_factory.mktemp("noise"), bubbles=0, frames=300)


@pytest.mark.parametrize("method", ["fit", "network"])
def test_noise_alone_gives_no_tracks(method, noise, tmp_path):
    result = run(noise, tmp_path, {"localize.method": method})
    assert len(table(result, "tracks")["frame"]) == 0


def test_false_alarms_follow_the_stated_rate(noise, tmp_path):
    voxels, psf_voxels = 300 * 22 * 22 * 23, (2 * np.pi) ** 1.5 * 1.5 * 1.5 * 1.2
    for rate in (300, 3000):
        result = run(noise, tmp_path, {"localize": {"method": "centroid", "false_alarms": rate}})
        share = len(table(result, "localizations")["frame"]) / (rate / 1e6 * voxels / psf_voxels)
        print(share)
        assert 0.1 < share < 1  # the rate is for peaks between the voxels too


def test_untidy_bubbles_are_linked_rightly_and_scored_by_speed(tmp_path):
    small = {"elements": 16, "frames": 200, "bubbles": 10, "vessels": 12}
    small["region"] = [[-0.0015, 0.0015], [-0.0015, 0.0015], [0.004, 0.007]]
    vasculum("simulate", ROOT / "configs/scenes/untidy.yaml", "-o", tmp_path, settings=small)
    figures = score(run(tmp_path, tmp_path), tmp_path)
    print(json.dumps(figures))
    assert figures["link_precision"] > 0.95
    assert figures["precision"] > 0.85
    fast = [c for c in figures["by_speed"] if c["from_mm_s"] >= 10]
    assert len(fast) >= 3
    assert all(abs(c["speed_error"]) < 0.03 for c in fast)


def test_options_that_do_not_go_together_are_refused(scene, row_column_scene):
    def reason(folder, settings):
        return refusal("run", folder / "config.yaml", "--dry-run", settings=settings)

    assert "localize.denoise" in reason(scene, {"localize": {"method": "network", "denoise": True}})
    for key, value in {"localize.method": "network", "localize.doppler_bands": 2}.items():
        assert key in reason(row_column_scene, {"beamform.compounding": "fmas", key: value})
