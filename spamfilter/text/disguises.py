"""Undo the tricks that make a word look the same to a reader and different to a filter."""

import re
import unicodedata

_INVISIBLE = "\u00ad\u034f\u180e\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufeff"
_STYLED = "\u0300-\u036f\u2100-\u214f\u24b6-\u24e9\ufb00-\ufb06\uff10-\uff19\uff21-\uff3a\uff41-\uff5a"
_MATHEMATICAL = "\U0001d400-\U0001d7ff\U0001f130-\U0001f149"
_LOOK_ALIKES = "аеіјорсѕухԁһԛԝАВЕІЈКМНОРСЅТХУαικνορυΑΒΕΖΗΙΚΜΝΟΡΤΥΧ"
_TO_LATIN = str.maketrans(_LOOK_ALIKES, "aeijopcsyxdhqwABEIJKMHOPCSTXYaikvopuABEZHIKMNOPTYX")

_ASCII = bytes(range(128))
# These are slow to compile and most mail needs none, so they are left to the cache in `re`.
_SUSPECT = f"[{_INVISIBLE}{_STYLED}{_LOOK_ALIKES}{_MATHEMATICAL}]"
_MIXED_WORD = rf"\b(?=[A-Za-z]*+[{_LOOK_ALIKES}])(?=[{_LOOK_ALIKES}]*+[A-Za-z])[A-Za-z{_LOOK_ALIKES}]++\b"


def undisguise(text: str) -> tuple[str, bool]:
    """The text in plain letters, and whether it mixed look-alikes from other alphabets into Latin words."""
    if text.isascii():
        return text, False
    text = text.replace("\xa0", " ")
    if not re.search(_SUSPECT, text.encode(errors="replace").translate(None, _ASCII).decode()):
        return text, False
    text = unicodedata.normalize("NFKC", re.sub(f"[{_INVISIBLE}]+", "", text))
    if not re.search(f"[{_LOOK_ALIKES}]", text):
        return text, False
    text, mixed = re.subn(_MIXED_WORD, lambda word: word[0].translate(_TO_LATIN), text)
    return text, mixed > 0
