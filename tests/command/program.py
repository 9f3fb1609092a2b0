"""Runs the command as a user would, and reads what it writes."""

import json
import os
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("VASCULUM", ROOT / "build/vasculum"))
WAVELENGTH = 1540 / 7.8125e6
SLOW = bool(os.environ.get("SLOW"))
slow = pytest.mark.skipif(not SLOW, reason="takes long: set SLOW=1")

SMALL_SCENE = {
    "elements": 12,
    "frames": 96,
    "region": [[-0.0012, 0.0012], [-0.0012, 0.0012], [0.003, 0.0055]],
    "vessels": 4,
    "bubbles": 3,
    "peak_speed": [0.015, 0.03],
    "tissue_scatterers": 150,
    "noise_db": -2,
}
ANGLES = [[0, 0], [-3, 1], [3, -2]]
RF = {"rf": True, "tissue_db": 30, "angles_deg": ANGLES}
ROW_COLUMN = {
    "probe": "row-column",
    "elements": 24,
    "pitch": 0.0002,
    "angles_deg": [[a, 0] for a in range(-7, 8, 2)] + [[0, a] for a in range(-7, 8, 2)],
}


def command_line(*arguments, settings=None, ranks=1):
    command = [PROGRAM, *arguments]
    for key, value in (settings or {}).items():
        command += ["--set", f"{key}={json.dumps(value, default=str)}"]
    if ranks > 1:
        command = [ROOT / "tools/local-mpirun", "-n", str(ranks), *command]
    return command


def vasculum(*arguments, settings=None, ranks=1, status=0, cwd=None, env=None):
    done = subprocess.run(
        command_line(*arguments, settings=settings, ranks=ranks),
        capture_output=True,
        text=True,
        timeout=300,
        cwd=cwd,
        env=os.environ | (env or {}),
        stdin=subprocess.DEVNULL,
        check=False,
    )
    assert done.returncode == status, done.stderr
    return done


def refusal(*arguments, **options):
    """The one message with which the command refuses its input."""
    lines = vasculum(*arguments, status=2, **options).stderr.splitlines()
    messages = [line for line in lines if line.startswith("vasculum: ")]
    assert len(messages) == 1, lines
    return messages[0]


def simulate(folder, ranks=1, **scene):
    vasculum("simulate", os.devnull, "-o", folder, settings=SMALL_SCENE | scene, ranks=ranks)
    return folder


def run(scene, out, settings=None, **options):
    vasculum("run", scene / "config.yaml", "-o", out, settings=settings, **options)
    return out / "result.h5"


def beamform(scene, path, settings=None, **options):
    vasculum("beamform", scene / "config.yaml", "-o", path, settings=settings, **options)
    with h5py.File(path) as file:
        return file["iq"][:]


def score(result, scene):
    return json.loads(vasculum("score", result, scene / "truth.h5").stdout)["tracks"]


def table(result, group):
    with h5py.File(result) as file:
        return {name: column[:] for name, column in file[group].items()}


def agreement(result, other, group="localizations", wavelengths=0.001):
    """The share of points that the two results have in common."""
    a, b = table(result, group), table(other, group)
    assert len(a["frame"]) > 50
    same = 0
    for frame in np.unique(a["frame"]):
        ours, theirs = a["position"][a["frame"] == frame], b["position"][b["frame"] == frame]
        distances = np.linalg.norm(ours[:, None] - theirs, axis=2)
        same += (distances < wavelengths * WAVELENGTH).any(axis=1).sum()
    return same / max(len(a["frame"]), len(b["frame"]))


def same_result(folder, other):
    """To the last bit."""
    groups = ("localizations", "tracks", "maps", "images", "frames", "ensembles", "motion")
    a, b = ([table(f / "result.h5", group) for group in groups] for f in (folder, other))
    assert len(a[1]["frame"]) > 50
    return all(
        np.array_equal(x[name], y[name], equal_nan=True)
        for x, y in zip(a, b, strict=True)
        for name in x
    )


def correlation(a, b):
    return abs(np.vdot(a, b)) / np.linalg.norm(a) / np.linalg.norm(b)
