//! Every node's `/etc/hosts`: one file for each view, so that a new name costs a write per view and not per node.
//!
//! A node's `/etc/hosts` is a link to `/.reeve/node-N`, which is a link to its view's file.

use std::{collections::BTreeMap, fs, io, os::unix::fs::symlink};

use reeve_backend::layout::{Host, View};

use super::template::NAMES;
use crate::fault::{Context, Result};

#[derive(Default)]
pub(super) struct Names {
    hosts: Vec<Host>,
    /// The file of each view that a node has had.
    files: BTreeMap<View, String>,
}

impl Names {
    pub(super) fn replace(&mut self, hosts: Vec<Host>) -> Result<()> {
        if hosts != self.hosts {
            self.files.iter().try_for_each(|(view, file)| write(file, view, &hosts))?;
            self.hosts = hosts;
        }
        Ok(())
    }

    pub(super) fn show(&mut self, serial: u64, view: &View) -> Result<()> {
        if !self.files.contains_key(view) {
            let file = format!("hosts-{}", self.files.len());
            write(&file, view, &self.hosts)?;
            self.files.insert(view.clone(), file);
        }
        swap_in(&link_name(serial), |draft| symlink(&self.files[view], draft))
    }

    pub(super) fn forget(serial: u64) {
        let _ = fs::remove_file(format!("{NAMES}/{}", link_name(serial)));
    }
}

pub(crate) fn link_name(serial: u64) -> String {
    format!("node-{serial}")
}

fn write(file: &str, view: &View, hosts: &[Host]) -> Result<()> {
    swap_in(file, |draft| fs::write(draft, view.hosts_file(hosts)))
}

fn swap_in(name: &str, make: impl FnOnce(&str) -> io::Result<()>) -> Result<()> {
    let draft = format!("{NAMES}/draft");
    let _ = fs::remove_file(&draft);
    make(&draft).and_then(|()| fs::rename(&draft, format!("{NAMES}/{name}"))).doing("write /etc/hosts")
}
