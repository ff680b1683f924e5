import shutil
import sys

import pytest

from tests.arm import emulator, recipes


@pytest.fixture(scope="session")
def wheel(tmp_path_factory):
    for program in (emulator.PI_4.qemu, emulator.PI_2.qemu, "apt-get"):
        if not shutil.which(program):
            pytest.fail(f"{program} is missing. These tests need Debian 12 and qemu-user-static.")
    folder = tmp_path_factory.mktemp("wheel")
    emulator.run(sys.executable, "-m", "build", "--wheel", "--outdir", folder, emulator.ROOT)
    (built,) = folder.glob("*-py3-none-any.whl")
    return built


@pytest.fixture(scope="session")
def python_on(wheel, tmp_path_factory):
    """python_on(board, heading) is the Python that the recipe under `heading` leaves on a board."""
    folders = {}

    def start(board, heading):
        if heading not in folders:
            folder = tmp_path_factory.mktemp("environment")
            recipes.follow(heading, board, folder, wheel)
            folders[heading] = folder
        return emulator.boot(board, recipes.system(board), folders[heading])

    return start
