-- Each BLOB here is sealed with the store's key.

-- Messages to a participant, or to `human` or `reviewer`.
CREATE TABLE mail (
    environment TEXT   NOT NULL,
    posted_at   BIGINT NOT NULL DEFAULT (CAST(unixepoch('subsec') * 1000000 AS BIGINT)),
    mailbox     TEXT   NOT NULL,
    -- Counts from 1 in each mailbox, in the order of commits.
    position    BIGINT NOT NULL,
    -- What makes a second posting of the same message do nothing.
    origin      TEXT,
    envelope    BLOB   NOT NULL,
    PRIMARY KEY (environment, mailbox, position)
);
CREATE UNIQUE INDEX mail_by_origin ON mail (environment, mailbox, origin) WHERE origin IS NOT NULL;

-- How far each mailbox's reader has said that it has read.
CREATE TABLE mail_cursors (
    environment TEXT   NOT NULL,
    mailbox     TEXT   NOT NULL,
    position    BIGINT NOT NULL,
    PRIMARY KEY (environment, mailbox)
) WITHOUT ROWID;

-- Every write to shared state.
CREATE TABLE shared_changes (
    environment TEXT   NOT NULL,
    space       TEXT   NOT NULL,
    -- Counts from 1 in each space, in the order of commits.
    revision    BIGINT NOT NULL,
    key         TEXT   NOT NULL,
    -- NULL deletes the key.
    value       BLOB,
    writer      TEXT   NOT NULL,
    at          BIGINT NOT NULL,
    PRIMARY KEY (environment, space, revision)
);

-- The change that gave each key its present value.
CREATE TABLE shared_keys (
    environment TEXT   NOT NULL,
    space       TEXT   NOT NULL,
    key         TEXT   NOT NULL,
    revision    BIGINT NOT NULL,
    PRIMARY KEY (environment, space, key)
) WITHOUT ROWID;

-- The latest lease on each lock. The row outlives the lease, so that its fencing number only rises.
CREATE TABLE shared_locks (
    environment TEXT   NOT NULL,
    space       TEXT   NOT NULL,
    key         TEXT   NOT NULL,
    fence       BIGINT NOT NULL,
    -- Counts renewals and releases too.
    revision    BIGINT NOT NULL,
    holder      TEXT   NOT NULL,
    episode     TEXT   NOT NULL,
    expires_at  BIGINT NOT NULL,
    PRIMARY KEY (environment, space, key)
) WITHOUT ROWID;

-- What a participant has noted for itself.
CREATE TABLE memories (
    environment TEXT NOT NULL,
    participant TEXT NOT NULL,
    -- Empty if the item outlasts episodes.
    episode     TEXT NOT NULL,
    key         TEXT NOT NULL,
    item        BLOB NOT NULL,
    PRIMARY KEY (environment, participant, episode, key)
);
