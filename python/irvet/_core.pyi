from collections.abc import Mapping, Sequence

version: str

class CommandResult:
    @property
    def exit_code(self) -> int: ...
    @property
    def text(self) -> str: ...
    @property
    def json(self) -> str: ...
    @property
    def is_error(self) -> bool: ...

class WatchedModule:
    def __init__(self, unmet: Sequence[str], lifted: str = "", saved: str = "") -> None: ...

class WatchedPass:
    def __init__(
        self,
        name: str,
        needs: Sequence[str],
        ensures: Sequence[str],
        preserves: Sequence[str],
        numerics: str,
        waives: Sequence[str],
        before: WatchedModule,
        after: WatchedModule,
        failure: str,
        failure_detail: str,
    ) -> None: ...

class WatchedVerdict:
    verdict: str
    held: bool
    was_compared: bool
    broken: str
    culprit: str
    detail: str
    report: str

class Watch:
    def __init__(self, family: str, python: str) -> None: ...
    def judge(self, watched: WatchedPass, /) -> WatchedVerdict: ...
    def note(self, name: str, unmet_before: Sequence[str], unmet_after: Sequence[str], /) -> None: ...

def run(arguments: Sequence[bytes], python: str, servers: Mapping[str, int]) -> CommandResult: ...
def main(arguments: Sequence[bytes], python: str) -> int: ...
