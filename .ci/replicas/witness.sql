-- What the chaos test adds to a store, to see who writes. A process is known by its `application_name`.
CREATE SCHEMA witness;
CREATE TABLE witness.leases (id TEXT PRIMARY KEY, process TEXT NOT NULL);
CREATE TABLE witness.claims (environment TEXT NOT NULL, process TEXT NOT NULL, at TIMESTAMPTZ NOT NULL);
-- Sequences, which count a write even if its transaction fails later for some other reason.
CREATE SEQUENCE witness.by_owners;
CREATE SEQUENCE witness.by_others;

CREATE FUNCTION witness.claim() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO witness.leases VALUES (NEW.owner, current_setting('application_name')) ON CONFLICT DO NOTHING;
    INSERT INTO witness.claims VALUES (NEW.name, current_setting('application_name'), clock_timestamp());
    RETURN NULL;
END
$$;
CREATE TRIGGER witness AFTER UPDATE OF owner ON environments FOR EACH ROW EXECUTE FUNCTION witness.claim();

CREATE FUNCTION witness.write() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF EXISTS (
        SELECT FROM environments e JOIN witness.leases l ON l.id = e.owner
        WHERE e.name = COALESCE(NEW.environment, OLD.environment) AND l.process = current_setting('application_name')
    ) THEN
        PERFORM nextval('witness.by_owners');
    ELSE
        PERFORM nextval('witness.by_others');
    END IF;
    RETURN COALESCE(NEW, OLD);
END
$$;

-- Any replica may admit. All else is an owner's, as is admitting the rest of an operation that was interrupted.
CREATE TRIGGER witness BEFORE INSERT ON journal FOR EACH ROW WHEN (NEW.kind <> 'accepted')
    EXECUTE FUNCTION witness.write();
CREATE TRIGGER witness BEFORE INSERT ON audit FOR EACH ROW WHEN (NEW.action = 'resume')
    EXECUTE FUNCTION witness.write();
CREATE TRIGGER witness BEFORE UPDATE ON operations FOR EACH ROW EXECUTE FUNCTION witness.write();
SELECT format(
    'CREATE TRIGGER witness BEFORE INSERT OR UPDATE OR DELETE ON %I FOR EACH ROW EXECUTE FUNCTION witness.write()', name
) FROM unnest(ARRAY['holdings', 'owed', 'history', 'provenance', 'snapshot', 'results', 'disclosures', 'drift']) name
\gexec
