//! The type `minted`, whose server is like AWS Cloud Control. Each mutation is an operation, a
//! token that comes back gets the operation that it began, and no read ever shows a token.

use caisson_model::contract::{Call, DriverError, ErrorKind, Outcome, Progress, Reply};

use super::{Cloud, error};

pub(super) const TYPE_NAME: &str = "minted";
pub(crate) const TOKEN_LIFETIME_MS: u64 = 36_000_000;
/// The server answers polls for this long after an operation began.
pub(crate) const STATUS_LIFETIME_MS: u64 = 5 * TOKEN_LIFETIME_MS;

/// How an operation goes, if it does not simply do its work.
#[derive(Clone, Copy)]
pub(crate) enum Course {
    /// It fails for this reason, and does nothing.
    Fails(ErrorKind),
    /// It does its work, and then fails for this reason without naming an object.
    FailsLate(ErrorKind),
    /// It makes its object, and then fails and reports the object.
    LeavesObject,
    /// It is in progress for this many milliseconds.
    Takes(u64),
}

#[derive(Clone)]
pub(super) struct Operation {
    token: String,
    /// The request as text, to tell whether another with the same token is the same.
    request: String,
    began_ms: u64,
    ends_ms: u64,
    result: Result<Reply, DriverError>,
}

pub(crate) fn is_about_minted(call: &Call) -> bool {
    call.type_name() == Some(TYPE_NAME)
}

impl Cloud {
    /// Takes a create, an update or a delete.
    pub(crate) fn begin_operation(
        &mut self,
        call: &Call,
        course: Option<Course>,
    ) -> Result<Reply, DriverError> {
        let (token, request) = match call {
            Call::Create { token, config, .. } | Call::Update { token, config, .. } => {
                (token.to_string(), config.to_revealed_json().to_string())
            }
            Call::Delete { token, prior, .. } => (token.to_string(), prior.object.id.to_string()),
            other => panic!("{other:?} begins no operation"),
        };
        // A request is authorised before its token is looked at, and validated only after that.
        let refusal = match self.check_policy(call) {
            Err(refusal) if refusal.kind != ErrorKind::Invalid => return Err(refusal),
            result => result.err(),
        };
        let now_ms = self.now_ms;
        let known = self.minted_operations.iter().position(|operation| {
            operation.token == token && now_ms < operation.began_ms + TOKEN_LIFETIME_MS
        });
        if let Some(number) = known {
            if self.minted_operations[number].request != request {
                return Err(error(ErrorKind::Other, "the token is for another request"));
            }
            return Ok(pending(number));
        }

        let result = match refusal {
            Some(refusal) => Err(refusal),
            None => self.run_operation(call, course),
        };
        let duration_ms = match course {
            Some(Course::Takes(ms)) => ms,
            _ => 0,
        };
        self.minted_operations.push(Operation {
            token,
            request,
            began_ms: now_ms,
            ends_ms: now_ms + duration_ms,
            result,
        });
        Ok(pending(self.minted_operations.len() - 1))
    }

    fn run_operation(&mut self, call: &Call, course: Option<Course>) -> Result<Reply, DriverError> {
        if let Some(Course::Fails(kind)) = course {
            return Err(error(kind, "the operation failed").with_outcome(Outcome::Unchanged));
        }
        let reply = self.carry_out(call)?;
        let failure = |kind| {
            error(kind, "the operation failed half way").with_outcome(Outcome::PossiblyChanged)
        };
        match (course, reply) {
            (Some(Course::FailsLate(kind)), _) => Err(failure(kind)),
            (Some(Course::LeavesObject), Reply::Progress(Progress::Finished { object, .. })) => {
                let mut failure = failure(ErrorKind::Other);
                failure.left_behind = object.map(Box::new);
                Err(failure)
            }
            (_, reply) => Ok(reply),
        }
    }

    pub(super) fn poll_operation(&self, number: &str) -> Result<Reply, DriverError> {
        let number: usize = number.parse().unwrap();
        let operation = &self.minted_operations[number];
        if self.now_ms >= operation.began_ms + STATUS_LIFETIME_MS {
            return Err(error(ErrorKind::NotFound, "there is no such operation"));
        }
        if self.now_ms < operation.ends_ms {
            return Ok(Reply::Progress(Progress::Pending {
                operation: number.to_string(),
                retry_after_ms: 60_000,
            }));
        }
        operation.result.clone().map_err(|mut failure| {
            failure.ends_operation = true;
            failure
        })
    }
}

fn pending(number: usize) -> Reply {
    Reply::Progress(Progress::Pending {
        operation: number.to_string(),
        retry_after_ms: 0,
    })
}
