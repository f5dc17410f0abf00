# The hooks use the checkout's own tools, so they agree with .ci/run. `scripts/install test,lint` installs them.
repos:
  - repo: local
    hooks:
      - {id: ruff-check, name: ruff check, entry: .venv/bin/ruff check --fix, language: system, types_or: [python, pyi]}
      - {id: ruff-format, name: ruff format, entry: .venv/bin/ruff format, language: system, types_or: [python, pyi]}
      - {id: mypy, name: mypy, entry: .venv/bin/mypy, language: system, files: ^src/, pass_filenames: false}
