"""Every writer that runs out of room says so, and leaves what was there."""

import functools
import random
import resource
import subprocess

import pytest

from tests.cli.running import COMMAND
from tests.stress.lifetime.commands import WRITERS, cases
from tests.tiny import run_python

# The small disk hides $OUT and goes with the process, so the files are copied in and out.
ON_A_SMALL_DISK = """
    set -e
    mkdir "$OUT.real" && mount --bind "$OUT" "$OUT.real" && mount -t tmpfs -o size=1m small "$OUT"
    cp -a "$OUT.real/." "$OUT"
    head -c $(( $(stat -f -c %a*%S "$OUT") - $0 )) /dev/zero > "$OUT/filling"
    "$@" && status=0 || status=$?
    rm "$OUT/filling" && cp -a "$OUT/." "$OUT.real"
    exit $status
"""


def check_limit(runner, name, size):
    limit = functools.partial(resource.setrlimit, resource.RLIMIT_FSIZE, (size, size))
    done = runner.run(name, prepare=limit)
    runner.check_nothing_half_written(name, done)
    assert done.returncode == 1
    assert "File too large" in done.errors
    assert ".part" not in done.errors


@pytest.mark.parametrize("name", cases(WRITERS, quick=["draw jpeg"]))
def test_no_room_for_the_last_byte(runner, name):
    check_limit(runner, name, max(map(len, runner.whole(name).values())) - 1)


@pytest.mark.stress
@pytest.mark.parametrize("name", WRITERS)
def test_no_room_for_the_rest(runner, name):
    largest = max(map(len, runner.whole(name).values()))
    for size in (0, *random.Random(name).sample(range(largest), 2)):
        check_limit(runner, name, size)


@pytest.mark.stress
@pytest.mark.parametrize("name", WRITERS)
def test_a_disk_that_is_really_full(runner, name, tmp_path):
    namespace = ["unshare", "--map-root-user", "--mount"]
    if subprocess.call([*namespace, "mount", "-t", "tmpfs", "small", tmp_path]):
        pytest.skip("this system allows no mounts in a user namespace")
    page, largest = resource.getpagesize(), max(map(len, runner.whole(name).values()))
    for room in {0, (largest - 1) // page * page}:
        start = [*namespace, "sh", "-c", ON_A_SMALL_DISK, str(room), *COMMAND]
        done = runner.run(name, start=start)
        runner.check_nothing_half_written(name, done)
        assert (done.returncode, done.errors.count("No space left on device")) == (1, 1)


def test_no_shard_is_replaced_unless_all_can_be(tmp_path):
    done = run_python(
        """
        import resource, sys
        from edgetask.data.records import write_records

        for name in ("plain@2", "packed.gz@2"):
            paths = write_records(f"{sys.argv[1]}/{name}", [b"old", b"old"])
            before = [path.read_bytes() for path in paths]
            resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
            for records in ([bytes(range(200)), b"new"], [b"new", bytes(range(200))]):
                try:
                    write_records(f"{sys.argv[1]}/{name}", records)
                except OSError:
                    print([path.read_bytes() for path in paths] == before)
        """,
        tmp_path,
    )
    assert done.stdout.split() == ["True"] * 4, done.stderr
    assert len(list(tmp_path.iterdir())) == 4
