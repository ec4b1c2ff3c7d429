"""A fork server: it imports the target once, so that replacing a crashed or hung child takes milliseconds.

Each message on the control socket asks for a child and carries three descriptors: the channel that the child serves,
a socket for its id and then its exit status, and a file for what it prints. The child is killed when irvet closes the
status socket, and all are when the control socket closes. Both happen too if irvet itself is killed.
"""

from __future__ import annotations

import contextlib
import ctypes
import gc
import os
import select
import signal
import socket
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn, Protocol

from .cluster import ClusterService
from .protocol import WORD, read_frame, write_frame
from .service import Service

PR_SET_PDEATHSIG = 1
PR_SET_CHILD_SUBREAPER = 36


def die_with_parent(wanted: bool) -> None:
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL if wanted else 0)


def kill_with_descendants(pid: int) -> None:
    with contextlib.suppress(ProcessLookupError):
        os.killpg(pid, signal.SIGKILL)


def own_children() -> list[int]:
    return [int(pid) for pid in Path(f"/proc/self/task/{os.getpid()}/children").read_text().split()]


class Answerer(Protocol):
    def answer(self, request: list[bytes]) -> list[bytes]: ...


class Server:
    def __init__(self, service: Answerer, control: socket.socket) -> None:
        self.service = service
        self.control = control
        self.status_sockets: dict[int, socket.socket] = {}
        self.wakeup, self.wakeup_writer = socket.socketpair()
        self.wakeup_writer.setblocking(False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        signal.set_wakeup_fd(self.wakeup_writer.fileno())

    def sockets(self) -> list[socket.socket]:
        return [self.control, self.wakeup, *self.status_sockets.values()]

    def run(self) -> None:
        while True:
            ready, _, _ = select.select(self.sockets(), [], [])
            if self.wakeup in ready:
                self.wakeup.recv(4096)
            for pid, status_socket in list(self.status_sockets.items()):
                if status_socket in ready or os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
                    self.end_child(pid)
            self.reap_orphans()
            if self.control in ready:
                _, descriptors, _, _ = socket.recv_fds(self.control, 1, 3)
                if not descriptors:
                    return
                self.start_child(*descriptors)

    def start_child(self, channel: int, status: int, output: int) -> None:
        pid = os.fork()
        if pid == 0:
            os.close(status)
            self.be_child(channel, output)
        os.setpgid(pid, pid)
        os.close(channel)
        os.close(output)
        self.status_sockets[pid] = socket.socket(fileno=status)
        with contextlib.suppress(OSError):
            self.status_sockets[pid].send(WORD.pack(pid))

    def end_child(self, pid: int) -> None:
        kill_with_descendants(pid)
        _, status = os.waitpid(pid, 0)
        with self.status_sockets.pop(pid) as status_socket, contextlib.suppress(OSError):
            status_socket.send(WORD.pack(status))

    def reap_orphans(self) -> None:
        for pid in set(own_children()) - set(self.status_sockets):
            os.waitpid(pid, os.WNOHANG)

    def be_child(self, channel: int, output: int) -> NoReturn:
        try:
            die_with_parent(True)
            signal.set_wakeup_fd(-1)
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            # TVM's own handler takes a second to print a stack, and a crash is repeated many times.
            signal.signal(signal.SIGSEGV, signal.SIG_DFL)
            for inherited in (*self.sockets(), self.wakeup_writer):
                inherited.close()
            os.dup2(output, 1)
            os.dup2(output, 2)
            os.set_inheritable(channel, False)
            with open(channel, "rb") as requests, open(os.dup(channel), "wb") as replies:
                while (request := read_frame(requests)) is not None:
                    write_frame(replies, self.service.answer(request))
        except BaseException:
            traceback.print_exc()
        os._exit(0)


def open_service(target: str) -> Answerer:
    return ClusterService(target.removeprefix("dask:")) if target.startswith("dask:") else Service(target)


def serve(target: str, control_fd: int, make_service: Callable[[str], Answerer] = open_service) -> NoReturn:
    os.set_inheritable(control_fd, False)
    # Nothing watches the control socket while the target is being imported.
    die_with_parent(True)
    service = make_service(target)
    die_with_parent(False)
    # A child's collector would otherwise touch, and so copy, every page of the imports.
    gc.freeze()
    # A request leaves little that is cyclic, so collecting after each few hundred objects is wasted.
    gc.set_threshold(20_000)

    # A process that a pass starts may leave its group. It then falls to this one, which ends it.
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1)

    server = Server(service, socket.socket(fileno=control_fd))
    try:
        server.run()
    finally:
        for pid in list(server.status_sockets):
            server.end_child(pid)
        while orphans := own_children():
            os.kill(orphans[0], signal.SIGKILL)
            os.waitpid(orphans[0], 0)
    os._exit(0)
