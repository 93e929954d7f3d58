//! Values files that come from standard input or a pipe, and so can be read only once.
//!
//! A command reads each input again to see whether it has changed, and may open several workspaces.
//! So what a pipe gave is kept, and stands for that pipe from then on.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use caisson_engine::InputError;

use super::{read_within_limit, refused, unreadable};
use crate::runtime::Runtime;

const STANDARD_INPUT: [&str; 2] = ["-", "/dev/stdin"];
/// Shells give such paths for `<(...)`. They mean nothing to a later process.
const DESCRIPTOR_FOLDERS: [&str; 2] = ["/dev/fd/", "/proc/self/fd/"];
/// A writer opens its pipe at once, however long it then takes to write.
const WAIT_FOR_WRITER: Duration = Duration::from_secs(3);

thread_local! {
    /// The keys are the root stack's folder, and the path as it was given to `-f`.
    static CONTENTS: RefCell<BTreeMap<(PathBuf, String), Vec<u8>>> = RefCell::default();
}

impl Runtime {
    /// Returns the content of a values file that is `-` or a pipe, and `None` for any other. Each
    /// is read at the first call on a thread, unless a saved plan has supplied it.
    pub fn read_pipe(&self, path: &str) -> Result<Option<Vec<u8>>, InputError> {
        let key = (self.root().to_owned(), path.to_owned());
        if let Some(bytes) = CONTENTS.with_borrow(|contents| contents.get(&key).cloned()) {
            return Ok(Some(bytes));
        }
        let full_path = self.root().join(path);
        let is_descriptor = DESCRIPTOR_FOLDERS
            .iter()
            .any(|folder| path.starts_with(folder));
        let bytes = if STANDARD_INPUT.contains(&path) {
            read_within_limit(io::stdin(), 0)?
        } else if is_descriptor || is_named_pipe(&full_path) {
            read_within_limit(open_once_written(full_path)?, 0)?
        } else {
            return Ok(None);
        };
        // A command that fails prints nothing, and a plan without its values may delete things.
        if bytes.is_empty() {
            return Err(refused(
                "the pipe is empty, so the command that writes to it may have failed. For no \
                 values, pipe in `{}`",
            ));
        }
        self.restore_pipe(path, bytes.clone());
        Ok(Some(bytes))
    }

    /// Makes these bytes stand for a pipe, which is then not read.
    pub(crate) fn restore_pipe(&self, path: &str, bytes: Vec<u8>) {
        let key = (self.root().to_owned(), path.to_owned());
        CONTENTS.with_borrow_mut(|contents| contents.insert(key, bytes));
    }
}

/// A link is not followed. One in a stranger's checkout could lead to any pipe of the job.
#[cfg(unix)]
fn is_named_pipe(path: &Path) -> bool {
    use std::os::unix::fs::FileTypeExt;
    std::fs::symlink_metadata(path).is_ok_and(|metadata| metadata.file_type().is_fifo())
}

#[cfg(not(unix))]
fn is_named_pipe(_: &Path) -> bool {
    false
}

/// Opening a named pipe waits for its writer, and cannot be cancelled, so it happens on a thread
/// that can be left behind.
fn open_once_written(path: PathBuf) -> Result<File, InputError> {
    let (sender, receiver) = mpsc::channel();
    thread::Builder::new()
        .spawn(move || sender.send(File::open(path)).is_ok())
        .map_err(refused)?;
    match receiver.recv_timeout(WAIT_FOR_WRITER) {
        Ok(opened) => opened.map_err(unreadable),
        Err(_) => Err(refused(format!(
            "it is a pipe and not a regular file, and nothing opened it for writing within {} s",
            WAIT_FOR_WRITER.as_secs()
        ))),
    }
}
