//! Ctrl-C and SIGTERM: the first lets running calls finish, and the second exits at once.

use std::io;

use caisson_runtime::Runtime;
use tokio::signal::unix::{SignalKind, signal};

use crate::failure::Exit;
use crate::ui::Ui;

pub(crate) fn watch(runtime: &Runtime, ui: &Ui) -> io::Result<()> {
    let _context = runtime.handle().enter();
    // Once it has a handler, a write past `ulimit -f` fails as on a full disk, and no longer kills
    // the process.
    drop(signal(SignalKind::from_raw(
        rustix::process::Signal::XFSZ.as_raw(),
    ))?);
    let (mut ctrl_c, mut terminate) = (
        signal(SignalKind::interrupt())?,
        signal(SignalKind::terminate())?,
    );
    let (interrupt, ui) = (runtime.interrupt().clone(), ui.clone());
    tokio::spawn(async move {
        loop {
            tokio::select! {
                Some(()) = ctrl_c.recv() => {}
                Some(()) = terminate.recv() => {}
                else => return,
            }
            if interrupt.is_raised() || !interrupt.is_heeded() {
                ui.abandon();
                std::process::exit(Exit::Interrupted as i32);
            }
            interrupt.raise();
            // Standard error may be a full pipe, which must not keep the second signal waiting.
            let ui = ui.clone();
            tokio::task::spawn_blocking(move || {
                ui.err().end().line(
                    "Stopping once the running calls are recorded. Interrupt again to exit at \
                     once.",
                );
            });
        }
    });
    Ok(())
}
