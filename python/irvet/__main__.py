"""The command `irvet`, and `python -m irvet`."""

import os
import signal
import sys

from . import _core


def main() -> int:
    # Python would only note the signal, and act on it once the command had ended.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _core.main([os.fsencode(word) for word in sys.argv[1:]], sys.executable)


if __name__ == "__main__":
    sys.exit(main())
