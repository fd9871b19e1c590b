import os

# Tests run side by side, and their tensors are too small for threads to pay.
os.environ["OMP_NUM_THREADS"] = "1"
os.environ["WANDB_MODE"] = "offline"
os.environ["WANDB_ERROR_REPORTING"] = "false"

import pytest
import torch
from hypothesis import settings

import sfrl
from tests.support import QUICK, TRAINED

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


def pytest_runtest_setup(item):
    if item.get_closest_marker("cuda") and not torch.cuda.is_available():
        pytest.skip("needs a CUDA GPU")


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """The folder of two short reacher runs. Tests add evaluations to it, and change nothing."""
    folder = tmp_path_factory.mktemp("trained")
    sfrl.train(folder, quiet=True, **QUICK | TRAINED)
    return folder
