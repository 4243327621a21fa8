-- +goose Up
ALTER TABLE definitions ADD COLUMN followed BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE versions ADD COLUMN after_dags TEXT NOT NULL DEFAULT 'null';

ALTER TABLE runs ADD COLUMN blocked_by TEXT NOT NULL DEFAULT '';
ALTER TABLE runs ADD COLUMN inputs TEXT NOT NULL DEFAULT '';
ALTER TABLE runs ADD COLUMN yielded BOOLEAN NOT NULL DEFAULT FALSE;
CREATE INDEX runs_yielded ON runs (dag) WHERE yielded;

CREATE TABLE followers (
    upstream TEXT NOT NULL,
    dag TEXT NOT NULL,
    PRIMARY KEY (upstream, dag)
);
CREATE INDEX followers_of_dag ON followers (dag);

-- Rows are only added and deleted, so the run that adds one needs no lock on the DAG that it is for.
CREATE TABLE rechecks (
    dag TEXT NOT NULL,
    id BIGINT NOT NULL,
    run_id TEXT NOT NULL,
    PRIMARY KEY (dag, id)
);

CREATE TABLE pending_slots (
    dag TEXT NOT NULL,
    slot BIGINT NOT NULL,
    date TEXT NOT NULL,
    owed_at BIGINT,
    started_by TEXT NOT NULL,
    counts_from BIGINT,
    alerted BOOLEAN NOT NULL,
    check_at BIGINT,
    PRIMARY KEY (dag, slot)
);
CREATE INDEX pending_slots_due ON pending_slots (check_at) WHERE check_at IS NOT NULL;

CREATE TABLE date_cursors (
    dag TEXT PRIMARY KEY,
    passed_at BIGINT NOT NULL,
    next_at BIGINT NOT NULL
);
CREATE INDEX date_cursors_due ON date_cursors (next_at);

ALTER TABLE backfills ADD COLUMN downstream TEXT NOT NULL DEFAULT 'null';
ALTER TABLE backfills ADD COLUMN held_by TEXT NOT NULL DEFAULT '';
ALTER TABLE backfills ADD COLUMN cancel_reason TEXT NOT NULL DEFAULT '';
ALTER TABLE backfills ADD COLUMN queuing BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE backfills ADD COLUMN busy_until BIGINT;
CREATE UNIQUE INDEX backfills_queuing ON backfills (queuing) WHERE queuing;
CREATE INDEX backfills_busy ON backfills (busy_until) WHERE busy_until IS NOT NULL;

CREATE TABLE run_needs (
    run_id TEXT NOT NULL,
    needed TEXT NOT NULL,
    dag TEXT NOT NULL,
    backfill TEXT NOT NULL,
    outcome TEXT NOT NULL,
    PRIMARY KEY (run_id, needed)
);
CREATE INDEX run_needs_of_needed ON run_needs (needed);
CREATE INDEX run_needs_ended ON run_needs (dag) WHERE outcome <> '';

-- What each channel was last told of a calendar's end. The server's log is the channel with no name.
CREATE TABLE calendar_notices (
    calendar TEXT NOT NULL,
    channel TEXT NOT NULL,
    notice TEXT NOT NULL,
    PRIMARY KEY (calendar, channel)
);
