//! Remote modules, from git repositories on the disk and from loopback servers. The service tests
//! have a real registry.

mod archives;
mod charts;
mod confinement;
mod git;
mod pushing;

use std::fs;
use std::path::PathBuf;

use caisson_tests::listener::Listener;

use crate::project::{Project, cache_folder};

/// A module that writes one file, with text from a file of its own.
const MODULE: &str = "resources:
  note:
    type: fs.file
    config: { path: 'out/${values.name}', content: '${file(\"note.txt\")}' }
outputs: { text: '${note.content}' }
";

/// A root stack with a cache of packages to itself. It shares the other tests' compiled drivers.
fn project_using(source: &str) -> Project {
    let mut project = Project::new(&format!(
        "name: shop
drivers: {{ fs: {{ allow: {{ write: [out] }} }} }}
stacks:
  web:
    source: '{source}'
    drivers: {{ fs: fs }}
    values: {{ name: web }}
"
    ));
    let (cache, compiled) = (project.path("../cache"), cache_folder().join("code"));
    fs::create_dir_all(&compiled).unwrap();
    fs::create_dir(&cache).unwrap();
    std::os::unix::fs::symlink(compiled, cache.join("code")).unwrap();
    project.set("CAISSON_CACHE_DIR", cache);
    project
}

fn cached_packages(project: &Project) -> Vec<PathBuf> {
    let mut names = project.files("../cache/packages");
    names.retain(|name| name.ends_with(".tar"));
    let path = |name| project.path(&format!("../cache/packages/{name}"));
    names.into_iter().map(path).collect()
}

fn clear_cache(project: &Project) {
    fs::remove_dir_all(project.path("../cache/packages")).unwrap();
}

/// A git repository with the module in `web`, whose one commit has the tag `v1`.
struct Repository(Project);

impl Repository {
    fn new() -> Self {
        let repository = Self(Project::empty());
        repository.0.write("web/caisson.yaml", MODULE);
        repository.0.write("web/note.txt", "one\n");
        repository.git("init -q -b main");
        repository.release();
        repository
    }

    fn git(&self, arguments: &str) -> String {
        let script = format!("git -c user.name=test -c user.email=test@a.test {arguments}");
        self.0.shell(&script).ok().stdout.trim().to_owned()
    }

    /// Commits the files as they are, moves `v1` there, and returns the commit's id.
    fn release(&self) -> String {
        self.git("add -A");
        self.git("commit -q --allow-empty -m change");
        self.git("tag -f -a -m release v1");
        self.git("rev-parse HEAD")
    }

    fn url(&self) -> String {
        format!("git::file://{}", self.0.root().display())
    }

    fn source(&self) -> String {
        format!("{}//web?ref=v1", self.url())
    }

    /// Serves the last commit as a forge would, inside one folder, and returns the URL.
    fn serve(&self, server: &Listener, path: &str) -> String {
        self.git("archive --prefix=web-1/ -o ../web.tar.gz HEAD:web");
        server.serve(path, fs::read(self.0.path("../web.tar.gz")).unwrap());
        format!("{}{path}", server.url)
    }
}
