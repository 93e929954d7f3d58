//! SQLite and PostgreSQL stores: records, journal, lease and sealing.
