"""The one release of CARLA that vigen speaks to."""

import re

from vigen.errors import InputError
from vigen.files import installed_version

RELEASE = "0.9.16"


def check_client() -> None:
    installed = installed_version("carla")
    if installed != RELEASE:
        state = f"and {installed} is installed" if installed else "which is not installed"
        raise InputError(
            f"The carla suite needs CARLA's client {RELEASE}, {state}. Run: pip install "
            f"carla=={RELEASE} (it has wheels for Python 3.10 to 3.12)."
        )


def check_server(version: str, address: object) -> None:
    """Refuse a server of another release.

    A build from source may name only its commit. That passes, and is marked off-protocol.
    """
    stated = re.match(r"\d+\.\d+\.\d+", version)
    if stated and stated[0] != RELEASE:
        raise InputError(
            f"The server at {address} is CARLA {version}, and vigen needs {RELEASE}: a client of "
            "one release misreads another's images. Install that release: see docs/carla.md."
        )
