//! Two root stacks with a move between them, and the checks that it survives a kill. The service
//! tests share this file.
#![allow(dead_code, reason = "each suite uses a part")]

use std::collections::BTreeMap;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::{env, thread};

use caisson_runtime::embed::{Cache, Options, Overrides, Runtime, Workspace, with_large_stack};
use caisson_runtime::{Destination, MoveRequest, StateMove};
use caisson_state::Store;
use rustix::process::{Signal, getpid, kill_process};
use serde_json::json;

use crate::project::{Project, Run, cache_folder};

pub(crate) const KEY: &str = "AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8=";
pub(crate) const OTHER_KEY: &str = "Hx4dHBsaGRgXFhUUExIREA8ODQwLCgkIBwYFBAMCAQA=";
/// The other stack's folder, as seen from the first.
pub(crate) const THERE: &str = "../other";
pub(crate) const MOVE: &str = "state move tenant . --into ../other";
pub(crate) const MOVE_BACK: &str = "state move . tenant --into ../stack";
const ASSIGNMENT: &str = "MOVE_TEST_WORKER";

const DRIVERS: &str = "drivers: { random: {}, fs: { allow: { write: [../files] } } }\n";
const TENANT: &str = r#"resources:
  password: { type: random.password, config: { length: 24 } }
  file:
    type: fs.file
    protected: true
    config: { path: ../files/tenant, content: "${password.result}" }
"#;
const STAYS: &str = "resources: { stays: { type: random.uuid } }\n";
const NESTS: &str = "stacks: { tenant: { source: ./tenant } }\n";

/// Where one stack keeps its state, and with which key. Both may be empty, for the defaults.
#[derive(Clone, Default)]
pub(crate) struct Place {
    pub state: String,
    pub key: String,
}

/// The stack `shop` has applied a nested stack `tenant`. The files already say that it is to be the
/// root stack `other`, so an apply of either would do harm.
pub(crate) struct Pair {
    pub project: Project,
    places: [Place; 2],
    pub password: String,
}

impl Pair {
    pub(crate) fn new(places: [Place; 2]) -> Self {
        let project = Project::new(&format!("name: shop\n{DRIVERS}{STAYS}{NESTS}"));
        project.write("tenant/caisson.yaml", TENANT);
        let other = format!("name: other\n{DRIVERS}{TENANT}");
        project.write("../other/caisson.yaml", other);
        let mut pair = Self {
            project,
            places,
            password: String::new(),
        };
        pair.here("apply --yes").ok();
        pair.password = pair.project.read("../files/tenant");
        pair.project.edit("caisson.yaml", NESTS, "");
        pair
    }

    pub(crate) fn here(&self, arguments: &str) -> Run {
        self.command(0, arguments).output().unwrap().into()
    }

    pub(crate) fn there(&self, arguments: &str) -> Run {
        self.command(1, arguments).output().unwrap().into()
    }

    fn command(&self, side: usize, arguments: &str) -> std::process::Command {
        let (own, other) = (&self.places[side], &self.places[1 - side]);
        let mut command = self.project.command(arguments);
        if arguments.contains("--into ") {
            command.arg(format!("--into-state={}", other.state));
        }
        command
            .current_dir(self.folder(side))
            .env("CAISSON_STATE", &own.state)
            .env("CAISSON_KEY", &own.key)
            .env("CAISSON_INTO_KEY", &other.key);
        command
    }

    fn folder(&self, side: usize) -> PathBuf {
        self.project.path([".", THERE][side])
    }

    pub(crate) fn store(&self, side: usize) -> Store {
        let mut options = caisson_state::Options::new(self.folder(side), ["shop", "other"][side]);
        options.location = Some(self.places[side].state.clone());
        options.key = Some(self.places[side].key.clone());
        options.aws_variables = Some(self.variables());
        Store::open(options).unwrap()
    }

    /// Returns the variables that the project's commands get.
    fn variables(&self) -> BTreeMap<String, String> {
        let mut variables = BTreeMap::new();
        for (name, value) in self.project.command("").get_envs() {
            let value = value.unwrap_or_default().display().to_string();
            variables.insert(name.display().to_string(), value);
        }
        variables
    }

    /// Returns how many of the tenant's two records a stack has, and whether it is marked.
    fn holding(&self, side: usize) -> (usize, bool) {
        let (state, mark) = self.store(side).read_state_with_transfer().unwrap();
        (state.records.len() - [1, 0][side], mark.is_some())
    }

    /// Runs the calling test again as a process that makes this many commits of the move, or of
    /// its undoing, and then sends itself SIGKILL. That test must start with [`serve_as_worker`].
    pub(crate) fn kill_after(&self, commits: usize, undo: bool) {
        let [own, other] = &self.places;
        let settings = [&own.state, &own.key, &other.state, &other.key];
        let assignment = json!([self.project.root(), settings, commits, undo]);
        let test = thread::current().name().unwrap().to_owned();
        let mut worker = self
            .project
            .program(env::current_exe().unwrap().to_str().unwrap());
        worker.args(["--exact", &test, "--nocapture"]);
        let output = worker.env(ASSIGNMENT, assignment.to_string()).output();
        let output = output.unwrap();
        assert_eq!(output.status.signal(), Some(9), "{output:?}");
    }

    /// Checks that no record is lost, and that no command can act on one that both stacks have.
    #[track_caller]
    fn assert_is_safe(&self) {
        let sides = [self.holding(0), self.holding(1)];
        let is_safe = matches!(
            sides,
            [(2, _), (0, false)]
                | [(2, true), (2, true)]
                | [(0, true), (2, _)]
                | [(0, _), (2, false)]
        );
        assert!(is_safe, "{sides:?}");
    }

    /// Checks that each marked stack refuses every command that could do harm, and says why.
    #[track_caller]
    fn assert_marked_stacks_refuse(&self) {
        for side in [0, 1].into_iter().filter(|side| self.holding(*side).1) {
            for arguments in [
                "plan",
                "apply --yes",
                "destroy --yes --allow-replace=file,tenant/file",
                "drift",
                "lock",
                "state forget tenant password",
                "state export",
            ] {
                let run = Run::from(self.command(side, arguments).output().unwrap());
                run.exits(1).says("was cut short. To finish it");
            }
        }
        assert_eq!(self.project.read("../files/tenant"), self.password);
    }

    #[track_caller]
    pub(crate) fn assert_is_moved(&self) {
        assert_eq!([self.holding(0), self.holding(1)], [(0, false), (2, false)]);
        self.here("plan --detailed-exitcode").ok();
        self.there("plan --detailed-exitcode").ok();
        assert_eq!(self.project.read("../files/tenant"), self.password);
    }

    /// Kills the move after each of its commits, and its undoing too.
    pub(crate) fn check_every_commit(&self) {
        let expected = [
            [(2, false), (0, false)],
            [(2, true), (0, false)],
            [(2, true), (2, true)],
            [(0, true), (2, true)],
            [(0, true), (2, false)],
            [(0, false), (2, false)],
        ];
        for (commits, sides) in expected.into_iter().enumerate() {
            self.kill_after(commits, false);
            assert_eq!([self.holding(0), self.holding(1)], sides);
            self.assert_marked_stacks_refuse();
            if commits == 4 {
                self.there("apply --yes").ok();
            }
            if commits >= 3 {
                self.here(&format!("{MOVE} --undo")).exits(1).says("back");
            }
            self.here(MOVE).ok();
            self.assert_is_moved();
            self.there(MOVE_BACK).ok();
        }

        let before = self.store(0).read_state().unwrap().records;
        for commits in 0..=2 {
            self.kill_after(2, false);
            self.kill_after(commits, true);
            assert_eq!([self.holding(0), self.holding(1)], expected[2 - commits]);
            self.here(&format!("{MOVE} --undo")).ok();
            assert_eq!([self.holding(0), self.holding(1)], expected[0]);
            assert_eq!(self.store(0).read_state().unwrap().records, before);
        }
    }

    /// Kills the real binary as soon as it is seen to have made a commit, again and again. Wherever
    /// that strikes, the states must be safe, and the next run must get further.
    pub(crate) fn check_kills_of_the_binary(&self) {
        let serials = || {
            [0, 1].map(|side| {
                let (state, _) = self.store(side).read_state_with_transfer().unwrap();
                state.serial
            })
        };
        while self.holding(0) != (0, false) {
            let before = serials();
            let mut running = self.command(0, MOVE).spawn().unwrap();
            while serials() == before && running.try_wait().unwrap().is_none() {}
            running.kill().unwrap();
            let run = Run::from(running.wait_with_output().unwrap());
            assert!(matches!(run.code, None | Some(0)), "{run}");
            self.assert_is_safe();
        }
        self.here(MOVE).ok();
        self.assert_is_moved();
    }
}

/// If this process was started by [`Pair::kill_after`], does as that says, and never returns.
pub(crate) fn serve_as_worker() {
    let Ok(assignment) = env::var(ASSIGNMENT) else {
        return;
    };
    let (root, settings, commits, undo): (PathBuf, _, usize, bool) =
        serde_json::from_str(&assignment).unwrap();
    with_large_stack(|| {
        let (source, destination) = open_both(&root, settings);
        let mut request = MoveRequest::default();
        request.from = "tenant".parse().unwrap();
        request.undo = undo;
        request.command = MOVE.to_owned();
        let mut state_move = StateMove::prepare(&source, &destination, request).unwrap();
        for _ in 0..commits {
            assert!(state_move.advance().unwrap());
        }
        kill_process(getpid(), Signal::KILL).unwrap();
    })
    .unwrap();
    unreachable!("the process is dead");
}

fn open_both(root: &Path, settings: [String; 4]) -> (Workspace, Workspace) {
    let [state, key, other_state, other_key] = settings.map(Some);
    let mut options = Options::new(root);
    (options.state, options.key) = (state, key);
    options.cache = Cache::at(cache_folder());
    let source = Workspace::open(&Runtime::new(options).unwrap(), Overrides::default()).unwrap();
    let mut destination = Destination::new(root.join(THERE));
    (destination.state, destination.key) = (other_state, other_key);
    let destination = destination.open(&source).unwrap();
    (source, destination)
}
