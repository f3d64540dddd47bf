import time

from vigen.benchmark.evaluation.episode_bar import EpisodeBar


def test_time_left_is_not_guessed_from_a_part_of_the_first_episode():
    with EpisodeBar(400, hidden=False) as bar:
        time.sleep(0.01)
        bar.update(0.001)
        assert "? left" in str(bar)
        bar.update(1)
        assert "1/400 episodes" in str(bar) and "? left" not in str(bar)
