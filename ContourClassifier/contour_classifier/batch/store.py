"""The state of an output directory.

The journal is the authoritative, append-only history: the key of the set ids, decisions, copies with their full old
names, and the checksums of documents. `progress.sqlite` indexes it, mirrors the audit log and caches classifications.
Each of the three files is restored from the others when it is missing or damaged.
"""

import hmac
import json
import os
import secrets
import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..io.atomic import create_atomic_file
from ..io.permissions import Readers
from . import audit, migration
from .decisions import SpellingDecisions
from .json_lines import append_lines, iter_lines
from .output_directory import (
    AUDIT_FILE,
    DATABASE_FILE,
    JOURNAL_FILE,
    REPORT_FILE,
    WORK_DIRECTORY,
    clean_temporary_files,
)
from .record_format import FORMAT_VERSION, Stored, decode_cache, decode_state, encode_cache, encode_state
from .records import Record, Source, compute_hash
from .staging import compute_file_checksum

LOCK_TIMEOUT_S = 0.5
ID_LENGTH = 12

_SCHEMA = """
CREATE TABLE IF NOT EXISTS journal (sequence INTEGER PRIMARY KEY, type TEXT, id TEXT, line TEXT);
CREATE INDEX IF NOT EXISTS journal_by_id ON journal (type, id, sequence);
CREATE TABLE IF NOT EXISTS audit (line TEXT);
CREATE TABLE IF NOT EXISTS cache (id TEXT PRIMARY KEY, content TEXT);
"""
_DAMAGE_CODES = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


class Store:
    """Only the process that leads a run uses the store; workers never write to the output tree."""

    def __init__(self, database: sqlite3.Connection, output_directory: Path, readers: Readers) -> None:
        self._database = database
        self._journal_path = output_directory / JOURNAL_FILE
        self._audit_path = output_directory / AUDIT_FILE
        self.messages: list[str] = []
        """What was restored or migrated when the store was opened."""
        self.is_rebuilt = False
        """Whether `progress.sqlite` was missing or damaged."""
        self.readers = Readers()
        self.restrict_readers(readers)
        _create_file(self._journal_path, readers)
        self._restore_journal()
        if not self._has_entry("key", ""):
            self._append_entries([("key", "", {"key": secrets.token_hex(32)})])
        self._key = bytes.fromhex(next(self._iter_latest("key"))["key"])

    def compute_id(self, text: str) -> str:
        """A hash of `text` that cannot be computed without the journal."""
        return hmac.new(self._key, os.fsencode(text), "sha256").hexdigest()[:ID_LENGTH]

    def compute_set_id(self, path: str) -> str:
        """The id that stands for a set in the report and the log, since its `path` often identifies the patient."""
        return "S" + self.compute_id(path)

    def restrict_readers(self, readers: Readers) -> None:
        """Limit who may read the state, the logs, and the documents that are written from now on."""
        if (self.readers & readers) != self.readers:
            self.readers &= readers
            work_directory = self._journal_path.with_name(WORK_DIRECTORY)
            for path in (work_directory, work_directory / DATABASE_FILE, self._journal_path, self._audit_path):
                if path.exists():
                    self.readers.restrict_path(path)

    def get_record(self, source: Source) -> Record:
        path_hash = compute_hash(source.path)
        query = "SELECT line FROM journal WHERE type = 'set' AND id = ? ORDER BY sequence"
        states = [decode_state(json.loads(line)) for (line,) in self._database.execute(query, [path_hash])]
        written_files = frozenset(item for state in states for item in state.files.items())
        record = replace(states[-1], source=source, written_files=written_files) if states else Record(source)
        row = self._database.execute("SELECT content FROM cache WHERE id = ?", [path_hash]).fetchone()
        with suppress(ValueError, KeyError, TypeError):  # An unreadable cache entry is computed again.
            return decode_cache(json.loads(row[0]), record) if row else record
        return record

    def iter_states(self) -> Iterator[Record]:
        """The record of every set that has a copy or a decision, without its cached results; oldest first."""
        return map(decode_state, self._iter_latest("set"))

    def save_states(self, records: Iterable[Record], audit_line: str | None = None) -> None:
        self._append_entries([("set", compute_hash(r.source.path), encode_state(r)) for r in records])
        if audit_line:
            self._append_audit_lines([audit_line])
            with self._database:
                self._database.execute("INSERT INTO audit VALUES (?)", [audit_line])

    def save_cache(self, record: Record) -> None:
        values = [compute_hash(record.source.path), json.dumps(encode_cache(record))]
        with self._database:
            self._database.execute("REPLACE INTO cache VALUES (?, ?)", values)

    def remove_cache(self, path: str) -> None:
        with self._database:
            self._database.execute("DELETE FROM cache WHERE id = ?", [compute_hash(path)])

    def get_spelling_decisions(self) -> SpellingDecisions:
        return {item["key"]: (item["spelling"], tuple(item["names"])) for item in self._iter_latest("spelling")}

    def save_spelling_decisions(self, decisions: SpellingDecisions) -> None:
        stored = self.get_spelling_decisions()
        self._append_entries(
            [
                ("spelling", compute_hash(key), {"key": key, "spelling": spelling, "names": names})
                for key, (spelling, names) in decisions.items()
                if stored.get(key) != (spelling, names)
            ]
        )

    def is_own_document(self, checksum: str) -> bool:
        """Whether a run wrote a table or a report with this SHA-256."""
        return self._has_entry("document", checksum)

    def record_documents(self, checksums: Iterable[str]) -> None:
        self._append_entries([("document", sha, {}) for sha in checksums if not self.is_own_document(sha)])

    def restore_audit_log(self) -> None:
        """Make the audit log and its mirror hold the same lines, by appending only."""
        mirrored = Counter(hash(line) for (line,) in self._database.execute("SELECT line FROM audit"))
        with self._database:
            for line, _ in iter_lines(self._audit_path, audit.FORMAT_VERSION):
                mirrored[hash(line)] -= 1
                if mirrored[hash(line)] < 0:
                    self._database.execute("INSERT INTO audit VALUES (?)", [line])
        if missing := +mirrored:
            lines = (line for (line,) in self._database.execute("SELECT line FROM audit ORDER BY rowid"))
            self._append_audit_lines(line for line in lines if hash(line) in missing)
            self.messages.append(f"{AUDIT_FILE} lacked {missing.total():,} lines, which were restored.")

    def _restore_journal(self) -> None:
        sequences = set()
        with self._database:
            for line, stored in iter_lines(self._journal_path, FORMAT_VERSION):
                sequences.add(stored["sequence"])
                self._insert_line(line, stored)
        rows = self._database.execute("SELECT sequence, line FROM journal ORDER BY sequence")
        if missing := [line for sequence, line in rows if sequence not in sequences]:
            append_lines(self._journal_path, missing)
            self.messages.append(f"{JOURNAL_FILE} lacked {len(missing):,} lines, which were restored.")

    def _append_audit_lines(self, lines: Iterable[str]) -> None:
        _create_file(self._audit_path, self.readers)
        append_lines(self._audit_path, lines)

    def _append_entries(self, entries: list[tuple[str, str, Stored]]) -> None:
        if not entries:
            return
        [last_sequence] = self._database.execute("SELECT coalesce(max(sequence), 0) FROM journal").fetchone()
        objects = [
            {"format_version": FORMAT_VERSION, "sequence": sequence, "type": type_, "id": id_, **content}
            for sequence, (type_, id_, content) in enumerate(entries, start=last_sequence + 1)
        ]
        lines = list(map(json.dumps, objects))
        append_lines(self._journal_path, lines)
        with self._database:
            for line, stored in zip(lines, objects, strict=True):
                self._insert_line(line, stored)

    def _insert_line(self, line: str, stored: Mapping[str, Any]) -> None:
        values = [stored["sequence"], stored["type"], stored["id"], line]
        self._database.execute("INSERT OR IGNORE INTO journal VALUES (?, ?, ?, ?)", values)

    def _has_entry(self, type_: str, id_: str) -> bool:
        query = "SELECT 1 FROM journal WHERE type = ? AND id = ?"
        return self._database.execute(query, [type_, id_]).fetchone() is not None

    def _iter_latest(self, type_: str) -> Iterator[Stored]:
        query = "SELECT line, max(sequence) FROM journal WHERE type = ? GROUP BY id ORDER BY 2"
        return (json.loads(line) for line, _ in self._database.execute(query, [type_]))


def iter_journal_records(journal_path: Path) -> Iterator[Record]:
    """Every state that a set ever had, oldest first."""
    entries = (stored for _, stored in iter_lines(journal_path, FORMAT_VERSION) if stored["type"] == "set")
    return map(decode_state, entries)


@contextmanager
def open_store(output_directory: Path, readers: Readers) -> Iterator[Store]:
    """Open, restore and lock the state until the block ends or the process dies. Only `readers` may read it."""
    work_directory = output_directory / WORK_DIRECTORY
    work_directory.mkdir(parents=True, exist_ok=True)
    readers.restrict_path(work_directory)
    database_path = work_directory / DATABASE_FILE
    has_history = any((output_directory / name).exists() for name in (JOURNAL_FILE, AUDIT_FILE))
    loss = "was missing" if has_history and not (database_path.exists() and database_path.stat().st_size) else ""
    try:
        if not (database := _connect_database(database_path)):
            database_path.replace(database_path.with_suffix(".damaged"))
            database, loss = _connect_database(database_path), "was damaged"
        assert database
        with closing(database), clean_temporary_files(output_directory):
            store = Store(database, output_directory, readers)
            store.restore_audit_log()
            if loss:
                store.is_rebuilt = True
                store.messages.append(f"{DATABASE_FILE} {loss}; it was rebuilt from the logs and the copies.")
            _migrate_database(database, store, output_directory)
            yield store
    except sqlite3.DatabaseError as error:
        raise InputError(_describe_database_error(error)) from None


def _create_file(path: Path, readers: Readers) -> None:
    if not path.exists():
        with create_atomic_file(path) as temporary_path:
            temporary_path.touch()
            readers.restrict_path(temporary_path)


def _connect_database(path: Path) -> sqlite3.Connection | None:
    """An exclusive connection; None if the file is damaged."""
    database = sqlite3.connect(path, timeout=LOCK_TIMEOUT_S)
    try:
        database.execute("PRAGMA locking_mode = EXCLUSIVE")
        database.execute("PRAGMA synchronous = OFF")  # The journal is flushed instead, and restores this file.
        database.execute("BEGIN EXCLUSIVE")
        if database.execute("PRAGMA user_version").fetchone()[0] > FORMAT_VERSION:
            raise InputError("A newer release of ContourClassifier wrote this output directory.")
        if database.execute("PRAGMA quick_check(1)").fetchone()[0] == "ok":
            database.executescript(_SCHEMA)
            return database
    except (sqlite3.DatabaseError, InputError) as error:
        if _get_error_code(error) not in _DAMAGE_CODES:
            database.close()
            raise
    database.close()
    return None


def _migrate_database(database: sqlite3.Connection, store: Store, output_directory: Path) -> None:
    if database.execute("PRAGMA user_version").fetchone()[0] == migration.FORMAT_VERSION:
        store.save_states(migration.iter_records(database))
        store.record_documents(migration.iter_table_checksums(database))
        if (report_path := output_directory / REPORT_FILE).is_file():
            store.record_documents([compute_file_checksum(report_path)])
        store.messages.append(migration.MESSAGE)
    database.executescript(f"BEGIN; {migration.DROP_TABLES} PRAGMA user_version = {FORMAT_VERSION}; COMMIT;")


def _get_error_code(error: Exception) -> int:
    """The primary SQLite result code of an error; 0 if it has none."""
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def _describe_database_error(error: sqlite3.DatabaseError) -> str:
    code = _get_error_code(error)
    if code == sqlite3.SQLITE_BUSY:
        return "Another run is writing to this output directory."
    if code in _DAMAGE_CODES:
        return f"{DATABASE_FILE} is damaged; run again to rebuild it."
    if code in (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_PERM):
        return f"{DATABASE_FILE} cannot be opened for writing; check the permissions of the output directory."
    advice = "make room on the disk" if code == sqlite3.SQLITE_FULL else "check the disk, make room if it is full,"
    return f"{DATABASE_FILE} cannot be written ({error}); {advice} and run again."
