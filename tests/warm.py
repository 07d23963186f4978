"""Commands forked from a process that has the slow libraries imported, so that a test can start hundreds."""

import errno
import itertools
import multiprocessing
import os
import sys

_forks = multiprocessing.get_context("forkserver")
_forks.set_forkserver_preload(["tests.preloaded"])


def start(*arguments, writes_until_full=None):
    """The running command. With `writes_until_full`, the disk fills after that many files."""
    process = _forks.Process(target=_run, args=(list(map(str, arguments)), dict(os.environ), writes_until_full))
    process.start()
    return process


def _run(arguments, variables, writes_until_full):
    from navqa.cli.app import main

    writes = itertools.count()

    def fsync(descriptor):
        if next(writes) >= writes_until_full:
            os.ftruncate(descriptor, 3)
            raise OSError(errno.ENOSPC, "No space left on device")

    if writes_until_full is not None:
        os.fsync = fsync
    os.environ.update(variables)
    sys.argv[1:] = arguments
    main()
