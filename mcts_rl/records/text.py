"""From bytes to text."""

import chardet

_LIKELY = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252", "cp1251"]
_LIKELY += ["koi8-r", "gb18030", "big5", "cp932", "euc-jp", "cp949"]


def encoding_of(data: bytes) -> str:
    found = chardet.detect(data, include_encodings=_LIKELY, max_bytes=2**24)
    return found["encoding"] or "utf-8"


def decode(data: bytes) -> str:
    return data.decode(encoding_of(data), "replace")
