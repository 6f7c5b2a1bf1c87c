// The secrets that open only the stack's own servers. With placeholders, the stack couldn't open its existing data.
import { createPrivateKey, X509Certificate } from 'node:crypto';
import { dirname, join } from 'node:path';
import type { ComposeModel, ComposeService } from '../../../docker/model.ts';
import { isRegularFile, listFolder, readBytes, unlessUnreadable } from '../../../system/files.ts';

const SERVER =
  /(^|[^a-z])(db|pg|mq)|db\b|database|postg|timescale|sql|maria|percona|mongo|redis|valkey|cache|rabbit|queue|broker|minio|search|meili|typesense|neo4j|clickhouse|influx|couch|oracle|keycloak|grafana/i;
/** The variables with which the usual images set their own passwords. */
const SERVER_VARIABLE =
  /^(POSTGRES(QL)?|PGADMIN|MYSQL|MARIADB|MSSQL|SA|MONGO(DB)?|REDIS|VALKEY|RABBITMQ|MINIO|ELASTIC|OPENSEARCH|MEILI|TYPESENSE|NEO4J|CLICKHOUSE|(DOCKER_)?INFLUXDB|COUCHDB|ORACLE|KC|KEYCLOAK|GF_SECURITY)_/;
const PASSWORD_FLAG = /--(?:requirepass|masterauth|api-key)[ =]["']?([^\s"']+)/g;
const URL_PASSWORD = /:\/\/[^\s/:@]*:([^\s/]+)@([\w.-]+)/g;

export function ownPasswords(model: ComposeModel): string[] {
  return Object.entries(model.services).flatMap(([name, service]) => {
    const values = Object.values(service.environment ?? {});
    const inUrls = values.flatMap((value) => [...(value ?? '').matchAll(URL_PASSWORD)]);
    return [
      ...inUrls.flatMap(([, password = '', host = '']) =>
        Object.hasOwn(model.services, host) ? password : [],
      ),
      ...(SERVER.test(`${name} ${service.image ?? ''}`) ? serverPasswords(service, model) : []),
    ].flatMap((password) => [password, encodeURIComponent(password)]);
  });
}

function serverPasswords(
  { environment = {}, command }: ComposeService,
  { secrets = {} }: ComposeModel,
): string[] {
  const inFlags = [...(command ?? []).join(' ').matchAll(PASSWORD_FLAG)].map(([, password = '']) => password);
  const inVariables = Object.entries(environment).flatMap(([name, value]) => {
    if (!value || !SERVER_VARIABLE.test(name) || /_UR[LI]$/.test(name)) return [];
    const file = name.endsWith('_FILE') && secrets[value.replace('/run/secrets/', '')]?.file;
    return file ? readSmallFile(file).trim() : value;
  });
  return [...inFlags, ...inVariables];
}

const LOCAL_NAME = /(localhost|\.test|\.local|127\.0\.0\.1)(,|$)/m;

/** Whether a certificate beside a private key shows that it only serves a local name. A server checks that they match. */
export function isLocalTlsKey(
  path: string,
  pem: string,
  isTrusted: (certificate: string) => boolean,
): boolean {
  const certificates = listFolder(dirname(path)).filter(
    (name) => /\.(crt|cert?|pem)$/.test(name) && isTrusted(join(dirname(path), name)),
  );
  return certificates.some((name) => {
    try {
      const certificate = new X509Certificate(readSmallFile(join(dirname(path), name)));
      const names = (certificate.subjectAltName ?? /^CN=.*/m.exec(certificate.subject)?.[0] ?? '').split(
        ', ',
      );
      const isLocal = names.every(
        (one) => LOCAL_NAME.test(one) || /^(IP Address:|(DNS:|CN=)[\w-]+$)/.test(one),
      );
      return (
        isLocal &&
        names.some((one) => LOCAL_NAME.test(one)) &&
        certificate.checkPrivateKey(createPrivateKey(pem))
      );
    } catch {
      // It is no certificate, or the key is in a format that Node can't read.
      return false;
    }
  });
}

function readSmallFile(path: string): string {
  return (isRegularFile(path) && unlessUnreadable(() => readBytes(path))) || '';
}
