//! The step that sends one request of the case's own writing.

use reeve_contracts::{Domain, OperationState};
use serde::Deserialize;
use serde_json::json;

use super::{
    Session,
    http::{Request, Token},
    operations::{RECEIPT, typed},
    plans::unmoved,
};
use crate::{
    documents,
    halt::{Fault, Judged},
    script::Has,
};

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Exchange {
    /// `METHOD PATH`, with `body`; or else `plan`.
    request: String,
    body: Option<String>,
    /// One of the plans of the latest `plan` step, to its route, after `edit`.
    plan: Option<Domain>,
    edit: Has,
    key: Option<String>,
    token: Token,
    /// How many are sent at once, which must all get the same receipt.
    copies: Option<usize>,
    /// Of a mutation that gets a receipt; or else `status` and `contract`.
    ends: Option<Ending>,
    status: Option<u16>,
    contract: Option<String>,
    has: Has,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Ending {
    Succeeded,
    Refused,
    RefusedOrFailed,
    /// With the receipt that its key got first.
    Replayed,
}

impl Session<'_> {
    pub(super) async fn exchange(&mut self, step: Exchange) -> Judged {
        let request = self.request_of(&step)?;
        let what = format!("the reply to {request}");
        let Some(ending) = step.ends.filter(|ending| *ending != Ending::Replayed) else {
            let before = self.http.snapshot().await?;
            let body = self.http.send(&request).await?.expect(step.status.unwrap_or(200))?;
            step.contract.iter().try_for_each(|contract| documents::obeys(contract, &what, &body))?;
            if step.ends.is_some() {
                documents::obeys(RECEIPT, &what, &body)?;
                let first = request.key.as_ref().and_then(|key| self.first_receipts.get(key));
                let is_first = first == Some(&typed(&what, &body)?);
                Fault::WrongAnswer
                    .unless(is_first, format!("{request}, sent again with its key, got another receipt"))?;
            }
            step.has.check(what, &body)?;
            return unmoved(&request, &before, &self.http.snapshot().await?);
        };

        let ended = self.mutate(&request, step.copies.unwrap_or(1)).await?;
        let (holds, wanted) = match ending {
            Ending::Refused => (ended.state().is_none(), "be refused"),
            Ending::RefusedOrFailed => (ended.state().is_none_or(|it| it == OperationState::Failed), "not succeed"),
            _ => (ended.success(&request).is_ok(), "succeed"),
        };
        if !holds {
            return Err(ended.unexpected(Fault::WrongAnswer, &request, wanted));
        }
        step.has.check(what, &json!(ended.receipt))
    }

    fn request_of(&self, step: &Exchange) -> Judged<Request> {
        let request = match (step.plan, &self.planned, step.request.split_once(' ')) {
            (Some(domain), Some(planned), None) => {
                let mut plan = planned.plan(domain);
                step.edit.write_into(&mut plan)?;
                Request::post(format!("/operations/{domain}"), &plan)
            }
            (None, _, Some((method, path))) => {
                let method = method.parse().map_err(|error| Fault::CaseInvalid.because(error))?;
                Request { body: step.body.clone(), ..Request::new(method, path) }
            }
            _ => return Err(Fault::CaseInvalid.because("`send` takes a `request`, or a `plan` that has been made")),
        };
        // A key never expires, so each run needs its own.
        let key = step.key.as_ref().map(|key| format!("conformance-{}-{key}", self.stage.nonce));
        Ok(Request { key, token: step.token, ..request })
    }
}
