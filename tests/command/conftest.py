import pytest
import writers
from program import RF, ROOT, ROW_COLUMN, run, simulate


@pytest.fixture(scope="session")
def scene(tmp_path_factory):
    """A small matrix recording. Tests must not change it."""
    return simulate(tmp_path_factory.mktemp("scene"))


@pytest.fixture(scope="session")
def row_column_scene(tmp_path_factory):
    return simulate(tmp_path_factory.mktemp("row-column"), **ROW_COLUMN)


@pytest.fixture(scope="session")
def result(scene, tmp_path_factory):
    return run(scene, tmp_path_factory.mktemp("result"))


@pytest.fixture(scope="session")
def long_study(tmp_path_factory):
    """Six continuous ensembles, in a folder that also holds their result."""
    scene = simulate(tmp_path_factory.mktemp("long"), frames=384, bubbles=5, noise_db=-5)
    with (scene / "config.yaml").open("a") as file:
        file.write("clutter: {ensemble_frames: 64}\n")
    run(scene, scene)
    return scene


@pytest.fixture(scope="session")
def original(tmp_path_factory):
    """An RF recording's channels, to write in other formats, with its scene and result."""
    scene = simulate(tmp_path_factory.mktemp("rf"), **RF)
    channels = writers.load_channels(scene)
    channels.scene, channels.result = scene, run(scene, scene)
    return channels


@pytest.fixture(scope="session")
def shared():
    """Sample data and outside checks that are kept beside the repository."""
    folder = ROOT.parent / "shared"
    if not (folder / "tools").is_dir():
        pytest.skip("../shared, with the sample data and outside checks, is absent")
    return folder
