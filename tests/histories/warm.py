"""Loads one checkout's product once, and forks it for each command. Importing costs more than most commands.

It reads a line of JSON for each command, and answers with the process's id and then with its exit code.
"""

import gc
import importlib
import json
import os
import pkgutil
import signal
import sys
import traceback
from pathlib import Path

_PATIENCE = 240


def load(checkout):
    sys.path.insert(0, str(checkout))
    for name in ("namespacecheck", "faros_migrate"):
        package = importlib.import_module(name)
        if Path(package.__file__).parent.parent != checkout:
            sys.exit(f"{checkout} has no package {name}.")
        for module in pkgutil.walk_packages(package.__path__, f"{name}."):
            if not module.name.endswith("__main__"):
                importlib.import_module(module.name)
    gc.freeze()
    return importlib.import_module("faros_migrate.cli").main


def become(main, folder, args):
    code = 70
    try:
        os.chdir(folder)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        for descriptor, name in ((1, "stdout"), (2, "stderr")):
            os.dup2(os.open(name, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), descriptor)
        signal.alarm(_PATIENCE)
        sys.argv = ["faros-migrate", *args]
        main()
    except SystemExit as ending:
        code = ending.code or 0
    except BaseException:
        traceback.print_exc()
    finally:
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(code)


def serve(main):
    print(0, flush=True)
    for line in sys.stdin:
        if not (child := os.fork()):
            become(main, **json.loads(line))
        print(child, flush=True)
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)


if __name__ == "__main__":
    serve(load(Path(sys.argv[1]).resolve()))
