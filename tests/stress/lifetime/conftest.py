import pytest

from tests.stress.lifetime import commands, workloads


@pytest.fixture(scope="session")
def files(tmp_path_factory):
    """The folder with the models and inputs of every workload and command."""
    return commands.write_files(workloads.write_files(tmp_path_factory.mktemp("lifetime")))


@pytest.fixture(scope="session")
def runner(files):
    with commands.serving(files) as address:
        yield commands.Runner(files, address)
