-- Each new id has a row of responses to itself. Its echoes are the members that
-- the response repeats from its own request. size is the room that the row takes,
-- and content_size that of its content.
ALTER TABLE responses ADD COLUMN echoes BLOB;
ALTER TABLE responses ADD COLUMN size BIGINT NOT NULL DEFAULT 512;
ALTER TABLE responses ADD COLUMN content_size BIGINT NOT NULL DEFAULT 0;
UPDATE responses SET content_size = (SELECT LENGTH(input) + LENGTH(body) FROM response_contents WHERE id = content_id);
CREATE INDEX responses_sizes ON responses (tenant, content_id, size, content_size);
DROP TABLE response_removals;

-- Each running replica that uses Redis has a row, by which the others know that
-- they share this database with it.
CREATE TABLE reprise_replicas (
    id         TEXT NOT NULL PRIMARY KEY,
    created_at BIGINT NOT NULL
);
