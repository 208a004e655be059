#!/bin/sh
# Draws the charts of the README and the manual, and screenshots.py their web pages.
# benchmarks/ draws those of the studies and scaling.
set -eu
cd "$(dirname "$0")"
mcts-rl plan go --agent auto:prior=default --moves "e5 c4 f3 c6" --simulations 20000 --seed 1 --heatmap heat-map.png
mcts-rl plan othello --moves "f5 d6" --simulations 5000 --seed 1 --tree tree.png
mcts-rl mission cassini --seed 1 --plot cassini.png
mcts-rl sweep othello --agent auto:prior=network --baseline uct:simulations=3000 \
    --vary simulations=1,2,4,8,16,32 --games 60 --seed 1 --out strength.csv
game=$(mktemp -d)/game.sgf
mcts-rl evaluate go --agent auto:simulations=60 --baseline auto:simulations=60 --games 1 --seed 3 --save "$game"
mcts-rl review go "$game" --simulations 3000 --seed 1 --plot review.png
