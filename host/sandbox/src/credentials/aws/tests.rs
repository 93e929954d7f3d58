use std::time::{Duration, SystemTime};

use aws_credential_types::Credentials as Keys;

use super::entry::NO_CREDENTIAL;
use super::requests::{REGION_HEADER, SERVICE_HEADER};
use super::signer::{Scope, Signer};
use crate::credentials::Credentials;
use crate::credentials::plugin::PluginAnswers;
use crate::credentials::scrub::Scrubber;
use crate::grants::Request;
use crate::host_environment::HostEnvironment;
use crate::host_environment::Variables;
use crate::net::metadata::MetadataGuard;

/// The region that a request would be signed for. It is never sent.
async fn signed_for(entry: &serde_json::Value, host: &str, region: &str) -> Result<String, String> {
    let variables: Variables = std::sync::Arc::new(|name| match name {
        "AWS_ACCESS_KEY_ID" | "AWS_SECRET_ACCESS_KEY" => Some("test".into()),
        _ => None,
    });
    let environment = HostEnvironment {
        root: ".".as_ref(),
        variables: &variables,
    };
    let entries = [entry.clone().into()];
    let credentials = Credentials::new(
        &entries,
        environment,
        MetadataGuard::default(),
        &PluginAnswers::default(),
    )?;
    let headers = [
        (SERVICE_HEADER.into(), "s3".into()),
        (REGION_HEADER.into(), region.into()),
    ];
    let mut request =
        Request::parse("GET", &format!("https://{host}/"), &headers, Vec::new()).unwrap();
    let mut scrubber = Scrubber::default();
    credentials
        .login(&request, None, &mut scrubber)
        .await?
        .attach(&mut request, &mut scrubber)?;
    Ok(request.headers["authorization"]
        .to_str()
        .unwrap()
        .split('/')
        .nth(2)
        .unwrap()
        .into())
}

#[tokio::test]
async fn a_request_is_signed_for_the_region_that_it_reaches_or_else_refused() {
    let mut entry = serde_json::json!({ "aws": { "region": "eu-west-1" } });
    for region in ["eu-west-1", "us-east-2"] {
        assert_eq!(
            signed_for(&entry, &format!("s3.{region}.amazonaws.com"), region)
                .await
                .unwrap(),
            region
        );
    }
    for (host, region) in [
        ("s3.us-east-2.amazonaws.com", "us-west-2"),
        ("s3.cn-north-1.amazonaws.com.cn", "cn-north-1"),
        ("s3.us-gov-west-1.amazonaws.com", "us-gov-west-1"),
        ("machine.compute-1.amazonaws.com", "compute-1"),
    ] {
        assert_eq!(
            signed_for(&entry, host, region).await.unwrap_err(),
            NO_CREDENTIAL,
            "{host}"
        );
    }
    entry["for"] = "https://s3.eu-west-1.amazonaws.com".into();
    assert_eq!(
        signed_for(&entry, "s3.us-east-2.amazonaws.com", "us-east-2")
            .await
            .unwrap_err(),
        NO_CREDENTIAL
    );
}

/// The GET Object example of the S3 API reference, with its keys and its time.
#[test]
fn the_published_s3_example_gets_its_signature() {
    let keys = Keys::new(
        "AKIAIOSFODNN7EXAMPLE",
        "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY",
        None,
        None,
        "test",
    );
    let headers = [
        ("Range".into(), "bytes=0-9".into()),
        (SERVICE_HEADER.into(), "s3".into()),
    ];
    let mut request = Request::parse(
        "GET",
        "https://examplebucket.s3.amazonaws.com/test.txt",
        &headers,
        Vec::new(),
    )
    .unwrap();
    let scope = Scope::take(&mut request.headers);
    let time = SystemTime::UNIX_EPOCH + Duration::from_secs(1_369_353_600);
    Signer::new(keys, "us-east-1".into())
        .sign(&mut request, &scope, time, &mut Scrubber::default())
        .unwrap();
    let signature = "Signature=f0e8bdb87c964420e857bd35b5d6ed310bd44f0170aba48dd91039c6036bdb41";
    assert!(
        request.headers["authorization"]
            .to_str()
            .unwrap()
            .ends_with(signature)
    );
}
