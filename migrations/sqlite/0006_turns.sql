-- The runner's log of each episode. It is the runner's only state, and the transcript.
CREATE TABLE agent_turns (
    environment TEXT   NOT NULL,
    agent       TEXT   NOT NULL,
    sequence    BIGINT NOT NULL,
    -- Sealed with the store's key.
    entry       BLOB   NOT NULL,
    PRIMARY KEY (environment, agent, sequence)
);
