# A worker of a Kubernetes host: Docker Engine with Compose, git and Node.js. ktrdr itself is copied to its volume.
FROM node:22-trixie-slim
RUN apt-get update \
 && apt-get install --yes --no-install-recommends \
      ca-certificates docker-buildx docker-cli docker-compose docker.io git openssh-client procps \
 && rm -rf /var/lib/apt/lists/*
