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
