//! Prepares a real stack and its state for the page, with a stand-in for every secret.
//!
//! A stand-in would make its resource look changed. So the stack is evaluated twice, as it is
//! and with stand-ins, and each recorded field that was up to date is brought up to date again.

mod files;
mod stand_ins;
mod trace;
mod yaml;

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::sync::Arc;

use caisson_engine::{Error, Plan, PlanOptions};
use caisson_model::driver::{Difference, DriverError, ErrorKind, LoadedDriver};
use caisson_model::grants::{DriverSetup, DriverSource};
use caisson_model::state::{ObjectKey, Record, Snapshot};
use caisson_model::values::Evaluator;
use caisson_model::{FieldPath, Map, Segment, Value};
use serde_json::Value as Json;

use self::files::{Redactor, SecretFields};
use self::stand_ins::{StandIns, to_base64};
use crate::run::{Run, Stop};
use crate::{Answer, Folder, Memory, Question, session};

const BYTE_ORDER_MARK: char = '\u{feff}';

/// What an export needs from the command line.
pub trait Host {
    /// A new instance of the `values` component.
    fn evaluator(&self) -> Result<Box<dyn Evaluator>, Error>;

    fn load(&self, source: &DriverSource) -> Result<LoadedDriver, String>;

    /// The fields of this config that the driver's `diff`, run with no rights, calls secret.
    fn secret_fields(
        &self,
        driver: &DriverSetup,
        type_name: &str,
        config: &Value,
    ) -> Vec<FieldPath>;

    fn variable(&self, name: &str) -> Option<String>;
}

/// What is safe to serve.
pub struct Export {
    pub folder: Folder,
    pub memory: Memory,
}

/// What one evaluation of the stack showed.
#[derive(Default)]
struct Survey {
    configs: BTreeMap<ObjectKey, Value>,
    plan: Option<Plan>,
    fields: SecretFields,
    /// Values that are secret in themselves, and not because they derive from a secret.
    secrets: Vec<Value>,
}

/// `named` has the paths of the files that stack files name, as against those that expressions
/// read.
pub fn export(
    mut folder: Folder,
    named: &BTreeSet<String>,
    real: &Snapshot,
    host: &dyn Host,
) -> Result<Export, Error> {
    let variables = files::declared_variables(&folder).into_iter();
    folder.variables = variables
        .filter_map(|name| host.variable(&name).map(|value| (name, value)))
        .collect();
    let before = survey(&folder, real, host)?;

    let mut redactor = Redactor::new(&before.fields);
    let stand_ins = &mut redactor.trace.stand_ins;
    before
        .secrets
        .iter()
        .for_each(|secret| stand_ins.learn(secret, false));
    real.records
        .values()
        .for_each(|record| stand_ins.learn(&record.config, true));
    real.drivers
        .values()
        .for_each(|driver| stand_ins.learn(&driver.config, true));
    let marked_files = take_byte_order_marks(&mut folder);
    redactor.redact(&mut folder, named)?;
    redactor.sweep(&mut folder);
    for path in marked_files {
        folder
            .files
            .entry(path)
            .and_modify(|text| text.insert(0, BYTE_ORDER_MARK));
    }
    let mut state = withheld(real.clone(), &mut redactor.trace.stand_ins);

    // Should a stand-in break the stack, the page shows where.
    if let Ok(after) = survey(&folder, &state, host) {
        settle(&mut state, real, &before, after);
    }
    Ok(Export {
        folder,
        memory: Memory::of(state),
    })
}

/// `file` copies a byte order mark, but one would keep the search for secrets from parsing the
/// file.
fn take_byte_order_marks(folder: &mut Folder) -> Vec<String> {
    let mut paths = Vec::new();
    for (path, text) in &mut folder.files {
        if text.starts_with(BYTE_ORDER_MARK) {
            *text = text.trim_start_matches(BYTE_ORDER_MARK).to_owned();
            paths.push(path.clone());
        }
    }
    paths
}

/// Plans as if no driver saw a difference, which evaluates every config against the recorded
/// outputs.
fn survey(folder: &Folder, state: &Snapshot, host: &dyn Host) -> Result<Survey, Error> {
    let mut memory = Memory::of(state.clone());
    let context = session::context(folder.project(), host.evaluator()?, state);
    let result = Rc::new(RefCell::new(None));
    let kept = result.clone();
    let mut run = Run::new(
        caisson_engine::plan(context, PlanOptions::default()),
        move |planned| {
            kept.replace(Some(planned));
            Json::Null
        },
    );
    let by_id = state
        .records
        .values()
        .map(|record| ((&record.driver, &record.type_name, &record.id), record));
    let (records, mut survey) = (by_id.collect::<BTreeMap<_, _>>(), Survey::default());
    while let Stop::Questions(questions) = run.proceed(&mut memory) {
        let answer = |question| match question {
            Question::Load(source) => match host.load(&source) {
                Ok(loaded) => Answer::Loaded(survey.described(loaded, state)),
                Err(message) => Answer::Failed(DriverError::new(ErrorKind::Other, message)),
            },
            Question::Diff {
                driver,
                type_name,
                prior,
                config,
            } => {
                survey.evaluated(
                    &type_name,
                    &config,
                    &host.secret_fields(&driver, &type_name, &config),
                );
                survey.secrets.extend(
                    driver
                        .config
                        .secret_paths()
                        .iter()
                        .filter_map(|at| driver.config.get(&at.0).cloned()),
                );
                let record = prior
                    .as_ref()
                    .and_then(|prior| records.get(&(&driver.name, &type_name, &prior.object.id)));
                survey
                    .configs
                    .extend(record.map(|record| (record.key.clone(), config)));
                let outputs = prior.map(|prior| prior.object.outputs).unwrap_or_default();
                Answer::Difference(Difference {
                    outputs,
                    ..Difference::default()
                })
            }
        };
        run.take(questions.into_iter().map(answer).collect(), &mut memory);
    }
    survey.plan = result.take().transpose()?.map(|planned| planned.plan);
    Ok(survey)
}

impl Survey {
    fn described(&mut self, loaded: LoadedDriver, state: &Snapshot) -> LoadedDriver {
        let description = &loaded.description;
        self.fields
            .by_type
            .entry(String::new())
            .or_default()
            .extend(description.secret_config.iter().cloned());
        for kind in &description.types {
            self.fields
                .by_type
                .entry(kind.name.clone())
                .or_default()
                .extend(kind.secret_config.iter().cloned());
            for record in state
                .records
                .values()
                .filter(|record| record.type_name == kind.name)
            {
                self.secrets.extend(
                    kind.secret_outputs
                        .iter()
                        .filter_map(|path| record.outputs.get(&path.0).cloned()),
                );
            }
        }
        loaded
    }

    fn evaluated(&mut self, type_name: &str, config: &Value, secret_fields: &[FieldPath]) {
        self.secrets.extend(
            config
                .secret_paths()
                .iter()
                .filter_map(|path| config.get(&path.0).cloned()),
        );
        for (path, field) in secret_fields
            .iter()
            .filter_map(|path| Some((path, config.get(&path.0)?)))
        {
            field.for_each_leaf(&mut |within, leaf| {
                self.fields.texts.extend(leaf.as_str().map(str::to_owned));
                let place = FieldPath([&path.0[..], within].concat());
                self.fields
                    .leaves
                    .entry(type_name.to_owned())
                    .or_default()
                    .insert(place);
            });
            self.secrets.push(field.clone());
        }
    }
}

/// What drivers keep for themselves is dropped, since nothing marks the secrets in it.
fn withheld(mut state: Snapshot, stand_ins: &mut StandIns) -> Snapshot {
    state
        .records
        .values_mut()
        .for_each(|record| clean(Arc::make_mut(record), stand_ins));
    for intent in state.intents.values_mut().map(Arc::make_mut) {
        clean(&mut intent.record, stand_ins);
        intent.operation = None;
    }
    state
        .notes
        .values_mut()
        .for_each(|notes| notes.notes.fill("withheld".to_owned()));
    state
        .drivers
        .values_mut()
        .for_each(|driver| stand_ins.clean(&mut driver.config));
    state
        .outputs
        .values_mut()
        .for_each(|output| stand_ins.clean(output));
    state
        .lock
        .iter_mut()
        .flat_map(|lock| lock.steps.values_mut().flatten())
        .for_each(|step| step.data.clear());
    state
}

fn clean(record: &mut Record, stand_ins: &mut StandIns) {
    for name in std::iter::once(&mut record.id).chain(&mut record.identity) {
        *name = if record.secret_id {
            stand_ins.of(name)
        } else {
            stand_ins.sweep(name, &[])
        };
    }
    record.target = stand_ins.sweep(&record.target, &[]);
    record.data.clear();
    for value in [
        &mut record.config,
        &mut record.outputs,
        &mut record.settings.replace_on,
    ] {
        stand_ins.clean(value);
    }
}

/// Takes values only from `after`, which has seen no secret.
fn settle(state: &mut Snapshot, real: &Snapshot, before: &Survey, after: Survey) {
    for (key, wanted) in &after.configs {
        let (Some(record), Some(really_wanted)) =
            (state.records.get_mut(key), before.configs.get(key))
        else {
            continue;
        };
        let Record {
            config, outputs, ..
        } = Arc::make_mut(record);
        let earlier = config.clone();
        wanted.for_each_leaf(&mut |path, leaf| {
            let pair = real.records[key]
                .config
                .get(path)
                .zip(really_wanted.get(path));
            if pair.is_some_and(|(recorded, wanted)| recorded.same_data(wanted))
                && !leaf.has_unknown()
            {
                let mut leaf = leaf.clone();
                if config.get(path).is_some_and(Value::has_secret) {
                    leaf.mark_secret();
                }
                config.set(path, leaf);
            }
        });
        echo(outputs, [&earlier, config], &real.records[key]);
    }
    let (Some(before), Some(after)) = (&before.plan, after.plan) else {
        return;
    };
    for change in after.outputs {
        let really_changed = before
            .outputs
            .iter()
            .any(|real| real.path.overlaps(&change.path));
        if let (false, Some((Segment::Key(name), within)), Some(new)) =
            (really_changed, change.path.0.split_first(), change.new)
            && let Some(output) = state.outputs.get_mut(name).filter(|_| !new.has_unknown())
        {
            output.set(within, new);
        }
    }
}

/// An output may repeat the config, as a Kubernetes object does, in which a Secret's entries are
/// encoded. Where it did, it takes the config's settled value, so that the driver finds the two in
/// agreement.
fn echo(outputs: &mut Value, [earlier, settled]: [&Value; 2], real: &Record) {
    let mut encoded = BTreeMap::new();
    let mut repeats = Vec::new();
    settled.for_each_leaf(&mut |path, leaf| {
        encoded.extend(
            earlier
                .get(path)
                .and_then(Value::as_str)
                .map(to_base64)
                .zip(leaf.as_str().map(to_base64)),
        );
        for (name, output) in real.outputs.as_map().into_iter().flat_map(Map::iter) {
            if output
                .get(path)
                .zip(real.config.get(path))
                .is_some_and(|(output, config)| output.same_data(config))
            {
                repeats.push((
                    [&[Segment::Key(name.to_owned())], path].concat(),
                    leaf.clone(),
                ));
            }
        }
    });
    outputs.for_each_leaf(&mut |path, leaf| {
        repeats.extend(
            leaf.as_str()
                .and_then(|text| encoded.get(text))
                .map(|text| (path.to_vec(), text.as_str().into())),
        );
    });
    for (path, mut leaf) in repeats {
        if outputs.get(&path).is_some_and(Value::has_secret) {
            leaf.mark_secret();
        }
        outputs.set(&path, leaf);
    }
}
