"""The main job on simulated recordings."""

import shutil

import h5py
import numpy as np
import pytest
from program import (
    ROW_COLUMN,
    WAVELENGTH,
    agreement,
    beamform,
    run,
    score,
    simulate,
    slow,
    table,
    vasculum,
)

LARGER = {
    "elements": 20,
    "pitch": 0.0002,
    "noise_db": 4,
    "frames": 200,
    "vessels": 6,
    "bubbles": 6,
    "seed": 4,
}
LARGER["region"] = [[-0.0018, 0.0018], [-0.0018, 0.0018], [0.003, 0.0065]]
LINEAR = {"probe": "linear", "elements": 64, "pitch": 0.0002, "noise_db": -5, "frames": 200}
LINEAR |= {"angles_deg": [[-4, 0], [0, 0], [4, 0]], "bubbles": 5, "tissue_scatterers": 400}
LINEAR["region"] = [[-0.003, 0.003], [0, 0], [0.004, 0.009]]


@pytest.mark.parametrize(
    "variant",
    [
        LARGER,
        LARGER | ROW_COLUMN,
        LARGER | {"rf": True},
        LARGER | {"focus": -0.008},
        LARGER | {"firings_per_angle": 10, "angles_deg": [[-2, 0], [2, 0]], "noise_db": 0},
        pytest.param(
            LARGER
            | {"center_frequency": 15e6, "pitch": 1.2e-4, "elements": 28, "frame_rate": 1000},
            marks=slow,
        ),
        LINEAR,
    ],
    ids=["matrix", "row-column", "rf", "diverging", "multiplexed", "15 MHz", "2D"],
)
def test_tracks_match_the_truth(variant, tmp_path):
    scene = simulate(tmp_path, **variant)
    figures = score(run(scene, tmp_path), scene)
    print(figures)
    assert figures["jaccard"] > 0.75  # the scene has bubbles that travel within a wavelength
    assert figures["rmse_wavelengths"] < 0.07
    assert figures["bias_wavelengths"] < 0.03
    assert figures["median_velocity_error"] < 0.03


@pytest.mark.sanitized
@pytest.mark.parametrize(
    "settings",
    [
        {"localize.method": "radial"},
        {"localize.method": "centroid"},
        {"beamform.compounding": "xdoppler"},
        {"beamform.compounding": "fmas"},
    ],
    ids=str,
)
def test_other_localizers_and_compoundings_find_most_bubbles(settings, row_column_scene, tmp_path):
    figures = score(run(row_column_scene, tmp_path, settings), row_column_scene)
    print(figures)
    assert figures["recall"] > 0.7
    assert figures["rmse_wavelengths"] < 0.1


@pytest.mark.parametrize(
    ("probe", "firing_rate"), [pytest.param({}, 2500, marks=slow), (ROW_COLUMN, 8000)]
)
def test_fast_axial_bubbles_survive_motion_between_firings(probe, firing_rate, tmp_path):
    fast = LARGER | probe | {"peak_speed": [0.03, 0.05], "vessels": 3, "bubbles": 4}
    frozen = simulate(tmp_path / "frozen", **fast)
    moving = simulate(tmp_path / "moving", **fast, firing_rate=firing_rate)
    alone = {"localize.refit": False}  # whose luck with two close pairs would swamp the difference
    still = score(run(frozen, frozen, alone), frozen)
    undone = score(run(moving, moving, alone), moving)
    plain = score(run(moving, tmp_path, alone | {"beamform.max_axial_speed_mm_s": 0}), moving)
    print(still, undone, plain, sep="\n")
    assert undone["recall"] > still["recall"] - 0.05
    assert undone["rmse_wavelengths"] < 1.25 * still["rmse_wavelengths"]
    assert plain["rmse_wavelengths"] > 1.1 * undone["rmse_wavelengths"]


@pytest.mark.sanitized
def test_ranks_agree_on_motion_between_firings(tmp_path):
    scene = simulate(tmp_path, firing_rate=2500, frames=45)
    shared = run(scene, tmp_path / "two", {"parallel.team_size": 2}, ranks=2)
    assert agreement(run(scene, tmp_path / "one"), shared) >= 0.999


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Three continuous ensembles on four blocks, and their result on one rank."""
    region = [[-0.001, 0.001], [-0.002, 0.002], [0.003, 0.005]]
    scene = simulate(tmp_path_factory.mktemp("study"), frames=150, region=region, bubbles=5)
    settings = {"clutter.ensemble_frames": 50, "grid.step_mm": [0.1, 0.03, 0.1]}
    return scene, settings, run(scene, scene, settings)


@pytest.mark.parametrize(("ranks", "team"), [(2, 1), (2, 2), (3, "auto"), (5, 2), (5, 5)])
def test_any_split_gives_the_same_answer(study, ranks, team, tmp_path):
    scene, settings, alone = study
    shared = run(scene, tmp_path, settings | {"parallel.team_size": team}, ranks=ranks)
    assert agreement(alone, shared) >= 0.999
    assert agreement(alone, shared, "tracks") >= 0.999
    assert np.array_equal(table(alone, "tracks")["track"], table(shared, "tracks")["track"])


def test_tracks_cross_ensembles(study):
    tracks = table(study[2], "tracks")
    assert set(tracks["track"][tracks["frame"] == 49]) & set(tracks["track"][tracks["frame"] == 50])


@pytest.mark.sanitized
def test_the_result_has_the_documented_layout(result):
    with h5py.File(result) as file:
        tracks, maps = table(result, "tracks"), file["maps"]
        density, speed, velocity = (maps[name][:] for name in ("density", "speed", "velocity"))
        origin, step = maps.attrs["origin"], maps.attrs["step"]
        assert file.attrs["format_version"] == 1
        assert "beamform.f_number: " in file.attrs["settings"]
        assert file["frames/time"][:] == pytest.approx(np.arange(96) / 500)
        assert file["frames/used"][:].all()
    assert step == pytest.approx([WAVELENGTH / 10] * 3)
    assert np.array_equal(
        np.lexsort([tracks["frame"], tracks["track"]]), range(len(tracks["frame"]))
    )
    voxels = tuple(np.round((tracks["position"] - origin) / step).astype(int).T[::-1])
    assert density[voxels].min() >= 1
    lone = density[voxels] == 1
    assert np.median(abs(velocity[voxels] - tracks["velocity"])[lone]) < 1e-4
    assert not speed[density == 0].any()
    assert result.stat().st_size < density.nbytes
    assert (result.parent / "report.html").read_text().count("data:image/png") >= 6


@pytest.mark.sanitized
def test_volumes_give_the_same_points_as_their_channel_data(scene, result, tmp_path):
    beamform(scene, tmp_path / "volumes.h5")
    (tmp_path / "config.yaml").write_text("input: {files: volumes.h5}")
    assert agreement(result, run(tmp_path, tmp_path)) >= 0.999


@pytest.mark.sanitized
@pytest.mark.parametrize("empty", [{"bubbles": 0}, {"bubbles": 0, "tissue_db": -300}])
def test_a_recording_without_bubbles_gives_an_empty_result(empty, tmp_path):
    result = run(simulate(tmp_path, **empty), tmp_path, ranks=2)
    assert table(result, "tracks")["position"].shape == (0, 3)
    assert not table(result, "maps")["density"].any()


def test_files_count_in_natural_order_and_join_only_when_continuous(scene, tmp_path):
    volumes = beamform(scene, tmp_path / "all.h5")
    for name, frames in (("IQ10.h5", volumes[48:]), ("IQ2.h5", volumes[:48])):
        with h5py.File(tmp_path / "all.h5") as whole, h5py.File(tmp_path / name, "w") as file:
            file["iq"] = frames
            file["iq"].attrs.update(whole["iq"].attrs)
    (tmp_path / "config.yaml").write_text("input: {files: IQ*.h5}")
    for continuous in (False, True):
        result = run(tmp_path, tmp_path, {"input.continuous": continuous})
        tracks = table(result, "tracks")
        before, after = (set(tracks["track"][tracks["frame"] == f]) for f in (47, 48))
        assert bool(before & after) == continuous
        assert score(result, scene)["recall"] > 0.7


def test_a_second_run_redoes_only_what_changed(scene, tmp_path):
    def reused(settings=None):
        done = vasculum("run", tmp_path / "config.yaml", "-o", tmp_path, settings=settings)
        return "reused the saved points" in done.stderr

    shutil.copytree(scene, tmp_path, dirs_exist_ok=True)
    assert not reused()
    assert reused({"track.min_points": 20, "map.step_um": 30})
    assert not reused({"clutter.rank": 5})
    simulate(tmp_path, seed=2)
    assert not reused({"clutter.rank": 5})


def test_file_names_stay_text_in_the_report(scene, tmp_path):
    name = "<b>{{counts}} é.uff"
    (tmp_path / name).symlink_to(scene / "channels.uff")
    run(scene, tmp_path, {"input.files": tmp_path / name})
    assert "&lt;b&gt;{{counts}} é.uff" in (tmp_path / "report.html").read_text()


def test_simulate_gives_the_same_recording_on_any_ranks(scene, tmp_path):
    simulate(tmp_path, ranks=3)
    ours, theirs = (table(f / "channels.uff", "channel_data/data") for f in (scene, tmp_path))
    assert np.array_equal(ours["real"], theirs["real"])


def test_a_lone_process_needs_no_temporary_folder(scene, tmp_path):
    """Jobs that run side by side would share Open MPI's, and delete it under one another."""
    (tmp_path / "file").touch()
    assert run(scene, tmp_path, env={"TMPDIR": str(tmp_path / "file/below")}).exists()
