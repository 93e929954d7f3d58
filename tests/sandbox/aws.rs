//! Where AWS keys come from, and what is signed with them.

use caisson_tests::listener::{Listener, header};
use serde_json::{Value as Json, json};

use crate::rig::{Rig, as_powershell_saves, has};

const CONFIG: &str = "# Written by hand.
[default]
region = us-east-1

[profile staging]
s3 =
  endpoint_url = https://ignored.test
  region = ignored
region=eu-west-1

[profile role]
role_arn = arn:aws:iam::123456789012:role/deploy
region = us-east-1
";
const KEYS: &str = "[default]\naws_access_key_id = DEFAULTID\naws_secret_access_key = a/b+c=
[staging]\n  aws_access_key_id=STAGINGID\n  aws_secret_access_key=secret
  aws_session_token=session-token==\n";

fn rig(server: &Listener, entry: Json) -> Rig {
    let mut rig = Rig::new("prober", json!({ "http": [server.url] })).credential(entry);
    rig.variables.insert("AWS_ENDPOINT_URL", server.url.clone());
    rig.write("../.aws/config", CONFIG);
    rig.write("../.aws/credentials", KEYS);
    rig
}

/// The key id, region and service with which a request is signed.
async fn signed_as(rig: &Rig, server: &Listener) -> String {
    rig.open()
        .await
        .sees(&format!(
            "GET {}/bucket\nx-caisson-aws-service: s3",
            server.url
        ))
        .await;
    let request = server.requests().pop().unwrap();
    let scope: Vec<_> = header(&request, "authorization")
        .unwrap()
        .split(['=', '/'])
        .collect();
    [scope[1], scope[3], scope[4]].join(" ")
}

#[tokio::test]
async fn the_stack_outranks_the_environment_which_outranks_the_default_profile() {
    let server = Listener::plain();
    let mut rig = rig(&server, json!({ "aws": true }));
    assert_eq!(signed_as(&rig, &server).await, "DEFAULTID us-east-1 s3");
    rig.variables.insert("AWS_PROFILE", "staging".into());
    assert_eq!(signed_as(&rig, &server).await, "STAGINGID eu-west-1 s3");
    let variables = [
        ("AWS_ACCESS_KEY_ID", "ENVID"),
        ("AWS_SECRET_ACCESS_KEY", "secret"),
        ("AWS_REGION", "ap-south-1"),
    ];
    rig.variables
        .extend(variables.map(|(name, value)| (name, value.into())));
    assert_eq!(signed_as(&rig, &server).await, "ENVID ap-south-1 s3");
    rig.setup.credentials =
        vec![json!({ "aws": { "profile": "default", "region": "sa-east-1" } }).into()];
    assert_eq!(signed_as(&rig, &server).await, "DEFAULTID sa-east-1 s3");
    rig.setup.credentials =
        vec![json!({ "aws": { "accessKeyId": "OWNID", "secretAccessKey": "secret" } }).into()];
    assert_eq!(signed_as(&rig, &server).await, "OWNID ap-south-1 s3");
}

#[tokio::test]
async fn profiles_are_read_however_they_were_saved() {
    let server = Listener::plain();
    let rig = rig(&server, json!({ "aws": { "profile": "staging" } }));
    rig.write(
        "../.aws/config",
        format!("\u{feff}{}", CONFIG.replace('\n', " \r\n")),
    );
    rig.write("../.aws/credentials", KEYS.trim_end().replace('\n', "\r\n"));
    assert_eq!(signed_as(&rig, &server).await, "STAGINGID eu-west-1 s3");
    rig.write("../.aws/config", as_powershell_saves(CONFIG));
    rig.write("../.aws/credentials", as_powershell_saves(KEYS));
    assert_eq!(signed_as(&rig, &server).await, "STAGINGID eu-west-1 s3");
}

#[tokio::test]
async fn a_faulty_file_is_named_with_its_line_and_not_quoted() {
    let server = Listener::plain();
    let rig = rig(&server, json!({ "aws": true }));
    for faulty in ["pasted-secret", "[unclosed-pasted-secret"] {
        rig.write(
            "../.aws/credentials",
            format!("# Mine.\n[default]\n{faulty}\n{KEYS}"),
        );
        let refusal = rig.refusal().await;
        has(
            &refusal,
            "credentials` is not valid at line 3; each line is",
        );
        assert!(!refusal.contains("pasted-secret"), "{refusal}");
    }
    rig.write_oversized("../.aws/credentials");
    has(rig.refusal().await, "larger than the limit of 64 MiB");
}

#[tokio::test]
async fn a_request_that_no_aws_credential_covers_is_not_sent_unsigned() {
    let (server, other) = (Listener::plain(), Listener::plain());
    let mut rig = rig(
        &server,
        json!({ "for": server.url, "headers": { "X-Note": "not a signature" } }),
    );
    rig = rig.credential(json!({ "aws": true, "for": other.url }));
    let request = format!(
        "GET {}/bucket\nx-caisson-aws-service: s3\nx-caisson-aws-region: eu-west-3",
        server.url
    );
    has(
        rig.open().await.fails(&request).await,
        "correct that entry's `for` or `endpoint`",
    );
    assert_eq!(server.connections(), 0);

    rig.setup.credentials[1] = json!({ "aws": true, "for": server.url }).into();
    rig.open().await.sees(&request).await;
    has(
        header(&server.requests()[0], "authorization").unwrap(),
        "/eu-west-3/s3/aws4_request",
    );
}

#[tokio::test]
async fn the_guest_sees_neither_the_session_token_nor_the_signature() {
    let server = Listener::plain();
    let guest = rig(&server, json!({ "aws": { "profile": "staging" } }))
        .open()
        .await;
    let seen = guest
        .sees(&format!(
            "POST {}\nx-caisson-aws-service: sts\n\nAction=GetCallerIdentity",
            server.url
        ))
        .await;
    has(&seen, "x-amz-security-token: (credential)");
    has(&seen, "Signature=(credential)");
    let request = &server.requests()[0];
    assert_eq!(
        (
            header(request, "x-amz-security-token"),
            header(request, "x-caisson-aws-service")
        ),
        (Some("session-token=="), None)
    );
    has(
        guest.sees("endpoints").await,
        &format!(r#"aws {} [("region", "eu-west-1")"#, server.url),
    );
}

#[tokio::test]
async fn a_signed_get_cannot_carry_an_action_with_read_rights() {
    let server = Listener::plain();
    let guest = rig(&server, json!({ "aws": true })).reading().open().await;
    let error = guest
        .fails(&format!(
            "GET {}/?Action=DeleteStack\nx-caisson-aws-service: cloudformation",
            server.url
        ))
        .await;
    has(error, "this call can only read");
    assert_eq!(server.connections(), 0);
}

#[tokio::test]
async fn an_operation_cannot_ride_on_the_rule_for_another() {
    let server = Listener::plain();
    let mut rig = rig(&server, json!({ "aws": true }));
    let rule = json!({ "method": "POST", "header": { "X-Amz-Target": "Api.GetResource" } });
    rig.setup.grants.http_read = vec![serde_json::from_value(rule).unwrap()];
    let guest = rig.reading().open().await;
    let request = |query: &str, body: &str| {
        let headers = "x-caisson-aws-service: api\nx-amz-target: Api.GetResource";
        format!("POST {}/{query}\n{headers}\n\n{body}", server.url)
    };
    for (query, body) in [("?Action=Delete", "{}"), ("", "Action=Delete")] {
        let error = guest.fails(&request(query, body)).await;
        has(error, "names its AWS operation more than once");
    }
    assert_eq!(server.connections(), 0);
    guest.sees(&request("", r#"{"Id":"a&Action=b"}"#)).await;
}

#[tokio::test]
async fn a_driver_cannot_get_keys_from_sts_even_while_it_applies() {
    let server = Listener::plain();
    let guest = rig(&server, json!({ "aws": true })).open().await;
    for (query, body) in [
        ("", "Action=GetSessionToken"),
        ("", "Action=GetCallerIdentity&Action=AssumeRole"),
        ("?Action=GetCallerIdentity", "Action=AssumeRole"),
        ("?Action=GetCallerIdentity", r#""&Action=AssumeRole&""#),
    ] {
        let url = &server.url;
        let request = format!("POST {url}/{query}\nx-caisson-aws-service: sts\n\n{body}");
        has(guest.fails(&request).await, "a driver never holds keys");
    }
    assert_eq!(server.connections(), 0);
}

#[tokio::test]
async fn a_service_s_own_endpoint_is_told_to_the_driver_and_gets_signatures() {
    let (server, own) = (Listener::plain(), Listener::plain());
    let entry = json!({ "aws": { "endpoints": { "cloudcontrol": own.url }, "fips": true } });
    let mut rig = rig(&own, entry);
    rig.variables.insert("AWS_ENDPOINT_URL", server.url.clone());
    assert_eq!(signed_as(&rig, &own).await, "DEFAULTID us-east-1 s3");
    let told = format!(
        r#"("endpoint.cloudcontrolapi", "{}"), ("fips", "true")"#,
        own.url
    );
    has(rig.open().await.sees("endpoints").await, &told);
}

#[tokio::test]
async fn the_driver_is_told_which_endpoints_no_grant_leads_to() {
    let (server, for_state) = (Listener::plain(), Listener::plain());
    for (grant, is_ungranted) in [
        (server.url.clone(), true),
        ("https://*.eu-west-1.amazonaws.com".into(), true),
        (format!("{}/bucket", for_state.url), false),
    ] {
        let mut rig = Rig::new("prober", json!({ "http": [grant] }));
        rig = rig.credential(json!({ "aws": { "region": "eu-west-1" } }));
        rig.write("../.aws/credentials", KEYS);
        rig.variables.insert("AWS_ENDPOINT_URL", server.url.clone());
        rig.variables
            .insert("AWS_ENDPOINT_URL_S3", for_state.url.clone());
        let told = rig.open().await.sees("endpoints").await;
        assert_eq!(told.contains("ungranted.s3"), is_ungranted, "{told}");
    }
}

#[tokio::test]
async fn a_mistake_in_an_entry_is_named() {
    let server = Listener::plain();
    let role = |seconds| json!({ "roleArn": "arn:role", "durationSeconds": seconds });
    for (written, problem) in [
        (
            json!({ "endpoints": { "route35": server.url } }),
            "did you mean `route53`?",
        ),
        (
            json!({ "endpoints": { "s3": "localhost" } }),
            "`s3` under `endpoints` must be a URL",
        ),
        (json!({ "fips": "on" }), "`fips` must be true or false"),
        (
            json!({ "assumeRole": { "roleArn": "deploy" } }),
            "it needs a `roleArn` such as",
        ),
        (
            json!({ "assumeRole": role(json!("1h")) }),
            "from 900 to 43200",
        ),
        (
            json!({ "assumeRole": role(json!(60)) }),
            "from 900 to 43200",
        ),
    ] {
        has(
            rig(&server, json!({ "aws": written })).refusal().await,
            problem,
        );
    }
}

#[tokio::test]
async fn a_credential_process_runs_only_when_allowed() {
    let server = Listener::plain();
    let mut rig = rig(&server, json!({ "aws": { "profile": "tool" } }));
    rig.script(
        "get keys",
        r#"echo '{"Version":1,"AccessKeyId":"'$1'","SecretAccessKey":"secret"}'"#,
    );
    let program = rig.path("get keys");
    rig.write(
        "../.aws/config",
        format!("[profile tool]\nregion = us-west-2\ncredential_process = {program:?} TOOLID"),
    );
    has(rig.refusal().await, "add `allowExec: true`");
    rig.setup.credentials = vec![json!({ "aws": { "profile": "tool" }, "allowExec": true }).into()];
    assert_eq!(signed_as(&rig, &server).await, "TOOLID us-west-2 s3");
}

#[tokio::test]
async fn what_is_missing_is_named() {
    let server = Listener::plain();
    has(
        rig(&server, json!({ "aws": { "profile": "nope" } }))
            .refusal()
            .await,
        "there is no AWS profile `nope`",
    );
    has(
        rig(&server, json!({ "aws": { "profile": "stagin" } }))
            .refusal()
            .await,
        "did you mean `staging`?",
    );
    has(
        rig(&server, json!({ "aws": { "profile": "role" } }))
            .refusal()
            .await,
        "has `role_arn`, so it needs exactly one of `source_profile`",
    );
    has(
        rig(&server, json!({ "aws": { "region": "a.test/" } }))
            .refusal()
            .await,
        "is not an AWS region",
    );
    let bare = |entry| Rig::new("prober", json!({})).credential(entry);
    has(
        bare(json!({ "aws": true })).refusal().await,
        "no AWS region is set",
    );
    has(
        bare(json!({ "aws": { "region": "us-east-1" } }))
            .refusal()
            .await,
        "no AWS keys",
    );
}
