"""The first code of every notebook, which installs the library where it is missing.

A hosted notebook such as Colab has loaded pandas before this runs, so replacing pandas on disk
would break it. pip is therefore held to the installed version of every package. The tools that
build the website are left out: no chapter uses them, and they need an old Sphinx.
"""

#: A build that knows the repository's address fills in SOURCE.
SETUP = '''\
# Install cbtlib if it is missing, and give figures the book's look.
import importlib.util
import json
import subprocess
import sys
import tempfile
from pathlib import Path

# For pip: git+ and the book's repository, or the folder of your copy of it.
SOURCE = ""


def pip(*arguments):
    command = [sys.executable, "-m", "pip", *arguments]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"pip failed:\\n{done.stdout}{done.stderr}")
    return done.stdout


def install(source):
    """Add cbtlib and what chapters need. Replace nothing that is installed."""
    preview = ["install", "--dry-run", "--no-deps", "--quiet", "--report", "-"]
    (cbtlib,) = json.loads(pip(*preview, source))["install"]
    for_the_website = ("jupyter-book", "jupytext", "papermill", "sphinx")
    needed = [
        package
        for package in cbtlib["metadata"]["requires_dist"]
        if "extra ==" not in package and not package.startswith(for_the_website)
    ]
    with tempfile.TemporaryDirectory() as folder:
        installed = Path(folder, "installed.txt")
        installed.write_text(pip("list", "--format=freeze"))
        pip("install", "--constraint", installed, *needed)
    pip("install", "--no-deps", source)
    importlib.invalidate_caches()


if not importlib.util.find_spec("cbtlib"):
    assert SOURCE, "cbtlib is missing. Set SOURCE above, and run this again."
    install(SOURCE)

from cbtlib.plots import use_style

use_style()'''
