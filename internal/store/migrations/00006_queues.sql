-- +goose Up
-- No fewer than the runs that wait for admission outside backfills. It rises with each, and falls only when they are counted.
CREATE TABLE queue_bounds (
    dag TEXT NOT NULL,
    cause TEXT NOT NULL,
    runs BIGINT NOT NULL,
    PRIMARY KEY (dag, cause)
);
INSERT INTO queue_bounds (dag, cause, runs)
SELECT dag, cause, COUNT(*) FROM runs WHERE state = 'queued' AND NOT admitted AND backfill = '' GROUP BY dag, cause;

-- Attempts that are ready now get their lines from the next pass over them.
ALTER TABLE attempts ADD COLUMN line TEXT NOT NULL DEFAULT '';
ALTER TABLE attempts ADD COLUMN turn BIGINT NOT NULL DEFAULT 0;
ALTER TABLE attempts ADD COLUMN turn_of TEXT NOT NULL DEFAULT '';
ALTER TABLE attempts ADD COLUMN upstream TEXT NOT NULL DEFAULT 'null';
CREATE INDEX attempts_in_line ON attempts (line, priority DESC, turn, id) WHERE phase = 'ready';
CREATE INDEX attempts_of_run_in_line ON attempts (turn_of, line, priority, turn, fanned, id) WHERE phase = 'ready';
