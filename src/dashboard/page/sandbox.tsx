import type { JSX } from 'preact';
import type { PortLink, RunSummary, SandboxView, ServiceView } from '../protocol.ts';
import { useActions } from './client.ts';
import { Badge, Note } from './components.tsx';
import { ActionButton } from './controls.tsx';
import { memoryOf } from './format.ts';
import { Link } from './router.tsx';
import { sandboxStatus, serviceStatus, warningFor } from './status.ts';

interface Props {
  sandbox: SandboxView;
  /** Its latest run. */
  run: RunSummary | undefined;
  refresh: () => Promise<void>;
  onLogs: (service?: string) => void;
}

export function SandboxCard({ sandbox, run, refresh, onLogs }: Props): JSX.Element {
  const { id, name, host, project, branch, path, status, services, activity } = sandbox;
  const actions = useActions(`sandboxes/${id}`, status, refresh);
  const activeVerb = activity?.step === undefined ? undefined : activity.verb;
  const hasContainers = services.some(({ state }) => state !== 'missing');

  const button = (verb: 'up' | 'down', label: string, isEnabled: boolean) => (
    <ActionButton
      label={`${label} ${name}`}
      disabled={!isEnabled}
      confirmation={warningFor(verb, sandbox, run)}
      onPress={() => actions.send(verb)}
    >
      {label}
    </ActionButton>
  );
  const dismiss = activeVerb ? undefined : () => void actions.send('dismiss');

  return (
    <article class="card" aria-label={`Sandbox ${name}`}>
      <header>
        <div class="title">
          <h3>{name}</h3>
          <Badge {...sandboxStatus(sandbox)} />
          {!sandbox.trusted && <Badge label="untrusted" tone="warn" />}
        </div>
        {!host && (
          <div class="buttons">
            <button type="button" aria-label={`Logs of ${name}`} onClick={() => onLogs()}>
              Logs
            </button>
            {button(
              'up',
              'Up',
              activeVerb ? activeVerb === 'down' : status !== 'running' && status !== 'unknown',
            )}
            {button('down', 'Down', activeVerb ? activeVerb === 'up' : hasContainers)}
          </div>
        )}
        <p class="facts">
          <span>{project}</span>
          <span class="mono">{branch ?? 'detached HEAD'}</span>
          {run && <Link to={{ run: run.id }}>{run.title}</Link>}
          {host && <span>on host {host}</span>}
          <span class="mono">{path}</span>
          <span>{memoryOf(services)}</span>
        </p>
      </header>
      {hasContainers && (
        <ul class="services">
          {services.map((service) => (
            <Service
              key={service.container ?? service.name}
              service={service}
              onLogs={host ? undefined : onLogs}
            />
          ))}
        </ul>
      )}
      {host && (
        <p class="muted">
          From a terminal: <code>ktrdr up|down|open|logs --sandbox {id}</code>
        </p>
      )}
      {activeVerb && <p class="step">{activity?.step}</p>}
      <Note problem={actions.problem} onDismiss={actions.dismiss} />
      <Note problem={activity?.error} onDismiss={dismiss} />
      {activity?.notices.map((notice) => (
        <Note key={notice.message} problem={notice} tone="warn" onDismiss={dismiss} />
      ))}
    </article>
  );
}

function Service({
  service,
  onLogs,
}: { service: ServiceView } & Partial<Pick<Props, 'onLogs'>>): JSX.Element {
  const { label, tone } = serviceStatus(service);
  const name = (
    <>
      <span class={`dot ${tone}`} />
      {service.name}
    </>
  );
  return (
    <li>
      {onLogs ? (
        <button type="button" class="plain" onClick={() => onLogs(service.name)}>
          {name}
        </button>
      ) : (
        <span>{name}</span>
      )}
      <span class={`state ${tone}`}>{label}</span>
      <span class="figure">{memoryOf([service])}</span>
      <span class="links mono">{service.state === 'running' && service.links.map(links)}</span>
    </li>
  );
}

function links({ address, proxyHost, isWeb }: PortLink): JSX.Element {
  const anchor = (host: string, text: string, kind?: string) => (
    <a href={`http://${host}/`} target="_blank" rel="noreferrer" class={kind}>
      {text}
    </a>
  );
  return (
    <span key={address}>
      {proxyHost && anchor(`${proxyHost}:${location.port}`, proxyHost)}
      {isWeb ? anchor(address, address, 'direct') : <span class="direct">{address}</span>}
    </span>
  );
}
