# Sandboxes work without this file.
shell: api
# What the orchestrator runs after each task.
checks:
  - npm test
