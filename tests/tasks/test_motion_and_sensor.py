"""The camera that moves within an episode, and the sensor's blur and noise."""

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

import vigen


def film(level, steps=0, **options):
    """The frames of a cart-pole that is pushed by nothing, and its camera's positions."""
    env = vigen.make("cartpole-swingup", level, **options).unwrapped
    env.reset(seed=0)
    frames, positions = [env.render()], [env.data.cam_xpos[0].copy()]
    for _ in range(steps):
        env.step(np.zeros(1))
        frames.append(env.render())
        positions.append(env.data.cam_xpos[0].copy())
    assert np.array_equal(env.render(), frames[-1])  # to look again changes nothing
    return np.array(frames, float), np.array(positions)


@pytest.mark.parametrize("intensity", [0.5, 1])
def test_the_camera_sways_as_far_as_its_level_says(intensity):
    _, still = film("train")
    _, positions = film("motion-hard", steps=80, intensity=intensity)
    reach = 0.06 * intensity
    assert (positions - still).max(axis=0) == pytest.approx([reach] * 3, rel=0.1)
    assert (positions - still).min(axis=0) == pytest.approx([-reach] * 3, rel=0.1)
    assert abs(np.diff(positions, axis=0)).max() < reach / 5


def test_a_shake_is_new_in_each_frame(here):
    (here / "shake.yaml").write_text("motion: {shake: 0.05}")
    calm, shaken = film("train", steps=4)[0], film("shake.yaml", steps=4)[0]
    assert abs(np.diff(calm, axis=0)).mean() < 0.2
    assert abs(np.diff(shaken, axis=0)).mean(axis=(1, 2, 3)).min() > 1


def test_the_blur_is_gaussian_and_keeps_its_share_of_the_frame(here):
    (here / "blur.yaml").write_text("sensor: {blur: 1}")
    [sharp], [blurred] = film("train", image_size=168)[0], film("blur.yaml", image_size=168)[0]
    assert abs(blurred - gaussian_filter(sharp, (2, 2, 0), mode="nearest")).max() < 1


def test_the_noise_has_its_size_and_is_new_in_each_frame(here):
    (here / "noise.yaml").write_text("sensor: {noise: 5}")
    first, second = film("noise.yaml", steps=1)[0] - film("train", steps=1)[0]
    assert first.std() == pytest.approx(5, rel=0.05)
    assert abs(np.corrcoef(first.ravel(), second.ravel())[0, 1]) < 0.05


@pytest.mark.parametrize("factor", ["motion", "sensor"])
def test_intensity_zero_is_the_training_scene(factor):
    assert np.array_equal(film(None, 2, factor=factor, intensity=0)[0], film("train", 2)[0])
