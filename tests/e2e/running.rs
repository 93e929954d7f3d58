//! A command that is still running, which a test watches, answers and signals.

use std::io::{Read, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};

use crate::project::Run;

/// Only so that a broken build fails and does not hang. A cold cache on a busy machine is slow.
pub(crate) const PATIENCE: Duration = Duration::from_secs(300);

/// The process is killed when this is dropped.
pub(crate) struct Running {
    child: Child,
    chunks: Receiver<(usize, Vec<u8>)>,
    /// Standard output and standard error so far.
    seen: [Vec<u8>; 2],
}

impl Running {
    pub(crate) fn start(mut command: Command) -> Self {
        let mut child = command.stdin(Stdio::piped()).spawn().unwrap();
        let (sender, chunks) = mpsc::channel();
        forward(0, child.stdout.take().unwrap(), sender.clone());
        forward(1, child.stderr.take().unwrap(), sender);
        Self {
            child,
            chunks,
            seen: Default::default(),
        }
    }

    pub(crate) fn id(&self) -> u32 {
        self.child.id()
    }

    /// Waits until either output holds the text.
    #[track_caller]
    pub(crate) fn until(&mut self, text: &str) -> &mut Self {
        while !self
            .seen
            .iter()
            .any(|bytes| String::from_utf8_lossy(bytes).contains(text))
        {
            assert!(
                self.read_more(),
                "{text:?} never came; {}",
                self.so_far(None)
            );
        }
        self
    }

    pub(crate) fn type_in(&mut self, text: &str) -> &mut Self {
        self.child
            .stdin
            .as_mut()
            .unwrap()
            .write_all(text.as_bytes())
            .unwrap();
        self
    }

    pub(crate) fn signal(&mut self, signal: Signal) -> &mut Self {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
        self
    }

    pub(crate) fn finish(&mut self) -> Run {
        while self.read_more() {}
        let code = self.child.wait().unwrap().code();
        self.so_far(code)
    }

    fn read_more(&mut self) -> bool {
        let chunk = self.chunks.recv_timeout(PATIENCE);
        assert!(
            chunk != Err(mpsc::RecvTimeoutError::Timeout),
            "the command hangs; {}",
            self.so_far(None)
        );
        chunk
            .map(|(stream, bytes)| self.seen[stream].extend(bytes))
            .is_ok()
    }

    fn so_far(&self, code: Option<i32>) -> Run {
        let [stdout, stderr] = self
            .seen
            .each_ref()
            .map(|bytes| String::from_utf8_lossy(bytes).into_owned());
        Run {
            code,
            stdout,
            stderr,
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        drop(self.child.kill().and_then(|()| self.child.wait()));
    }
}

fn forward(stream: usize, mut pipe: impl Read + Send + 'static, sender: Sender<(usize, Vec<u8>)>) {
    std::thread::spawn(move || {
        let mut buffer = [0; 4096];
        while let Ok(length @ 1..) = pipe.read(&mut buffer)
            && sender.send((stream, buffer[..length].to_vec())).is_ok()
        {}
    });
}
