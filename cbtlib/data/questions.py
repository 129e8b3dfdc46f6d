"""Asking the user, where files can be read in more than one way.

A reader raises a `Question` with the options that might settle it. `load` then tries each answer,
and shows only those that work, with what each would give.
"""

import os
import re
import shlex
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

from cbtlib.data.study import Study, counted
from cbtlib.options import Options

#: How many questions in a row one piece of advice may have to answer.
MOST_QUESTIONS = 4


class Answer(NamedTuple):
    """One way to read the files."""

    meaning: str  #: such as "they are repeated scans"
    options: dict[str, str]  #: the options of `load` that say so


class Question(ValueError):
    """Something that the files leave open, and the answers that the user might give."""

    def __init__(self, cause: str, answers: Sequence[Answer] = ()) -> None:
        super().__init__(cause)
        self.answers = list(answers)


Attempt = Callable[[dict[str, str]], Study]  #: loads the sources again, with further options


def adding_missing(options: Options, *codes: str) -> dict[str, str]:
    """The option that adds these codes to those that the user has already given."""
    return {"missing": ",".join([*(options.missing or []), *codes])}


def with_advice(question: Question, attempt: Attempt) -> ValueError:
    """The error to show: the cause, and each answer that was tried and worked."""
    lines, failures = [], []
    for answer in question.answers:
        try:
            (meaning, options), study = _follow(answer, attempt, MOST_QUESTIONS)
        except ValueError as failure:
            if str(failure)[-30:] != str(question)[-30:]:  # Otherwise it is the same kind again.
                failures.append(f"If {answer.meaning}, there is another fault. {failure}")
            continue
        lines.append(f"  If {meaning} ({_outcome(study)}):")
        lines.append(f"    {as_flags(options)}")
        lines.append(f"    in Python: {_as_keywords(options)}")
    if not lines:
        return ValueError(" ".join([str(question), *failures[:1]]))
    return ValueError("\n".join([f"{question} Add the options that fit:", *lines]))


def _follow(answer: Answer, attempt: Attempt, depth: int) -> tuple[Answer, Study]:
    """Load as the answer says. If that raises a further question, add its first working answer."""
    try:
        return answer, attempt(answer.options)
    except Question as question:
        for further in question.answers if depth > 1 else []:
            if any(name in answer.options for name in further.options if name != "missing"):
                continue  # It would take back the answer that is being tried.
            meaning = f"{answer.meaning}, and {further.meaning}"
            both = Answer(meaning, answer.options | further.options)
            with suppress(ValueError):
                return _follow(both, attempt, depth - 1)
        raise


def _outcome(study: Study) -> str:
    """Such as "16 people, 34 regions, 1 view"."""
    counts = [counted(len(study.subjects), "person", "people")]
    if len(set(study.groups)) > 1:
        counts[0] += f" in {len(set(study.groups))} groups"
    counts += [counted(len(study.regions), "region"), counted(len(study.views), "view")]
    if study.left_out:
        counts.append(f"{len(study.left_out):,} left out")
    if study.set_aside:
        counts.append(counted(len(study.set_aside), "unused row or file", "unused rows or files"))
    return ", ".join(counts)


def as_flags(options: dict[str, str], windows: bool = os.name == "nt") -> str:
    """Options as they are typed in the user's shell.

    Examples
    --------
    >>> from cbtlib.data.questions import as_flags
    >>> print(as_flags({"paths": "{subject}.csv", "id_column": "scan"}, windows=True))
    --paths "{subject}.csv" --id-column scan
    """
    quote = _quote_for_windows if windows else shlex.quote
    flags = [f"--{name.replace('_', '-')} {quote(value)}" for name, value in options.items()]
    return " ".join(flags)


def _quote_for_windows(value: str) -> str:
    """Double quotes are the only kind that both cmd and PowerShell understand."""
    if re.fullmatch(r"\w[\w.-]*", value):
        return value
    return '"' + value.replace('"', '""') + '"'


def _as_keywords(options: dict[str, str]) -> str:
    return ", ".join(f"{name}={value!r}" for name, value in options.items())
