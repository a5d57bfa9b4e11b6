#!/usr/bin/env bash
# Shows that each checker of the simulation can fail. It plants one bug at a time in a copy of the workspace, and
# expects the named checker to catch it. The shipped code has no switch for any of them.
#
#   planted-bugs.sh            plants every bug
#   planted-bugs.sh NAME...    plants only these
#   planted-bugs.sh --check    builds nothing: lists the bugs, and checks that each still fits the source
#
# Exits with 1 if a bug is not caught, and with 2 if one cannot be planted.
# shellcheck disable=SC2329 # each_bug calls the function whose name it is given.
set -euo pipefail

# Each line is: bug NAME CHECKER FILE OLD NEW. The bug replaces OLD, which must occur exactly once in FILE, with NEW.
# A bug that two safeguards would each stop has a second FILE OLD NEW, in another file.
# Crates that others depend on come last, so that the first builds are small.
each_bug() {
    local bug=$1
    $bug write-ignores-lease lease daemon/src/session/write_check.rs \
        '!lease.allows_a_write_at(now)' '!lease.allows_a_write_at(now) && false'
    $bug lease-ignores-suspend lease adapters/src/kubernetes/lease/deadline.rs \
        ' && now.wall < deadline.wall' ''

    $bug no-fsync-before-write durable-intent store/src/recorder.rs \
        'self.writer.commit()?;' ''
    $bug recovery-skips-entries restart store/src/log/recovery.rs \
        'recovery.state.apply(&entry);' 'if !entry.batch.inputs.is_empty() { recovery.state.apply(&entry); }'
    $bug size-expires-nothing max-size store/src/retention/inventory.rs \
        'Some(oldest) if excess > 0 =>' 'Some(oldest) if false =>'
    $bug wrong-digest-head verify store/src/retention/inventory.rs \
        'audit_head.to_string()' 'next.previous.to_string()'

    $bug cluster-annotated-again applied-once engine/src/rules/openshift/mirror_overrides.rs \
        'cluster.meta.annotation(RECONCILED_FOR) != Some(hash.as_str()) ||' 'true ||' \
        engine/src/guardrails/fight.rs 'first_unmet(&command.body, &target).is_none()' 'false'
    $bug late-watch-trusted stale-sight engine/src/guardrails/fresh_read.rs \
        'watch_is_past || has_all' 'true || has_all'
    $bug budget-off-by-one guardrails engine/src/guardrails/budget.rs \
        'checked_sub(limit)' 'checked_sub(limit + 1)'
    $bug step-does-not-wait paced-steps engine/src/guardrails/step_order.rs \
        'Verb::Delete => same.is_none(),' 'Verb::Delete => true,'
    $bug kind-readers-not-woken incremental engine/src/reads/index.rs \
        'Query::all(key.kind.clone(), None)]' 'Query::one(key)]'
    $bug row-misses-related-change views engine/src/views/tracker.rs \
        'self.changed.insert(key.clone());' ''
    $bug relist-misses-deletes state-equals-cluster engine/src/state/mod.rs \
        '!present.contains(known.object.key())' 'false'
    $bug unknown-write-not-settled settles engine/src/step/dispatch.rs \
        'self.resolve_unknown_outcome(id, case, position, evaluation);' ''
}

# A run ends at the first seed that the checker fails, so this limit costs time only when a bug is not caught.
seeds=0..1000
root=$(cd "$(dirname "$0")/.." && pwd)
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$root/target}
# The copy is always at this path, so that cargo can build it incrementally from one run of the script to the next.
copy=$CARGO_TARGET_DIR/planted-bugs

is_check_only=false
if [[ ${1:-} == --check ]]; then
    is_check_only=true
    shift
fi
chosen=" $* "
known=" "
status=0

is_chosen() {
    [[ $chosen == "  " || $chosen == *" $1 "* ]]
}

check_bug() {
    local name=$1 checker=$2 file=$3 old=$4 count=0
    known+="$name "
    is_chosen "$name" || return 0
    if [[ -f $root/$file ]]; then
        count=$(grep -cF -- "$old" "$root/$file" || true)
    fi
    if [[ $count != 1 ]]; then
        echo "$name cannot be planted: $count lines of $file, and not one, have: $old" >&2
        status=2
    elif $is_check_only; then
        echo "$name: fits $file, for the checker $checker"
    fi
    if (($# > 5)); then
        check_bug "$name" "$checker" "${@:6}"
    fi
}

copy_workspace() {
    rm -rf "$copy"
    mkdir -p "$copy"
    git -C "$root" ls-files -z --cached --others --exclude-standard |
        tar -C "$root" --null -T - -cf - | tar -C "$copy" -xmf -
    # With another version, the copy shares built dependencies with the real workspace, and nothing else.
    sed -i.old 's/^version = "\([0-9]*\.[0-9]*\)\..*"/version = "\1.999"/' "$copy/Cargo.toml"
}

plant_bug() {
    local name=$1 checker=$2 file=$3 old=$4 new=$5 original
    is_chosen "$name" || return 0
    original=$(<"$file")
    printf '%s\n' "${original/"$old"/"$new"}" >"$file"
    if (($# > 5)); then
        plant_bug "$name" "$checker" "${@:6}"
    else
        run_seeds "$name" "$checker"
    fi
    printf '%s\n' "$original" >"$file"
}

run_seeds() {
    local name=$1 checker=$2 caught

    # With --workspace, dependencies get the same features as in `cargo test`, and are not built a second time.
    if ! cargo build --quiet --workspace --bin driftlog-simulation 2>build.log; then
        cat build.log >&2
        echo "$name does not compile" >&2
        exit 2
    fi
    "$CARGO_TARGET_DIR/debug/driftlog-simulation" "$seeds" --stop-at "$checker" >run.log 2>/dev/null || true
    if caught=$(grep -m1 "^seed [0-9]* fails $checker: " run.log); then
        echo "$name: $caught"
    else
        echo "$name: NOT CAUGHT by $checker in seeds $seeds"
        status=1
    fi
}

each_bug check_bug
for name in "$@"; do
    if [[ $known != *" $name "* ]]; then
        echo "no bug is named $name; the names are:$known" >&2
        status=2
    fi
done
if $is_check_only || [[ $status != 0 ]]; then
    exit $status
fi

copy_workspace
cd "$copy"
# Cargo puts the binary where the real workspace's is, and one with a bug must not stay there.
trap 'rm -f "$CARGO_TARGET_DIR/debug/driftlog-simulation"' EXIT
each_bug plant_bug
exit $status
