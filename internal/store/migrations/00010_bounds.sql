-- +goose Up
-- Where this is set, the output is compressed with Zstandard, and this is its size once it is not.
ALTER TABLE entries ADD COLUMN raw_size INTEGER NOT NULL DEFAULT 0;
