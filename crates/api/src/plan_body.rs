//! A RAES plan as a request's body.

use std::marker::PhantomData;

use aide::{OperationInput, generate::GenContext, openapi::Operation};
use axum::extract::{FromRequest, Request};
use reeve_contracts::{
    Domain, Plan,
    plan::{EvaluationPlan, OrchestrationPlan, ProvisioningPlan},
};
use schemars::JsonSchema;

use crate::{
    Server,
    error::ApiError,
    extract::{Body, Document},
};

/// The contract of one domain's plan.
pub(crate) trait PlanContract: JsonSchema {
    const DOMAIN: Domain;
}

impl PlanContract for ProvisioningPlan {
    const DOMAIN: Domain = Domain::Provisioning;
}

impl PlanContract for OrchestrationPlan {
    const DOMAIN: Domain = Domain::Orchestration;
}

impl PlanContract for EvaluationPlan {
    const DOMAIN: Domain = Domain::Evaluation;
}

/// A plan that has the shape of `C` and keeps its invariants.
pub(crate) struct PlanBody<C>(pub(crate) Plan, pub(crate) PhantomData<fn() -> C>);

impl<C: PlanContract> FromRequest<Server> for PlanBody<C> {
    type Rejection = ApiError;

    async fn from_request(request: Request, server: &Server) -> Result<Self, ApiError> {
        let (domain, body) = (C::DOMAIN, Body::from_request(request, server).await?);
        Ok(Self(body.parse(move |bytes| Plan::from_json(domain, bytes)).await?, PhantomData))
    }
}

impl<C: PlanContract> OperationInput for PlanBody<C> {
    fn operation_input(context: &mut GenContext, operation: &mut Operation) {
        Document::<C>::operation_input(context, operation);
    }
}
