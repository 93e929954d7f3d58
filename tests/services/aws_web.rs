//! DNS records and certificates against moto and MiniStack, checked with boto3, and the grants that
//! `caisson driver add aws` writes, against the Cloud Control stand-in.

mod certificates;
mod grants;
mod records;
mod wire;

use serde_json::{Value, json};

use crate::project::{Project, repository};
use crate::servers::variable;

/// The stand-in checks signatures against this key. The emulators take any.
const SECRET_KEY: &str = "standin-secret";

/// Returns a project with no driver yet, whose login is the stand-in's account of this name.
fn logged_in(account: &str, stack: &str) -> Project {
    let mut project = Project::new(stack);
    project
        .set("AWS_EC2_METADATA_DISABLED", "true")
        .set("AWS_ACCESS_KEY_ID", account)
        .set("AWS_SECRET_ACCESS_KEY", SECRET_KEY);
    project
}

/// Returns a project whose `aws` driver is as `driver add` writes it for this endpoint.
fn at_endpoint(url: &str, stack: &str) -> Project {
    let project = logged_in("test", stack);
    project
        .run(&format!(
            "driver add aws --yes --region us-east-1 --endpoint {url}"
        ))
        .ok();
    project
}

fn run_boto(arguments: &[&str]) -> String {
    let project = Project::empty();
    let output = project
        .program(&variable("TEST_AWS_PYTHON"))
        .env("AWS_EC2_METADATA_DISABLED", "true")
        .arg(repository().join("tests/services/aws_web/boto.py"))
        .args(arguments)
        .output()
        .unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8(output.stdout).unwrap()
}

fn boto(url: &str, service: &str, operation: &str, parameters: Value) -> Value {
    let reply = run_boto(&["call", url, service, operation, &parameters.to_string()]);
    serde_json::from_str(&reply).unwrap()
}

/// A hosted zone on an emulator.
struct Zone {
    url: String,
    /// This begins with `/hostedzone/`, as Route 53 gives it.
    id: String,
}

impl Zone {
    fn create(server_variable: &str, name: &str) -> Self {
        let url = variable(server_variable);
        let parameters = json!({ "Name": name, "CallerReference": name });
        let made = boto(&url, "route53", "create_hosted_zone", parameters);
        let id = made["HostedZone"]["Id"].as_str().unwrap().to_owned();
        Self { url, id }
    }

    /// Returns all the sets but those that came with the zone.
    fn sets(&self) -> Vec<Value> {
        let parameters = json!({ "HostedZoneId": self.id });
        let listed = boto(
            &self.url,
            "route53",
            "list_resource_record_sets",
            parameters,
        );
        let mut sets = listed["ResourceRecordSets"].as_array().unwrap().clone();
        sets.retain(|set| set["Type"] != "NS" && set["Type"] != "SOA");
        sets
    }

    /// Returns a line for each set, with its name, type and values or alias, in sorted order.
    fn lines(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for set in self.sets() {
            let mut words = vec![&set["Name"], &set["Type"], &set["SetIdentifier"]];
            let values = set["ResourceRecords"].as_array().into_iter().flatten();
            words.extend(values.map(|value| &value["Value"]));
            words.push(&set["AliasTarget"]["DNSName"]);
            let words: Vec<_> = words.into_iter().filter_map(Value::as_str).collect();
            lines.push(words.join(" "));
        }
        lines.sort();
        lines
    }

    fn edit_by_hand(&self, action: &str, name: &str, record_type: &str, value: &str) {
        let set = json!({
            "Name": name, "Type": record_type, "TTL": 300, "ResourceRecords": [{ "Value": value }],
        });
        let batch = json!({ "Changes": [{ "Action": action, "ResourceRecordSet": set }] });
        let parameters = json!({ "HostedZoneId": self.id, "ChangeBatch": batch });
        boto(
            &self.url,
            "route53",
            "change_resource_record_sets",
            parameters,
        );
    }
}

/// Returns the `yaml` blocks under a heading of the driver's page.
fn documented(heading: &str) -> Vec<String> {
    let page = std::fs::read_to_string(repository().join("docs/drivers/aws.md")).unwrap();
    let (_, rest) = page.split_once(&format!("# {heading}\n")).unwrap();
    let section = rest.split("\n##").next().unwrap();
    let blocks = section.split("```yaml\n").skip(1);
    blocks
        .map(|block| block.split("```").next().unwrap().to_owned())
        .collect()
}

/// Runs the conformance suite with the project's driver, and expects it to skip just these
/// scenarios. These samples need a zone or a second emulator, which `driver-test.yaml` cannot have.
fn passes_driver_test(project: &Project, samples: &str, skipped: &[&str]) {
    let drivers = project.read("caisson.yaml").replace("name: test\n", "");
    project.write("driver-test.yaml", format!("{drivers}{samples}"));
    let tested = project.run("driver test --json").ok();
    let report = tested.json();
    let results = report["results"].as_array().unwrap();
    let mut unpassed = Vec::new();
    for result in results.iter().filter(|it| it["status"] != "passed") {
        unpassed.push(result["scenario"].as_str().unwrap());
    }
    assert!(results.len() > unpassed.len());
    assert_eq!(unpassed, skipped, "{tested}");
}
