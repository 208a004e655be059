#!/bin/sh
# Rebuilds models/go-19.safetensors from nine tenths of the games, and tests it on the rest.
# Give it a tar archive of Andries Brouwer's professional 19x19 games.
set -eu
here=$(dirname "$0")
parts=$(mktemp -d)
trap 'rm -r "$parts"' EXIT
python3 "$here/split.py" "${1:?give the path of the archive}" "$parts"
mcts-rl train go --set size=19 --records "$parts/train.sgf" --out "$here/../models/go-19.safetensors"
mcts-rl predict go --set size=19 --records "$parts/test.sgf" --prior "$here/../models/go-19.safetensors"
