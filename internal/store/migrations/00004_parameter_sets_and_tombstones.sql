-- +goose Up
ALTER TABLE runs ADD COLUMN parent_overridden BOOLEAN NOT NULL DEFAULT FALSE;

-- Empty until a lookup of run.last_outputs, or retention, needs it.
ALTER TABLE runs ADD COLUMN param_set TEXT NOT NULL DEFAULT '';
CREATE INDEX runs_of_param_set ON runs (dag, param_set, scheduled_at, seq) WHERE state = 'succeeded' AND outputs <> 'null';

-- What each DAG's parameters said under `separates` when its runs were given their sets.
CREATE TABLE param_set_rules (
    dag TEXT PRIMARY KEY,
    separates TEXT NOT NULL
);

-- The successes of each set that retention has deleted: their first and last slots, and the outputs of the last.
CREATE TABLE deleted_outputs (
    dag TEXT NOT NULL,
    param_set TEXT NOT NULL,
    first_slot BIGINT NOT NULL,
    last_slot BIGINT NOT NULL,
    outputs TEXT NOT NULL,
    PRIMARY KEY (dag, param_set)
);

-- What became of the slots whose runs retention has deleted. The table forgotten, which has only dates, gets no new rows.
CREATE TABLE tombstones (
    dag TEXT NOT NULL,
    date TEXT NOT NULL,
    tombstone_key TEXT NOT NULL,
    run_id TEXT NOT NULL,
    state TEXT NOT NULL,
    cause TEXT NOT NULL,
    trigger_key TEXT NOT NULL,
    scheduled_at BIGINT NOT NULL,
    interval_start BIGINT,
    params TEXT NOT NULL,
    overrides TEXT NOT NULL,
    recency BIGINT NOT NULL,
    PRIMARY KEY (dag, date, tombstone_key)
);
