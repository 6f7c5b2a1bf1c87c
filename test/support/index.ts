export { BUSYBOX, basePort, idleService, NODE, NODE_FULL, POSTGRES, webService } from './compose.ts';
export { eventually, httpText } from './eventually.ts';
export type { Files, Folder, Project, SandboxFolder, SandboxJson } from './folder.ts';
export { CLI, ROOT, TEST_CACHE } from './paths.ts';
export { quote, type Result, type Running, type RunOptions } from './process.ts';
export { sharedWorld, testWorld, type World } from './world.ts';
