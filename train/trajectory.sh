#!/bin/sh
# Rebuilds models/trajectory.safetensors from generated missions.
set -eu
mcts-rl train trajectory --self-play 5000 --seed 1 --jobs -1 \
    --out "$(dirname "$0")/../models/trajectory.safetensors"
