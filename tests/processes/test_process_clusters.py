"""Other libraries, other hosts, and messages larger than MPI can count."""

import os
import shutil
import subprocess
import time

import jobs
import pytest
import trainings

from sporeling._processes import libraries

pytestmark = [pytest.mark.slow, pytest.mark.eager_only("each training chooses its mode")]


def assert_all_train_as_virtual_ranks(results):
    assert results.keys() == trainings.CASES.keys()
    for name, ranks in results.items():
        trainings.assert_as_on_virtual_ranks(name, ranks)


@pytest.mark.parametrize("count", [2, 4])
def test_open_mpi(count, tmp_path):
    if (mpiexec := shutil.which("mpiexec.openmpi") or shutil.which("orterun")) is None:
        pytest.skip("Open MPI is not installed")
    variables = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
    variables["SPORELING_MPIEXEC"] = mpiexec
    plain = [mpiexec, "--oversubscribe", "-n", count, *jobs.SPORELING, "run"]
    starter = plain if count == 2 else jobs.launch(count)
    assert_all_train_as_virtual_ranks(jobs.results_of(starter, "trainings", tmp_path, **variables))
    code = """if True:
        import time
        from sporeling import _processes, communication
        communication.init()
        print(_processes.describe_mpi())
        time.sleep(600) if communication.get_rank() else 1 / 0
    """
    done = jobs.run([*starter, "-c", code], timeout=60, **variables)
    assert "Open MPI" in done.stdout and "ZeroDivisionError" in done.stderr and done.returncode == 1


@pytest.fixture
def hosts():
    """Two network namespaces, by their addresses. A virtual cable joins them and nothing else."""
    if os.geteuid() != 0 or not shutil.which("ip") or not shutil.which("unshare"):
        pytest.skip("network namespaces need root, ip and unshare")
    spaces, made = {f"10.213.0.{at}": f"sporeling{os.getpid()}-{at}" for at in (1, 2)}, []

    def ip(line):
        return subprocess.run(["ip", *line.split()], capture_output=True, text=True)

    try:
        for space in spaces.values():
            if (done := ip(f"netns add {space}")).returncode:
                pytest.skip(f"this system makes no network namespaces: {done.stderr.strip()}")
            made.append(space)
        cable = ip("link add eth0 netns {} type veth peer name eth0 netns {}".format(*made))
        if cable.returncode:
            pytest.skip(f"this system makes no virtual cables: {cable.stderr.strip()}")
        for address, space in spaces.items():
            for line in f"addr add {address}/24 dev eth0", "link set eth0 up", "link set lo up":
                ip(f"-n {space} {line}").check_returncode()
        # MPI ignores a link until the kernel has marked it as running, which takes a moment.
        deadline = time.monotonic() + 10
        while any("state UP" not in str(ip(f"-n {space} link show eth0").stdout) for space in made):
            assert time.monotonic() < deadline
            time.sleep(0.1)
        yield spaces
    finally:
        for space in made:
            ip(f"netns delete {space}")


def test_two_hosts(hosts, tmp_path):
    # It stands in for ssh, and gives each namespace a host name of its own.
    shell, (first, second) = tmp_path / "shell", hosts
    shell.write_text(f"""#!/bin/sh
        host=$1; shift
        [ "$host" = {first} ] && space={hosts[first]} || space={hosts[second]}
        exec ip netns exec $space unshare --uts sh -c "hostname $host; exec $*"
    """)
    shell.chmod(0o755)
    starter = ["ip", "netns", "exec", hosts[first], libraries.mpiexec(), "-iface", "eth0"]
    starter += ["-launcher", "rsh", "-launcher-exec", shell, "-hosts", f"{first}:2,{second}:2"]
    starter += ["-n", 4, *jobs.SPORELING, "run"]
    # The namespaces share memory, which the library must not use between them.
    over_tcp = {"UCX_TLS": "tcp,self", "UCX_NET_DEVICES": "eth0", "FI_PROVIDER": "tcp"}
    assert_all_train_as_virtual_ranks(jobs.results_of(starter, "trainings", tmp_path, **over_tcp))
    counter = "/sys/class/net/eth0/statistics/rx_bytes"
    received = jobs.run(["ip", "netns", "exec", hosts[second], "cat", counter]).stdout
    assert int(received) > 10 << 20

    code = """if True:
        import os, time
        from sporeling import Tensor, communication as c, ops
        c.init()
        print(c.get_rank(), c.get_local_rank(), c.get_local_rank_size(), flush=True)
        ops.AllReduce()(Tensor(0))
        time.sleep(1)
        os.kill(os.getpid(), 9) if c.get_rank() == 3 else ops.AllReduce()(Tensor(0))
    """
    done = jobs.run([*starter, "-c", code], timeout=60, **over_tcp)
    assert {"0 0 2", "1 1 2", "2 0 2", "3 1 2"} <= set(done.stdout.splitlines())
    assert done.returncode != 0


def test_a_message_over_2_gib():
    if os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") < 12 << 30:
        pytest.skip("it takes 9 GiB of memory")
    code = """if True:
        import sporeling as ms
        from sporeling import communication, ops
        communication.init()
        count = 2**29 + 1000
        x = ops.arange(count, dtype=ms.int32)
        x *= communication.get_rank()
        (y,) = ops.Broadcast(1)((x,))
        assert y.nbytes > 2**31
        for start in range(0, count, 2**24):
            part = y[start : start + 2**24]
            assert (part == ops.arange(start, start + len(part), dtype=ms.int32)).all()
        print(int(y[-1]))
    """
    done = jobs.run([*jobs.launch(2), "-c", code])
    assert sorted(done.stdout.splitlines()) == [f"[{r}] {2**29 + 999}" for r in (0, 1)], done.stderr
