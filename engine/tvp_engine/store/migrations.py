"""The formats of the two databases. Append only: a released migration never changes."""

from pathlib import Path

from sqlite_utils import Database, Migrations

library = Migrations("tvp-mcp")
activity = Migrations("tvp-mcp activity")


@library()
def m001_examples_and_tools(db: Database) -> None:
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
        CREATE TABLE tools (
            name TEXT PRIMARY KEY,
            source TEXT NOT NULL,
            status TEXT NOT NULL,
            note TEXT,
            needs_vqa INTEGER NOT NULL,
            lineage TEXT NOT NULL,
            uses INTEGER NOT NULL DEFAULT 0,
            failures INTEGER NOT NULL DEFAULT 0,
            created REAL NOT NULL
        );
        CREATE TABLE example_tools (
            example_id INTEGER NOT NULL REFERENCES examples (id) ON DELETE CASCADE,
            tool TEXT NOT NULL,
            PRIMARY KEY (example_id, tool)
        );
        CREATE INDEX example_tools_by_tool ON example_tools (tool);
        CREATE TABLE rewrites (
            id INTEGER PRIMARY KEY,
            example_id INTEGER NOT NULL REFERENCES examples (id) ON DELETE CASCADE,
            tool TEXT NOT NULL,
            earlier TEXT NOT NULL
        );
        CREATE INDEX rewrites_by_example ON rewrites (example_id);
        CREATE TABLE ratings (
            photo TEXT NOT NULL,
            question_key TEXT NOT NULL,
            correct INTEGER NOT NULL,
            correction TEXT,
            PRIMARY KEY (photo, question_key)
        );
        CREATE TABLE verdicts (
            job_id TEXT PRIMARY KEY,
            cluster TEXT NOT NULL,
            pair TEXT NOT NULL,
            verdict TEXT NOT NULL,
            created REAL NOT NULL
        );
        CREATE TABLE searches (kind TEXT PRIMARY KEY, additions INTEGER NOT NULL);
    """)


@library()
def m002_forms_of_questions(db: Database) -> None:
    db.execute("ALTER TABLE examples ADD COLUMN form TEXT")
    db.execute("CREATE INDEX examples_by_form ON examples (form, rating)")


@library()
def m003_undone_rewrites(db: Database) -> None:
    db.execute("""
        CREATE TABLE undone_rewrites (
            example_id INTEGER NOT NULL REFERENCES examples (id) ON DELETE CASCADE,
            tool TEXT NOT NULL,
            earlier_program TEXT NOT NULL,
            later TEXT NOT NULL
        )
    """)


@library()
def m004_reviews_and_objections(db: Database) -> None:
    """Earlier formats do not say which examples were imported. A review here kept its photo, so one that has no photo
    is taken as imported, unless it is about a photo of the starter library."""
    db.executescript("""
        ALTER TABLE examples ADD COLUMN form_version INTEGER;
        ALTER TABLE examples ADD COLUMN reviewed REAL;
        ALTER TABLE ratings ADD COLUMN created REAL NOT NULL DEFAULT 0;
        CREATE TABLE objections (
            photo TEXT NOT NULL,
            question_key TEXT NOT NULL,
            created REAL NOT NULL,
            PRIMARY KEY (photo, question_key)
        );
    """)
    starter = "275634f8 3674d87f 53c03e0e 5f4b9631 6c53ae14 8aa399d7 9496c6ea c43475f2 d79f6267 d87a333b"
    photos = Path(db.execute("PRAGMA database_list").fetchone()[2]).parent / "photos"
    for (digest,) in db.execute("SELECT DISTINCT photo FROM examples").fetchall():
        if digest[:8] in starter.split() or (photos / f"{digest}.png").exists():
            db.execute("UPDATE examples SET reviewed = 0 WHERE photo = ? AND rating BETWEEN 1 AND 10", [digest])


@library()
def m005_successors_of_merged_tools(db: Database) -> None:
    db.execute("ALTER TABLE tools ADD COLUMN successor TEXT")
    db.execute("UPDATE tools SET successor = note WHERE status = 'merged'")


@activity()
def m001_jobs_calls_and_pins(db: Database) -> None:
    db.executescript("""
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
            job_id TEXT NOT NULL REFERENCES jobs (id) ON DELETE CASCADE,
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
        CREATE TABLE embeddings (
            embedder TEXT NOT NULL,
            text TEXT NOT NULL,
            vector BLOB NOT NULL,
            PRIMARY KEY (embedder, text)
        );
        CREATE TABLE pins (photo TEXT PRIMARY KEY, known TEXT NOT NULL);
    """)


@activity()
def m002_surveys(db: Database) -> None:
    db.execute("CREATE TABLE surveys (photo TEXT PRIMARY KEY, survey TEXT NOT NULL)")


@activity()
def m003_kept_measurements(db: Database) -> None:
    db.executescript("""
        CREATE TABLE worksheets (
            photo TEXT PRIMARY KEY,
            path TEXT NOT NULL,
            width INTEGER NOT NULL,
            height INTEGER NOT NULL,
            pin_job TEXT,
            opened REAL NOT NULL
        );
        CREATE TABLE measurements (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            photo TEXT NOT NULL REFERENCES worksheets (photo) ON DELETE CASCADE,
            record TEXT NOT NULL
        );
        CREATE INDEX measurements_by_photo ON measurements (photo);
        CREATE TABLE seen_jobs (job_id TEXT PRIMARY KEY REFERENCES jobs (id) ON DELETE CASCADE);
        CREATE INDEX jobs_by_photo ON jobs (json_extract(pinned, '$.photo.digest'));
        CREATE TABLE preferences (name TEXT PRIMARY KEY, value TEXT NOT NULL);
    """)


@activity()
def m004_what_readers_were_sent(db: Database) -> None:
    db.executescript("""
        ALTER TABLE calls ADD COLUMN request TEXT;
        ALTER TABLE calls ADD COLUMN reader TEXT;
        ALTER TABLE calls ADD COLUMN sent_tokens INTEGER;
        ALTER TABLE calls ADD COLUMN replied_tokens INTEGER NOT NULL DEFAULT 0;
        CREATE INDEX calls_by_reader ON calls (reader, created);
    """)


@activity()
def m005_corrections(db: Database) -> None:
    db.execute("""
        CREATE TABLE corrections (
            photo TEXT NOT NULL,
            question_key TEXT NOT NULL,
            figures TEXT NOT NULL,
            example TEXT,
            PRIMARY KEY (photo, question_key)
        )
    """)
