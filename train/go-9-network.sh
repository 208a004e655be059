#!/bin/sh
# Rebuilds models/go-9-network.safetensors from the 19x19 network: by records, and then self-play.
# Give it a tar archive of Andries Brouwer's professional 9x9 games.
set -eu
models="$(dirname "$0")/../models"
parts=$(mktemp -d)
trap 'rm -r "$parts"' EXIT
mcts-rl train go --model network --prior "$models/go-19-network.safetensors" \
    --records "${1:?give the path of the archive}" --epochs 3 --seed 1 --out "$parts/small.safetensors"
mcts-rl train go --model network --prior "$parts/small.safetensors" --self-play 9000 --generations 32 \
    --simulations 32 --seed 2 --out "$models/go-9-network.safetensors"
rm "$models/go-9-network.safetensors.checkpoint"
