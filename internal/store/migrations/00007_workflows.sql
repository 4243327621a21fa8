-- +goose Up
ALTER TABLE runs DROP COLUMN leg;
ALTER TABLE runs ADD COLUMN old_workflow BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE runs ADD COLUMN parent_starts_until BIGINT;
UPDATE runs SET old_workflow = TRUE WHERE admitted;

ALTER TABLE attempts ADD COLUMN overdue BOOLEAN NOT NULL DEFAULT FALSE;

-- The workflow that replaces an old one looks at all that is open.
DELETE FROM wakeups;
ALTER TABLE wakeups ADD COLUMN kind TEXT NOT NULL DEFAULT '';

ALTER TABLE entries ADD COLUMN called TEXT NOT NULL DEFAULT '';

ALTER TABLE runs ADD COLUMN repairs INTEGER NOT NULL DEFAULT 0;
