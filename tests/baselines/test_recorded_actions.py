"""Files saved by RL-ViGen's and DMC-GB's own classes give the actions that their code gave."""

import lzma
import shutil

import numpy as np
import pytest

import vigen

ALGORITHMS = {
    "vigen-drqv2": "DrQ-v2",
    "vigen-drq": "DrQ",
    "vigen-svea": "SVEA",
    "vigen-sgqn": "SGQN",
    "vigen-pieg": "PIE-G",
    "adroit-vrl3": "VRL3",
    "adroit-svea": "SVEA",
    "dmcgb-rad": "RAD (DMC-GB)",
}


def rows(observations, indices):
    if isinstance(observations, dict):
        return {name: part[indices] for name, part in observations.items()}
    return observations[indices]


@pytest.mark.parametrize("name", ALGORITHMS)
def test_recorded_actions_alone_and_in_any_batch(shared, tmp_path, name, device):
    folder, path = shared / "assets" / "checkpoints", tmp_path / "snapshot.pt"
    try:
        with lzma.open(folder / f"{name}.pt.xz") as packed, path.open("wb") as unpacked:
            shutil.copyfileobj(packed, unpacked, 2**22)
        agent = vigen.load_agent(path, device=device)
    finally:
        path.unlink(missing_ok=True)
    recorded = np.load(folder / "expected.npz")
    observations = recorded["obs100" if name == "dmcgb-rad" else "obs84"]
    if name.startswith("adroit"):  # recorded bottom-up, and our environments are upright
        observations = {"pixels": observations[:, :, ::-1], "joints": recorded["joints"]}

    assert agent.description.algorithm == ALGORITHMS[name]
    assert rows(observations, 0) in agent.observation_space
    for index in range(3):
        action = agent.act(rows(observations, index))
        np.testing.assert_allclose(action, recorded[name][index], atol=1e-4, rtol=0)
    batch = agent.act_batch(rows(observations, [0, 1, 2, 0, 1]))
    np.testing.assert_allclose(batch[:3], recorded[name], atol=1e-4, rtol=0)
    # An episode always has the same slot. Some processors round the last slot differently.
    among_others = agent.act_batch(rows(observations, [0, 2, 1, 2, 1]))
    np.testing.assert_array_equal(among_others[[0, 4]], batch[[0, 4]])
