#!/bin/sh
# Rebuilds models/othello-8-network.safetensors. Give it the WTHOR files of 1977 to 2023.
set -eu
out="$(dirname "$0")/../models/othello-8-network.safetensors"
mcts-rl train othello --model network --records "${1:?give the path of the WTHOR files}" \
    --epochs 8 --seed 1 --out "$out"
rm "$out.checkpoint"
