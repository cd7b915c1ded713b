use crate::{
    Client, Error,
    call::{WAIT_SECONDS, segment},
    wire::pipelines::{
        NewPipelineRun, PipelineEvents, PipelineHistory, PipelineReceipt, PipelineRun, PipelineRunQuery, PipelineRuns,
        PipelineSummary, ResumePipelineRun,
    },
};

/// # Pipelines
impl Client {
    /// Starts a pipeline of the scenario that is up, and returns once the run is durable.
    ///
    /// Follow it with [`pipeline_events`](Self::pipeline_events).
    pub async fn start_pipeline(&self, run: &NewPipelineRun) -> Result<PipelineReceipt, Error> {
        self.post("/pipeline-runs").body(run).reply().await
    }

    /// Starts a new run, which reuses the stages that this one finished.
    pub async fn resume_pipeline_run(&self, id: &str, how: &ResumePipelineRun) -> Result<PipelineReceipt, Error> {
        self.post(format!("/pipeline-runs/{}/resume", segment(id))).body(how).reply().await
    }

    /// Ends a run with its children, and returns once it has ended.
    pub async fn cancel_pipeline_run(&self, id: &str) -> Result<PipelineSummary, Error> {
        self.post(format!("/pipeline-runs/{}/cancel", segment(id))).reply().await
    }

    /// A page of runs, newest first: those with no parent, or the children of one.
    pub async fn pipeline_runs(&self, query: &PipelineRunQuery) -> Result<PipelineRuns, Error> {
        self.get("/pipeline-runs").query(query).reply().await
    }

    /// A run's stages, attempts and output. It has what models and nodes said, so it needs the operator role.
    pub async fn pipeline_run(&self, id: &str) -> Result<PipelineRun, Error> {
        self.get(format!("/pipeline-runs/{}", segment(id))).reply().await
    }

    /// A run as RAES's workflow states and histories.
    pub async fn pipeline_history(&self, id: &str) -> Result<PipelineHistory, Error> {
        self.get(format!("/pipeline-runs/{}/history", segment(id))).reply().await
    }

    /// A run's events after the one numbered `after`. It waits a while for the first, and may return none.
    pub async fn pipeline_events(&self, id: &str, after: u64) -> Result<PipelineEvents, Error> {
        self.events_within(id, after, WAIT_SECONDS).await
    }

    /// [`pipeline_events`](Self::pipeline_events), with the shortest wait.
    pub async fn pipeline_events_so_far(&self, id: &str, after: u64) -> Result<PipelineEvents, Error> {
        self.events_within(id, after, 0).await
    }

    async fn events_within(&self, id: &str, after: u64, seconds: u64) -> Result<PipelineEvents, Error> {
        self.get(format!("/pipeline-runs/{}/events", segment(id)))
            .query([("after", after), ("wait", seconds)])
            .reply()
            .await
    }
}
