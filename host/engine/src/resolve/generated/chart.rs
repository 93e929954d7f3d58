//! Renders a chart at the right revision, answering its lookups.

use caisson_model::Diagnostic;
use caisson_model::rendering::chart::{ChartRequest, Lookup, RenderedChart};
use caisson_model::rendering::{Job, Problem, RenderedObject, Renderer, Reply};
use caisson_model::setup::Rights;
use caisson_model::values::Site;
use futures_util::future::join_all;
use sha2::{Digest, Sha256};

use super::Generation;
use super::hooks::is_hook;
use super::nodes::Contents;
use super::objects::Draft;
use super::release::{Fingerprint, Release};
use crate::resolve::unresolved::ResolveResult;
use crate::stack::model::ChartFiles;

/// Each pass answers the lookups that the answers before have led to.
const MOST_PASSES: usize = 20;
const MOST_LOOKUPS: usize = 1000;

/// A chart as one revision renders it, with the stack's patches applied.
pub(super) struct Rendering {
    /// Its lists of objects have been moved to `drafts`.
    pub chart: RenderedChart,
    pub drafts: Vec<Draft>,
    pub fingerprint: Fingerprint,
}

/// The inner error has the chart's own mistakes, which have not been reported.
type Attempt = ResolveResult<Result<Rendering, Vec<Problem>>>;

impl Generation<'_, '_> {
    pub(super) async fn contents_of_chart(
        &mut self,
        chart: &ChartFiles,
        inputs: Option<Site>,
    ) -> ResolveResult<Contents> {
        let discovery = self.discovery().await?;
        let discovery = discovery.as_deref();
        let namespace = self.namespace(discovery);
        let release = self.recorded_release(&namespace);
        let values = self.merged_values(inputs, &namespace, discovery).await?;
        let entropy = self.walk.session.entropy_for_charts();
        let seed = Sha256::new_with_prefix(entropy.seed).chain_update(self.scope.address.as_str());
        let mut request = ChartRequest {
            chart: chart.path.clone(),
            values,
            release: self.settings.release.clone(),
            namespace: namespace.clone(),
            revision: release.revision,
            capabilities: self.capabilities(discovery),
            lookups: self
                .can_look_up(discovery)
                .then(|| release.own_lookups.clone()),
            kept: release.kept.clone(),
            seed: seed.finalize().into(),
            now_ms: entropy.now_ms,
            hides_drawn_values: true,
            includes_crds: self.settings.includes_crds,
            ..ChartRequest::default()
        };
        let mut rendering = self
            .render_at_right_revision(chart, &mut request, &release)
            .await?;
        for warning in self.diagnostics(std::mem::take(&mut rendering.chart.warnings)) {
            self.warn(warning);
        }
        self.warn_of_new_draws(&release, &rendering.chart, request.revision);
        self.confine(&request, &release, &rendering.drafts).await?;
        let own_lookups = self.own_lookups(&request, &release, &rendering.drafts);

        let drafts = std::mem::take(&mut rendering.drafts).into_iter();
        let (hooks, drafts): (Vec<_>, Vec<_>) = drafts.partition(is_hook);
        let manifests = drafts
            .iter()
            .chain(&hooks)
            .map(|draft| &draft.object.manifest);
        let definitions = self.definitions_with(manifests);
        let mut hook_manifests = Vec::new();
        for hook in hooks {
            let mut manifest = hook.object.manifest;
            self.settle_namespace(&mut manifest, &namespace, &definitions, discovery)?;
            hook_manifests.push(manifest);
        }
        let hooks = self.hook_resources(&hook_manifests, request.revision);
        let objects = self.place_objects(drafts, &namespace, discovery)?;
        if !release.kept.is_empty() {
            self.warn_of_handovers(&objects);
        }
        Ok(Contents {
            objects,
            release: release.config(&request, rendering, &hooks, &own_lookups),
            hooks,
        })
    }

    /// The recorded revision stands for as long as it renders to what it did. So the plan after an
    /// install is empty, even if the chart treats upgrades differently.
    async fn render_at_right_revision(
        &self,
        chart: &ChartFiles,
        request: &mut ChartRequest,
        release: &Release,
    ) -> ResolveResult<Rendering> {
        let mut attempt = self.render(chart, request).await?;
        let rendering = attempt.as_ref().ok();
        let mut is_upgrade = release.is_superseded_by(rendering.map(|it| &it.fingerprint));
        if let Some(rendering) = rendering
            && request.revision == 1
            && !release.is_recorded
            && request.lookups.is_some()
        {
            is_upgrade = self
                .takes_over_a_release(&rendering.drafts, &request.namespace)
                .await?;
        }
        if is_upgrade {
            request.revision = request.revision.saturating_add(1);
            // A new revision sees its own objects as they are now.
            if let Some(lookups) = &mut request.lookups {
                lookups.drain(..release.own_lookups.len());
            }
            if let Some(rendering) = rendering {
                // Keys are slow to make, and would come out the same.
                request.kept.extend(rendering.chart.drawn.clone());
            }
            if rendering.is_none_or(|it| it.chart.reads_revision) || !release.own_lookups.is_empty()
            {
                attempt = self.render(chart, request).await?;
            }
        }
        // An upgrade may insist on finding what the install has made. A command that cannot look
        // needs only the objects' names, so it makes do with the install.
        if attempt.is_err() && request.lookups.is_none() && request.revision > 1 {
            request.revision = 1;
            attempt = self.render(chart, request).await?;
        }
        attempt.map_err(|problems| {
            self.walk
                .fail_with_all(self.task.node, self.diagnostics(problems))
        })
    }

    async fn render(&self, chart: &ChartFiles, request: &mut ChartRequest) -> Attempt {
        for _ in 0..MOST_PASSES {
            let job = Job::new(Renderer::Helm, request, chart.files.clone());
            let lookups = match self.call_renderer::<RenderedChart, Lookup>(job).await? {
                Reply::Done(rendered) => return self.patch(rendered, request).await.map(Ok),
                Reply::Failed(problems) => return Ok(Err(problems)),
                Reply::Needs(lookups) => lookups,
            };
            let answered = request.lookups.get_or_insert_default();
            if answered.len() + lookups.len() > MOST_LOOKUPS {
                break;
            }
            let answers = join_all(lookups.iter().map(|lookup| self.look_up(lookup))).await;
            for (lookup, found) in lookups.into_iter().zip(answers) {
                answered.push((lookup, found?));
            }
        }
        let message = format!(
            "the chart of `{}` passes the limit of {MOST_LOOKUPS} lookups, or of {MOST_PASSES} \
             that each need the one before",
            self.scope.address
        );
        Err(self.fail(Diagnostic::error(message)))
    }

    async fn patch(
        &self,
        mut chart: RenderedChart,
        request: &ChartRequest,
    ) -> ResolveResult<Rendering> {
        let mut objects = std::mem::take(&mut chart.definitions);
        let sources = objects
            .iter()
            .map(|object: &RenderedObject| object.source.clone());
        let crds_sources: Vec<_> = sources.collect();
        objects.append(&mut chart.objects);

        let mut drafts = Vec::new();
        for (object, patches) in self.patch_objects(objects, &request.namespace).await? {
            let is_from_crds = crds_sources.contains(&object.source);
            drafts.push(Draft {
                object,
                patches,
                span: None,
                is_from_crds,
            });
        }
        let fingerprint = Fingerprint::of(&chart.version, &request.values, &drafts);
        Ok(Rendering {
            chart,
            drafts,
            fingerprint,
        })
    }

    /// Under a policy, a chart may compute with stored secrets only for a driver that had them.
    /// What it computes then stays with that driver.
    async fn confine(
        &self,
        request: &ChartRequest,
        release: &Release,
        drafts: &[Draft],
    ) -> ResolveResult<()> {
        let Some(confinement) = &self.walk.session.confinement else {
            return Ok(());
        };
        // Without a cluster, nothing is sent to the driver.
        let Some(lookups) = &request.lookups else {
            return Ok(());
        };
        let stored = [&request.values, &release.stored_draws];
        let has_stored_secret = stored.iter().any(|value| confinement.guards_any_of(value));
        if has_stored_secret && let Err(error) = self.driver.require_entrusted(&stored).await {
            return Err(self.fail(Diagnostic::error(error.to_string())));
        }
        let has_read_a_secret =
            self.stack_reads_a_live_secret() || lookups.iter().any(|(_, found)| found.has_secret());
        if (has_stored_secret || has_read_a_secret)
            && let Ok(target) = self.driver.target(Rights::Read).await
        {
            for draft in drafts {
                confinement.guard_for(&self.driver.name, target, &draft.object.manifest);
            }
        }
        Ok(())
    }
}
