"""The command's entry point. It only supervises a child process, which runs the command."""

import os
import sys
from pathlib import Path

from simcli.child_process import SINGLE_THREAD_ENVIRONMENT, STOP_SIGNALS
from simcli.cli import INTERRUPTED_STATUS, run_command
from simcli.errors import RunError
from simcli.supervisor import call_supervised, interrupt_on_signals


def start() -> None:
    os.environ.update(SINGLE_THREAD_ENVIRONMENT)
    try:
        interrupt_on_signals(*STOP_SIGNALS)
        sys.exit(call_supervised(run_command))
    except KeyboardInterrupt:
        status = INTERRUPTED_STATUS
        message = "Interrupted. Completed replicates are kept; run again to resume."
    except RunError as error:
        status = 1
        message = f"Error: {error}"
    if os.isatty(2):
        os.write(2, b"\x1b[?25h\n")  # shows the cursor, which a killed progress bar leaves hidden
    print(message, file=sys.stderr)
    sys.exit(status)


if __name__ == "__main__":
    # `python -m` puts the working directory on sys.path, and the `simcli` script does not.
    if not sys.flags.safe_path and Path(sys.path[0]) != Path(__file__).parent.parent:
        del sys.path[0]
    start()
