"""Split SGF games into nine tenths to train on and one tenth to test on.

Usage: python split.py ARCHIVE FOLDER. It writes FOLDER/train.sgf and FOLDER/test.sgf. A game's
moves alone decide its side, so two copies of one game never lie on both.
"""

import re
import sys
import tarfile
import zlib
from pathlib import Path

archive, folder = sys.argv[1:]
with tarfile.open(archive) as tar:
    files = {m.name: tar.extractfile(m).read() for m in tar if m.name.endswith(".sgf")}
sides = {"train": [], "test": []}
for _, game in sorted(files.items()):
    moves = b"".join(re.findall(rb";\s*[BW]\[(\w\w)\]", game)[:60])
    sides["test" if zlib.crc32(moves) % 10 == 0 else "train"].append(game)
for name, games in sides.items():
    Path(folder, f"{name}.sgf").write_bytes(b"\n".join(games))
