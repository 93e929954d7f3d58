//! One Cloud Control type, as the host sees it.

use std::time::Duration;

use caisson_sdk::{
    Diff, Draft, DynamicResource, Error, IdScope, Listed, Listing, Object, Prior, Progress, Result,
    TypeDescription, log,
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::api::{Api, document};
use super::compare::{self, Expectation, Reading};
use super::identifier::{Naming, can_be_named, id_form};
use super::object::{Data, adopted, object_of};
use super::operation::{self, Action, Goal, Operation};
use super::patch::value_to_send;
use super::schema::TypeSchema;
use super::search::{self, ID_FIELD};
use super::{id_advice, template_syntax, update};
use crate::account::Account;

/// AWS replays a client token for 36 hours.
const TOKEN_LIFETIME: Duration = Duration::from_secs(36 * 3600);

const UNCHECKED: &str = "Properties that the config does not set are not compared, and any that a \
     warning calls not checked are compared only with what AWS showed after their apply.";

#[derive(Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct CloudControlType {
    pub(super) schema: TypeSchema,
}

impl CloudControlType {
    fn api<'a>(&'a self, account: &'a Account) -> Api<'a> {
        let schema = &self.schema;
        Api { account, schema }
    }
}

impl DynamicResource for CloudControlType {
    type Driver = Account;

    fn describe(&self) -> TypeDescription {
        let mut description = self.schema.describe();
        description.config_schema["properties"][ID_FIELD] = json!({
            "type": "string",
            "description": format!("For a lookup only: the `{}` to find.", id_form(&self.schema)),
        });
        description.upsert = can_be_named(&self.schema);
        description.id_scope = IdScope::Fields(Vec::new());
        description.token_lifetime = Some(TOKEN_LIFETIME);
        description.unchecked = UNCHECKED.into();
        description
    }

    fn create(&self, account: &mut Account, config: Value, token: &str) -> Result<Progress<Value>> {
        let api = self.api(account);
        self.schema.check_for_new_object(&config)?;
        let mut desired_state = value_to_send(&self.schema.root(), &config);
        let default_tags = api.default_tags(&config, &Default::default());
        let needs_tagging = default_tags.add_on_create(&self.schema, &mut desired_state);
        let goal = Goal {
            expectation: Expectation::of_create(&self.schema, &config),
            default_tag_keys: default_tags.keys().clone(),
        };
        let started = api.create(&desired_state, token)?;
        let action = Action::Create {
            goal,
            needs_tagging,
        };
        Ok(Operation::begin(started, action))
    }

    fn read(&self, account: &mut Account, prior: Prior<Value>) -> Result<Option<Object<Value>>> {
        let (api, schema) = (self.api(account), &self.schema);
        let Some(found) = api.get(&prior.id)? else {
            return Ok(None);
        };
        let data = Data::parse(&prior.data).unwrap_or_default();
        let default_tags = api.default_tags(&prior.applied, &data.default_tags);
        let compare = |live: &Value| {
            let reading = compare::read(schema, &prior.applied, &data.memory, live);
            warn_of_fields_on_trust(schema, &prior, &reading);
            reading
        };
        let live = &found.properties;
        Ok(Some(object_of(
            schema,
            &prior.id,
            live,
            &default_tags,
            compare,
        )))
    }

    fn find(
        &self,
        account: &mut Account,
        config: &Draft,
        token: Option<&str>,
    ) -> Result<Option<Object<Value>>> {
        let api = self.api(account);
        if token.is_none() {
            return search::look_up(api, config);
        }
        // No object carries its token, and one with the same properties may be anybody's. The host
        // knows from the token's lifetime that it has to send such a create again.
        let Some(naming) = Naming::of(&self.schema, config) else {
            return Ok(None);
        };
        let found = search::find_named(api, &naming)?;
        Ok(found.map(|found| adopted(api, config.json(), &found)))
    }

    fn import(
        &self,
        account: &mut Account,
        id: &str,
        config: &Draft,
    ) -> Result<Option<Object<Value>>> {
        let api = self.api(account);
        let found = search::find_by_id(api, id, config.json())?;
        if found.is_none() {
            id_advice::check_form(&self.schema, id)?;
        }
        Ok(found.map(|found| adopted(api, config.json(), &found)))
    }

    fn update(
        &self,
        account: &mut Account,
        prior: Prior<Value>,
        config: Value,
        token: &str,
    ) -> Result<Progress<Value>> {
        update::start(self.api(account), &prior, &config, token)
    }

    fn delete(
        &self,
        account: &mut Account,
        prior: Prior<Value>,
        token: &str,
    ) -> Result<Progress<Value>> {
        let started = self.api(account).delete(&prior.id, token)?;
        let action = Action::Delete { id: prior.id };
        Ok(Operation::begin(started, action))
    }

    fn diff(
        &self,
        account: &mut Account,
        config: &Draft,
        prior: Option<&Prior<Value>>,
        diff: &mut Diff,
    ) -> Result<()> {
        if !config.json()[ID_FIELD].is_null() || !config.is_known(ID_FIELD) {
            let message = "`id` is for lookups; to manage an object that exists, give its id \
                 under `import`, beside `config`";
            return Err(Error::invalid(message).at(ID_FIELD));
        }
        // A replace must not learn of this after it has deleted the old object.
        document(config.json())?;
        template_syntax::check(&self.schema, config.json())?;
        diff.secret_config = self.schema.secret_entries(config.json());
        if let Some(naming) = Naming::of(&self.schema, config) {
            diff.identity = Some(naming.identity(&self.schema));
        }
        if let Some(prior) = prior {
            update::plan(self.api(account), config, prior, diff)?;
        } else {
            let default_tags = self
                .api(account)
                .default_tags(config.json(), &Default::default());
            diff.changes = default_tags.additions();
        }
        // With no prior, the config may be that of an import, which need not be so complete.
        if diff.replaces() {
            self.schema.check_for_new_object(config.json())?;
        }
        Ok(())
    }

    fn poll(&self, account: &mut Account, operation: &str) -> Result<Progress<Value>> {
        operation::poll(self.api(account), operation)
    }

    fn list(
        &self,
        account: &mut Account,
        filter: &Draft,
        page: Option<&str>,
    ) -> Result<Listing<Listed<Value>>> {
        search::list(self.api(account), filter, page)
    }
}

/// Such a field shows in no plan and as no drift, although it is not as the config has it.
fn warn_of_fields_on_trust(schema: &TypeSchema, prior: &Prior<Value>, reading: &Reading) {
    for path in &reading.on_trust {
        if !prior.ignored.iter().any(|it| path.starts_with(it)) {
            log::warn(format!(
                "`{path}` of the `{}` {:?} is not checked against the config: AWS has shown it \
                 otherwise ever since it was applied. Write it as AWS does, or add it to \
                 `ignoreChanges`",
                schema.name(),
                prior.id
            ));
        }
    }
}
