-- The file of this name in `../sqlite` says what each table and column is for.

CREATE TABLE agent_turns (
    environment TEXT COLLATE "C" NOT NULL,
    agent       TEXT COLLATE "C" NOT NULL,
    sequence    BIGINT NOT NULL,
    entry       BYTEA  NOT NULL,
    PRIMARY KEY (environment, agent, sequence)
);
