"""The book's public address, and the ways from a page to a running notebook that follow from it."""

import re
import subprocess
from pathlib import Path

#: The Pages workflow keeps the downloadable notebooks on this branch, where Colab can open them.
NOTEBOOK_BRANCH = "notebooks"


def address(root: Path) -> str:
    """The web address of the checkout's ``origin``, without any login; "" if it has none."""
    remote = _git(root, "remote", "get-url", "origin")
    found = re.fullmatch(
        r"(?:(?:https?|ssh)://)?(?:[^/]+@)?(\w[\w-]*\.[\w.-]+)(?::\d+(?=/))?[:/]([\w./-]+?)(?:\.git)?/?",
        remote,
    )
    return f"https://{found[1]}/{found[2]}" if found else ""


def commit(root: Path) -> str:
    """The hash of the commit that is checked out; "" outside a checkout."""
    return _git(root, "rev-parse", "--verify", "--quiet", "HEAD")


def _git(root: Path, *question: str) -> str:
    if not (root / ".git").exists():  # an installed copy may lie inside someone else's repository
        return ""
    command = ["git", "-C", str(root), *question]
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout.strip()


def launchers(repository: str, chapter: str) -> dict[str, str]:
    """Where a chapter can be run, by the name of the service. Both read from GitHub."""
    if (project := repository.removeprefix("https://github.com/")) == repository:
        return {}
    notebook = f"{chapter}.ipynb"
    return {
        "Colab": f"https://colab.research.google.com/github/{project}/blob/{NOTEBOOK_BRANCH}/{notebook}",
        "Binder": f"https://mybinder.org/v2/gh/{project}/HEAD?urlpath=lab/tree/lab/{notebook}",
    }


def file_address(repository: str, path: str) -> str:
    """Where a file of the repository can be read."""
    return f"{repository}/blob/HEAD/{path}" if repository else ""
