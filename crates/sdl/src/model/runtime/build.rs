//! How a container image was built.

use super::prelude::*;

words! {
    pub enum InstructionKind {
        From = "from", Arg = "arg", Env = "env", Run = "run", Copy = "copy", Add = "add", Workdir = "workdir",
        Entrypoint = "entrypoint", Cmd = "cmd", Healthcheck = "healthcheck", Label = "label", Expose = "expose",
        User = "user", Volume = "volume", Shell = "shell", Stopsignal = "stopsignal", Onbuild = "onbuild",
        Maintainer = "maintainer", Other = "other",
    }
    pub enum AttestationStatus { Present = "present", Absent = "absent", Unknown = "unknown" }
    pub enum VerificationStatus {
        Verified = "verified", Failed = "failed", Unverified = "unverified", NotApplicable = "not_applicable",
        Unknown = "unknown",
    }
    pub enum AttestationType {
        Oci = "oci", InToto = "in_toto", Slsa = "slsa", Other = "other", None = "none", Unknown = "unknown",
    }
}

record! {
    /// How a container image is built, or what is known of how it was.
    pub struct ImageBuild {
        base_image?: String,
        base_image_digest?: String,
        dockerfile_path?: String,
        instructions?: Vec<BuildInstruction>,
        layers?: Vec<ImageLayer>,
        build_args?: Vec<ImageVariable> [unique_by("name")],
        copied_sources?: Vec<CopiedSource>,
        config?: Option<ImageConfig>,
        source_inputs?: Vec<BuildInput> [unique_by("identifier")],
        attestation?: Option<Attestation>,
        description?: String,
    }

    /// One line of a Dockerfile.
    pub struct BuildInstruction {
        instruction: Var<InstructionKind>,
        arguments?: Vec<String> [one_or_many()],
        description?: String,
    }

    /// An entry of a built image's history.
    pub struct ImageLayer {
        digest?: String,
        created_by?: String,
        size?: Count [min(0)],
        empty?: Flag,
        description?: String,
    }

    /// A build argument, or a variable that the image sets.
    pub struct ImageVariable {
        name: String [variable_name()],
        value?: String,
        value_classification: Var<Sensitivity> = Sensitivity::Unknown,
        description?: String,
    }
    check = |it: &Self, check| withhold(check, "value", it.value.is_empty(), it.value_classification.as_str());

    /// A path that the build copies into the image.
    pub struct CopiedSource {
        source_path: String [non_blank()],
        destination_path: String [path()],
        from_stage?: String,
        description?: String,
    }

    /// The defaults that an image gives its containers.
    pub struct ImageConfig {
        entrypoint?: Vec<String> [one_or_many()],
        command?: Vec<String> [one_or_many()],
        working_directory?: String [path().or_empty()],
        exposed_ports?: Vec<String> [one_or_many()],
        labels?: Map<String>,
        default_environment?: Vec<ImageVariable> [unique_by("name")],
        description?: String,
    }

    /// Something that a build reads. The one called `context` is its directory.
    pub struct BuildInput {
        identifier: String [non_blank()],
        source_path?: String,
        destination_path?: String [path().or_empty()],
        checksum?: String,
        checksum_algorithm?: String,
        description?: String,
    }
    check = |it: &Self, check| {
        both_or_neither(check, ("checksum", &it.checksum), ("checksum_algorithm", &it.checksum_algorithm));
    };

    /// Whether a statement vouches for how an image was built, and whether that was checked.
    pub struct Attestation {
        status: Var<AttestationStatus> = AttestationStatus::Unknown,
        verification: Var<VerificationStatus> = VerificationStatus::Unknown,
        attestation_type: Governed<AttestationType> = AttestationType::Unknown,
        predicate_type?: String,
        evidence_reference?: String,
        description?: String,
    }
    check = Self::check;
}

impl Attestation {
    fn check(&self, check: &mut Check<'_>) {
        let contradicts = self.status == AttestationStatus::Absent && self.verification == VerificationStatus::Verified;
        check.require(!contradicts, "verification", "an attestation that is `absent` cannot be `verified`");
    }
}
