site_name: vigen
theme: readthedocs
markdown_extensions: [{toc: {permalink: true}}]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options: {show_root_heading: true, show_root_full_path: false, heading_level: 3, show_source: false}
validation: {omitted_files: warn, anchors: warn, unrecognized_links: warn}
nav:
  - index.md
  - Tutorial: tutorial.md
  - How to:
      - evaluation.md
      - own-code.md
      - own-trainer.md
      - tables.md
      - figures.md
      - notebooks.md
      - leaderboard.md
      - diagnose.md
      - training.md
      - new-method.md
      - datasets.md
      - own-task.md
      - cluster.md
      - extending.md
  - Reference:
      - tasks.md
      - robosuite.md
      - dmc.md
      - locomotion.md
      - adroit.md
      - metaworld.md
      - carla.md
      - levels.md
      - assets.md
      - agents.md
      - baselines.md
      - reference-agent.md
      - results.md
      - limits.md
      - api.md
  - Trust:
      - validation.md
      - differences.md
      - development.md
