"""Column names: how they are compared, and the usual ones for labels, subjects and indexes."""

import re
import unicodedata
from collections.abc import Sequence
from difflib import get_close_matches

from pdfast.datasets.messages import TableError, listing, option

LABEL = re.compile(r"(class|pd|health|disease)?(status|class|label|diagnosis|target)")
SUBJECT = re.compile(
    r"id|name|(id)?(subject|subj|patient|participant|speaker|person)(id|no|nr|number|code|name)?"
)
INDEX = re.compile(r"unnamed\d+|index(level\d+)?|(row|record|recording)(id|no|nr|number)?")
PUNCTUATION = re.compile(r"\W")
INVISIBLE = re.compile(r"[\x00-\x1f\x7f-\x9f\ufeff\u200b]")


def tidy(name: str) -> str:
    """Return a name on one line, without stray spaces or control characters."""
    if name.isascii() and name.isprintable() and " " not in name:
        return name
    return unicodedata.normalize("NFC", " ".join(INVISIBLE.sub(" ", name).split()))


def key(name: str) -> str:
    """Return what is left of a name without its letter case, spaces and underscores."""
    return "".join(unicodedata.normalize("NFKC", name).casefold().split()).replace("_", "")


def is_called(name: str, *usual: re.Pattern[str]) -> bool:
    """Tell whether a name is one of the usual ones, whatever its punctuation."""
    letters = PUNCTUATION.sub("", key(name))
    return any(pattern.fullmatch(letters) for pattern in usual)


def locate(wanted: str | int, names: Sequence[str], purpose: str) -> int:
    """Return the position of the column that a user gave by name or by position."""
    if wanted in names:
        return names.index(wanted)
    text = str(wanted)
    if isinstance(wanted, str):
        matches = [j for j, name in enumerate(names) if key(name) == key(wanted)]
        if len(matches) > 1:
            raise TableError(
                f"{option(purpose)} {wanted!r} could be {listing(names[j] for j in matches)}. "
                "Spell it exactly."
            )
        if matches:
            return matches[0]
    if re.fullmatch(r"-?\d+", text) and -len(names) <= int(text) < len(names):
        return int(text) % len(names)
    close = get_close_matches(text, names)
    hint = f"Did you mean {listing(close)}?" if close else f"The columns are {listing(names)}."
    raise TableError(f"There is no column {wanted!r} for {option(purpose)}. {hint}")
