"""Against PyMUST's physics and a reference beamformer and scorer, which share no code with ours."""

import json
import subprocess
import sys

import numpy as np
import pytest
from program import beamform, correlation, run, score, slow, table

CROSSED = [[a, 0] for a in (-6, -2, 2, 6)] + [[0, a] for a in (-6, -2, 2, 6)]


def tool(shared, name, *arguments):
    command = [sys.executable, shared / "tools" / name, *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def without_tissue(volumes):
    frames = volumes.reshape(len(volumes), -1).astype(complex)
    tissue = np.linalg.eigh(frames @ frames.conj().T)[1][:, -3:]
    return frames - tissue @ (tissue.conj().T @ frames)


@pytest.mark.parametrize(
    ("name", "f_number", "changes"),
    [
        ("matrix", 1.0, ["elements=16", "noise_db=0"]),
        pytest.param(
            "row-column",
            0.7,
            ["elements=20", "noise_db=-2", f"angles_deg={CROSSED}"],
            marks=slow,
        ),
    ],
)
def test_an_outside_scene(name, f_number, changes, shared, tmp_path):
    region = "region=[[-0.0012,0.0012],[-0.0012,0.0012],[0.003,0.0055]]"
    small = [region, "frames=64", "vessels=3", "bubbles=3", "tissue_scatterers=100", "seed=3"]
    tool(shared, "make_scene.py", shared / f"scenes/{name}.yaml", tmp_path, *small, *changes)
    tool(shared, "reference_das.py", tmp_path, str(f_number))
    plain = {"beamform": {"method": "das", "f_number": f_number, "matched_filter": False}}
    ours = beamform(tmp_path, tmp_path / "ours.h5", plain)
    theirs = table(tmp_path / "volumes.h5", "/")["iq"]
    assert correlation(without_tissue(ours), without_tissue(theirs)) > 0.97

    result = run(tmp_path, tmp_path)
    figures = json.loads(tool(shared, "score.py", result, tmp_path / "truth.h5"))["tracks"]
    print(figures)
    own_figures = score(result, tmp_path)
    for key, value in figures.items():
        assert own_figures[key] == pytest.approx(value, abs=2e-3)
    assert figures["recall"] > 0.6
    assert figures["bias_wavelengths"] < 0.04
