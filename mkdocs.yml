site_name: mcts-rl
strict: true
use_directory_urls: false
hooks: [docs/site.py]
theme: {name: readthedocs, highlightjs: false}
validation: {links: {anchors: warn}}
nav:
  - README.md
  - Tutorials: [docs/tutorials/environment.md, docs/tutorials/game.md, docs/tutorials/mission.md]
  - Planning:
      - docs/planning.md
      - docs/choosing.md
      - docs/environments.md
      - docs/compiled-rules.md
      - docs/one-player.md
      - docs/hidden-state.md
      - docs/many-players.md
      - docs/policies.md
      - docs/agents.md
  - Learning:
      - docs/learning.md
      - docs/priors.md
      - docs/networks.md
      - docs/value-networks.md
      - docs/records.md
  - Judging: [docs/evaluating.md, docs/reviewing.md, docs/browser.md]
  - Built-in worlds:
      - docs/games.md
      - docs/go.md
      - docs/skat.md
      - docs/adding-a-game.md
      - docs/missions.md
      - docs/bandits.md
  - Running it: [docs/installing.md, docs/clusters.md, docs/files.md]
  - Reference: [reference/python.md, reference/commands.md]
  - About: [docs/results.md, docs/studies.md, docs/architecture.md, CONTRIBUTING.md]
not_in_nav: models/*
