"""Several machines on one: Linux network namespaces, joined to each other and to nothing else."""

import os
import secrets
import shutil
import signal
import subprocess
import sys
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
import pytest
from services import until

_SUBNET = "192.0.2"  # reserved for examples


def ip(words):
    return subprocess.run(["ip", *words.split()], capture_output=True, text=True, check=True).stdout


def processes_in(namespace):
    for pid in ip(f"netns pids {namespace}").split():
        with suppress(psutil.NoSuchProcess):
            yield psutil.Process(int(pid))


def kill_all_in(namespace):
    def is_empty():
        found = list(processes_in(namespace))
        for process in found:
            with suppress(psutil.NoSuchProcess):
                process.send_signal(signal.SIGKILL)
        return not found

    until(is_empty, 120)


@dataclass
class Machine:
    """It sees its own `disk` at the path `local`, and shares all other files with the rest."""

    namespace: str
    address: str
    disk: Path
    local: Path

    def start(self, *words, log, **environment):
        # `ip netns exec` gives each command its own mounts, so this one is seen nowhere else.
        script = 'mount --bind "$1" "$2" && shift 2 && exec "$@"'
        inside = ["ip", "netns", "exec", self.namespace, "sh", "-c", script, "sh"]
        with log.open("wb") as file:
            return subprocess.Popen(
                list(map(str, [*inside, self.disk, self.local, *words])),
                env=os.environ | environment,
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=file,
            )

    def running(self, title):
        found = []
        for process in processes_in(self.namespace):
            with suppress(psutil.NoSuchProcess):
                found += [process] * (title in " ".join(process.cmdline()))
        return found

    def pull_the_plug(self):
        """The link goes first, so that no peer is told that its connection has closed."""
        ip(f"-n {self.namespace} link set eth0 down")
        kill_all_in(self.namespace)
        shutil.rmtree(self.disk)


class Network:
    def __init__(self, stack):
        self._stack, self._name, self._count = stack, f"fenlei-{secrets.token_hex(4)}", 0
        # Not pytest's folder, whose name is too long for a socket's path.
        self._folder = Path(stack.enter_context(TemporaryDirectory()))
        self.local = self._folder / "local"
        self.local.mkdir()
        self._switch = self._namespace("switch")
        ip(f"-n {self._switch} link add name hub up type bridge")

    def add_machine(self):
        self._count += 1
        namespace, address = self._namespace(self._count), f"{_SUBNET}.{self._count}"
        ip(
            f"-n {self._switch} link add name port{self._count} master hub up "
            f"type veth peer name eth0 netns {namespace}"
        )
        ip(f"-n {namespace} address add {address}/24 dev eth0")
        for device in ("lo", "eth0"):
            ip(f"-n {namespace} link set {device} up")
        disk = self._folder / str(self._count)
        disk.mkdir()
        return Machine(namespace, address, disk, self.local)

    def _namespace(self, suffix):
        namespace = f"{self._name}-{suffix}"
        ip(f"netns add {namespace}")
        self._stack.callback(ip, f"netns delete {namespace}")
        self._stack.callback(kill_all_in, namespace)
        return namespace


@contextmanager
def network():
    """A network and its first machine. Every process, namespace and disk goes at the end."""
    if sys.platform != "linux" or not shutil.which("ip"):
        pytest.skip("network namespaces need Linux and iproute2")
    with ExitStack() as stack:
        try:
            made = Network(stack)
            first = made.add_machine()
        except subprocess.CalledProcessError as error:
            pytest.skip(f"network namespaces cannot be made (it takes root): {error.stderr}")
        yield made, first
