"""Get a file over HTTP from a server that may be busy.

urllib3's own retries end when the headers arrive, so they miss a stall in the middle of a file.
"""

from contextlib import suppress
from functools import cache
from time import sleep

import requests
from urllib3.exceptions import ConnectTimeoutError, InvalidHeader, ProxyError
from urllib3.util import Retry

#: Seconds to wait for a connection, and for each further part of an answer.
TIMEOUT = (5, 20)
#: Seconds to pause before each new attempt, unless the server asks for longer.
PAUSES = (1, 2, 4, 8, 16)
LONGEST_PAUSE = 120
#: The statuses that say "not now", where others say "never".
PASSING = {408, 429, 500, 502, 503, 504}


class NotNow(OSError):
    """A failure that may pass."""

    def __init__(self, cause: str, seconds: float = 0) -> None:
        super().__init__(cause)
        self.seconds = seconds  # how long the server asked us to wait


def get(address: str) -> bytes:
    """The file at an address. Raises OSError, with the cause, when it is no use trying again."""
    for pause in PAUSES:
        try:
            return _attempt(address)
        except NotNow as failure:
            if failure.seconds > LONGEST_PAUSE:
                raise OSError(f"{failure}, and a wait of {failure.seconds:.0f} s") from failure
            sleep(max(pause, failure.seconds))
    return _attempt(address)


@cache
def _session() -> requests.Session:
    """One session serves all the files, so that they share a connection."""
    return requests.Session()


def _attempt(address: str) -> bytes:
    try:
        response = _session().get(address, timeout=TIMEOUT)
    except requests.exceptions.SSLError as error:
        raise OSError("no secure connection could be made") from error
    except requests.RequestException as error:
        reason = getattr(error.args[0], "reason", None) if error.args else None
        if isinstance(reason, ConnectTimeoutError | ProxyError):  # also an unknown name
            raise OSError("it cannot be reached, so this machine may be offline") from error
        raise NotNow("the answer stalled or broke off") from error
    status = f"status {response.status_code} {response.reason}"
    if response.status_code in PASSING:
        raise NotNow(status, _retry_after(response))
    if not response.ok:
        raise OSError(status)
    return response.content


def _retry_after(response: requests.Response) -> float:
    """The seconds that the server asks us to wait. It may give a number or a date."""
    with suppress(InvalidHeader):
        return Retry().parse_retry_after(response.headers.get("Retry-After", "0"))
    return 0
