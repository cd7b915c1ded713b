-- The file of this name in `../sqlite` says what each table and column is for.

CREATE TABLE runs (
    environment   TEXT COLLATE "C" NOT NULL,
    number        BIGINT NOT NULL,
    operation_id  TEXT COLLATE "C" NOT NULL,
    summary       TEXT COLLATE "C" NOT NULL,
    entries_since BIGINT NOT NULL,
    scenario      TEXT COLLATE "C",
    revision      BIGINT NOT NULL,
    started_at    BIGINT NOT NULL,
    ended_at      BIGINT,
    report        TEXT COLLATE "C",
    PRIMARY KEY (environment, number)
);
CREATE UNIQUE INDEX runs_going_on ON runs (environment) WHERE ended_at IS NULL;
CREATE INDEX runs_by_operation ON runs (environment, operation_id);

CREATE TABLE run_inputs (
    environment  TEXT COLLATE "C" NOT NULL,
    run          BIGINT NOT NULL,
    sequence     BIGINT NOT NULL,
    at           BIGINT NOT NULL,
    operation_id TEXT COLLATE "C",
    input        TEXT COLLATE "C" NOT NULL,
    PRIMARY KEY (environment, run, sequence)
);

CREATE TABLE run_events (
    environment TEXT COLLATE "C" NOT NULL,
    run         BIGINT NOT NULL,
    sequence    BIGINT NOT NULL,
    event       TEXT COLLATE "C" NOT NULL,
    PRIMARY KEY (environment, run, sequence)
);

CREATE TABLE run_cues (
    environment  TEXT COLLATE "C" NOT NULL,
    operation_id TEXT COLLATE "C" NOT NULL,
    PRIMARY KEY (environment, operation_id)
);

CREATE TABLE evidence (
    environment TEXT COLLATE "C" NOT NULL,
    digest      TEXT COLLATE "C" NOT NULL,
    recorded_at BIGINT NOT NULL,
    document    TEXT COLLATE "C" NOT NULL,
    PRIMARY KEY (environment, digest)
);
