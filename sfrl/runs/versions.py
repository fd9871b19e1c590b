"""The code that a run was made with, for versions.json."""

import platform
import shutil
import subprocess
from importlib import metadata
from typing import Any

PACKAGES = {"sfrl", "torch", "numpy", "mujoco", "gymnasium", "numba", "hydra-core", "wandb"}


def versions(env_module: str) -> dict[str, Any]:
    """`env_module` is the module that defines the environment."""
    supplier = _package_of(env_module.partition(".")[0])
    installed = {
        name: found.version
        for name in sorted({*PACKAGES, supplier})
        for found in [*metadata.distributions(name=name)][:1]
    }
    python = {"python": platform.python_version()}
    return python | installed | {"environment": supplier} | _project_commit()


def _package_of(module: str) -> str:
    """The name that pip knows a top-level module by, or its own if it is not installed."""
    for namesake in metadata.distributions(name=module):  # spares reading every package's files
        return namesake.name
    return metadata.packages_distributions().get(module, [module])[0]


def _project_commit() -> dict[str, Any]:
    """Of the repository that holds the working folder, if there is one."""
    if not shutil.which("git"):
        return {}
    command = ["git", "--no-optional-locks", "status", "--porcelain=v2", "--branch", "-uno"]
    lines = subprocess.run(command, capture_output=True).stdout.splitlines()
    if not lines or lines[0].endswith(b"(initial)"):
        return {}
    edited = any(not line.startswith(b"#") for line in lines)
    return {"git_commit": lines[0].split()[-1].decode(), "git_dirty": edited}
