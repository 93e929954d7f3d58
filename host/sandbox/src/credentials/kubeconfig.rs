//! Reads a kubeconfig as kubectl does: of several files, the first to define a name wins.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine as _};
use caisson_model::{Diagnostic, Value};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value as Json, json};

use super::plugin::{Plugin, expiry};
use super::{Credential, Endpoint, Entry, Proof, Surroundings, destination};
use crate::net::Trust;
use crate::text::quoted;

#[derive(Default, Deserialize)]
#[serde(rename_all = "kebab-case")]
struct File {
    current_context: Option<String>,
    contexts: Option<Vec<Named<Context>>>,
    clusters: Option<Vec<Named<Cluster>>>,
    users: Option<Vec<Named<User>>>,
    /// Where its relative paths start.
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

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Exec {
    api_version: String,
    command: String,
    args: Option<Vec<String>>,
    env: Option<Vec<Variable>>,
    provide_cluster_info: Option<bool>,
}

#[derive(Clone, Deserialize)]
struct Variable {
    name: String,
    value: String,
}

pub(super) fn read(entry: &Value, surroundings: Surroundings) -> Result<Credential, String> {
    let entry = Entry::new(entry, &["kubeconfig", "context", "allowExec"])?;
    let files = read_files(&entry, surroundings)?;
    let current = files.iter().find_map(|file| given(&file.current_context)).map(str::to_owned);
    let name = entry.text("context")?.or(current).ok_or("the kubeconfig has no current context; set `context`")?;
    let (context, _) = find(&files, "context", &name, |file| &file.contexts)?;
    let cluster_name = given(&context.cluster).unwrap_or_default();
    let (cluster, cluster_folder) = find(&files, "cluster", cluster_name, |file| &file.clusters)?;
    let user = given(&context.user).map(|user| find(&files, "user", user, |file| &file.users)).transpose()?;
    let (user, user_folder) = user.unwrap_or((User::default(), cluster_folder));
    refuse_unsupported(&cluster, &user)?;

    let server = given(&cluster.server).ok_or_else(|| format!("the cluster {} has no server", quoted(cluster_name)))?;
    let roots = material(&cluster.certificate_authority_data, &cluster.certificate_authority, cluster_folder)?;
    let proof = user.proof(user_folder, Trust::new(roots.as_deref())?)?;
    // A token or password in the file makes the plugin needless.
    let plugin = match user.exec.as_ref().filter(|_| proof.headers.is_empty()) {
        Some(exec) if entry.flag("allowExec")? => Some(exec.plugin(user_folder, server, roots.as_deref())),
        Some(exec) => {
            let (name, command) = (quoted(&name), quoted(&exec.command));
            return Err(format!("the context {name} logs in by running {command}; to allow it, add `allowExec: true`"));
        }
        None => None,
    };
    let proxy =
        given(&cluster.proxy_url).map(reqwest::Proxy::all).transpose().map_err(|_| "`proxy-url` is not a URL")?;
    let namespace = given(&context.namespace).map(|namespace| ("namespace".into(), namespace.into()));
    let settings = [("context".into(), name)].into_iter().chain(namespace).collect();
    Ok(Credential {
        destinations: vec![destination(server)?],
        endpoint: Endpoint { kind: "kubeconfig", url: server.trim_end_matches('/').into(), settings },
        proxy,
        proof,
        plugin,
    })
}

fn read_files(entry: &Entry, surroundings: Surroundings) -> Result<Vec<File>, String> {
    let paths: Vec<PathBuf> = match (entry.flag("kubeconfig"), surroundings.variable("KUBECONFIG")) {
        (Ok(true), Some(list)) => std::env::split_paths(&list).filter(|path| path != Path::new("")).collect(),
        (Ok(true), None) => surroundings.home(".kube/config").into_iter().collect(),
        (Ok(false), _) => return Err("`kubeconfig` is a path, or `true` for the usual file".into()),
        (Err(_), _) => entry.text("kubeconfig")?.iter().map(|path| surroundings.path(path)).collect(),
    };
    let files: Vec<_> = paths.iter().filter_map(|path| read_file(path).transpose()).collect::<Result<_, _>>()?;
    if files.is_empty() {
        let places: Vec<_> = paths.iter().map(|path| shown(path)).collect();
        return Err(format!(
            "there is no kubeconfig at {}",
            if paths.is_empty() { "`KUBECONFIG`".into() } else { places.join(" or ") }
        ));
    }
    Ok(files)
}

/// A value with a line break is the kubeconfig itself, given in place of its path.
fn shown(path: &Path) -> String {
    let path = path.to_string_lossy();
    if path.contains('\n') { "the given path, which holds a line break".into() } else { quoted(&path) }
}

fn read_file(path: &Path) -> Result<Option<File>, String> {
    let text = match std::fs::read_to_string(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        read => read.map_err(|error| format!("cannot read {}: {error}", shown(path)))?,
    };
    // The parser's own message quotes the file, which holds secrets.
    let file: Option<File> = serde_saphyr::from_str(&text).map_err(|error| {
        let line = error.location().map(|place| format!(" (see line {})", place.line()));
        format!("{} is not a valid kubeconfig{}", shown(path), line.unwrap_or_default())
    })?;
    Ok(Some(File { folder: path.parent().unwrap_or(path).to_owned(), ..file.unwrap_or_default() }))
}

fn find<'a, T: Clone + Default + 'a>(
    files: &'a [File],
    kind: &str,
    name: &str,
    list: impl Fn(&File) -> &Option<Vec<Named<T>>>,
) -> Result<(T, &'a Path), String> {
    let all = || files.iter().flat_map(|file| list(file).iter().flatten().map(move |named| (named, file)));
    let (named, file) = all().find(|(named, _)| named.name == name).ok_or_else(|| {
        let missing = Diagnostic::error(format!("the kubeconfig has no {kind} {}", quoted(name)));
        missing.suggest(name, all().map(|(named, _)| named.name.as_str())).to_string()
    })?;
    Ok((named.item.clone().unwrap_or_default(), &file.folder))
}

/// Ignoring any of these would connect as someone else, or fail with no hint of why.
fn refuse_unsupported(cluster: &Cluster, user: &User) -> Result<(), String> {
    let keys = [
        ("insecure-skip-tls-verify", cluster.insecure_skip_tls_verify == Some(true), "give `certificate-authority`"),
        ("tls-server-name", given(&cluster.tls_server_name).is_some(), "use that name in `server`"),
        ("auth-provider", user.auth_provider.is_some(), "use an `exec` plugin"),
        ("as", given(&user.impersonate).is_some(), "use that user's own login"),
    ];
    match keys.into_iter().find(|(_, used, _)| *used) {
        Some((key, _, fix)) => Err(format!("the kubeconfig's `{key}` is not supported; {fix} instead")),
        None => Ok(()),
    }
}

fn given(field: &Option<String>) -> Option<&str> {
    field.as_deref().filter(|text| !text.is_empty())
}

/// Data in the file itself wins over the path beside it.
fn material(data: &Option<String>, path: &Option<String>, folder: &Path) -> Result<Option<Vec<u8>>, String> {
    match (given(data), given(path).map(|path| folder.join(path))) {
        (Some(data), _) => {
            let decoded = BASE64_STANDARD.decode(data.split_whitespace().collect::<String>());
            decoded.map(Some).map_err(|_| "a `-data` key of the kubeconfig is not base64".into())
        }
        (None, Some(path)) => {
            std::fs::read(&path).map(Some).map_err(|error| format!("cannot read {}: {error}", shown(&path)))
        }
        (None, None) => Ok(None),
    }
}

impl User {
    fn proof(&self, folder: &Path, trust: Trust) -> Result<Proof, String> {
        let certificate = material(&self.client_certificate_data, &self.client_certificate, folder)?;
        let key = material(&self.client_key_data, &self.client_key, folder)?;
        let mut proof =
            Proof { trust: trust.with_identity(certificate.as_deref(), key.as_deref())?, ..Proof::default() };
        let from_file =
            material(&None, &self.token_file, folder)?.map(|token| String::from_utf8_lossy(&token).into_owned());
        if let Some(token) = from_file.as_deref().or(given(&self.token)) {
            proof.set_header("authorization", &format!("Bearer {token}"))?;
        } else if let Some(username) = given(&self.username) {
            proof.set_basic(username, given(&self.password).unwrap_or_default())?;
        }
        Ok(proof)
    }
}

impl Exec {
    fn plugin(&self, folder: &Path, server: &str, roots: Option<&[u8]>) -> Plugin {
        let mut question =
            json!({ "apiVersion": self.api_version, "kind": "ExecCredential", "spec": { "interactive": false } });
        if self.provide_cluster_info == Some(true) {
            let roots = roots.map(|roots| BASE64_STANDARD.encode(roots));
            question["spec"]["cluster"] = json!({ "server": server, "certificate-authority-data": roots });
        }
        let variables = self.env.iter().flatten().map(|variable| (variable.name.clone(), variable.value.clone()));
        Plugin {
            program: if self.command.contains('/') { folder.join(&self.command) } else { self.command.clone().into() },
            arguments: self.args.clone().unwrap_or_default(),
            variables: variables.chain([("KUBERNETES_EXEC_INFO".into(), question.to_string())]).collect(),
            finish: Box::new(|answer, proof| with_status(&answer["status"], proof)),
        }
    }
}

fn with_status(status: &Json, mut proof: Proof) -> Result<Proof, String> {
    let field = |key: &str| status[key].as_str().filter(|text| !text.is_empty());
    let (certificate, key) = (field("clientCertificateData"), field("clientKeyData"));
    match field("token") {
        Some(token) => proof.set_header("authorization", &format!("Bearer {token}"))?,
        None if certificate.is_none() => return Err("its `status` has no token or certificate".into()),
        None => {}
    }
    let trust = proof.trust.with_identity(certificate.map(str::as_bytes), key.map(str::as_bytes))?;
    Ok(Proof { trust, expires: expiry(&status["expirationTimestamp"])?, ..proof })
}
