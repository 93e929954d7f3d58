//! Reads a kubeconfig as kubectl does: of several files, the first to define a name wins.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine as _};
use caisson_model::{Diagnostic, Value};
use caisson_system::files;
use reqwest::Proxy;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value as Json, json};
use url::Url;

use super::authentication::Authentication;
use super::credential::{Credential, Endpoint, Renewal, destination};
use super::entry::Entry;
use super::kubeconfig_exec::Exec;
use super::settings_file::{self, YamlMistake};
use crate::host_environment::HostEnvironment;
use crate::net::Route;
use crate::net::server_alias::ServerAlias;
use crate::net::tls::Trust;
use crate::text::quoted;

/// The name of the cluster's extension that is passed on to an `exec` program.
const EXEC_EXTENSION: &str = "client.authentication.k8s.io/exec";

#[derive(Default, Deserialize)]
#[serde(rename_all = "kebab-case")]
struct File {
    current_context: Option<String>,
    contexts: Option<Vec<Named<Context>>>,
    clusters: Option<Vec<Named<Cluster>>>,
    users: Option<Vec<Named<User>>>,
    /// The file's relative paths start here.
    #[serde(skip)]
    folder: PathBuf,
}

#[derive(Deserialize)]
struct Named<T> {
    name: String,
    #[serde(alias = "context", alias = "cluster", alias = "user")]
    item: Option<T>,
}

#[derive(Clone, Default, Deserialize)]
struct Context {
    cluster: Option<String>,
    user: Option<String>,
    namespace: Option<String>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Cluster {
    server: Option<String>,
    certificate_authority: Option<String>,
    certificate_authority_data: Option<String>,
    proxy_url: Option<String>,
    insecure_skip_tls_verify: Option<bool>,
    tls_server_name: Option<String>,
    extensions: Option<Vec<Extension>>,
}

#[derive(Clone, Deserialize)]
struct Extension {
    name: Option<String>,
    extension: Option<Json>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(rename_all = "kebab-case")]
struct User {
    token: Option<String>,
    #[serde(rename = "tokenFile")]
    token_file: Option<String>,
    username: Option<String>,
    password: Option<String>,
    client_certificate: Option<String>,
    client_certificate_data: Option<String>,
    client_key: Option<String>,
    client_key_data: Option<String>,
    exec: Option<Exec>,
    auth_provider: Option<IgnoredAny>,
    #[serde(rename = "as")]
    impersonate: Option<String>,
}

pub(super) fn read(entry: &Value, environment: HostEnvironment) -> Result<Credential, String> {
    let entry = Entry::new(entry, &["kubeconfig", "context", "allowExec"])?;
    let files = read_files(&entry, environment)?;
    let name = context_name(&entry, &files)?;
    let (context, _) = find(&files, "context", &name, |file| &file.contexts)?;
    let cluster_name = given(&context.cluster).unwrap_or_default();
    let (cluster, cluster_folder) = find(&files, "cluster", cluster_name, |file| &file.clusters)?;
    let (user, user_folder) = match given(&context.user) {
        Some(user_name) => find(&files, "user", user_name, |file| &file.users)?,
        None => (User::default(), cluster_folder),
    };
    refuse_unsupported(&cluster, &user)?;

    let server = given(&cluster.server)
        .ok_or_else(|| format!("the cluster {} has no server", quoted(cluster_name)))?;
    let roots = pem_of(
        &cluster.certificate_authority_data,
        &cluster.certificate_authority,
        cluster_folder,
    )?;
    let authentication = user.authentication(user_folder, Trust::new(roots.as_deref())?)?;
    let mut renewal = None;
    if let Some(path) = given(&user.token_file) {
        renewal = Some(Renewal::TokenFile(user_folder.join(path)));
    } else if let Some(exec) = &user.exec
        // A token or password in the file makes the program needless.
        && authentication.headers.is_empty()
    {
        require_allow_exec(&entry, &name, exec)?;
        let plugin = exec.plugin(user_folder, cluster.for_exec(roots.as_deref()))?;
        renewal = Some(Renewal::Plugin(plugin));
    }
    let mut settings = vec![("context".into(), name)];
    if let Some(namespace) = given(&context.namespace) {
        settings.push(("namespace".into(), namespace.into()));
    }
    Ok(Credential {
        destinations: vec![destination(server)?],
        endpoint: Endpoint {
            kind: "kubeconfig",
            url: server.trim_end_matches('/').into(),
            settings,
        },
        serves_other_regions: false,
        route: cluster.route(server)?,
        authentication,
        renewal,
    })
}

fn context_name(entry: &Entry, files: &[File]) -> Result<String, String> {
    if let Some(name) = entry.text("context")? {
        return Ok(name);
    }
    match files.iter().find_map(|file| given(&file.current_context)) {
        Some(current) => Ok(current.to_owned()),
        None => Err("the kubeconfig has no current context; set `context`".into()),
    }
}

fn require_allow_exec(entry: &Entry, context_name: &str, exec: &Exec) -> Result<(), String> {
    if entry.flag("allowExec")? {
        return Ok(());
    }
    Err(format!(
        "the context {} logs in by running {}; to allow it, add `allowExec: true`",
        quoted(context_name),
        quoted(&exec.command)
    ))
}

fn read_files(entry: &Entry, environment: HostEnvironment) -> Result<Vec<File>, String> {
    let paths = match entry.flag("kubeconfig") {
        Ok(true) => usual_paths(environment),
        Ok(false) => return Err("`kubeconfig` is a path, or `true` for the usual file".into()),
        Err(_) => vec![environment.path(&entry.text("kubeconfig")?.unwrap_or_default())],
    };
    if paths.is_empty() {
        return Err("there is no kubeconfig at `KUBECONFIG`".into());
    }
    let mut files = Vec::new();
    for path in &paths {
        files.extend(read_file(path)?);
    }
    if files.is_empty() {
        let places: Vec<_> = paths.iter().map(|path| shown(path)).collect();
        return Err(format!("there is no kubeconfig at {}", places.join(" or ")));
    }
    Ok(files)
}

fn usual_paths(environment: HostEnvironment) -> Vec<PathBuf> {
    let Some(list) = environment.variable("KUBECONFIG") else {
        return Vec::from_iter(environment.home(".kube/config"));
    };
    let paths = std::env::split_paths(&list);
    paths.filter(|path| path != Path::new("")).collect()
}

/// Quotes a path for a message. One with a line break is probably the kubeconfig itself, given in
/// place of its path, and so is not shown.
fn shown(path: &Path) -> String {
    let path = path.to_string_lossy();
    if path.contains('\n') {
        "the given path, which holds a line break".into()
    } else {
        quoted(&path)
    }
}

fn read_file(path: &Path) -> Result<Option<File>, String> {
    let text = match files::read_text(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        read => read.map_err(|error| format!("cannot read {}: {error}", shown(path)))?,
    };
    let file: File =
        settings_file::parse_yaml(&text).map_err(|YamlMistake { line, problem }| {
            let place = line
                .map(|line| format!(" (see line {line})"))
                .unwrap_or_default();
            format!(
                "{} is not a valid kubeconfig{place}: {problem}",
                shown(path)
            )
        })?;
    Ok(Some(File {
        folder: path.parent().unwrap_or(path).to_owned(),
        ..file
    }))
}

pub(super) fn read_token(path: &Path) -> Result<String, String> {
    files::read_text(path).map_err(|error| format!("cannot read {}: {error}", shown(path)))
}

/// Returns the first context, cluster or user of this name, and the folder of the file that has it.
fn find<'a, T: Clone + Default + 'a>(
    files: &'a [File],
    kind: &str,
    name: &str,
    list: impl Fn(&File) -> &Option<Vec<Named<T>>>,
) -> Result<(T, &'a Path), String> {
    let all = || {
        files
            .iter()
            .flat_map(|file| list(file).iter().flatten().map(move |named| (named, file)))
    };
    let (named, file) = all().find(|(named, _)| named.name == name).ok_or_else(|| {
        let missing = Diagnostic::error(format!("the kubeconfig has no {kind} {}", quoted(name)));
        missing
            .suggest(name, all().map(|(named, _)| named.name.as_str()))
            .to_string()
    })?;
    Ok((named.item.clone().unwrap_or_default(), &file.folder))
}

/// Ignoring any of these would connect as someone else, or fail with no hint of why.
fn refuse_unsupported(cluster: &Cluster, user: &User) -> Result<(), String> {
    let (key, fix) = if cluster.insecure_skip_tls_verify == Some(true) {
        ("insecure-skip-tls-verify", "give `certificate-authority`")
    } else if user.auth_provider.is_some() {
        ("auth-provider", "use an `exec` plugin")
    } else if given(&user.impersonate).is_some() {
        ("as", "use that user's own login")
    } else {
        return Ok(());
    };
    Err(format!(
        "the kubeconfig's `{key}` is not supported; {fix} instead"
    ))
}

/// An empty field counts as absent.
fn given(field: &Option<String>) -> Option<&str> {
    field.as_deref().filter(|text| !text.is_empty())
}

/// Data in the file itself wins over the path beside it.
fn pem_of(
    data: &Option<String>,
    path: &Option<String>,
    folder: &Path,
) -> Result<Option<Vec<u8>>, String> {
    match (given(data), given(path).map(|path| folder.join(path))) {
        (Some(data), _) => {
            let decoded = BASE64_STANDARD.decode(data.split_whitespace().collect::<String>());
            decoded
                .map(Some)
                .map_err(|_| "a `-data` key of the kubeconfig is not base64".into())
        }
        (None, Some(path)) => files::read_pem(&path)
            .map(Some)
            .map_err(|error| format!("cannot read {}: {error}", shown(&path))),
        (None, None) => Ok(None),
    }
}

impl User {
    fn authentication(&self, folder: &Path, trust: Trust) -> Result<Authentication, String> {
        let certificate = pem_of(
            &self.client_certificate_data,
            &self.client_certificate,
            folder,
        )?;
        let key = pem_of(&self.client_key_data, &self.client_key, folder)?;
        let mut authentication = Authentication {
            trust: trust.with_identity(certificate.as_deref(), key.as_deref())?,
            ..Authentication::default()
        };
        if let Some(path) = given(&self.token_file) {
            authentication.set_bearer(&read_token(&folder.join(path))?)?;
        } else if let Some(token) = given(&self.token) {
            authentication.set_bearer(token)?;
        } else if let Some(username) = given(&self.username) {
            authentication.set_basic(username, given(&self.password).unwrap_or_default())?;
        }
        Ok(authentication)
    }
}

impl Cluster {
    fn route(&self, server: &str) -> Result<Route, String> {
        let mut route = Route {
            proxy: given(&self.proxy_url).map(proxy).transpose()?,
            alias: None,
        };
        if let Some(name) = given(&self.tls_server_name) {
            let alias = Url::parse(server)
                .ok()
                .and_then(|server| ServerAlias::new(&server, name));
            route.alias = Some(alias.ok_or_else(|| {
                format!(
                    "the kubeconfig's `tls-server-name` is {}; give a host name, with no port",
                    quoted(name)
                )
            })?);
        }
        Ok(route)
    }

    /// Describes the cluster in the form that an `exec` program expects.
    fn for_exec(&self, roots: Option<&[u8]>) -> Json {
        let extension = self
            .extensions
            .iter()
            .flatten()
            .find(|extension| given(&extension.name) == Some(EXEC_EXTENSION));
        let mut cluster = json!({
            "server": self.server,
            "certificate-authority-data": roots.map(|roots| BASE64_STANDARD.encode(roots)),
            "tls-server-name": given(&self.tls_server_name),
            "proxy-url": given(&self.proxy_url),
            "config": extension.and_then(|extension| extension.extension.as_ref()),
        });
        if let Some(fields) = cluster.as_object_mut() {
            fields.retain(|_, value| !value.is_null());
        }
        cluster
    }
}

/// The error does not show the URL, which may hold a password.
fn proxy(url: &str) -> Result<Proxy, String> {
    const ADVICE: &str = "the kubeconfig's `proxy-url` must be a URL that starts with \
        `http://`, `https://` or `socks5://`";
    let (scheme, rest) = url.split_once("://").unwrap_or(("http", url));
    let scheme = match scheme.to_ascii_lowercase().as_str() {
        "http" => "http",
        "https" => "https",
        // kubectl leaves it to the proxy to look up the server's name, which often exists only on
        // that side.
        "socks5" | "socks5h" => "socks5h",
        // The HTTP client would ignore any other, and connect directly.
        _ => return Err(ADVICE.into()),
    };
    Proxy::all(format!("{scheme}://{rest}")).map_err(|_| ADVICE.into())
}
