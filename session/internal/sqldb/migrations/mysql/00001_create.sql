-- Times are milliseconds since 1970, UTC.
-- Names are binary because text collations ignore case or trailing spaces.
CREATE TABLE IF NOT EXISTS chat_sessions (
    id             VARBINARY(64) NOT NULL PRIMARY KEY,
    tenant         VARBINARY(255) NOT NULL,
    end_user       VARBINARY(255) NOT NULL,
    name           VARBINARY(255) NOT NULL,
    cut_policy     VARBINARY(255) NOT NULL DEFAULT '',
    cut_seq        BIGINT NOT NULL DEFAULT 0,
    cut_state      LONGBLOB,
    reasoning_from BIGINT NOT NULL DEFAULT 0,
    lease_holder   VARBINARY(255) NOT NULL DEFAULT '',
    lease_until    BIGINT NOT NULL DEFAULT 0,
    created_at     BIGINT NOT NULL,
    updated_at     BIGINT NOT NULL,
    UNIQUE (tenant, end_user, name),
    INDEX chat_sessions_updated_at (updated_at)
) ENGINE = InnoDB CHARACTER SET utf8mb4;

CREATE TABLE IF NOT EXISTS chat_messages (
    session_id        VARBINARY(64) NOT NULL,
    seq               BIGINT NOT NULL,
    turn              BIGINT NOT NULL,
    role              VARCHAR(32) NOT NULL,
    content           LONGTEXT NOT NULL,
    tool_name         VARBINARY(255) NOT NULL,
    tool_call_id      VARBINARY(255) NOT NULL,
    token_count       BIGINT NOT NULL,
    status            VARCHAR(32) NOT NULL,
    client_message_id VARBINARY(255),
    format            VARCHAR(32) NOT NULL,
    top_level         BOOLEAN NOT NULL,
    native            LONGBLOB NOT NULL,
    reply             LONGBLOB,
    created_at        BIGINT NOT NULL,
    updated_at        BIGINT NOT NULL,
    PRIMARY KEY (session_id, seq),
    FOREIGN KEY (session_id) REFERENCES chat_sessions (id) ON DELETE CASCADE,
    INDEX chat_messages_client_message_id (client_message_id, session_id, seq)
) ENGINE = InnoDB CHARACTER SET utf8mb4;

CREATE TABLE IF NOT EXISTS chat_summaries (
    tenant     VARBINARY(255) NOT NULL,
    end_user   VARBINARY(255) NOT NULL,
    digest     VARBINARY(64) NOT NULL,
    summary    LONGBLOB NOT NULL,
    created_at BIGINT NOT NULL,
    PRIMARY KEY (tenant, end_user, digest),
    INDEX chat_summaries_created_at (created_at)
) ENGINE = InnoDB CHARACTER SET utf8mb4;

-- Hits repeat their input and answer, so those are kept once, with blanks for
-- the ids and times that responses.fresh holds.
CREATE TABLE IF NOT EXISTS response_contents (
    id    VARBINARY(64) NOT NULL PRIMARY KEY,
    input LONGBLOB NOT NULL,
    body  LONGBLOB NOT NULL
) ENGINE = InnoDB CHARACTER SET utf8mb4;

CREATE TABLE IF NOT EXISTS responses (
    id         VARBINARY(255) NOT NULL PRIMARY KEY,
    tenant     VARBINARY(255) NOT NULL,
    end_user   VARBINARY(255) NOT NULL,
    content_id VARBINARY(64) NOT NULL,
    fresh      MEDIUMBLOB NOT NULL,
    created_at BIGINT NOT NULL,
    FOREIGN KEY (content_id) REFERENCES response_contents (id),
    INDEX responses_content_id (content_id),
    INDEX responses_created_at (created_at)
) ENGINE = InnoDB CHARACTER SET utf8mb4;
