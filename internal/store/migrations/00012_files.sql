-- +goose Up
-- What storage holds. An object's name is never used again, so deleting one cannot hit a later upload of the same content.
CREATE TABLE contents (
    object TEXT PRIMARY KEY,
    hash TEXT NOT NULL,
    size BIGINT NOT NULL,
    stored BOOLEAN NOT NULL,
    -- A manifest has it, and like versions those stay for good.
    kept BOOLEAN NOT NULL,
    -- When to see whether anything uses it.
    check_at BIGINT,
    -- Nothing did, and the object is to be deleted.
    discarded BOOLEAN NOT NULL
);
CREATE UNIQUE INDEX contents_by_hash ON contents (hash) WHERE NOT discarded;
CREATE INDEX contents_to_check ON contents (check_at) WHERE check_at IS NOT NULL;
CREATE INDEX contents_discarded ON contents (object) WHERE discarded;

-- The files of a project at one time, as compressed JSON.
CREATE TABLE manifests (
    id TEXT PRIMARY KEY,
    files BYTEA NOT NULL
);
ALTER TABLE versions ADD COLUMN manifest TEXT NOT NULL DEFAULT '';

-- What attempts have produced. It counts only once its attempt has succeeded.
CREATE TABLE run_files (
    run_id TEXT NOT NULL,
    step TEXT NOT NULL,
    part INTEGER NOT NULL,
    attempt_id BIGINT NOT NULL,
    path TEXT NOT NULL,
    hash TEXT NOT NULL,
    size BIGINT NOT NULL,
    mode INTEGER NOT NULL,
    is_dir BOOLEAN NOT NULL,
    removed BOOLEAN NOT NULL,
    sealed_path BYTEA,
    PRIMARY KEY (run_id, step, part, path)
);
CREATE INDEX run_files_by_path ON run_files (run_id, path, step, part);
CREATE INDEX run_files_by_hash ON run_files (hash);
