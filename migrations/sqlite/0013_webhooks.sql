-- The signed bodies that came in the last day.
CREATE TABLE webhook_bodies (
    environment TEXT   NOT NULL,
    webhook     TEXT   NOT NULL,
    digest      TEXT   NOT NULL,
    received_at BIGINT NOT NULL,
    -- What was answered. NULL from the intent to act on it until that is done.
    result      TEXT,
    PRIMARY KEY (environment, webhook, digest)
);
CREATE INDEX webhook_bodies_by_age ON webhook_bodies (environment, received_at);

-- Events to send, each written in the transaction that records it.
CREATE TABLE webhook_outbox (
    environment TEXT   NOT NULL,
    id          TEXT   NOT NULL,
    webhook     TEXT   NOT NULL,
    event       TEXT   NOT NULL,
    queued_at   BIGINT NOT NULL,
    attempts    BIGINT NOT NULL,
    -- NULL once it is delivered or given up.
    due_at      BIGINT,
    -- Why the latest attempt failed.
    problem     TEXT,
    -- Its URL, its body and how to sign it, sealed with the store's key.
    parcel      BLOB   NOT NULL,
    PRIMARY KEY (environment, id)
);
CREATE INDEX webhook_outbox_due ON webhook_outbox (environment, webhook, due_at) WHERE due_at IS NOT NULL;
