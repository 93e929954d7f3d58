//! An apply as it runs: a line for each outcome and, on a terminal, a live view of what is under
//! way.

use std::collections::HashMap;
use std::io::{self, IsTerminal};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use caisson_engine::{ActionInfo, ActionKind, Outcome, Status};
use caisson_model::Address;
use indicatif::{ProgressBar, ProgressStyle};

use super::past_tense;
use crate::text::visible;
use crate::ui::{Printer, Ui, style};

/// Lines are written in batches, so that a fast apply never waits for the terminal.
const TICK: Duration = Duration::from_millis(80);
/// Without a terminal, a line that says what is still running is printed this often.
const REMINDER: Duration = Duration::from_secs(10);
const MOST_LISTED: usize = 5;

/// One round's progress. Dropping it writes the last lines and clears the live view.
pub(crate) struct Progress {
    board: Arc<Mutex<Board>>,
    ticker: Option<(Sender<()>, JoinHandle<()>)>,
}

struct Board {
    ui: Ui,
    lines: Printer,
    bar: Option<ProgressBar>,
    running: HashMap<Address, Running>,
    finished: u64,
    reminded: Instant,
}

struct Running {
    action: ActionKind,
    since: Instant,
    waiting: Option<String>,
}

impl Progress {
    pub(crate) fn start(ui: &Ui, actions: usize) -> Self {
        let is_live = io::stderr().is_terminal()
            && std::env::var_os("TERM").is_some_and(|term| term != "dumb");
        let mut bar = None;
        if is_live {
            let style =
                ProgressStyle::with_template("{msg}{spinner} [{bar:30}] {pos}/{len}  {elapsed}");
            let style = style.expect("the template is valid").progress_chars("=> ");
            bar = Some(ProgressBar::new(actions as u64).with_style(style));
        }
        ui.set_overlay(bar.clone());
        let board = Board {
            ui: ui.clone(),
            lines: ui.err(),
            bar,
            running: HashMap::new(),
            finished: 0,
            reminded: Instant::now(),
        };
        let (board, (stop, stopped)) = (Arc::new(Mutex::new(board)), mpsc::channel());
        let shared = board.clone();
        let tick = move || {
            while stopped.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
                lock(&shared).draw();
            }
        };
        // Without the thread, lines still appear when the buffer fills and at the end.
        let ticker = thread::Builder::new()
            .name("progress".into())
            .spawn(tick)
            .ok();
        Self {
            board,
            ticker: ticker.map(|ticker| (stop, ticker)),
        }
    }

    pub(crate) fn started(&self, action: &ActionInfo) {
        let running = Running {
            action: action.action,
            since: Instant::now(),
            waiting: None,
        };
        lock(&self.board)
            .running
            .insert(action.resource.clone(), running);
    }

    pub(crate) fn waiting(&self, resource: &Address, reason: &str) {
        let board = &mut *lock(&self.board);
        let is_in_live_view = board.bar.is_some() && board.running.contains_key(resource);
        let earlier = board
            .running
            .get_mut(resource)
            .and_then(|running| running.waiting.replace(reason.to_owned()));
        if !is_in_live_view && earlier.as_deref() != Some(reason) {
            board
                .lines
                .plain(format_args!("{resource}: "))
                .hanging(4, style::PLAIN, reason)
                .end();
        }
    }

    pub(crate) fn finished(&self, outcome: &Outcome) {
        let board = &mut *lock(&self.board);
        board.finished += 1;
        let seconds = board
            .running
            .remove(&outcome.resource)
            .map_or(0, |running| running.since.elapsed().as_secs());
        let (action, out) = (
            outcome.action,
            board.lines.plain(&outcome.resource).plain(": "),
        );
        match outcome.status {
            Status::Success => out.paint(style::GOOD, past_tense(action)),
            Status::Error | Status::DeleteFailed => {
                out.paint(style::BAD, format_args!("{action} failed"))
            }
            Status::Skipped => out.paint(style::CAUTION, format_args!("{action} skipped")),
            Status::Unrecorded => out.paint(
                style::BAD,
                format_args!("{}, but not recorded", past_tense(action)),
            ),
        };
        if seconds > 0 {
            out.paint(style::FAINT, format_args!(" after {seconds} s"));
        }
        if let Some(error) = outcome
            .error
            .as_ref()
            .and_then(|error| error.lines().next())
        {
            out.plain(": ").plain(error);
        }
        out.end();
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if let Some((stop, ticker)) = self.ticker.take() {
            drop(stop);
            drop(ticker.join());
        }
        let mut board = lock(&self.board);
        board.ui.set_overlay(None);
        if let Some(bar) = board.bar.take() {
            bar.finish_and_clear();
        }
        board.lines.flush();
    }
}

impl Board {
    fn draw(&mut self) {
        if let Some(bar) = &self.bar {
            bar.set_length(bar.length().unwrap_or(0).max(self.finished));
            bar.set_position(self.finished);
            bar.set_message(visible(&self.longest_running()).into_owned());
            bar.tick();
        } else if self.reminded.elapsed() >= REMINDER {
            self.reminded = Instant::now();
            let running = self.longest_running();
            self.lines.plain(running);
        }
        self.lines.flush();
    }

    fn longest_running(&self) -> String {
        let mut running: Vec<_> = self.running.iter().collect();
        running.sort_unstable_by_key(|(resource, running)| (running.since, *resource));
        let mut text = String::new();
        for (resource, running) in running.iter().take(MOST_LISTED) {
            let seconds = running.since.elapsed().as_secs();
            text += &format!("{resource}: {} running for {seconds} s", running.action);
            if let Some(reason) = &running.waiting
                && let Some(first_line) = reason.lines().next()
            {
                text += &format!(": {first_line}");
            }
            text.push('\n');
        }
        if running.len() > MOST_LISTED {
            text += &format!("… and {} more\n", running.len() - MOST_LISTED);
        }
        text
    }
}

fn lock(board: &Mutex<Board>) -> MutexGuard<'_, Board> {
    board.lock().unwrap_or_else(PoisonError::into_inner)
}
