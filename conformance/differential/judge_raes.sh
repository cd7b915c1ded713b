#!/usr/bin/env bash
# Runs the conformance suite on RAES itself: its server must pass, and its stub backend must fail exactly the case that
# it is known to, since it passes every objective.
# Usage: judge_raes.sh REEVE PEER PEER_SERVER
set -euo pipefail
readonly reeve=$1 peer=$2 peer_server=$3

coproc server { exec "$peer_server" --port 0; }
read -r hello <&"${server[0]}"
trap 'kill "$(jq .pid <<<"$hello")"; wait' EXIT
REEVE_TOKEN=$(jq -r .token <<<"$hello") "$reeve" conformance --url "$(jq -r .url <<<"$hello")" | grep -v '^ok\|^skip'

python=$("$peer" python -c 'import sys; print(sys.executable)')
stub="remote:$reeve bridge --python $python raes_backend_stubs.stubs:create_stub_target"
report=$("$reeve" conformance --backend "$stub" --format json) || (($? == 5))
jq --compact-output .counts <<<"$report"
jq --exit-status '[.cases[] | select(.passed or .outcome == "skipped" | not) | .name] == ["verdict"]' <<<"$report"
