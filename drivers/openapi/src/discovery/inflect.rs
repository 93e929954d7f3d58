//! Words and their singulars.
//!
//! Type names are kept in state, so a change to these rules renames types that users have. That is
//! why they are here, and not in a library that may learn new words.

/// These end in `s` without being plurals, and no rule for endings covers them.
const SINGULARS: &[&str] = &[
    "aks",
    "alias",
    "always",
    "analytics",
    "atlas",
    "aws",
    "bias",
    "canvas",
    "chaos",
    "chassis",
    "cifs",
    "cors",
    "ddos",
    "devops",
    "ebs",
    "ecs",
    "efs",
    "eks",
    "gas",
    "gcs",
    "gitops",
    "gps",
    "has",
    "https",
    "iaas",
    "ios",
    "jenkins",
    "jwks",
    "k8s",
    "kerberos",
    "kms",
    "kubernetes",
    "ldaps",
    "lens",
    "lfs",
    "macos",
    "mtls",
    "nas",
    "nats",
    "news",
    "nfs",
    "paas",
    "postgres",
    "qos",
    "rds",
    "redis",
    "saas",
    "series",
    "sms",
    "sns",
    "species",
    "sqs",
    "sts",
    "this",
    "timeseries",
    "tls",
    "vcs",
    "vps",
    "sys",
    "zfs",
];

/// These plurals only add an `s`, though their endings suggest otherwise.
const PLAIN_PLURALS: &[&str] = &[
    "calories", "cdns", "cookies", "cpus", "fqdns", "gpus", "menus", "movies", "niches", "ous",
    "pdus", "pies", "selfies", "skus", "taxis", "ties", "tranches", "vcpus", "zombies",
];

/// Each is the end of a plural, and what takes its place. The first that fits counts.
const ENDINGS: &[(&str, &str)] = &[
    ("people", "person"),
    ("children", "child"),
    ("indices", "index"),
    ("matrices", "matrix"),
    ("vertices", "vertex"),
    ("analyses", "analysis"),
    ("diagnoses", "diagnosis"),
    ("theses", "thesis"),
    ("leaves", "leaf"),
    ("shelves", "shelf"),
    ("halves", "half"),
    ("quizzes", "quiz"),
    ("heroes", "hero"),
    ("echoes", "echo"),
    ("caches", "cache"),
    ("abuses", "abuse"),
    ("buses", "bus"),
    ("tuses", "tus"),
    ("nuses", "nus"),
    ("puses", "pus"),
    ("ruses", "rus"),
    ("iuses", "ius"),
    ("aliases", "alias"),
    ("ies", "y"),
    ("sses", "ss"),
    ("shes", "sh"),
    ("ches", "ch"),
    ("xes", "x"),
    ("alias", "alias"),
    ("dns", "dns"),
    ("ss", "ss"),
    ("us", "us"),
    ("sis", "sis"),
    ("xis", "xis"),
    ("s", ""),
];

/// Splits kebab, snake and camel case into lower-case words of ASCII letters and digits.
pub(crate) fn words(text: &str) -> Vec<String> {
    let mut words = Vec::new();
    for run in text.split(|letter: char| !letter.is_ascii_alphanumeric()) {
        let mut start = 0;
        for at in 1..=run.len() {
            if at == run.len() || starts_word(run.as_bytes(), at) {
                words.push(run[start..at].to_ascii_lowercase());
                start = at;
            }
        }
    }
    words
}

fn starts_word(run: &[u8], at: usize) -> bool {
    if !run[at].is_ascii_uppercase() {
        return false;
    }
    if !run[at - 1].is_ascii_uppercase() {
        return true;
    }
    // An acronym ends before `Keys` in `SSHKeys`, but `URLs` and `OAuth` are one word each.
    let lower_case = run[at + 1..]
        .iter()
        .take_while(|letter| letter.is_ascii_lowercase());
    let is_plural_acronym = lower_case.clone().eq(b"s");
    let follows_acronym = at >= 2 && run[at - 2].is_ascii_uppercase();
    lower_case.count() > 0 && follows_acronym && !is_plural_acronym
}

/// Returns a segment's words joined by `_`, with its noun in the singular.
pub(crate) fn singular_name(segment: &str) -> String {
    let mut words = words(segment);
    let is_version = |word: &str| {
        let digits = word.strip_prefix('v').unwrap_or(word);
        digits.bytes().all(|byte| byte.is_ascii_digit())
    };
    if let Some(noun) = words.iter_mut().rfind(|word| !is_version(word)) {
        *noun = singular(noun);
    }
    words.join("_")
}

pub(crate) fn singular(word: &str) -> String {
    if word.len() <= 2 || SINGULARS.contains(&word) {
        return word.to_owned();
    }
    if PLAIN_PLURALS.contains(&word) {
        return word[..word.len() - 1].to_owned();
    }
    if let Some(stem) = word.strip_suffix("es")
        && SINGULARS.contains(&stem)
    {
        return stem.to_owned();
    }
    for (ending, replacement) in ENDINGS {
        if let Some(stem) = word.strip_suffix(ending) {
            return format!("{stem}{replacement}");
        }
    }
    word.to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plurals_become_singular_and_singulars_stay() {
        let pairs = "statuses:status aliases:alias policies:policy addresses:address keys:key \
            branches:branch caches:cache releases:release licenses:license databases:database \
            prefixes:prefix indexes:index indices:index analyses:analysis people:person ips:ip \
            cookies:cookie apis:api skus:sku warehouses:warehouse buses:bus archives:archive \
            repos:repo schemas:schema sizes:size meshes:mesh canvases:canvas acls:acl \
            autoprimaries:autoprimary data:data metadata:metadata dns:dns rdns:rdns cors:cors \
            sys:sys series:series media:media tls:tls os:os access:access redis:redis";
        for pair in pairs.split_whitespace() {
            let (plural, expected) = pair.split_once(':').unwrap();
            assert_eq!(singular(plural), expected);
            assert_eq!(singular(expected), expected);
        }
    }

    #[test]
    fn every_case_becomes_snake_case() {
        for (segment, expected) in [
            ("branch_protections", "branch_protection"),
            ("ip-addresses", "ip_address"),
            ("accessKeys", "access_key"),
            ("SSHKeys", "ssh_key"),
            ("allowedIPs", "allowed_ip"),
            ("OAuth2Clients", "oauth2_client"),
            ("projectsV2", "project_v2"),
            (".well-known", "well_known"),
            ("v1", "v1"),
            ("-", ""),
            ("größen", "gr_en"),
        ] {
            assert_eq!(singular_name(segment), expected);
        }
    }
}
