"""The first code of every notebook, which installs the library where it is missing.

A hosted notebook such as Colab has loaded pandas before this runs, so replacing pandas on disk
would break it. pip is therefore asked only for what is missing, and is held to the installed
version of everything else. The tools that build the website are left out:
no chapter uses them, and they need an old Sphinx.
"""

#: A build that knows the repository's address fills in SOURCE.
SETUP = '''\
# Install cbtlib if it is missing, and give figures the book's look.
import importlib.metadata
import importlib.util
import json
import re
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


def is_needed(requirement):
    """Whether the chapters use this package, and it is not installed."""
    name = re.match(r"[\\w.-]+", requirement)[0]
    for_the_website = ("jupyter-book", "jupytext", "papermill", "sphinx")
    if name.startswith(for_the_website) or "extra ==" in requirement:
        return False
    return not any(importlib.metadata.distributions(name=name))


def install(source):
    """Add cbtlib and what chapters need. Replace nothing that is installed."""
    preview = ["install", "--dry-run", "--no-deps", "--quiet", "--report", "-"]
    (cbtlib,) = json.loads(pip(*preview, source))["install"]
    if needed := list(filter(is_needed, cbtlib["metadata"]["requires_dist"])):
        with tempfile.TemporaryDirectory() as folder:
            installed = Path(folder, "installed.txt")
            installed.write_text(pip("list", "--format=freeze"))
            pip("install", "--constraint", installed, *needed)
    pip("install", "--no-deps", source)
    importlib.invalidate_caches()


# A mere folder called cbtlib, as an uninstall can leave, has no origin.
if not getattr(importlib.util.find_spec("cbtlib"), "origin", None):
    assert SOURCE, "cbtlib is missing. Set SOURCE above, and run this again."
    install(SOURCE)

from cbtlib.plots import use_style

use_style()'''
