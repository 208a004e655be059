#!/bin/sh
# Writes models/othello-8-value.safetensors. A shallow search learns quickly, and a deeper one refines.
set -eu
first=$(mktemp -d)/first.safetensors
mcts-rl train othello --model value --self-play 800000 --seed 1 --out "$first"
mcts-rl train othello --model value --self-play 900000 --seed 2 --lookahead 3 --prior "$first" \
    --out "$(dirname "$0")/../models/othello-8-value.safetensors"
