# The default image for `ktrdr agent`. The base must be Debian or Ubuntu, with Node.js and npm.
ARG BASE_IMAGE=node:22-bookworm-slim
FROM ${BASE_IMAGE}
USER root

RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends \
      ca-certificates curl git jq less make postgresql-client procps python3 python3-pip python3-venv ripgrep \
 && rm -rf /var/lib/apt/lists/*

RUN PIP_BREAK_SYSTEM_PACKAGES=1 python3 -m pip install --no-cache-dir uv

# The agent. ktrdr passes the release that it is tested with, as a later one may change its flags or its events.
ARG PACKAGE
ARG VERSION
ARG PROGRAM
RUN npm install --global --allow-scripts="${PACKAGE}" "${PACKAGE}@${VERSION}" \
 && npm cache clean --force \
 && "${PROGRAM}" --version
