site_name: vigen
theme:
  name: material
  font: false # its fonts would come from the network
  features: [content.code.copy, navigation.sections, navigation.footer, search.highlight]
extra_css: [manual.css]
extra_javascript: [search-flags.js]
hooks: [tools/command_pages.py]
markdown_extensions:
  - toc: {permalink: true}
  - pymdownx.highlight
  - pymdownx.superfences
plugins:
  - search:
      separator: '[\s\-,:!=\[\]()"`/]+' # so that `--weights` is found as a word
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
      - commands.md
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
  - For developers:
      - architecture.md
      - development.md
