// The page's URLs: `/` is the overview, and `/runs/ID[/changes|/transcript][?task=ID]` is a run.
import type { ComponentChildren, JSX } from 'preact';
import { useEffect, useState } from 'preact/hooks';

export interface RunRoute {
  run: string;
  /** Default: the tasks. */
  tab?: 'changes' | 'transcript';
  task?: string;
}

/** Undefined on the overview. */
export function useRoute(): RunRoute | undefined {
  const [route, setRoute] = useState(currentRoute);
  useEffect(() => addEventListener('popstate', () => setRoute(currentRoute())), []);
  return route;
}

function currentRoute(): RunRoute | undefined {
  const [, run, tab] = /^\/runs\/([\w-]+)(?:\/(changes|transcript))?/.exec(location.pathname) ?? [];
  const task = new URLSearchParams(location.search).get('task') ?? undefined;
  return run === undefined ? undefined : { run, tab: tab as RunRoute['tab'], task };
}

export function navigate(to: RunRoute | undefined): void {
  const from = currentRoute();
  if (to?.run !== from?.run || to?.tab !== from?.tab) scrollTo(0, 0);
  history.pushState(null, '', urlOf(to));
  dispatchEvent(new PopStateEvent('popstate'));
}

interface LinkProps {
  to: RunRoute | undefined;
  isCurrent?: boolean;
  children: ComponentChildren;
}

export function Link({ to, isCurrent, children }: LinkProps): JSX.Element {
  const follow = (event: MouseEvent) => {
    // These open another tab or window.
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    navigate(to);
  };
  return (
    <a href={urlOf(to)} aria-current={isCurrent ? 'page' : undefined} onClick={follow}>
      {children}
    </a>
  );
}

function urlOf(route: RunRoute | undefined): string {
  if (!route) return '/';
  const query = route.task === undefined ? '' : `?task=${encodeURIComponent(route.task)}`;
  return `/runs/${route.run}${route.tab ? `/${route.tab}` : ''}${query}`;
}
