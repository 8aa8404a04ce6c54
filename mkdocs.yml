site_name: linucb
site_description: Fast, exact LinUCB for linear bandits
site_dir: build/site
use_directory_urls: false  # so that the site also opens from a disk
strict: true
watch: [python/linucb]

nav:
  - Start: index.md
  - installing.md
  - tutorial.md
  - Guides:
      - choosing.md
      - router.md
      - slates.md
      - personal.md
      - logs.md
      - serving.md
      - saving.md
      - input.md
      - simulation.md
      - numba.md
      - migration.md
      - cpp.md
  - Speed:
      - performance.md
      - benchmarks.md
  - Theory:
      - mathematics.md
      - tuning.md
      - regret.md
  - Reference:
      - reference/policies.md
      - reference/lin_ucb.md
      - reference/lin_ts.md
      - reference/disjoint_lin_ucb.md
      - reference/disjoint_lin_ts.md
      - reference/hybrid_lin_ucb.md
      - reference/vector_lin_ucb.md
      - reference/arms.md
      - reference/logs.md
      - reference/simulation.md
      - reference/runtime.md
      - reference/theory.md
      - reference/adapters.md
  - Contributors:
      - architecture.md
      - contributing.md
      - format.md

theme:
  font: false  # which would be fetched from another host
  features: [content.code.copy, navigation.footer, navigation.sections]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
    - media: "(prefers-color-scheme: dark)"
      scheme: slate

markdown_extensions:
  - pymdownx.betterem:
      smart_enable: all  # the star of θ* starts no emphasis
  - pymdownx.superfences
  - toc:
      permalink: true

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options:
            filters: ["!^_", "^__(getitem|contains)__$"]
            docstring_section_style: list
            inherited_members: true
            merge_init_into_class: true
            separate_signature: true
            line_length: 88
            show_bases: false
            show_root_heading: true
            show_root_full_path: false
            show_source: false
