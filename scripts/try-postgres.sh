#!/usr/bin/env bash
# Starts a PostgreSQL server of its own on loopback, and runs the SQL export's tests against it.
#
# Usage: make try-postgres
# Needs micromamba, which fetches the server from conda-forge.
set -euo pipefail

scratch=$(mktemp -d)
as_owner=()
stop() {
    "${as_owner[@]}" "$scratch/server/bin/pg_ctl" --pgdata "$scratch/data" --silent stop || true
    rm -rf "$scratch"
}
trap stop EXIT

micromamba create --quiet --yes --prefix "$scratch/server" --channel conda-forge postgresql
password=$(python -c "import secrets; print(secrets.token_hex())")
port=$(python -c "import socket; print(socket.create_server(('127.0.0.1', 0)).getsockname()[1])")
echo "$password" >"$scratch/password"
mkdir "$scratch/data"
# The server refuses to run as root.
if [ "$(id -u)" = 0 ]; then
    chown nobody "$scratch" "$scratch/data"
    as_owner=(runuser --user nobody --)
fi
(
    cd "$scratch"
    "${as_owner[@]}" server/bin/initdb --pgdata data --username trial --pwfile password \
        --auth scram-sha-256 --encoding UTF8 --locale C >/dev/null
    "${as_owner[@]}" server/bin/pg_ctl --pgdata data --log data/log --silent start \
        --options "-p $port -c listen_addresses=127.0.0.1 -c unix_socket_directories=''"
    server/bin/postgres --version
)
STUMPWISE_TEST_POSTGRES="host=127.0.0.1 port=$port user=trial password=$password dbname=postgres" \
    pytest --quiet tests/export -k postgres "$@"
