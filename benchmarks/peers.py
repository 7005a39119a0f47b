"""The packages that stillair is measured against, each in a virtual environment of its own."""

import json
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from harness import Environment, run
from stillair.base.progress import note

HERE = Path(__file__).resolve().parent
ENVIRONMENTS = HERE / ".peers"


@dataclass(frozen=True)
class Peer:
    """How to install a peer, and the module in `peer_scripts/` that measures it."""

    script: str
    installs: tuple[str, ...]  # one call of pip for each, in this order
    environment: Environment = field(default_factory=dict)


PEERS = {
    "acados": Peer("acados_flights", ("comma-deps-acados==0.2.2.post92",)),
    "crazyflow": Peer(
        "crazyflow_steps",
        ("crazyflow==0.4.0 jax==0.10.1",),
        {"XLA_FLAGS": "--xla_cpu_use_fusion_emitters=false"},  # About 6% faster.
    ),
    "l2f": Peer("l2f_steps", ("l2f==2.0.18 numpy",)),  # It compiles for about five minutes.
    "sbx": Peer("sbx_ppo", ("torch==2.13.0", "sbx-rl==0.28.0")),
}


def peer_python(name: str) -> Path:
    """Return the peer's interpreter, installing the peer on first use."""
    folder = ENVIRONMENTS / name
    python, stamp = folder / "bin" / "python", folder / "installed.txt"
    installs = PEERS[name].installs
    # The stamp comes last, so an interrupted install or a new version starts afresh.
    if not stamp.is_file() or tuple(stamp.read_text().splitlines()) != installs:
        note(f"Installing {name} into {folder}")
        steps = [[sys.executable, "-m", "venv", "--clear", folder]]
        steps += [[python, "-m", "pip", "install", *line.split()] for line in installs]
        for step in steps:
            subprocess.run(step, check=True, stdout=sys.stderr)
        stamp.write_text("\n".join(installs))
    return python


def run_peer(
    name: str,
    script: str | None = None,
    *,
    cores: int = 1,
    environment: Environment | None = None,
    **arguments: Any,
) -> Any:
    """Call `measure(**arguments)` in the peer's usual or named script, and return its JSON."""
    peer = PEERS[name]
    command = [
        peer_python(name),
        "-m",
        "peer_scripts",
        script or peer.script,
        json.dumps(arguments),
    ]
    variables = {"PYTHONPATH": str(HERE), "OMP_NUM_THREADS": str(cores), **peer.environment}
    return run(command, cores, {**variables, **(environment or {})}).json
