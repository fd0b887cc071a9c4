"""The library's format. Append only: a released migration never changes."""

from sqlite_utils import Database, Migrations

migrations = Migrations("tvp-mcp")


@migrations()
def m001_examples_jobs_and_calls(db: Database) -> None:
    db.executescript("""
        CREATE TABLE examples (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            photo TEXT NOT NULL,
            question_key TEXT NOT NULL,
            question TEXT NOT NULL,
            shape TEXT NOT NULL,
            program TEXT NOT NULL,
            rating REAL NOT NULL,
            record TEXT NOT NULL,
            created REAL NOT NULL,
            UNIQUE (photo, question_key)
        );
        CREATE INDEX examples_by_shape ON examples (shape, rating);
        CREATE TABLE embeddings (
            embedder TEXT NOT NULL,
            text TEXT NOT NULL,
            vector BLOB NOT NULL,
            PRIMARY KEY (embedder, text)
        );
        CREATE TABLE jobs (
            id TEXT PRIMARY KEY,
            tool TEXT NOT NULL,
            arguments TEXT NOT NULL,
            pinned TEXT NOT NULL DEFAULT '{}',
            status TEXT NOT NULL,
            result TEXT,
            updated REAL NOT NULL
        );
        CREATE INDEX jobs_by_status ON jobs (status, updated);
        CREATE TABLE calls (
            id TEXT PRIMARY KEY,
            job_id TEXT NOT NULL,
            step TEXT NOT NULL,
            role TEXT NOT NULL,
            model TEXT NOT NULL,
            prompt TEXT NOT NULL,
            reply_schema TEXT NOT NULL,
            reply_context TEXT NOT NULL,
            reply TEXT,
            input_tokens INTEGER,
            cached_tokens INTEGER,
            output_tokens INTEGER,
            created REAL NOT NULL,
            answered REAL,
            UNIQUE (job_id, step)
        );
        CREATE TABLE pins (photo TEXT PRIMARY KEY, known TEXT NOT NULL);
    """)
