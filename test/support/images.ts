// The only images that tests may name: scripts/with-engine pulls them, or supplies stand-ins.

/** sh, httpd, wget and nc. No bash. */
export const BUSYBOX = 'busybox:1.37';
/** bash, node and npm. */
export const NODE = 'node:22-bookworm-slim';
/** Also git, curl, python3 and make. */
export const NODE_FULL = 'node:22-bookworm';
export const POSTGRES = 'postgres:17';
