//! Checks the samples, runs every scenario on each, and deletes what was made.

use std::collections::BTreeSet;
use std::path::Path;

use caisson_engine::Overrides;
use caisson_runtime::{Options, Runtime};
use serde_json::json;
use tempfile::TempDir;

use crate::bench::Bench;
use crate::check::{Check, NotPassed, skip};
use crate::error::Error;
use crate::input_files::copy_files;
use crate::origins::point_at_samples;
use crate::report::{Event, Finding, Report, Status};
use crate::sample::Sample;
use crate::samples::Samples;
use crate::scenarios;
use crate::trial::{DEPENDENT, Trial};

/// The temporary folder that holds the suite's stack file and its state.
pub struct ScratchFolder(TempDir);

impl ScratchFolder {
    pub fn new() -> Result<Self, Error> {
        let mut builder = tempfile::Builder::new();
        Ok(Self(builder.prefix("caisson-driver-test-").tempdir()?))
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    /// Makes a runtime work in this folder, so that the user's own state never sees the samples.
    pub fn configure(&self, options: &mut Options) {
        options.root = self.path().to_owned();
        options.state = None;
    }
}

pub struct Suite {
    bench: Bench,
    samples: Vec<Sample>,
    folder: ScratchFolder,
}

impl Suite {
    /// Finds the mistakes in the samples, and makes nothing yet. The runtime's options must have
    /// gone through [`ScratchFolder::configure`].
    pub fn new(
        folder: ScratchFolder,
        runtime: Runtime,
        samples: Samples,
        mut overrides: Overrides,
    ) -> Result<Self, Error> {
        let Samples {
            mut stack,
            samples,
            home,
        } = samples;
        stack.set(
            &["drivers", DEPENDENT],
            json!({ "source": "random" }).into(),
        );
        for file in &mut overrides.value_files {
            *file = std::path::absolute(&*file)?.to_string_lossy().into_owned();
        }
        let suite = Self {
            bench: Bench::new(runtime, stack, overrides),
            samples,
            folder,
        };
        suite.validate(&home)?;
        Ok(suite)
    }

    /// Makes, changes and deletes real objects. After an interrupt it starts no more scenarios, but
    /// still tries to delete what it made.
    pub fn run(mut self, tell: &mut dyn FnMut(Event)) -> Report {
        let mut report = Report {
            untested: self.untested_types(),
            ..Report::default()
        };
        for sample in &self.samples {
            if !self.bench.is_interrupted() {
                try_sample(&mut self.bench, sample, &mut report, tell);
            }
        }
        report.is_interrupted = self.bench.is_interrupted();
        if let Err(NotPassed::Failed(reason) | NotPassed::Skipped(reason)) = self.bench.destroy() {
            self.folder.0.disable_cleanup(true);
            report.cleanup_failure = Some(reason);
        }
        report
    }

    /// Validates one stack for each variant, which holds that variant of every sample.
    fn validate(&self, home: &Path) -> Result<(), Error> {
        let mut stacks = std::array::from_fn::<_, 4, _>(|_| self.bench.base.clone());
        for sample in &self.samples {
            for (stack, variant) in stacks.iter_mut().zip(sample.valid_variants()) {
                if let Some(block) = variant {
                    stack.set(&["resources", &sample.name], block.clone());
                }
            }
        }
        for stack in &stacks {
            copy_files(&self.bench, stack, home)?;
            match self
                .bench
                .open(stack)?
                .run_without_state(caisson_engine::commands::validate)?
            {
                Ok(_) => {}
                Err(caisson_engine::Error::Invalid(mut mistakes)) => {
                    for mistake in &mut mistakes {
                        point_at_samples(mistake, stack);
                    }
                    return Err(Error::Invalid(mistakes));
                }
                Err(other) => return Err(Error::Runtime(other.into())),
            }
        }
        Ok(())
    }

    /// A catalog's types are left out, since there may be thousands.
    fn untested_types(&self) -> Vec<String> {
        let driver_keys: BTreeSet<_> = self.samples.iter().map(Sample::driver_key).collect();
        let mut untested = Vec::new();
        for key in driver_keys {
            let Some(driver) = self.bench.load_driver(key) else {
                continue;
            };
            for resource_type in &driver.description.types {
                let name = format!("{key}.{}", resource_type.name);
                if !self.samples.iter().any(|sample| sample.type_name == name) {
                    untested.push(name);
                }
            }
        }
        untested
    }
}

fn try_sample(
    bench: &mut Bench,
    sample: &Sample,
    report: &mut Report,
    tell: &mut dyn FnMut(Event),
) {
    tell(Event::SampleStarted {
        name: &sample.name,
        type_name: &sample.type_name,
    });
    let driver = bench.load_driver(sample.driver_key());
    let abilities = driver.map(|driver| driver.abilities).unwrap_or_default();
    let mut trial = Trial::new(bench, sample);
    for scenario in scenarios::ALL {
        if !(scenario.applies_to)(abilities) {
            continue;
        }
        let outcome = if let Some(reason) = sample.skip.get(scenario.name) {
            skip(reason)
        } else if trial.bench.is_interrupted() {
            return;
        } else if trial.cannot_create {
            skip("the `create` config could not be applied")
        } else {
            (scenario.run)(&mut trial)
        };
        let finding = finding(sample, scenario.name, outcome);
        tell(Event::ScenarioEnded(&finding));
        report.results.push(finding);
    }
}

fn finding(sample: &Sample, scenario: &'static str, outcome: Check) -> Finding {
    let (status, reason) = match outcome {
        Ok(()) => (Status::Passed, None),
        Err(NotPassed::Failed(reason)) => (Status::Failed, Some(reason)),
        Err(NotPassed::Skipped(reason)) => (Status::Skipped, Some(reason)),
    };
    Finding {
        sample: sample.name.clone(),
        scenario,
        status,
        reason,
    }
}
