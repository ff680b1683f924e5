"""python -m benchmarks DATA [NAME...]: run the bench_NAME modules, by default all of them."""

import argparse
import compileall
import importlib
import platform
from pathlib import Path

from benchmarks.peers.environments import ROOT


def processor() -> str:
    for line in Path("/proc/cpuinfo").read_text().splitlines():
        if line.startswith(("model name", "Model")):
            return line.partition(":")[2].strip()
    return "unknown processor"


def main() -> None:
    known = sorted(p.stem.removeprefix("bench_") for p in Path(__file__).parent.glob("bench_*.py"))
    parser = argparse.ArgumentParser(prog="python -m benchmarks")
    parser.add_argument("data", type=Path, help="the folder of reference models and data")
    parser.add_argument("names", nargs="*", help=f"any of: {', '.join(known)}")
    arguments = parser.parse_args()
    if not arguments.data.is_dir():
        parser.error(f"{arguments.data} is not a folder; see docs/benchmarks.md for what it holds")
    if unknown := set(arguments.names) - set(known):
        parser.error(f"no benchmark named {', '.join(unknown)}; there are: {', '.join(known)}")
    # pip has compiled the peers; start-up times would be unfair if our source were not.
    compileall.compile_dir(ROOT / "sdk", quiet=1)
    print(f"{processor()}, {platform.machine()}, Python {platform.python_version()}")
    for name in arguments.names or known:
        importlib.import_module(f"benchmarks.bench_{name}").run(arguments.data.resolve())


main()
