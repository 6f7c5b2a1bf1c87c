# Sandboxes need none of this.
shell: api
# What the orchestrator runs after each task.
checks:
  - npm test
