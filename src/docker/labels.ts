export const COMPOSE_PROJECT = 'com.docker.compose.project';
export const COMPOSE_SERVICE = 'com.docker.compose.service';
export const COMPOSE_ONE_OFF = 'com.docker.compose.oneoff';
export const COMPOSE_VOLUME = 'com.docker.compose.volume';
export const COMPOSE_NUMBER = 'com.docker.compose.container-number';
export const COMPOSE_CONFIG_HASH = 'com.docker.compose.config-hash';
export const COMPOSE_FILES = 'com.docker.compose.project.config_files';

/** Its value is a sandbox's id. `destroy` removes the containers, volumes and images that carry it. */
export const SANDBOX = 'dev.ktrdr.sandbox';

/** Marks a container that has a service's labels, but only holds its volumes. */
export const PLACEHOLDER = 'dev.ktrdr.placeholder';

/** Marks the volumes of a snapshot, which belong to no sandbox. */
export const SNAPSHOT = 'dev.ktrdr.snapshot';

/** Starts the labels that name a container's replaced volumes and networks. */
export const REPLACED = 'dev.ktrdr.replaced';

/** On an agent's image: the tested release at the time of its build, or nothing if the user chose another. */
export const AGENT_PIN = 'dev.ktrdr.agent.pin';

/** On an agent's image: the base that the user chose, or nothing. */
export const AGENT_BASE = 'dev.ktrdr.agent.base';

/** The Compose service that the overlay adds to an untrusted sandbox. Listings of services leave it out. */
export const ROUTER_SERVICE = 'ktrdr-router';
