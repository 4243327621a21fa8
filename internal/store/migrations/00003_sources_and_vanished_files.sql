-- +goose Up
ALTER TABLE definitions ADD COLUMN applied_from TEXT NOT NULL DEFAULT '';
ALTER TABLE definitions ADD COLUMN vanished_at BIGINT;
ALTER TABLE definitions ADD COLUMN awaited BOOLEAN NOT NULL DEFAULT FALSE;
CREATE INDEX definitions_awaited ON definitions (vanished_at) WHERE awaited;

ALTER TABLE cursors ADD COLUMN suspended_next_at BIGINT;
