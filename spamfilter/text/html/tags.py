"""Which tags keep the words on their two sides apart."""

import re

from spamfilter.text.patterns import any_case

BLOCKS = frozenset(
    """p br td tr th div table li ul ol dl dt dd hr h1 h2 h3 h4 h5 h6 center blockquote pre xmp form fieldset legend
    address article aside section header footer main nav figure figcaption caption details summary dialog menu marquee
    button select option textarea text""".split()  # noqa: SIM905
)
BREAK = "\f"
"""Stands before each tag of a block. To the parser it is white space, so it changes nothing else."""


_BLOCK_TAG = re.compile(rf"<(?=/?+{any_case(BLOCKS)}[\s/>])".encode())


def with_breaks(html: bytes) -> bytes:
    return f"{BREAK}<".encode().join(_BLOCK_TAG.split(html.replace(BREAK.encode(), b" ")))
