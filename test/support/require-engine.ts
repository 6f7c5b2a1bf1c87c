export function setup(): void {
  if (process.env.WITH_ENGINE) return;
  throw new Error("The end-to-end tests need a Docker engine. Run them with 'npm test -- PATH'.");
}
