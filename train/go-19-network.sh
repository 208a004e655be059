#!/bin/sh
# Rebuilds models/go-19-network.safetensors from nine tenths of the games, and tests it on the rest.
# Give it a tar archive of Andries Brouwer's professional 19x19 games.
set -eu
here=$(dirname "$0")
out="$here/../models/go-19-network.safetensors"
parts=$(mktemp -d)
trap 'rm -r "$parts"' EXIT
python3 "$here/split.py" "${1:?give the path of the archive}" "$parts"
mcts-rl train go --set size=19 --model network --network convolutional:6x32 --records "$parts/train.sgf" \
    --epochs 1.2 --seed 1 --out "$out"
rm "$out.checkpoint"
mcts-rl predict go --set size=19 --records "$parts/test.sgf" --prior "$out"
