use serde_json::Value;

use crate::{
    Client, Error,
    call::segment,
    wire::builds::{ApplyBuild, BuildFiles, BuildPlan, BuildProgress, BuildSpec, BuildStatus},
};

/// # Contract builds
impl Client {
    /// Makes `spec` what the build should match. It builds nothing.
    pub async fn set_build(&self, name: &str, spec: &BuildSpec) -> Result<BuildPlan, Error> {
        self.put(format!("/builds/{}", segment(name))).body(spec).reply().await
    }

    /// The plan that [`set_build`](Self::set_build) would give.
    pub async fn preview_build(&self, name: &str, spec: &BuildSpec) -> Result<BuildPlan, Error> {
        self.post(format!("/builds/{}/preview", segment(name))).body(spec).reply().await
    }

    /// What [`apply_build`](Self::apply_build) would do now.
    pub async fn build_plan(&self, name: &str) -> Result<BuildPlan, Error> {
        self.get(format!("/builds/{}/plan", segment(name))).reply().await
    }

    /// The state of each contract, and of the latest apply.
    ///
    /// While an apply is going on, it waits up to 25 seconds for a [revision](BuildStatus::revision) above `after`.
    pub async fn build(&self, name: &str, after: Option<u64>) -> Result<BuildStatus, Error> {
        self.get(format!("/builds/{}", segment(name))).query([("after", after)]).reply().await
    }

    /// Starts to carry out the build's plan, and returns at once. Follow it with [`build`](Self::build).
    pub async fn apply_build(&self, name: &str, options: &ApplyBuild) -> Result<BuildProgress, Error> {
        self.post(format!("/builds/{}/apply", segment(name))).body(options).reply().await
    }

    /// Ends the apply that is going on.
    pub async fn cancel_build(&self, name: &str) -> Result<BuildStatus, Error> {
        self.post(format!("/builds/{}/cancel", segment(name))).reply().await
    }

    /// One contract of the build, as JSON in the nested form.
    pub async fn build_contract(&self, name: &str, id: &str) -> Result<Value, Error> {
        self.get(format!("/builds/{}/contracts/{}", segment(name), segment(id))).reply().await
    }

    /// The texts of the files whose tests have passed: those of one contract, or of all.
    pub async fn build_files(&self, name: &str, contract: Option<&str>) -> Result<BuildFiles, Error> {
        self.get(format!("/builds/{}/files", segment(name))).query([("contract", contract)]).reply().await
    }
}
