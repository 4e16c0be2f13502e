-- Times are milliseconds since 1970, UTC.
CREATE TABLE IF NOT EXISTS chat_sessions (
    id             TEXT NOT NULL PRIMARY KEY,
    tenant         TEXT COLLATE "C" NOT NULL,
    end_user       TEXT COLLATE "C" NOT NULL,
    name           TEXT COLLATE "C" NOT NULL,
    cut_policy     TEXT COLLATE "C" NOT NULL DEFAULT '',
    cut_seq        BIGINT NOT NULL DEFAULT 0,
    cut_state      BYTEA,
    reasoning_from BIGINT NOT NULL DEFAULT 0,
    lease_holder   TEXT COLLATE "C" NOT NULL DEFAULT '',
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
    tool_name         TEXT COLLATE "C" NOT NULL,
    tool_call_id      TEXT COLLATE "C" NOT NULL,
    token_count       BIGINT NOT NULL,
    status            TEXT NOT NULL,
    client_message_id TEXT COLLATE "C",
    format            TEXT NOT NULL,
    top_level         BOOLEAN NOT NULL,
    native            BYTEA NOT NULL,
    reply             BYTEA,
    created_at        BIGINT NOT NULL,
    updated_at        BIGINT NOT NULL,
    PRIMARY KEY (session_id, seq),
    FOREIGN KEY (session_id) REFERENCES chat_sessions (id) ON DELETE CASCADE
);
CREATE INDEX IF NOT EXISTS chat_messages_client_message_id ON chat_messages (client_message_id, session_id, seq);

CREATE TABLE IF NOT EXISTS chat_summaries (
    tenant     TEXT COLLATE "C" NOT NULL,
    end_user   TEXT COLLATE "C" NOT NULL,
    digest     TEXT NOT NULL,
    summary    BYTEA NOT NULL,
    created_at BIGINT NOT NULL,
    PRIMARY KEY (tenant, end_user, digest)
);
CREATE INDEX IF NOT EXISTS chat_summaries_created_at ON chat_summaries (created_at);

-- Hits repeat their input and answer, so those are kept once, with blanks for
-- the ids and times that responses.fresh holds.
CREATE TABLE IF NOT EXISTS response_contents (
    id    TEXT NOT NULL PRIMARY KEY,
    input BYTEA NOT NULL,
    body  BYTEA NOT NULL
);

CREATE TABLE IF NOT EXISTS responses (
    id         TEXT COLLATE "C" NOT NULL PRIMARY KEY,
    tenant     TEXT COLLATE "C" NOT NULL,
    end_user   TEXT COLLATE "C" NOT NULL,
    content_id TEXT NOT NULL,
    fresh      TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    FOREIGN KEY (content_id) REFERENCES response_contents (id)
);
CREATE INDEX IF NOT EXISTS responses_content_id ON responses (content_id);
CREATE INDEX IF NOT EXISTS responses_created_at ON responses (created_at);
