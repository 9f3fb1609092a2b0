"""Files from a scanner, from Field II and from MATLAB itself, against their published values."""

import h5py
import numpy as np
import pytest
from program import beamform, refusal, vasculum


def test_the_spinning_disk(shared, tmp_path):
    path = shared / "data/PWI_disk.mat"
    (tmp_path / "config.yaml").write_text(vasculum("info", path, "--config").stdout)
    grid = {"x_mm": [-14, 14], "y_mm": [0, 0], "z_mm": [10, 36], "step_mm": 0.1}
    iq = beamform(tmp_path, tmp_path / "v.h5", {"grid": grid, "beamform.f_number": 1.5})[:, :, 0]
    z, x = np.mgrid[100:361, -140:141] / 10
    moving = (abs(np.diff(iq, axis=0)) ** 2).mean(0)
    inside = moving > 0.1 * np.percentile(moving, 80)
    assert [x[inside].mean(), z[inside].mean()] == pytest.approx([-0.8, 22.6], abs=0.4)
    lag = (iq[1:] * iq[:-1].conj()).sum(0)
    away_mm_s = -np.angle(lag) * 1e4 * 0.296 / (4 * np.pi)
    core = np.hypot(x + 0.8, z - 22.6) < 7
    slope, intercept = np.polyfit(x[core], away_mm_s[core], 1)
    print(x[inside].mean(), z[inside].mean(), slope, intercept / slope)
    assert slope == pytest.approx(62, abs=2)
    assert intercept / slope == pytest.approx(0.8, abs=0.2)


def field_ii(shared, folder, shots):
    (folder / "config.yaml").write_text(
        f"""
        input:
          files: {shared}/data/rf_dataset.hdf5
          variable: {[f"data/rf_data/frame_1/shot_{n}" for n in shots]}
          angles_deg: {[[12 * (n - 2), 0] for n in shots]}
          axes: [channel, sample]
          frame_rate_hz: 1
          center_frequency_mhz: 5.2083
          sampling_frequency_mhz: 20
          time_zero: origin
          first_sample_us: -3.87
        probe: {{kind: linear, elements: 192, pitch_mm: 0.23}}
        grid: {{x_mm: [-0.3, 0.3], y_mm: [0, 0], z_mm: [10, 35], step_mm: [0.02, 1, 0.002]}}
        """
    )


@pytest.mark.parametrize("shots", [[1], [2], [3], [1, 2, 3]])
def test_field_ii_scatterers(shots, shared, tmp_path):
    field_ii(shared, tmp_path, shots)
    image = abs(
        beamform(
            tmp_path, tmp_path / "v.h5", {"beamform": {"f_number": 1.5, "matched_filter": False}}
        )[0, :, 0]
    )
    with h5py.File(tmp_path / "v.h5") as file:
        z = 10 + 0.002 * np.arange(file["iq"].shape[1])
    for depth in (10.349, 22.176, 34.003):
        near = image * (abs(z - depth) < 0.3)[:, None]
        row, column = np.unravel_index(near.argmax(), near.shape)
        print(z[row] - depth, column)
        assert z[row] == pytest.approx(depth, abs=0.015)
        assert abs(column - 15) <= 1


@pytest.mark.sanitized
def test_matlabs_own_files_without_samples_are_refused(shared):
    for path in (shared / "data/mat").iterdir():
        assert "no array of samples" in refusal("info", path)
