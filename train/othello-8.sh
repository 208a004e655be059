#!/bin/sh
# Rebuilds models/othello-8.safetensors. Give it the WTHOR files of 1977 to 2023: a folder or an archive.
set -eu
mcts-rl train othello --records "${1:?give the path of the WTHOR files}" \
    --out "$(dirname "$0")/../models/othello-8.safetensors"
