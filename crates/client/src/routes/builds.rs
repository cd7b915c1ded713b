//! Contract builds.

use serde_json::Value;

use crate::{
    Client, Error,
    call::segment,
    wire::builds::{ApplyBuild, BuildFiles, BuildPlan, BuildProgress, BuildSpec, BuildStatus},
};

impl Client {
    /// Makes `spec` what the build should match. It builds nothing.
    pub async fn set_build(&self, name: &str, spec: &BuildSpec) -> Result<BuildPlan, Error> {
        self.put(format!("/builds/{}", segment(name))).body(spec).reply().await
    }

    /// The plan that [`set_build`](Self::set_build) would give.
    pub async fn preview_build(&self, name: &str, spec: &BuildSpec) -> Result<BuildPlan, Error> {
        self.post(format!("/builds/{}/preview", segment(name))).body(spec).reply().await
    }

    pub async fn build_plan(&self, name: &str) -> Result<BuildPlan, Error> {
        self.get(format!("/builds/{}/plan", segment(name))).reply().await
    }

    /// While an apply is going on, it waits a while for a revision `after` that one.
    pub async fn build(&self, name: &str, after: Option<u64>) -> Result<BuildStatus, Error> {
        self.get(format!("/builds/{}", segment(name))).query([("after", after)]).reply().await
    }

    /// Returns once the apply has begun.
    pub async fn apply_build(&self, name: &str, options: &ApplyBuild) -> Result<BuildProgress, Error> {
        self.post(format!("/builds/{}/apply", segment(name))).body(options).reply().await
    }

    pub async fn cancel_build(&self, name: &str) -> Result<BuildStatus, Error> {
        self.post(format!("/builds/{}/cancel", segment(name))).reply().await
    }

    /// In the nested form.
    pub async fn build_contract(&self, name: &str, id: &str) -> Result<Value, Error> {
        self.get(format!("/builds/{}/contracts/{}", segment(name), segment(id))).reply().await
    }

    /// Those of one contract, or of all.
    pub async fn build_files(&self, name: &str, contract: Option<&str>) -> Result<BuildFiles, Error> {
        self.get(format!("/builds/{}/files", segment(name))).query([("contract", contract)]).reply().await
    }
}
