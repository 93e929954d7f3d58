//! The profiles in `~/.aws/config` and `~/.aws/credentials`.

use std::collections::BTreeMap;

use caisson_model::Diagnostic;
use caisson_system::files::read_text;
use caisson_system::text::quoted;

use crate::environment::Environment;
use crate::error::Error;
use crate::ini::{self, Section};
use crate::settings::Settings;

const KEY_PAIR: [&str; 2] = ["aws_access_key_id", "aws_secret_access_key"];
const TOKENS: [&str; 2] = ["aws_session_token", "aws_security_token"];
/// Each of these starts a login that is not a pair of keys.
const OTHER_LOGINS: [&str; 6] = [
    "role_arn",
    "web_identity_token_file",
    "sso_account_id",
    "sso_role_name",
    "login_session",
    "credential_process",
];

#[derive(Default)]
pub(crate) struct Profiles {
    profiles: BTreeMap<String, Profile>,
    pub(crate) sso_sessions: BTreeMap<String, Section>,
    pub(crate) services: BTreeMap<String, Section>,
}

/// The two files are kept apart, because keys count at different points of the order in each.
#[derive(Clone, Default)]
pub(crate) struct Profile {
    pub(crate) name: String,
    pub(crate) in_config_file: Section,
    pub(crate) in_credentials_file: Section,
}

impl Profiles {
    pub(crate) fn read(environment: Environment) -> Result<Self, Error> {
        let read = |variable: &str, usual: &str| {
            let path = environment.get(variable);
            read_sections(path.as_deref().unwrap_or(usual), environment)
        };
        let mut all = Self::default();
        for (title, section) in read("AWS_CONFIG_FILE", "~/.aws/config")? {
            let words = shlex::split(&title).unwrap_or_default();
            let words: Vec<_> = words.iter().map(String::as_str).collect();
            // A name also counts as it is written, with any spaces, quotes and backslashes.
            if let Some(name) = title.strip_prefix("profile ") {
                all.entry(name.trim()).add_from_config_file(&section);
            }
            match words[..] {
                [name @ "default"] | ["profile", name] => {
                    all.entry(name).add_from_config_file(&section);
                }
                ["sso-session", name] => drop(all.sso_sessions.insert(name.into(), section)),
                ["services", name] => drop(all.services.insert(name.into(), section)),
                _ => {}
            }
        }
        for (title, section) in read("AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials")? {
            all.entry(&title).in_credentials_file = section;
        }
        for profile in all.profiles.values_mut() {
            profile.drop_blanks_beside_a_login();
        }
        Ok(all)
    }

    fn entry(&mut self, name: &str) -> &mut Profile {
        let profile = self.profiles.entry(name.to_owned()).or_default();
        name.clone_into(&mut profile.name);
        profile
    }

    /// Returns the profile that the stack or a variable names, which must exist, or else the
    /// default one, which need not.
    pub(crate) fn chosen(
        &self,
        settings: &Settings,
        environment: Environment,
    ) -> Result<Profile, Error> {
        if let Some(name) = &settings.profile {
            return self.named(name, "").cloned();
        }
        // This is the order of version 2 of the AWS CLI. botocore has the opposite one.
        if let Some(name) = environment.get("AWS_PROFILE") {
            return self.named(&name, ", which AWS_PROFILE names").cloned();
        }
        if let Some(name) = environment.get("AWS_DEFAULT_PROFILE") {
            // Caisson 0.1.0 ignored this variable, so a stale one must not stop keys that outrank it.
            let has_keys =
                settings.keys.is_some() || environment.get("AWS_ACCESS_KEY_ID").is_some();
            if self.profiles.contains_key(&name) || !has_keys {
                return self
                    .named(&name, ", which AWS_DEFAULT_PROFILE names")
                    .cloned();
            }
        }
        let empty = Profile {
            name: "default".into(),
            ..Profile::default()
        };
        Ok(self.profiles.get("default").cloned().unwrap_or(empty))
    }

    /// `origin` is a clause for the error, which says where the name comes from.
    pub(crate) fn named(&self, name: &str, origin: &str) -> Result<&Profile, Error> {
        self.profiles.get(name).ok_or_else(|| {
            let missing = format!("there is no AWS profile {}{origin}", quoted(name));
            let names = self.profiles.keys().map(String::as_str);
            Error::settings(Diagnostic::error(missing).suggest(name, names).to_string())
        })
    }
}

impl Profile {
    /// A profile can have two titles, as `[default]` and `[profile default]`. The later section adds
    /// to the earlier, but two logins are never mixed.
    fn add_from_config_file(&mut self, section: &Section) {
        let has = |key: &&str| section.get(*key).is_some_and(|value| !value.is_empty());
        if KEY_PAIR.iter().all(has) || OTHER_LOGINS.iter().any(has) {
            for key in KEY_PAIR.iter().chain(&TOKENS).chain(&OTHER_LOGINS) {
                self.in_config_file.remove(*key);
            }
        }
        self.in_config_file.extend(section.clone());
    }

    /// Beside whole keys or a program, a line such as `role_arn =` is left over, and is not an
    /// unfinished login.
    fn drop_blanks_beside_a_login(&mut self) {
        let has_value = |key: &&str| self.get(key).is_some();
        if !KEY_PAIR.iter().all(has_value) && !has_value(&"credential_process") {
            return;
        }
        for key in KEY_PAIR.iter().chain(&OTHER_LOGINS) {
            if self.get(key).is_none() {
                self.in_config_file.remove(*key);
                self.in_credentials_file.remove(*key);
            }
        }
    }

    /// A key with an empty value counts, so that an unfinished login is not passed over.
    pub(crate) fn has(&self, key: &str) -> bool {
        self.in_credentials_file.contains_key(key) || self.in_config_file.contains_key(key)
    }

    /// An empty value counts as unset.
    pub(crate) fn get(&self, key: &str) -> Option<String> {
        let value = self.in_credentials_file.get(key);
        let value = value.or_else(|| self.in_config_file.get(key));
        value.filter(|value| !value.is_empty()).cloned()
    }

    pub(crate) fn require(&self, key: &str) -> Result<String, Error> {
        let value = self.get(key);
        value.ok_or_else(|| self.mistake(&format!("has no value for `{key}`; add one")))
    }

    /// `problem` completes a sentence that begins with the profile's name.
    pub(crate) fn mistake(&self, problem: &str) -> Error {
        Error::settings(format!("the AWS profile {} {problem}", quoted(&self.name)))
    }
}

/// A file that does not exist has no sections.
pub(crate) fn read_sections(
    path: &str,
    environment: Environment,
) -> Result<Vec<(String, Section)>, Error> {
    // A container's home folder may be closed to the user that it runs as, and then counts as
    // empty. A file that can be seen but not read is an error, since it may choose the identity.
    let path = environment.expand_path(path);
    let Some(path) = path.filter(|path| path.exists() && !path.is_dir()) else {
        return Ok(Vec::new());
    };
    let shown = quoted(&path.to_string_lossy());
    let text = read_text(&path)
        .map_err(|error| Error::settings(format!("cannot read {shown}: {error}")))?;
    ini::parse(&text).map_err(|ini::Mistake { line, problem }| {
        Error::settings(format!("{shown} is not valid at line {line}; {problem}"))
    })
}
