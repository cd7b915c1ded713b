//! Holds the files that came with a request to the form that backends are promised.

use reeve_backend::SourceFiles;

use crate::{Desired, Error};

pub(super) fn check(desired: &Desired) -> Result<(), Error> {
    for (name, files) in &desired.sources {
        let is_one_file = files.len() == 1 && is_file(files, "");
        if let Some(fault) = fault_in(files).filter(|_| !is_one_file) {
            return Err(Error::Malformed(format!("in the source `{name:.128}`, {fault}")));
        }
    }
    for (node, context) in &desired.build_contexts {
        let lacking = || (!is_file(&context.files, &context.dockerfile)).then(|| "the Dockerfile is missing".into());
        if let Some(fault) = fault_in(&context.files).or_else(lacking) {
            return Err(Error::Malformed(format!("in the build context of `{node:.128}`, {fault}")));
        }
    }
    Ok(())
}

fn is_file(files: &SourceFiles, path: &str) -> bool {
    files.get(path).is_some_and(|file| file.bytes.is_some())
}

fn fault_in(files: &SourceFiles) -> Option<String> {
    let is_name = |part: &str| !["", ".", ".."].contains(&part) && part.len() <= 255 && !part.contains('\0');
    files.keys().find_map(|path| {
        let fault = if path.len() > 4095 || !path.split('/').all(is_name) {
            "is not a plain relative path"
        } else if path.match_indices('/').any(|(end, _)| is_file(files, &path[..end])) {
            "lies inside a file"
        } else {
            return None;
        };
        Some(format!("{:?} {fault}", &path[..path.floor_char_boundary(128)]))
    })
}
