"""The GPU back end beside the CPU: emulated on the host, or a CUDA build named in $VASCULUM_GPU."""

import os
import re
import shutil
from pathlib import Path

import h5py
import numpy as np
import program
import pytest
from program import ROW_COLUMN, agreement, beamform, run, simulate, vasculum
from test_channel_formats import FORMATS

CPU_BUILD = program.PROGRAM
EMULATED = CPU_BUILD.with_name("vasculum_emulated")
GPU_BUILD = Path(os.environ.get("VASCULUM_GPU", EMULATED))
AUTO, CPU, CUDA = ({"device": name} for name in ("auto", "cpu", "cuda"))
WIDE = {"grid.x_mm": [-3, 3], "grid.step_mm": [0.13, 0.1, 0.09]}


@pytest.fixture
def gpu(monkeypatch):
    monkeypatch.setattr(program, "PROGRAM", GPU_BUILD)


@pytest.fixture
def emulated(monkeypatch):
    monkeypatch.setattr(program, "PROGRAM", EMULATED)


def volumes_error(scene, out, settings):
    """The largest difference, over the largest value."""
    expected = beamform(scene, out / "cpu.h5", settings | CPU)
    found = beamform(scene, out / "gpu.h5", settings | CUDA)
    error = np.abs(found - expected).max() / np.abs(expected).max()
    print("error", error)
    return error


@pytest.mark.parametrize(
    ("method", "changes", "settings"),
    [
        ("das", {}, {}),
        ("das", {}, {"beamform.window": "tukey", "beamform.matched_filter": False}),
        ("das", ROW_COLUMN, {}),
        ("das", {"focus": -0.006}, {}),
        ("das", {"firings_per_angle": 4}, {}),
        ("fk", {}, {}),
        ("fk", {"firings_per_angle": 4}, {}),
        ("fk", {"angles_deg": [[2, 0], [2, 0]]}, {"beamform.firing_weights": [1, -0.5]}),
        ("fk", {}, WIDE | {"beamform.window": "hann"}),
        ("two-stage", ROW_COLUMN, {}),
        ("two-stage", ROW_COLUMN, WIDE | {"beamform.window": "tukey"}),
    ],
)
def test_volumes_are_the_cpus(gpu, tmp_path, method, changes, settings):
    scene = simulate(tmp_path, frames=19, **changes)
    assert volumes_error(scene, tmp_path, settings | {"beamform.method": method}) < 1e-4


@pytest.mark.parametrize("name", FORMATS)
def test_every_stored_layout_gives_the_cpus_volumes(gpu, original, tmp_path, name):
    assert volumes_error(original.scene, tmp_path, FORMATS[name](tmp_path, original)) < 1e-4


@pytest.mark.parametrize("method", ["das", "fk"])
def test_a_linear_array_gives_the_cpus_volumes(gpu, shared, tmp_path, method):
    described = vasculum("info", shared / "data/PWI_disk.mat", "--config").stdout
    (tmp_path / "config.yaml").write_text(described)
    grid = {"x_mm": [-14, 14], "y_mm": [0, 0], "z_mm": [10, 36], "step_mm": 0.2}
    assert volumes_error(tmp_path, tmp_path, {"grid": grid, "beamform.method": method}) < 1e-4


@pytest.mark.parametrize("ranks", [1, 3])
def test_points_are_the_cpus(gpu, scene, result, tmp_path, ranks):
    found = run(scene, tmp_path, CUDA, ranks=ranks)
    assert agreement(found, result, wavelengths=0.01) > 0.98
    with h5py.File(found) as file:
        assert file.attrs["kernels"] == "cuda"


@pytest.mark.parametrize(
    ("changes", "settings"),
    [
        ({"firing_rate": 2500}, {"beamform.method": "fk"}),
        (ROW_COLUMN, {"beamform.compounding": "xdoppler"}),
    ],
)
def test_several_components_give_the_cpus_points(gpu, tmp_path, changes, settings):
    scene = simulate(tmp_path, **changes)
    settings |= {"localize.refit": False}  # it runs on the CPU, and magnifies the last bits
    expected = run(scene, tmp_path / "cpu", settings | CPU)
    found = run(scene, tmp_path / "gpu", settings | CUDA)
    assert agreement(found, expected, wavelengths=0.01) > 0.98


def test_volumes_as_input_give_the_cpus_points(gpu, scene, result, tmp_path):
    beamform(scene, tmp_path / "volumes.h5", CPU)
    found = run(scene, tmp_path, CUDA | {"input.files": [tmp_path / "volumes.h5"]})
    assert agreement(found, result, wavelengths=0.01) > 0.98


def test_a_bad_sample_gets_the_cpus_message(gpu, scene, tmp_path):
    shutil.copytree(scene, tmp_path, dirs_exist_ok=True)
    with h5py.File(tmp_path / "channels.uff", "r+") as file:
        file["channel_data/data/imag"][20, 1, 7, 3] = np.nan
    arguments = ("run", tmp_path / "config.yaml", "-o", tmp_path / "out")
    assert program.refusal(*arguments, settings=CUDA) == program.refusal(*arguments, settings=CPU)


@pytest.mark.sanitized
@pytest.mark.parametrize("blocks", [0, 1])
def test_blocks_without_room_stay_on_the_host(emulated, scene, result, tmp_path, blocks):
    found = run(scene, tmp_path, CUDA, env={"GPU_BLOCKS": str(1 + blocks)})  # one for the check
    assert agreement(found, result, wavelengths=0.01) > 0.98


@pytest.mark.parametrize(
    ("trouble", "cause"),
    [
        ({"GPU_FAILS_AT": "0"}, "no driver"),
        ({"GPU_BYTES": "3e6"}, "out of memory"),
        ({"GPU_SKIPS": "resample"}, "volumes differ"),
        *(
            ({"GPU_SKIPS": kernel}, "sites differ")
            for kernel in ("add_gram", "refit", "mean_power", "mark_sites")
        ),
    ],
)
def test_auto_goes_on_and_cuda_stops(emulated, scene, result, tmp_path, trouble, cause):
    arguments = ("run", scene / "config.yaml", "-o", tmp_path)
    stopped = vasculum(*arguments, settings=CUDA, env=trouble, status=1, ranks=2)
    assert len(re.findall(f"vasculum: device is cuda: .*{cause}", stopped.stderr)) == 1
    assert not list(tmp_path.rglob("*.h5"))
    done = vasculum(*arguments, settings=AUTO, env=trouble)
    assert re.search(f"device: cpu, as .*{cause}", done.stdout + done.stderr)
    assert agreement(tmp_path / "result.h5", result, wavelengths=1e-9) == 1


@pytest.mark.parametrize(("command", "launches"), [("run", 200), ("run", 700), ("beamform", 200)])
def test_a_gpu_that_fails_later_leaves_no_result(emulated, scene, tmp_path, command, launches):
    arguments = (command, scene / "config.yaml", "-o", tmp_path / "out")
    env, settings = {"GPU_FAILS_AT": str(launches)}, AUTO | {"beamform.method": "fk"}
    done = vasculum(*arguments, settings=settings, env=env, status=1)
    assert "fell off the bus" in done.stderr
    assert all("calibration" in path.name for path in tmp_path.rglob("*") if path.is_file())


def test_auto_gives_the_cpus_points(scene, result, tmp_path):
    assert agreement(result, run(scene, tmp_path, AUTO), wavelengths=0.01) > 0.98


def test_a_build_without_cuda_says_so(scene, tmp_path):
    message = program.refusal("run", scene / "config.yaml", "-o", tmp_path, settings=CUDA)
    assert "VASCULUM_CUDA" in message
