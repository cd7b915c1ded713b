//! Renames or removes a declaration, as edits to the files that mention it.
//!
//! No edit is trusted: the edited bundle is loaded again and compared with what was asked for.

mod remove;
mod rename;
mod respelling;
mod side_file;
mod subject;

use reeve_contracts::transformation::{self, Refusal, Renaming, Request};
use subject::Subject;

use crate::{Bundle, Report};

/// What a transformation gave.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Transformed {
    /// RAES's `artifact-transformation-report-v1`, which has the reason for a refusal.
    pub report: transformation::Report,
    /// The new texts. `None` in a refusal.
    pub bundle: Option<Bundle>,
    /// If the result would be invalid: that bundle, and its errors.
    pub rejected: Option<(Bundle, Report)>,
}

struct Done {
    target: Subject,
    renamings: Vec<Renaming>,
}

struct Refused {
    refusal: Refusal,
    message: String,
    rejected: Option<Box<(Bundle, Report)>>,
}

impl Refused {
    fn new(refusal: Refusal, message: impl Into<String>) -> Self {
        Self { refusal, message: message.into(), rejected: None }
    }
}

/// Carries out a request on a valid scenario, wholly or not at all. Comments and layout stay.
///
/// A rename follows every reference, in the scenario, its local modules and its side file. A removal cascades to
/// nothing, and so is refused while anything refers to the declaration.
///
/// ```
/// use reeve_contracts::transformation::Request;
///
/// let lab = reeve_sdl::Bundle::from_text("{name: lab, nodes: {web: {type: compute}}}");
/// let renamed = reeve_sdl::transform(&lab, Request::Rename { address: "nodes.web", new_name: "shop" })?;
/// assert_eq!(renamed.bundle.unwrap().root_text(), "{name: lab, nodes: {shop: {type: compute}}}");
/// # Ok::<(), reeve_sdl::Report>(())
/// ```
///
/// # Errors
/// If the scenario is invalid to begin with. A refusal is no error.
pub fn transform(bundle: &Bundle, request: Request<'_>) -> Result<Transformed, Report> {
    let source = Subject::load(bundle)?;
    let outcome = match request {
        Request::Rename { address, new_name } => rename::rename(&source, address, new_name),
        Request::Remove { address, allows_loss: true } => remove::remove(&source, address),
        Request::Remove { address, allows_loss: false } => source
            .find(address)
            .and(Err(Refused::new(Refusal::LossNotAuthorized, format!("`{address}` would be lost")))),
        _ => Err(Refused::new(Refusal::TargetUnsupported, "this is not a transformation of scenarios")),
    };
    Ok(match outcome {
        Ok(Done { target, renamings }) => Transformed {
            report: transformation::Report::success(request, source.digest, target.digest, renamings),
            bundle: Some(target.bundle),
            rejected: None,
        },
        Err(Refused { refusal, message, rejected }) => Transformed {
            report: transformation::Report::refusal(request, source.digest, refusal, message),
            bundle: None,
            rejected: rejected.map(|rejected| *rejected),
        },
    })
}
