"""How many faulty passes of tests/python/twin_passes.py are found in ten seconds each, and how many twins blamed."""

import runpy
from pathlib import Path

from campaign import run_campaign

PASSES = Path(__file__).resolve().parents[1] / "tests/python/twin_passes.py"


def main() -> None:
    names = runpy.run_path(str(PASSES))["NAMES"]
    found = blamed = 0
    for name in names:
        faulty, twin = (run_campaign(f"{PASSES}:{name}{end}", "--time 10").summary for end in ("", "_twin"))
        first = min((finding["first_case"] for finding in faulty["findings"]), default=None)
        print(
            f"{name}: first found on case {first}; its twin has {len(twin['findings'])} findings in {twin['cases']}",
            flush=True,
        )
        found += first is not None
        blamed += bool(twin["findings"])
    print(f"{found} of {len(names)} found, {blamed} twins blamed")


if __name__ == "__main__":
    main()
