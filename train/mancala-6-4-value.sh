#!/bin/sh
# Writes models/mancala-6-4-value.safetensors. A shallow search learns quickly, and a deeper one refines.
set -eu
first=$(mktemp -d)/first.safetensors
mcts-rl train mancala --model value --self-play 800000 --seed 1 --out "$first"
mcts-rl train mancala --model value --self-play 250000 --seed 2 --lookahead 4 --prior "$first" \
    --out "$(dirname "$0")/../models/mancala-6-4-value.safetensors"
