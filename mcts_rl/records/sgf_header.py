"""What the root of an SGF game says, in the dialects of the servers."""

import re
from typing import Any, TypeAlias

from sgfmill import sgf_grammar

Node: TypeAlias = dict[str, list[bytes]]

_NUMBER = re.compile(r"[+-]?\d{1,6}(?:[.,]\d{1,6})?")
_DRAW = re.compile(r"0$|draw|jigo|持碁|和棋|무승부")
_WINNER = re.compile(r"([bw])(?:lack|hite)?\s*(?:\+|wins|won)|([黒黑흑白백])[^,，]{0,12}[勝胜승]")  # noqa: RUF001

_LOSER = re.compile(
    r"\b(b|w)(?:lack|hite)? (?:resign|los|forfeit)|([黒黑흑白백])[^,]{0,12}[負负패]"
)


def text_of(node: Node, name: str) -> str | None:
    """The property's first value, unless that is missing or blank."""
    return sgf_grammar.simpletext_value(node.get(name, [b""])[0]).decode().strip() or None


def details_of(node: Node) -> dict[str, Any]:
    handicap = _NUMBER.match(text_of(node, "HA") or (text_of(node, "HD") or "").lstrip("0"))
    return {
        "black": text_of(node, "PB"),
        "white": text_of(node, "PW"),
        "komi": komi_in(text_of(node, "KM") or text_of(node, "KO") or "", is_from_fox(node)),
        "handicap": int(_value(handicap[0])) if handicap else None,
        "result": text_of(node, "RE"),
    }


def is_from_fox(node: Node) -> bool:
    return any(b"foxwq" in program.lower() for program in node.get("AP", ()))


def _value(number: str) -> float:
    return float(number.replace(",", "."))


def komi_in(text: str, in_hundredths: bool = False) -> float | None:
    """In points. Some servers write hundredths, and Chinese komi is in stones, worth two each."""
    if not (number := _NUMBER.search(text)):
        return None
    komi = _value(number[0]) + 0.5 * bool(re.search("半|반", text))
    if (in_hundredths or abs(komi) >= 225) and komi % 25 == 0:
        komi /= 100
    return 2 * komi if komi % 0.5 == 0.25 else komi


def blacks_result(text: str | None) -> float | None:
    words = (text or "").lower()
    if winner := _WINNER.search(words):
        return 1.0 if (winner[1] or winner[2]) in "b黒黑흑" else -1.0
    if loser := _LOSER.search(words):
        return -1.0 if (loser[1] or loser[2]) in "b黒黑흑" else 1.0
    return 0.0 if _DRAW.match(words) else None
