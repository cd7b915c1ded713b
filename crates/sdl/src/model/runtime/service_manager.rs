//! What a node starts by itself: service units and scheduled jobs.

use super::prelude::*;

words! {
    pub enum ServiceManagerKind { Systemd = "systemd", Other = "other", Unknown = "unknown" }
    pub enum UnitKind {
        Service = "service", Socket = "socket", Target = "target", Timer = "timer", Path = "path", Mount = "mount",
        Automount = "automount", Swap = "swap", Device = "device", Slice = "slice", Scope = "scope", Other = "other",
        Unknown = "unknown",
    }
    pub enum LoadState {
        Loaded = "loaded", NotFound = "not_found", Masked = "masked", Error = "error", Merged = "merged", Stub = "stub",
        BadSetting = "bad_setting", Unknown = "unknown", Other = "other",
    }
    pub enum ActiveState {
        Active = "active", Reloading = "reloading", Inactive = "inactive", Failed = "failed", Activating = "activating",
        Deactivating = "deactivating", Unknown = "unknown", Other = "other",
    }
    pub enum EnabledState {
        Enabled = "enabled", EnabledRuntime = "enabled_runtime", Disabled = "disabled", Static = "static",
        Alias = "alias", Masked = "masked", Generated = "generated", Indirect = "indirect", Transient = "transient",
        Unknown = "unknown", Other = "other",
    }
    pub enum UnitResult {
        Success = "success", ExitCode = "exit_code", Signal = "signal", Timeout = "timeout", Watchdog = "watchdog",
        OomKill = "oom_kill", CoreDump = "core_dump", StartLimitHit = "start_limit_hit", Resources = "resources",
        Protocol = "protocol", Other = "other", Unknown = "unknown",
    }
    pub enum ExecStartKind { AbsolutePath = "absolute_path", Redacted = "redacted" }
    pub enum JobScheduleKind { Interval = "interval", Cron = "cron", Calendar = "calendar" }
    pub enum JobResult {
        Success = "success", Failure = "failure", Pending = "pending", Unknown = "unknown", Other = "other",
    }
}

record! {
    /// A unit of systemd or its like, with the state that it is in.
    pub struct ServiceUnit {
        unit_id: String [identifier()],
        manager_kind: Governed<ServiceManagerKind> = ServiceManagerKind::Systemd,
        unit_name: String [text(is_unit_name, "be a unit's whole name, such as `nginx.service`")],
        unit_type: Var<UnitKind> = UnitKind::Other,
        load_state: Var<LoadState> = LoadState::Unknown,
        active_state: Var<ActiveState> = ActiveState::Unknown,
        sub_state?: String [length(0, 64)],
        enabled_state: Var<EnabledState> = EnabledState::Unknown,
        result: Var<UnitResult> = UnitResult::Unknown,
        exit_code?: Count [min(0), max(255)],
        status_text?: String [length(0, 256)],
        main_pid?: Count [min(1)],
        unit_file_path?: String [path().or_empty()],
        exec_start?: Option<ExecStart>,
        service?: String [non_blank().or_empty()],
        description?: String,
    }
    check = Self::check;

    /// The command that a [`ServiceUnit`] runs, unless that is redacted.
    pub struct ExecStart {
        command_kind: Var<ExecStartKind> = ExecStartKind::AbsolutePath,
        command?: String,
        command_redacted?: Var<bool>,
        description?: String,
    }
    check = |it: &Self, check| check_command(check, it.command_kind.as_str(), &it.command, &it.command_redacted);

    /// A command that a node runs by the clock, as with cron.
    pub struct ScheduledJob {
        scheduled_job_id: String [identifier()],
        name?: String,
        command_ref?: String,
        enabled?: Flag,
        schedule?: Option<JobSchedule>,
        run_state?: Option<JobRunState>,
        description?: String,
    }

    /// When a [`ScheduledJob`] runs: `kind` says how `spec` is read.
    pub struct JobSchedule {
        kind: Var<JobScheduleKind> = JobScheduleKind::Interval,
        spec?: String,
        enabled?: Flag,
    }

    /// When a [`ScheduledJob`] was seen to run, and how it ended.
    pub struct JobRunState {
        last_run?: String,
        next_run?: String,
        last_result: Var<JobResult> = JobResult::Unknown,
    }
}

fn is_unit_name(name: &str) -> bool {
    is_one_word(name) && name.contains('.') && !is_variable(name)
}

impl ServiceUnit {
    fn check(&self, check: &mut Check<'_>) {
        let may_have_exited = self.result.value().is_none_or(|result| result == UnitResult::ExitCode);
        check.require(
            self.exit_code.is_none() || may_have_exited,
            "exit_code",
            "`exit_code` needs `result: exit_code`",
        );
    }
}
