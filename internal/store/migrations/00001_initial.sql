-- Only types and syntax that SQLite and PostgreSQL share. Times are Unix milliseconds; JSON is text.

-- +goose Up
CREATE TABLE versions (
    id BIGINT PRIMARY KEY,
    kind TEXT NOT NULL,
    name TEXT NOT NULL,
    number INTEGER NOT NULL,
    file TEXT NOT NULL,
    source BYTEA,
    author TEXT NOT NULL,
    description TEXT NOT NULL,
    owner TEXT NOT NULL,
    tags TEXT NOT NULL,
    worker_groups TEXT NOT NULL,
    schedule TEXT NOT NULL,
    retention BIGINT NOT NULL,
    created_at BIGINT NOT NULL,
    UNIQUE (kind, name, number)
);

CREATE TABLE definitions (
    kind TEXT NOT NULL,
    name TEXT NOT NULL,
    version_id BIGINT NOT NULL,
    paused BOOLEAN NOT NULL,
    from_folder BOOLEAN NOT NULL,
    deleted BOOLEAN NOT NULL,
    PRIMARY KEY (kind, name)
);

-- What the live version of each DAG names: other definitions, and events.
CREATE TABLE mentions (
    kind TEXT NOT NULL,
    name TEXT NOT NULL,
    dag TEXT NOT NULL,
    PRIMARY KEY (kind, name, dag)
);
CREATE INDEX mentions_of_dag ON mentions (dag);

CREATE TABLE cursors (
    dag TEXT NOT NULL,
    trigger_key TEXT NOT NULL,
    revision BIGINT NOT NULL,
    active BOOLEAN NOT NULL,
    passed_at BIGINT NOT NULL,
    next_at BIGINT,
    anchor_at BIGINT,
    fired INTEGER NOT NULL,
    PRIMARY KEY (dag, trigger_key)
);
CREATE INDEX cursors_due ON cursors (next_at) WHERE next_at IS NOT NULL;

CREATE TABLE runs (
    id TEXT PRIMARY KEY,
    seq BIGINT NOT NULL,
    dag TEXT NOT NULL,
    version_id BIGINT NOT NULL,
    version INTEGER NOT NULL,
    generation INTEGER NOT NULL,
    state TEXT NOT NULL,
    reason TEXT NOT NULL,
    scheduled_at BIGINT NOT NULL,
    date TEXT NOT NULL,
    interval_start BIGINT,
    interval_end BIGINT,
    slots INTEGER NOT NULL,
    last_slot BIGINT,
    cause TEXT NOT NULL,
    started_by TEXT NOT NULL,
    rerun_by TEXT NOT NULL,
    latest BOOLEAN NOT NULL,
    trigger_key TEXT NOT NULL,
    event_id BIGINT NOT NULL,
    parent TEXT NOT NULL,
    backfill TEXT NOT NULL,
    params TEXT NOT NULL,
    outputs TEXT NOT NULL,
    priority BIGINT NOT NULL,
    admitted BOOLEAN NOT NULL,
    held_by TEXT NOT NULL,
    cancel_reason TEXT NOT NULL,
    cancel_sent BOOLEAN NOT NULL,
    expired BOOLEAN NOT NULL,
    leg INTEGER NOT NULL,
    created_at BIGINT NOT NULL,
    started_at BIGINT,
    ended_at BIGINT
);
CREATE UNIQUE INDEX runs_slot ON runs (dag, trigger_key, scheduled_at) WHERE trigger_key <> '';
CREATE INDEX runs_newest ON runs (seq);
CREATE INDEX runs_of_dag ON runs (dag, seq);
CREATE INDEX runs_of_date ON runs (dag, date);
CREATE INDEX runs_in_state ON runs (state, seq);
CREATE INDEX runs_of_dag_in_state ON runs (dag, state, seq);
CREATE INDEX runs_admitted ON runs (dag, seq) WHERE admitted;
CREATE INDEX runs_in_line ON runs (dag, backfill, seq) WHERE state = 'queued' AND NOT admitted;
CREATE INDEX runs_succeeded ON runs (dag, scheduled_at, seq) WHERE state = 'succeeded';
CREATE INDEX runs_of_parent ON runs (parent) WHERE parent <> '';
CREATE INDEX runs_of_event ON runs (event_id) WHERE event_id <> 0;
CREATE INDEX runs_of_backfill ON runs (backfill, seq) WHERE backfill <> '';
CREATE INDEX runs_failed ON runs (dag, seq) WHERE state IN ('failed', 'timed_out');
-- The condition always holds. It keeps the planner from taking this index for queries that have a better one.
CREATE INDEX runs_by_time ON runs (dag, scheduled_at, id) WHERE generation > 0;

CREATE TABLE steps (
    run_id TEXT NOT NULL,
    name TEXT NOT NULL,
    state TEXT NOT NULL,
    reason TEXT NOT NULL,
    started_at BIGINT,
    ended_at BIGINT,
    PRIMARY KEY (run_id, name)
);
CREATE INDEX steps_waiting ON steps (run_id) WHERE state = 'waiting';

CREATE TABLE parts (
    run_id TEXT NOT NULL,
    step TEXT NOT NULL,
    part INTEGER NOT NULL,
    item TEXT NOT NULL,
    shard_index INTEGER NOT NULL,
    shard_total INTEGER NOT NULL,
    shard_param TEXT NOT NULL,
    assigned TEXT NOT NULL,
    called TEXT NOT NULL,
    state TEXT NOT NULL,
    reason TEXT NOT NULL,
    outputs TEXT NOT NULL,
    checkpoint BYTEA,
    PRIMARY KEY (run_id, step, part)
);

CREATE TABLE attempts (
    id BIGINT PRIMARY KEY,
    run_id TEXT NOT NULL,
    generation INTEGER NOT NULL,
    step TEXT NOT NULL,
    part INTEGER NOT NULL,
    fanned BOOLEAN NOT NULL,
    try INTEGER NOT NULL,
    number INTEGER NOT NULL,
    phase TEXT NOT NULL,
    state TEXT NOT NULL,
    reason TEXT NOT NULL,
    final BOOLEAN NOT NULL,
    progress TEXT NOT NULL,
    log_end BIGINT NOT NULL,
    dag TEXT NOT NULL,
    priority BIGINT NOT NULL,
    worker_group TEXT NOT NULL,
    handler TEXT NOT NULL,
    pool TEXT NOT NULL,
    strategy TEXT NOT NULL,
    route_key TEXT NOT NULL,
    assigned TEXT NOT NULL,
    tied BOOLEAN NOT NULL,
    avoid TEXT NOT NULL,
    worker TEXT NOT NULL,
    placement INTEGER NOT NULL,
    nonce TEXT NOT NULL,
    topic TEXT NOT NULL,
    due_at BIGINT,
    started_at BIGINT,
    ended_at BIGINT,
    UNIQUE (run_id, step, part, generation, try)
);
CREATE INDEX attempts_open ON attempts (run_id, id) WHERE phase <> 'over';
CREATE INDEX attempts_ready ON attempts (worker_group, priority DESC, id) WHERE phase = 'ready';
CREATE INDEX attempts_ready_in_pool ON attempts (pool, priority DESC, id) WHERE phase = 'ready' AND pool <> '';
CREATE INDEX attempts_busy ON attempts (worker_group, worker) WHERE phase IN ('placed', 'claimed');
CREATE INDEX attempts_busy_in_pool ON attempts (pool) WHERE phase IN ('placed', 'claimed') AND pool <> '';
CREATE INDEX attempts_parked ON attempts (topic) WHERE phase = 'parked';
CREATE INDEX attempts_of_worker ON attempts (worker, run_id) WHERE worker <> '';

CREATE TABLE wakeups (
    id BIGINT PRIMARY KEY,
    run_id TEXT NOT NULL,
    generation INTEGER NOT NULL,
    step TEXT NOT NULL,
    part INTEGER NOT NULL
);

CREATE TABLE entries (
    run_id TEXT NOT NULL,
    seq BIGINT NOT NULL,
    logged_at BIGINT NOT NULL,
    step TEXT NOT NULL,
    part INTEGER NOT NULL,
    attempt INTEGER NOT NULL,
    state TEXT NOT NULL,
    reason TEXT NOT NULL,
    byte_offset BIGINT NOT NULL,
    output BYTEA,
    PRIMARY KEY (run_id, seq)
);
CREATE INDEX entries_of_step ON entries (run_id, step, seq);
CREATE INDEX entries_past_head ON entries (run_id, step, part, attempt, byte_offset) WHERE byte_offset >= 67108864;

CREATE TABLE events (
    id BIGINT PRIMARY KEY,
    name TEXT NOT NULL,
    event_key TEXT NOT NULL,
    keyed BOOLEAN NOT NULL,
    payload TEXT NOT NULL,
    received_at BIGINT NOT NULL,
    UNIQUE (name, event_key)
);
CREATE INDEX events_since ON events (name, received_at);
CREATE INDEX events_unkeyed ON events (id) WHERE NOT keyed;

CREATE TABLE subscriptions (
    event TEXT NOT NULL,
    dag TEXT NOT NULL,
    PRIMARY KEY (event, dag)
);
CREATE INDEX subscriptions_of_dag ON subscriptions (dag);

CREATE TABLE backfills (
    id TEXT PRIMARY KEY,
    dag TEXT NOT NULL,
    parallel INTEGER NOT NULL,
    in_order BOOLEAN NOT NULL,
    created_at BIGINT NOT NULL
);
CREATE INDEX backfills_of_dag ON backfills (dag);

CREATE TABLE workers (
    worker_group TEXT NOT NULL,
    name TEXT NOT NULL,
    instance TEXT NOT NULL,
    handlers TEXT NOT NULL,
    capacity BIGINT NOT NULL,
    disabled BOOLEAN NOT NULL,
    draining BOOLEAN NOT NULL,
    stopped BOOLEAN NOT NULL,
    unreachable BOOLEAN NOT NULL,
    dialect TEXT NOT NULL,
    address TEXT NOT NULL,
    seen_at BIGINT NOT NULL,
    PRIMARY KEY (worker_group, name)
);

CREATE TABLE route_uses (
    dag TEXT NOT NULL,
    step TEXT NOT NULL,
    worker TEXT NOT NULL,
    uses BIGINT NOT NULL,
    last_use BIGINT NOT NULL,
    PRIMARY KEY (dag, step, worker)
);

CREATE TABLE tokens (
    name TEXT PRIMARY KEY,
    hash TEXT NOT NULL UNIQUE,
    role TEXT NOT NULL,
    worker_groups TEXT NOT NULL,
    created_at BIGINT NOT NULL
);

CREATE TABLE users (
    name TEXT PRIMARY KEY,
    password_hash TEXT NOT NULL,
    subject TEXT NOT NULL,
    role TEXT NOT NULL,
    worker_groups TEXT NOT NULL,
    created_at BIGINT NOT NULL
);

CREATE TABLE sessions (
    hash TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    link BOOLEAN NOT NULL,
    expires_at BIGINT NOT NULL
);

CREATE TABLE secrets (
    name TEXT PRIMARY KEY,
    sealed BYTEA NOT NULL,
    worker_groups TEXT NOT NULL,
    updated_at BIGINT NOT NULL
);

CREATE TABLE audit (
    id BIGINT PRIMARY KEY,
    acted_at BIGINT NOT NULL,
    actor TEXT NOT NULL,
    action TEXT NOT NULL,
    object TEXT NOT NULL,
    detail TEXT NOT NULL
);
CREATE INDEX audit_of_actor ON audit (actor, id);
CREATE INDEX audit_of_object ON audit (object, id);

-- Facts about the installation as a whole.
CREATE TABLE settings (
    name TEXT PRIMARY KEY,
    value TEXT NOT NULL
);

-- The servers that share the scheduling.
CREATE TABLE leases (
    server TEXT PRIMARY KEY,
    expires_at BIGINT NOT NULL
);

-- What each server that watches a folder has found in it.
CREATE TABLE folder_views (
    server TEXT PRIMARY KEY,
    digest TEXT NOT NULL,
    expires_at BIGINT NOT NULL
);

-- The dates for which retention has deleted a successful run.
CREATE TABLE forgotten (
    dag TEXT NOT NULL,
    date TEXT NOT NULL,
    PRIMARY KEY (dag, date)
);

-- The outbox. A row copies what it says of its run, and may outlive it.
CREATE TABLE alerts (
    id BIGINT PRIMARY KEY,
    channel TEXT NOT NULL,
    event TEXT NOT NULL,
    dag TEXT NOT NULL,
    topic TEXT NOT NULL,
    version_id BIGINT NOT NULL,
    run_id TEXT NOT NULL,
    scheduled_at BIGINT,
    step TEXT NOT NULL,
    worker_group TEXT NOT NULL,
    worker TEXT NOT NULL,
    reason TEXT NOT NULL,
    log_tail BYTEA,
    times INTEGER NOT NULL,
    runs TEXT NOT NULL,
    first_at BIGINT NOT NULL,
    last_at BIGINT NOT NULL,
    streak INTEGER NOT NULL,
    held_until BIGINT NOT NULL,
    delivery TEXT NOT NULL,
    due_at BIGINT,
    tries INTEGER NOT NULL,
    delivery_error TEXT NOT NULL,
    settled_at BIGINT
);
CREATE INDEX alerts_series ON alerts (dag, channel, event, topic, id);
CREATE INDEX alerts_pending ON alerts (channel, dag) WHERE delivery = 'pending';
CREATE INDEX alerts_settled ON alerts (settled_at) WHERE settled_at IS NOT NULL;

-- Until when a channel is being sent to, or rests.
CREATE TABLE channel_turns (
    channel TEXT PRIMARY KEY,
    free_at BIGINT NOT NULL
);

CREATE TABLE deadlines (
    run_id TEXT PRIMARY KEY,
    slot BIGINT NOT NULL,
    counts_from BIGINT NOT NULL,
    due_at BIGINT NOT NULL
);
CREATE INDEX deadlines_due ON deadlines (due_at);

-- The channels that are owed word of a DAG's recovery, with the newest slot that went wrong.
CREATE TABLE troubles (
    dag TEXT NOT NULL,
    channel TEXT NOT NULL,
    slot BIGINT NOT NULL,
    PRIMARY KEY (dag, channel)
);

-- The silences of workers that have been reported.
CREATE TABLE lost_workers (
    worker_group TEXT NOT NULL,
    name TEXT NOT NULL,
    seen_at BIGINT NOT NULL,
    PRIMARY KEY (worker_group, name)
);

CREATE TABLE resumes (
    dag TEXT PRIMARY KEY,
    resume_at BIGINT NOT NULL
);

CREATE TABLE restore_pauses (
    dag TEXT PRIMARY KEY,
    resume_at BIGINT
);

-- A row deletes itself within a day of its end, and does not need its attempt to exist.
CREATE TABLE dispatches (
    log_id BIGINT PRIMARY KEY,
    attempt_id BIGINT NOT NULL,
    worker_group TEXT NOT NULL,
    worker TEXT NOT NULL,
    address TEXT NOT NULL,
    dialect TEXT NOT NULL,
    job_id INTEGER NOT NULL,
    secrets BYTEA NOT NULL,
    sent_at BIGINT NOT NULL,
    deadline BIGINT,
    holder TEXT NOT NULL,
    held_until BIGINT,
    log_place TEXT NOT NULL,
    stop TEXT NOT NULL,
    code INTEGER NOT NULL,
    message TEXT NOT NULL,
    answered_at BIGINT,
    free_at BIGINT
);
CREATE INDEX dispatches_free ON dispatches (free_at);
CREATE INDEX dispatches_job ON dispatches (job_id);
