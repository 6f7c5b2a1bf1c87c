# A KTRDR sandbox's whole life, in one shell.
set -eu
step() { printf '\n## %s\n' "$1"; }
get() { curl -fsS --retry 90 --retry-delay 1 --retry-all-errors "$@" 2>/dev/null; }

step create
ktrdr sandbox create test-feature

step up
cd ../ktrdr--test-feature
ktrdr sandbox up --no-wait

step health
get http://localhost:8001/api/v1/health

step ports
docker ps --filter label=com.docker.compose.project=ktrdr--test-feature --format '{{.Ports}}'
for port in 3001 4327 4328 5010 5011 5012 5013 9091 16687; do get -o /dev/null "http://localhost:$port/"; done

step list
ktrdr sandbox list

step down
ktrdr sandbox down

step refused
curl -s http://localhost:8001/api/v1/health || echo "curl: $?"

step destroy
ktrdr sandbox destroy

step gone
ls ../ktrdr--test-feature 2>/dev/null || echo "no folder"
ktrdr sandbox list
