// The settings through which a container asks a reverse proxy for routes.

export const TRAEFIK_OBJECT = /^(traefik\.(?:http|tcp|udp)\.(?:routers|services|middlewares)\.)([^.]+)/i;
/** nginx-proxy's hosts. */
export const HOST_VARIABLES = ['VIRTUAL_HOST', 'LETSENCRYPT_HOST'];

/** `label` is a key, or `key=value`. */
export function isRouteLabel(label: string): boolean {
  return TRAEFIK_OBJECT.test(label) || /^caddy(_\d+)?([.=]|$)/.test(label);
}
