"""Each fault ends every rank with status 2 and one message, and leaves no result."""

import shutil

import h5py
import numpy as np
import pytest
from program import refusal


def missing(path):
    path.unlink()


def truncated(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def text(path):
    path.write_text("not a recording")


def short_of_a_channel(path):
    with h5py.File(path, "r+") as file:
        for part in ("real", "imag"):
            name = f"channel_data/data/{part}"
            samples = file[name][:, :, 1:]
            del file[name]
            file[name] = samples


def with_a_nan(path):
    with h5py.File(path, "r+") as file:
        file["channel_data/data/imag"][90, 3, 7, 20] = np.nan


def in_millimetres(path):
    with h5py.File(path, "r+") as file:
        file["channel_data/probe/geometry"][:] *= 1000


def expect_refusal(folder, out, cause, ranks, settings=None):
    for command, target in (("run", out), ("beamform", out / "volumes.h5")):
        config = folder / "config.yaml"
        assert cause in refusal(command, config, "-o", target, settings=settings, ranks=ranks)
        assert not [path for path in out.rglob("*") if path.is_file()]


@pytest.mark.parametrize("ranks", [pytest.param(1, marks=pytest.mark.sanitized), 3])
@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (missing, "no such file"),
        (truncated, "channels.uff: not a whole HDF5 file"),
        (text, "channels.uff: "),
        (short_of_a_channel, "data has 143 channels"),
        (with_a_nan, "sample 20 of frame 90, wave 3, channel 7 is NaN"),
        (in_millimetres, "SI units"),
    ],
)
def test_a_damaged_recording(damage, cause, ranks, scene, tmp_path):
    copy = shutil.copytree(scene, tmp_path / "scene")
    damage(copy / "channels.uff")
    expect_refusal(copy, tmp_path / "out", cause, ranks)


@pytest.mark.parametrize("ranks", [pytest.param(1, marks=pytest.mark.sanitized), 2])
@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"beamform.fnumber": 1}, "did you mean beamform.f_number?"),
        ({"beamform.f_number": "7,8"}, "beamform.f_number is '7,8'"),
        ({"grid.z_mm": [30, 40]}, "outside the recorded depth"),
        ({"grid.x_mm": [30, 40]}, "out of sight"),
        ({"grid.step_mm": 0.0005}, "GB of memory"),
        ({"grid.step_mm": 0.0001}, "too many for memory"),
        ({"input.frame_rate_hz": "auto"}, "input.frame_rate_hz is needed"),
        ({"input.firing_rate_hz": 600}, "too low to fit 5 firings"),
        ({"beamform.max_axial_speed_mm_s": 50}, "needs input.firing_rate_hz"),
    ],
    ids=str,
)
def test_a_bad_setting(settings, cause, ranks, scene, tmp_path):
    expect_refusal(scene, tmp_path, cause, ranks, settings)


def test_a_bad_file_among_many_is_named_before_any_work(scene, tmp_path):
    for index in range(400):
        (tmp_path / f"{index}.uff").symlink_to(scene / "channels.uff")
    (tmp_path / "317.uff").unlink()
    truncated(shutil.copy(scene / "channels.uff", tmp_path / "317.uff"))
    expect_refusal(scene, tmp_path / "out", "317.uff", 2, {"input.files": tmp_path / "*.uff"})


def test_beamform_does_not_overwrite_its_input(scene):
    assert "is an input" in refusal("beamform", scene / "config.yaml", "-o", scene / "channels.uff")


@pytest.mark.sanitized
@pytest.mark.parametrize(
    ("arguments", "cause"),
    [([], "name a command"), (["rnu"], "not a command"), (["run", "a.yaml"], "-o is missing")],
)
def test_bad_usage(arguments, cause):
    assert cause in refusal(*arguments)
