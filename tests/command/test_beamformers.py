"""The fast methods against delay-and-sum and against geometry."""

import itertools

import echoes
import numpy as np
import pytest
from program import WAVELENGTH, beamform, correlation, refusal, simulate, vasculum

TILTS = [(0, 0), (-4, 0), (4, 2), (0, -4)]
CROSSED = [(a, 0) for a in (-6, -2, 2, 6)] + [(0, a) for a in (-6, -2, 2, 6)]
GRID = {"x_mm": [-2.43, 2.3], "y_mm": [-2.1, 2.5], "z_mm": [4.2, 8], "step_mm": [0.09, 0.11, 0.05]}
POINTS = [*itertools.product([-2.07, 1.93], [-1.71, 2.12], [4.53, 7.71]), (0.11, -0.23, 6.02)]
PROBES = {
    "coarse matrix with dead rows": ("fk", echoes.matrix(24, 3e-4, dead_rows=True), TILTS),
    "fine matrix": ("fk", echoes.matrix(40, 1.3e-4), TILTS[:1]),
    "long lines": ("two-stage", echoes.row_column(40, 2e-4), CROSSED),
    "lines shorter than the grid": ("two-stage", echoes.row_column(18, 2e-4), CROSSED),
}


def record(folder, geometry, waves, points):
    frames = [echoes.echo(geometry, waves, np.array(point) * 1e-3) for point in points]
    return echoes.save(folder, geometry, waves, frames, GRID)


@pytest.mark.sanitized
@pytest.mark.parametrize("probe", PROBES)
def test_a_point_lands_where_das_puts_it_at_every_corner(probe, tmp_path):
    method, geometry, waves = PROBES[probe]
    scene = record(tmp_path, geometry, waves, POINTS)
    das = beamform(scene, tmp_path / "das.h5", {"beamform.method": "das"})
    fast = beamform(scene, tmp_path / "fast.h5", {"beamform.method": method})
    for point, plain, volume in zip(POINTS, das, fast, strict=True):
        found = echoes.peak(volume, GRID)
        apart = np.linalg.norm(found - echoes.peak(plain, GRID)) * 1e-3 / WAVELENGTH
        error = np.linalg.norm(found - point) * 1e-3 / WAVELENGTH
        if "coarse" in probe:  # das itself jumps as whole rows enter its aperture: ask the truth
            assert error < 0.04
        else:
            assert apart < 0.02
            assert error < 0.1
        assert correlation(plain, volume) > 0.96


@pytest.mark.parametrize("probe", ["coarse matrix with dead rows", "long lines"])
@pytest.mark.parametrize("window", ["tukey", "hann"])
def test_windows_and_f_numbers_mean_the_same_in_every_method(probe, window, tmp_path):
    method, geometry, waves = PROBES[probe]
    scene = record(tmp_path, geometry, waves, POINTS[-2:])
    settings = {"beamform": {"window": window, "f_number": 1.4, "matched_filter": False}}
    das = beamform(scene, tmp_path / "das.h5", settings | {"beamform.method": "das"})
    fast = beamform(scene, tmp_path / "fast.h5", settings | {"beamform.method": method})
    assert correlation(das, fast) > 0.98
    assert abs(fast).max() / abs(das).max() == pytest.approx(1, abs=0.15)


def test_echoes_outside_the_grid_do_not_wrap_into_it(tmp_path):
    _, geometry, waves = PROBES["coarse matrix with dead rows"]
    outside = [
        (0, 0, 2.2),
        (0.5, 0, 3.2),
        (0, 0, 9),
        (1, -1, 12),
        (5, 0, 6),
        (-6, 6, 5),
        (0, -8, 6),
    ]
    scene = record(tmp_path, geometry, waves, [POINTS[-1], *outside])
    das = abs(beamform(scene, tmp_path / "das.h5", {"beamform.method": "das"}))
    fk = abs(beamform(scene, tmp_path / "fk.h5", {"beamform.method": "fk"}))
    ghosts = (fk - das)[1:].max(axis=(1, 2, 3)) / das[0].max()
    assert ghosts.max() < 0.02


def test_a_dead_element_is_a_zero_in_the_lattice(tmp_path):
    geometry = np.delete(echoes.matrix(16, 3e-4), [0, 17, 100, 101, 128], axis=1)
    scene = record(tmp_path, geometry, TILTS, POINTS[-1:])
    das = beamform(scene, tmp_path / "das.h5", {"beamform.method": "das"})
    assert correlation(das, beamform(scene, tmp_path / "fk.h5", {"beamform.method": "fk"})) > 0.98


@pytest.mark.parametrize("method", ["das", "fk", "two-stage"])
def test_every_instruction_set_and_rank_count_gives_the_same_volumes(method, tmp_path):
    _, geometry, waves = PROBES["long lines"] if method == "two-stage" else PROBES["fine matrix"]
    scene = record(tmp_path, geometry, waves, [*POINTS, *POINTS[:2]])
    settings = {"beamform.method": method, "grid.step_mm": 0.2}
    best = beamform(scene, tmp_path / "best.h5", settings)
    assert np.array_equal(best, beamform(scene, tmp_path / "three.h5", settings, ranks=3))
    for kernels in ("avx2", "baseline"):
        other = beamform(scene, tmp_path / "other.h5", settings, env={"VASCULUM_KERNELS": kernels})
        assert np.linalg.norm(other - best) < 1e-3 * np.linalg.norm(best)


@pytest.mark.sanitized
@pytest.mark.parametrize("firings", [4, 10, 16])
def test_multiplexed_firings_add_up_in_every_method(firings, tmp_path):
    quiet = {"elements": 16, "frames": 3, "noise_db": -200, "angles_deg": [[0, 0], [3, 0]]}
    scene = simulate(tmp_path / "panels", firings_per_angle=firings, **quiet)
    das = beamform(scene, tmp_path / "das.h5", {"beamform.method": "das"})
    assert correlation(das, beamform(scene, tmp_path / "fk.h5", {"beamform.method": "fk"})) > 0.97
    if firings == 16:
        whole = beamform(simulate(tmp_path / "whole", **quiet), tmp_path / "whole.h5")
        assert correlation(das, whole) > 0.97


@pytest.mark.parametrize(
    ("weights", "amplitudes"), [([1, 1], [1, -1]), ([-1, 1, -1], [0.5, 1, 0.5])]
)
def test_firing_weights_cancel_linear_echoes_and_keep_the_rest(weights, amplitudes, tmp_path):
    geometry = echoes.matrix(12, 3e-4)
    tissue, bubble = (echoes.echo(geometry, TILTS, np.array(p) * 1e-3) for p in POINTS[-2:])
    fired = np.stack([100 * a * tissue + a * a * bubble for a in amplitudes], 1)
    waves = [angles for angles in TILTS for _ in weights]
    scene = echoes.save(tmp_path / "a", geometry, waves, [np.concatenate(fired)], GRID)
    alone = echoes.save(tmp_path / "b", geometry, TILTS, [bubble], GRID)
    volume = beamform(scene, tmp_path / "a.h5", {"beamform.firing_weights": weights})
    assert correlation(volume, beamform(alone, tmp_path / "b.h5")) > 0.999


def test_auto_names_its_choice(scene, row_column_scene, tmp_path):
    def said(folder):
        return vasculum("run", folder / "config.yaml", "--dry-run").stderr

    assert "beamformer: two-stage" in said(row_column_scene)
    assert "beamformer: fk" in said(simulate(tmp_path / "large", elements=32, frames=1))
    assert "beamformer: das" in said(simulate(tmp_path / "diverging", focus=-0.005, frames=1))


def test_a_method_that_cannot_serve_says_why(scene, row_column_scene, tmp_path):
    def reason(folder, settings):
        return refusal("beamform", folder / "config.yaml", "-o", tmp_path / "v", settings=settings)

    diverging = simulate(tmp_path / "diverging", focus=-0.005, frames=1)
    assert "row-column" in reason(row_column_scene, {"beamform.method": "fk"})
    assert "long lines" in reason(scene, {"beamform.method": "two-stage"})
    assert "plane" in reason(diverging, {"beamform.method": "fk"})
    assert "row-column" in reason(scene, {"beamform.compounding": "fmas"})
    assert "clutter filter" in reason(row_column_scene, {"beamform.compounding": "xdoppler"})
    assert "must divide" in reason(scene, {"beamform.firing_weights": [1, 1]})
