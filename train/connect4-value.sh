#!/bin/sh
# Writes models/connect4-value.safetensors. A shallow search learns quickly, and a deeper one refines.
set -eu
first=$(mktemp -d)/first.safetensors
mcts-rl train connect4 --model value --self-play 1500000 --seed 1 --out "$first"
mcts-rl train connect4 --model value --self-play 500000 --seed 2 --lookahead 4 --prior "$first" \
    --out "$(dirname "$0")/../models/connect4-value.safetensors"
