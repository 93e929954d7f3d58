//! `caisson flux build`.

use std::fs;

use serde_json::{Value, json};

use crate::project::{Project, Run, repository};

const GIT: &str = "sourceRef: { kind: GitRepository, name: flux-system }";

pub(crate) fn kustomization(name: &str, spec: &str) -> String {
    format!(
        "---\napiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\n\
         metadata: {{ name: {name}, namespace: flux-system }}\nspec: {{ {spec} }}\n"
    )
}

pub(crate) fn config_map(name: &str, data: &str) -> String {
    format!(
        "---\napiVersion: v1\nkind: ConfigMap\nmetadata: {{ name: {name} }}\ndata: {{ {data} }}\n"
    )
}

fn release(name: &str, reference: &str) -> String {
    format!(
        "---\napiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\n\
         metadata: {{ name: {name} }}\nspec: {{ valuesFrom: [{{ {reference} }}] }}\n"
    )
}

/// Returns a folder in which the Kustomization `apps`, with these further fields, builds `apps/`.
fn with_apps(fields: &str) -> Project {
    let project = Project::empty();
    let spec = format!("{GIT}, path: ./apps, targetNamespace: shop, {fields}");
    project.write("cluster/apps.yaml", kustomization("apps", &spec));
    project
}

fn objects(run: &Run) -> Vec<Value> {
    run.json()["objects"].as_array().unwrap().clone()
}

/// Returns each object's name, after that of its Kustomization.
pub(crate) fn names(run: &Run) -> Vec<String> {
    let mut names = Vec::new();
    for object in objects(run) {
        let owner = &object["metadata"]["labels"]["kustomize.toolkit.fluxcd.io/name"];
        names.push(format!("{owner}/{}", object["metadata"]["name"]).replace('"', ""));
    }
    names.sort();
    names
}

#[track_caller]
fn named(run: &Run, name: &str) -> Value {
    let mut objects = objects(run).into_iter();
    objects
        .find(|object| object["metadata"]["name"] == name)
        .unwrap()
}

#[test]
fn a_bootstrapped_cluster_is_built_once_from_wherever_it_is_named() {
    let project = Project::copy_of("tests/fixtures/flux");
    let run = project.run("flux build clusters/prod --json").ok();
    assert_eq!(run.json()["diagnostics"], json!([]));
    assert_eq!(
        names(&run),
        [
            "apps/shop",
            "flux-system/apps",
            "flux-system/flux-system",
            "flux-system/flux-system",
            "flux-system/settings",
            "settings/settings",
            "shop/eu-extra",
            "shop/eu-values-gk87gdcfkg",
            "shop/eu-web",
            "shop/eu-worker",
        ]
    );
    let values = json!({ "host": "shop.example.com", "replicas": 3, "tier": "gold" });
    assert_eq!(named(&run, "eu-web")["spec"]["values"], values);
    let worker = named(&run, "eu-worker");
    assert_eq!(worker["metadata"]["namespace"], "shop");
    assert_eq!(
        worker["metadata"]["annotations"],
        json!({ "team": "sales" })
    );
    assert_eq!(
        worker["spec"]["template"]["spec"]["containers"][0]["image"],
        "worker:2"
    );
    // The Kustomization `flux-system` gets this from its own patch.
    assert_eq!(named(&run, "apps")["metadata"]["labels"]["cluster"], "prod");
    for paths in [".", "apps clusters", "clusters/prod/flux-system/sync.yaml"] {
        let other = project.run(&format!("flux build {paths} --json")).ok();
        assert_eq!(objects(&other), objects(&run), "{paths}");
    }
    project
        .run("flux build .")
        .ok()
        .prints("---\napiVersion: ")
        .prints("    replicas: 3\n");
}

#[test]
fn what_cannot_be_resolved_hides_nothing_else() {
    let project = with_apps("");
    let elsewhere = "sourceRef: { kind: GitRepository, name: other }, path: ./apps";
    let more = kustomization("other", elsewhere)
        + &kustomization("packed", "sourceRef: { kind: OCIRepository, name: packed }")
        + &kustomization("charted", &format!("{GIT}, path: ./charted"))
        + &kustomization("lost", &format!("{GIT}, path: ./lost"));
    let releases = release("good", "kind: ConfigMap, name: values")
        + &release("bad", "kind: Secret, name: absent")
        + &config_map("values", "values.yaml: 'a: 1'");
    project
        .write("cluster/more.yaml", more)
        .write("charted/kustomization.yaml", "helmCharts: [{ name: a }]")
        .write(
            "apps/kustomization.yaml",
            "resources: [a.yaml, 'https://example.invalid/b.yaml']",
        )
        .write("apps/a.yaml", releases);
    let run = project.run("flux build cluster --json").exits(1);
    assert_eq!(names(&run), ["apps/good", "apps/values"]);
    assert_eq!(run.json()["diagnostics"].as_array().unwrap().len(), 6);
    run.says("https://example.invalid/b.yaml is a remote resource")
        .says("HelmRelease shop/bad: Secret shop/absent was not found")
        .says("GitRepository flux-system/other, is not in this folder")
        .says("OCIRepository flux-system/packed, is not in this folder")
        .says("`helmCharts` is not supported")
        .says("charted/kustomization.yaml:1:1")
        .says("its source has no folder `./lost`");
    let run = project
        .run("flux build cluster --json --local-source other")
        .exits(1);
    assert!(names(&run).contains(&"other/values".to_owned()));
}

#[test]
fn each_cluster_keeps_its_own_variables() {
    let project = Project::empty();
    let spec = format!(
        "{GIT}, path: ./apps, postBuild: {{ substituteFrom: [{{ kind: ConfigMap, name: vars }}] }}"
    );
    for cluster in ["one", "two", "three"] {
        project.write(
            &format!("clusters/{cluster}/apps.yaml"),
            kustomization("apps", &spec),
        );
    }
    project
        .write("clusters/one/vars.yaml", config_map("vars", "WHERE: one"))
        .write("clusters/two/vars.yaml", config_map("vars", "WHERE: two"))
        .write("apps/a.yaml", config_map("a", "place: '${WHERE}'"));
    let run = project.run("flux build clusters --json").ok();
    let places: Vec<_> = objects(&run)
        .iter()
        .map(|object| object["data"]["place"].clone())
        .collect();
    assert_eq!(places, ["one", "${WHERE}", "two"]);
    run.says("ConfigMap flux-system/vars was not found");
    project.run("flux build clusters --strict").exits(1);
}

#[test]
fn an_artifact_is_copied_together_from_the_repository() {
    let project = Project::empty();
    let generator = "apiVersion: source.extensions.fluxcd.io/v1beta1
kind: ArtifactGenerator
metadata: { name: split, namespace: flux-system }
spec:
  sources: [{ alias: all, kind: GitRepository, name: flux-system }]
  artifacts:
    - name: apps
      copy:
        - { from: '@all/apps/prod/**', to: '@artifact/live/', exclude: ['draft*'] }
        - { from: '@all/shared', to: '@artifact/live/' }
";
    let spec = "sourceRef: { kind: ExternalArtifact, name: apps }, path: ./live";
    project
        .write(
            "cluster/all.yaml",
            format!("{generator}{}", kustomization("apps", spec)),
        )
        .write("apps/prod/a.yaml", config_map("a", ""))
        .write("apps/prod/draft.yaml", "not: an object")
        .write("shared/b.yaml", config_map("b", ""));
    let run = project.run("flux build cluster --json").ok();
    assert_eq!(names(&run), ["apps/a", "apps/b"]);
}

#[test]
fn sops_files_are_opened_with_a_key_and_give_placeholders_without() {
    let fixtures = repository().join("tests/fixtures/sops");
    let mut project = with_apps("postBuild: { substituteFrom: [{ kind: Secret, name: vars }] }");
    for name in ["secrets.yaml", "app.env"] {
        let bytes = fs::read(fixtures.join("encrypted").join(name)).unwrap();
        project
            .write(&format!("apps/{name}"), &bytes)
            .write(&format!("vars/{name}"), &bytes);
    }
    let generator = "secretGenerator: [{ name: vars, envs: [app.env], \
                     options: { disableNameSuffixHash: true } }]";
    project
        .write(
            "cluster/vars.yaml",
            kustomization("vars", &format!("{GIT}, path: ./vars")),
        )
        .write("vars/kustomization.yaml", generator)
        .write(
            "apps/a.yaml",
            release("web", "kind: Secret, name: database"),
        )
        .write("apps/b.yaml", config_map("uses", "password: '${PASSWORD}'"));
    let run = project.run("flux build cluster --json").ok().lacks("ENC[");
    assert_eq!(
        named(&run, "uses")["data"]["password"],
        "..PLACEHOLDER_PASSWORD.."
    );

    project.set(
        "SOPS_AGE_KEY",
        fs::read_to_string(fixtures.join("keys/ada.txt")).unwrap(),
    );
    let run = project
        .run("flux build cluster --json")
        .ok()
        .lacks("hush")
        .lacks("aHVzaC");
    assert_eq!(
        named(&run, "web")["spec"]["values"]["api"]["token"],
        "(secret)"
    );
    let run = project.run("flux build cluster --json --show-secrets").ok();
    assert_eq!(
        named(&run, "web")["spec"]["values"]["api"]["token"],
        "hush-token"
    );
    assert_eq!(named(&run, "uses")["data"]["password"], "hush-password");

    project.set(
        "SOPS_AGE_KEY",
        fs::read_to_string(fixtures.join("keys/eve.txt")).unwrap(),
    );
    project
        .run("flux build cluster")
        .ok()
        .says("placeholders stand for values");
}

#[test]
fn a_secret_stays_hidden_on_its_way_through_a_produced_kustomization() {
    let project = with_apps("postBuild: { substituteFrom: [{ kind: Secret, name: vars }] }");
    let secret =
        "{ apiVersion: v1, kind: Secret, metadata: { name: vars }, stringData: { A: hush } }";
    let inner = format!(
        "{GIT}, path: ./inner, images: [{{ name: a, newName: '${{A}}' }}], \
         patches: [{{ target: {{}}, \
         patch: '[{{ op: add, path: /spec/hostname, value: \"${{A}}\" }}]' }}]"
    );
    let pod = "{ apiVersion: v1, kind: Pod, metadata: { name: p }, \
               spec: { containers: [{ image: a }] } }";
    project
        .write("cluster/vars.yaml", secret)
        .write("apps/a.yaml", kustomization("inner", &inner))
        .write("inner/a.yaml", pod);
    project
        .run("flux build cluster")
        .ok()
        .lacks("hush")
        .prints("hostname: (secret)");
    let run = project.run("flux build cluster --show-secrets").ok();
    run.prints("hostname: hush").prints("image: hush");
}

#[cfg(unix)]
#[test]
fn no_file_outside_the_root_is_read() {
    let project = Project::empty();
    project.write("outside.txt", "hush").write(
        "inside/cluster/apps.yaml",
        kustomization("apps", &format!("{GIT}, path: ./apps")),
    );
    std::os::unix::fs::symlink(project.path("outside.txt"), project.path("inside/link")).unwrap();
    for (file, reason) in [
        ("../../outside.txt", "is outside the repository"),
        ("../link", "a link that leads out of the repository"),
        ("/outside.txt", "is absolute"),
    ] {
        let generator = format!("configMapGenerator: [{{ name: c, files: [{file}] }}]");
        project.write("inside/apps/kustomization.yaml", generator);
        project
            .run("flux build inside/cluster")
            .exits(1)
            .says(reason)
            .lacks("hush");
    }
}

#[test]
fn a_kustomization_that_produces_itself_comes_to_an_end() {
    let project = Project::empty();
    let spec = format!("{GIT}, path: ./cluster, patches: []");
    project.write("cluster/a.yaml", kustomization("a", &spec));
    assert_eq!(
        names(&project.run("flux build cluster --json").ok()),
        ["a/a"]
    );
    project.edit("cluster/a.yaml", "patches: []", "namePrefix: x-");
    assert_eq!(
        names(&project.run("flux build cluster --json").ok()),
        ["a/x-a", "x-a/x-a"]
    );
}

#[test]
fn a_kustomization_that_keeps_renaming_itself_is_stopped() {
    let project = with_apps("postBuild: { substitute: { NAME: a } }");
    let spec =
        format!("{GIT}, path: ./apps, postBuild: {{ substitute: {{ NAME: '${{NAME}}a' }} }}");
    project.write("apps/a.yaml", kustomization("'${NAME}'", &spec));
    project
        .run("flux build cluster")
        .exits(1)
        .says("produces itself under a new name");
}

#[test]
fn the_kustomization_at_the_path_is_rewritten_as_by_flux() {
    let project = with_apps("");
    project
        .write(
            "apps/kustomization.yaml",
            "components: [../part]\ncommonLabels: { v: 1 }",
        )
        .write(
            "part/kustomization.yaml",
            "kind: Component\nresources: [a.yaml]",
        )
        .write("part/a.yaml", config_map("a", ""));
    let metadata = &named(&project.run("flux build cluster --json").ok(), "a")["metadata"];
    assert_eq!(metadata["labels"]["v"], "1");
    let origin = &metadata["annotations"]["config.kubernetes.io/origin"];
    assert_eq!(origin, "path: ../part/a.yaml\n");
}

#[test]
fn a_folder_with_no_kustomization_to_start_from_is_an_error() {
    let project = Project::empty();
    project.write("apps/a.yaml", config_map("a", ""));
    project
        .run("flux build apps")
        .exits(1)
        .says("there is no Flux Kustomization");
    project
        .run("flux build absent")
        .exits(1)
        .says("cannot read absent");
}

#[test]
fn no_message_quotes_a_secret_that_was_substituted_into_a_kustomization() {
    let project = with_apps("postBuild: { substituteFrom: [{ kind: Secret, name: vars }] }");
    let secret =
        "{ apiVersion: v1, kind: Secret, metadata: { name: vars }, stringData: { A: hush } }";
    project
        .write("cluster/vars.yaml", secret)
        .write("inner/a.yaml", release("a", "kind: Secret, name: absent"))
        .write("broken/hush/a.yaml", "a: 1");
    let inner = format!("{GIT}, path: ./inner");
    let patch = "[{ op: remove, path: \"/spec/valuesFrom/${A}\" }]";
    for (spec, reason) in [
        (
            format!("{inner}, components: ['./x/../${{A}}']"),
            "neither a file",
        ),
        (
            format!("{inner}, components: ['https://example.invalid/${{A}}?ref=1']"),
            "remote",
        ),
        (
            format!("{inner}, targetNamespace: '${{A}}'"),
            "was not found",
        ),
        (
            format!("{inner}, patches: [{{ target: {{}}, patch: '{patch}' }}]"),
            "cannot be applied",
        ),
        (format!("{GIT}, path: './broken/${{A}}'"), "has no `kind`"),
        (
            "sourceRef: { kind: Bucket, name: '${A}' }".to_owned(),
            "not in this folder",
        ),
    ] {
        project.write("apps/a.yaml", kustomization("inner", &spec));
        for command in ["flux build cluster", "flux build cluster --json"] {
            project.run(command).exits(1).says(reason).lacks("hush");
        }
    }
}

#[test]
fn a_kustomization_that_its_folder_does_not_list_is_built_only_if_it_is_named() {
    let project = with_apps("");
    project
        .write(
            "cluster/kustomization.yaml",
            "resources: [apps.yaml, sync.yaml]",
        )
        .write(
            "cluster/sync.yaml",
            kustomization("root", &format!("{GIT}, path: ./cluster")),
        )
        .write(
            "cluster/old.yaml",
            kustomization("old", &format!("{GIT}, path: ./apps")),
        )
        .write("apps/a.yaml", config_map("a", ""));
    let run = project.run("flux build cluster --json").ok();
    assert_eq!(names(&run), ["apps/a", "root/apps", "root/root"]);
    run.says("Kustomization flux-system/old: it is not built");
    let run = project
        .run("flux build cluster cluster/old.yaml --json")
        .ok();
    assert_eq!(names(&run), ["apps/a", "old/a", "root/apps", "root/root"]);

    // The one that builds the folder is applied by hand, and is met last.
    project.edit("cluster/kustomization.yaml", ", sync.yaml", "");
    let run = project.run("flux build cluster --json").ok();
    assert_eq!(names(&run), ["apps/a", "root/apps"]);
}

#[test]
fn a_cluster_that_only_names_files_elsewhere_is_built_as_it_produces_itself() {
    let project = Project::empty();
    let root = format!("{GIT}, path: ./clusters/one, postBuild: {{ substitute: {{ ENV: prod }} }}");
    let apps = format!("{GIT}, path: './apps/${{ENV}}'");
    project
        .write(".git/HEAD", "")
        .write(
            "clusters/one/kustomization.yaml",
            "resources: [../../base/all.yaml]",
        )
        .write(
            "base/all.yaml",
            kustomization("apps", &apps) + &kustomization("root", &root),
        )
        .write("apps/prod/a.yaml", config_map("a", ""));
    for path in ["clusters/one", "clusters"] {
        let run = project.run(&format!("flux build {path} --json")).ok();
        assert_eq!(names(&run), ["apps/a", "root/apps", "root/root"]);
    }
}

#[test]
fn a_patch_for_a_remote_object_is_left_out_with_it() {
    let project = with_apps("");
    let settings = "resources: [a.yaml, 'https://example.invalid/b.yaml']\n\
                    patches: [{ patch: '{ apiVersion: v1, kind: Pod, metadata: { name: b } }' }]";
    project
        .write("apps/kustomization.yaml", settings)
        .write("apps/a.yaml", config_map("a", ""));
    let run = project.run("flux build cluster --json").exits(1);
    assert_eq!(names(&run), ["apps/a"]);
    assert_eq!(run.json()["diagnostics"].as_array().unwrap().len(), 1);
}

#[test]
fn a_config_map_that_is_generated_from_a_sops_file_gets_a_warning() {
    let project = with_apps("");
    let file = repository().join("tests/fixtures/sops/encrypted/app.env");
    project
        .write("apps/app.env", fs::read(file).unwrap())
        .write(
            "apps/kustomization.yaml",
            "configMapGenerator: [{ name: a, envs: [app.env] }]",
        );
    project
        .run("flux build cluster")
        .ok()
        .says("its data stays encrypted with SOPS");
}

#[test]
fn a_secret_that_several_kustomizations_miss_gets_one_warning() {
    let fields = "postBuild: { substituteFrom: [{ kind: Secret, name: vars }] }";
    let project = with_apps(fields);
    project
        .write(
            "cluster/more.yaml",
            kustomization("more", &format!("{GIT}, path: ./apps, {fields}")),
        )
        .write("apps/a.yaml", config_map("a", ""));
    let run = project.run("flux build cluster --json").ok();
    assert_eq!(run.json()["diagnostics"].as_array().unwrap().len(), 1);
    run.says("Kustomization flux-system/apps and 1 more: unreadable Secrets");
}

#[test]
fn an_unrelated_name_is_not_suggested_for_a_missing_object() {
    let project = with_apps("postBuild: { substituteFrom: [{ kind: ConfigMap, name: v }] }");
    project.write("apps/a.yaml", config_map("a", ""));
    let run = project.run("flux build cluster").ok();
    run.says("flux-system/v was not found")
        .lacks("did you mean");
}
