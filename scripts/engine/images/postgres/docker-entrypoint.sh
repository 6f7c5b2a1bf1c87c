#!/usr/bin/env bash
# Behaves as the official image documents: on an empty data folder it makes a cluster, and runs the
# init scripts against a temporary server that listens on its Unix socket only.
set -eo pipefail

[[ $1 != -* ]] || set -- postgres "$@"
[[ $1 == postgres ]] || exec "$@"

if [[ $EUID == 0 ]]; then
  mkdir -p "$PGDATA"
  find "$PGDATA" ! -user postgres -exec chown -h postgres {} +
  exec setpriv --reuid postgres --regid postgres --init-groups "$0" "$@"
fi
chmod 700 "$PGDATA" || true
[[ ! -s $PGDATA/PG_VERSION ]] || exec "$@"

export POSTGRES_USER=${POSTGRES_USER:-postgres}
export POSTGRES_DB=${POSTGRES_DB:-$POSTGRES_USER}
if [[ -z $POSTGRES_PASSWORD && $POSTGRES_HOST_AUTH_METHOD != trust ]]; then
  echo 'Error: a new database needs POSTGRES_PASSWORD, or POSTGRES_HOST_AUTH_METHOD=trust.' >&2
  exit 1
fi

sql() { psql --no-psqlrc -v ON_ERROR_STOP=1 --username "$POSTGRES_USER" "$@"; }

initdb --username "$POSTGRES_USER" --pwfile <(echo "${POSTGRES_PASSWORD:-unused}") $POSTGRES_INITDB_ARGS
echo "host all all all ${POSTGRES_HOST_AUTH_METHOD:-scram-sha-256}" >>"$PGDATA/pg_hba.conf"

PGUSER=$POSTGRES_USER pg_ctl --wait start -o "$(printf '%q ' "${@:2}" -c listen_addresses=)"
[[ $POSTGRES_DB == postgres ]] || sql -d postgres -v name="$POSTGRES_DB" <<<'CREATE DATABASE :"name"'
for file in /docker-entrypoint-initdb.d/*; do
  case $file in
    *.sh) if [[ -x $file ]]; then "$file"; else . "$file"; fi ;;
    *.sql) sql -d "$POSTGRES_DB" -f "$file" ;;
    *.sql.gz) gunzip -c "$file" | sql -d "$POSTGRES_DB" ;;
  esac
done
pg_ctl --wait --mode fast stop

echo 'PostgreSQL init process complete; ready for start up.'
exec "$@"
