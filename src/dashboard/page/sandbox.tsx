import type { JSX } from 'preact';
import type { Link, RunView, SandboxView, ServiceView } from '../protocol.ts';
import { useActions } from './client.ts';
import { Badge, Note } from './components.tsx';
import { memoryOf, sandboxBadge, serviceBadge } from './format.ts';

interface Props {
  sandbox: SandboxView;
  /** Its latest run. */
  run: RunView | undefined;
  refresh: () => Promise<void>;
  onLogs: (service?: string) => void;
}

export function SandboxCard({ sandbox, run, refresh, onLogs }: Props): JSX.Element {
  const { id, name, project, branch, path, status, services, activity } = sandbox;
  const actions = useActions(`sandboxes/${id}`, refresh);
  const activeVerb = activity?.step === undefined ? undefined : activity.verb;
  const hasContainers = services.some(({ state }) => state !== 'missing');

  // Uses `aria-disabled`, because `disabled` would drop the keyboard focus.
  const button = (verb: 'up' | 'down', label: string, isEnabled: boolean) => {
    const act = () => {
      const warning = isEnabled && run && warningFor(verb, run);
      if (isEnabled && (!warning || confirm(warning))) void actions.send(verb);
    };
    return (
      <button type="button" aria-label={`${label} ${name}`} aria-disabled={!isEnabled} onClick={act}>
        {label}
      </button>
    );
  };
  const dismiss = activeVerb ? undefined : () => void actions.send('dismiss');

  return (
    <article class="card" aria-label={`Sandbox ${name}`}>
      <header>
        <div class="title">
          <h3 title={path}>{name}</h3>
          <Badge {...sandboxBadge(sandbox)} />
          {!sandbox.trusted && <Badge label="untrusted" tone="warn" />}
          <p class="facts">
            <span>{project}</span>
            <span class="mono" title="Branch">
              {branch ?? 'detached HEAD'}
            </span>
            <span title="Memory">{memoryOf(services)}</span>
          </p>
        </div>
        <div class="buttons">
          <button type="button" aria-label={`Logs of ${name}`} onClick={() => onLogs()}>
            Logs
          </button>
          {button('up', 'Up', activeVerb ? activeVerb === 'down' : status !== 'running')}
          {button('down', 'Down', activeVerb ? activeVerb === 'up' : hasContainers)}
        </div>
      </header>
      {hasContainers && (
        <ul class="services">
          {services.map((service) => (
            <Service key={service.container ?? service.name} service={service} onLogs={onLogs} />
          ))}
        </ul>
      )}
      {activeVerb && <p class="step">{activity?.step}</p>}
      <Note problem={sandbox.problem ? { message: sandbox.problem } : undefined} />
      <Note problem={actions.problem} onDismiss={actions.dismiss} />
      <Note problem={activity?.error} onDismiss={dismiss} />
      {activity?.notices.map((notice) => (
        <Note key={notice.message} problem={notice} tone="warn" onDismiss={dismiss} />
      ))}
    </article>
  );
}

function Service({ service, onLogs }: { service: ServiceView } & Pick<Props, 'onLogs'>): JSX.Element {
  const { label, tone } = serviceBadge(service);
  return (
    <li>
      <button type="button" class="plain" title="Show its logs" onClick={() => onLogs(service.name)}>
        <span class={`dot ${tone}`} />
        {service.name}
      </button>
      <span class={`state ${tone}`}>{label}</span>
      <span class="figure">{memoryOf([service])}</span>
      <span class="links mono">{service.state === 'running' && service.links.map(links)}</span>
    </li>
  );
}

function links({ address, proxyHost, isWeb }: Link): JSX.Element {
  const anchor = (host: string, text: string, title: string, kind?: string) => (
    <a href={`http://${host}/`} target="_blank" rel="noreferrer" title={title} class={kind}>
      {text}
    </a>
  );
  return (
    <span key={address}>
      {proxyHost && anchor(`${proxyHost}:${location.port}`, proxyHost, 'With cookies of its own')}
      {isWeb ? (
        anchor(address, address, 'The published port', 'direct')
      ) : (
        <span class="direct">{address}</span>
      )}
    </span>
  );
}

function warningFor(verb: 'up' | 'down', { status, title }: RunView): string | undefined {
  return verb === 'down' && status === 'running'
    ? `"${title}" is using this stack. Stop it anyway?`
    : undefined;
}
