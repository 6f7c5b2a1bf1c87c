/** What an agent is told about its container, whatever its task. */
export function briefing(variables: Record<string, string>, allowed: readonly string[]): string {
  const settings = Object.entries(variables).map(([name, value]) => `${name}=${value}`);
  const hosts = allowed.includes('*')
    ? 'You can reach any public host, over HTTPS.'
    : `Outside hosts that you can reach, over HTTPS: ${allowed.join(', ') || 'none'}. If you need another, say so.
Web search and the model provider's other server-side tools are refused, so don't try them.`;
  return `You work in /workspace, in a container with no Docker. The project's Compose stack runs outside it, from the same files.
The project's own addresses lead to it, both localhost:PORT and SERVICE:PORT, so your own servers need other ports. These variables are set: ${settings.join(' ') || 'none'}
\`stack status\`, \`stack logs [SERVICE]\` and \`stack restart SERVICE\` show and restart its services. \`stack exec SERVICE -- COMMAND\` runs a command in one. \`stack rebuild\` applies a change to a Compose file, a Dockerfile or an image's packages.
${hosts}
You can commit with git, but not fetch or push. Stay on the current branch, and leave its earlier commits as they are.
If you can't do what you were asked, run \`stack verdict failed 'REASON'\` before you end.`;
}
