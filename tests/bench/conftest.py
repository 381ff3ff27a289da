import subprocess
import sys

import pytest


@pytest.fixture(scope="session")
def workdepth():
    """Run the command as a user does, and return the finished process."""

    def run(*arguments, code=0, **options):
        command = [sys.executable, "-m", "workdepth", *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
        assert done.returncode == code, done.stdout + done.stderr
        return done

    return run
