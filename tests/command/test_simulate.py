"""The simulator's physics, and the vessel trees that it reads."""

import os
import re

import h5py
import numpy as np
import pytest
from program import SMALL_SCENE, refusal, run, score, simulate, table, vasculum

QUIET = {"tissue_scatterers": 0, "noise_db": -200, "frames": 8, "angles_deg": [[0, 0]]}
# A trunk that parts into branches of 20 and 10 micrometres.
FORK = """# id type x y z radius parent
1 0 0 0 0 30 -1
2 0 50 50 50 30 1
3 0 100 100 0 20 2
4 0 100 0 100 10 2
"""


def samples(scene):
    with h5py.File(scene / "channels.uff") as file:
        return file["channel_data/data/real"][:] + 1j * file["channel_data/data/imag"][:]


def tree_truth(folder, text, **scene):
    folder.mkdir(exist_ok=True)
    (folder / "tree.swc").write_bytes(text.encode())
    tiny = QUIET | {"elements": 1, "tree": folder / "tree.swc", "bubbles": 20}
    return table(simulate(folder, **tiny | scene) / "truth.h5", "/")


def test_flow_is_conserved_at_a_branch(tmp_path):
    truth = tree_truth(tmp_path, FORK, frames=3000, bubbles=100)
    position, velocity = truth["position"], truth["velocity"]
    trunk = (velocity > 0).all(1)
    wide, thin = ~trunk & (velocity[:, 1] > 0), ~trunk & (velocity[:, 1] < 0)
    passed = [len(set(truth["bubble"][part])) for part in (trunk, wide, thin)]
    assert passed[1] + passed[2] == pytest.approx(passed[0], rel=0.03)
    assert passed[1] / passed[2] == pytest.approx(8, rel=0.25)  # Murray's law
    assert len(position) / 3000 == pytest.approx(100, rel=0.1)


def test_a_tree_may_be_saved_untidily(tmp_path):
    lines = FORK.replace(" ", "\t").splitlines()
    untidy = "\ufeff" + "\r\n".join([lines[0], lines[2] + " # fork", "", lines[1], *lines[3:]])
    a, b = tree_truth(tmp_path / "a", FORK), tree_truth(tmp_path / "b", untidy)
    assert len(a["frame"]) > 50
    assert np.array_equal(a["position"], b["position"])


@pytest.mark.sanitized
@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("30 -1", "30 4", "its own ancestor"),
        ("10 2", "10 7", "line 5: no node has the id 7"),
        ("4 0 100", "3 0 100", "the id 3 comes twice"),
        ("20 2", "20,5 2", "line 4: '20,5' is not a number"),
        ("20 2", "2", "line 4 has 6 numbers"),
        ("20 2", "0 2", "radius"),
        (FORK, "", "no vessel"),
    ],
)
def test_a_broken_tree_is_refused(old, new, words, tmp_path):
    (tmp_path / "tree.swc").write_text(FORK.replace(old, new))
    settings = SMALL_SCENE | {"tree": tmp_path / "tree.swc"}
    assert words in refusal("simulate", os.devnull, "-o", tmp_path / "out", settings=settings)


def test_a_real_tree_is_mapped(shared, tmp_path):
    scene = simulate(tmp_path, tree=shared / "data/seg4.swc", pulsatility=0.3, bubbles=4)
    assert score(run(scene, tmp_path), scene)["precision"] > 0.85


def test_attenuation_grows_with_the_path(tmp_path):
    tissue = QUIET | {"bubbles": 0, "tissue_scatterers": 100, "elements": 1}
    clear, lossy = (
        samples(simulate(tmp_path / str(loss), **tissue, attenuation_db_cm_mhz=loss))[0, 0, 0]
        for loss in (0, 2)
    )
    heard = np.flatnonzero(abs(clear) > 0.3 * abs(clear).max())
    decibels_a_sample = np.polyfit(heard, 20 * np.log10(abs(lossy / clear)[heard]), 1)[0]
    assert decibels_a_sample == pytest.approx(-2 * 7.8125 * 154000 / 7.8125e6, rel=0.1)


def test_amplitude_modulation_keeps_only_bubbles_that_are_driven_hard(tmp_path):
    def left(pressure):
        pulses = {"pulses": [0.5, 1], "pressure": pressure, "center_frequency": 3e6}
        half, full = samples(simulate(tmp_path / str(pressure), **QUIET | pulses)).swapaxes(0, 1)
        return np.linalg.norm(full - 2 * half) / np.linalg.norm(full)

    assert left(0) < 1e-5
    assert left(100) < 0.01
    assert left(1e5) > 0.05


def test_modulated_bubbles_are_found_once_the_noise_is_as_low_as_simulate_says(tmp_path):
    def advice(**changes):
        settings = SMALL_SCENE | {"pulses": [0.5, 1, 0.5], "frames": 1} | changes
        return vasculum("simulate", os.devnull, "-o", tmp_path, settings=settings).stderr

    assert "cancel them too" in advice()
    left_db = int(re.search(r"at most (-\d+) dB", advice(pressure=1e5))[1])
    advice(pressure=1e5, frames=48, noise_db=SMALL_SCENE["noise_db"] + left_db)
    result = run(tmp_path, tmp_path, {"beamform.firing_weights": [-1, 1, -1]})
    figures = score(result, tmp_path)
    assert figures["recall"] > 0.3  # the sizes far from resonance are nearly linear
    assert figures["precision"] > 0.9
