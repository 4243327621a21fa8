-- +goose Up
-- Retention has left only the name and key.
ALTER TABLE events ADD COLUMN payload_dropped BOOLEAN NOT NULL DEFAULT FALSE;
DROP INDEX events_unkeyed;
CREATE INDEX events_whole ON events (id) WHERE NOT payload_dropped;
