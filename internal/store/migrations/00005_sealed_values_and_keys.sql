-- +goose Up
-- Where one of these is set, the column of the same name without "sealed" holds only what may be shown.
ALTER TABLE runs ADD COLUMN sealed_params BYTEA;
ALTER TABLE runs ADD COLUMN sealed_outputs BYTEA;
ALTER TABLE parts ADD COLUMN sealed_item BYTEA;
ALTER TABLE parts ADD COLUMN sealed_outputs BYTEA;
ALTER TABLE deleted_outputs ADD COLUMN sealed_outputs BYTEA;
ALTER TABLE attempts ADD COLUMN sealed_topic BYTEA;
ALTER TABLE dispatches ADD COLUMN sealed_message BYTEA;

ALTER TABLE runs ADD COLUMN key_run TEXT NOT NULL DEFAULT '';
ALTER TABLE runs ADD COLUMN key_salt TEXT NOT NULL DEFAULT '';
ALTER TABLE parts ADD COLUMN idempotency TEXT NOT NULL DEFAULT '{}';

-- The idempotency keys that a step had before a retry. A run that was never retried has none here.
CREATE TABLE used_keys (
    run_id TEXT NOT NULL,
    step TEXT NOT NULL,
    idempotency_key TEXT NOT NULL,
    status TEXT NOT NULL,
    seq BIGINT NOT NULL,
    part INTEGER NOT NULL,
    subject TEXT NOT NULL,
    succeeded BOOLEAN NOT NULL,
    exact TEXT NOT NULL,
    masked TEXT NOT NULL,
    secrets TEXT NOT NULL,
    headers TEXT NOT NULL,
    replaces TEXT NOT NULL,
    called TEXT NOT NULL,
    PRIMARY KEY (run_id, step, idempotency_key)
);
CREATE INDEX used_keys_of_request ON used_keys (run_id, step, masked, headers, status);
