#!/bin/sh
# Rebuilds models/mancala-6-4.safetensors from self-play alone.
set -eu
mcts-rl train mancala --self-play 3000 --simulations 500 --seed 1 --jobs -1 \
    --out "$(dirname "$0")/../models/mancala-6-4.safetensors"
