#!/bin/sh
# Rebuilds models/go-9.safetensors from models/go-19.safetensors.
# Give it Andries Brouwer's professional 9x9 games: a folder or an archive.
set -eu
models="$(dirname "$0")/../models"
mcts-rl train go --records "${1:?give the path of the games}" \
    --prior "$models/go-19.safetensors" --out "$models/go-9.safetensors"
