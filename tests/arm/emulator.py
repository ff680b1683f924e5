"""Debian for ARM, unpacked under .venvs/ and run by QEMU, in place of Raspberry Pi OS."""

import fcntl
import os
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

# What every Raspberry Pi OS has, and the page therefore does not install.
BASE_PACKAGES = ("python3", "python3-pip-whl", "libstdc++6")


@dataclass(frozen=True)
class Board:
    architecture: str
    qemu: str
    cpu: str
    part: str
    features: str


FEATURES_64 = "fp asimd evtstrm crc32 cpuid"
FEATURES_A76 = (
    f"{FEATURES_64} aes pmull sha1 sha2 atomics fphp asimdhp asimdrdm lrcpc dcpop asimddp"
)
FEATURES_32 = "half thumb fastmult vfp edsp neon vfpv3 tls vfpv4 idiva idivt vfpd32 lpae evtstrm"
PI_5 = Board("arm64", "qemu-aarch64-static", "cortex-a76", "0xd0b", FEATURES_A76)
PI_4 = Board("arm64", "qemu-aarch64-static", "cortex-a72", "0xd08", FEATURES_64)
PI_3 = Board("arm64", "qemu-aarch64-static", "cortex-a53", "0xd03", FEATURES_64)
PI_2 = Board("armhf", "qemu-arm-static", "cortex-a7", "0xc07", FEATURES_32)


def run(*command, cwd=None, **variables):
    """The command's standard output. It must succeed."""
    done = subprocess.run(
        [str(part) for part in command],
        cwd=cwd,
        env={**os.environ, **variables},
        capture_output=True,
        text=True,
        timeout=900,
        check=False,
    )
    assert done.returncode == 0, f"Exit status {done.returncode}\n{done.stdout}{done.stderr}"
    return done.stdout


def debian(architecture, packages):
    """A folder with `packages` and their dependencies, from this machine's apt sources."""
    folder = ROOT / ".venvs" / architecture
    root, installed = folder / "root", folder / "installed.txt"
    packages = sorted({*BASE_PACKAGES, *packages})
    folder.parent.mkdir(exist_ok=True)
    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not installed.exists() or installed.read_text().split() != packages:
            shutil.rmtree(folder, ignore_errors=True)
            for package in _download(architecture, packages, folder / "apt"):
                run("dpkg-deb", "--extract", package, root)
            shutil.rmtree(folder / "apt")
            _do_what_installing_would(root)
            installed.write_text("\n".join(packages))
    return root


def _download(architecture, packages, state):
    """apt gets a state of its own, so it needs no root and leaves this machine as it is."""
    for name in ("lists/partial", "archives/partial"):
        (state / name).mkdir(parents=True)
    (state / "status").touch()
    settings = {
        "APT::Architecture": architecture,
        "APT::Architectures": architecture,
        "Dir::State": state,
        "Dir::State::status": state / "status",
        "Dir::Cache": state,
    }
    apt = ["apt-get", "-qq", *(f"-o{name}={value}" for name, value in settings.items())]
    run(*apt, "update")
    run(*apt, "install", "--download-only", "--no-install-recommends", *packages)
    return sorted(state.glob("archives/*.deb"))


def _do_what_installing_would(root):
    for name in ("blas", "lapack"):
        for library in root.glob(f"usr/lib/*/{name}/lib{name}.so.3"):
            (library.parents[1] / library.name).symlink_to(f"{name}/{library.name}")
    compile_bytecode(root / "usr" / "lib")


def compile_bytecode(folder):
    """Bytecode is the same on every CPU, and compiling it under QEMU is slow."""
    run(sys.executable, "-m", "compileall", "-qq", "-x", "/tests?/", folder)


def virtual_environment(folder, root, *, system_site_packages):
    """What `python3 -m venv` makes. That command cannot start its children under QEMU."""
    (folder / "bin").mkdir(parents=True)
    (folder / "pyvenv.cfg").write_text(
        f"home = {root / 'usr' / 'bin'}\ninclude-system-site-packages = {system_site_packages}\n"
    )


def boot(board, root, environment):
    """Make the environment's `python` run on `board`, as do the processes that it starts."""
    # QEMU looks for each path under -L first. The runtimes crash on an x86 cpuinfo.
    view, python = environment / board.cpu, environment / "bin" / "python"
    if not view.exists():
        (view / "proc").mkdir(parents=True)
        (view / "proc" / "cpuinfo").write_text(_cpuinfo(board))
        for name in ("lib", "usr"):
            (view / name).symlink_to(root / name)
        # pip reads the float ABI from sys.executable, so that must look like the real program.
        disguise = view / python.relative_to("/")
        disguise.parent.mkdir(parents=True)
        shutil.copy(root / "usr/bin/python3", disguise)
    qemu = [board.qemu, "-cpu", board.cpu, "-L", view, "-0", python, root / "usr/bin/python3"]
    python.write_text(f'#!/bin/sh\nexec {shlex.join(map(str, qemu))} "$@"\n')
    python.chmod(0o755)
    return python


def _cpuinfo(board):
    return "".join(
        f"processor\t: {number}\nBogoMIPS\t: 108.00\nFeatures\t: {board.features}\n"
        f"CPU implementer\t: 0x41\nCPU architecture: {8 if board.architecture == 'arm64' else 7}\n"
        f"CPU variant\t: 0x0\nCPU part\t: {board.part}\nCPU revision\t: 3\n\n"
        for number in range(os.cpu_count())
    )
