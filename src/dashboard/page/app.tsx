import { type JSX, render } from 'preact';
import { useEffect } from 'preact/hooks';
import type { RunSummary } from '../protocol.ts';
import { storeToken, usePolled } from './client.ts';
import { Overview } from './overview.tsx';
import { useRoute } from './router.tsx';
import { RunPage } from './run/page.tsx';
import { needsPerson } from './status.ts';
import { watchPointer } from './stray-clicks.ts';

function App(): JSX.Element {
  const route = useRoute();
  const runs = usePolled<RunSummary[]>('runs');
  const waiting = runs.data?.filter(needsPerson).length ?? 0;
  const run = runs.data?.find(({ id }) => id === route?.run);
  const title = run?.title;
  useEffect(() => {
    const parts = [waiting > 0 && `(${waiting}) Waiting for you`, title, 'ktrdr'];
    document.title = parts.filter(Boolean).join(' · ');
  }, [waiting, title]);

  return route ? <RunPage key={route.run} route={route} listed={run} /> : <Overview runs={runs} />;
}

storeToken();
// Pasting a new dashboard's URL changes only the fragment, which doesn't reload the page.
addEventListener('hashchange', storeToken);
watchPointer();
render(<App />, document.body);
