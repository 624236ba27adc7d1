"""Nastran bulk data, in small, large or free fields: DMIG matrices and GRID points."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from virtual_rig.canister.exchange.contents import Nodes
from virtual_rig.errors import InputError

_SQUARE, _SYMMETRIC = 1, 6
_REAL_TYPES = (1, 2)
_BARE_EXPONENT = re.compile(r"(?<=[\d.])(?=[+-]\d+$)")


@dataclass
class Card:
    name: str
    line: int
    fields: list[str] = field(default_factory=list)

    def number(self, index: int) -> float:
        """Return a field, blank as zero. Nastran writes 1.5E3 also as 1.5D3 and 1.5+3."""
        text = self.fields[index] if index < len(self.fields) else ""
        try:
            return float(_BARE_EXPONENT.sub("E", text.replace("D", "E")) or 0)
        except ValueError:
            raise InputError(
                f"the {self.name} of line {self.line} has {text!r:.30} for a number"
            ) from None


def has_cards(lines: list[str], name: str) -> bool:
    start = re.compile(rf"{name}[\s*,].*\d", re.IGNORECASE)
    return any(map(start.match, lines))


def read_dmig(lines: list[str], name: str | None, initial: str) -> tuple[np.ndarray, bool]:
    """Return rows of (node, axis, node, axis, value), and whether half the matrix stands for all.

    Without a name, the only square matrix is taken, or the only one whose name has the initial.
    """
    cards = list(_cards(lines, "DMIG"))
    headers = {card.fields[0]: card for card in cards if card.number(1) == 0}
    square = [key for key, card in headers.items() if card.number(2) in (_SQUARE, _SYMMETRIC)]
    if name:
        chosen = [key for key in square if key == name.upper()]
    else:
        chosen = square if len(square) == 1 else [key for key in square if key.startswith(initial)]
    if len(chosen) != 1:
        raise InputError(
            f"its square matrices are {', '.join(square) or 'none'}; name one after the file, "
            "as in model.pch#KAAX"
        )
    header = headers[chosen[0]]
    if header.number(3) not in _REAL_TYPES:
        raise InputError(f"{chosen[0]} is complex; give a real matrix")
    entries = [
        (card.number(at), card.number(at + 1), card.number(1), card.number(2), card.number(at + 2))
        for card in cards
        if card.fields[0] == chosen[0] and card is not header
        for at in range(4, len(card.fields), 4)
        if card.fields[at]
    ]
    return np.array(entries).reshape(-1, 5), header.number(2) == _SYMMETRIC


def read_grids(lines: list[str]) -> Nodes:
    cards = list(_cards(lines, "GRID"))
    for card in cards:
        if card.number(1) or card.number(5):
            raise InputError(f"the GRID of line {card.line} has local axes; give it in basic axes")
    table = np.array([[card.number(index) for index in (0, 2, 3, 4)] for card in cards])
    return Nodes(table[:, 0].astype(int), table[:, 1:])


def _cards(lines: list[str], name: str) -> Iterator[Card]:
    cards: list[Card] = []
    for number, line in enumerate(lines, start=1):
        text = line.partition("$")[0].upper().expandtabs(8)
        if not text.strip():
            continue
        head = (text.partition(",")[0] if "," in text else text[:8]).strip()
        width = 16 if "*" in head else 8
        if "," in text:
            fields = [*text.split(",")[1:], *[""] * 8][: 64 // width]
        else:
            fields = [text[start : start + width] for start in range(8, 72, width)]
        if head[:1].isalpha() or not cards:
            cards.append(Card(head.rstrip("* "), number))
        cards[-1].fields += [item.strip() for item in fields]
    return (card for card in cards if card.name == name)
