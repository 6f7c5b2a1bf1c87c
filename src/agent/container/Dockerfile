# The default image for `ktrdr agent`. The base must be Debian or Ubuntu, with Node.js and npm.
ARG BASE_IMAGE=node:22-bookworm-slim
FROM ${BASE_IMAGE}
USER root

RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends \
      ca-certificates curl git jq less make postgresql-client procps python3 python3-pip python3-venv \
 && rm -rf /var/lib/apt/lists/*

RUN PIP_BREAK_SYSTEM_PACKAGES=1 python3 -m pip install --no-cache-dir uv

# The release that the tests run. A later one may change its flags or its events.
ARG CLAUDE_CODE_VERSION=2.1.358
RUN npm install --global --allow-scripts=@anthropic-ai/claude-code "@anthropic-ai/claude-code@${CLAUDE_CODE_VERSION}" \
 && npm cache clean --force \
 && claude --version
