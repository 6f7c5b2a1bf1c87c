export { eventually, httpText } from './eventually.ts';
export type { Files, Folder, Project, SandboxFolder, SandboxJson } from './folder.ts';
export { BUSYBOX, NODE, NODE_FULL, POSTGRES } from './images.ts';
export { CLI, ROOT, TEST_CACHE } from './paths.ts';
export { basePort } from './ports.ts';
export { quote, type Result, type Running, type RunOptions } from './process.ts';
export { idleService, webService } from './services.ts';
export { sharedWorld, testWorld, type World } from './world.ts';
