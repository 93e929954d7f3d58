//! Which properties are secret.

use serde_json::json;

use super::super::secrets::is_secret_name;
use super::known;

#[test]
fn the_last_words_of_a_name_decide() {
    let secret = "MasterUserPassword Passwords SecretString ClientSecret AuthToken accessToken \
        PrivateKey PrivateKeyBase64 SecretAccessKey ApiKeyValue PreSharedKey ConnectionString \
        KeyPassphrase HECToken DB_PASSWORD stripe-api-key";
    for name in secret.split_whitespace() {
        assert!(is_secret_name(name), "{name}");
    }
    let plain = "Key Value KmsKeyId KmsKey S3Key PasswordLength ClientToken NextToken SecretArn \
        SecretId PublicKey PublicKeyMaterial TokenEndpoint SecretStringKey Credentials AccessKeyId \
        ClientSecretJsonKey UserData Bypass DB_SECRET_NAME";
    for name in plain.split_whitespace() {
        assert!(!is_secret_name(name), "{name}");
    }
}

#[test]
fn secrets_are_told_wherever_they_lie() {
    for (name, path, expected) in [
        ("RDS.DBInstance", "MasterUserPassword", true),
        ("RDS.DBInstance", "ManageMasterUserPassword", false),
        ("RDS.DBInstance", "MasterUserSecret", false),
        ("SecretsManager.Secret", "SecretString", true),
        ("SecretsManager.Secret", "GenerateSecretString", false),
        ("AmazonMQ.Broker", "Users/*/Password", true),
        ("ElastiCache.User", "AuthenticationMode/Passwords", true),
        ("ApiGateway.ApiKey", "Value", true),
        ("ApiGateway.ApiKey", "Tags/*/Value", false),
        ("ApiGateway.Method", "Integration/Credentials", false),
        ("WorkSpaces.ConnectionAlias", "ConnectionString", false),
    ] {
        let schema = known(name);
        let place = schema.at(&path.into());
        assert!(place.is_declared(), "{name} {path}");
        assert_eq!(schema.is_secret(&place), expected, "{name} {path}");
    }
}

#[test]
fn both_schemas_carry_the_mark() {
    let client = known("Cognito.UserPoolClient").describe();
    assert_eq!(
        client.outputs_schema["properties"]["ClientSecret"]["x-secret"],
        true
    );
    assert_eq!(
        client.outputs_schema["properties"]["ClientId"].get("x-secret"),
        None
    );
    let database = known("RDS.DBInstance").describe();
    assert_eq!(
        database.config_schema["properties"]["MasterUserPassword"]["x-secret"],
        true
    );
}

#[test]
fn an_entry_is_secret_by_the_name_that_the_user_gave_it() {
    let entries = |name, config| -> Vec<String> {
        let paths = known(name).secret_entries(&config);
        paths.iter().map(ToString::to_string).collect()
    };
    let function = json!({
        "Environment": {"Variables": {
            "DB_PASSWORD": "hunter2", "PORT": "80", "USE_TOKEN": "true", "DB_SECRET": "arn:aws:x",
        }},
        "Tags": [{"Key": "secret", "Value": "no"}],
    });
    assert_eq!(
        entries("Lambda.Function", function),
        ["Environment.Variables.DB_PASSWORD"]
    );
    let task = json!({"ContainerDefinitions": [{"Environment": [
        {"Name": "MODE", "Value": "fast"}, {"Name": "API_TOKEN", "Value": "t0ken"},
    ]}]});
    let expected = ["ContainerDefinitions[0].Environment[1].Value"];
    assert_eq!(entries("ECS.TaskDefinition", task), expected);
}

#[test]
fn a_list_is_hidden_only_where_it_holds_a_secret() {
    let listener = known("ElasticLoadBalancingV2.Listener");
    assert!(
        !listener
            .describe()
            .config_schema
            .to_string()
            .contains("x-secret")
    );
    let config = json!({"DefaultActions": [
        {"Type": "forward"}, {"AuthenticateOidcConfig": {"ClientId": "a", "ClientSecret": null}},
    ]});
    // The null is a value that is not known yet.
    let paths = listener.secret_entries(&config);
    assert_eq!(paths.len(), 1);
    assert_eq!(
        paths[0].to_string(),
        "DefaultActions[1].AuthenticateOidcConfig.ClientSecret"
    );
}
