//! Seeded configs, with the answers that a respelling AWS might give.

use serde_json::{Value, json};

use super::mutations::mutations;
use super::{Record, summary, widget};
use crate::cloud_control::compare::{adopt, read};

const SEEDS: u64 = 10;

struct Random(u64);

impl Random {
    fn below(&mut self, limit: usize) -> usize {
        self.0 = self
            .0
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1);
        (self.0 >> 33) as usize % limit
    }

    /// There are few words, so that lists often have elements that are equal or nearly so.
    fn word(&mut self) -> Value {
        json!(["ant", "bee", "cat", "dog"][self.below(4)])
    }

    fn list(&mut self, element: impl Fn(&mut Self, usize) -> Value) -> Value {
        (0..=self.below(4)).map(|at| element(self, at)).collect()
    }

    fn shuffle(&mut self, list: &mut Value) {
        let elements = list.as_array_mut().unwrap();
        for at in 1..elements.len() {
            elements.swap(at, self.below(at + 1));
        }
    }
}

fn config(random: &mut Random) -> Value {
    let pair = |random: &mut Random, at| json!({ "Key": format!("k{at}"), "Value": random.word() });
    let step = |random: &mut Random, at| json!({ "Name": format!("s{at}"), "Run": random.word() });
    json!({
        "Name": "Widget", "Label": random.word(), "Password": random.word(), "Role": "app",
        "Size": random.below(9).to_string(), "Enabled": random.below(2) == 0,
        "Limits": { "Soft": random.below(9) },
        "Variables": { "A": random.word() },
        "Layers": random.list(|random, _| random.word()),
        "Aliases": random.list(|random, _| random.word()),
        "Tags": random.list(pair), "Headers": random.list(pair),
        "Ports": random.list(|random, _| json!({ "From": random.below(2), "Note": random.word() })),
        "Steps": random.list(step),
        "Users": random.list(|random, _| json!({ "Name": random.word(), "Password": "p" })),
        "Body": json!({ "steps": random.list(|random, _| random.word()) }).to_string(),
    })
}

/// Respells the config in the ways that the rules know.
fn answer(random: &mut Random, config: &Value) -> Value {
    let mut live = config.clone();
    live["Name"] = json!("widget");
    live["Password"] = Value::Null;
    live["Role"] = json!("arn:aws:iam::111:role/app");
    live["Size"] = json!(config["Size"].as_str().unwrap().parse::<u8>().unwrap());
    live["Limits"]["Hard"] = json!(9);
    live["Body"] = json!(format!(" {}\n", config["Body"].as_str().unwrap()));
    let tags = live["Tags"].as_array_mut().unwrap();
    tags.push(json!({ "Key": "aws:owner", "Value": "x" }));
    for port in live["Ports"].as_array_mut().unwrap() {
        port["To"] = json!(random.below(9));
    }
    for user in live["Users"].as_array_mut().unwrap() {
        *user = json!({ "Name": user["Name"], "Group": "all" });
    }
    for name in ["Aliases", "Tags", "Ports", "Users"] {
        random.shuffle(&mut live[name]);
    }
    live
}

#[track_caller]
fn check_mutations(record: &Record, live: &Value, seed: u64) {
    assert_eq!(summary(&record.drift(live)), "", "seed {seed}");
    let mutations = mutations(record.schema, &record.applied, live);
    assert!(mutations.len() > 50);
    for mutation in mutations {
        // A swap that arrives at the config's own order is no drift from it.
        let is_repair =
            mutation.pointer == "/Steps" && mutation.live["Steps"] == record.applied["Steps"];
        let (kind, pointer) = (mutation.kind, &mutation.pointer);
        let is_found = !record.drift(&mutation.live).is_empty();
        assert!(is_found || is_repair, "seed {seed}: {kind} at {pointer}");
    }
}

#[test]
fn the_rules_accept_each_answer_and_find_each_mutation_of_it() {
    let schema = widget();
    for seed in 0..SEEDS {
        let mut random = Random(seed);
        let config = config(&mut random);
        let live = answer(&mut random, &config);
        assert_eq!(
            Record::importing(&schema, &config, &live).1,
            [],
            "seed {seed}"
        );
        check_mutations(&Record::plain(&schema, &config), &live, seed);
    }
}

#[test]
fn the_memory_accepts_each_answer_and_finds_each_mutation_of_it() {
    let schema = widget();
    for seed in 0..SEEDS {
        let mut random = Random(seed);
        let config = config(&mut random);
        let mut live = answer(&mut random, &config);
        live["Label"] = json!("as AWS has it");
        random.shuffle(&mut live["Steps"]);
        check_mutations(&Record::created(&schema, &config, &live), &live, seed);
    }
}

/// Before it applies an import, the engine reads again under the config that was reported, and
/// stops if the two reports differ.
#[test]
fn a_second_read_reports_what_the_import_did() {
    let schema = widget();
    for seed in 0..SEEDS * 5 {
        let mut random = Random(seed);
        let (wanted, other) = (config(&mut random), config(&mut random));
        let live = answer(&mut random, &other);
        let first = adopt(&schema, &wanted, &live);
        let second = read(&schema, &first.config, &first.memory, &live);
        assert_eq!(first.config, second.config, "seed {seed}");
    }
}

#[test]
fn an_update_that_aws_ignores_stays_in_the_plan() {
    let schema = widget();
    for seed in 0..SEEDS * 5 {
        let mut random = Random(seed);
        let (old, mut new) = (config(&mut random), config(&mut random));
        new["Password"] = old["Password"].clone();
        let live = answer(&mut random, &old);
        let mut record = Record::created(&schema, &old, &live);
        let planned = summary(&record.plan(&new, &live));
        record.update(&new, &live, &live);
        assert_eq!(summary(&record.drift(&live)), planned, "seed {seed}");
    }
}
