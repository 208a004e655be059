#!/bin/sh
# Rebuilds models/hex-11.safetensors from self-play alone.
set -eu
mcts-rl train hex --self-play 800 --simulations 1500 --seed 1 --jobs -1 \
    --out "$(dirname "$0")/../models/hex-11.safetensors"
