# The checks that follow the tests, a function each. `.ci/run` sources this, with the binary in $scratch/reeve.
# shellcheck shell=bash

# live_check USER [OPTION...]: builds the live scenarios as USER, from copies that any user can read.
live_check() {
    local user=$1
    shift
    runuser --user "$user" -- env --ignore-environment --chdir "$scratch" PATH=/usr/bin:/bin \
        python3 tools/live-check --reeve ./reeve "$@"
}

# served COMMAND...: runs COMMAND beside a new server on the simulated backend, as its operator.
served() (
    export REEVE_STATE REEVE_TOKEN REEVE_URL
    REEVE_STATE=$(mktemp -d -p "$scratch")
    REEVE_TOKEN=$("$scratch/reeve" token create --role operator)
    REEVE_LOG=warn "$scratch/reeve" serve --listen 127.0.0.1:0 --backend sim 2>"$REEVE_STATE.log" &
    server=$!
    trap 'kill "$server"; wait "$server"' EXIT
    until REEVE_URL=$(grep -so 'http://[0-9.:]*' "$REEVE_STATE.log"); do
        kill -0 "$server"
        sleep 0.1
    done
    "$@"
)

# meekly COMMAND...: gives way to all else. Where the kernel shares time by session, `nice` holds only within one.
meekly() {
    setsid --wait sh -c '{ echo 19 >/proc/self/autogroup; } 2>/dev/null; exec nice -n 19 "$@"' meekly "$@"
}

lints() {
    meekly cargo clippy --workspace --all-targets --locked -- -D warnings
    mapfile -t scripts < <(git ls-files '*.py')
    "$scratch/python/bin/ruff" check --no-cache --line-length 120 "${scripts[@]}"
    meekly "$scratch/python/bin/mypy" --strict --cache-dir "$scratch/mypy" "${scripts[@]}"
}

plan_parity() {
    "$suite/tools/plan-parity" --reeve "$scratch/reeve" "$suite/scenarios" "$suite/scenarios-live"
}

reconcile_parity() { "$suite/tools/plan-parity" --reeve "$scratch/reeve" --reconcile; }

mutation_parity() {
    # Not the scenario that `reeve init` writes: it is spelt for RAES 8.1.0, so 5.0.0 refuses it whole.
    mapfile -t samples < <(git ls-files 'examples/*.sdl.yaml' 'crates/*/tests/*.sdl.yaml')
    "$suite/tools/peer" python conformance/differential/mutate.py --seed 1 --count 150 "$scratch/mutations" "${samples[@]}"
    "$suite/tools/plan-parity" --reeve "$scratch/reeve" --manifests permissive "$scratch/mutations"
}

newer_raes() {
    export REEVE_PEER_VERSION=8.1.0
    python3 conformance/differential/newer_spelling.py --peer "$suite/tools/peer" --reeve "$scratch/reeve" \
        "$suite"/scenarios-live/*.sdl.yaml
    served "$suite/tools/peer" python conformance/differential/newer_admission.py \
        examples/*.sdl.yaml "$suite"/scenarios-live/*.sdl.yaml
}

authoring_parity() {
    "$suite/tools/peer" python .ci/compare-authoring.py "$scratch/reeve" examples/*.sdl.yaml "$suite"/scenarios-live/*.sdl.yaml
    "$suite/tools/peer" raes semantic validate crates/compose/tests/it/shop/shop.sdl.yaml
}

contract_parity() {
    local reread=${CARGO_TARGET_DIR:-target}/debug/examples/reread
    "$suite/tools/peer" python conformance/differential/contract_fixtures.py "$scratch/reeve"
    "$suite/tools/peer" python conformance/differential/contract_mutations.py "$reread"
    "$suite/tools/peer" python conformance/differential/contract_types.py "$reread"
}

wire_parity() { served as_raes_client; }

as_raes_client() {
    "$suite/tools/wire-check" --url "$REEVE_URL" --token "$REEVE_TOKEN" \
        --auditor-token "$("$scratch/reeve" token create --role auditor)"
}

control_parity() { served "$suite/tools/peer" python conformance/differential/mixed_control.py; }

mcp_client() {
    "$scratch/python/bin/python" .ci/mcp-client.py "$scratch/reeve" "$suite/scenarios-live/repair-task.sdl.yaml"
}

crew_judged_by_raes() { served play_crew; }

play_crew() {
    "$scratch/reeve" up examples/crew/crew.sdl.yaml --backend local
    "$scratch/reeve" env policy off
    local status=0
    python3 examples/crew/play.py &&
        "$suite/tools/peer" python conformance/differential/agent_records.py examples/crew/crew.sdl.yaml || status=$?
    "$scratch/reeve" down
    return "$status"
}
wire_parity_of_replicas() { .ci/replicas/round_robin.py "$scratch/reeve" "$suite/tools/wire-check"; }

replicas_in_chaos() {
    .ci/replicas/chaos.py "$scratch/reeve" --faults kill pause cut-off database-crash
    .ci/replicas/chaos.py "$scratch/reeve" --faults cut-off --environments 9 --without-fence
}

replicas_share_work() { .ci/replicas/sharing.py "$scratch/reeve"; }

idle_environments() { .ci/replicas/idle.py "$scratch/reeve" --environments 20 --seconds 3; }

longer_chaos() { .ci/replicas/chaos.py "$scratch/reeve" --rounds 3; }

gate_parity() { "$suite/tools/peer" python conformance/differential/gate.py --reeve "$scratch/reeve"; }

bridged_stubs() {
    local version
    for version in 5.0.0 8.1.0; do
        python3 .ci/bridge.py "$scratch/reeve" "$(REEVE_PEER_VERSION=$version "$suite/tools/peer" home)/bin/python" "$version"
    done
}

conformance_of_raes() {
    conformance/differential/judge_raes.sh "$scratch/reeve" "$suite/tools/peer" "$suite/tools/peer-server"
}

results_judged_by_raes() { "$suite/tools/peer" python conformance/differential/results.py "$scratch/snapshots"; }

pipelines_judged_by_raes() { "$suite/tools/peer" python conformance/differential/pipelines.py "$scratch/snapshots"; }

public_workflows() { python3 .ci/run-workflows.py "$scratch/reeve" "$suite/scenarios"; }

live_on_docker() {
    REEVE_DOCKER_IMAGE=reeve-test:latest "$suite/tools/live-check" --reeve "$scratch/reeve" --backend docker
}

# Starts a cluster for as long as the check runs.
start_cluster() {
    cluster=$scratch/cluster-$BASHPID
    trap '.ci/cluster down "$cluster"' EXIT
    .ci/cluster up "$cluster"
    export KUBECONFIG=$cluster/reeve.kubeconfig REEVE_KUBERNETES_IMAGE=reeve-test:latest
}

live_on_kubernetes() {
    start_cluster
    KUBECONFIG=$cluster/kubeconfig PATH=$cluster/bin:$PATH .ci/deploy kubernetes
    "$suite/tools/live-check" --reeve "$scratch/reeve" --backend kubernetes "$suite/scenarios-live/repair-task.expect.json"
}

all_on_kubernetes() {
    start_cluster
    REEVE_TEST_KUBERNETES=$cluster cargo test --workspace --locked --test it -- --ignored kubernetes
    "$scratch/reeve" conformance --backend kubernetes
}

live_as_root() {
    live_check root
    "$suite/tools/live-check" --reeve "$scratch/reeve" conformance/live/*.expect.json
}

live_as_users() {
    useradd --no-create-home "$range_user"
    grep -q "^$range_user:" /etc/subuid
    live_check "$range_user"
    useradd --no-create-home --system "$single_user"
    live_check "$single_user" --single-uid
}

runner_repairs() { python3 .ci/runner-repairs.py "$scratch/reeve" "$suite/scenarios-live/repair-task.sdl.yaml"; }

random_kills() {
    python3 .ci/kill-nine.py "$scratch/reeve" --kills 20
    bench/runs.py --reeve "$scratch/reeve" --only kills --kills 20
}

slow_docker_tests() { cargo test --workspace --locked --test it -- --ignored docker; }

backend_guide() { python3 .ci/guide.py "$scratch/reeve"; }

manual() { .ci/manual.py "$scratch/reeve"; }

published_lab_on_docker() {
    /usr/bin/python3 .ci/as-authored.py "$scratch/reeve" reeve-test:latest \
        "$suite/scenarios/aptl/aptl-lab-topology.sdl.yaml"
}

# fuzz OPTION...: has schemathesis try the operations that the options select, with a scenario up.
fuzz() {
    "$scratch/reeve" up examples/hello.sdl.yaml
    # It keeps its caches where it is run.
    env --chdir "$(mktemp -d -p "$scratch")" no_proxy='*' "$scratch/python/bin/schemathesis" \
        --config-file "$PWD/.ci/schemathesis.toml" run "$PWD/api/openapi.json" --url "$REEVE_URL" "$@"
}

# Provisioning plans are much of the work, so they get the other core. `down` and `set_ttl` end the scenario, and would
# leave the other operations only 404 to say. Each of the three shares has a server to itself.
fuzz_api() {
    local plans others status=0
    {
        served fuzz --include-operation-id submit_provisioning
        served fuzz --include-operation-id-regex '^(down|set_ttl)$'
    } >"$scratch/fuzz.log" 2>&1 &
    plans=$!
    served fuzz --exclude-operation-id-regex '^(submit_provisioning|down|set_ttl)$' &
    others=$!
    wait "$others" || status=$?
    wait "$plans" || status=$?
    cat "$scratch/fuzz.log"
    return "$status"
}

systemd_unit() { .ci/deploy systemd "$scratch/reeve"; }

# Debian's Compose is too old, and its Prometheus would be started as a service.
compose_file() {
    micromamba create -qy -p "$scratch/compose" -c conda-forge docker-compose
    COMPOSE=$scratch/compose/bin/docker-compose .ci/deploy compose "$scratch/reeve"
}

alert_rules() {
    env --chdir "$scratch" apt-get download -qq prometheus
    dpkg-deb --extract "$scratch"/prometheus_*.deb "$scratch/prometheus"
    PATH=$scratch/prometheus/usr/bin:$PATH .ci/deploy alerts
}

# Chromium drops requests when the host's interfaces change, as they do under other checks, so it has a network of its own.
dashboard() {
    unshare --net sh -c 'ip link set lo up && exec "$@"' sh "$scratch/python/bin/python" .ci/dashboard.py "$scratch/reeve"
}

editor() {
    env --chdir "$(mktemp -d -p "$scratch")" REEVE="$scratch/reeve" nvim --headless --clean -c "luafile $PWD/.ci/editor.lua"
}

# scores_its_first_scenario PREFIX: the `reeve` that is installed there works outside the checkout.
scores_its_first_scenario() {
    env --chdir "$(mktemp -d -p "$scratch")" PATH="$1/bin:/usr/bin:/bin" \
        sh -ec 'reeve init && reeve up lab.sdl.yaml && trap "reeve down" EXIT && reeve run lab.sdl.yaml'
}

installed_from_git() {
    cargo install --locked --debug --quiet --git "file://$PWD" --rev "$(git rev-parse HEAD)" reeve \
        --root "$scratch/from-git" --target-dir "$scratch/from-git/target"
    scores_its_first_scenario "$scratch/from-git"
}

# A folder of the packaged crates and their dependencies stands in for the registry.
installed_from_crates() {
    local root=$scratch/from-crates crate
    cargo package --workspace --exclude reeve-example-directories --locked --no-verify --allow-dirty --quiet --target-dir "$root/target"
    cargo vendor --locked --quiet --respect-source-config --versioned-dirs "$root/registry" >/dev/null
    for crate in "$root"/target/package/*.crate; do
        tar -xzf "$crate" -C "$root/registry"
        sha256sum "$crate" | jq -R '{files: {}, package: .[:64]}' >"$root/registry/$(basename "$crate" .crate)/.cargo-checksum.json"
    done
    env --chdir "$root" cargo install --locked --debug --quiet reeve --root . --target-dir target \
        --config 'source.crates-io.replace-with="folder"' --config "source.folder.directory='$root/registry'"
    scores_its_first_scenario "$root"
}

release_packages() {
    local prefix
    deploy/package "$scratch/reeve" "$scratch/dist"
    cd "$scratch/dist"
    dpkg-deb --extract reeve_*.deb deb
    tar -xzf reeve-*.tar.gz --one-top-level=tarball --strip-components 1
    for prefix in deb/usr tarball; do
        test -s "$prefix/share/man/man1/reeve-up.1.gz" -a -s "$prefix/share/bash-completion/completions/reeve"
        scores_its_first_scenario "$PWD/$prefix"
    done
}

# As their users have them: in the workspace, the server turns the feature `exhaustive` on for all.
promised_crates() {
    local crates=(--package=reeve-{contracts,wire,client,sdl,bundle,planner,backend,backend-sim,conformance})
    cargo check --locked --quiet "${crates[@]}"
    RUSTDOCFLAGS='-D warnings' cargo doc --locked --quiet --no-deps "${crates[@]}"
}

# Types only, since linking takes Apple's SDK. Zig compiles the C of SQLite and ring, and takes no target of clang's.
for_macos() {
    local tools=$scratch/macos
    micromamba create -qy -p "$tools" -c conda-forge rust=1.96 rust-std-aarch64-apple-darwin=1.96 zig
    PATH=$tools/bin:$PATH CRATE_CC_NO_DEFAULTS=1 RUSTFLAGS='-D warnings' \
        CC_aarch64_apple_darwin='zig cc -target aarch64-macos' AR_aarch64_apple_darwin='zig ar' \
        cargo check --locked --quiet -p reeve --target aarch64-apple-darwin --target-dir "$tools/target"
}
