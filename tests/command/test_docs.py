"""The manual's key tables, its snippets and the example configurations are current."""

import re

import numpy as np
import pytest
import writers
import yaml
from program import ROOT, run, score, vasculum


@pytest.mark.parametrize(
    ("command", "page"),
    [
        ("run", "configuration"),
        ("simulate", "simulation"),
        ("export", "results"),
        ("train", "network"),
        ("analyze", "analysis"),
        ("sensitivity", "sensitivity"),
        ("stitch", "stitch"),
    ],
)
def test_key_tables_are_the_programs_own(command, page):
    keys = vasculum(command, "--help").stdout.split("\n\n", 1)[1]
    assert keys in (ROOT / f"docs/{page}.md").read_text(), f"paste 'vasculum {command} --help'"


def test_the_python_snippet_opens_a_result(result, monkeypatch):
    monkeypatch.chdir(result.parent)
    names = {}
    exec(re.search(r"```python\n(.*?)```", (ROOT / "docs/results.md").read_text(), re.S)[1], names)
    assert names["density"].any()
    assert names["position"].shape[1] == 3


@pytest.mark.parametrize("path", sorted((ROOT / "configs/scenes").iterdir()), ids=lambda p: p.name)
def test_scenes_simulate(path, tmp_path):
    vasculum("simulate", path, "-o", tmp_path, settings={"frames": 1, "tissue_scatterers": 1})
    assert "plan: " in vasculum("run", tmp_path / "config.yaml", "--dry-run").stderr


@pytest.mark.parametrize(
    ("name", "shape", "method"),
    [
        ("vermon-32x32", (600, 1024, 5), "fk"),
        ("rc6gv", (1000, 256, 16), "two-stage"),
        ("rc15gv", (900, 80, 16), "two-stage"),
    ],
)
def test_probe_configurations_plan_a_run(name, shape, method, tmp_path):
    path = writers.save_mat(tmp_path / "a.mat", {"RF": np.zeros(shape, np.int16)}, "7")
    config = ROOT / f"configs/probes/{name}.yaml"
    said = vasculum("run", config, "--dry-run", settings={"input.files": path}).stderr
    assert f"beamformer: {method}" in said


def test_the_public_data_configurations_read_their_layouts(tmp_path):
    rat = {
        "Size": [65, 70, 68],
        "PDelta": [0.760958, 0.760958, 0.5],
        "Origin": [-24.35, -26.25, 19],
    }
    pala = {"Size": [78, 128, 1], "PDelta": [1, 0, 1], "Origin": [-63.5, 0, 10]}
    rates = {"UF": {"TwFreq": 15.625, "FrameRateUF": 1000}}
    for name, block, grid in (
        (
            "open-3dulm-rat",
            {"IQ": np.zeros((68, 65, 70, 2), "c8"), "PData": rat},
            "65 x 70 x 68 voxels of 0.15 x 0.15 x 0.09856",
        ),
        (
            "pala",
            {"IQ": np.zeros((78, 128, 9), "c8"), "PData": pala} | rates,
            "128 x 1 x 78 voxels of 0.09856",
        ),
    ):
        path = writers.save_mat(tmp_path / f"{name}.mat", block, "7.3")
        config = ROOT / f"configs/public/{name}.yaml"
        assert grid in vasculum("run", config, "--dry-run", settings={"input.files": path}).stderr


@pytest.mark.sanitized
def test_a_configuration_as_people_save_it(scene, result, tmp_path):
    (tmp_path / "my data").mkdir()
    (tmp_path / "my data/rat 1.uff").symlink_to(scene / "channels.uff")
    grid = yaml.safe_load((scene / "config.yaml").read_text())["grid"]
    text = (
        "# größe\ninput:\n  files: my data/rat 1.uff  \n  frame_rate_hz: '5e2'\n"
        f'grid:\n  x_mm: ["-1.2", +1.2]\n  y_mm: [-12E-1, 1.20]\n  z_mm:\n    - 3\n    - 5.5\n'
        f"  step_mm: {grid['step_mm']:e}\n"
    )
    (tmp_path / "config.yaml").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    assert score(run(tmp_path, tmp_path), scene) == score(result, scene)
