"""From bytes to text, for files that may declare their encoding wrongly or not at all."""

import codecs
import re

_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}

# The two-byte codes of each encoding's everyday characters. Korean's lie within Chinese's, so
# Korean comes first, and wins a tie.
_EVERYDAY = {
    "cp949": rb"[\xa1\xa3\xb0-\xc8][\xa1-\xfe]",
    "gb18030": rb"[\xa1\xa3\xb0-\xd7][\xa1-\xfe]",
    "cp932": rb"[\x81-\x83\x88-\x98][\x40-\xfc]",
    "cp950": rb"[\xa1\xa4-\xc6][\x40-\xfe]",
}
_WIDER = {"euc_kr": "cp949", "gb2312": "gb18030", "gbk": "gb18030", "shift_jis": "cp932"}
_WIDER |= {"big5": "cp950", "iso8859-1": "cp1252", "ascii": "utf-8"}
_SAMPLE = 2**20


def decode(data: bytes) -> str:
    """Unicode in any of its encodings. Bytes of another become replacement characters."""
    return data.decode(_wide_unicode(data) or "utf-8-sig", "replace")


def _wide_unicode(data: bytes) -> str | None:
    encoding = next((name for mark, name in _MARKS.items() if data.startswith(mark)), None)
    if encoding is None and len(start := data[:16]) > 3:
        if not any(start[1::2]) and all(start[::2]):
            return "utf-16-le"
        if not any(start[::2]) and all(start[1::2]):
            return "utf-16-be"
    return encoding


def decode_any(data: bytes, declared: str) -> str:
    """Unicode if it is valid, or else the encoding that gives the most everyday characters."""
    if _wide_unicode(data) or _is_valid(data, "utf-8"):
        return decode(data)
    sample = b"".join(re.findall(rb"[\x80-\xff]+[^\x80-\xff]?", data[:_SAMPLE]))
    pairs = re.findall(rb"[\x80-\xff].?", sample, re.DOTALL) or [b""]
    scores = {
        name: sum(bool(re.match(everyday, pair)) for pair in pairs) / len(pairs)
        for name, everyday in _EVERYDAY.items()
    }
    lone = len(re.findall(rb"(?<![\x80-\xff])[\xc0-\xff](?![\x80-\xff])", sample))
    scores = {"cp1252": lone / len(pairs)} | scores  # accented letters stand among plain ones
    scores["utf-8"] = len(re.findall(rb"[\xe0-\xef][\x80-\xbf]{2}", sample)) * 1.2 / len(pairs)
    if name := _codec(declared):
        trust = 0.2 if name == "cp1252" else 0.45  # programs write that one by default
        scores[name] = scores.get(name, 0.6) + trust
    usable = (name for name in scores if name == "utf-8" or _is_valid(data, name))
    return data.decode(max(usable, key=scores.__getitem__), "replace")


def _codec(name: str) -> str | None:
    """The widest form of a declared encoding, if it is one in which SGF can be written."""
    try:
        name = codecs.lookup(name.strip()).name
        name = _WIDER.get(name, name)
        return name if b"(;B[\\]])".decode(name) == "(;B[\\]])" and "escape" not in name else None
    except (LookupError, ValueError):
        return None


def _is_valid(data: bytes, encoding: str) -> bool:
    try:
        data.decode(encoding)
    except ValueError:
        return False
    return True
