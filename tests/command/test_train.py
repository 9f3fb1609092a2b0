"""Training, and the weights' file."""

import re
import shutil
import subprocess
import time

import h5py
import pytest
import yaml
from program import PROGRAM, ROOT, agreement, refusal, run, score, simulate, vasculum

SHIPPED = ROOT / "src/localize/detector.h5"
SHORT = {"steps": 6, "clips_per_step": 3, "start": SHIPPED}


def digest(path):
    with h5py.File(path) as file:
        return file.attrs["sha256"]


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    path = tmp_path_factory.mktemp("train") / "weights.h5"
    vasculum("train", "-o", path, settings=SHORT)
    return path


@pytest.mark.sanitized
def test_the_seed_decides_the_weights_and_the_ranks_do_not(weights, tmp_path):
    vasculum("train", "-o", tmp_path / "ranks.h5", settings=SHORT, ranks=2)
    vasculum("train", "-o", tmp_path / "seed.h5", settings=SHORT | {"seed": 2})
    assert digest(tmp_path / "ranks.h5") == digest(weights) != digest(tmp_path / "seed.h5")
    assert weights.stat().st_size < 2e6


def test_the_loss_falls_from_random_weights(tmp_path):
    said = vasculum("train", "-o", tmp_path / "w.h5", settings={"steps": 25}).stderr
    losses = [float(loss) for loss in re.findall(r"loss (\S+)", said)]
    assert losses[-1] < 0.7 * losses[0]


def test_a_killed_training_goes_on_to_the_same_weights(weights, tmp_path):
    path, unfinished = tmp_path / "w.h5", tmp_path / "w.h5.unfinished"
    command = [PROGRAM, "train", "-o", path, *(f"--set={k}={v}" for k, v in SHORT.items())]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        while not unfinished.exists() and process.poll() is None:
            time.sleep(0.002)
        process.kill()
    assert str(unfinished) in refusal("train", "-o", path, settings=SHORT | {"seed": 2})
    assert "going on from step" in vasculum("train", "-o", path, settings=SHORT).stderr
    assert digest(path) == digest(weights)
    assert not unfinished.exists()


def test_fine_tuning_serves_voxels_that_the_shipped_weights_do_not(tmp_path):
    scene = simulate(tmp_path, bubbles=4, noise_db=-6)
    config = yaml.safe_load((scene / "config.yaml").read_text())
    config["grid"]["step_mm"] = [0.1, 0.1, 0.035]
    (scene / "config.yaml").write_text(yaml.safe_dump(config))
    settings = {"localize.method": "network"}
    said = vasculum("run", scene / "config.yaml", "-o", tmp_path / "a", settings=settings).stderr
    assert "using the fit" in said
    path = tmp_path / "tuned.h5"
    vasculum("train", "--from", scene / "config.yaml", "-o", path, settings={"steps": 20})
    settings = {"localize.weights": path}
    said = vasculum("run", scene / "config.yaml", "-o", tmp_path / "b", settings=settings).stderr
    assert "network: its layers" in said
    fit, network = (score(tmp_path / name / "result.h5", scene) for name in "ab")
    print(fit, network)
    assert network["recall"] > fit["recall"] - 0.1


def test_fine_tuning_needs_bubbles(tmp_path):
    scene = simulate(tmp_path, bubbles=0)
    assert "too few" in refusal("train", "--from", scene / "config.yaml", "-o", tmp_path / "w.h5")


def test_saved_points_follow_the_weights_content(weights, scene, tmp_path):
    path = shutil.copy(SHIPPED, tmp_path / "w.h5")
    settings = {"localize": {"weights": path, "refit": False}}
    first = shutil.copy(run(scene, tmp_path, settings), tmp_path / "first.h5")
    shutil.copy(weights, path)
    assert agreement(first, run(scene, tmp_path, settings)) < 0.9


def test_weights_are_found_beside_the_configuration(scene, tmp_path):
    folder = shutil.copytree(scene, tmp_path / "rat [1]")
    shutil.copy(SHIPPED, folder / "w.h5")
    with (folder / "config.yaml").open("a") as file:
        file.write("localize: {weights: w.h5}\n")
    vasculum("run", "rat [1]/config.yaml", "--dry-run", cwd=tmp_path)


@pytest.mark.sanitized
@pytest.mark.parametrize("damage", ["cut short", "one bit", "another file", "missing"])
def test_damaged_weights_are_refused_by_name(damage, scene, tmp_path):
    path, content = tmp_path / "my weights.h5", bytearray(SHIPPED.read_bytes())
    content[len(content) // 2] ^= damage == "one bit"
    if damage == "another file":
        content = (scene / "truth.h5").read_bytes()
    if damage != "missing":
        path.write_bytes(content[:-1000] if damage == "cut short" else content)
    settings = {"localize.weights": path}
    arguments = ("run", scene / "config.yaml", "-o", tmp_path)
    assert str(path) in refusal(*arguments, settings=settings, ranks=2)
