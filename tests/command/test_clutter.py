"""Each clutter filter finds the bubbles, and restless tissue leaves no tracks."""

import pytest
from program import run, same_result, score, simulate, table


@pytest.mark.parametrize("method", ["regional", "highpass", "rpca"])
def test_a_filter_finds_the_bubbles_on_any_number_of_ranks(method, scene, tmp_path):
    figures = score(run(scene, tmp_path / "one", {"clutter.method": method}), scene)
    assert figures["recall"] > 0.7
    assert figures["precision"] > 0.9
    run(scene, tmp_path / "two", {"clutter.method": method}, ranks=2)
    assert same_result(tmp_path / "one", tmp_path / "two")


def test_restless_tissue_without_bubbles_gives_no_tracks(tmp_path):
    scene = simulate(tmp_path, bubbles=0, tissue_churn=2e-6, tissue_scatterers=1000, skull_db=20)
    result = run(scene, tmp_path)
    assert table(result, "ensembles")["clutter_rank"][0] > 15
    assert len(table(result, "tracks")["track"]) == 0


def test_bubbles_get_back_what_a_high_rank_took(tmp_path):
    """The filter takes 43 vectors, which the refit has room for only a few at a time."""
    scene = simulate(tmp_path, bubbles=4, seed=2)
    result = run(scene, tmp_path, {"clutter": {"method": "highpass", "cutoff_hz": 70}})
    figures = score(result, scene)
    assert figures["recall"] > 0.3
    assert figures["precision"] > 0.9
