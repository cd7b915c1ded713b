-- The file of this name in `../sqlite` says what each table and column is for.

ALTER TABLE store ADD COLUMN retention BIGINT;
ALTER TABLE store ADD COLUMN pruned_at BIGINT;
ALTER TABLE environments ADD COLUMN earliest_revision BIGINT NOT NULL DEFAULT 0;
ALTER TABLE environments ADD COLUMN removed BIGINT NOT NULL DEFAULT 0;

CREATE TABLE upkeep (
    environment   TEXT COLLATE "C" NOT NULL PRIMARY KEY,
    policy        TEXT COLLATE "C",
    paused        BIGINT NOT NULL DEFAULT 0,
    resumed_after BIGINT NOT NULL DEFAULT 0,
    expires_at    BIGINT
);

CREATE TABLE drift (
    environment TEXT COLLATE "C" NOT NULL,
    noticed_at  BIGINT NOT NULL,
    address     TEXT COLLATE "C" NOT NULL,
    detail      TEXT COLLATE "C" NOT NULL,
    ended_at    BIGINT,
    PRIMARY KEY (environment, noticed_at, address)
);
CREATE INDEX drift_lasting ON drift (environment, address) WHERE ended_at IS NULL;
