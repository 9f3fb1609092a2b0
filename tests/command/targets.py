"""A phantom of wires, cysts and speckle for a linear probe, made by PyMUST."""

import h5py
import numpy as np
import pymust
import yaml

FREQUENCY = 5.208e6
LAMBDA = 1540 / FREQUENCY


def echoes(folder, places, strengths, elements, region, angles_deg=(0,), noise_db=-40):
    """Writes the RF and its config.yaml. `places` are (x, z), and the region is in metres."""
    probe = pymust.utils.Param()
    probe.fc, probe.fs, probe.bandwidth, probe.c = FREQUENCY, 4 * FREQUENCY, 67, 1540
    probe.Nelements, probe.pitch, probe.width, probe.radius = elements, 0.3e-3, 0.27e-3, np.inf
    options = pymust.utils.Options()
    options.dBThresh, options.ParPool = -50, False
    waves = [
        pymust.simus(*places.T, strengths, pymust.txdelay(probe, np.radians(a)), probe, options)[0]
        for a in angles_deg
    ]
    length = min(map(len, waves))
    rf = np.array([wave[:length] for wave in waves], "f4")
    rf += np.random.default_rng(0).normal(size=rf.shape) * rf.std() * 10 ** (noise_db / 20)
    folder.mkdir(exist_ok=True)
    with h5py.File(folder / "rf.h5", "w") as file:
        file["rf"] = rf / rf.std()
    x_mm, z_mm = (np.array(region) * 1e3).tolist()
    config = {
        "input": {
            "files": "rf.h5",
            "variable": "rf",
            "axes": ["wave", "sample", "channel"],
            "angles_deg": [[float(a), 0] for a in angles_deg],
            "frame_rate_hz": 100,
            "center_frequency_mhz": FREQUENCY / 1e6,
            "sampling_frequency_mhz": 4 * FREQUENCY / 1e6,
            "time_zero": "first-firing",
            "first_sample_us": 0,
        },
        "probe": {"kind": "linear", "elements": elements, "pitch_mm": 0.3},
        "grid": {"x_mm": x_mm, "y_mm": [0, 0], "z_mm": z_mm, "step_mm": LAMBDA / 4 * 1e3},
    }
    (folder / "config.yaml").write_text(yaml.safe_dump(config))
    return folder


def phantom(folder, voxels=256, elements=128, angles_deg=(0,), seed=0):
    """Four wires and two cysts, in speckle that reaches past the grid. Also writes truth.h5."""
    rng, side = np.random.default_rng(seed), (voxels - 1) * LAMBDA / 4
    low = np.array([-side / 2, elements * 0.1e-3])
    wires = low + side * np.array([[0.2, 0.15], [0.52, 0.2], [0.8, 0.83], [0.3, 0.87]])
    cysts = np.column_stack([low + side * np.array([[0.3, 0.52], [0.72, 0.45]]), [0.11 * side] * 2])
    places = low - 1.5e-3 + rng.random((int(50e6 * (side + 3e-3) ** 2), 2)) * (side + 3e-3)
    places = places[(np.linalg.norm(places[:, None] - cysts[:, :2], axis=2) > cysts[:, 2]).all(1)]
    strengths = np.append(rng.normal(size=len(places)), [60] * len(wires))
    region = np.column_stack([low, low + side])
    echoes(folder, np.vstack([places, wires]), strengths, elements, region, angles_deg)
    with h5py.File(folder / "truth.h5", "w") as file:
        file["wires"], file["cysts"] = np.insert(wires, 1, 0, 1), np.insert(cysts, 1, 0, 1)
        file.attrs.update(wavelength=LAMBDA, format_version=1)
    return folder
