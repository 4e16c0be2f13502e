-- A row of responses stands for a series of ids. Its column ids counts those
-- that are reserved or given out, and not deleted.
CREATE TABLE IF NOT EXISTS deleted_responses (
    id        TEXT COLLATE "C" NOT NULL PRIMARY KEY,
    series_id TEXT COLLATE "C" NOT NULL,
    FOREIGN KEY (series_id) REFERENCES responses (id) ON DELETE CASCADE
);
CREATE INDEX IF NOT EXISTS deleted_responses_series_id ON deleted_responses (series_id);

-- One row, which counts erasures and moves, so that every replica learns of them.
CREATE TABLE IF NOT EXISTS response_removals (
    id    BIGINT NOT NULL PRIMARY KEY,
    total BIGINT NOT NULL
);
INSERT INTO response_removals (id, total) VALUES (1, 0);

ALTER TABLE responses ADD COLUMN ids BIGINT NOT NULL DEFAULT 1;
