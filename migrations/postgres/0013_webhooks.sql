-- The file of this name in `../sqlite` says what each table and column is for.

CREATE TABLE webhook_bodies (
    environment TEXT COLLATE "C" NOT NULL,
    webhook     TEXT COLLATE "C" NOT NULL,
    digest      TEXT COLLATE "C" NOT NULL,
    received_at BIGINT NOT NULL,
    result      TEXT COLLATE "C",
    PRIMARY KEY (environment, webhook, digest)
);
CREATE INDEX webhook_bodies_by_age ON webhook_bodies (environment, received_at);

CREATE TABLE webhook_outbox (
    environment TEXT COLLATE "C" NOT NULL,
    id          TEXT COLLATE "C" NOT NULL,
    webhook     TEXT COLLATE "C" NOT NULL,
    event       TEXT COLLATE "C" NOT NULL,
    queued_at   BIGINT NOT NULL,
    attempts    BIGINT NOT NULL,
    due_at      BIGINT,
    problem     TEXT COLLATE "C",
    parcel      BYTEA NOT NULL,
    PRIMARY KEY (environment, id)
);
CREATE INDEX webhook_outbox_due ON webhook_outbox (environment, webhook, due_at) WHERE due_at IS NOT NULL;
