//! Asks one source for keys, once.

use std::error::Error as _;
use std::time::{Duration, SystemTime};

use aws_config::ecs::EcsCredentialsProvider;
use aws_config::imds::credentials::ImdsCredentialsProvider;
use aws_config::provider_config::ProviderConfig;
use aws_config::retry::RetryConfig;
use aws_config::sso::SsoCredentialsProvider;
use aws_config::sts::AssumeRoleProvider;
use aws_config::web_identity_token::{StaticConfiguration, WebIdentityTokenCredentialsProvider};
use aws_config::{BehaviorVersion, Region, SdkConfig, imds};
use aws_credential_types::Credentials;
use aws_credential_types::provider::ProvideCredentials;
use aws_credential_types::provider::error::CredentialsError;
use aws_smithy_async::rt::sleep::TokioSleep;
use aws_smithy_async::time::SystemTimeSource;
use aws_smithy_types::error::ErrorMetadata;
use caisson_system::program::{Invocation, expiry};
use caisson_system::text::{printable, quoted};
use reqwest::StatusCode;

use crate::error::{Error, ErrorKind};
use crate::keys::Keys;
use crate::network::Network;
use crate::older_token::OlderToken;
use crate::settings::Role;
use crate::source::{SingleSignOn, Sts, WebIdentity};
use crate::transport::{Destination, Ending, Transport};

/// An error repeats only this much of what a server said.
const MOST_QUOTED_CHARACTERS: usize = 600;

pub(crate) struct RoleRefusal {
    pub(crate) error: Error,
    pub(crate) has_caller_expired: bool,
}

pub(crate) async fn assume_role(
    role: &Role,
    sts: &Sts,
    caller: &Keys,
    network: &Network,
) -> Result<Keys, RoleRefusal> {
    let action = format!("assume the AWS role {}", quoted(&role.arn));
    if let Err(why) = caller.check_fit_for_headers() {
        return Err(RoleRefusal {
            error: Error::settings(format!("cannot {action}: {why}")),
            has_caller_expired: false,
        });
    }
    let transport = Transport::new(network, Destination::Sts(sts.url.clone()));
    let config = sdk_config(&sts.region, &sts.url, &transport);
    let mut builder = AssumeRoleProvider::builder(&role.arn)
        .configure(&config)
        .session_name(session_name(role.session_name.as_deref()));
    if let Some(external_id) = &role.external_id {
        builder = builder.external_id(external_id);
    }
    if let Some(seconds) = role.duration_seconds {
        builder = builder.session_length(Duration::from_secs(seconds.into()));
    }
    let provider = builder.build_from_provider(caller.0.clone()).await;
    let answer = ask(&provider, &transport, &action).await;
    answer.map_err(|error| RoleRefusal {
        error: with_advice_on_trust(error, &transport),
        has_caller_expired: matches!(
            transport.ending(),
            Some(Ending::Reply {
                says_keys_expired: true,
                ..
            })
        ),
    })
}

fn with_advice_on_trust(error: Error, transport: &Transport) -> Error {
    match transport.ending() {
        Some(Ending::Reply {
            status: StatusCode::FORBIDDEN,
            says_keys_expired: false,
            ..
        }) => error.advising("check that this login is valid, and that the role trusts it"),
        _ => error,
    }
}

pub(crate) async fn web_identity(source: &WebIdentity, network: &Network) -> Result<Keys, Error> {
    let transport = Transport::new(network, Destination::Sts(source.sts.url.clone()));
    let region = Region::new(source.sts.region.clone());
    let provider = WebIdentityTokenCredentialsProvider::builder()
        .configure(&provider_config(&transport).with_region(Some(region)))
        .static_configuration(StaticConfiguration {
            web_identity_token_file: source.token_file.clone(),
            role_arn: source.role_arn.clone(),
            session_name: session_name(source.session_name.as_deref()),
        })
        .build();
    let action = format!(
        "assume the AWS role {} with the web identity token in {}",
        quoted(&source.role_arn),
        quoted(&source.token_file.to_string_lossy())
    );
    // This is what a CI step leaves behind when it fails to fetch the token.
    if std::fs::metadata(&source.token_file).is_ok_and(|file| file.is_file() && file.len() == 0) {
        return Err(Error::settings(format!(
            "cannot {action}: the file is empty"
        )));
    }
    let answer = ask(&provider, &transport, &action).await;
    answer.map_err(|error| with_advice_on_trust(error, &transport))
}

pub(crate) async fn single_sign_on(
    source: &SingleSignOn,
    network: &Network,
) -> Result<Keys, Error> {
    let destination = Destination::SingleSignOn {
        portal: source.portal_url.clone(),
        oidc: source.oidc_url.clone(),
    };
    let transport = Transport::new(network, destination);
    let mut builder = SsoCredentialsProvider::builder()
        .configure(&provider_config(&transport))
        .start_url(&source.start_url)
        .region(Region::new(source.region.clone()))
        .account_id(&source.account_id)
        .role_name(&source.role_name);
    builder.set_session_name(source.session_name.clone());
    let name = &source.profile_name;
    let action = format!("use single sign-on for the AWS profile {}", quoted(name));
    let answer = match OlderToken::find(source) {
        Some(token) => {
            let config = sdk_config(&source.region, &source.portal_url, &transport);
            judge(token.exchange(source, &config).await, &transport, &action)
        }
        None => ask(&builder.build(), &transport, &action).await,
    };
    match answer {
        Err(error) if error.kind() != ErrorKind::Unavailable => {
            let name = shlex::try_quote(name).unwrap_or_default();
            let command = quoted(&format!("aws sso login --profile {name}"));
            Err(error.advising(&format!("run {command}")))
        }
        answer => answer,
    }
}

pub(crate) async fn container(url: &str, network: &Network) -> Result<Keys, Error> {
    let transport = Transport::new(network, Destination::Container(url.to_owned()));
    let provider = EcsCredentialsProvider::builder()
        .configure(&provider_config(&transport))
        .build();
    match ask(&provider, &transport, "get the container's AWS keys").await {
        // Only the token is left to go wrong before a request is made.
        Err(error) if transport.ending().is_none() => Err(error.advising(
            "AWS_CONTAINER_AUTHORIZATION_TOKEN, or the file that \
             AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE names, must hold a token with no line break",
        )),
        answer => answer,
    }
}

pub(crate) async fn instance(url: &str, network: &Network) -> Result<Keys, Error> {
    const ACTION: &str = "get the EC2 instance's AWS keys";
    let transport = Transport::new(network, Destination::Instance(url.to_owned()));
    let config = provider_config(&transport);
    let client = imds::Client::builder()
        .configure(&config)
        .max_attempts(transport.attempts())
        .endpoint(url)
        .map_err(|error| Error::settings(format!("cannot {ACTION}: {error}")))?;
    let provider = ImdsCredentialsProvider::builder()
        .configure(&config)
        .imds_client(client.build())
        .build();
    ask(&provider, &transport, ACTION).await
}

/// Runs a `credential_process`. The library would run it through a shell, and would hide the
/// prompts that it writes.
pub(crate) async fn program(invocation: &Invocation) -> Result<Keys, Error> {
    let failure = |why: &str| {
        let name = quoted(&invocation.program.to_string_lossy());
        let message = format!("the credential program {name} {why}");
        Error::new(ErrorKind::Refused, message)
    };
    let unusable = |why: &str| failure(&format!("gave no usable credential: {why}"));
    let answer = invocation.run(None).await.map_err(|why| failure(&why))?;
    let field = |key: &str| answer[key].as_str().filter(|text| !text.is_empty());
    let (Some(id), Some(secret)) = (field("AccessKeyId"), field("SecretAccessKey")) else {
        return Err(unusable("it lacks `AccessKeyId` or `SecretAccessKey`"));
    };
    let expiry = expiry(&answer["Expiration"]).map_err(|why| unusable(&why))?;
    // A program may have its time zone wrong. If the keys have really expired, AWS will say so.
    let expiry = expiry.filter(|expiry| *expiry > SystemTime::now());
    Ok(Keys::expiring(id, secret, field("SessionToken"), expiry))
}

fn sdk_config(region: &str, url: &str, transport: &Transport) -> SdkConfig {
    SdkConfig::builder()
        .behavior_version(BehaviorVersion::latest())
        .region(Region::new(region.to_owned()))
        .endpoint_url(url)
        .http_client(transport.http_client())
        .retry_config(retries(transport))
        .sleep_impl(TokioSleep::new())
        .time_source(SystemTimeSource::new())
        .build()
}

fn provider_config(transport: &Transport) -> ProviderConfig {
    ProviderConfig::empty()
        .with_behavior_version(Some(BehaviorVersion::latest()))
        .with_http_client(transport.http_client())
        .with_retry_config(retries(transport))
        .with_sleep_impl(TokioSleep::new())
}

fn retries(transport: &Transport) -> RetryConfig {
    RetryConfig::standard().with_max_attempts(transport.attempts())
}

/// CloudTrail shows this name beside each call.
fn session_name(chosen: Option<&str>) -> String {
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    chosen.map_or_else(|| format!("caisson-{}", now.as_secs()), str::to_owned)
}

/// `action` completes a sentence that begins with "cannot".
async fn ask(
    provider: &impl ProvideCredentials,
    transport: &Transport,
    action: &str,
) -> Result<Keys, Error> {
    judge(provider.provide_credentials().await, transport, action)
}

fn judge(
    answer: Result<Credentials, CredentialsError>,
    transport: &Transport,
    action: &str,
) -> Result<Keys, Error> {
    let (kind, why) = match answer.map(Keys) {
        Ok(keys) if !keys.has_expired() => return Ok(keys),
        Ok(_) => {
            let why = "the keys that came have already expired; check this machine's clock";
            (ErrorKind::Refused, why.to_owned())
        }
        Err(error) => explain(&error, transport.ending()),
    };
    let why = printable(&transport.mask(&why), MOST_QUOTED_CHARACTERS);
    Err(Error::new(kind, format!("cannot {action}: {why}")))
}

fn explain(error: &CredentialsError, ending: Option<Ending>) -> (ErrorKind, String) {
    let deepest = std::iter::successors(error.source(), |cause| (*cause).source()).last();
    let mut cause = deepest.map_or_else(|| error.to_string(), ToString::to_string);
    let mut is_throttled = false;
    if let Some(said) = deepest.and_then(|cause| cause.downcast_ref::<ErrorMetadata>()) {
        let parts: Vec<_> = [said.code(), said.message()]
            .into_iter()
            .flatten()
            .collect();
        cause = parts.join(": ");
        is_throttled = said.code() == Some("Throttling");
    }
    match ending {
        None => (ErrorKind::Settings, cause),
        Some(Ending::NoReply(message)) => (ErrorKind::Unavailable, message),
        Some(Ending::TokenRefreshed) => (
            ErrorKind::Settings,
            "the refreshed token cannot be saved; see that `~/.aws/sso/cache` can be written"
                .into(),
        ),
        // The library's complaint about a reply that holds keys might quote them.
        Some(Ending::Reply { origin, status, .. }) if status.is_success() => (
            ErrorKind::Refused,
            format!("the reply from {origin} holds no keys that can be read"),
        ),
        Some(Ending::Reply { origin, status, .. }) => {
            let is_passing =
                is_throttled || status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS;
            let kind = if is_passing {
                ErrorKind::Unavailable
            } else {
                ErrorKind::Refused
            };
            let separator = if cause.is_empty() { "" } else { ": " };
            let status = status.as_u16();
            (
                kind,
                format!("{origin} answered {status}{separator}{cause}"),
            )
        }
    }
}
