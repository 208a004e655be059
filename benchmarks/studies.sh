#!/bin/sh
# Repeats the studies in docs/studies.md, and writes their tables and plots to a folder.
set -eux
out=${1:?give a folder, such as docs/figures}
sweep() { name=$1; shift; mcts-rl sweep mancala --seed 1 --out "$out/$name.csv" "$@"; }

sweep c --agent uctmax:depth=8 --baseline minimax:depth=8 --games 400 \
    --vary c=0,0.01,0.03,0.1,0.3,1,3
sweep rollouts --agent uct:nodes=20000 --baseline uct:nodes=20000 --games 200 \
    --vary rollouts=1,2,5,10,20,50
sweep backups-heuristic --agent uctmax:simulations=1000 --baseline minimax:depth=8 --games 300 \
    --vary c=0.02,0.06,0.2 --vary backup=mean,mixed,minimax
sweep backups-rollouts --agent uct:simulations=1000,solver=true --baseline minimax:depth=8 \
    --games 300 --vary c=0.25,0.55,1 --vary backup=mean,mixed,minimax
sweep selection --agent uct --baseline uct --simulations 1000 --games 300 \
    --vary c=0.25,0.55,1,1.41,2 --vary selection=ucb1,ucb1-tuned
mcts-rl regret 0.9 0.8 0.8 0.8 0.7 0.7 0.7 0.6 0.6 0.6 --seed 1 --plot "$out/regret.png"
mcts-rl traps mancala --agent uctmax --games 300 --plies 4 --seed 1 --plot "$out/traps.png"
for part in after before; do
    mcts-rl evaluate mancala --agent uctmax:depth=8 --baseline minimax:depth=8 --games 400 \
        --switch traps --$part minimax:depth=10 --seed 1
done
for part in uctmax minimax; do
    mcts-rl evaluate mancala --agent hybrid:depth=8 --baseline $part:depth=8 --games 800 --seed 1
done
sweep depth --agent uctmax --baseline minimax --games 400 --vary both.depth=6,8,10,12
sweep depth-naive --agent uctmax:order=false --baseline minimax:order=false --games 100 \
    --vary both.depth=6,8,10
