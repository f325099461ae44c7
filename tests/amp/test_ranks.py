import os
import subprocess
import sys

import torch

RANK = """
import sys, torch, torch.distributed as dist
from legged_amp import MotionPrior
rank, folder = int(sys.argv[1]), sys.argv[2]
torch.set_num_threads(1)
dist.init_process_group("gloo", init_method=f"file://{folder}/store", rank=rank, world_size=2)
torch.manual_seed(rank)
prior = MotionPrior(3, 2, spectral_norm=True, replay_size=0, standardize_reward=True)
for rows in (1024, 1024, rank * 50):  # at the last, one rank has nothing to show
    prior.update(10 * rank + torch.randn(rows, 2, 3), lambda count: 10 * rank + torch.randn(count, 2, 3))
torch.save({key: value for key, value in prior.state_dict().items() if torch.is_tensor(value)}, f"{folder}/{rank}.pt")
dist.destroy_process_group()
"""


def test_ranks_with_different_seeds_and_data_stay_identical(tmp_path):
    loopback = os.environ | {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}
    ranks = [subprocess.Popen([sys.executable, "-c", RANK, str(rank), tmp_path], env=loopback) for rank in (0, 1)]
    try:
        assert [rank.wait(120) for rank in ranks] == [0, 0]
    finally:
        for rank in ranks:
            rank.kill()
    first, second = (torch.load(tmp_path / f"{rank}.pt") for rank in (0, 1))
    assert all(torch.equal(first[key], second[key]) for key in first)
    assert (first["normalizer.mean"] - 5).abs().max() < 1
