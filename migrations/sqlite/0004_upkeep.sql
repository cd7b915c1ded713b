-- How long history is kept, in seconds, if not the default; and when it was last pruned.
ALTER TABLE store ADD COLUMN retention BIGINT;
ALTER TABLE store ADD COLUMN pruned_at BIGINT;
-- The snapshots before this revision have been forgotten.
ALTER TABLE environments ADD COLUMN earliest_revision BIGINT NOT NULL DEFAULT 0;

-- A removed environment leaves its name and counters, so that no number or fence is ever used twice.
ALTER TABLE environments ADD COLUMN removed BIGINT NOT NULL DEFAULT 0;

-- What an operator has said about keeping one environment.
CREATE TABLE upkeep (
    environment   TEXT   NOT NULL PRIMARY KEY,
    -- What is done about drift; NULL leaves it to the server.
    policy        TEXT,
    paused        BIGINT NOT NULL DEFAULT 0,
    -- Repair was last resumed after this journal record, which answers every cancel before it.
    resumed_after BIGINT NOT NULL DEFAULT 0,
    -- When it is taken down.
    expires_at    BIGINT
) WITHOUT ROWID;

-- Each time that the reconciler found a resource not as it was built.
CREATE TABLE drift (
    environment TEXT   NOT NULL,
    noticed_at  BIGINT NOT NULL,
    address     TEXT   NOT NULL,
    detail      TEXT   NOT NULL,
    -- NULL while it lasts.
    ended_at    BIGINT,
    PRIMARY KEY (environment, noticed_at, address)
) WITHOUT ROWID;
CREATE INDEX drift_lasting ON drift (environment, address) WHERE ended_at IS NULL;
