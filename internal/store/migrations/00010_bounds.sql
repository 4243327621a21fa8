-- +goose Up
-- Where this is set, the output is compressed with Zstandard, and this is its size once it is not.
ALTER TABLE entries ADD COLUMN raw_size INTEGER NOT NULL DEFAULT 0;

-- The dispatcher looks each second, and must not read the runs that only wait.
CREATE INDEX runs_to_dispatch ON runs (seq) WHERE admitted AND (state = 'queued' OR old_workflow OR cancel_reason <> '');

-- A run that was called before this has none, and so its own calls are counted apart.
ALTER TABLE runs ADD COLUMN call_root TEXT NOT NULL DEFAULT '';
CREATE INDEX runs_of_call_root ON runs (call_root) WHERE admitted AND call_root <> '';
CREATE INDEX attempts_awaiting_room ON attempts (topic, id) WHERE phase = 'pending' AND topic <> '';
