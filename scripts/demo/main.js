// A tour of ktrdr on a throw-away copy of examples/shop. Run it with `npm run demo`.
import { planToCommits } from './plan-to-commits.js';
import { sideBySide } from './side-by-side.js';
import { Stage } from './stage.js';

const scenes = [sideBySide, planToCommits];

const stage = new Stage();
try {
  await stage.copyShop();
  for (const scene of scenes) await scene(stage);
} catch (error) {
  if (!stage.interrupted) console.error(`\nThe demo failed: ${error.message}`);
  process.exitCode = stage.interrupted ? 130 : 1;
} finally {
  await stage.clear();
}
