#!/bin/sh
# Rebuilds models/connect4.safetensors from self-play alone.
set -eu
mcts-rl train connect4 --self-play 8000 --simulations 1000 --seed 1 --jobs -1 \
    --out "$(dirname "$0")/../models/connect4.safetensors"
