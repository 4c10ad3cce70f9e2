site_name: stumpwise
site_description: Exact boosting, and models that can be read
strict: true

theme:
  name: readthedocs
  highlightjs: true
  hljs_languages: [rust]

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

exclude_docs: |
  __pycache__/

nav:
  - Start:
      - Getting started: index.md
      - Which booster?: which-booster.md
      - Moving from other libraries: moving.md
  - Use:
      - Tables: tables.md
      - Fitting: fitting.md
      - Losses and offsets: losses.md
      - Curves, pairs and scorecards: additive.md
      - Seeing inside: seeing-inside.md
      - Examples: examples.md
      - Saving and exporting: export.md
      - Dask: dask.md
      - Rust: rust.md
  - Reference:
      - Performance: performance.md
      - Algorithms: algorithms.md
      - Model format: model-format.md
      - Limits: limits.md
      - Working on stumpwise: architecture.md
      - API: api.md

hooks:
  - scripts/docs_hook.py

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            # Docstrings are completed at import, so the source alone lacks them.
            force_inspection: true
            docstring_style: numpy
            docstring_section_style: list
            heading_level: 3
            members: false
            show_bases: false
            show_root_heading: true
            show_root_full_path: false
            show_source: false
