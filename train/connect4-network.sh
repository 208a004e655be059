#!/bin/sh
# Rebuilds models/connect4-network.safetensors from self-play alone.
set -eu
out="$(dirname "$0")/../models/connect4-network.safetensors"
mcts-rl train connect4 --model network --self-play 50000 --simulations 100 --seed 1 --jobs -1 \
    --out "$out"
rm "$out.checkpoint"
