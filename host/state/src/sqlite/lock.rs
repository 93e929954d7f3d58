//! The SQLite lease: a kernel lock on a file beside the database, which names its holder.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::Path;
use std::time::Duration;

use sha2::{Digest, Sha256};

use crate::backend::StackKey;
use crate::files;

/// A holder writes its name just after it locks, and clears it just before it unlocks.
const LOOKS_AT_NAMELESS_HOLDER: u32 = 50;
const PAUSE: Duration = Duration::from_millis(10);

pub(super) struct LockFile(File);

impl LockFile {
    /// The inner error is what the present holder wrote.
    pub(super) fn try_take(
        database: &Path,
        stack: &StackKey,
        holder: &[u8],
    ) -> io::Result<Result<Self, Vec<u8>>> {
        let digest = Sha256::digest(format!("{}\0{}", stack.name, stack.environment));
        let path = files::with_suffix(
            &fs::canonicalize(database)?,
            &format!("-lease-{}", hex::encode(&digest[..8])),
        );
        let file = files::open_private(&path)?;
        for _ in 0..LOOKS_AT_NAMELESS_HOLDER {
            match file.try_lock() {
                Ok(()) => {
                    let mut lock = Self(file);
                    lock.0.set_len(0)?;
                    lock.0.write_all(holder)?;
                    return Ok(Ok(lock));
                }
                Err(TryLockError::Error(error)) => return Err(error),
                Err(TryLockError::WouldBlock) => match fs::read(&path)? {
                    named if named.ends_with(b"}") => return Ok(Err(named)),
                    _ => std::thread::sleep(PAUSE),
                },
            }
        }
        Ok(Err(Vec::new()))
    }
}

impl Drop for LockFile {
    fn drop(&mut self) {
        // The file stays: were it removed, two processes could each lock one of that name.
        let _ = self.0.set_len(0);
        let _ = self.0.unlock();
    }
}
