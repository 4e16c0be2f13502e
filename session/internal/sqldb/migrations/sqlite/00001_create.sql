-- Times are milliseconds since 1970, UTC.
CREATE TABLE IF NOT EXISTS chat_sessions (
    id             TEXT NOT NULL PRIMARY KEY,
    tenant         TEXT NOT NULL,
    end_user       TEXT NOT NULL,
    name           TEXT NOT NULL,
    cut_policy     TEXT NOT NULL DEFAULT '',
    cut_seq        BIGINT NOT NULL DEFAULT 0,
    cut_state      BLOB,
    reasoning_from BIGINT NOT NULL DEFAULT 0,
    lease_holder   TEXT NOT NULL DEFAULT '',
    lease_until    BIGINT NOT NULL DEFAULT 0,
    created_at     BIGINT NOT NULL,
    updated_at     BIGINT NOT NULL,
    UNIQUE (tenant, end_user, name)
);
CREATE INDEX IF NOT EXISTS chat_sessions_updated_at ON chat_sessions (updated_at);

CREATE TABLE IF NOT EXISTS chat_messages (
    session_id        TEXT NOT NULL,
    seq               BIGINT NOT NULL,
    turn              BIGINT NOT NULL,
    role              TEXT NOT NULL,
    content           TEXT NOT NULL,
    tool_name         TEXT NOT NULL,
    tool_call_id      TEXT NOT NULL,
    token_count       BIGINT NOT NULL,
    status            TEXT NOT NULL,
    client_message_id TEXT,
    format            TEXT NOT NULL,
    top_level         BOOLEAN NOT NULL,
    native            BLOB NOT NULL,
    reply             BLOB,
    created_at        BIGINT NOT NULL,
    updated_at        BIGINT NOT NULL,
    PRIMARY KEY (session_id, seq),
    FOREIGN KEY (session_id) REFERENCES chat_sessions (id) ON DELETE CASCADE
);
CREATE INDEX IF NOT EXISTS chat_messages_client_message_id ON chat_messages (client_message_id, session_id, seq);

CREATE TABLE IF NOT EXISTS chat_summaries (
    tenant     TEXT NOT NULL,
    end_user   TEXT NOT NULL,
    digest     TEXT NOT NULL,
    summary    BLOB NOT NULL,
    created_at BIGINT NOT NULL,
    PRIMARY KEY (tenant, end_user, digest)
);
CREATE INDEX IF NOT EXISTS chat_summaries_created_at ON chat_summaries (created_at);

-- Hits repeat their input and answer, so those are kept once, with blanks for
-- the ids and times that responses.fresh holds.
CREATE TABLE IF NOT EXISTS response_contents (
    id    TEXT NOT NULL PRIMARY KEY,
    input BLOB NOT NULL,
    body  BLOB NOT NULL
);

CREATE TABLE IF NOT EXISTS responses (
    id         TEXT NOT NULL PRIMARY KEY,
    tenant     TEXT NOT NULL,
    end_user   TEXT NOT NULL,
    content_id TEXT NOT NULL,
    fresh      TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    FOREIGN KEY (content_id) REFERENCES response_contents (id)
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS responses_content_id ON responses (content_id, created_at);
CREATE INDEX IF NOT EXISTS responses_created_at ON responses (created_at);
