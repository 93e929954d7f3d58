//! Reads one profile from `~/.aws/config` and `~/.aws/credentials`.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use aws_credential_types::Credentials as Keys;
use caisson_model::Diagnostic;
use ini::{Ini, ParseOption};
use serde_json::Value as Json;

use super::signer::{Signer, keys};
use crate::credentials::authentication::Authentication;
use crate::credentials::plugin::{Invocation, Plugin, expiry, has_terminal};
use crate::credentials::settings_file;
use crate::host_environment::HostEnvironment;
use crate::text::quoted;

const EXPORT_HINT: &str = "run `eval \"$(aws configure export-credentials --format env)\"` first";

struct SettingsFile {
    /// This variable gives the file another path.
    variable: &'static str,
    usual_path: &'static str,
    /// This stands before a profile's name in a section's title, unless the name is `default`.
    title_prefix: &'static str,
}

/// Where both files give a setting, the later one wins.
const FILES: [SettingsFile; 2] = [
    SettingsFile {
        variable: "AWS_CONFIG_FILE",
        usual_path: ".aws/config",
        title_prefix: "profile ",
    },
    SettingsFile {
        variable: "AWS_SHARED_CREDENTIALS_FILE",
        usual_path: ".aws/credentials",
        title_prefix: "",
    },
];

pub(super) struct Profile {
    name: String,
    settings: HashMap<String, String>,
}

impl Profile {
    /// A profile that was chosen by name must exist. The default one need not.
    pub(super) fn read(
        chosen: Option<String>,
        environment: HostEnvironment,
    ) -> Result<Self, String> {
        let wanted = chosen.as_deref().unwrap_or("default");
        let mut settings = HashMap::new();
        let mut names = BTreeSet::new();
        for file in FILES {
            let path = environment.named_or_usual_path(file.variable, file.usual_path);
            let Some(path) = path.filter(|path| path.exists()) else {
                continue;
            };
            for (title, section) in &read_file(&path)? {
                let Some(name) = title.and_then(|title| file.profile_name(title)) else {
                    continue;
                };
                names.insert(name.to_owned());
                if name == wanted {
                    for (key, value) in section {
                        settings.insert(key.to_lowercase(), value.to_owned());
                    }
                }
            }
        }
        if chosen.is_some() && !names.contains(wanted) {
            let missing = Diagnostic::error(format!("there is no AWS profile {}", quoted(wanted)));
            let names = names.iter().map(String::as_str);
            return Err(missing.suggest(wanted, names).to_string());
        }
        Ok(Self {
            name: wanted.to_owned(),
            settings,
        })
    }

    /// An empty setting counts as unset.
    pub(super) fn get(&self, key: &str) -> Option<String> {
        let value = self.settings.get(key);
        value.filter(|value| !value.is_empty()).cloned()
    }

    pub(super) fn keys(&self) -> Result<Option<Keys>, String> {
        // Keys beside `role_arn` are not the identity that the profile means.
        for key in ["role_arn", "sso_session", "sso_start_url"] {
            if self.get(key).is_some() {
                let name = quoted(&self.name);
                return Err(format!(
                    "the AWS profile {name} uses `{key}`, which is not supported; {EXPORT_HINT}"
                ));
            }
        }
        keys(
            self.get("aws_access_key_id"),
            self.get("aws_secret_access_key"),
            self.get("aws_session_token"),
        )
    }

    /// Returns the profile's `credential_process`, which is the last place to get keys from.
    pub(super) fn plugin(&self, may_run: bool, region: String) -> Result<Plugin, String> {
        let name = quoted(&self.name);
        let words = self
            .get("credential_process")
            .and_then(|line| shlex::split(&line))
            .unwrap_or_default();
        let Some((program, arguments)) = words.split_first() else {
            return Err(format!(
                "no AWS keys are in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or in the \
                 profile {name}"
            ));
        };
        if !may_run {
            return Err(format!(
                "the AWS profile {name} logs in by running {}; to allow it, add `allowExec: true`",
                quoted(program)
            ));
        }
        let invocation = Invocation {
            program: program.into(),
            arguments: arguments.to_vec(),
            variables: Vec::new(),
            is_interactive: has_terminal(),
        };
        Ok(Plugin {
            invocation,
            install_hint: None,
            finish: Box::new(move |answer, authentication| {
                with_keys(answer, &region, authentication)
            }),
        })
    }
}

/// Completes the authentication from what a `credential_process` printed.
fn with_keys(
    answer: &Json,
    region: &str,
    mut authentication: Authentication,
) -> Result<Authentication, String> {
    let field = |key: &str| answer[key].as_str().map(str::to_owned);
    let keys = keys(
        field("AccessKeyId"),
        field("SecretAccessKey"),
        field("SessionToken"),
    )?;
    authentication.signer = Some(Signer::new(
        keys.ok_or("it has no keys")?,
        region.to_owned(),
    ));
    authentication.expires = expiry(&answer["Expiration"])?;
    Ok(authentication)
}

impl SettingsFile {
    /// Returns the profile that a section with this title describes, if it describes one.
    fn profile_name<'t>(&self, title: &'t str) -> Option<&'t str> {
        match title.trim() {
            "default" => Some("default"),
            title => title.strip_prefix(self.title_prefix).map(str::trim),
        }
    }
}

fn read_file(path: &Path) -> Result<Ini, String> {
    let shown = quoted(&path.to_string_lossy());
    let text =
        settings_file::read_text(path).map_err(|error| format!("cannot read {shown}: {error}"))?;
    parse(&text).map_err(|line| {
        format!(
            "{shown} is not valid at line {line}; each line is a `[profile]`, a `key = value` or \
             a comment"
        )
    })
}

/// The error is the number of the line at fault.
fn parse(text: &str) -> Result<Ini, usize> {
    let mut lines = Vec::new();
    let mut is_in_service_settings = false;
    for (number, line) in (1..).zip(text.lines()) {
        // Lines indented under a key with no value are one service's own settings, and are left
        // out.
        if is_in_service_settings && (line.starts_with([' ', '\t']) || line.is_empty()) {
            lines.push("");
            continue;
        }
        let is_indented = line.starts_with([' ', '\t']);
        let line = line.trim();
        is_in_service_settings = line.ends_with('=') && line.matches('=').count() == 1;
        // The parser would join a line that it cannot read to the next one, and so lose that one's
        // key.
        if line.is_empty() || line.starts_with(['#', ';']) {
            lines.push("");
        } else if line.starts_with('[') && !line.contains(']') {
            return Err(number);
        } else if line.contains(['=', ':']) || line.starts_with('[') {
            lines.push(line);
        } else if is_indented {
            // It continues the value above, which no setting that is read here does.
            lines.push("");
        } else {
            return Err(number);
        }
    }
    let options = ParseOption {
        enabled_quote: false,
        enabled_escape: false,
        ..ParseOption::default()
    };
    Ini::load_from_str_opt(&lines.join("\n"), options).map_err(|error| error.line)
}
