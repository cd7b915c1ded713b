-- The file of this name in `../sqlite` says what each table and column is for.

CREATE TABLE pipeline_runs (
    environment TEXT COLLATE "C" NOT NULL,
    number BIGINT NOT NULL,
    id TEXT COLLATE "C" NOT NULL,
    parent TEXT COLLATE "C" NOT NULL,
    scenario TEXT COLLATE "C" NOT NULL,
    success TEXT COLLATE "C",
    summary TEXT COLLATE "C" NOT NULL,
    request BYTEA NOT NULL,
    ended_at BIGINT,
    report BYTEA,
    PRIMARY KEY (environment, number)
);
CREATE UNIQUE INDEX pipeline_runs_by_id ON pipeline_runs (environment, id);
CREATE INDEX pipeline_runs_by_parent ON pipeline_runs (environment, parent, number);
CREATE INDEX pipeline_runs_by_success ON pipeline_runs (environment, success) WHERE success IS NOT NULL;
CREATE INDEX pipeline_runs_going_on ON pipeline_runs (environment) WHERE ended_at IS NULL;

CREATE TABLE pipeline_inputs (
    environment TEXT COLLATE "C" NOT NULL,
    run TEXT COLLATE "C" NOT NULL,
    sequence BIGINT NOT NULL,
    entry BYTEA NOT NULL,
    PRIMARY KEY (environment, run, sequence)
);

CREATE TABLE pipeline_events (
    environment TEXT COLLATE "C" NOT NULL,
    run TEXT COLLATE "C" NOT NULL,
    sequence BIGINT NOT NULL,
    entry BYTEA NOT NULL,
    PRIMARY KEY (environment, run, sequence)
);
