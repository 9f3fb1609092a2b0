"""Writes small, valid inputs for the fuzzer to start from: seeds.py FOLDER."""

import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "command"))
import writers

SETTINGS = [
    "input: {files: a, type: complex64, shape: [0, 6, 5, 4], axes: [frame, z, y, x],"
    " voxel_mm: -0.1, wavelength_mm: 0.2, frame_rate_hz: 5e2}",
    "input:\n  files: [a]\n  type: int16\n  shape: [0, 8, 20]\n"
    "  axes: frame*wave channel sample*iq\n"
    "  angles_deg: [[3, 0], [0, 3]]\n  time_zero: first-firing\n  first_sample_us: 1\n"
    "  frame_rate_hz: 500\n  sampling_frequency_mhz: 8\n  demodulation_frequency_mhz: 8\n"
    "probe: {kind: row-column, elements: 8, pitch_mm: 0.2}\n",
]

folder = Path(sys.argv[1])
for name in ("settings", "npy", "mat"):
    (folder / name).mkdir(parents=True, exist_ok=True)
for number, text in enumerate(SETTINGS):
    (folder / f"settings/{number}").write_text(text)
for order in "CF":
    np.save(folder / f"npy/{order}.npy", np.ones((3, 2, 2, 2), np.complex64, order=order))
positions = np.c_[np.arange(8) % 2, np.arange(8) // 2, np.zeros(8)] * 3e-4
tiny = SimpleNamespace(rf=np.ones((2, 1, 8, 8), np.int16), positions=positions, width=2e-4)
vars(tiny).update(delays=np.zeros((1, 8)), fires=np.ones((1, 8)), start=1e-6, rate=31.25e6)
writers.save_mat(folder / "mat/workspace", writers.vantage(tiny, volumes=1, pairs=True), "6")
grid = {"Size": [2, 4, 3], "PDelta": [1, 1, 1], "Origin": [0, 0, 9]}
block = {"IQ": np.ones((3, 2, 4, 2), np.complex64), "PData": grid}
writers.save_mat(folder / "mat/block", block | {"UF": {"TwFreq": 8, "FrameRateUF": 500}}, "6")
