/** A project whose `origin` is a bare repository, and a colleague's clone of that. */
export async function withRemote(world, files = {}) {
  const project = await world.project({ 'README.md': 'start\n', ...files });
  const [forge, colleague] = [world.at('acme/app.git'), world.at('colleague')];
  await world.git('clone', '--quiet', '--bare', project.path, forge.path);
  await project.git('remote', 'add', 'origin', '../acme/app.git');
  await project.git('fetch', '--quiet', 'origin');
  await world.git('clone', '--quiet', forge.path, colleague.path);
  const push = async (ref, changes) => {
    await colleague.commit(changes);
    await colleague.git('push', '--quiet', '--force', 'origin', `HEAD:${ref}`);
    return colleague.git('rev-parse', 'HEAD');
  };
  return { project, forge, colleague, push };
}
