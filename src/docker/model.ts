// The parts of `docker compose config --format json` that we read.

export interface ComposeModel {
  name: string;
  services: Record<string, ComposeService>;
  volumes?: Record<string, ComposeVolume>;
  networks?: Record<string, ComposeNetwork>;
  secrets?: Record<string, ComposeFileSource>;
  configs?: Record<string, ComposeFileSource>;
}

export interface ComposeService {
  image?: string;
  build?: {
    context?: string;
    dockerfile?: string;
    dockerfile_inline?: string;
    tags?: string[];
    additional_contexts?: Record<string, string>;
    args?: Record<string, string | null>;
  };
  pull_policy?: string;
  command?: string[] | null;
  entrypoint?: string[] | null;
  container_name?: string;
  profiles?: string[];
  ports?: ComposePort[];
  expose?: string[];
  environment?: Record<string, string | null>;
  volumes?: ComposeMount[];
  volumes_from?: string[];
  networks?: Record<string, ComposeAttachment | null>;
  network_mode?: string;
  pid?: string;
  ipc?: string;
  external_links?: string[];
  extra_hosts?: string[] | Record<string, string | string[]>;
  dns?: string[];
  depends_on?: Record<string, ComposeDependency>;
  restart?: string;
  healthcheck?: { disable?: boolean; test?: string[] };
  scale?: number;
  deploy?: { replicas?: number };
  pre_start?: unknown[];
  post_start?: unknown[];
  provider?: unknown;
  models?: unknown;
}

export interface ComposePort {
  target: number;
  /** A port or a range. Absent for a random port. */
  published?: string;
  host_ip?: string;
  protocol?: string;
}

export interface ComposeMount {
  type: string;
  /** Absent for an anonymous volume. */
  source?: string;
  target: string;
  read_only?: boolean;
}

export interface ComposeAttachment {
  aliases?: string[];
  ipv4_address?: string;
  ipv6_address?: string;
}

export interface ComposeDependency {
  condition: 'service_started' | 'service_healthy' | 'service_completed_successfully';
  required?: boolean;
}

export interface ComposeVolume {
  name: string;
  external?: boolean;
  driver?: string;
  driver_opts?: Record<string, string>;
}

export interface ComposeNetwork {
  name: string;
  external?: boolean;
  driver?: string;
  driver_opts?: Record<string, string>;
  enable_ipv4?: boolean;
  ipam?: { driver?: string; config?: ComposeSubnet[] };
}

export interface ComposeSubnet {
  subnet?: string;
  gateway?: string;
  ip_range?: string;
  aux_addresses?: Record<string, string>;
}

export interface ComposeFileSource {
  file?: string;
  content?: string;
  environment?: string;
}
