//! Where keys are found, what happens without the right one, and who may use them.

use super::{FROM_FILE, FROM_OBJECTS, OBJECT_VALUES, key_of, project, stack};

const PASSWORD: &str = "eval values.db.password -f app.yaml --show-secrets";

#[test]
fn keys_from_every_place_count_together() {
    let mut project = project();
    project.set("SOPS_AGE_KEY", "");
    project.write("../.config/sops/age/keys.txt", key_of("ada"));
    project.run(PASSWORD).ok().prints("hush-password");

    project.set("XDG_CONFIG_HOME", project.path("../elsewhere"));
    let without_key = project.run(PASSWORD).ok().prints("..PLACEHOLDER_");
    without_key.says("elsewhere/sops/age/keys.txt");

    project.write("../elsewhere/sops/age/keys.txt", key_of("bob"));
    project.write("../named.txt", key_of("eve").replace('\n', "\r\n"));
    project.set("SOPS_AGE_KEY_FILE", "../named.txt");
    let from_two_groups = PASSWORD.replace("app.yaml", "groups.json");
    project.run(&from_two_groups).ok().prints("hush-password");
}

#[test]
fn without_the_key_a_stack_plans_unless_it_uses_the_values() {
    let mut project = project();
    let objects = format!("sources: [secrets.yaml]\n{FROM_OBJECTS}");
    let dotenv = "valuesFrom: [{ file: app.env }]";
    for (key, reason) in [
        (String::new(), "there is no age key to decrypt"),
        (key_of("eve"), "none of your age keys opens"),
    ] {
        project.set("SOPS_AGE_KEY", key);
        for (keys, content, file) in [
            (FROM_FILE, "${values.db.password}", "app.yaml"),
            (dotenv, "${values.PASSWORD}", "app.env"),
            (&objects, OBJECT_VALUES, "secrets.yaml"),
        ] {
            let reason = format!("{reason} `{file}`");
            project.write("caisson.yaml", stack(keys, "plain"));
            project.run("plan").ok().says("warning").says(&reason);
            project.write("caisson.yaml", stack(keys, content));
            let refusal = project.run("apply --yes").exits(1);
            refusal.says(&reason).says("SOPS_AGE_KEY_FILE");
        }
    }
    project.write("caisson.yaml", stack("sources: [secrets.yaml]", "plain"));
    project
        .run("validate")
        .ok()
        .says("1 file(s) under `sources`");
    project
        .unset("SOPS_AGE_KEY")
        .run("validate")
        .ok()
        .lacks("warning");
}

#[test]
fn a_key_that_is_set_wrongly_is_explained_and_not_shown() {
    let mut project = project();
    project.write("caisson.yaml", stack(FROM_FILE, "${values.db.password}"));
    project
        .set("SOPS_AGE_KEY", "keys.txt")
        .set("SOPS_AGE_KEY_FILE", key_of("ada"));
    project
        .run("validate")
        .exits(1)
        .says("line 1 of SOPS_AGE_KEY is not an age key")
        .says("cannot read the file that SOPS_AGE_KEY_FILE names")
        .lacks("AGE-SECRET-KEY-1Q")
        .lacks(key_of("ada").lines().last().unwrap());
}

#[test]
fn a_file_for_another_kind_of_key_gets_advice() {
    let project = project();
    project.edit("app.yaml", "    age:", "    hc_vault:");
    project.write("caisson.yaml", stack(FROM_FILE, "${values.db.password}"));
    let refusal = project.run("validate").exits(1);
    refusal
        .says("`app.yaml` is encrypted for Vault")
        .says("`sops decrypt FILE` into `-f -`");
}

#[test]
fn a_policy_that_allows_decrypting_keeps_the_keys_from_stacks_and_drivers() {
    let mut project = project();
    project
        .write("private/keys.txt", key_of("ada"))
        .write("../.config/sops/age/keys.txt", key_of("bob"));
    project.set("SOPS_AGE_KEY_FILE", "private/keys.txt");
    std::os::unix::fs::symlink("private/keys.txt", project.path("link")).unwrap();
    let policy = "{ allowDecryption: true, variables: ['*'], files: [..], drivers: \
                  [{ source: random }, { source: fs, allow: { write: [out], read: [private] } }] }";
    project.write("../policy.yaml", policy);
    project.set("SOPS_AGE_KEY", key_of("ada"));
    let usual =
        "valuesFrom: [{ file: ../.config/sops/age/keys.txt, targetPath: key, literal: true }]";
    for (keys, content) in [
        ("variables: [SOPS_AGE_KEY]", "${SOPS_AGE_KEY}"),
        ("", r#"${file("link")}"#),
        (usual, "${values.key}"),
    ] {
        project.write("caisson.yaml", stack(keys, content));
        project.run("plan").ok();
        let refusal = project.run("plan --policy ../policy.yaml").exits(1);
        refusal.says("no stack may read").lacks("AGE-SECRET");
    }
    let granted = stack("", "plain").replace("write: [out]", "write: [out], read: [private]");
    project.write("caisson.yaml", granted);
    project.run("plan").ok();
    let refusal = project.run("plan --policy ../policy.yaml").exits(1);
    refusal.says("it would expose");
}

#[test]
fn a_policy_must_allow_decrypting() {
    let mut project = project();
    let drivers = "drivers: [{ source: random }, { source: fs, allow: { write: [out] } }]";
    project
        .write("caisson.yaml", stack("", "${values.db.password}"))
        .write("../policy.yaml", drivers);
    project.set("CAISSON_POLICY", "../policy.yaml");
    let refusal = project.run("plan -f app.yaml").exits(1);
    refusal.says("does not allow it").says("allowDecryption");
    let merged = project.run("values merge app.yaml --show-secrets").ok();
    merged.prints("..PLACEHOLDER_password..").lacks("hush");

    project.write(
        "../policy.yaml",
        format!("{drivers}\nallowDecryption: true"),
    );
    project.run("plan -f app.yaml").ok().lacks("hush");
}

#[test]
fn a_remote_module_gains_nothing_from_the_key() {
    let project = project();
    project
        .write("../module/app.yaml", project.read("app.yaml"))
        .write(
            "../module/caisson.yaml",
            format!("{FROM_FILE}\noutputs: {{ password: '${{values.db.password}}' }}"),
        );
    let commit = "cd ../module && git init -q -b main && git add -A && \
                  git -c user.name=test -c user.email=test@a.test commit -q -m module";
    project.shell(commit).ok();
    let module = std::fs::canonicalize(project.path("../module")).unwrap();
    // The root stack has the very same file, and may decrypt its own copy.
    let keys = format!(
        "{FROM_FILE}\nstacks: {{ web: {{ source: 'git::file://{}?ref=main' }} }}",
        module.display()
    );
    project.write("caisson.yaml", stack(&keys, "${web.password}"));
    project.run("get").ok();
    let refusal = project.run("plan").exits(1);
    refusal.says("a remote module are never decrypted");
}
