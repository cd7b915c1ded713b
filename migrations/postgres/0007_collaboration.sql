-- The file of this name in `../sqlite` says what each table and column is for.

CREATE TABLE mail (
    environment TEXT COLLATE "C" NOT NULL,
    posted_at   BIGINT NOT NULL DEFAULT (CAST(extract(epoch FROM now()) * 1000000 AS BIGINT)),
    mailbox     TEXT COLLATE "C" NOT NULL,
    position    BIGINT NOT NULL,
    origin      TEXT COLLATE "C",
    envelope    BYTEA  NOT NULL,
    PRIMARY KEY (environment, mailbox, position)
);
CREATE UNIQUE INDEX mail_by_origin ON mail (environment, mailbox, origin) WHERE origin IS NOT NULL;

CREATE TABLE mail_cursors (
    environment TEXT COLLATE "C" NOT NULL,
    mailbox     TEXT COLLATE "C" NOT NULL,
    position    BIGINT NOT NULL,
    PRIMARY KEY (environment, mailbox)
);

CREATE TABLE shared_changes (
    environment TEXT COLLATE "C" NOT NULL,
    space       TEXT COLLATE "C" NOT NULL,
    revision    BIGINT NOT NULL,
    key         TEXT COLLATE "C" NOT NULL,
    value       BYTEA,
    writer      TEXT COLLATE "C" NOT NULL,
    at          BIGINT NOT NULL,
    PRIMARY KEY (environment, space, revision)
);

CREATE TABLE shared_keys (
    environment TEXT COLLATE "C" NOT NULL,
    space       TEXT COLLATE "C" NOT NULL,
    key         TEXT COLLATE "C" NOT NULL,
    revision    BIGINT NOT NULL,
    PRIMARY KEY (environment, space, key)
);

CREATE TABLE shared_locks (
    environment TEXT COLLATE "C" NOT NULL,
    space       TEXT COLLATE "C" NOT NULL,
    key         TEXT COLLATE "C" NOT NULL,
    fence       BIGINT NOT NULL,
    revision    BIGINT NOT NULL,
    holder      TEXT COLLATE "C" NOT NULL,
    episode     TEXT COLLATE "C" NOT NULL,
    expires_at  BIGINT NOT NULL,
    PRIMARY KEY (environment, space, key)
);

CREATE TABLE memories (
    environment TEXT COLLATE "C" NOT NULL,
    participant TEXT COLLATE "C" NOT NULL,
    episode     TEXT COLLATE "C" NOT NULL,
    key         TEXT COLLATE "C" NOT NULL,
    item        BYTEA NOT NULL,
    PRIMARY KEY (environment, participant, episode, key)
);
